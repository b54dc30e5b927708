"""One network of the linker: it reads sentences, puts them in context, and scores splits and labels."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from lmgc_hf.models.configuration import LinkerConfig
from lmgc_hf.models.linker.features import NODE_SIZE, POOLS, SENTENCE_SIZE, Features, word_bags
from lmgc_hf.runtime.recurrent import read_each

_PAIR_SIZE = 32
_ROLES = 6  # The first and last sentence of each half, and the mean of each.
_LARGEST_LOG_WEIGHT = 4.0


@dataclass(frozen=True)
class Nodes:
    """Some nodes above the sentences, with what every network needs to know of them."""

    starts: Tensor
    splits: Tensor
    ends: Tensor
    features: Tensor
    rows: Tensor  # [nodes, 8], into a table of `Context`.

    @classmethod
    def of(cls, features: Features, starts: Tensor, splits: Tensor, ends: Tensor) -> "Nodes":
        """The nodes that join ``[starts, splits)`` and ``[splits, ends)``."""
        edges = torch.stack([starts, splits, splits + 1, ends, splits, starts, ends, splits], 1)
        edges[:, 0] += 1
        rows = edges * _ROLES + edges.new_tensor([0, 1, 2, 3, 4, 4, 5, 5])
        return cls(starts, splits, ends, features.nodes(starts, splits, ends), rows)

    @classmethod
    def within(cls, features: Features, starts: Tensor, ends: Tensor) -> tuple["Nodes", Tensor]:
        """Every split of these spans, and the ``[spans, most splits]`` mask that lays them out in rows."""
        counts = ends - starts - 1
        mask = torch.arange(int(counts.max()), device=starts.device) < counts[:, None]
        spans, offsets = mask.nonzero().unbind(1)
        return cls.of(features, starts[spans], starts[spans] + offsets + 1, ends[spans]), mask

    @classmethod
    def joined(cls, runs: Sequence["Nodes"], firsts: Sequence[int], device: torch.device) -> "Nodes":
        """The nodes of several runs that are laid end to end, and that start at these sentences."""
        shifted = (
            (each.starts + at, each.splits + at, each.ends + at, each.features, each.rows + at * _ROLES)
            for each, at in zip(runs, firsts, strict=True)
        )
        return cls(*(torch.cat(column).to(device) for column in zip(*shifted, strict=True)))


@dataclass(frozen=True)
class Context:
    """A network's view of a run of sentences. A table has a row for each boundary and role."""

    sentences: Tensor
    split_table: Tensor
    label_table: Tensor
    weight_sums: Tensor
    pairs: Tensor


class _Head(nn.Module):
    def __init__(self, config: LinkerConfig, outputs: int) -> None:
        super().__init__()
        self.roles = nn.Linear(config.hidden_size, _ROLES * config.hidden_size)
        self.features = nn.Linear(NODE_SIZE + 2 * _PAIR_SIZE, config.hidden_size)
        self.output = nn.Linear(config.hidden_size, outputs)

    def table(self, sentences: Tensor, weights: Tensor) -> Tensor:
        """Each sentence in the first four roles, and running sums in the last two, after a row of zeros."""
        roles = self.roles(sentences).float().unflatten(1, (_ROLES, -1))
        table = torch.cat([roles[:, :4], (roles[:, 4:] * weights[..., None]).cumsum(0)], 1)
        return nn.functional.pad(table, (0, 0, 0, 0, 1, 0)).flatten(0, 1)

    def hidden(self, table: Tensor, context: Context, nodes: Nodes) -> Tensor:
        """``[nodes, hidden_size]``."""
        sums, pairs = context.weight_sums, context.pairs
        before, middle, after = (sums.index_select(0, at) for at in (nodes.starts, nodes.splits, nodes.ends))
        left, right, one = 1 / (middle - before), 1 / (after - middle), torch.ones_like(middle)
        shares = torch.cat([one, one, one, one, left, -left, right, -right], 1) / 2
        halves = nn.functional.embedding_bag(nodes.rows, table, mode="sum", per_sample_weights=shares)
        # The first sentence of the right half is matched with the first and the last of the left one.
        lefts = torch.cat(
            [pairs[0].index_select(0, nodes.starts), pairs[1].index_select(0, nodes.splits - 1)], 1
        )
        rights = torch.cat(
            [pairs[2].index_select(0, nodes.splits), pairs[3].index_select(0, nodes.splits)], 1
        )
        features = torch.cat([2 * nodes.features, lefts * rights / 2], 1).to(pairs.dtype)
        return nn.functional.gelu(halves.to(pairs.dtype) + self.features(features))


class LinkNetwork(nn.Module):
    """A BiLSTM over sentences, under a head for splits and a head for labels."""

    def __init__(self, config: LinkerConfig, classes: Sequence[int]) -> None:
        super().__init__()
        size, self.classes = config.hidden_size, list(classes)
        self.input_dropout, self.dropout = nn.Dropout(config.input_dropout), nn.Dropout(config.dropout)
        self.pooled = nn.Linear(POOLS * config.word_size, size)
        self.cues, self.cue_output = nn.Linear(config.word_size, size), nn.Linear(size, size)
        self.features = nn.Linear(SENTENCE_SIZE, size)
        self.norm = nn.LayerNorm(size)
        self.lstm = nn.LSTM(size, size // 2, bidirectional=True)
        self.weight, self.pairs = nn.Linear(size, 1), nn.Linear(size, 4 * _PAIR_SIZE)
        self.split_head = _Head(config, 1)
        self.label_head = _Head(config, len(classes) + max(classes) + 1)

    def read(self, pooled: Tensor, words: Tensor, lengths: Sequence[int]) -> Tensor:
        """``[sentences, hidden_size]``, from their pooled words and from cues anywhere among those words."""
        every, starts = word_bags(lengths, words.device)
        cues = nn.functional.embedding_bag(every, self.cues(words), starts, mode="max").relu()
        return self.pooled(self.input_dropout(pooled)) + self.cue_output(self.dropout(cues))

    def context(self, vectors: Tensor, features: Tensor, sizes: Sequence[int]) -> Context:
        """From what ``read`` gave for runs of so many sentences, and from ``Features.sentences``."""
        alone = self.norm(vectors + 2 * self.features(features.to(vectors.dtype)))
        inputs = self.dropout(alone)
        if inputs.is_cpu:  # oneDNN's fast LSTM takes no packed sequences.
            around = torch.cat([self.lstm(run)[0] for run in inputs.split(list(sizes))])
        else:
            around = read_each(self.lstm, inputs, sizes)
        sentences = self.dropout(alone + 2 * around)
        # A half is a weighted mean of its sentences, so that its central ones can count for more.
        weights = self.weight(sentences).float().clamp(-_LARGEST_LOG_WEIGHT, _LARGEST_LOG_WEIGHT).exp()
        return Context(
            sentences,
            self.split_head.table(sentences, weights),
            self.label_head.table(sentences, weights),
            nn.functional.pad(weights.cumsum(0), (0, 0, 1, 0)),
            self.pairs(sentences).unflatten(1, (4, -1)).transpose(0, 1).contiguous(),
        )

    def splits(self, context: Context, nodes: Nodes, mask: Tensor) -> Tensor:
        """``[spans, most splits]`` log-probabilities, for what ``Nodes.within`` gave."""
        scores = self.split_head.output(self.split_head.hidden(context.split_table, context, nodes)).float()
        return scores.new_full(mask.shape, -1e9).masked_scatter(mask, scores).log_softmax(1)

    def labels(self, context: Context, nodes: Nodes) -> Tensor:
        """``[nodes, relations]`` log-probabilities. The labels of a class share part of their score."""
        hidden = self.dropout(self.label_head.hidden(context.label_table, context, nodes))
        scores, count = self.label_head.output(hidden).float(), len(self.classes)
        return (scores[:, :count] / 2 + scores[:, count:][:, self.classes]).log_softmax(1)
