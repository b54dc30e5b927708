"""The tables of the LMGC paper, under its numbers, filled with an evaluation's results."""

import re
from collections.abc import Iterator
from dataclasses import replace

from lmgc_hf.evaluation.tables import (
    SEGMENTATION_COLUMNS,
    Columns,
    Results,
    cells,
    marks_note,
    reranks,
    shared_rows,
    task_table,
    task_tables,
    tree_columns,
)
from lmgc_hf.text.printing import Table

_TRAINED_WITH_K = re.compile(r"(?P<family>.+)@(?P<k>\d+)")


def paper_tables(results: Results) -> list[Table]:
    """A table that these systems cannot fill has no rows, and a note that says what it needs."""
    trees, main = tree_columns(results), task_tables(results)
    numbered = {{"a": 2, "b": 3, "c": 4}[task]: table for task, table in main.items()}
    if "a" in main:
        numbered[7] = _base_models(results, "a", SEGMENTATION_COLUMNS, "Base segmenters")
        numbered[12] = _training_sweep(results, "a", SEGMENTATION_COLUMNS)
    if "b" in main:
        numbered[5] = _scheme_p(results, trees)
        numbered[8] = _base_models(results, "b", trees, "Base parsers")
        numbered[14] = _training_sweep(results, "b", trees)
    numbered |= dict(_prediction_sweeps(results, trees))
    return [
        replace(table, title=f"Table {number}. {table.title}") for number, table in sorted(numbered.items())
    ]


def sweep_tables(results: Results) -> list[Table]:
    """Scores by k at prediction."""
    return [table for _, table in _prediction_sweeps(results, tree_columns(results)) if table.rows]


def _scheme_p(results: Results, columns: Columns) -> Table:
    title = "Task b, rerankers that write nuclearity and relation in one label"
    systems = {name: system for name, system in results["systems"].items() if "p" in system["tree_rerankers"]}
    if not systems:
        return Table(title, [], note="It needs a system whose tree reranker has scheme p.")
    return task_table({**results, "systems": systems}, "b", columns, title)


def _base_models(results: Results, task: str, columns: Columns, title: str) -> Table:
    scores = {name: system["tasks"][task] for name, system in results["systems"].items()}
    rows = {name: cells(each["base"], columns, each.get("base_p_values")) for name, each in scores.items()}
    table = Table(f"{title}, task {task}", ["", *columns.values()], list(shared_rows(["Base model"], rows)))
    return replace(table, note=marks_note("the first row")) if len(table.rows) > 1 else table


def _training_sweep(results: Results, task: str, columns: Columns) -> Table:
    table = Table(f"Task {task}, by k in training", ["", "k", *columns.values()])
    runs = [
        (match["family"], int(match["k"]), system["tasks"][task]["reranked"])
        for name, system in results["systems"].items()
        if (match := _TRAINED_WITH_K.fullmatch(name)) and reranks(system, task)
    ]
    table.rows = [
        [family, str(k), *cells(scores, columns)]
        for family, k, scores in sorted(runs, key=lambda run: run[:2])
    ]
    return (
        table
        if runs
        else replace(table, note="It needs systems named NAME@K, each trained with K candidates.")
    )


def _prediction_sweeps(results: Results, trees: Columns) -> Iterator[tuple[int, Table]]:
    for number, key, stage, columns, title in (
        (13, "a", "a", SEGMENTATION_COLUMNS, "Task a, by the number of segmentations"),
        (15, "b", "b", trees, "Task b, by the number of trees"),
        (16, "c_segmentation", "a", SEGMENTATION_COLUMNS, "Task c, by the number of segmentations"),
        (17, "c", "b", trees, "Task c, by the number of trees"),
    ):
        table = Table(f"{title} at prediction", ["", "k", *columns.values()])
        sweeps = {
            name: {k: step[key] for k, step in system.get("sweep", {}).items() if key in step}
            for name, system in results["systems"].items()
        }
        for k in next(iter(sweeps.values())):
            oracles = {name: cells(sweep[k]["oracle"], columns) for name, sweep in sweeps.items()}
            table.rows += shared_rows(["Oracle", k], oracles)
        for name, sweep in sweeps.items():
            if reranks(results["systems"][name], stage):
                table.rows += [[name, k, *cells(step["reranked"], columns)] for k, step in sweep.items()]
        yield (
            number,
            table if table.rows else replace(table, note="It needs --sweep, and sentences of this task."),
        )
