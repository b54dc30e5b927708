"""LMGC above the sentence. A link is written as its halves' most nuclear sentences, in label brackets."""

from collections.abc import MutableMapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from lmgc_hf.decoding.top_down import Floats
from lmgc_hf.document.sentence import Sentence
from lmgc_hf.document.trees import Relation
from lmgc_hf.models.linker.candidates import LinkCandidates, Pair
from lmgc_hf.models.rerankers.linearization import NO_LABEL, Marker, markers
from lmgc_hf.models.rerankers.mpnet import MPNetForPLLReranking
from lmgc_hf.models.rerankers.sequences import Ids
from lmgc_hf.runtime.encoders import Runtime

PAIR_FLOOR = 0.1  # Sentences that are less likely to be joined are not read.
_WORDS = 28  # Of each sentence. Its relation to another shows early.
_TWO_EDUS = Sentence("a b", ((0, 1), (2, 3)), (0, 1))


@dataclass(frozen=True)
class LinkMixing:
    """How much a reranker's opinion counts beside the linker's, which counts 1.

    Attributes:
        shape_weight, label_weight: For whether two sentences are joined, and for their relation.
        sure: A link that the linker gives more than this probability needs no reranker.
    """

    shape_weight: float = 0.0
    label_weight: float = 0.0
    sure: float = 1.0

    def mixed(self, found: LinkCandidates, pairs: Sequence[Pair], opinions: Floats) -> LinkCandidates:
        """``opinions`` has a row for each pair: log-probabilities of the relations, and last of no link."""
        if not pairs:
            return found
        none = np.minimum(opinions[:, -1], -1e-3)
        odds, row_of = np.log1p(-np.exp(none)) - none, {pair: row for row, pair in enumerate(pairs)}
        rows = np.array([row_of.get(pair, -1) for pair in found.pairs])
        is_read = rows >= 0
        # Every tree has as many links, so only the differences between the odds count.
        factors = np.exp(self.shape_weight * is_read * (odds - odds.mean())[rows])
        weights = self.label_weight * is_read[:, None]
        labels = (found.labels * np.exp(weights * opinions[rows, :-1])) ** (1 / (1 + weights))
        return replace(found, shares=found.reweighted(factors), labels=labels / labels.sum(1, keepdims=True))


def bracket_tokens(nuclearity: str, label: str) -> list[str]:
    """The four around the two halves."""
    tree = (Relation(0, 1, 2, nuclearity, label),)
    return [marker.token for marker in markers(replace(_TWO_EDUS, tree=tree), "r")]


def written_pair(reranker: MPNetForPLLReranking, left: Sentence, right: Sentence) -> tuple[Ids, list[int]]:
    """The ids of the two sentences, and the places of their four masked brackets."""
    first, second = (words[:_WORDS] for words in reranker.word_tokenizer([left, right]))
    words = [*first, [reranker.word_tokenizer.last_id], *second]
    slots = [Marker(position, NO_LABEL) for position in (0, len(first), len(first) + 1, len(words))]
    return reranker.write(words, slots, masked=True, lead=reranker.lead_ids(left))


@dataclass(frozen=True)
class LinkJudge:
    """Rerankers, as a linker consults them. ``cache`` spares reading a pair twice."""

    rerankers: Sequence[MPNetForPLLReranking]
    mixing: LinkMixing
    runtime: Runtime
    cache: MutableMapping[Any, Any] = field(default_factory=dict)

    def __call__(self, sentences: Sequence[Sentence], found: LinkCandidates) -> LinkCandidates:
        """The candidates with the probabilities of linker and rerankers together."""
        return self.mixing.mixed(found, *self.opinions(sentences, found))

    def opinions(self, sentences: Sequence[Sentence], found: LinkCandidates) -> tuple[list[Pair], Floats]:
        """The pairs that were read, and what ``LinkMixing.mixed`` takes for them."""
        pairs = found.doubtful_pairs(PAIR_FLOOR, self.mixing.sure)
        joined = [(sentences[left], sentences[right]) for left, right in pairs]
        members = [self._read(reranker, joined, found.relations) for reranker in self.rerankers if pairs]
        rows = [index for index in range(len(pairs)) if all(own[index] is not None for own in members)]
        return [pairs[row] for row in rows], np.array(
            [np.mean([own[row] for own in members], 0) for row in rows]
        )

    def _read(
        self,
        reranker: MPNetForPLLReranking,
        pairs: Sequence[tuple[Sentence, Sentence]],
        relations: Sequence[Sequence[str]],
    ) -> list[Any]:
        """A row of opinions for each pair, or None if it is too long."""
        written = [written_pair(reranker, *pair) for pair in pairs]
        keys = [(reranker, self.runtime.quantize, ids) for ids, _ in written]
        unread = {key: row for key, row in zip(keys, written, strict=True) if key not in self.cache}
        unread = {key: row for key, row in unread.items() if len(row[0]) <= reranker.max_length}
        tables = reranker.slot_tables(list(unread.values()), self.runtime)
        self.cache.update(zip(unread, map(np.array, tables), strict=True))
        known = reranker.label_columns
        tokens = [*(bracket_tokens(*relation) for relation in relations), [NO_LABEL] * 4]
        columns = np.array([[known.get(token, known[NO_LABEL]) for token in row] for row in tokens])
        return [self.cache[key][range(4), columns].mean(1) if key in self.cache else None for key in keys]
