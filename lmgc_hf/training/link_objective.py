"""The loss on the links between sentences."""

import copy
from collections.abc import Sequence, Set
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn

from lmgc_hf.document.trees import Relation, Tree
from lmgc_hf.models.configuration import LinkerConfig
from lmgc_hf.models.linker.features import Features
from lmgc_hf.models.linker.network import Context, LinkNetwork, Nodes
from lmgc_hf.models.linker.part import TopDownLinker
from lmgc_hf.training.settings import LinkerSettings

_SIDE_TASK_WEIGHT = 0.7
_AGREEMENT_WEIGHT = 0.7


def untrained_linker(
    settings: LinkerSettings, relations: Set[tuple[str, str]], word_size: int
) -> TopDownLinker | None:
    """A linker with random weights, if there is any relation for it."""
    pairs = [list(pair) for pair in sorted(relations)]
    config = LinkerConfig(relations=pairs, word_size=word_size, finds_center=True, **settings.shape)
    return TopDownLinker(config) if relations else None


def nuclear_sentences(links: Sequence[Relation]) -> list[tuple[int, int]]:
    """For each link of a tree, the most nuclear sentence of either half. Of two nuclei, the left counts."""
    heads: dict[tuple[int, int], int] = {}
    pairs = []
    for link in reversed(links):
        left = heads.get((link.start, link.split), link.start)
        right = heads.get((link.split, link.end), link.split)
        heads[link.start, link.end] = right if link.nuclearity == "SN" else left
        pairs.append((left, right))
    return pairs[::-1]


@dataclass(frozen=True)
class Targets:
    """A run's links as tensors, less any that a parser guessed.

    Attributes:
        widths: Each link's number of sentences, in its whole tree.
        attachments: For each sentence, the relation by which it depends on another, or -1 for the root.
            It is empty if that rests on guesses.
    """

    edges: Tensor
    relations: Tensor
    widths: Tensor
    attachments: Tensor

    @classmethod
    def of(cls, links: Tree, relations: Sequence[Sequence[str]]) -> "Targets":
        """``relations`` is the linker's inventory."""
        ids = {tuple(pair): index for index, pair in enumerate(relations)}
        edges = torch.tensor([(link.start, link.split, link.end) for link in links]).T
        own = torch.tensor([ids[link.nuclearity, link.label] for link in links])
        pairs = zip(links, nuclear_sentences(links), strict=True)
        dependents = torch.tensor(
            [left if link.nuclearity == "SN" else right for link, (left, right) in pairs]
        )
        attachments = torch.full((len(links) + 1,), -1).index_put((dependents,), own)
        known = torch.tensor([link.score is None for link in links])
        widths = edges[2] - edges[0]
        return cls(edges[:, known], own[known], widths[known], attachments if known.all() else own[:0])

    def within(self, start: int, end: int) -> "Targets":
        """The links that split inside these sentences, cut off at their ends. They are a tree again."""
        inside = (start < self.edges[1]) & (self.edges[1] < end)
        edges = self.edges[:, inside].clamp(start, end) - start
        return Targets(edges, self.relations[inside], self.widths[inside], self.attachments[start:end])


class LinkLoss(nn.Module):
    """The negative log-likelihood of a run's splits and labels, and of three side tasks for its sentences.

    Each sentence also tells the class and the width of the link that splits before it, and the class by which
    it depends on another sentence. With so few links to learn from, that steadies the BiLSTM. So does
    agreeing with ``average``, a moving average of the network without dropout (Tarvainen and Valpola, 2017).
    """

    def __init__(self, network: LinkNetwork, averaged: bool = True) -> None:
        super().__init__()
        self.network = network.train()
        self.average: Any = copy.deepcopy(network).eval().requires_grad_(False) if averaged else None
        count = max(network.classes) + 1
        self.side_sizes = [count, count + 1, 1]
        self.side = nn.Linear(network.norm.normalized_shape[0], sum(self.side_sizes))

    def forward(
        self, words: tuple[Tensor, Tensor, list[int]], features: Features, targets: Targets
    ) -> Tensor:
        """Summed over the links. ``words`` are the arguments of ``LinkNetwork.read``."""
        (starts, splits, ends), relations, widths, attachments = (
            each.to(words[0].device) for each in vars(targets).values()
        )
        class_of = relations.new_tensor(
            [*self.network.classes, self.side_sizes[0]]
        )  # The last is the root's.
        candidates, links = Nodes.within(features, starts, ends), Nodes.of(features, starts, splits, ends)

        def predict(network: LinkNetwork) -> tuple[Context, Tensor, Tensor]:
            context = network.context(network.read(*words), features)
            return context, network.splits(context, *candidates), network.labels(context, links)

        (context, shape, labels), classes = predict(self.network), class_of[relations]
        coarse = labels.masked_fill(class_of[:-1] != classes[:, None], -torch.inf).logsumexp(1)
        loss = _loss(shape, splits - starts - 1) + (_loss(labels, relations) - coarse.sum()) / 2

        before, own, width = self.side(context.sentences).split(self.side_sizes, 1)
        side = _loss(before[splits].log_softmax(1), classes) + _loss(
            own[: len(attachments)].log_softmax(1), class_of[attachments]
        )
        loss = loss + _SIDE_TASK_WEIGHT * (side + (width[splits, 0] + 1.5 - widths.log()).square().sum())
        if self.average is None:
            return loss
        _, usual_shape, usual_labels = predict(self.average)
        return loss - _AGREEMENT_WEIGHT * (
            (usual_shape.exp() * shape).sum() + (usual_labels.exp() * labels).sum()
        )


def _loss(log_probabilities: Tensor, targets: Tensor) -> Tensor:
    return nn.functional.nll_loss(log_probabilities, targets, reduction="sum")
