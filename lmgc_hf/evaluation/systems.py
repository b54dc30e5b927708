"""Runs named systems on the same sentences. Every table and picture is made from the results here."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import torch

from lmgc_hf.data.corpus import labels_of
from lmgc_hf.data.rows import is_in_task
from lmgc_hf.document import Document
from lmgc_hf.document.labels import label_classes
from lmgc_hf.document.sentence import Candidate, Sentence
from lmgc_hf.evaluation.documents import running_text_scores
from lmgc_hf.evaluation.own_candidates import CandidateFile
from lmgc_hf.evaluation.tasks import METRICS, TREE_METRICS, Predictor, Task, run_tasks, segmentation_task
from lmgc_hf.models.rst import RSTModel
from lmgc_hf.scoring.scorer import Classes, Scorer
from lmgc_hf.scoring.statistics import calibration

Loaders = Mapping[str, Callable[[], RSTModel]]  # Only one system is in memory at a time.
NO_NODE = "(no such node)"
_PICKS = ("base", "reranked")


@dataclass(frozen=True)
class Gold:
    """The ``sentences`` to score, which are some or all of those of the ``documents``.

    ``labels`` are the whole corpus's, so that a sample has the same classes.
    """

    documents: Sequence[Document]
    sentences: Sequence[Sentence]
    labels: set[str]


@dataclass(frozen=True)
class Plan:
    """What to measure besides tasks a, b and c.

    Attributes:
        baseline: A system that each other one is also tested against.
        segment_with: A system whose reranked EDUs all systems parse in task c, as in the paper's Table 4.
        sweep: More values of k at prediction.
        documents: Whether to score whole documents of running text too.
    """

    num_candidates: int | None = None
    quantize: bool | None = None
    baseline: str | None = None
    segment_with: str | None = None
    sweep: Sequence[int] = ()
    documents: bool = False
    calibration: bool = False
    bootstrap_samples: int = 10_000


@dataclass
class System:
    """What one model predicted. ``details`` goes into the results as it is."""

    tasks: dict[str, Task]
    details: dict[str, Any]
    label_embeddings: dict[str, list[float]] = field(default_factory=dict)


def run_systems(loaders: Loaders, gold: Gold, plan: Plan) -> dict[str, System]:
    """Each system's predictions, from its own candidates."""
    systems: dict[str, System] = {}
    edus = None
    for name in sorted(loaders, key=lambda name: name != plan.segment_with):
        systems[name] = run_system(loaders[name](), gold, plan, edus)
        if name == plan.segment_with and "c" in systems[name].tasks:
            edus = systems[name].tasks["c"].picks["reranked"]
    return {name: systems[name] for name in loaders}


def run_system(model: RSTModel, gold: Gold, plan: Plan, edus: Sequence[Sentence] | None = None) -> System:
    """One system's. With ``edus``, task c parses those."""
    predictor = Predictor(model, plan.num_candidates, plan.quantize)
    classes = label_classes(gold.labels, model.parser.labels)
    tasks = run_tasks(predictor, gold.sentences, classes, edus)
    details = {"num_candidates": predictor.k, **_describe(model, gold.sentences, classes)}
    for k in plan.sweep:
        swept = predictor if k == predictor.k else Predictor(model, k, plan.quantize)
        details.setdefault("sweep", {})[str(k)] = _sweep_step(swept, tasks)
    if plan.documents:

        def scores(rerank: bool) -> dict[str, float]:
            texts = [Document(text=each.text) for each in gold.documents]
            parsed = model.predict(texts, replace(predictor.options, rerank=rerank))
            return running_text_scores(gold.documents, parsed, classes)

        base, has_rerankers = scores(rerank=False), model.segmentation_rerankers or model.tree_rerankers
        details["documents"] = {"base": base, "reranked": scores(rerank=True) if has_rerankers else base}
    if plan.calibration:
        details["calibration"] = _calibration(predictor, tasks["c"].golds if "c" in tasks else [], classes)
    return System(tasks, details, _label_embeddings(model))


def rerank_with_systems(
    loaders: Loaders,
    gold: Gold,
    candidates: CandidateFile,
    keep: Callable[[Mapping[str, Sequence[Candidate]]], None] | None = None,
) -> dict[str, System]:
    """Like ``run_systems``, with another parser's candidates in place of the base models'.

    Args:
        keep: Takes all of the file's sentences, reranked.
    """
    task = candidates.task_for(gold.sentences)
    golds = [sentence for sentence in gold.sentences if is_in_task(sentence, task)]
    systems = {}
    for name, load in loaders.items():
        model = load()
        ranked = candidates.rerank(model, list(candidates.groups) if keep else [each.id for each in golds])
        if keep:
            keep(ranked)
        classes = label_classes(gold.labels, model.parser.labels)
        tasks = {task: Task.of(task, golds, classes, [ranked[each.id] for each in golds])}
        details = {"candidates": str(candidates.path), **_describe(model, golds, classes)}
        systems[name] = System(tasks, details, _label_embeddings(model))
    return systems


def gather_results(systems: Mapping[str, System], gold: Gold, plan: Plan) -> dict[str, Any]:
    """The scores, breakdowns and p-values of these systems, ready for JSON."""
    results = {}
    for name, system in systems.items():
        results[name] = {
            **system.details,
            "tasks": {key: _task_results(name, key, systems, plan) for key in system.tasks},
            "genres": by_genre(system.tasks, gold.documents),
        }
        if task := system.tasks.get("b"):
            results[name]["relations"] = {pick: task.scorer(pick).f1_by_class() for pick in _PICKS}
            results[name]["confusion"] = _confusion(task.scorer("reranked"))
    tasks = next(iter(systems.values())).tasks
    return {
        "sentences": {key: len(task.golds) for key, task in tasks.items()},
        "has_fine_labels": any(task.classes for system in systems.values() for task in system.tasks.values()),
        "baseline": plan.baseline,
        "segment_with": plan.segment_with,
        "bootstrap_samples": plan.bootstrap_samples,
        "systems": results,
    }


def by_genre(tasks: Mapping[str, Task], documents: Sequence[Document]) -> dict[str, dict[str, Any]]:
    """Each genre's scores in each task."""
    genre_of = {document.id: document.own_keys["genre"] for document in documents}
    genres: dict[str, dict[str, Any]] = defaultdict(dict)
    for name, task in tasks.items():
        members = defaultdict(list)
        for index, sentence in enumerate(task.golds):
            members[genre_of[sentence.document.id]].append(index)
        for genre, indices in members.items():
            genres[genre][name] = {"sentences": len(indices), **{p: task.scores(p, indices) for p in _PICKS}}
    return dict(sorted(genres.items()))


def _task_results(name: str, key: str, systems: Mapping[str, System], plan: Plan) -> dict[str, Any]:
    task, first = systems[name].tasks[key], next(iter(systems))
    tested = [metric for metric in ("segmentation", *TREE_METRICS) if metric in METRICS[key]]

    def p_values(pick: str, rival_system: str, rival_pick: str) -> dict[str, float]:
        rival = systems[rival_system].tasks[key].scorer(rival_pick)
        return {metric: task.scorer(pick).p_value(rival, metric, plan.bootstrap_samples) for metric in tested}

    results: dict[str, Any] = {pick: task.scores(pick) for pick in task.picks}
    rivals = [pick for pick in ("base", "base_parser", "random") if pick in task.picks]
    results["p_values"] = {pick: p_values("reranked", name, pick) for pick in rivals}
    if plan.baseline not in (None, name):
        results["p_values"]["baseline"] = p_values("reranked", plan.baseline, "reranked")
    if name != first:
        results["base_p_values"] = p_values("base", first, "base")
    return results


def _confusion(scorer: Scorer) -> dict[str, dict[str, int]]:
    """For each gold class, the classes predicted for the nodes with the same extent."""
    table: dict[str, dict[str, int]] = defaultdict(dict)
    for (wanted, found), count in scorer.confusion().items():
        if wanted:
            table[wanted][found or NO_NODE] = count
    return dict(sorted(table.items()))


def _describe(model: RSTModel, golds: Sequence[Sentence], classes: Classes) -> dict[str, Any]:
    known = {classes.get(label, label) for label in model.parser.labels}
    return {
        "model": str(model.config.name_or_path),
        "segmentation_rerankers": [reranker.config.scheme for reranker in model.segmentation_rerankers],
        "tree_rerankers": [reranker.config.scheme for reranker in model.tree_rerankers],
        "unknown_labels": sorted({classes.get(label, label) for label in labels_of(golds)} - known),
    }


def _sweep_step(predictor: Predictor, tasks: Mapping[str, Task]) -> dict[str, Any]:
    """One stage changes at a time: task c's trees stay over the EDUs that the usual k chose."""
    swept = {"a": segmentation_task(predictor, tasks["a"].golds, {})}
    for name in tasks.keys() & {"b", "c"}:
        task = tasks[name]
        swept[name] = Task.of(name, task.golds, task.classes, predictor.trees(task.picks["reranked"]))
    if "c" in tasks:
        swept["c_segmentation"] = segmentation_task(predictor, tasks["c"].golds, {})
    return {
        name: {pick: swept[name].scores(pick) for pick in ("oracle", "reranked")} for name in sorted(swept)
    }


def _calibration(predictor: Predictor, golds: Sequence[Sentence], classes: Classes) -> dict[str, Any]:
    model, results = predictor.model, {}
    levels = {"fine": {}, "coarse": classes} if label_classes(model.parser.labels) else {"fine": classes}
    for level, level_classes in levels.items():
        analyses = model.conclude(predictor.analyze(golds), replace(predictor.options, labels=level))
        pairs = Scorer(golds, [each.sentence for each in analyses], level_classes).pairs
        if scored := [
            (r.score, right) for pair in pairs for r, right in pair.outcomes() if r.score is not None
        ]:
            results[level] = calibration(scored)
    return results


def _label_embeddings(model: RSTModel) -> dict[str, list[float]]:
    """The input embedding of each bracket of the first tree reranker that writes relations."""
    for reranker in model.tree_rerankers:
        if reranker.config.scheme in ("r", "p"):
            tokens = reranker.config.label_tokens
            rows = reranker.embed(torch.tensor([*tokens.values()], device=reranker.device)).tolist()
            return {token: row for token, row in zip(tokens, rows, strict=True) if token[0] in "()"}
    return {}
