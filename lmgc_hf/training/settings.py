"""Every setting of a training run. docs/training.md explains each.

A stage's folder is named after the settings that differ from these defaults. So a default never changes, and
a new setting has a plain default, not a factory.
"""

from dataclasses import dataclass, field, fields
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, with_config


def _not_true_or_false(value: Any) -> Any:
    """pydantic would take YAML's ``yes`` for the number 1."""
    return str(value) if isinstance(value, bool) else value


Whole = Annotated[int, Field(ge=0), BeforeValidator(_not_true_or_false)]
Number = Annotated[float, Field(ge=0, allow_inf_nan=False), BeforeValidator(_not_true_or_false)]
Count = Annotated[Whole, Field(gt=0)]
Positive = Annotated[Number, Field(gt=0)]
Share = Annotated[Number, Field(le=1)]
BelowOne = Annotated[Number, Field(lt=1)]
Seed = Annotated[Whole, Field(lt=2**32)]
Seeds = Annotated[list[Seed], BeforeValidator(lambda value: value if isinstance(value, list) else [value])]


@dataclass(frozen=True)
class TrainingSettings:
    """A pretrained transformer, and how to train it."""

    backbone: str
    revision: str | None = None
    layers: Count | None = None
    lora_rank: Count | None = None
    freeze_embeddings: bool = False
    dropout: BelowOne = 0.1
    attention_dropout: BelowOne = 0.1
    epochs: Positive = 3
    max_steps: Count | None = None
    batch_tokens: Count = 512
    learning_rate: Positive = 1e-4
    head_learning_rate: Positive | None = None
    warmup: Number = 0.08
    weight_decay: Number = 0.01
    adam_beta2: BelowOne = 0.98
    adam_epsilon: Positive = 1e-6
    max_grad_norm: Number = 1.0
    passages: bool = False


@dataclass(frozen=True)
class BaseSettings(TrainingSettings):
    """The neural segmenter and parser, which share one encoder."""

    word_size: Count = 320
    head_size: Count = 256
    head_dropout: BelowOne = 0.2
    tokenized_share: Share = 0.0
    lowercase_share: Share = 0.0
    masked_share: BelowOne = 0.0
    whole_runs: bool = False
    frozen_layers: Whole = 0
    window_words: Count = 1
    lead_words: Whole = 0
    unbroken_share: Share = 0.2
    lone_share: Share = 0.1
    link_weight: Number = 0.4


@dataclass(frozen=True)
class BiLSTMSettings:
    """The paper's segmenter. The defaults are those of Wang et al. (2018)."""

    backbone: str
    revision: str | None = None
    layers: Count | None = None
    lstm_size: Count = 200
    window: Whole = 5
    dropout: BelowOne = 0.1
    epochs: Positive = 50
    max_steps: Count | None = None
    batch_sentences: Count = 32
    learning_rate: Positive = 1e-3
    l2: Number = 1e-4
    max_grad_norm: Number = 5.0
    average_decay: BelowOne = 0.9999


@dataclass(frozen=True)
class SVMSettings:
    """The paper's parser. ``c`` and ``tolerance`` are those of Wang et al. (2017)."""

    spacy_model: str | None = "en_core_web_sm"
    c: Positive = 1.0
    tolerance: Positive = 1e-7


@dataclass(frozen=True)
class CandidateSettings:
    """Where the rerankers' wrong candidates come from."""

    num_candidates: Whole = 20
    folds: Whole = 0
    proposer: BaseSettings | None = None
    structure_beam: Count | None = None
    relation_beam: Count | None = None
    max_words: Count | None = None
    max_validation_words: Count | None = None


@dataclass(frozen=True)
class RerankerSettings(TrainingSettings):
    """A reranker, or with several seeds an ensemble."""

    scheme: Literal["e", "s", "u", "r", "p"] = "e"
    scoring: Literal["pll", "labels", "causal"] = "labels"
    label_embedding: Literal["plain", "average", "live_average", "concatenate"] = "average"
    seeds: Seeds = field(default_factory=lambda: [1])
    mix: bool = False
    margin: Number | None = None
    prediction_margin: Number | None = None
    predicted_share: Annotated[Positive, Field(le=1)] = 0.15
    random_share: Annotated[Number, Field(le=0.2)] = 0.1
    filter_negatives: bool = True
    head_steps: Count = 500
    focus: Annotated[Number, Field(ge=1)] = 1.0
    negative_weight: Positive = 1.0
    warm_start_steps: Whole = 0
    snapshots: Whole = 0
    keep_best: bool = True


@dataclass(frozen=True)
class DoubtSettings:
    """Where a model is unsure enough to ask its shared reranker."""

    segmentation_margin: Number = 1.5
    tree_margin: Number = 2.0
    sure_links: Share = 1.0

    def margin(self, kind: str) -> float:
        """That of one kind of candidates."""
        return getattr(self, f"{kind}_margin")


@dataclass(frozen=True)
class SharedRerankerSettings(DoubtSettings, TrainingSettings):
    """One reranker for segmentations, trees and links, which scores only their labels."""

    lead_words: Whole = 0

    def for_kind(self, kind: str) -> RerankerSettings:
        """As if it reranked only this kind of candidates."""
        shared = {item.name: getattr(self, item.name) for item in fields(TrainingSettings)}
        scheme: Any = "e" if kind == "segmentation" else "r"
        return RerankerSettings(**shared, scheme=scheme, mix=True, margin=self.margin(kind))


@dataclass(frozen=True)
class DistillationSettings:
    """Unlabelled text that a teacher model parses for the base models to learn from."""

    text_dir: str
    teacher: str | None = None
    gold_copies: Whole = 1
    imitation_weight: Number = 0.0
    rerank: bool = True
    reranker: DoubtSettings | None = None


@dataclass(frozen=True)
class LinkerSettings:
    """The linker. With ``model``, it is all that the run trains, and the other parts are that model's."""

    model: str | None = None
    networks: Count = 2
    hidden_size: Annotated[Count, Field(multiple_of=2)] = 128
    dropout: BelowOne = 0.3
    input_dropout: BelowOne = 0.5
    epochs: Count = 14
    learning_rate: Positive = 2e-3
    weight_decay: Number = 0.6
    excerpts: Whole = 3
    marked_share: Share = 0.4
    unbroken_share: Share = 0.2

    @property
    def shape(self) -> dict[str, Any]:
        """Those that go into the linker's config."""
        return {name: getattr(self, name) for name in ("networks", "hidden_size", "dropout", "input_dropout")}


@dataclass(frozen=True)
class SignalSettings:
    """The signal head. With ``model``, the run trains only this, and the other parts are that model's."""

    model: str | None = None
    hidden_size: Count = 128
    dropout: BelowOne = 0.2
    epochs: Count = 10
    learning_rate: Positive = 3e-3
    weight_decay: Number = 0.05
    unlabelled_share: Share = 0.15


@dataclass(frozen=True)
class FineTuningSettings:
    """Training every part of a finished model further, on a corpus with labels of its own."""

    model: str
    epochs: Positive = 8
    min_steps: Whole = 120
    reranker_epochs: Number = 3
    linker_epochs: Count = 8
    batch_tokens: Count = 256
    learning_rate: Positive = 3e-4
    head_learning_rate: Positive = 5e-4
    lora_rank: Count = 16
    masked_share: BelowOne = 0.05
    calibration_folds: Whole = 3

    @property
    def shared(self) -> dict[str, Any]:
        """The ``TrainingSettings`` that hold for every transformer."""
        names = ("batch_tokens", "learning_rate", "head_learning_rate", "lora_rank")
        return {name: getattr(self, name) for name in names}


@dataclass(frozen=True)
class CorpusSettings:
    """One of several corpora, at ``path`` below the data folder."""

    path: str
    weight: Positive = 1.0
    detokenize: bool = False


@with_config(extra="forbid")
@dataclass(frozen=True)
class Recipe:
    """A whole run. A section that is None is left out of it."""

    base: BaseSettings | None = None
    bilstm_segmenter: BiLSTMSettings | None = None
    svm_parser: SVMSettings | None = None
    distillation: DistillationSettings | None = None
    candidates: CandidateSettings = field(default_factory=CandidateSettings)
    segmentation_reranker: RerankerSettings | None = None
    tree_reranker: RerankerSettings | None = None
    reranker: SharedRerankerSettings | None = None
    label_descriptions: str | None = None
    num_candidates: Count = 5
    quantize: bool = False
    sentence_file: str | None = None
    ptb_dir: str | None = None
    max_words: Count | None = None
    max_train_sentences: Count | None = None
    max_validation_sentences: Whole | None = None
    seed: Seed = 1
    precision: Literal["auto", "accelerate", "fp32", "bf16", "fp16", "int8"] = "accelerate"
    threads: Count | None = None
    save_steps: Count = 100
    work_dir: str | None = None
    linker: LinkerSettings | None = None
    fine_tuning: FineTuningSettings | None = None
    skip_bad_files: bool = False
    detokenize: bool = False
    checked_only: bool = False
    corpora: dict[str, CorpusSettings] | None = None
    signals: SignalSettings | None = None

    @property
    def source(self) -> str | None:
        """The finished model that the run starts from, if any."""
        sections = (self.fine_tuning, self.linker, self.signals)
        return next((section.model for section in sections if section and section.model), None)

    @property
    def keeps_parts(self) -> bool:
        """Whether it trains only a linker or a signal head, and keeps the source's other parts."""
        return bool(self.source and not self.fine_tuning)

    @property
    def rerankers(self) -> dict[str, RerankerSettings]:
        """The sections of its rerankers, by the kind of candidates that they choose among."""
        both = {"segmentation": self.segmentation_reranker, "tree": self.tree_reranker}
        if self.reranker:
            return {kind: self.reranker.for_kind(kind) for kind in both}
        return {kind: settings for kind, settings in both.items() if settings}
