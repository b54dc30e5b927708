"""What the signal head knows of some trees without any weights: which words to look at, and their places.

A *slot* is an EDU as one relation sees it, and a *pair* is one word of a slot.
"""

import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import accumulate, pairwise

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from lmgc_hf.document import Document
from lmgc_hf.document.sentence import Sentence
from lmgc_hf.document.trees import NUCLEARITIES, SAME_UNIT, Relation
from lmgc_hf.text.words import plain_spelling

# Spellings are hashed, so a checkpoint holds no word of its corpus, and any language fits.
SPELLINGS = 8192
_STEM_LETTERS, _ENDING_LETTERS = 5, 3
_WIDEST, _FURTHEST = 5, 3
# The number of values of each feature of a word, a slot and a relation, in the order in which they are made.
WORD_FEATURES = (_FURTHEST + 1, _FURTHEST + 1, 2)
SLOT_FEATURES = (64, 16)
RELATION_FEATURES = (3, _WIDEST + 1, _WIDEST + 1, 16, 2)
_RELATIONS_AT_ONCE = 1000
Indices = NDArray[np.int64]


@dataclass(frozen=True)
class Block:
    """Some relations as the network takes them. The columns of ``labels`` index ``Sheet.labels``."""

    relations: range
    words: Tensor  # [words], into the sheet's words. All else counts these.
    spellings: Tensor  # [words, 4]: the word, its ending, and the words before and after.
    word_features: Tensor
    relation_features: Tensor
    labels: Tensor  # [relations, 2]: its own and its parent's.
    slot_features: Tensor
    slot_labels: Tensor  # [slots, 2]: those of the relations that attach its EDU, and that split before it.
    slot_halves: Tensor  # [slots]: twice its relation's index, plus 1 on the right.
    pair_slots: Tensor
    pair_words: Tensor
    pair_matches: Tensor  # Whether the other half has a word with its stem.
    nuclear_pairs: Tensor  # Whether it lies in its half's most nuclear EDU.

    def to(self, device: torch.device) -> "Block":
        """With its tensors there."""
        relations, *tensors = vars(self).values()
        return Block(relations, *(each.to(device) for each in tensors))


class Sheet:
    """The words, EDUs and relations of some documents, each numbered through all of them.

    Args:
        sentences: For each document, its segmented sentences as the encoder read them.
    """

    def __init__(self, documents: Sequence[Document], sentences: Sequence[Sequence[Sentence]]) -> None:
        self.labels = {"": 0}
        self.trees = [document.relations() for document in documents]
        self.sentences = [sentence for own in sentences for sentence in own]
        self.first_words = list(accumulate((len(each.words) for each in self.sentences), initial=0))
        spelled = [_spelled(each.text[start:end]) for each in self.sentences for start, end in each.words]
        self._spelled = np.array([*spelled, (0, 0, 0, 0)], np.int64)  # The last row stands beyond the ends.
        starts = zip(self.first_words, self.sentences, strict=False)
        edges = [first + start for first, each in starts for start in each.edu_edges[:-1]]
        self._edges = np.array([*edges, len(spelled)], np.int64)
        self._relations: list[tuple[int, ...]] = []
        self._slots: list[tuple[int, ...]] = []
        first_edus = accumulate((len(document.edus) for document in documents), initial=0)
        for document, tree, first_edu in zip(documents, self.trees, first_edus, strict=False):
            self._add(document, tree, first_edu)

    def _add(self, document: Document, tree: Sequence[Relation], first_edu: int) -> None:
        text, edus = document.text, document.edus
        # 1 where a sentence starts, and 2 where a line does too.
        gaps = ((a.sentence != b.sentence) * (1 + ("\n" in text[a.end : b.start])) for a, b in pairwise(edus))
        breaks = [2, *gaps, 2]
        heads: dict[tuple[int, int], tuple[int, ...]] = {}
        parents, attaching, splitting = {}, {}, {}
        for each in reversed(tree):
            label = splitting[each.split] = self.labels.setdefault(each.label, len(self.labels))
            halves = (each.start, each.split), (each.split, each.end)
            left, right = (heads.get(half, half[:1]) for half in halves)
            own, other = (right, left) if each.nuclearity == "SN" else (left, right)
            heads[each.start, each.end] = (left[0], right[0]) if each.label.lower() == SAME_UNIT else own
            attaching[other[0]], parents[halves[0]], parents[halves[1]] = label, label, label
        for each in tree:
            for side, (start, end) in enumerate([(each.start, each.split), (each.split, each.end)]):
                nuclear, is_satellite = heads.get((start, end), (start,)), each.nuclearity[side] == "S"
                for edu in sorted({start, min(start + 1, end - 1), end - 1, *nuclear}):
                    role = side + 2 * is_satellite + 4 * (edu == start) + 8 * (edu == end - 1)
                    role += 16 * (edu == nuclear[0]) + 32 * (edu in nuclear[1:])
                    layout = 4 * breaks[edu] + breaks[edu + 1]
                    labels = attaching.get(edu, 0), splitting.get(edu, 0)
                    self._slots.append(
                        (2 * len(self._relations) + side, first_edu + edu, role, layout, *labels)
                    )
            self._relations.append(
                (
                    splitting[each.split],
                    parents.get((each.start, each.end), 0),
                    NUCLEARITIES.index(each.nuclearity),
                    min((each.split - each.start).bit_length(), _WIDEST),
                    min((each.end - each.split).bit_length(), _WIDEST),
                    4 * breaks[each.split] + bool(breaks[each.start]) + 2 * bool(breaks[each.end]),
                    edus[each.start].sentence == edus[each.end - 1].sentence,
                )
            )

    def blocks(self) -> Iterator[Block]:
        """All the relations, in order. A document is cut in the same places whatever comes with it."""
        edges, done = [0], 0
        for tree in self.trees:
            for start in range(done, done + len(tree), _RELATIONS_AT_ONCE):
                if min(start + _RELATIONS_AT_ONCE, done + len(tree)) - edges[-1] > _RELATIONS_AT_ONCE:
                    edges.append(start)
            done += len(tree)
        slots, relations = np.array(self._slots, np.int64), np.array(self._relations, np.int64)
        for start, end in pairwise([*edges, done] if done else ()):
            own = slots[slice(*np.searchsorted(slots[:, 0], [2 * start, 2 * end]))]
            yield self._block(range(start, end), relations[start:end], own)

    def _block(self, indices: range, relations: Indices, slots: Indices) -> Block:
        halves, starts, ends = (
            slots[:, 0] - 2 * indices.start,
            self._edges[slots[:, 1]],
            self._edges[slots[:, 1] + 1],
        )
        pair_slots = np.repeat(np.arange(len(slots)), ends - starts)
        seen = np.arange(len(pair_slots)) + (ends - (ends - starts).cumsum())[pair_slots]
        words, first_pairs, pair_words = np.unique(seen, return_index=True, return_inverse=True)
        before, after = words - starts[pair_slots[first_pairs]], ends[pair_slots[first_pairs]] - 1 - words
        spelling, ending, stem, capital = self._spelled.T
        neighbours = spelling[np.where(before, words - 1, -1)], spelling[np.where(after, words + 1, -1)]
        stems = stem[seen] * (2 * len(relations))
        arrays = (
            words,
            np.stack([spelling[words], ending[words], *neighbours], 1),
            _numbered(
                np.stack([before.clip(max=_FURTHEST), after.clip(max=_FURTHEST), capital[words]], 1),
                WORD_FEATURES,
            ),
            _numbered(relations[:, 2:], RELATION_FEATURES),
            relations[:, :2],
            _numbered(slots[:, 2:4], SLOT_FEATURES),
            slots[:, 4:],
            halves,
            pair_slots,
            pair_words,
            np.isin(stems + (halves[pair_slots] ^ 1), stems + halves[pair_slots]).astype(np.int64),
            slots[pair_slots, 2] & 16 > 0,
        )
        return Block(indices, *map(torch.from_numpy, arrays))


def _numbered(features: Indices, sizes: Sequence[int]) -> Indices:
    """As rows of one table for all the columns."""
    return features + np.cumsum([0, *sizes[:-1]])


@lru_cache(maxsize=50_000)
def _spelled(word: str) -> tuple[int, int, int, int]:
    """Hashes of the word, its ending and its stem, and whether it has a capital."""
    plain = plain_spelling(word).lower()
    whole, ending, stem = (
        zlib.crc32(each.encode()) for each in (plain, f"-{plain[-_ENDING_LETTERS:]}", plain[:_STEM_LETTERS])
    )
    return whole % SPELLINGS, ending % SPELLINGS, stem, word[:1].isupper()
