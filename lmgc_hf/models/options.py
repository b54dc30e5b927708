"""What a caller can ask of a model."""

from dataclasses import dataclass

from lmgc_hf.text.blocks import check_layout


@dataclass(frozen=True)
class Options:
    """The pipeline's options; None stands for the checkpoint's own setting."""

    parse: bool = True
    rerank: bool = True
    labels: str = "fine"
    num_candidates: int | None = None
    top_k: int = 1
    quantize: bool | None = None
    batch_size: int | None = None
    layout: str = "auto"

    def __post_init__(self) -> None:
        check_layout(self.layout)
        if self.labels not in ("fine", "coarse"):
            raise ValueError(f"labels must be 'fine' or 'coarse', not {self.labels!r}")
        for name in ("num_candidates", "top_k", "batch_size"):
            value = getattr(self, name)
            if (value is not None or name == "top_k") and (type(value) is not int or value < 1):
                raise ValueError(f"{name} must be a whole number from 1 up, not {value!r}")
        for name in ("parse", "rerank", "quantize"):
            if getattr(self, name) not in (True, False, None):
                raise ValueError(f"{name} must be True or False, not {getattr(self, name)!r}")
