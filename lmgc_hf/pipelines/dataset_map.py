"""The pipeline's results as typed columns, for ``Dataset.map``.

``datasets`` infers a column's type from its first thousand rows. If those have no relations, it settles on
a list of nulls, and fails at the first row that has one. These columns leave it nothing to infer.
"""

from __future__ import annotations

import sys
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from lmgc_hf.document.schema import RELATION, RELATION_NOTES, RESULT, SENTENCE, SIGNAL, translated, without
from lmgc_hf.inputs.values import FORMS
from lmgc_hf.models.options import Options


class TypedColumn(list[Any]):
    """An ordinary list, which can also tell pyarrow its type."""

    def __init__(self, values: list[Any], arrow_type: Any) -> None:
        super().__init__(values)
        self.arrow_type = arrow_type

    def __arrow_array__(self, type: Any = None) -> Any:
        import pyarrow

        return pyarrow.array(list(self), type or self.arrow_type)


@dataclass(frozen=True)
class MapCall:
    """What ``map`` passed: a row or a batch of the dataset, or of the one column in ``input_columns``."""

    inputs: Any
    is_batch: bool

    @classmethod
    def of(cls, inputs: Any, caller: str | None) -> MapCall | None:
        """None unless ``map`` called the pipeline, or a batch of its own was handed on.

        With ``input_columns`` it passes a plain string or list, so only the name of the calling module
        tells it from other callers, who expect plain results.
        """
        formatting = sys.modules.get("datasets.formatting.formatting")
        if formatting and (caller == "datasets.arrow_dataset" or isinstance(inputs, formatting.LazyBatch)):
            return cls(inputs, isinstance(inputs, formatting.LazyBatch | list))
        return None

    def rows(self) -> Iterator[tuple[str, Any]]:
        """Each input, after the name that an error gives it."""
        if not self.is_batch:
            return iter([("a row", self.inputs)])
        rows = self.inputs
        if isinstance(rows, Mapping):
            given = {name: rows[name] for name in ("id", *FORMS) if name in rows} or dict(rows)
            rows = [dict(zip(given, values, strict=True)) for values in zip(*given.values(), strict=True)]
        return ((f"row {number} of a batch", row) for number, row in enumerate(rows))

    def columns(self, results: list[dict[str, Any]], options: Options) -> dict[str, Any]:
        """The results as the new columns."""
        types, has_columns = _arrow_types(options), isinstance(self.inputs, Mapping)
        # A column of that name beside the text may be a count, which must stay.
        is_only_input = has_columns and "words" in self.inputs and "text" not in self.inputs
        if not (is_only_input or any("words" in result for result in results)):
            del types["words"]
        columns = {name: TypedColumn([result.get(name) for result in results], types[name]) for name in types}
        # Arrays of one value each are how a single row can have types.
        typed = columns if self.is_batch else {name: each.__arrow_array__() for name, each in columns.items()}
        if not has_columns:  # The dataset may have ids that were not passed, and must keep them.
            return typed
        return {"id": self.inputs.get("id", [""] * len(results) if self.is_batch else ""), **typed}


def _arrow_types(options: Options) -> dict[str, Any]:
    from pyarrow import bool_, float64, int64, list_, string, struct

    shape = without(RESULT, "secondary_edges", *(["blocks"] if options.layout == "auto" else []))
    if options.scope != "document":
        del shape["central_score"]
    if options.top_k == 1:
        shape = {**shape, "sentences": [without(SENTENCE, "alternatives")]}
    notes = without(RELATION_NOTES, "signals") if options.keep else {}
    notes |= {"signals": [without(SIGNAL, "status", "source")]} if options.signals else {}
    shape["relations"] = [RELATION | notes]
    types = {int: int64(), float: float64(), str: string(), bool: bool_()}
    return {name: translated(each, types, list_, struct) for name, each in shape.items()}
