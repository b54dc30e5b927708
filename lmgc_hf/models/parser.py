"""The neural base parser: a CRF over labelled binary trees, decoded by k-best CKY."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

import torch
from torch import Tensor, nn

from lmgc_hf.decoding.cky import all_splits, k_best_trees, log_partition
from lmgc_hf.document.constraints import Constraints, crosses
from lmgc_hf.document.sentence import Candidate, Sentence
from lmgc_hf.document.trees import Relation, Tree, in_tree_order
from lmgc_hf.models.configuration import ChartParserConfig
from lmgc_hf.models.encoder import WordEncoderPart
from lmgc_hf.models.part import RelationInventory
from lmgc_hf.runtime.encoders import DEFAULT_RUNTIME, Runtime

_WIDTHS = 4  # Spans of this many EDUs or more share one width embedding.
_SPLITS_PER_BATCH = 20_000


class ChartParser(RelationInventory, WordEncoderPart):
    """Scores each split and label from the first word, last word and mean of its two halves."""

    config_class = ChartParserConfig

    def __init__(self, config: ChartParserConfig) -> None:
        super().__init__(config)
        size = config.head_size
        self.dropout = nn.Dropout(config.head_dropout)
        # Each gives a span's vector as a left half and as a right half, side by side.
        self.first_word, self.last_word, self.mean_word = (
            nn.Linear(config.word_size, 2 * size) for _ in range(3)
        )
        self.width = nn.Linear(_WIDTHS, 2 * size, bias=False)
        self.head = nn.Sequential(
            nn.GELU(),
            nn.Linear(size, size),
            nn.GELU(),
            nn.Dropout(config.head_dropout),
            nn.Linear(size, len(config.relations)),
        )
        self.post_init()

    @property
    def shares_encoder(self) -> bool:
        """Whether it reads the segmenter's word vectors, having no transformer of its own."""
        return self.encoder is None

    def forward(
        self, sentences: Sequence[Sentence], states: Sequence[Tensor] | None = None
    ) -> dict[str, Tensor]:
        """``loss``: the summed negative log-likelihood of the trees. Sentences without one add nothing.

        Where a sentence has ``kept`` nodes, all trees that have those count as its tree.
        """
        states = self.encode(sentences) if states is None else states
        label_ids = {tuple(pair): index for index, pair in enumerate(self.config.relations)}
        parsed = [index for index, sentence in enumerate(sentences) if sentence.tree]
        trees = [sentences[index].tree or () for index in parsed]
        kept = [sentences[index].kept for index in parsed]
        # Distributed training needs a gradient for every weight, even from a batch without trees.
        loss = 0 * self._score_splits(states[0][[0, 0]], torch.tensor([[0, 1, 2]]))[0, 0, 0]
        charts = self._charts(
            [states[index] for index in parsed], [sentences[index].edu_edges for index in parsed]
        )
        for size, rows, scores in charts:
            split_ids = {split: index for index, split in enumerate(all_splits(size))}
            gold = [
                (
                    position,
                    split_ids[node.start, node.split, node.end],
                    label_ids[node.nuclearity, node.label],
                )
                for position, row in enumerate(rows)
                for node in trees[row]
                if not kept[row]
            ]
            chosen = scores[tuple(torch.tensor(gold, dtype=torch.long).view(-1, 3).T)]
            loss = loss + log_partition(scores, size).sum() - chosen.sum()
            for position in (position for position, row in enumerate(rows) if kept[row]):
                allowed = self._allowed(kept[rows[position]], size).to(scores.device)
                loss = loss - log_partition(scores[position].masked_fill(~allowed, -1e4)[None], size).sum()
        return {"loss": loss}

    @torch.no_grad()
    def propose(
        self,
        sentences: Sequence[Sentence],
        k: int,
        runtime: Runtime = DEFAULT_RUNTIME,
        states: Sequence[Tensor] | None = None,
    ) -> list[list[Candidate]]:
        """The ``k`` most probable trees of each sentence that have its ``kept`` nodes, best first."""
        states = self.encode(sentences, runtime) if states is None else states
        edges = [sentence.edu_edges for sentence in sentences]
        fitting = [index for index, row in enumerate(edges) if len(row) - 1 <= self.config.max_chart_edus]
        kept = [sentences[index].kept for index in fitting]
        decoded = self._decode(
            [states[index] for index in fitting], [edges[index] for index in fitting], kept, k
        )
        trees = dict(zip(fitting, decoded, strict=True))
        return [
            [
                Candidate(replace(sentence, tree=tree), score)
                for score, tree in trees.get(index) or [self._decode_in_pieces(states[index], sentence)]
            ]
            for index, sentence in enumerate(sentences)
        ]

    def _decode(
        self, states: Sequence[Tensor], edges: Sequence[Sequence[int]], kept: Sequence[Constraints], k: int
    ) -> list[list[tuple[float, Tree]]]:
        results: list[list[tuple[float, Tree]]] = [[(0.0, ())] for _ in edges]
        pairs = self.config.relations
        for size, rows, scores in self._charts(states, edges):
            for position, row in enumerate(rows):
                if kept[row]:
                    scores[position].masked_fill_(
                        ~self._allowed(kept[row], size).to(scores.device), -math.inf
                    )
            totals = log_partition(scores, size).tolist()
            for row, total, trees in zip(rows, totals, k_best_trees(scores, size, k), strict=True):
                results[row] = [
                    (score - total, tuple(Relation(a, b, c, *pairs[label]) for a, b, c, label in nodes))
                    for score, nodes in trees
                ]
        return results

    def _allowed(self, kept: Constraints, size: int) -> Tensor:
        """``[splits, labels]``."""
        splits, pairs = all_splits(size), self.config.relations
        spans = {(start, end) for start, _, end in splits}
        crossing = {span for span in spans if any(crosses(span, other) for other in kept.spans)}
        allowed = torch.tensor([[(start, end) not in crossing] for start, _, end in splits]).repeat(
            1, len(pairs)
        )
        for relation, mask in kept.label_masks(pairs):
            allowed[splits.index((relation.start, relation.split, relation.end))] = torch.tensor(mask)
        return allowed

    def _decode_in_pieces(self, states: Tensor, sentence: Sentence) -> tuple[float, Tree]:
        """Parse runs of EDUs that fit a chart, then runs of those runs, until one is left."""
        edges, longest = sentence.edu_edges, self.config.max_chart_edus
        total, relations, cuts = 0.0, [], list(range(len(edges)))
        while len(cuts) > 2:
            sections = sentence.kept.over(cuts).sections(len(cuts) - 1, longest, lambda _, ends: ends[-1])
            runs = [cuts[start : end + 1] for start, end in pairwise(sections)]
            decoded = self._decode(
                [states[edges[run[0]] : edges[run[-1]]] for run in runs],
                [[edges[cut] - edges[run[0]] for cut in run] for run in runs],
                [sentence.kept.over(run) for run in runs],
                k=1,
            )
            for run, [(score, tree)] in zip(runs, decoded, strict=True):
                total += score
                relations += [
                    replace(r, start=run[r.start], split=run[r.split], end=run[r.end]) for r in tree
                ]
            cuts = [0, *(run[-1] for run in runs)]
        return total, in_tree_order(relations)

    def _charts(
        self, states: Sequence[Tensor], edges: Sequence[Sequence[int]]
    ) -> Iterator[tuple[int, list[int], Tensor]]:
        """For each batch of rows with one number of units: that number, the rows, and their split scores."""
        by_size = defaultdict(list)
        for row, row_edges in enumerate(edges):
            if len(row_edges) > 2:
                by_size[len(row_edges) - 1].append(row)
        for size, rows in by_size.items():
            step = max(1, _SPLITS_PER_BATCH // len(all_splits(size)))
            for start in range(0, len(rows), step):
                batch = rows[start : start + step]
                offsets = torch.tensor([0, *(len(states[row]) for row in batch[:-1])]).cumsum(0)
                batch_edges = torch.tensor([edges[row] for row in batch]) + offsets[:, None]
                yield size, batch, self._score_splits(torch.cat([states[row] for row in batch]), batch_edges)

    def _score_splits(self, words: Tensor, edges: Tensor) -> Tensor:
        """``[batch, splits, labels]``, from ``[words, word_size]`` and ``[batch, units + 1]`` indices."""
        words, edges = self.dropout(words), edges.to(words.device)
        starts, ends = edges[:, :-1], edges[:, 1:]
        everything = torch.arange(len(words), device=words.device)
        means = nn.functional.embedding_bag(everything, words, starts.flatten()).unflatten(0, starts.shape)
        first, last = self.first_word(words[starts]), self.last_word(words[ends - 1])
        summed = nn.functional.pad(self.mean_word(means).float().cumsum(1), (0, 0, 1, 0))

        cuts = torch.tensor(all_splits(starts.shape[1]), device=words.device).T
        halves = []
        for side, (start, end) in enumerate(pairwise(cuts)):
            own = slice(side * self.config.head_size, (side + 1) * self.config.head_size)
            mean = (summed[:, end, own] - summed[:, start, own]) / (end - start)[:, None]
            width = self.width.weight.T[(end - start).clamp(max=_WIDTHS) - 1, own]
            halves.append(first[:, start, own] + last[:, end - 1, own] + mean + width)
        return self.head((halves[0] + halves[1]).to(words.dtype)).float()
