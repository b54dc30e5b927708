"""The pipeline as ``lmgc parse`` uses it: loaded on first need, with one bad input failing alone."""

from typing import Any

from lmgc_hf.document.labels import Inventory, coarse_inventory
from lmgc_hf.errors import CheckpointError

# The last is for a text whose language needs a model that is out of reach.
_REFUSALS = ValueError, TypeError, CheckpointError


class BatchParser:
    """``inventory`` has the model's relations once it is loaded."""

    def __init__(self, model: str | None, device: str | None, options: dict[str, Any]) -> None:
        self.model, self.device, self.options = model, device, options
        self.inventory: Inventory = ()
        self._pipeline: Any = None

    def parse(self, inputs: list[Any]) -> list[Any]:
        """For each input its result, or the ValueError with which the pipeline refused it."""
        if self._pipeline is None:
            self._load()
        try:
            return self._pipeline(inputs)
        except _REFUSALS:
            return [self._parse_one(each) for each in inputs]

    def _parse_one(self, pipeline_input: Any) -> Any:
        try:
            return self._pipeline(pipeline_input)
        except _REFUSALS as error:
            return ValueError(str(error))

    def _load(self) -> None:
        from lmgc_hf.pipelines.pipeline import load_pipeline

        try:
            self._pipeline = load_pipeline(self.model, device=self.device, **self.options)
        except (RuntimeError, AssertionError) as error:  # How torch refuses a device.
            if self.device is None:
                raise
            raise ValueError(f"cannot load the model on the device {self.device!r}: {error}") from error
        self._pipeline([])  # Options that the model cannot follow fail here, and not for each input.
        pairs = [
            pair for part in self._pipeline.model.parts().values() for pair in getattr(part, "relations", ())
        ]
        inventory = tuple(
            sorted({(label, "multinuc" if nuclearity == "NN" else "rst") for nuclearity, label in pairs})
        )
        self.inventory = coarse_inventory(inventory) if self.options["labels"] == "coarse" else inventory
