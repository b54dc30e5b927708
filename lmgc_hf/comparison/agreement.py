"""How far two annotations agree: F1, chance-corrected agreement, and the relations that they confuse."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from lmgc_hf.comparison.pairs import Annotations, Pair, pair_up
from lmgc_hf.core.labels import coarse_labels
from lmgc_hf.core.scoring import Counts, attachments, original_parseval_counts, segmentation_counts

METRICS = ("segmentation", "span", "nuclearity", "relation", "full")


def compare(
    a: Annotations, b: Annotations, labels: str = "fine", encoding: str | None = None
) -> dict[str, Any]:
    """Score two annotations of the same texts against each other. They may differ in EDUs and in spacing.

    Each side is a file, a folder, a ``Document``, a result of the pipeline, or a list of the last two. The
    result is ready for JSON. Its ``segmentation``, ``span``, ``nuclearity``, ``relation`` and ``full`` are
    F1 in percent, the last four by original Parseval. A ValueError shows where two texts part.

    Args:
        labels: ``coarse`` compares the classes of GUM's relations.

    >>> one = parser({"edus": [["We left early", "because they waited."]]})
    >>> other = parser({"edus": [["We left", "early", "because they waited ."]]})
    >>> round(lmgc_hf.compare(one, other)["segmentation"], 1)
    66.7
    """
    pairs, unpaired = pair_up(a, b, encoding)
    return agreement(pairs, label_classes(pairs, labels), unpaired)


def label_classes(pairs: Sequence[Pair], labels: str) -> dict[str, str]:
    """What each label is compared as. Case never counts, since tools change it."""
    if labels not in ("fine", "coarse"):
        raise ValueError(f"labels must be 'fine' or 'coarse', not {labels!r}")
    used = {node.label for pair in pairs for each in pair for node in each.analysis.tree or ()}
    # One by one, since one side may have classes already, or a few relations of its own.
    return {
        label: coarse_labels([label.lower()])[label.lower()] if labels == "coarse" else label.lower()
        for label in used
    }


def agreement(
    pairs: Sequence[Pair], classes: Mapping[str, str], unpaired: Sequence[str] = ()
) -> dict[str, Any]:
    """The result of ``compare``."""
    totals: dict[str, Counts] = defaultdict(Counts)
    nuclearities, relations, documents = Counter[tuple[str, str]](), Counter[tuple[str, str]](), []
    for first, second in pairs:
        one, other = first.analysis, second.analysis
        counts = {"segmentation": segmentation_counts(one, other)} | original_parseval_counts(
            one, other, classes
        )
        documents.append({"a": first.place, "b": second.place, **{name: counts[name].f1 for name in METRICS}})
        for name in METRICS:
            totals[name] += counts[name]
        theirs = attachments(other, classes)
        for extent, (nuclearity, label) in attachments(one, classes).items():
            if extent in theirs:
                nuclearities[nuclearity, theirs[extent][0]] += 1
                relations[label, theirs[extent][1]] += 1
    return {
        **{name: totals[name].f1 for name in METRICS},
        "kappa": {"nuclearity": cohens_kappa(nuclearities), "relation": cohens_kappa(relations)},
        "counts": {
            name: {"a": totals[name].gold, "b": totals[name].predicted, "both": totals[name].matched}
            for name in METRICS
        },
        "confusions": [
            {"a": a, "b": b, "count": count} for (a, b), count in relations.most_common() if a != b
        ],
        "documents": documents,
        "unpaired": list(unpaired),
    }


def cohens_kappa(table: Counter[tuple[str, str]]) -> float | None:
    """From how often each two choices meet. None where chance alone would agree on everything."""
    total, firsts, seconds = table.total(), Counter[str](), Counter[str]()
    for (first, second), count in table.items():
        firsts[first] += count
        seconds[second] += count
    by_chance = sum(count * seconds[choice] for choice, count in firsts.items())
    agreed = total * sum(count for (first, second), count in table.items() if first == second)
    return (agreed - by_chance) / (total**2 - by_chance) if by_chance < total**2 else None
