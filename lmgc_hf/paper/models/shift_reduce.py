"""The two-stage parser's search: a beam over shift-reduce actions, and then one over relation labels."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from heapq import nlargest

from lmgc_hf.document.trees import Relation, Tree

SHIFT = "shift"  # Every other action is a reduction, named by its nuclearity.


@dataclass(frozen=True)
class Subtree:
    """The EDUs ``[start, end)``, whose nuclei lead to the EDU ``head``. One EDU has no nuclearity."""

    start: int
    end: int
    head: int
    nuclearity: str = ""


@dataclass(frozen=True)
class State:
    """A partial parse of ``size`` EDUs. Its relations have no labels yet."""

    size: int
    stack: tuple[Subtree, ...] = ()
    last_action: str = ""
    relations: Tree = ()

    @property
    def next_edu(self) -> int:
        return self.stack[-1].end if self.stack else 0

    def allows(self, action: str) -> bool:
        return self.next_edu < self.size if action == SHIFT else len(self.stack) > 1

    def after(self, action: str) -> State:
        if action == SHIFT:
            edu = Subtree(self.next_edu, self.next_edu + 1, self.next_edu)
            return State(self.size, (*self.stack, edu), action, self.relations)
        *below, left, right = self.stack
        joined = Subtree(left.start, right.end, right.head if action == "SN" else left.head, action)
        relation = Relation(left.start, right.start, right.end, action, "")
        return State(self.size, (*below, joined), action, (*self.relations, relation))


def gold_steps(tree: Tree) -> Iterator[tuple[State, str]]:
    """Each state on the way to ``tree``, with the action to take in it."""
    nuclearities = {(node.start, node.split, node.end): node.nuclearity for node in tree}
    state = State(len(tree) + 1)
    for _ in range(2 * len(tree) + 1):
        top = tuple(subtree.start for subtree in state.stack[-2:])
        action = nuclearities.get((*top, state.next_edu), SHIFT)  # type: ignore[arg-type]
        yield state, action
        state = state.after(action)


def best_structures(
    size: int, log_probabilities: Callable[[list[State]], Sequence[Mapping[str, float]]], width: int
) -> list[tuple[float, Tree]]:
    """Up to ``width`` unlabelled trees, best first. ``log_probabilities`` scores legal actions."""
    beam = [(0.0, State(size))]
    for _ in range(2 * size - 1):
        options = zip(beam, log_probabilities([state for _, state in beam]), strict=True)
        steps = [
            (total + score, state, action)
            for (total, state), actions in options
            for action, score in actions.items()
        ]
        best = nlargest(width, steps, key=lambda step: step[0])
        beam = [(total, state.after(action)) for total, state, action in best]
    return [(total, state.relations) for total, state in beam]


def best_labellings(
    options: Sequence[Mapping[str, float]], width: int
) -> list[tuple[float, tuple[str, ...]]]:
    """The ``width`` best ways to take one label from each of ``options``, best first."""
    beam: list[tuple[float, tuple[str, ...]]] = [(0.0, ())]
    for scores in options:
        steps = [(total + score, labels, label) for total, labels in beam for label, score in scores.items()]
        best = nlargest(width, steps, key=lambda step: step[0])
        beam = [(total, (*labels, label)) for total, labels, label in best]
    return beam
