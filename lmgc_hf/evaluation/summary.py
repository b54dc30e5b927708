"""The few figures that a model card shows."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from lmgc_hf.data.rows import Row
from lmgc_hf.evaluation.predictor import Predictor
from lmgc_hf.evaluation.tasks import gold_labels, label_classes, run_tasks
from lmgc_hf.models.rst import RSTModel

_TREE_METRICS = {metric: metric for metric in ("span", "nuclearity", "relation", "relation_fine")}
_SECTIONS = {
    "a": (
        "segmentation",
        {"precision": "segmentation_precision", "recall": "segmentation_recall", "f1": "segmentation"},
    ),
    "b": ("gold_edus", _TREE_METRICS),
    "c": ("predicted_edus", _TREE_METRICS),
}


def summarize(model: RSTModel, rows: Iterable[Row]) -> dict[str, Any]:
    """The scores of tasks a, b and c on one split, in percent, with reranking on and off.

    The result is ready for JSON. ``relation`` is by coarse class, and a task without rows is left out::

        {"sentences": {"segmentation": 1575, "gold_edus": 761, "predicted_edus": 1478},
         "reranked": {"segmentation": {"precision": ..., "recall": ..., "f1": ...},
                      "gold_edus": {"span": ..., "nuclearity": ..., "relation": ..., "relation_fine": ...},
                      "predicted_edus": {...}},
         "base": {...}, "oracle": {...}}
    """
    sentences = list(rows)
    was_training = model.training
    try:
        classes = label_classes(gold_labels(sentences), model.parser.labels)
        tasks = run_tasks(Predictor(model.eval()), sentences, classes)
    finally:
        model.train(was_training)
    summary: dict[str, Any] = {"sentences": {}, "reranked": {}, "base": {}, "oracle": {}}
    for name, task in tasks.items():
        section, metrics = _SECTIONS[name]
        summary["sentences"][section] = len(task.rows)
        for pick in ("reranked", "base", "oracle"):
            scores = task.scores(pick)
            summary[pick][section] = {key: round(scores[metric], 2) for key, metric in metrics.items()}
    return summary
