"""What the models read and write: a sentence, as far as it is analysed, and scored candidates for it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from lmgc_hf.core.trees import Tree

Span = tuple[int, int]


@dataclass(frozen=True)
class Sentence:
    """A sentence with its words, and its EDUs and tree once they are known.

    Attributes:
        words: Half-open code-point ranges into ``text``.
        edu_starts: The index of each EDU's first word, beginning with 0.
        tree: The relations over those EDUs; empty for a single EDU.
    """

    text: str
    words: tuple[Span, ...]
    edu_starts: tuple[int, ...] | None = None
    tree: Tree | None = None

    @property
    def edu_edges(self) -> tuple[int, ...]:
        """Word indices such that EDU ``i`` is ``words[edges[i]:edges[i + 1]]``."""
        if self.edu_starts is None:
            raise ValueError(f"this sentence has not been segmented: {self.text[:60]!r}")
        return (*self.edu_starts, len(self.words))

    def relabelled(self, classes: Mapping[str, str]) -> Sentence:
        """With each label replaced by its class. A label without one stays."""
        tree = tuple(replace(node, label=classes.get(node.label, node.label)) for node in self.tree or ())
        return replace(self, tree=tree)

    @property
    def edu_spans(self) -> list[Span]:
        """Each EDU's code-point range in ``text``."""
        edges = self.edu_edges
        return [(self.words[edges[i]][0], self.words[edges[i + 1] - 1][1]) for i in range(len(edges) - 1)]


@dataclass(frozen=True)
class Candidate:
    """One analysis of a sentence. ``base_score`` is the base model's log-probability for it."""

    sentence: Sentence
    base_score: float
    reranker_score: float | None = None


@dataclass(frozen=True)
class Analysis:
    """The chosen analysis of a sentence, and the candidates of each stage that ran, best first."""

    sentence: Sentence
    segmentations: list[Candidate] = field(default_factory=list)
    trees: list[Candidate] = field(default_factory=list)
