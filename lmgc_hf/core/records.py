"""Documents and their pieces as plain dicts, the form of results, JSON files and corpus rows."""

import copy
import math
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from numbers import Real
from typing import Any

from lmgc_hf.core.analyses import Span
from lmgc_hf.core.document import DocumentData, edus_at, leaves
from lmgc_hf.core.trees import NUCLEARITIES, Node, Relation, binarize

_RANGE = ("start", "end")
# A result's lists, with the keys of their entries. Any other key is the caller's own.
_LISTS = {
    "sentences": (*_RANGE, "alternatives"),
    "edus": ("text", *_RANGE, "sentence"),
    "relations": ("left", "right", "nuclearity", "label", "score"),
    "words": _RANGE,
}


def span_records(spans: Iterable[Span]) -> list[dict[str, int]]:
    """Ranges as ``{"start": ..., "end": ...}``."""
    return [{"start": start, "end": end} for start, end in spans]


def to_record(document: DocumentData) -> dict[str, Any]:
    """The document as the pipeline returns it, with binary trees."""
    sentences: list[dict[str, Any]] = span_records(document.sentences)
    for index, alternatives in document._alternatives.items():
        sentences[index]["alternatives"] = copy.deepcopy(alternatives)
    record = {
        "id": document.id,
        "text": document.text,
        "sentences": sentences,
        "edus": [dict(vars(edu)) for edu in document.edus],
        "relations": [relation.to_dict() for root in document.roots for relation in binarize(root)],
    }
    if document.words is not None:
        record["words"] = span_records(document.words)
    for identity, entry in _identified(record) if document._entry_keys else ():
        entry.update(copy.deepcopy(document._entry_keys.get(identity, {})))
    for key, value in document.own_keys.items():
        while key in record or (key == "words" and isinstance(value, list)):
            key = f"input_{key}"
        record[key] = copy.deepcopy(value)
    return record


def from_record(record: Any) -> DocumentData:
    """The document of a result. Like each reader here, it raises a ValueError that names the faulty entry."""
    if not isinstance(record, Mapping):
        raise ValueError(f"expected one result of the parser, a dict, but found a {type(record).__name__}")
    text = record.get("text")
    if not isinstance(text, str) or record.get("edus") is None:
        raise ValueError('expected a result of the parser, with "text" and "edus"; is this unparsed text?')
    sentences = read_spans(record, "sentences")
    edus = edus_at(text, read_spans(record, "edus"), sentences)
    for index, (edu, entry) in enumerate(zip(edus, record["edus"], strict=True)):
        if entry.get("text", edu.text) != edu.text:
            raise ValueError(f"edus[{index}] reads {entry['text']!r}, but its offsets give {edu.text!r}")
    has_words = isinstance(record.get("words"), list | tuple)
    document = DocumentData(
        id="" if record.get("id") is None else record["id"],
        text=text,
        sentences=sentences,
        edus=edus,
        roots=build_forest(read_relations(record, len(edus)), len(edus)),
        words=read_spans(record, "words") if has_words else None,
        _alternatives={
            index: copy.deepcopy(sentence["alternatives"])
            for index, sentence in enumerate(_entries(record, "sentences"))
            if sentence.get("alternatives") is not None
        },
    )
    taken = {"id", "text", *_LISTS} - (set() if has_words or record.get("words") is None else {"words"})
    document.own_keys = _keys_besides(record, taken)
    document._entry_keys = {
        identity: own
        for identity, entry in _identified(record)
        if (own := _keys_besides(entry, _LISTS[identity[0]]))
    }
    return document


def _keys_besides(entry: Mapping[str, Any], known: Container[str]) -> dict[str, Any]:
    return {key: copy.deepcopy(value) for key, value in entry.items() if key not in known}


def _identified(record: Mapping[str, Any]) -> Iterator[tuple[tuple[Any, ...], Any]]:
    """Each entry of a checked record, after what tells it apart in any parse of the same text."""
    for name in _LISTS:
        for entry in record[name] if isinstance(record.get(name), list | tuple) else ():
            if name == "relations":
                (start, split), (_, end) = entry["left"], entry["right"]
                edges = (record["edus"][int(index)]["start"] for index in (start, split, end - 1))
                yield (name, *edges, entry["nuclearity"], entry["label"]), entry
            else:
                yield (name, entry["start"], entry["end"]), entry


def build_forest(relations: Sequence[Relation], edu_count: int) -> list[Node]:
    """The roots of the binary trees, in text order. An EDU in no relation is a root."""
    root_at = {leaf.start: leaf for leaf in leaves(edu_count)}
    for relation in sorted(relations, key=lambda relation: relation.end - relation.start):
        children = []
        for half in relation.children():
            child = root_at.pop(half.start, None)
            if child is None or child.end != half.end:
                raise ValueError(
                    f"the relations are not trees: the one over [{relation.start}, {relation.end}] needs "
                    f"[{half.start}, {half.end}] to be an EDU or a relation that has no other parent"
                )
            child.role, child.label = half.role, half.label
            children.append(child)
        root_at[relation.start] = Node(relation.start, relation.end, children=children, score=relation.score)
    return [root_at[start] for start in sorted(root_at)]


def _entries(record: Mapping[str, Any], key: str) -> Sequence[Mapping[str, Any]]:
    entries = [] if record.get(key) is None else record[key]
    if not isinstance(entries, list | tuple) or not all(isinstance(entry, Mapping) for entry in entries):
        raise ValueError(f'"{key}" must be a list of objects, as in a result of the parser')
    return entries


def read_spans(record: Mapping[str, Any], key: str) -> list[Span]:
    """The entries' ranges, which must be in order and cover all that is visible, if there are any."""
    text, spans, covered = record["text"], [], 0
    for index, entry in enumerate(_entries(record, key)):
        start, end = _whole(entry.get("start")), _whole(entry.get("end"))
        if not (isinstance(start, int) and isinstance(end, int) and covered <= start < end <= len(text)):
            raise ValueError(
                f"{key}[{index}] runs from {start!r} to {end!r}; expected a range within "
                f"{covered} to {len(text)}, the text that follows the entries before it"
            )
        if text[start:end].isspace():
            raise ValueError(f"{key}[{index}] is blank")
        _check_blank(text[covered:start], key)
        spans.append((start, end))
        covered = end
    if spans or key != "sentences":
        _check_blank(text[covered:], key)
    return spans


def _whole(value: Any) -> Any:
    """Data frames turn 3 into 3.0 or a NumPy integer. Anything else is left for the caller to refuse."""
    return int(value) if isinstance(value, Real) and value % 1 == 0 else value  # type: ignore[call-overload]


def _check_blank(gap: str, key: str) -> None:
    if gap.strip():
        raise ValueError(f'the text {gap.strip()[:40]!r} is in none of the "{key}"')


def read_relations(record: Mapping[str, Any], edu_count: int) -> list[Relation]:
    """The record's relations, each checked alone."""
    return [_relation(entry, index, edu_count) for index, entry in enumerate(_entries(record, "relations"))]


def _relation(entry: Mapping[str, Any], index: int, edu_count: int) -> Relation:
    halves = [entry.get("left"), entry.get("right")]
    match [[*map(_whole, half)] for half in halves if isinstance(half, list | tuple)]:
        case [[int(start), int(split)], [int(right_start), int(end)]] if split == right_start:
            pass
        case _:
            raise ValueError(f'relations[{index}] needs adjacent ranges: "left": [0, 1], "right": [1, 2]')
    nuclearity, label, score = entry.get("nuclearity"), entry.get("label"), entry.get("score")
    if not 0 <= start < split < end <= edu_count:
        raise ValueError(f"relations[{index}] must join two non-empty ranges of the {edu_count} EDUs")
    if nuclearity not in NUCLEARITIES:
        raise ValueError(f"relations[{index}] has the nuclearity {nuclearity!r}; expected NS, SN or NN")
    if not isinstance(label, str) or not label.strip():
        raise ValueError(f"relations[{index}] has no label")
    if score is not None and not (isinstance(score, Real) and math.isfinite(score)):
        raise ValueError(f"relations[{index}] has the score {score!r}; expected a number or null")
    return Relation(start, split, end, nuclearity, label, None if score is None else float(score))
