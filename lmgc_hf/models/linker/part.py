"""The linker as a part of a model: from the segmenter's word vectors to scored links between sentences."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from lmgc_hf.document.constraints import NOTHING, Constraints
from lmgc_hf.document.labels import coarse_labels, is_gum_style
from lmgc_hf.document.trees import Tree, in_tree_order
from lmgc_hf.models.configuration import LinkerConfig
from lmgc_hf.models.linker.chart import Chart, Judge, Passage, section_edges
from lmgc_hf.models.linker.features import POOLS, TOPIC_POOLS, pool_words
from lmgc_hf.models.linker.network import LinkNetwork
from lmgc_hf.models.part import Part, RelationInventory


class TopDownLinker(RelationInventory, Part):
    """Joins sentences into one tree, by splitting runs of them from the whole document down."""

    config_class = LinkerConfig
    pool_mean: Tensor
    pool_spread: Tensor

    def __init__(self, config: LinkerConfig) -> None:
        super().__init__(config)
        self.coarse = coarse_labels(self.labels)
        self.coarse_classes = self._numbered(self.coarse)
        # The stored weights' shapes follow these, which are coarse only where every label has a class.
        self.classes = self._numbered(self.coarse if all(map(is_gum_style, self.labels)) else {})
        self.networks: Any = nn.ModuleList(LinkNetwork(config, self.classes) for _ in range(config.networks))
        self.register_buffer("pool_mean", torch.zeros(POOLS, config.word_size))
        self.register_buffer("pool_spread", torch.ones(POOLS, config.word_size))
        self.post_init()

    def _numbered(self, classes: Mapping[str, str]) -> list[int]:
        kinds = [(nuclearity, classes.get(label, label)) for nuclearity, label in self.relations]
        return [sorted(set(kinds)).index(kind) for kind in kinds]

    @property
    def needs_tokenizer(self) -> bool:
        """It reads the segmenter's word vectors."""
        return False

    def _init_weights(self, module: nn.Module) -> None:
        """Each layer keeps PyTorch's own initialisation."""

    def standardize(self, pooled: Tensor) -> Tensor:
        """The networks' input, from ``pool_words``."""
        return ((pooled - self.pool_mean) / self.pool_spread).flatten(1)

    @torch.no_grad()
    def read(self, states: Sequence[Tensor]) -> Tensor:
        """A row for each sentence, from ``segmenter.encode``. It is all that linking needs of the words."""
        words, lengths = torch.cat(list(states)).to(self.device, self.dtype), list(map(len, states))
        if words.shape[1] != self.config.word_size:
            raise ValueError(
                f"this linker reads word vectors of size {self.config.word_size}, and the segmenter's have "
                f"{words.shape[1]}. A linker works only with the segmenter that it was trained over."
            )
        pooled = pool_words(words, lengths)
        inputs = self.standardize(pooled)
        vectors = [network.read(inputs, words, lengths) for network in self.networks]
        return torch.cat([pooled[:, :TOPIC_POOLS].flatten(1), *vectors], 1)

    @torch.inference_mode()
    def link(
        self,
        passage: Passage,
        labels: str = "fine",
        scored: bool = True,
        kept: Constraints = NOTHING,
        judge: Judge | None = None,
    ) -> tuple[Tree, float | None]:
        """One binary tree over the sentences, with the ``kept`` nodes and ``fine`` or ``coarse`` labels.

        Past ``config.max_sentences``, sections are linked one by one, and then joined by their first
        sentences. Nothing tells how often the links that make and join sections are right, so they have no
        score. Nor has any link without calibration, or without ``scored``.

        The second result is the probability of the sentence that a tree of one section makes central.
        """
        weights = self.config.calibration.get(labels) if scored else None
        size, links, central = len(passage.sentences), [], None
        firsts = list(range(size))
        while len(firsts) > 1:
            units = passage.pick(firsts)
            at = [*firsts, size]
            edges = self.sections(units, kept.over(at))
            for start, end in pairwise(edges):
                if end - start == 1:
                    continue
                chart = Chart(self, units.pick(range(start, end)), kept.over(at[start : end + 1]))
                found, evidence = chart.choose(candidates := chart.candidates(judge), labels)
                scores: list[float | None] = [None] * len(found)
                if weights and len(firsts) == size:
                    scores = ((1 + np.tanh(evidence @ np.array(weights) / 2)) / 2).tolist()
                if weights and self.config.finds_center and end - start == size:
                    central = float(candidates.central_shares.max())
                if len(edges) > 2:
                    scores[0] = None
                links += [
                    replace(link.shifted(start).over(at), score=score)
                    for link, score in zip(found, scores, strict=True)
                ]
            firsts = [firsts[edge] for edge in edges[:-1]]
        return in_tree_order(links), central

    def sections(self, passage: Passage, kept: Constraints = NOTHING) -> list[int]:
        """The first sentence of each section, and then the number of sentences."""
        return section_edges(
            passage.places,
            self.config.max_sentences,
            lambda start, end: Chart(self, passage.pick(range(start, end))).root_splits(),
            kept,
        )
