"""The linker's probabilities for one section of a document, and the tree that it chooses by them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from lmgc_hf.decoding.top_down import Floats, Indices, best_tree, node_probabilities
from lmgc_hf.document.constraints import NOTHING, Constraints, crosses
from lmgc_hf.document.sentence import Sentence
from lmgc_hf.document.trees import Relation
from lmgc_hf.models.linker.candidates import LinkCandidates
from lmgc_hf.models.linker.features import TOPIC_POOLS, Features, Place
from lmgc_hf.models.linker.network import Nodes


def allowed_spans(places: Sequence[Place], kept: Constraints = NOTHING) -> NDArray[np.bool_]:
    """By start and end, whether a run of sentences may be a node.

    Headings of several levels are their author's own outline. So each must be a node with all that is under
    it, and so must that body alone. With one level, a title looks like any heading, so nothing is fixed.
    What is ``kept`` overrules the outline.
    """
    size = len(places)
    allowed, nodes = np.ones((size + 1, size + 1), bool), set(kept.spans)
    headings = {at: place.level for at, place in enumerate(places) if place.opens and place.kind == "heading"}
    for start, level in headings.items() if len(set(headings.values())) > 1 else ():
        end = next((at for at, other in headings.items() if at > start and other <= level), size)
        body = next((at for at in range(start + 1, end) if places[at].opens), end)
        outline = (start, end), (body, end)
        nodes.update(span for span in outline if not any(crosses(span, other) for other in kept.spans))
    for first, end in nodes:
        allowed[:first, first + 1 : end] = allowed[first + 1 : end, end + 1 :] = False
    return allowed


def section_edges(
    places: Sequence[Place],
    longest: int,
    splits: Callable[[int, int], Sequence[float]],
    kept: Constraints = NOTHING,
) -> list[int]:
    """The first sentence of each section, and then the number of sentences.

    A section ends at the highest heading in reach, or else at a block. Ties go to the likeliest split.

    Args:
        splits: The probability of each split of a range of sentences.
    """

    def choose(start: int, cuts: list[int]) -> int:
        likelihoods = dict(enumerate(splits(start, start + longest), start + 1))
        return max((_rank(places[cut]), likelihoods[cut], cut) for cut in cuts if cut in likelihoods)[-1]

    return kept.sections(len(places), longest, choose)


def _rank(place: Place) -> tuple[bool, bool, int]:
    return place.opens, place.opens and place.kind == "heading", -place.level * place.opens


FLOOR = 0.003  # Less likely nodes are not explored.
_TINY = 1e-12
Judge = Callable[[Sequence[Sentence], LinkCandidates], LinkCandidates]
# The decoder earns 1 for a right span with its class, and these for the span alone and for the whole link.
_SPAN_CREDIT, _LINK_CREDIT = 0.15, 0.5


@dataclass(frozen=True)
class Passage:
    """A run of sentences as the linker takes it. ``vectors`` is ``TopDownLinker.read`` of them."""

    sentences: Sequence[Sentence]
    places: Sequence[Place]
    vectors: Tensor

    def pick(self, indices: Sequence[int]) -> "Passage":
        """These sentences alone."""
        chosen = list(indices)
        return Passage(
            [self.sentences[i] for i in chosen], [self.places[i] for i in chosen], self.vectors[chosen]
        )


class Chart:
    """The mean of a linker's networks over one section, among the trees that have the ``kept`` nodes."""

    def __init__(self, linker: Any, passage: Passage, kept: Constraints = NOTHING) -> None:
        config = linker.config
        topics, *vectors = passage.vectors.split(
            [TOPIC_POOLS * config.word_size, *[config.hidden_size] * config.networks], 1
        )
        self.linker, self._allowed = linker, allowed_spans(passage.places, kept)
        self.sentences = passage.sentences
        self._label_masks = {
            (each.start, each.split, each.end): mask for each, mask in kept.label_masks(linker.relations)
        }
        self.features = Features(passage.sentences, passage.places, topics.unflatten(1, (TOPIC_POOLS, -1)))
        self._views = [
            (network, network.context(own, self.features.sentences, [len(own)]))
            for network, own in zip(linker.networks, vectors, strict=True)
        ]

    def splits(self, starts: Indices, ends: Indices) -> Floats:
        """``[spans, most splits]`` probabilities."""
        nodes, mask = Nodes.within(self.features, *self._tensors(starts, ends))
        shares = _mean([network.splits(context, nodes, mask) for network, context in self._views])
        if self._allowed.all():
            return shares
        splits = np.minimum(starts[:, None] + 1 + np.arange(shares.shape[1]), ends[:, None])
        allowed = self._allowed[starts[:, None], splits] & self._allowed[splits, ends[:, None]]
        shares = (shares + _TINY) * (allowed & mask.cpu().numpy())
        return shares / np.maximum(shares.sum(1, keepdims=True), _TINY)

    def root_splits(self) -> list[float]:
        """The probability of each split of the whole section."""
        return self.splits(np.array([0]), np.array([self.features.size]))[0].tolist()

    def labels(self, edges: Indices) -> Floats:
        """``[nodes, relations]`` probabilities, from ``[3, nodes]``."""
        nodes = Nodes.of(self.features, *self._tensors(*edges))
        shares = _mean([network.labels(context, nodes) for network, context in self._views])
        for row, node in enumerate(map(tuple, edges.T.tolist()) if self._label_masks else ()):
            if mask := self._label_masks.get(node):
                shares[row] = (shares[row] + _TINY) * mask / (shares[row] + _TINY)[mask].sum()
        return shares

    def candidates(self, judge: Judge | None = None) -> LinkCandidates:
        """The likely nodes, by the linker alone or together with a ``judge``."""
        size = self.features.size
        edges, shares = node_probabilities(size, self.splits, FLOOR)
        found = LinkCandidates(size, edges, shares, self.labels(edges), self.linker.relations)
        return judge(self.sentences, found) if judge and len(shares) else found

    def choose(self, candidates: LinkCandidates, labels: str) -> tuple[list[Relation], Floats]:
        """The tree with the most expected right nodes, and the evidence for each of its links.

        The evidence is a constant; the log-odds of the link, and of its span with its label wherever it
        splits; and the log of its width.
        """
        size, linker = self.features.size, self.linker
        edges, joint = candidates.edges, candidates.shares[:, None] * candidates.labels
        members = np.eye(max(linker.classes) + 1)[linker.classes]
        spans, span_of = np.unique(edges[0] * (size + 1) + edges[2], return_inverse=True)
        by_span = np.zeros((len(spans) + 1, joint.shape[1]))  # The last row is for spans never explored.
        np.add.at(by_span, span_of, joint)
        rows = np.full((size + 1, size + 1), -1)
        rows.flat[spans] = np.arange(len(spans))
        span_classes = by_span @ members
        plain = span_classes.max(1)
        bonuses = (span_classes[span_of] + _LINK_CREDIT * joint @ members).max(1) - plain[span_of]
        gains = np.where(self._allowed, (plain + _SPAN_CREDIT * by_span.sum(1))[rows], -np.inf)
        tree = best_tree(gains, edges, bonuses)
        starts, _, ends = tree

        row_of = {tuple(node): row for row, node in enumerate(edges.T.tolist())}
        unexplored = FLOOR / 2 * self.labels(tree)
        found = np.array([row_of.get(tuple(node), -1) for node in tree.T.tolist()], np.int64)
        exact = np.where(found[:, None] < 0, unexplored, np.vstack([joint, 0 * by_span[-1]])[found])
        anywhere = np.maximum(by_span[rows[starts, ends]], exact)
        credit = anywhere + _LINK_CREDIT * exact
        if linker.config.finds_center:
            # Labels chosen one by one would lead wherever a single doubtful nucleus sends them.
            center = candidates.central_shares.argmax()
            is_above = (starts <= center) & (center < ends)
            rightward = np.array([nuclearity == "SN" for nuclearity, _ in linker.relations])
            credit = credit * np.where(
                is_above[:, None] & (rightward != (tree[1] <= center)[:, None]), _TINY, 1
            )
        # The class comes first, so that fine and coarse labels agree.
        in_class = members.T[(credit @ members).argmax(1)]
        best = (credit * in_class).argmax(1)
        groups = np.array(linker.coarse_classes) if labels == "coarse" else np.arange(len(members))
        counted = groups == groups[best, None]
        odds = [_log_odds((each * counted).sum(1)) for each in (exact, anywhere)]
        names = linker.coarse if labels == "coarse" else {}
        links = [
            Relation(start, split, end, nuclearity, names.get(label, label))
            for (start, split, end), (nuclearity, label) in zip(
                tree.T.tolist(), (linker.relations[index] for index in best), strict=True
            )
        ]
        return links, np.stack([np.ones(len(links)), *odds, np.log(ends - starts)], 1)

    def _tensors(self, *arrays: Indices) -> list[Tensor]:
        return [torch.as_tensor(array, device=self.features.sentences.device) for array in arrays]


def _mean(log_probabilities: list[Tensor]) -> Floats:
    return torch.stack(log_probabilities).exp().mean(0).cpu().numpy()


def _log_odds(probabilities: Floats) -> Floats:
    clipped = probabilities.clip(1e-4, 1 - 1e-4)
    return np.log(clipped / (1 - clipped))
