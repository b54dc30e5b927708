"""The tables that an evaluation prints, made from its results."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from lmgc_hf.text.printing import Table, printable

Results = Mapping[str, Any]
Columns = Mapping[str, str]  # From a metric's key to its heading.

SEGMENTATION_COLUMNS = {
    "segmentation_precision": "Precision",
    "segmentation_recall": "Recall",
    "segmentation": "F1",
}
TASK_NAMES = {"a": "segmentation", "b": "parsing from gold EDUs", "c": "parsing from predicted EDUs"}
_RIVALS = {"base": "no reranking", "base_parser": "base parser", "random": "random pick"}


def tree_columns(results: Results, prefix: str = "") -> dict[str, str]:
    """The columns of Parseval."""
    columns = {"span": "Span", "nuclearity": "Nuclearity", "relation": "Relation"}
    if results["has_fine_labels"]:
        columns |= {"relation": "Relation (coarse)", "relation_fine": "Relation (fine)"}
    return {prefix + metric: heading for metric, heading in columns.items()}


def cells(
    scores: Mapping[str, float], columns: Iterable[str], p_values: Mapping[str, float] | None = None
) -> list[str]:
    """Figures, marked where they are significant."""

    def mark(metric: str) -> str:
        p = (p_values or {}).get(metric, 1.0)
        return "†" if p < 0.01 else "‡" if p < 0.05 else ""

    return [f"{scores[metric]:.2f}{mark(metric)}" if metric in scores else "-" for metric in columns]


def marks_note(rival: str) -> str:
    """What the marks mean."""
    return f"† and ‡: better than {rival} at p < 0.01 and p < 0.05."


def reranks(system: Results, task: str) -> bool:
    """Whether the system has a reranker for this task."""
    kinds = {"a": ["segmentation"], "b": ["tree"], "c": ["segmentation", "tree"]}[task]
    return any(system[f"{kind}_rerankers"] for kind in kinds)


def shared_rows(label: list[str], rows_by_system: Mapping[str, list[str]]) -> Iterator[list[str]]:
    """One row for all systems that have the same figures, as those with the same base model do."""
    owners: dict[tuple[str, ...], list[str]] = {}
    for name, row in rows_by_system.items():
        owners.setdefault(tuple(row), []).append(name)
    for figures, names in owners.items():
        yield [label[0] if len(owners) == 1 else f"{label[0]} ({', '.join(names)})", *label[1:], *figures]


def task_table(results: Results, task: str, columns: Columns, title: str) -> Table:
    """The references and the systems in one task."""
    systems = {name: system["tasks"][task] for name, system in results["systems"].items()}
    has_base_parser = all("base_parser" in scores for scores in systems.values())
    references = {"oracle": "Oracle", "random": "Random pick"} | {
        "a": {"base": "Base segmenter"},
        "b": {"base": "Base parser"},
        "c": {"base": "No reranking", "base_parser": "Base parser"}
        if has_base_parser
        else {"base": "Base parser"},
    }[task]
    table = Table(f"{title} ({results['sentences'][task]:,} sentences)", ["", *columns.values()])
    for pick, label in references.items():
        table.rows += shared_rows(
            [label], {name: cells(each[pick], columns) for name, each in systems.items()}
        )
    rival = "baseline" if results["baseline"] else list(references)[-1]
    for name, scores in systems.items():
        if reranks(results["systems"][name], task):
            table.rows.append([name, *cells(scores["reranked"], columns, scores["p_values"].get(rival))])
    if any(cell.endswith(("†", "‡")) for row in table.rows for cell in row[1:]):
        table.note = marks_note(results["baseline"] or f"the {references[rival].lower()}") + " "
    if has_base_parser:
        owner = results["segment_with"] or "the system"
        table.note += f"All rows but 'No reranking' parse the EDUs that {owner} chose by reranking."
    return table


def task_tables(results: Results) -> dict[str, Table]:
    """The main table of each task."""
    trees = tree_columns(results)
    columns = {
        "a": SEGMENTATION_COLUMNS | {"disrpt": "DISRPT F1"},
        "b": trees,
        "c": {"segmentation": "Seg"} | trees,
    }
    metrics = {"a": "EDU boundaries inside sentences", "b": "RST-Parseval F1", "c": "RST-Parseval F1"}
    return {
        task: task_table(results, task, columns[task], f"Task {task}, {TASK_NAMES[task]}: {metrics[task]}")
        for task in results["sentences"]
    }


def original_parseval_tables(results: Results) -> Iterator[Table]:
    """The tree tasks by original Parseval."""
    columns = tree_columns(results, "original_") | {"original_full": "Full"}
    for task in sorted(results["sentences"].keys() - {"a"}):
        table = task_table(results, task, columns, f"Task {task}, {TASK_NAMES[task]}: original Parseval F1")
        table.note = "These scores are not tested for significance."
        yield table


def p_value_table(results: Results) -> Table:
    """Each system against each rival."""
    columns = {"segmentation": "Seg"} | tree_columns(results)
    title = f"p-values of reranking: one-sided paired bootstrap, {results['bootstrap_samples']:,} samples"
    table = Table(title, ["", "Task", "Against", *columns.values()], name_columns=3)
    for name, system in results["systems"].items():
        for task, scores in system["tasks"].items():
            for rival, p_values in scores["p_values"].items() if reranks(system, task) else ():
                # In task c, only the run without any reranking has other EDUs.
                shown = [
                    m for m in p_values if m != "segmentation" or task == "a" or rival in ("base", "baseline")
                ]
                figures = [f"{p_values[metric]:.4f}" if metric in shown else "-" for metric in columns]
                table.rows.append([name, task, _RIVALS.get(rival) or results["baseline"], *figures])
    return table


def genre_tables(results: Results) -> Iterator[Table]:
    """One for each system."""
    columns = [(task, "segmentation" if task == "a" else "relation") for task in results["sentences"]]
    picks = ("base", "reranked")
    for name, system in results["systems"].items():
        header = [f"{task}: {pick}" for task, _ in columns for pick in picks]
        note = "Segmentation F1 for task a, and RST-Parseval relation F1 by class for tasks b and c."
        table = Table(f"By genre: {name}", ["", "Sentences", *header], note=note)
        for genre, tasks in system["genres"].items():
            row = [genre or "(none)", f"{max(each['sentences'] for each in tasks.values()):,}"]
            for task, metric in columns:
                row += [cell for pick in picks for cell in cells(tasks.get(task, {}).get(pick, {}), [metric])]
            table.rows.append(row)
        yield table


def document_table(results: Results) -> Table:
    """Scores from running text."""
    columns = {"sentences": "Sentences", "segmentation": "Seg", "disrpt": "DISRPT F1"} | tree_columns(results)
    table = Table("Whole documents of running text: F1, and RST-Parseval F1", ["", *columns.values()])
    systems = {name: system for name, system in results["systems"].items() if "documents" in system}
    base_rows = {name: cells(system["documents"]["base"], columns) for name, system in systems.items()}
    table.rows += shared_rows(["No reranking"], base_rows)
    for name, system in systems.items():
        if reranks(system, "c"):
            table.rows.append([name, *cells(system["documents"]["reranked"], columns)])
    return table


def calibration_table(results: Results) -> Table:
    """How far ``score`` can be trusted."""
    header = ["", "Labels", "Relations", "Mean score", "Share right", "Expected calibration error"]
    table = Table("Calibration of 'score' in task c, over ten bins", header, name_columns=2)
    for name, system in results["systems"].items():
        for level, each in system.get("calibration", {}).items():
            figures = [f"{each[key]:.3f}" for key in ("mean_score", "accuracy", "expected_calibration_error")]
            table.rows.append([name, level, f"{each['relations']:,}", *figures])
    return table


def other_tables(results: Results, by_genre: bool) -> list[Table]:
    """Those that follow the three tasks, as far as the results have figures for them."""
    tables = [p_value_table(results), *original_parseval_tables(results)]
    tables += [
        document_table(results),
        calibration_table(results),
        *(genre_tables(results) if by_genre else ()),
    ]
    return [table for table in tables if table.rows]


def introduction(results: Results) -> list[str]:
    """What was evaluated on what, and anything that makes the figures misleading."""
    lines = [f"{results['corpus']}, {results['split']} split, {results['text']} text."]
    if results["max_words"]:
        lines.append(f"Only sentences of at most {results['max_words']:,} words.")
    if results["max_tokens"]:
        lines.append(f"Only sentences of at most {results['max_tokens']:,} words and punctuation marks.")
    lines += results["notes"]
    if results["max_sentences"]:
        lines.append(f"A random sample of at most {results['max_sentences']:,} sentences.")
    for name, system in results["systems"].items():
        source = f"the candidates in {system['candidates']}" if "candidates" in system else None
        lines.append(f"{name}: {system['model']}, with {source or 'k = ' + str(system['num_candidates'])}.")
        if unknown := system["unknown_labels"]:
            lines.append(f"{name} cannot predict {len(unknown)} of the gold relations: {', '.join(unknown)}.")
    return lines


_CONDITIONS = {
    "gold_edus": "Gold EDUs",
    "raw_text": "Raw text",
    "gold_edus_unbroken": "Gold EDUs, no paragraphs",
    "raw_text_unbroken": "Raw text, no paragraphs",
}
_NODES = {"all": "Whole trees", "above_sentence": "Nodes above the sentence"}


def document_tables(results: Mapping[str, Any]) -> str:
    """A line on the data, and then the tables."""
    systems, skipped = results["systems"], results["skipped_forests"]
    opening = f"{results['corpus']}, {results['split']}: {results['documents']} documents."
    opening += f" Left out {skipped} whose annotation is not one tree." if skipped else ""
    opening = " ".join([opening, *results["notes"]])
    tables = [
        *(_parseval(systems, nodes) for nodes in _NODES),
        _segmentation(systems),
        _trust(systems),
        _central_units(systems),
        _genres(systems),
        _gains(results),
    ]
    return "\n\n".join([printable(opening), *(table.to_text() for table in tables if table.rows)])


def _parseval(systems: Mapping[str, Any], nodes: str) -> Table:
    header = ["System", "Input", "Labels", "Span", "Nuclearity", "Relation", "Full"]
    rows = [
        [name, title, level, *(f"{score:.2f}" for score in scores[nodes].values())]
        for name, system in systems.items()
        for condition, title in _CONDITIONS.items()
        for level, scores in system[condition].items()
    ]
    return Table(f"{_NODES[nodes]}: original Parseval F1", header, rows, name_columns=3)


def _segmentation(systems: Mapping[str, Any]) -> Table:
    rows = [
        [name, _CONDITIONS[condition], f"{score:.2f}"]
        for name, system in systems.items()
        for condition, score in system["segmentation"].items()
    ]
    return Table("All EDU boundaries, between sentences too", ["System", "Input", "F1"], rows, name_columns=2)


def _trust(systems: Mapping[str, Any]) -> Table:
    rows, errors = [], []
    for name, system in systems.items():
        for level, scores in system["raw_text"].items():
            links = scores["links"]
            rows += [
                [name, level, *(f"{value:.1f}" for value in row.values())] for row in links["by_min_score"]
            ]
            if (error := links["calibration_error"]) is not None:
                errors.append(f"{error:.1f} for {name}, {level}")
    note = (
        "A link is right when both its halves, its nuclearity and its label are. Coverage is the share of "
        "links that min_score keeps. Expected calibration error, in points: "
        f"{'; '.join(errors) or 'none, without scores'}."
    )
    header = ["System", "Labels", "min_score", "Coverage", "Precision"]
    return Table("Links between sentences, from raw text", header, rows, note, name_columns=2)


def _central_units(systems: Mapping[str, Any]) -> Table:
    header = ["System", "Right", "First EDU", "First EDU after the title", "Mean central_score"]
    rows = [
        [name, *("-" if value is None else f"{value:.1f}" for value in system["central_unit"].values())]
        for name, system in systems.items()
    ]
    return Table("The central unit from raw text, in percent of the documents", header, rows)


def _genres(systems: Mapping[str, Any]) -> Table:
    rows = [
        [
            name,
            genre,
            *(
                f"{system[condition]['coarse']['genres'][genre]:.2f}"
                for condition in ("gold_edus", "raw_text")
            ),
        ]
        for name, system in systems.items()
        for genre in system["raw_text"]["coarse"].get("genres", ())
    ]
    return Table(
        "Full by genre, coarse labels", ["System", "Genre", "Gold EDUs", "Raw text"], rows, name_columns=2
    )


def _gains(results: Mapping[str, Any]) -> Table:
    rows = [
        [name, _CONDITIONS[condition], f"{p_value:.4f}"]
        for name, system in results["systems"].items()
        for condition, p_value in system.get("p_values", {}).items()
    ]
    note = "A paired bootstrap over documents, of Full with coarse labels."
    return Table(
        f"Is it better than {results['baseline']}?", ["System", "Input", "p"], rows, note, name_columns=2
    )
