"""What a caller can ask of a model."""

from dataclasses import dataclass
from numbers import Real

from lmgc_hf.document.keeping import Keep, check_keep
from lmgc_hf.text.blocks import check_layout
from lmgc_hf.text.languages import primary_language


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
    scope: str = "sentence"
    min_score: float | None = None
    language: str | None = None
    keep: Keep = None
    signals: bool = False

    def __post_init__(self) -> None:
        check_layout(self.layout)
        check_keep(self.keep)
        if self.language is not None:
            primary_language(self.language)
        if self.labels not in ("fine", "coarse"):
            raise ValueError(f"labels must be 'fine' or 'coarse', not {self.labels!r}")
        for name in ("num_candidates", "top_k", "batch_size"):
            value = getattr(self, name)
            if (value is not None or name == "top_k") and (type(value) is not int or value < 1):
                raise ValueError(f"{name} must be a whole number from 1 up, not {value!r}")
        for name in ("parse", "rerank", "quantize", "signals"):
            if getattr(self, name) not in (True, False, None):
                raise ValueError(f"{name} must be True or False, not {getattr(self, name)!r}")
        if self.scope not in ("sentence", "document"):
            raise ValueError(f"scope must be 'sentence' or 'document', not {self.scope!r}")
        score = self.min_score
        if score is not None and (
            isinstance(score, bool) or not isinstance(score, Real) or not 0 <= score <= 1
        ):
            raise ValueError(f"min_score must be a number from 0 to 1, not {score!r}")

    def check_together(self) -> None:
        """Refuse options that contradict each other. A pipeline's and a call's must be merged first."""
        if self.keep and self.keep != "none" and not self.parse:
            raise ValueError("keep names relations for the trees to hold, so it needs parse=True")
        if self.signals and not self.parse:
            raise ValueError("signals belong to relations, so they need parse=True")
        if self.scope == "document" and not self.parse:
            raise ValueError("scope='document' joins the trees of sentences, so it needs parse=True")
        if self.min_score is not None and self.scope != "document":
            raise ValueError("min_score leaves out links between sentences, so it needs scope='document'")


DEFAULT_OPTIONS = Options()
