"""Every figure of an evaluation in one JSON-ready dict, from which all tables and pictures are made."""

from collections.abc import Mapping
from typing import Any

from lmgc_hf.evaluation import breakdowns
from lmgc_hf.evaluation.systems import Plan, System
from lmgc_hf.scoring.statistics import paired_bootstrap

_TESTED_METRICS = ("segmentation", "span", "nuclearity", "relation", "relation_fine")


def gather_results(systems: Mapping[str, System], plan: Plan) -> dict[str, Any]:
    """The scores, breakdowns and p-values of these systems."""
    results = {}
    for name, system in systems.items():
        results[name] = {
            **system.details,
            "tasks": {key: _task_results(name, key, systems, plan) for key in system.tasks},
            "genres": breakdowns.by_genre(system.tasks),
        }
        if task := system.tasks.get("b"):
            results[name]["relations"] = {
                pick: breakdowns.by_relation(task, pick) for pick in ("base", "reranked")
            }
            results[name]["confusion"] = breakdowns.confusion(task, "reranked")
    tasks = next(iter(systems.values())).tasks
    return {
        "sentences": {key: len(task.rows) for key, task in tasks.items()},
        "has_fine_labels": any(task.classes for system in systems.values() for task in system.tasks.values()),
        "baseline": plan.baseline,
        "segment_with": plan.segment_with,
        "bootstrap_samples": plan.bootstrap_samples,
        "systems": results,
    }


def _task_results(name: str, key: str, systems: Mapping[str, System], plan: Plan) -> dict[str, Any]:
    task, first = systems[name].tasks[key], next(iter(systems))

    def p_values(pick: str, rival_system: str, rival_pick: str) -> dict[str, float]:
        ours, theirs = task.counts(pick), systems[rival_system].tasks[key].counts(rival_pick)
        return {
            metric: paired_bootstrap(
                [each[metric] for each in ours], [each[metric] for each in theirs], plan.bootstrap_samples
            )
            for metric in _TESTED_METRICS
            if metric in ours[0]
        }

    results: dict[str, Any] = {pick: task.scores(pick) for pick in task.picks}
    tests: dict[str, dict[str, float]] = {
        pick: p_values("reranked", name, pick)
        for pick in ("base", "base_parser", "random")
        if pick in results
    }
    if plan.baseline not in (None, name):
        tests["baseline"] = p_values("reranked", plan.baseline, "reranked")
    results["p_values"] = tests
    if name != first:
        results["base_p_values"] = p_values("base", first, "base")
    return results
