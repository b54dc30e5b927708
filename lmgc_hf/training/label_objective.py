"""Eq. 3 for a reranker that scores labels only: every label slot is masked, and words are only context."""

import random
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import torch

from lmgc_hf.document.sentence import Sentence
from lmgc_hf.document.trees import Relation
from lmgc_hf.models.rerankers.linearization import EDU, NO_LABEL, Marker
from lmgc_hf.models.rerankers.links import bracket_tokens, written_pair
from lmgc_hf.models.rerankers.mpnet import Ids, MPNetForPLLReranking
from lmgc_hf.runtime.tokens import pad_rows
from lmgc_hf.training.examples import RerankingExample

# In nats below the best candidate: how far down wrong boundaries, labels and shapes are taken from.
_BOUNDARY_MARGIN = 4.0
_LABEL_MARGINS = (3.0, 8.0)
_SHAPE_MARGIN = 5.0
# Of the wrong boundaries further down, one in this many is shown, and counts that many times.
_UNLIKELY_SAMPLING = 4

# A position in the sequence, a label token, and whether that token is right there.
Term = tuple[int, str, bool]
Row = tuple[Ids, list[Term]]


class SlotExamples:
    """Rows with masked label slots."""

    reranker: MPNetForPLLReranking
    lengths: list[int]

    def row(self, index: int, rng: random.Random) -> Row:
        raise NotImplementedError

    def collate(self, indices: Sequence[int], rng: random.Random) -> dict[str, Any]:
        return _batch(self.reranker, [self.row(index, rng) for index in indices])


class MixedExamples(SlotExamples):
    """Those of several tasks, for a reranker that does them all."""

    def __init__(self, tasks: Sequence[SlotExamples]) -> None:
        self.reranker, self.lengths = tasks[0].reranker, [length for task in tasks for length in task.lengths]
        self._rows = [(task, index) for task in tasks for index in range(len(task.lengths))]

    def row(self, index: int, rng: random.Random) -> Row:
        task, own = self._rows[index]
        return task.row(own, rng)


class PairExamples(SlotExamples):
    """A row for each two sentences that a link joins, or that the linker wrongly takes to be joined."""

    def __init__(
        self, reranker: MPNetForPLLReranking, pairs: Sequence[tuple[Sentence, Sentence, Relation | None]]
    ) -> None:
        self.reranker, self._rows = reranker, list[Row]()
        for left, right, link in pairs:
            ids, places = written_pair(reranker, left, right)
            tokens = bracket_tokens(link.nuclearity, link.label) if link else [NO_LABEL] * len(places)
            if len(ids) <= reranker.max_length:
                self._rows.append((ids, [(*slot, True) for slot in zip(places, tokens, strict=True)]))
        self.lengths = [len(ids) for ids, _ in self._rows]

    def row(self, index: int, rng: random.Random) -> Row:
        return self._rows[index]


class BoundaryExamples(SlotExamples):
    """A row for each sentence, with a slot at gold's boundaries and at the wrong candidates'.

    Gold always gets its slots. If unlikely wrong boundaries never did, a slot in an unlikely place would
    give the answer away, and the reranker would accept whatever a better segmenter put there.
    """

    def __init__(self, reranker: MPNetForPLLReranking, examples: Sequence[RerankingExample]) -> None:
        self.reranker = reranker
        self._rows: list[tuple[Sentence, set[int], list[int]]] = []
        self.lengths: list[int] = []
        self.too_long = 0
        for example, words in zip(examples, reranker.word_tokenizer([e.gold for e in examples]), strict=True):
            likely = _boundaries([example.gold, *example.within(_BOUNDARY_MARGIN)])
            unlikely = sorted(_boundaries([c.sentence for c in example.candidates]) - likely)
            length = sum(map(len, words)) + 2 + len(likely) + len(reranker.lead_ids(example.gold))
            if length + len(unlikely) > reranker.max_length:
                self.too_long += 1
            elif likely or unlikely:
                self._rows.append((example.gold, likely, unlikely))
                self.lengths.append(length + len(unlikely) // _UNLIKELY_SAMPLING)

    def row(self, index: int, rng: random.Random) -> Row:
        gold, likely, unlikely = self._rows[index]
        count = (len(unlikely) + rng.randrange(_UNLIKELY_SAMPLING)) // _UNLIKELY_SAMPLING
        positions = sorted([*likely, *rng.sample(unlikely, count if likely else max(count, 1))])
        [words] = self.reranker.word_tokenizer([gold])
        slots = [Marker(position, EDU) for position in positions]
        ids, places = self.reranker.write(words, slots, masked=True, lead=self.reranker.lead_ids(gold))
        return ids, [
            (place, EDU if position in gold.edu_edges else NO_LABEL, True)
            for place, position in zip(places, positions, strict=True)
            for _ in range(1 if position in likely else _UNLIKELY_SAMPLING)
        ]


class BracketExamples(SlotExamples):
    """A row for each sentence's gold tree, and one more where a wrong tree has another shape."""

    def __init__(self, reranker: MPNetForPLLReranking, examples: Sequence[RerankingExample]) -> None:
        self.reranker = reranker
        self._rows: list[tuple[RerankingExample, bool]] = []
        self.lengths: list[int] = []
        self.too_long = 0
        for example in examples:
            ids, terms = self._gold_row(example, margin=0.0)
            if len(ids) > reranker.max_length:
                self.too_long += 1
            elif terms:
                kinds = [False, True] if self._wrong_shapes(example) else [False]
                self._rows += [(example, wrong_shape) for wrong_shape in kinds]
                self.lengths += [len(ids)] * len(kinds)

    def row(self, index: int, rng: random.Random) -> Row:
        example, wrong_shape = self._rows[index]
        if wrong_shape:
            return rng.choice(self._wrong_shapes(example))
        return self._gold_row(example, rng.uniform(*_LABEL_MARGINS))

    def _written(
        self, example: RerankingExample, margin: float
    ) -> list[tuple[Ids, list[tuple[int, Marker]]]]:
        """Gold and then the candidates within ``margin``: the masked ids, and each slot's place and label."""
        [words] = self.reranker.word_tokenizer([example.gold])
        written, lead = [], self.reranker.lead_ids(example.gold)
        for labels in self.reranker.slots([example.gold, *example.within(margin)]):
            ids, places = self.reranker.write(words, labels, masked=True, lead=lead)
            written.append((ids, list(zip(places, labels, strict=True))))
        return written

    def _gold_row(self, example: RerankingExample, margin: float) -> Row:
        """Gold's labels, and those of the candidates that share its input wherever they differ from it."""
        (gold_ids, gold_slots), *candidates = self._written(example, margin)
        right = [(place, label.token) for place, label in gold_slots]
        proposed = {
            (place, label.token) for ids, slots in candidates if ids == gold_ids for place, label in slots
        }
        wrong = sorted(proposed.difference(right))
        return gold_ids, [(*slot, True) for slot in right] + [(*slot, False) for slot in wrong]

    def _wrong_shapes(self, example: RerankingExample) -> list[Row]:
        """A row for each masked input that only wrong trees have, with terms where they differ from gold."""
        (gold_ids, _), *candidates = self._written(example, _SHAPE_MARGIN)
        gold = {(node.start, node.split, node.end) for node in example.gold.tree or ()}
        terms: dict[Ids, set[Term]] = defaultdict(set)
        for ids, slots in candidates:
            for place, label in slots:
                node = label.relation
                # Every label is wrong on a node that gold lacks, and 1 - P(any label) is P(no label).
                if ids != gold_ids and node and (node.start, node.split, node.end) not in gold:
                    terms[ids].add((place, NO_LABEL, True))
        return [(ids, sorted(row_terms)) for ids, row_terms in terms.items()]


def _boundaries(analyses: Sequence[Sentence]) -> set[int]:
    return {position for analysis in analyses for position in analysis.edu_edges[1:-1]}


def _batch(reranker: MPNetForPLLReranking, rows: Sequence[Row]) -> dict[str, Any]:
    input_ids, mask = pad_rows([ids for ids, _ in rows], reranker.config.pad_token_id)
    terms = [(row, *term) for row, (_, row_terms) in enumerate(rows) for term in row_terms]
    targets = {slot: index for index, slot in enumerate(dict.fromkeys(term[:2] for term in terms))}
    columns = reranker.label_columns
    return {
        "input_ids": input_ids,
        "attention_mask": mask,
        "targets": torch.tensor(list(targets)),
        "term_targets": torch.tensor([targets[term[:2]] for term in terms]),
        "term_tokens": torch.tensor([columns[token] for _, _, token, _ in terms]),
        "term_is_gold": torch.tensor([is_gold for *_, is_gold in terms]),
    }
