"""The network that tags a relation's words with the kinds of signal that they are."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from lmgc_hf.models.configuration import SignalHeadConfig
from lmgc_hf.models.signals.features import RELATION_FEATURES, SLOT_FEATURES, SPELLINGS, WORD_FEATURES, Block

_SPELLING_SIZE = 48
_LABEL_SIZE = 32


class Logits(NamedTuple):
    """Each has a column for each kind of signal."""

    relations: Tensor  # Whether a relation has such a signal at all.
    pairs: Tensor  # Whether a word belongs to one.
    goes_on: Tensor  # Whether that signal began at an earlier word.


class SignalNetwork(nn.Module):
    """Two layers over each pair of a relation and a word. The second also sees both halves as a whole."""

    def __init__(self, config: SignalHeadConfig) -> None:
        super().__init__()
        size, kinds = config.hidden_size, len(config.kinds)
        self.dropout = nn.Dropout(config.dropout)
        self.spellings = nn.Embedding(SPELLINGS, _SPELLING_SIZE)
        self.labels = nn.Embedding(len(config.labels) + 1, _LABEL_SIZE, padding_idx=0)
        self.word_features = nn.EmbeddingBag(sum(WORD_FEATURES), size, mode="sum")
        self.relation_features = nn.EmbeddingBag(sum(RELATION_FEATURES), size, mode="sum")
        self.slot_features = nn.EmbeddingBag(sum(SLOT_FEATURES), size, mode="sum")
        self.matches = nn.Embedding(2, size)
        self.word = nn.Linear(config.word_size + 4 * _SPELLING_SIZE, size)
        self.relation, self.nuclei = nn.Linear(2 * _LABEL_SIZE, size), nn.Linear(2 * size, size)
        self.slot_labels, self.slot = nn.Linear(2 * _LABEL_SIZE, size), nn.Linear(size, 2 * size)
        self.halves, self.pair = nn.Linear(2 * size, size), nn.Linear(size, size)
        self.tags, self.goes_on = nn.Linear(size, kinds), nn.Linear(size, kinds)
        self.present = nn.Linear(3 * size, kinds)
        with torch.no_grad():
            for table in (
                self.spellings,
                self.word_features,
                self.relation_features,
                self.slot_features,
                self.matches,
            ):
                table.weight *= 0.1
            self.tags.bias[:], self.present.bias[:] = -6.0, -3.0

    def forward(self, block: Block, states: Tensor, label_rows: Tensor, marker: int | None) -> Logits:
        """``states`` are those of the block's words, and ``label_rows`` is from ``SignalHead.label_rows``.

        A marker signals one relation, so the relations that see a word compete for it in that column.
        """
        gelu, labels = nn.functional.gelu, self.labels(label_rows).sum(1)
        words = self.word(self.dropout(torch.cat([states, self.spellings(block.spellings).flatten(1)], 1)))
        words = words + self.word_features(block.word_features)
        halves = block.slot_halves[block.pair_slots]
        nuclei = _pooled(words, block.pair_words[block.nuclear_pairs], halves[block.nuclear_pairs], "mean")
        relations = self.relation(labels[block.labels].flatten(1)) + self.nuclei(self.dropout(nuclei))
        relations = relations + self.relation_features(block.relation_features)
        slots = self.slot_labels(labels[block.slot_labels].flatten(1)) + self.slot_features(
            block.slot_features
        )
        slots = slots + relations.index_select(0, block.slot_halves // 2)
        gates, shifts = (
            each.index_select(0, block.pair_slots) for each in self.slot(gelu(slots)).chunk(2, 1)
        )
        pairs = words.index_select(0, block.pair_words) + self.matches(block.pair_matches)
        pairs = gelu(torch.addcmul(shifts, pairs, gates + 1))

        every = torch.arange(len(pairs), device=pairs.device)
        context = self.halves(self.dropout(_pooled(pairs, every, halves, "max"))) + relations
        pairs = gelu(self.pair(pairs) + context.index_select(0, halves // 2))
        tags, goes_on = self.tags(pairs).float(), self.goes_on(pairs).float()
        whole = self.dropout(torch.cat([_pooled(pairs, every, halves, "max"), gelu(context)], 1))
        if marker is not None:
            odds = tags[:, marker].clamp(max=12).exp()
            totals = odds.new_zeros(len(words)).index_add(0, block.pair_words, odds)
            rivals = (totals[block.pair_words] - odds).clamp(min=0).log1p()
            tags = tags - rivals[:, None] * (torch.arange(tags.shape[1], device=tags.device) == marker)
        return Logits(self.present(whole).float(), tags, goes_on)


def _pooled(table: Tensor, rows: Tensor, halves: Tensor, mode: str) -> Tensor:
    """``[relations, 2 * size]``, over the rows of each half. ``halves`` is sorted, and skips none."""
    counts = torch.bincount(halves)
    return nn.functional.embedding_bag(rows, table, counts.cumsum(0) - counts, mode=mode).view(
        len(counts) // 2, -1
    )
