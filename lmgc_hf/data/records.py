"""Checks an analysis given as JSON-like data, and turns it into a ``Sentence``."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from lmgc_hf.analyses import Sentence, Span
from lmgc_hf.trees import NUCLEARITIES, Relation, Tree, in_tree_order
from lmgc_hf.words import split_words


def sentence_from_records(text: Any, edus: Any, relations: Any = None, words: Any = None) -> Sentence:
    """Raises a ValueError that gives the cause. Without ``words``, ``split_words`` finds them."""
    if not isinstance(text, str) or not text.strip():
        raise ValueError(f"'text' must be the text of a sentence, not {text!r}")
    edu_spans = _read_spans(edus, "edus", text)
    word_spans = _read_spans(words, "words", text) if words else split_words(text, [s for s, _ in edu_spans])
    index_at = {start: index for index, (start, _) in enumerate(word_spans)}
    for start, _ in edu_spans:
        if start not in index_at:
            raise ValueError(f"an EDU starts at offset {start}, where no word starts")
    tree = None if relations is None else _read_tree(relations, len(edu_spans))
    return Sentence(text, word_spans, tuple(index_at[start] for start, _ in edu_spans), tree)


def _read_spans(records: Any, name: str, text: str) -> tuple[Span, ...]:
    """Ordered ranges that cover the visible text, with any spaces at their ends trimmed."""
    if not isinstance(records, list | tuple) or not records:
        raise ValueError(f'\'{name}\' must be a list such as [{{"start": 0, "end": 5}}], not {records!r}')
    spans, position = [], 0
    for record in records:
        fields = record if isinstance(record, Mapping) else {}
        start, end = _whole(fields.get("start")), _whole(fields.get("end"))
        if start is None or end is None:
            raise ValueError(f"each of '{name}' needs whole numbers 'start' and 'end', not {record!r}")
        if not position <= start < end <= len(text) or not (piece := text[start:end]).strip():
            raise ValueError(
                f"{start} to {end} in '{name}' is blank, overlaps the one before, "
                f"or lies outside the text of {len(text)} characters"
            )
        _check_no_gap(text[position:start], name)
        spans.append((end - len(piece.lstrip()), start + len(piece.rstrip())))
        position = end
    _check_no_gap(text[position:], name)
    return tuple(spans)


def _whole(value: Any) -> int | None:
    """Data frames often export 7 as 7.0."""
    return int(value) if type(value) is int or (type(value) is float and value.is_integer()) else None


def _check_no_gap(gap: str, name: str) -> None:
    if gap.strip():
        raise ValueError(f"'{name}' leave out {gap.strip()[:30]!r}")


def _read_tree(records: Any, edu_count: int) -> Tree:
    if not isinstance(records, list | tuple):
        raise ValueError(f"'relations' must be a list, not {records!r}")
    tree = in_tree_order(_read_relation(record) for record in records)
    if not _is_binary_tree(tree, edu_count):
        raise ValueError(f"these {len(tree)} relation(s) are not one binary tree over {edu_count} EDU(s)")
    return tree


def _read_relation(record: Any) -> Relation:
    try:
        relation = Relation.from_dict(record)
        edges = (*record["left"], *record["right"])
    except (KeyError, TypeError, ValueError):
        expected = "'left' and 'right' (ranges of EDUs), 'nuclearity' and 'label'"
        raise ValueError(f"a relation needs {expected}; found {record!r}") from None
    if None in map(_whole, edges) or not edges[0] < edges[1] == edges[2] < edges[3]:
        raise ValueError(f"'left' {record['left']} and 'right' {record['right']} must be adjacent ranges")
    if relation.nuclearity not in NUCLEARITIES:
        raise ValueError(f"'nuclearity' must be NS, SN or NN, not {relation.nuclearity!r}")
    if not isinstance(relation.label, str) or not relation.label.strip():
        raise ValueError(f"'label' must be the name of a relation, not {relation.label!r}")
    if relation.score is not None and not isinstance(relation.score, int | float):
        raise ValueError(f"a relation's 'score' must be a number, not {relation.score!r}")
    return replace(relation, start=int(relation.start), split=int(relation.split), end=int(relation.end))


def _is_binary_tree(relations: Sequence[Relation], edu_count: int) -> bool:
    """Every range of two or more EDUs, the whole or a child, must be split exactly once."""
    children = [(child.start, child.end) for relation in relations for child in relation.children()]
    to_split = [(start, end) for start, end in [(0, edu_count), *children] if end - start > 1]
    return sorted(to_split) == sorted((relation.start, relation.end) for relation in relations)
