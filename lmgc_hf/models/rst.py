"""The whole chain of the paper's Figure 2: propose segmentations, rerank, propose trees, rerank."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import torch
from torch import Tensor, nn

from lmgc_hf.analyses import Analysis, Candidate, Sentence
from lmgc_hf.batching import DEFAULT_LIMITS, BatchLimits
from lmgc_hf.confidence import relation_evidence, with_scores
from lmgc_hf.errors import CheckpointError
from lmgc_hf.labels import coarse_labels
from lmgc_hf.limits import MAX_SENTENCE_EDUS
from lmgc_hf.models.backbones import HUB_ARGUMENTS, checkpoint_folder
from lmgc_hf.models.catalog import load_part
from lmgc_hf.models.checkpoint import Checkpoint
from lmgc_hf.models.configuration import RSTConfig
from lmgc_hf.models.part import Part
from lmgc_hf.models.subword_states import int8
from lmgc_hf.reranking import Mixing, rerank

# Sentences go through the chain in groups of about this many words, which bounds the memory.
_WORDS_PER_GROUP = 20_000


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

    def __post_init__(self) -> None:
        if self.labels not in ("fine", "coarse"):
            raise ValueError(f"labels must be 'fine' or 'coarse', not {self.labels!r}")
        for name in ("num_candidates", "top_k", "batch_size"):
            value = getattr(self, name)
            if (value is not None or name == "top_k") and (type(value) is not int or value < 1):
                raise ValueError(f"{name} must be a whole number from 1 up, not {value!r}")
        for name in ("parse", "rerank", "quantize"):
            if getattr(self, name) not in (True, False, None):
                raise ValueError(f"{name} must be True or False, not {getattr(self, name)!r}")


class RSTModel(Checkpoint):
    """A segmenter, a parser, and any number of rerankers for each. It is saved with a subfolder a part."""

    config_class = RSTConfig
    _supports_sdpa = True

    def __init__(
        self,
        config: RSTConfig,
        segmenter: Part,
        parser: Part,
        segmentation_rerankers: Sequence[Part] = (),
        tree_rerankers: Sequence[Part] = (),
    ) -> None:
        # post_init() is left out on purpose: it would initialise parts that are already trained.
        super().__init__(config)
        self.segmenter, self.parser = segmenter, parser
        self.segmentation_rerankers = nn.ModuleList(segmentation_rerankers)
        self.tree_rerankers = nn.ModuleList(tree_rerankers)

    def __setattr__(self, name: str, value: Any) -> None:
        if name in ("segmentation_rerankers", "tree_rerankers"):
            value = nn.ModuleList([value] if isinstance(value, Part) else value)
            for reranker in value:
                if (reranker.config.scheme == "e") != (name == "segmentation_rerankers"):
                    raise ValueError(
                        f"a reranker of scheme {reranker.config.scheme!r} cannot be among the {name}"
                    )
        super().__setattr__(name, value)

    @classmethod
    def from_pretrained(cls, name: str | os.PathLike[str], **kwargs: Any) -> Self:
        hub_arguments = {key: kwargs.pop(key) for key in HUB_ARGUMENTS if key in kwargs}
        folder = checkpoint_folder(name, kwargs.get("subfolder") or "", **hub_arguments)
        if kwargs.get("config") is None and not (folder / "config.json").is_file():
            raise CheckpointError(f"{folder} is not a checkpoint: it has no config.json")
        config = kwargs.get("config") or RSTConfig.from_pretrained(folder)
        hub_arguments.pop("revision", None)
        dtype = kwargs.get("dtype")
        dtype = torch.float32 if dtype in (None, "auto") else dtype

        def load(role: str) -> list[Part]:
            return [
                load_part(folder / path, dtype=dtype, **hub_arguments) for path in config.parts.get(role, [])
            ]

        for role in ("segmenter", "parser"):
            if len(config.parts.get(role, [])) != 1:
                raise CheckpointError(
                    f"the checkpoint lacks a part: {folder / 'config.json'} must name one {role}"
                )
        config.name_or_path = name
        [segmenter], [parser] = load("segmenter"), load("parser")
        model = cls(config, segmenter, parser, load("segmentation_rerankers"), load("tree_rerankers"))
        device = kwargs.get("device_map")
        if isinstance(device, dict):
            raise ValueError("the parts run on one device; pass device= instead of a device map")
        return (model if device in (None, "auto") else model.to(device)).eval()

    def save_pretrained(self, save_directory: str | os.PathLike[str], **kwargs: Any) -> None:
        roles: dict[str, list[Any]] = {
            "segmenter": [self.segmenter],
            "parser": [self.parser],
            "segmentation_rerankers": list(self.segmentation_rerankers),
            "tree_rerankers": list(self.tree_rerankers),
        }
        kwargs.pop("state_dict", None)
        self.config.parts = {role: part_folders(role, len(parts)) for role, parts in roles.items()}
        for role, parts in roles.items():
            for path, part in zip(self.config.parts[role], parts, strict=True):
                part.save_pretrained(Path(save_directory, path), **kwargs)
        self.config.architectures = [type(self).__name__]
        self.config.save_pretrained(save_directory)

    def forward(self, sentences: Sequence[Sentence]) -> dict[str, Any]:
        """The base models' summed negative log-likelihood as ``loss``, and the word vectors as ``states``."""
        states = self.segmenter.encode(sentences)
        parser_loss = self.parser(sentences, states if self.shares_encoder else None)["loss"]
        return {"loss": self.segmenter(sentences, states)["loss"] + parser_loss, "states": states}

    @torch.no_grad()
    def analyze(
        self, sentences: Sequence[Sentence], options: Options | None = None, states: Sequence[Tensor] = ()
    ) -> list[Analysis]:
        """Segment and parse. A sentence that comes with ``edu_starts`` keeps them.

        Args:
            states: ``segmenter.encode(sentences)``, if the caller has it already.
        """
        options = options or Options()
        analyses: list[Analysis] = []
        group: list[Sentence] = []
        words = 0
        for count, sentence in enumerate(sentences, 1):
            group.append(sentence)
            words += len(sentence.words)
            if words >= _WORDS_PER_GROUP or count == len(sentences):
                with int8(self.config.quantize if options.quantize is None else options.quantize):
                    analyses += self._analyze_group(group, options, states[len(analyses) : count])
                group, words = [], 0
        return analyses

    @property
    def shares_encoder(self) -> bool:
        return getattr(self.parser.config, "encoder", False) is None

    def proposer(
        self,
        sentences: Sequence[Sentence],
        limits: BatchLimits = DEFAULT_LIMITS,
        known: Sequence[Tensor] = (),
    ) -> Callable[[Part, Sequence[int], int], list[list[Candidate]]]:
        """``propose(part, indices, k)`` over ``sentences``, with a shared encoder reading each only once."""
        states = dict(enumerate(known))

        def propose(part: Part, indices: Sequence[int], k: int) -> list[list[Candidate]]:
            chosen = [sentences[index] for index in indices]
            if not self.shares_encoder:
                return part.propose(chosen, k, limits)
            unread = [index for index in indices if index not in states]
            states.update(
                zip(unread, self.segmenter.encode([sentences[i] for i in unread], limits), strict=True)
            )
            return part.propose(chosen, k, limits, [states[index] for index in indices])

        return propose

    def _analyze_group(
        self, sentences: list[Sentence], options: Options, states: Sequence[Tensor]
    ) -> list[Analysis]:
        limits = replace(
            DEFAULT_LIMITS if self.device.type == "cpu" else BatchLimits(16384), rows=options.batch_size
        )
        k = options.num_candidates or self.config.num_candidates
        propose = self.proposer(sentences, limits, states)
        analyses = [Analysis(sentence) for sentence in sentences]
        pending = [index for index, sentence in enumerate(sentences) if sentence.edu_starts is None]
        rerankers: list[Any] = list(self.segmentation_rerankers) if options.rerank else []
        mixing = Mixing(**self.config.segmentation_mixing)
        ranked = rerank(rerankers, propose(self.segmenter, pending, k), mixing, limits)
        for index, candidates in zip(pending, ranked, strict=True):
            sentences[index] = candidates[0].sentence
            analyses[index] = Analysis(sentences[index], candidates)
        if not options.parse:
            return analyses

        sizes = [_edu_count(sentence) for sentence in sentences]
        pending = [index for index, size in enumerate(sizes) if size > 1]
        # Scores need rival trees even where the caller wants few of them reranked.
        pool = max(k, self.config.num_candidates)
        proposed = propose(self.parser, pending, max(pool, options.top_k))
        rerankers = list(self.tree_rerankers) if options.rerank else []
        ranked = rerank(
            rerankers, [trees[:k] for trees in proposed], Mixing(**self.config.tree_mixing), limits
        )
        trees_of = {
            index: best + rest[k:] for index, best, rest in zip(pending, ranked, proposed, strict=True)
        }
        for index, sentence in enumerate(sentences):
            trees = trees_of.get(index) or [Candidate(replace(sentence, tree=()), 0.0)]
            analyses[index] = self._conclude(analyses[index].segmentations, trees, pool, options)
        return analyses

    def _conclude(
        self, segmentations: list[Candidate], trees: list[Candidate], pool: int, options: Options
    ) -> Analysis:
        """Give the labels that were asked for, and score the relations of the trees that will be shown."""
        if options.labels == "coarse":
            classes = coarse_labels(self.parser.labels)
            trees = [replace(tree, sentence=relabelled(tree.sentence, classes)) for tree in trees]
        mixing, weights = Mixing(**self.config.tree_mixing), self.config.calibration.get(options.labels)
        for rank, tree in enumerate(trees[: options.top_k]):
            rivals = [other for index, other in enumerate(trees[:pool]) if index != rank]
            evidence = relation_evidence([tree, *rivals], segmentations, mixing)
            trees[rank] = replace(tree, sentence=with_scores(tree.sentence, evidence, weights))
        return Analysis(trees[0].sentence, segmentations, trees)


def part_folders(role: str, count: int) -> list[str]:
    name = role.removesuffix("s")
    return [name] if count == 1 else [f"{name}_{number}" for number in range(1, count + 1)]


def _edu_count(sentence: Sentence) -> int:
    count = len(sentence.edu_edges) - 1
    if count > MAX_SENTENCE_EDUS:
        raise ValueError(
            f"the sentence that begins {sentence.text[:40]!r} has {count:,} EDUs, and the limit is "
            f"{MAX_SENTENCE_EDUS:,}. Split it, with a blank line for example."
        )
    return count


def relabelled(sentence: Sentence, classes: Mapping[str, str]) -> Sentence:
    tree = tuple(replace(node, label=classes.get(node.label, node.label)) for node in sentence.tree or ())
    return replace(sentence, tree=tree)
