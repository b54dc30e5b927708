"""The paper's three tasks: what each way of picking a candidate predicts, and how it scores."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from lmgc_hf.data.rows import Row, row_to_sentence, task_rows
from lmgc_hf.document.labels import coarse_labels
from lmgc_hf.document.sentence import Sentence
from lmgc_hf.evaluation.predictor import Predictor, Ranking
from lmgc_hf.evaluation.references import oracle_segmentation, oracle_tree, random_pick
from lmgc_hf.scoring.counts import (
    Counts,
    disrpt_counts,
    original_parseval_counts,
    parseval_counts,
    segmentation_counts,
)


@dataclass
class Task:
    """One system's predictions for one task.

    Attributes:
        name: ``a``, ``b`` or ``c``.
        picks: A prediction for each row by ``oracle``, ``random``, ``base`` and ``reranked``. In task c,
            ``base`` uses no reranker at all, and ``base_parser`` is the first tree over the reranked EDUs.
    """

    name: str
    rows: Sequence[Row]
    classes: Mapping[str, str]
    picks: dict[str, list[Sentence]] = field(default_factory=dict)
    _counts: dict[str, list[dict[str, Counts]]] = field(default_factory=dict)

    @classmethod
    def of(
        cls, name: str, rows: Sequence[Row], classes: Mapping[str, str], rankings: Sequence[Ranking]
    ) -> Task:
        task = cls(name, rows, classes)
        pairs = [(gold, ranking.candidates) for gold, ranking in zip(task.golds, rankings, strict=True)]
        task.picks = {
            "oracle": [oracle_segmentation(*p) if name == "a" else oracle_tree(*p, classes) for p in pairs],
            "random": [random_pick(ranking.candidates) for ranking in rankings],
            "base": [ranking.candidates[0] for ranking in rankings],
            "reranked": [ranking.chosen for ranking in rankings],
        }
        return task

    @cached_property
    def golds(self) -> list[Sentence]:
        return [row_to_sentence(row) for row in self.rows]

    def counts(self, pick: str) -> list[dict[str, Counts]]:
        """For each sentence, the counts of each metric."""
        if pick not in self._counts:
            self._counts[pick] = list(map(self._count, self.golds, self.picks[pick]))
        return self._counts[pick]

    def scores(self, pick: str, indices: Iterable[int] | None = None) -> dict[str, float]:
        """Each metric's F1 over all rows, or over those at ``indices``."""
        counts = self.counts(pick) if indices is None else [self.counts(pick)[index] for index in indices]
        totals = {metric: sum((each[metric] for each in counts), Counts()) for metric in counts[0]}
        scores = {metric: total.f1 for metric, total in totals.items()}
        if boundaries := totals.get("segmentation"):
            scores |= {
                "segmentation_precision": boundaries.precision,
                "segmentation_recall": boundaries.recall,
            }
        return scores

    def _count(self, gold: Sentence, predicted: Sentence) -> dict[str, Counts]:
        counts = {} if self.name == "b" else {"segmentation": segmentation_counts(gold, predicted)}
        if self.name == "a":
            return counts | {"disrpt": disrpt_counts(gold, predicted)}
        original = original_parseval_counts(gold, predicted, self.classes)
        return {
            **counts,
            **parseval_counts(gold, predicted, self.classes),
            "relation_fine": parseval_counts(gold, predicted)["relation"],
            **{f"original_{metric}": each for metric, each in original.items()},
            "original_relation_fine": original_parseval_counts(gold, predicted)["relation"],
        }


def gold_labels(rows: Iterable[Row]) -> set[str]:
    """The relations that occur."""
    return {relation["label"] for row in rows for relation in row["relations"]}


def label_classes(*inventories: Iterable[str]) -> dict[str, str]:
    """The class of each label that has one. The corpus and a model may not have the same levels."""
    classes = (coarse_labels(labels) for labels in inventories)
    return {label: name for each in classes for label, name in each.items() if label != name}


def run_tasks(
    predictor: Predictor,
    rows: Sequence[Row],
    classes: Mapping[str, str],
    k: int | None = None,
    edus: Sequence[Sentence] | None = None,
) -> dict[str, Task]:
    """Those of tasks a, b and c that have any rows.

    Args:
        k: The number of candidates, if not the predictor's.
        edus: The segmentations that task c parses, if not the model's own.
    """
    k = k or predictor.k
    b_rows, c_rows = task_rows(rows, "b"), task_rows(rows, "c")
    if edus is None and k == predictor.k:
        predictor.analyze(c_rows)  # Both stages at once, since they may share one pass of the encoder.
    tasks = {"a": Task.of("a", rows, classes, predictor.segment(rows, k))}
    segmentations = predictor.segment(c_rows, k)
    tasks["b"] = Task.of("b", b_rows, classes, predictor.parse(list(map(row_to_sentence, b_rows)), k))
    edus = [ranking.chosen for ranking in segmentations] if edus is None else edus
    tasks["c"] = Task.of("c", c_rows, classes, predictor.parse(edus, k))
    picks = tasks["c"].picks
    picks["base_parser"] = picks["base"]
    picks["base"] = predictor.base_trees([ranking.candidates[0] for ranking in segmentations])
    return {name: task for name, task in tasks.items() if task.rows}
