"""The loss on the links between sentences."""

import copy
from collections.abc import Sequence, Set
from dataclasses import dataclass
from itertools import accumulate
from typing import Any

import torch
from torch import Tensor, nn

from lmgc_hf.document.sentence import Sentence
from lmgc_hf.document.trees import Relation, Tree
from lmgc_hf.models.configuration import LinkerConfig
from lmgc_hf.models.linker.features import TOPIC_POOLS, Features, Place, pool_words
from lmgc_hf.models.linker.network import Context, LinkNetwork, Nodes
from lmgc_hf.models.linker.part import TopDownLinker
from lmgc_hf.runtime.tokens import length_mask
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


@dataclass(frozen=True)
class LinkedRun:
    """A run of sentences, with its word vectors and its links."""

    sentences: Sequence[Sentence]
    places: Sequence[Place]
    states: Sequence[Tensor]
    targets: Targets


class LinkBatch:
    """Runs laid end to end, so that a network takes them in one pass.

    Attributes:
        words: The arguments of ``LinkNetwork.read``.
        candidates: Every split of every link's span, and the mask that lays them out in rows.
        attached: The sentences that ``attachments`` are known for.
    """

    def __init__(self, linker: TopDownLinker, runs: Sequence[LinkedRun]) -> None:
        states, targets = [each for run in runs for each in run.states], [run.targets for run in runs]
        words, lengths = torch.cat(states).float(), list(map(len, states))
        pooled, device = pool_words(words, lengths), words.device
        self.words = linker.standardize(pooled), words, lengths
        self.sizes = [len(run.sentences) for run in runs]
        firsts = list(accumulate(self.sizes[:-1], initial=0))

        topics = pooled[:, :TOPIC_POOLS].detach().cpu().split(self.sizes)
        features = [Features(run.sentences, run.places, own) for run, own in zip(runs, topics, strict=True)]
        self.features = torch.cat([each.sentences for each in features]).to(device)
        edges = list(zip(features, (each.edges for each in targets), strict=True))
        self.links = Nodes.joined([Nodes.of(own, *cuts) for own, cuts in edges], firsts, device)
        splits = [Nodes.within(own, starts, ends)[0] for own, (starts, _, ends) in edges]
        counts = torch.cat([ends - starts - 1 for _, (starts, _, ends) in edges]).tolist()
        self.candidates = Nodes.joined(splits, firsts, device), length_mask(counts, device)

        columns = (
            (each.relations, each.widths, each.attachments, at + torch.arange(len(each.attachments)))
            for each, at in zip(targets, firsts, strict=True)
        )
        self.relations, self.widths, self.attachments, self.attached = (
            torch.cat(column).to(device) for column in zip(*columns, strict=True)
        )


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

    def forward(self, batch: LinkBatch) -> Tensor:
        """Summed over the links."""
        relations, splits, attachments = batch.relations, batch.links.splits, batch.attachments
        # The last is the root's.
        class_of = relations.new_tensor([*self.network.classes, self.side_sizes[0]])

        def predict(network: LinkNetwork) -> tuple[Context, Tensor, Tensor]:
            context = network.context(network.read(*batch.words), batch.features, batch.sizes)
            return context, network.splits(context, *batch.candidates), network.labels(context, batch.links)

        (context, shape, labels), classes = predict(self.network), class_of[relations]
        coarse = labels.masked_fill(class_of[:-1] != classes[:, None], -torch.inf).logsumexp(1)
        loss = _loss(shape, splits - batch.links.starts - 1) + (_loss(labels, relations) - coarse.sum()) / 2

        before, own, width = self.side(context.sentences).split(self.side_sizes, 1)
        side = _loss(before[splits].log_softmax(1), classes) + _loss(
            own[batch.attached].log_softmax(1), class_of[attachments]
        )
        loss = loss + _SIDE_TASK_WEIGHT * (
            side + (width[splits, 0] + 1.5 - batch.widths.log()).square().sum()
        )
        if self.average is None:
            return loss
        _, usual_shape, usual_labels = predict(self.average)
        return loss - _AGREEMENT_WEIGHT * (
            (usual_shape.exp() * shape).sum() + (usual_labels.exp() * labels).sum()
        )


def _loss(log_probabilities: Tensor, targets: Tensor) -> Tensor:
    return nn.functional.nll_loss(log_probabilities, targets, reduction="sum")
