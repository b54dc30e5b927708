"""An analysis as one sequence of words and labels (the paper's section 4.1 and appendix A).

For e2 elaborating e1, the five schemes are::

    e  e1 [EDU] e2 [EDU]
    s  (span e1 )span (span e2 )span
    u  (N e1 )N (S e2 )S
    r  (span e1 )span (elaboration e2 )elaboration
    p  (N:span e1 )N:span (S:elaboration e2 )S:elaboration
"""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass

from lmgc_hf.document.labels import describe
from lmgc_hf.document.sentence import Sentence
from lmgc_hf.document.trees import SPAN, Constituent, Relation

SCHEMES = ("e", "s", "u", "r", "p")
EDU = "[EDU]"
NO_LABEL = "[NONE]"  # In label-only scoring it stands for every token that is not a label.
_ROLE_NAMES = {"N": "nucleus", "S": "satellite"}
_BRACKET_PHRASES = {"(": "the start of", ")": "the end of"}


@dataclass(frozen=True)
class Marker:
    """A label token that stands before word ``position``. A bracket knows the relation it comes from."""

    position: int
    token: str
    relation: Relation | None = None


def markers(sentence: Sentence, scheme: str) -> list[Marker]:
    """The label tokens of an analysis, in reading order."""
    edges = sentence.edu_edges
    if scheme == "e":
        return [Marker(position, EDU) for position in edges[1:]]
    if sentence.tree is None:
        raise ValueError(
            f"scheme {scheme!r} needs a tree, and this sentence has none: {sentence.text[:60]!r}"
        )
    ordered = []
    for relation in sentence.tree:
        for child in relation.children():
            name, width = _bracket_name(child, scheme), child.end - child.start
            # Between two EDUs, brackets close from the inside out and then open from the outside in.
            ordered.append(((child.end, 0, width), Marker(edges[child.end], f"){name}", relation)))
            ordered.append(((child.start, 1, -width), Marker(edges[child.start], f"({name}", relation)))
    return [marker for _, marker in sorted(ordered, key=lambda pair: pair[0])]


def label_token_descriptions(
    scheme: str, labels: Iterable[str], descriptions: Mapping[str, str]
) -> dict[str, str]:
    """Every label token of a scheme, with the text that its embedding comes from (appendix B)."""
    if scheme not in SCHEMES:
        raise ValueError(f"scheme must be one of {', '.join(SCHEMES)}, not {scheme!r}")
    if scheme == "e":
        return {EDU: describe(EDU, descriptions)}
    roles = {role: describe(name, descriptions) for role, name in _ROLE_NAMES.items()}
    relations = {label: describe(label, descriptions) for label in [SPAN, *sorted(set(labels))]}
    names = {
        "s": {SPAN: relations[SPAN]},
        "u": roles,
        "r": relations,
        "p": {f"{r}:{label}": f"{roles[r]} {relations[label]}" for r in roles for label in relations},
    }[scheme]
    return {
        bracket + name: f"{phrase} {description}"
        for name, description in names.items()
        for bracket, phrase in _BRACKET_PHRASES.items()
    }


def _bracket_name(child: Constituent, scheme: str) -> str:
    return {"s": SPAN, "u": child.role, "r": child.label, "p": f"{child.role}:{child.label}"}[scheme]


# Label-only scoring masks every label, so how a label is read as input would change nothing.
_LABEL_EMBEDDINGS = {
    "pll": ("plain", "average", "live_average", "concatenate"),
    "labels": ("plain", "average"),
    "causal": ("plain", "average"),
}


def check_label_settings(
    scheme: str, scoring: str, label_embedding: str, scorings: Collection[str] = tuple(_LABEL_EMBEDDINGS)
) -> None:
    """Raise a ValueError for a combination that makes no sense."""
    if scoring not in scorings:
        raise ValueError(f"scoring must be {' or '.join(scorings)}, not {scoring!r}")
    if label_embedding not in _LABEL_EMBEDDINGS[scoring]:
        allowed = ", ".join(_LABEL_EMBEDDINGS[scoring])
        raise ValueError(
            f"label_embedding must be one of {allowed} when scoring is {scoring}, not {label_embedding!r}"
        )
    if label_embedding == "concatenate" and scheme != "e":
        raise ValueError(
            "label_embedding can be concatenate only in scheme e: a tree has too many labels to append"
        )
