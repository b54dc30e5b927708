"""A sentence as the models read and write it, and scored candidates for it."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Any

from lmgc_hf.document.constraints import NOTHING, Constraints
from lmgc_hf.document.schema import ALTERNATIVE, Record, covering, entries, without, written
from lmgc_hf.document.trees import Tree, build_forest, in_tree_order, read_relations
from lmgc_hf.text.words import Span, split_words, trimmed


@dataclass(frozen=True, eq=False)
class Context:
    """Where a sentence stands: at ``index`` among the ``sentences`` of a ``Document``.

    Attributes:
        first_words: For each of those, how many words of the document come before it.
        name: The sentence's id, if that is not made from its number.
    """

    document: Any
    sentences: Sequence[Sentence]
    first_words: Sequence[int]
    index: int
    name: str = ""

    def window(self, words: int) -> range:
        """The sentences that start in the same stretch as this one, where a stretch is so many words."""
        start = self.first_words[self.index] // words * words
        return range(bisect_left(self.first_words, start), bisect_left(self.first_words, start + words))


@dataclass(frozen=True)
class Sentence:
    """A sentence with its words, and its EDUs and tree once they are known.

    Attributes:
        words: Half-open code-point ranges into ``text``.
        edu_starts: The index of each EDU's first word, beginning with 0.
        tree: The relations over those EDUs; empty for a single EDU.
        context: Its neighbours, if it is a view of a document.
        kept: The nodes that a parser must give it.
        cuts: The EDUs at which a kept relation that reaches into another sentence cuts this one.
    """

    text: str
    words: tuple[Span, ...]
    edu_starts: tuple[int, ...] | None = None
    tree: Tree | None = None
    context: Context | None = field(default=None, compare=False, repr=False)
    kept: Constraints = field(default=NOTHING, compare=False, repr=False)
    cuts: tuple[int, ...] = field(default=(), compare=False, repr=False)

    @property
    def document(self) -> Any:
        """The ``Document`` that it is a view of, if any."""
        return self.context and self.context.document

    @property
    def index(self) -> int:
        """Its place among that document's sentences."""
        return self.context.index if self.context else 0

    @property
    def id(self) -> str:
        """Its document's id, a hyphen and its number there, as corpus rows and candidate files have it."""
        return (self.context.name or f"{self.document.id}-{self.index + 1}") if self.context else ""

    @property
    def edu_edges(self) -> tuple[int, ...]:
        """Word indices such that EDU ``i`` is ``words[edges[i]:edges[i + 1]]``."""
        if self.edu_starts is None:
            raise ValueError(f"this sentence has not been segmented: {self.text[:60]!r}")
        return (*self.edu_starts, len(self.words))

    @property
    def edu_spans(self) -> list[Span]:
        """Each EDU's code-point range in ``text``."""
        edges = self.edu_edges
        return [(self.words[edges[i]][0], self.words[edges[i + 1] - 1][1]) for i in range(len(edges) - 1)]

    def pieces(self) -> list[Sentence]:
        """The stretches between its cuts, which are linked as if they were sentences."""
        edges = self.edu_edges
        runs = [edges[first : end + 1] for first, end in pairwise([0, *self.cuts, len(edges) - 1])]
        return (
            [
                Sentence(self.text, self.words[run[0] : run[-1]], tuple(edge - run[0] for edge in run[:-1]))
                for run in runs
            ]
            if self.cuts
            else [self]
        )

    def relabelled(self, classes: Mapping[str, str]) -> Sentence:
        """With each label replaced by its class. A label without one stays."""
        tree = tuple(replace(node, label=classes.get(node.label, node.label)) for node in self.tree or ())
        return replace(self, tree=tree)

    def unanalysed(self) -> Sentence:
        """Its text alone, so that no gold token or boundary reaches a model."""
        return Sentence(self.text, split_words(self.text), context=self.context)


@dataclass(frozen=True)
class Candidate:
    """One analysis of a sentence. ``base_score`` is the base model's log-probability for it."""

    sentence: Sentence
    base_score: float
    reranker_score: float | None = None

    def as_alternative(self, first_edu: int) -> dict[str, Any]:
        """As a result lists it, for a sentence that starts with this EDU of its document."""
        relations = [relation.shifted(first_edu).to_dict() for relation in self.sentence.tree or ()]
        return {"relations": relations, **written(self, without(ALTERNATIVE, "relations"))}


def segmented_sentence(text: str, edu_offsets: Sequence[int]) -> Sentence:
    """A sentence whose EDUs start at the given code points, each of which must be a visible character."""
    words = split_words(text, edu_offsets)
    return Sentence(text, words, _word_indices(words, edu_offsets))


def sentence_from_record(record: Record) -> Sentence:
    """From ``text`` and ``edus``, and any ``words`` and ``relations``. A ValueError names a fault."""
    text = record.get("text")
    if not isinstance(text, str) or not text.strip():
        raise ValueError(f"'text' must be the text of a sentence, not {text!r}")

    def spans(key: str) -> tuple[Span, ...]:
        return tuple(trimmed(text, *span) for span in covering(text, entries(record, key), key))

    starts = [start for start, _ in spans("edus")]
    words = spans("words") if record.get("words") else split_words(text, starts)
    sentence = Sentence(text, words, _word_indices(words, starts))
    if record.get("relations") is None:
        return sentence
    tree = in_tree_order(read_relations(entries(record, "relations"), len(starts)))
    if len(build_forest(tree, len(starts))) > 1:
        raise ValueError(f"these {len(tree)} relation(s) are not one binary tree over {len(starts)} EDU(s)")
    return replace(sentence, tree=tree)


def with_shared_words(analyses: Sequence[Sentence]) -> list[Sentence]:
    """One analysis may cut inside a word, as in ``it|'s``, and rerankers need the same words for all."""
    offsets = [[start for start, _ in analysis.edu_spans] for analysis in analyses]
    words = split_words(analyses[0].text, {start for starts in offsets for start in starts})
    return [
        replace(analysis, words=words, edu_starts=_word_indices(words, starts))
        for analysis, starts in zip(analyses, offsets, strict=True)
    ]


def _word_indices(words: Sequence[Span], offsets: Sequence[int]) -> tuple[int, ...]:
    index_at = {start: index for index, (start, _) in enumerate(words)}
    if stray := [offset for offset in offsets if offset not in index_at]:
        raise ValueError(f"an EDU starts at offset {stray[0]}, where no word starts")
    return tuple(index_at[offset] for offset in offsets)
