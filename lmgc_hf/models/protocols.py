"""What ``RSTModel`` asks of each kind of part. ``runtime.encoders.Encoder`` is the protocol below these."""

from collections.abc import Sequence
from typing import Protocol

from torch import Tensor

from lmgc_hf.core.analyses import Candidate, Sentence
from lmgc_hf.core.trees import Tree
from lmgc_hf.models.linker.chart import Passage
from lmgc_hf.runtime.encoders import Runtime


class Proposer(Protocol):
    """A base model."""

    def propose(
        self,
        sentences: Sequence[Sentence],
        k: int,
        runtime: Runtime = ...,
        states: Sequence[Tensor] | None = None,
    ) -> list[list[Candidate]]:
        """Each sentence's ``k`` best analyses, best first. ``states`` is ``segmenter.encode(sentences)``."""


class Segmenter(Proposer, Protocol):
    """Proposes EDUs."""

    def encode(self, sentences: Sequence[Sentence], runtime: Runtime = ...) -> list[Tensor]:
        """``[words, size]`` for each sentence."""


class Parser(Proposer, Protocol):
    """Proposes trees over a sentence's EDUs."""

    @property
    def relations(self) -> list[list[str]]:
        """The pairs of nuclearity and label that it can produce."""

    @property
    def labels(self) -> list[str]:
        """The distinct labels among them, sorted."""

    @property
    def shares_encoder(self) -> bool:
        """Whether it reads the segmenter's ``states``."""


class Reranker(Protocol):
    """Judges candidates."""

    def score(
        self, candidates: Sequence[Sequence[Sentence]], runtime: Runtime = ...
    ) -> list[list[float] | None]:
        """For each sentence, a score for each of its candidates, or None if it cannot read them."""


class Linker(Protocol):
    """Joins sentences."""

    def read(self, states: Sequence[Tensor]) -> Tensor:
        """A row for each sentence, from ``segmenter.encode(sentences)``."""

    def link(self, passage: Passage, labels: str = ..., scored: bool = ...) -> Tree:
        """One tree whose leaves are the passage's sentences."""
