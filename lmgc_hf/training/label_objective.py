"""Eq. 3 for a reranker that scores labels only: every label slot is masked, and words are only context."""

from __future__ import annotations

import random
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch

from lmgc_hf.analyses import Candidate, Sentence
from lmgc_hf.encoding import pad_rows
from lmgc_hf.linearization import EDU, NO_LABEL, Marker
from lmgc_hf.models.reranker import Ids, MPNetForPLLReranking

# Wrong candidates are taken from within this many nats of the best, drawn afresh each time, so that the
# reranker sees both few and many slots, as it will in use.
_MARGINS = (3.0, 8.0)
_WRONG_SHAPE_MARGIN = 5.0

# A position in the sequence, a label token, and whether that token is right there.
Term = tuple[int, str, bool]
Row = tuple[Ids, list[Term]]


@dataclass(frozen=True)
class RerankingExample:
    """A gold analysis, and a base model's candidates for the same words, best first."""

    gold: Sentence
    candidates: Sequence[Candidate]


class LabelExamples:
    """A row for each sentence's gold analysis, and one more where a wrong tree has another shape."""

    def __init__(self, reranker: MPNetForPLLReranking, examples: Sequence[RerankingExample]) -> None:
        self.reranker = reranker
        self._rows: list[tuple[RerankingExample, bool]] = []
        self.lengths: list[int] = []
        self.too_long = 0
        for example in examples:
            length = len(self._gold_row(example, _MARGINS[1])[0])
            if length > reranker.max_length:
                self.too_long += 1
                continue
            kinds = [False] if self._gold_row(example, _MARGINS[0])[1] else []
            if reranker.config.scheme != "e" and self._wrong_shapes(example):
                kinds.append(True)
            self._rows += [(example, wrong_shape) for wrong_shape in kinds]
            self.lengths += [length] * len(kinds)

    def collate(self, indices: Sequence[int], rng: random.Random) -> dict[str, Any]:
        rows = [
            rng.choice(self._wrong_shapes(example))
            if wrong_shape
            else self._gold_row(example, rng.uniform(*_MARGINS))
            for example, wrong_shape in (self._rows[index] for index in indices)
        ]
        input_ids, mask = pad_rows([ids for ids, _ in rows], self.reranker.config.pad_token_id)
        terms = [(row, *term) for row, (_, row_terms) in enumerate(rows) for term in row_terms]
        targets = {slot: index for index, slot in enumerate(dict.fromkeys(term[:2] for term in terms))}
        columns = self.reranker.label_columns
        return {
            "input_ids": input_ids,
            "attention_mask": mask,
            "targets": torch.tensor(list(targets)),
            "term_targets": torch.tensor([targets[term[:2]] for term in terms]),
            "term_tokens": torch.tensor([columns[token] for _, _, token, _ in terms]),
            "term_is_gold": torch.tensor([is_gold for *_, is_gold in terms]),
        }

    def _written(
        self, example: RerankingExample, margin: float
    ) -> list[tuple[Ids, list[tuple[int, Marker]]]]:
        """Gold and then the candidates within ``margin``: the masked ids, and each slot's place and label."""
        floor = max((candidate.base_score for candidate in example.candidates), default=0.0) - margin
        analyses = [example.gold, *(c.sentence for c in example.candidates if c.base_score >= floor)]
        [words] = self.reranker.word_tokenizer([example.gold])
        written = []
        for labels in self.reranker.slots(analyses):
            ids, places = self.reranker.write(words, labels, masked=True)
            written.append((ids, list(zip(places, labels, strict=True))))
        return written

    def _gold_row(self, example: RerankingExample, margin: float) -> Row:
        """Gold's labels, and those of the candidates that share its input wherever they differ from it."""
        (gold_ids, gold_slots), *candidates = self._written(example, margin)
        if self.reranker.config.scheme == "e":
            return gold_ids, [(place, EDU, label.token == EDU) for place, label in gold_slots]
        right = [(place, label.token) for place, label in gold_slots]
        proposed = {
            (place, label.token) for ids, slots in candidates if ids == gold_ids for place, label in slots
        }
        wrong = sorted(proposed.difference(right))
        return gold_ids, [(*slot, True) for slot in right] + [(*slot, False) for slot in wrong]

    def _wrong_shapes(self, example: RerankingExample) -> list[Row]:
        """A row for each masked input that only wrong trees have, with terms where they differ from gold."""
        (gold_ids, _), *candidates = self._written(example, _WRONG_SHAPE_MARGIN)
        gold = {(node.start, node.split, node.end) for node in example.gold.tree or ()}
        terms: dict[Ids, set[Term]] = defaultdict(set)
        for ids, slots in candidates:
            for place, label in slots:
                node = label.relation
                # Every label is wrong on a node that gold lacks, and 1 - P(any label) is P(no label).
                if ids != gold_ids and node and (node.start, node.split, node.end) not in gold:
                    terms[ids].add((place, NO_LABEL, True))
        return [(ids, sorted(row_terms)) for ids, row_terms in terms.items()]
