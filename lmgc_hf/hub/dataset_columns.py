"""The pipeline's results as typed columns, for ``Dataset.map``.

``datasets`` infers a column's type from its first thousand rows. If those have no relations, it settles on
a list of nulls, and fails at the first row that has one. These columns leave it nothing to infer.
"""

from __future__ import annotations

import sys
from collections.abc import Callable, Mapping
from types import FrameType
from typing import Any

Parse = Callable[[list[Any]], list[dict[str, Any]]]
_INPUT_COLUMNS = ("id", "text", "sentences", "words", "edus")


class TypedColumn(list[Any]):
    """An ordinary list, which can also tell pyarrow its type."""

    def __init__(self, values: list[Any], arrow_type: Any) -> None:
        super().__init__(values)
        self.arrow_type = arrow_type

    def __arrow_array__(self, type: Any = None) -> Any:
        import pyarrow

        return pyarrow.array(list(self), type or self.arrow_type)


def is_dataset_map(call: FrameType | None) -> bool:
    """Whether ``Dataset.map`` itself made this call. Any other caller expects plain lists and dicts."""
    caller = call.f_back if call else None
    return caller is not None and caller.f_globals.get("__name__") == "datasets.arrow_dataset"


def is_batch(inputs: Any) -> bool:
    """Whether this is what ``map(batched=True)`` passes. It cannot be unless ``datasets`` is imported."""
    formatting = sys.modules.get("datasets.formatting.formatting")
    return formatting is not None and isinstance(inputs, formatting.LazyBatch)


def parse_into_columns(parse: Parse, inputs: Any, alternatives: bool) -> dict[str, Any]:
    """The new columns for a row or a batch of a dataset, or of the one column in ``input_columns``."""
    is_many = is_batch(inputs) or isinstance(inputs, list)
    if is_batch(inputs):
        given = {name: inputs[name] for name in _INPUT_COLUMNS if name in inputs} or dict(inputs)
        rows = [dict(zip(given, values, strict=True)) for values in zip(*given.values(), strict=True)]
    else:
        rows = inputs if is_many else [inputs]
    results, types = parse(rows), _arrow_types(alternatives)
    has_columns = isinstance(inputs, Mapping)
    if not (has_columns and "words" in inputs):
        del types["words"]
    columns = {name: TypedColumn([result.get(name) for result in results], types[name]) for name in types}
    # Arrays of one value each are how a single row can have types.
    typed = columns if is_many else {name: column.__arrow_array__() for name, column in columns.items()}
    if not has_columns:  # The dataset may have ids that were not passed, and must keep them.
        return typed
    return {"id": inputs["id"] if "id" in inputs else [""] * len(rows) if is_many else "", **typed}


def _arrow_types(alternatives: bool) -> dict[str, Any]:
    from pyarrow import float64, int64, list_, string, struct

    span = {"start": int64(), "end": int64()}
    halves = {"left": list_(int64()), "right": list_(int64())}
    relations = list_(struct({**halves, "nuclearity": string(), "label": string(), "score": float64()}))
    trees = list_(struct({"relations": relations, "base_score": float64(), "reranker_score": float64()}))
    return {
        "text": string(),
        "sentences": list_(struct({**span, "alternatives": trees} if alternatives else span)),
        "edus": list_(struct({"text": string(), **span, "sentence": int64()})),
        "relations": relations,
        "words": list_(struct(span)),
    }
