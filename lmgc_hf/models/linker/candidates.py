"""The links that a linker finds likely: which sentences they join, and which sentence they lead to."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lmgc_hf.decoding.top_down import Floats, Indices

Pair = tuple[int, int]


@dataclass(frozen=True)
class LinkCandidates:
    """Nodes over ``size`` sentences, wider ones first.

    Attributes:
        edges: ``[3, nodes]`` starts, splits and ends.
        shares: The probability of each node.
        labels: ``[nodes, relations]``, the probability of each of ``relations`` if the node is there.
    """

    size: int
    edges: Indices
    shares: Floats
    labels: Floats
    relations: Sequence[Sequence[str]]

    @cached_property
    def pairs(self) -> list[Pair]:
        """For each node, the likeliest most nuclear sentence of either half."""
        votes: dict[Pair, dict[int, float]] = defaultdict(lambda: defaultdict(float))
        pairs = []
        for (start, split, end), share, rightward in reversed(self._nodes):
            halves = votes[start, split] or {start: 1.0}, votes[split, end] or {split: 1.0}
            left, right = (max(half, key=half.__getitem__) for half in halves)
            votes[start, end][left] += share * (1 - rightward)
            votes[start, end][right] += share * rightward
            pairs.append((left, right))
        return pairs[::-1]

    def doubtful_pairs(self, floor: float, sure: float = 1.0) -> list[Pair]:
        """Those likelier than ``floor`` to be joined, and by no relation that is likelier than ``sure``."""
        mass: dict[Pair, Floats] = defaultdict(lambda: np.zeros(len(self.relations)))
        for pair, joint in zip(self.pairs, self.shares[:, None] * self.labels, strict=True):
            mass[pair] += joint
        return [pair for pair, own in mass.items() if own.sum() > floor and own.max() <= sure]

    @cached_property
    def central_shares(self) -> Floats:
        """For each sentence, the probability that the first nuclei lead to it from the root."""
        reach = np.zeros((self.size + 1, self.size + 1))
        reach[0, self.size] = 1.0
        for ((start, split, end), _, rightward), chance in zip(self._nodes, self._chances, strict=True):
            reach[start, split] += reach[start, end] * chance * (1 - rightward)
            reach[split, end] += reach[start, end] * chance * rightward
        return reach.diagonal(1).copy()

    def reweighted(self, factors: Floats) -> Floats:
        """``shares``, once the probability of every tree is multiplied by the factors of its nodes.

        Nodes that were too unlikely to be listed keep their weight, so factors of 1 change nothing.
        """
        starts, splits, ends = self.edges
        inflow, outflow = (
            self._totals(starts, splits) + self._totals(splits, ends),
            self._totals(starts, ends),
        )
        inflow[0, self.size] = 1.0
        mass = np.maximum(inflow, outflow)
        inside = 1 - np.divide(outflow, mass, out=np.zeros_like(mass), where=mass > 0)
        nodes, weights = list(enumerate(self.edges.T.tolist())), self.shares / mass[starts, ends] * factors
        for row, (start, split, end) in reversed(nodes):
            weights[row] *= inside[start, split] * inside[split, end]
            inside[start, end] += weights[row]
        outside = mass - inflow
        outside[0, self.size] = 1.0
        for row, (start, split, end) in nodes:
            weights[row] *= outside[start, end] / inside[start, end]
            outside[start, split] += weights[row]
            outside[split, end] += weights[row]
        return weights

    @cached_property
    def _nodes(self) -> list[tuple[list[int], float, float]]:
        """Each node's edges and share, and the probability that its first nucleus is on the right."""
        rightward = self.labels @ np.array([nuclearity == "SN" for nuclearity, _ in self.relations])
        return list(zip(self.edges.T.tolist(), self.shares.tolist(), rightward.tolist(), strict=True))

    @cached_property
    def _chances(self) -> Floats:
        """The probability of each node if its span is there."""
        starts, _, ends = self.edges
        return self.shares / self._totals(starts, ends)[starts, ends]

    def _totals(self, starts: np.ndarray, ends: np.ndarray) -> Floats:
        """``[start, end]``: the summed shares of the nodes for which that span is given."""
        totals = np.zeros((self.size + 1, self.size + 1))
        np.add.at(totals, (starts, ends), self.shares)
        return totals
