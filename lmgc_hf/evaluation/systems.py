"""Runs named systems on the same sentences."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import torch

from lmgc_hf.data.rows import Row, row_to_sentence, task_rows
from lmgc_hf.document.sentence import Candidate, Sentence
from lmgc_hf.evaluation import breakdowns
from lmgc_hf.evaluation.own_candidates import CandidateFile
from lmgc_hf.evaluation.predictor import Predictor, Ranking
from lmgc_hf.evaluation.raw_documents import score_documents
from lmgc_hf.evaluation.tasks import Task, gold_labels, label_classes, run_tasks
from lmgc_hf.models.options import Options
from lmgc_hf.models.rst import RSTModel
from lmgc_hf.scoring.statistics import calibration

Loaders = Mapping[str, Callable[[], Any]]  # Each system's name, and a function that loads its pipeline.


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


def run_systems(loaders: Loaders, rows: Sequence[Row], labels: set[str], plan: Plan) -> dict[str, System]:
    """Loads each pipeline in turn, so that only one is in memory. ``labels`` are the whole corpus's."""
    systems: dict[str, System] = {}
    edus = None
    for name in sorted(loaders, key=lambda name: name != plan.segment_with):
        systems[name] = _run_system(loaders[name](), rows, labels, plan, edus)
        if name == plan.segment_with and "c" in systems[name].tasks:
            edus = systems[name].tasks["c"].picks["reranked"]
    return {name: systems[name] for name in loaders}


def rerank_with_systems(
    loaders: Loaders,
    rows: Sequence[Row],
    labels: set[str],
    candidates: CandidateFile,
    keep: Callable[[Mapping[str, Sequence[Candidate]]], None] | None = None,
) -> dict[str, System]:
    """Like ``run_systems``, with another parser's candidates in place of the base models'.

    Args:
        keep: Takes all of the file's sentences, reranked.
    """
    task = candidates.task_for(rows)
    scored_rows = task_rows(rows, task)
    ids = list(candidates.groups) if keep else [row["id"] for row in scored_rows]
    systems = {}
    for name, load in loaders.items():
        model = load().model
        ranked = candidates.rerank(model, ids)
        if keep:
            keep(ranked)
        classes = label_classes(labels, model.parser.labels)
        rankings = [Ranking.of(ranked[row["id"]]) for row in scored_rows]
        details = {"candidates": str(candidates.path), **_describe_model(model, scored_rows, classes)}
        systems[name] = System(
            {task: Task.of(task, scored_rows, classes, rankings)},
            details,
            _label_embeddings(model.tree_rerankers),
        )
    return systems


def _describe_model(model: RSTModel, rows: Sequence[Row], classes: Mapping[str, str]) -> dict[str, Any]:
    known = {classes.get(label, label) for label in model.parser.labels}
    return {
        "model": str(model.config.name_or_path),
        "segmentation_rerankers": _schemes(model.segmentation_rerankers),
        "tree_rerankers": _schemes(model.tree_rerankers),
        "unknown_labels": sorted({classes.get(label, label) for label in gold_labels(rows)} - known),
    }


def _schemes(rerankers: Iterable[Any]) -> list[str]:
    return [reranker.config.scheme for reranker in rerankers]


def _run_system(
    pipeline: Any, rows: Sequence[Row], labels: set[str], plan: Plan, edus: Sequence[Sentence] | None
) -> System:
    model = pipeline.model
    predictor = Predictor(model, Options(num_candidates=plan.num_candidates, quantize=plan.quantize))
    classes = label_classes(labels, model.parser.labels)
    tasks = run_tasks(predictor, rows, classes, edus=edus)
    details = {"num_candidates": predictor.k, **_describe_model(model, rows, classes)}
    if plan.sweep:
        details["sweep"] = {str(k): _sweep_step(predictor, tasks, classes, k) for k in plan.sweep}
    if plan.documents:

        def scores(rerank: bool) -> dict[str, float]:
            options = {"rerank": rerank, "num_candidates": predictor.k, "quantize": plan.quantize}
            return score_documents(lambda texts: pipeline(texts, **options), rows, classes)

        has_rerankers = details["segmentation_rerankers"] or details["tree_rerankers"]
        base = scores(rerank=False)
        details["documents"] = {"base": base, "reranked": scores(rerank=True) if has_rerankers else base}
    if plan.calibration:
        details["calibration"] = _calibration(predictor, task_rows(rows, "c"), classes)
    return System(tasks, details, _label_embeddings(model.tree_rerankers))


def _sweep_step(
    predictor: Predictor, tasks: Mapping[str, Task], classes: Mapping[str, str], k: int
) -> dict[str, Any]:
    """One stage changes at a time: task c's trees stay over the EDUs that the usual k chose."""
    rows = tasks["a"].rows
    swept = {"a": Task.of("a", rows, classes, predictor.segment(rows, k))}
    for name in tasks.keys() & {"b", "c"}:
        task = tasks[name]
        swept[name] = Task.of(name, task.rows, classes, predictor.parse(task.picks["reranked"], k))
    if "c" in tasks:
        rows = tasks["c"].rows
        swept["c_segmentation"] = Task.of("a", rows, classes, predictor.segment(rows, k))
    return {
        name: {pick: swept[name].scores(pick) for pick in ("oracle", "reranked")} for name in sorted(swept)
    }


def _calibration(predictor: Predictor, rows: Sequence[Row], classes: Mapping[str, str]) -> dict[str, Any]:
    golds = list(map(row_to_sentence, rows))
    levels = (
        {"fine": {}, "coarse": classes} if label_classes(predictor.model.parser.labels) else {"fine": classes}
    )
    outcomes = {
        level: breakdowns.relation_outcomes(golds, predictor.analyze(rows, level), level_classes)
        for level, level_classes in levels.items()
    }
    return {level: calibration(each) for level, each in outcomes.items() if each}


def _label_embeddings(rerankers: Iterable[Any]) -> dict[str, list[float]]:
    """The input embedding of each bracket of the first tree reranker that writes relations."""
    for reranker in rerankers:
        if reranker.config.scheme in ("r", "p"):
            tokens = reranker.config.label_tokens
            rows = reranker.embed(torch.tensor([*tokens.values()], device=reranker.device)).tolist()
            return {token: row for token, row in zip(tokens, rows, strict=True) if token[0] in "()"}
    return {}
