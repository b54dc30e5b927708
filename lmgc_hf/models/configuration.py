"""Configs of the whole parser and of its parts. Their ``model_type`` strings are permanent."""

import json
from dataclasses import field
from typing import Any, ClassVar

from transformers import AutoConfig, MPNetConfig, PreTrainedConfig

from lmgc_hf.checkpoints.layout import CHECKSUMS
from lmgc_hf.errors import CheckpointError

# An earlier reader would pass over what a version adds: the linker in 2, and windows and signals in 3.
FORMAT_VERSION = 3
_BEFORE_FORMAT_3 = {"window_words": 1, "lead_words": 0, "finds_center": False}


class VersionedConfig:
    """First base of every config here. It refuses checkpoints from a later release."""

    model_type: ClassVar[str]

    @classmethod
    def register_for_auto_class(cls, auto_class: Any = "AutoConfig") -> None:
        """Loading remote code calls this. The stock method has later saves copy this class's file alone."""

    def __post_init__(self, **kwargs: Any) -> None:
        # These describe files of the folder that this came from. Saving writes them anew.
        kwargs.pop("auto_map", None)
        kwargs.pop(CHECKSUMS, None)
        # Whatever it was read from, it is saved for the earliest release that reads all of it.
        is_new = any(getattr(self, name, old) != old for name, old in _BEFORE_FORMAT_3.items())
        self.format_version = 3 if is_new else 2
        if (stored := kwargs.pop("format_version", FORMAT_VERSION)) > FORMAT_VERSION:
            raise CheckpointError(
                f"this checkpoint has format version {stored}, and this release of lmgc-hf "
                f"reads up to version {FORMAT_VERSION}. Upgrade lmgc-hf to open it."
            )
        super().__post_init__(**kwargs)  # type: ignore[misc]


class RSTConfig(VersionedConfig, PreTrainedConfig):
    """The chain of parts, each of which is a checkpoint in a subfolder.

    Attributes:
        parts: For each role, its subfolders. A role with several rerankers is an ensemble.
        num_candidates: The paper's k at prediction.
        segmentation_mixing, tree_mixing: The fields of ``Mixing``. Empty means the paper's rule.
        link_mixing: The fields of ``LinkMixing``.
        calibration: For ``fine`` and ``coarse`` labels, the weights that ``confidence`` turns into scores.
        quantize: Whether a CPU computes in int8, and a GPU in fp16, unless the caller says otherwise.
        languages: The codes of the languages that it was trained on. Empty means that they are not recorded.
    """

    model_type = "lmgc-rst"

    parts: dict[str, list[str]] = field(default_factory=dict)
    num_candidates: int = 5
    segmentation_mixing: dict[str, Any] = field(default_factory=dict)
    tree_mixing: dict[str, Any] = field(default_factory=dict)
    link_mixing: dict[str, Any] = field(default_factory=dict)
    calibration: dict[str, list[float]] = field(default_factory=dict)
    quantize: bool = False
    languages: list[str] = field(default_factory=list)

    def to_dict(self) -> dict[str, Any]:
        """Parts are set after it is made, and only format 3 has these, or one part in two roles."""
        folders = [folder for own in self.parts.values() for folder in own]
        is_new = any(map(self.parts.get, ("signal_head", "link_rerankers"))) or len(set(folders)) < len(
            folders
        )
        return super().to_dict() | ({"format_version": 3} if is_new else {})

    def to_json_string(self, use_diff: bool = True) -> str:
        """With ``parts`` in the order in which they run, which cards follow. The stock method sorts them."""
        return (
            json.dumps(json.loads(super().to_json_string(use_diff)) | {"parts": self.parts}, indent=2) + "\n"
        )


class WordEncoderConfig(VersionedConfig, PreTrainedConfig):
    """What the neural segmenter and parser have in common.

    Attributes:
        encoder: The transformer's own config as a dict, or None for a parser that shares the segmenter's.
        pretrained: The ``repo`` and ``revision`` that the transformer started from.
        lora_scaling: Set only in a checkpoint that holds adapters over ``pretrained``, not whole weights.
        whole_runs: Whether the tokenizer reads all between two spaces at once, and not word by word.
        window_words: The transformer reads together the sentences that start within the same stretch of so
            many words of a document. With 1, it reads each alone.
        lead_words: How many of the words before those sentences it reads too.
    """

    encoder: dict[str, Any] | None = None
    pretrained: dict[str, Any] | None = None
    lora_scaling: float | None = None
    word_size: int = 320
    head_size: int = 256
    head_dropout: float = 0.2
    whole_runs: bool = False
    window_words: int = 1
    lead_words: int = 0

    def encoder_config(self) -> PreTrainedConfig:
        return AutoConfig.for_model(**(self.encoder or {}))


class CRFSegmenterConfig(WordEncoderConfig):
    """The neural segmenter."""

    model_type = "lmgc-crf-segmenter"


class ChartParserConfig(WordEncoderConfig):
    """
    Attributes:
        relations: The pairs of nuclearity and label that the parser may produce.
        max_chart_edus: A sentence with more EDUs is parsed in pieces, since a chart grows with their cube.
    """

    model_type = "lmgc-chart-parser"

    relations: list[list[str]] = field(default_factory=list)
    max_chart_edus: int = 32


class LinkerConfig(VersionedConfig, PreTrainedConfig):
    """The linker, which reads the word vectors of the segmenter that it was trained over.

    Attributes:
        relations: The pairs of nuclearity and label that it may put between sentences.
        networks: How many networks it averages.
        finds_center: Whether the nuclei of its tree lead to the sentence that is likeliest to be central.
        max_sentences: A longer document is linked in sections.
        calibration: For ``fine`` and ``coarse`` labels, the weights that turn evidence into scores.
    """

    model_type = "lmgc-linker"

    relations: list[list[str]] = field(default_factory=lambda: [["NN", "joint"]])
    word_size: int = 320
    hidden_size: int = 128
    networks: int = 1
    dropout: float = 0.3
    input_dropout: float = 0.5
    finds_center: bool = False
    max_sentences: int = 200
    calibration: dict[str, list[float]] = field(default_factory=dict)


class SignalHeadConfig(VersionedConfig, PreTrainedConfig):
    """The signal head, which reads the word vectors of the segmenter that it was trained over.

    Attributes:
        kinds: The pairs of type and subtype that it has learned.
        labels: The relations and classes of relations that it has learned, in lower case.
        wordless: The subtypes that have no words, such as ``layout``.
        lowest_score: A signal that scores less is not listed.
        calibration: For ``given`` and ``parsed`` relations, each subtype's slope and intercept.
        left_out: For each of those, the subtypes that were wrong more often than right on validation.
    """

    model_type = "lmgc-signal-head"

    kinds: list[list[str]] = field(default_factory=lambda: [["dm", "dm"]])
    labels: list[str] = field(default_factory=list)
    wordless: list[str] = field(default_factory=list)
    word_size: int = 320
    hidden_size: int = 128
    dropout: float = 0.2
    lowest_score: float = 0.4
    calibration: dict[str, dict[str, list[float]]] = field(default_factory=dict)
    left_out: dict[str, list[str]] = field(default_factory=dict)

    def __post_init__(self, **kwargs: Any) -> None:
        super().__post_init__(**kwargs)
        self.format_version = 3


class PLLRerankerConfig(VersionedConfig, MPNetConfig):
    """MPNet with label tokens. ``pretrained`` and ``lora_scaling`` are as in ``WordEncoderConfig``.

    Attributes:
        scheme: How an analysis is written as a sequence; see ``linearization``.
        scoring: ``pll`` scores every token (the paper's Eq. 2), and ``labels`` only the label tokens.
        label_embedding: ``plain``; ``average``, for rows that start as the mean of their descriptions;
            ``live_average``, to read a label as that mean in every pass (the paper's Enhance); or
            ``concatenate``, to append the description to every sequence (its Extend).
        label_tokens: Each label token's id in MPNet's vocabulary.
        label_descriptions: The subword ids of each label token's description.
        label_suffix: The ids that ``concatenate`` appends. They are seen, but never predicted or scored.
        lead_words: In scoring labels, so many words of the sentence before are read too.
    """

    model_type = "lmgc-pll-reranker"

    scheme: str = "e"
    scoring: str = "pll"
    label_embedding: str = "plain"
    label_tokens: dict[str, int] = field(default_factory=dict)
    label_descriptions: dict[str, list[int]] = field(default_factory=dict)
    label_suffix: list[int] = field(default_factory=list)
    lead_words: int = 0
    pretrained: dict[str, Any] | None = None
    lora_scaling: float | None = None
