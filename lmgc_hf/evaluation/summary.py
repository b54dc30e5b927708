"""The figures that a model card shows."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from lmgc_hf.data.corpus import from_member, labels_of, sentences_of
from lmgc_hf.document import Document
from lmgc_hf.document.labels import label_classes
from lmgc_hf.document.sentence import Sentence
from lmgc_hf.evaluation.systems import Gold, Plan, by_genre, run_system
from lmgc_hf.evaluation.tasks import TREE_METRICS, Predictor, Task, run_tasks
from lmgc_hf.models.rst import RSTModel
from lmgc_hf.scoring.scorer import class_frequencies

_TREE_METRICS = {metric: metric for metric in TREE_METRICS}
_SECTIONS = {
    "a": (
        "segmentation",
        {"precision": "segmentation_precision", "recall": "segmentation_recall", "f1": "segmentation"},
    ),
    "b": ("gold_edus", _TREE_METRICS),
    "c": ("predicted_edus", _TREE_METRICS),
}


def summarize(model: RSTModel, sentences: Sequence[Sentence], corpora: Sequence[str] = ()) -> dict[str, Any]:
    """The scores of tasks a, b and c on one split, in percent, with reranking on and off.

    The result is ready for JSON. ``relation`` is by coarse class, and a task without sentences is left out::

        {"sentences": {"segmentation": 1575, "gold_edus": 761, "predicted_edus": 1478},
         "reranked": {"segmentation": {"precision": ..., "recall": ..., "f1": ...},
                      "gold_edus": {"span": ..., "nuclearity": ..., "relation": ..., "relation_fine": ...},
                      "predicted_edus": {...}},
         "base": {...}, "oracle": {...}}

    For the ``corpora`` of a mixture, the key ``corpora`` has the same for each.
    """
    was_training = model.training
    try:
        predictor = Predictor(model.eval())
        own = {name: _scores(predictor, each) for name in corpora if (each := from_member(name, sentences))}
        return _scores(predictor, sentences) | ({"corpora": own} if own else {})
    finally:
        model.train(was_training)


def _scores(predictor: Predictor, golds: Sequence[Sentence]) -> dict[str, Any]:
    classes = label_classes(labels_of(golds), predictor.model.parser.labels)
    return _task_scores(run_tasks(predictor, golds, classes))


def summarize_in_detail(model: RSTModel, documents: Sequence[Document]) -> dict[str, Any]:
    """``summarize``, with the scores of whole documents, of each genre, and of each class and label.

    A corpus with one level of labels has no ``classes``. The added keys are::

        {"documents": {"reranked": {"sentences": ..., "segmentation": ..., ...}, "base": {...}},
         "genres": {"news": {"sentences": 64, "segmentation": ..., "gold_edus": ..., "predicted_edus": ...}},
         "classes": {"joint": {"nodes": 410, "reranked": ..., "base": ...}},
         "labels": {"joint-list": {...}}}
    """
    sentences = sentences_of(documents)
    system = run_system(model, Gold(documents, sentences, labels_of(sentences)), Plan(documents=True))
    summary = _task_scores(system.tasks)
    summary["documents"] = {
        pick: {metric: round(score, 2) for metric, score in scores.items()}
        for pick, scores in system.details["documents"].items()
    }
    summary["genres"] = {
        genre: _genre_scores(tasks) for genre, tasks in by_genre(system.tasks, documents).items()
    }
    if task := system.tasks.get("b"):
        summary["labels"] = _relation_scores(replace(task, classes={}))
        if task.classes:
            summary["classes"] = _relation_scores(task)
    return summary


def _genre_scores(tasks: Mapping[str, Any]) -> dict[str, float]:
    scores = {"sentences": tasks["a"]["sentences"]}
    for name, task in tasks.items():
        scores[_SECTIONS[name][0]] = round(task["reranked"]["segmentation" if name == "a" else "relation"], 2)
    return scores


def _relation_scores(task: Task) -> dict[str, dict[str, float]]:
    scores = {pick: task.scorer(pick).f1_by_class() for pick in ("reranked", "base")}
    return {
        label: {"nodes": nodes, **{pick: round(each[label], 2) for pick, each in scores.items()}}
        for label, nodes in class_frequencies(task.golds, task.classes).items()
    }


def _task_scores(tasks: Mapping[str, Task]) -> dict[str, Any]:
    summary: dict[str, Any] = {"sentences": {}, "reranked": {}, "base": {}, "oracle": {}}
    for name, task in tasks.items():
        section, metrics = _SECTIONS[name]
        summary["sentences"][section] = len(task.golds)
        for pick in ("reranked", "base", "oracle"):
            scores = task.scores(pick)
            summary[pick][section] = {key: round(scores[metric], 2) for key, metric in metrics.items()}
    return summary
