"""What the linker learns: a document's tree as links between sentences, and the loss on those links."""

import copy
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import torch
from torch import Tensor, nn

from lmgc_hf.document import Document
from lmgc_hf.document.sentence import Sentence
from lmgc_hf.document.trees import Relation, Tree, binarize, in_tree_order, subtrees
from lmgc_hf.models.linker.features import Features, Place
from lmgc_hf.models.linker.network import Context, LinkNetwork, Nodes

_SIDE_TASK_WEIGHT = 0.7
_AGREEMENT_WEIGHT = 0.7


@dataclass(frozen=True)
class View:
    """A run of sentences written in one way, with the segmenter's word vectors."""

    sentences: Sequence[Sentence]
    places: Sequence[Place]
    states: Sequence[Tensor]

    def cut(self, start: int, end: int) -> "View":
        """These sentences alone."""
        return View(self.sentences[start:end], self.places[start:end], self.states[start:end])


@dataclass(frozen=True)
class Example:
    """A run's links, and the run as plain text and with the markers of its headings, lists and speakers."""

    links: Tree
    plain: View
    marked: View

    def under(self, link: Relation) -> "Example":
        """The subtree of one link, as a text of its own."""
        views = (view.cut(link.start, link.end) for view in (self.plain, self.marked))
        return Example(subtrees(self.links, [link.start, link.end])[0] or (), *views)


def sentence_links(document: Document, longest: int) -> Iterator[tuple[range, Tree]]:
    """Each run of two to ``longest`` sentences that the annotation joins, with its tree over them.

    A run splits at the boundary whose relation is the widest, and takes that relation's label. So a sentence
    that is not a subtree of its document is kept too.
    """
    at_edu = {node.split: node for root in document.roots for node in binarize(root)}
    at = {
        edu.sentence or 0: at_edu.get(index)
        for index, (previous, edu) in enumerate(pairwise(document.edus), 1)
        if edu.sentence != previous.sentence
    }
    joints = {boundary: node for boundary, node in at.items() if node}

    def widest(start: int, end: int) -> int:
        return max(range(start + 1, end), key=lambda split: joints[split].end - joints[split].start)

    runs = list(pairwise([0, *sorted(at.keys() - joints.keys()), len(document.sentences)]))[::-1]
    while runs:
        first, last = runs.pop()
        if last - first > longest:
            cut = widest(first, last)
            runs += [(cut, last), (first, cut)]
            continue
        links, pending = [], [(first, last)]
        while pending:
            start, end = pending.pop()
            if end - start > 1:
                split = widest(start, end)
                links.append(replace(joints[split], start=start, split=split, end=end).shifted(-first))
                pending += [(start, split), (split, end)]
        if links:
            yield range(first, last), in_tree_order(links)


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
    """A run's links as tensors. ``dependents`` has the sentence that each link attaches to another."""

    edges: Tensor
    relations: Tensor
    dependents: Tensor

    @classmethod
    def of(cls, links: Tree, relations: Sequence[Sequence[str]]) -> "Targets":
        """``relations`` is the linker's inventory."""
        ids = {tuple(pair): index for index, pair in enumerate(relations)}
        pairs = zip(links, nuclear_sentences(links), strict=True)
        return cls(
            torch.tensor([(link.start, link.split, link.end) for link in links]).T,
            torch.tensor([ids[link.nuclearity, link.label] for link in links]),
            torch.tensor([left if link.nuclearity == "SN" else right for link, (left, right) in pairs]),
        )


class LinkLoss(nn.Module):
    """The negative log-likelihood of a run's splits and labels, and of three side tasks for its sentences.

    Each sentence also tells the class and the width of the link that splits before it, and the class by which
    it depends on another sentence. With so few links to learn from, that steadies the BiLSTM. So does
    agreeing with ``average``, a moving average of the network without dropout (Tarvainen and Valpola, 2017).
    """

    def __init__(self, network: LinkNetwork) -> None:
        super().__init__()
        self.network, self.classes = network.train(), torch.tensor(network.classes)
        self.average = copy.deepcopy(network).eval().requires_grad_(False)
        count = max(network.classes) + 1
        self.side_sizes = [count, count + 1, 1]
        self.side = nn.Linear(network.norm.normalized_shape[0], sum(self.side_sizes))

    def forward(
        self, words: tuple[Tensor, Tensor, list[int]], features: Features, targets: Targets
    ) -> Tensor:
        """Summed over the links. ``words`` are the arguments of ``LinkNetwork.read``."""
        (starts, splits, ends), classes = targets.edges, self.classes[targets.relations]
        candidates, links = Nodes.within(features, starts, ends), Nodes.of(features, starts, splits, ends)

        def predict(network: LinkNetwork) -> tuple[Context, Tensor, Tensor]:
            context = network.context(network.read(*words), features)
            return context, network.splits(context, *candidates), network.labels(context, links)

        (context, shape, labels), (_, usual_shape, usual_labels) = (
            predict(self.network),
            predict(self.average),
        )
        agreement = (usual_shape.exp() * shape).sum() + (usual_labels.exp() * labels).sum()
        coarse = labels.masked_fill(self.classes != classes[:, None], -torch.inf).logsumexp(1)
        loss = _loss(shape, splits - starts - 1) + (_loss(labels, targets.relations) - coarse.sum()) / 2

        before, own, width = self.side(context.sentences).split(self.side_sizes, 1)
        depends = torch.full((features.size,), own.shape[1] - 1).index_put((targets.dependents,), classes)
        side = _loss(before[splits].log_softmax(1), classes) + _loss(own.log_softmax(1), depends)
        side = side + (width[splits, 0] + 1.5 - (ends - starts).log()).square().sum()
        return loss + _SIDE_TASK_WEIGHT * side - _AGREEMENT_WEIGHT * agreement


def _loss(log_probabilities: Tensor, targets: Tensor) -> Tensor:
    return nn.functional.nll_loss(log_probabilities, targets, reduction="sum")
