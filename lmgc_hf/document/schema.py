"""The plain-dict form of a document. Validation, JSON, and the columns of a dataset all follow from it.

A shape is a type, a list of one shape, or a dict of shapes. To give results a new key, add it here, and as
an attribute of the same name to the class that the entry stands for.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from numbers import Real
from typing import Any

from lmgc_hf.text.words import Span

Record = Mapping[str, Any]
Shape = Any

RANGE = {"start": int, "end": int}
BLOCK = {**RANGE, "kind": str, "level": int}
EDU_ENTRY = {"text": str, **RANGE, "sentence": int}
RELATION = {"left": [int], "right": [int], "nuclearity": str, "label": str, "score": float}
SIGNAL_SPAN = {**RANGE, "text": str}
SIGNAL = {"type": str, "subtype": str, "spans": [SIGNAL_SPAN], "score": float, "status": str, "source": str}
# A relation has each of these only where it applies.
RELATION_NOTES = {"checked": bool, "flat": bool, "right_label": str, "signals": [SIGNAL]}
SECONDARY_EDGE = {"source": [int], "target": [int], "label": str, "signals": [SIGNAL]}
ALTERNATIVE = {"relations": [RELATION], "base_score": float, "reranker_score": float}
SENTENCE = {**RANGE, "alternatives": [ALTERNATIVE]}
# A result also has the caller's ``id``, of any type. Only some have alternatives, or the last four.
RESULT: dict[str, Shape] = {
    "text": str,
    "sentences": [SENTENCE],
    "edus": [EDU_ENTRY],
    "relations": [RELATION],
    "words": [RANGE],
    "blocks": [BLOCK],
    "secondary_edges": [SECONDARY_EDGE],
    "central_score": float,
}
_NAMES = {int: "a whole number", float: "a number", str: "a string", bool: "true or false"}


def without(record: Record, *keys: str) -> dict[str, Any]:
    """A record, or a shape, less these keys."""
    return {key: value for key, value in record.items() if key not in keys}


def translated(
    shape: Shape, types: Mapping[type, Any], list_of: Callable[..., Any], dict_of: Callable[..., Any] = dict
) -> Any:
    """The shape in the terms of another library, such as pyarrow."""
    if isinstance(shape, dict):
        return dict_of({key: translated(each, types, list_of, dict_of) for key, each in shape.items()})
    return list_of(translated(shape[0], types, list_of, dict_of)) if isinstance(shape, list) else types[shape]


def written(thing: object, shape: Record) -> dict[str, Any]:
    """The entry that stands for an object."""
    return {key: getattr(thing, key) for key in shape}


def span_records(spans: Iterable[Span]) -> list[dict[str, Any]]:
    """The entries that stand for ranges."""
    return [{"start": start, "end": end} for start, end in spans]


def checked(value: Any, shape: Shape, place: str) -> Any:
    """The value in plain types, with the shape's keys and no others. What is missing is None.

    A ValueError names the first value of another type, by its path from ``place``.
    """
    if value is None or type(value) is shape:
        return value
    if isinstance(shape, dict):
        if isinstance(value, Mapping):
            return {key: checked(value.get(key), each, f"{place}.{key}") for key, each in shape.items()}
        expected = "an object"
    elif isinstance(shape, list):
        if isinstance(value, list | tuple) and not any(each is None for each in value):
            return [checked(each, shape[0], f"{place}[{index}]") for index, each in enumerate(value)]
        expected = "a list without gaps"
    else:
        # Data frames turn 3 into 3.0 or a NumPy integer.
        is_number = isinstance(value, Real) and (shape is float or value % 1 == 0)
        if isinstance(value, shape) if shape in (str, bool) else is_number:
            return shape(value)
        expected = _NAMES[shape]
    raise ValueError(f"{place} is {value!r:.40}; expected {expected}")


def entries(record: Record, key: str) -> list[dict[str, Any]]:
    """One of a result's lists, checked."""
    return checked(record.get(key), RESULT[key], key) or []


def covering(text: str, found: Iterable[Record], key: str) -> list[Span]:
    """The ranges of these entries, which must be in order and cover all of the text that is visible."""
    spans, covered = [], 0
    for index, entry in enumerate(found):
        start, end = entry["start"], entry["end"]
        if start is None or end is None or not covered <= start < end <= len(text):
            raise ValueError(
                f"{key}[{index}] runs from {start!r} to {end!r}; expected a range within "
                f"{covered} to {len(text)}, the text that follows the entries before it"
            )
        if text[start:end].isspace():
            raise ValueError(f"{key}[{index}] is blank")
        _check_blank(text[covered:start], key)
        spans.append((start, end))
        covered = end
    _check_blank(text[covered:], key)
    return spans


def _check_blank(gap: str, key: str) -> None:
    if gap.strip():
        raise ValueError(f'the text {gap.strip()[:40]!r} is in none of the "{key}"')


def identified(record: Record, keys: Iterable[str]) -> Iterator[tuple[tuple[Any, ...], Any]]:
    """The entries of these lists, each after what tells it apart in any parse of the same text."""
    for key in keys:
        for entry in record.get(key) or ():
            if key == "relations":
                (start, split), (_, end) = entry["left"], entry["right"]
                edges = (record["edus"][int(index)]["start"] for index in (start, split, end - 1))
                yield (key, *edges, entry["nuclearity"], entry["label"]), entry
            elif key == "secondary_edges":
                yield (key, *entry["source"], *entry["target"], entry["label"]), entry
            else:
                yield (key, entry["start"], entry["end"]), entry
