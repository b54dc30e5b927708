"""What eRST (Zeldes et al., 2025) adds to a tree: the words that signal a relation, and secondary edges."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from lmgc_hf.document.schema import SIGNAL_SPAN, Record, written
from lmgc_hf.text.words import Span

MARKER = "dm"
NUCLEUS = "nucleus"
GUM_SIGNALS = {
    "dm": "dm",
    "graphical": "colon dash items_in_sequence layout parentheses question_mark quotation_marks semicolon",
    "lexical": "alternate_expression indicative_phrase indicative_word",
    "morphological": "mood tense",
    "numerical": "same_count",
    "orphan": "orphan",
    "reference": "comparative_reference demonstrative_reference personal_reference propositional_reference",
    "semantic": "antonymy attribution_source lexical_chain meronymy negation repetition synonymy",
    "syntactic": "infinitival_clause interrupted_matrix_clause modified_head nominal_modifier "
    "parallel_syntactic_construction past_participial_clause present_participial_clause relative_clause "
    "reported_speech subject_auxiliary_inversion",
    "unsure": "unsure",
}


@dataclass(frozen=True)
class Words:
    """The document's ``text[start:end]``."""

    start: int
    end: int
    text: str


@dataclass(frozen=True)
class Signal:
    """A sign of a relation, such as a discourse marker, whose type and subtype are both ``dm``.

    Attributes:
        spans: Several for "if ... then", and none for a signal such as layout.
        score: How likely it is to be right. An annotated signal has none.
        status: What an rs4 file says of it, such as ``gold``.
        source: ``nucleus`` where an rs4 file hangs it on the first nucleus, and not on the other half.
    """

    type: str
    subtype: str
    spans: tuple[Words, ...] = ()
    score: float | None = None
    status: str | None = None
    source: str | None = None

    @property
    def text(self) -> str:
        """Its words, with " ... " for each gap."""
        return " ... ".join(" ".join(span.text.split()) for span in self.spans)

    def to_dict(self) -> dict[str, Any]:
        """As a relation of a result lists it."""
        spans = [written(span, SIGNAL_SPAN) for span in self.spans]
        notes = {key: value for key in ("status", "source") if (value := getattr(self, key))}
        return {"type": self.type, "subtype": self.subtype, "spans": spans, "score": self.score, **notes}


@dataclass(frozen=True)
class SecondaryEdge:
    """A relation that the tree has no room for, from one range of EDUs to another."""

    source: Span
    target: Span
    label: str
    signals: tuple[Signal, ...] = ()

    def to_dict(self) -> dict[str, Any]:
        """As a result lists it."""
        ends = {"source": list(self.source), "target": list(self.target)}
        return {**ends, "label": self.label, "signals": [signal.to_dict() for signal in self.signals]}


def words_at(text: str, tokens: Sequence[Span], indices: Iterable[int]) -> tuple[Words, ...]:
    """The tokens at these indices, with one span for each run of neighbours."""
    runs: list[list[int]] = []
    for index in sorted(indices):
        if runs and runs[-1][1] == index - 1:
            runs[-1][1] = index
        else:
            runs.append([index, index])
    spans = ((tokens[first][0], tokens[last][1]) for first, last in runs)
    return tuple(Words(start, end, text[start:end]) for start, end in spans)


def read_signals(entries: Iterable[Record], text: str, place: str) -> tuple[Signal, ...]:
    """From the ``signals`` of the entry at ``place``, whose types are checked already."""
    signals = []
    for index, entry in enumerate(entries):
        if not (entry["type"] and entry["subtype"]):
            raise ValueError(f"{place}.signals[{index}] needs a type and a subtype")
        spans = tuple(_read_words(span, text, f"{place}.signals[{index}]") for span in entry["spans"] or ())
        signals.append(Signal(**{**entry, "spans": spans}))
    return tuple(signals)


def _read_words(span: Record, text: str, place: str) -> Words:
    start, end = span["start"], span["end"]
    if start is None or end is None or not 0 <= start < end <= len(text) or text[start:end].isspace():
        raise ValueError(f"{place} runs from {start!r} to {end!r}; expected some words of the text")
    if span["text"] not in (None, text[start:end]):
        raise ValueError(f"{place} reads {span['text']!r}, but its offsets give {text[start:end]!r}")
    return Words(start, end, text[start:end])


def read_secondary_edges(entries: Iterable[Record], text: str, edu_count: int) -> list[SecondaryEdge]:
    """From a result's ``secondary_edges``, whose types are checked already."""
    edges = []
    for index, entry in enumerate(entries):
        place, source, target = f"secondary_edges[{index}]", entry["source"] or [], entry["target"] or []
        if not all(len(span) == 2 and 0 <= span[0] < span[1] <= edu_count for span in (source, target)):
            raise ValueError(f"{place} needs a source and a target among the {edu_count} EDUs, as in [0, 1]")
        if not (entry["label"] or "").strip():
            raise ValueError(f"{place} has no label")
        signals = read_signals(entry["signals"] or (), text, place)
        edges.append(SecondaryEdge((source[0], source[1]), (target[0], target[1]), entry["label"], signals))
    return edges
