"""Writes an evaluation as the paper presents one: a Markdown page, its pictures, and the figures as JSON."""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path

from matplotlib.figure import Figure

from lmgc_hf.evaluation.reports import figures
from lmgc_hf.evaluation.reports.paper_tables import paper_tables
from lmgc_hf.evaluation.reports.tables import Results, introduction, other_tables
from lmgc_hf.files import write_atomically
from lmgc_hf.text.markdown import escape_markdown
from lmgc_hf.text.tables import Table

Embeddings = Mapping[str, Sequence[float]]


def write_report(folder: Path, results: Results, label_embeddings: Mapping[str, Embeddings]) -> Path:
    """Returns the page. The figures are saved first, so that nothing measured is lost if drawing fails."""
    write_atomically(folder / "results.json", json.dumps(results, indent=2) + "\n")
    blocks = [
        "# Evaluation report",
        "\n".join(f"- {escape_markdown(line)}" for line in introduction(results)),
        "Tables and figures are numbered as in Zhang, Kamigaito and Okumura (2021). Every value was measured "
        "in this run; none is the paper's. `results.json` has them all.",
        *map(_table_block, paper_tables(results)),
    ]
    for number, (name, system) in enumerate(results["systems"].items(), 1):
        for stem, title, draw in _pictures(name, system, results, label_embeddings.get(name, {})):
            # A system's name is the user's, and need not be fit for a file.
            picture = folder / f"{stem}-{number}.png"
            picture.write_bytes(figures.to_png(draw))
            blocks += [f"## {title}: {escape_markdown(name)}", f"![{title}]({picture.name})"]
    blocks += map(_table_block, other_tables(results, by_genre=True))
    write_atomically(folder / "report.md", "\n\n".join(blocks) + "\n")
    return folder / "report.md"


def _table_block(table: Table) -> str:
    if table.rows:
        return table.to_markdown()
    return f"## {escape_markdown(table.title)}\n\nNot measured. {escape_markdown(table.note)}"


def _pictures(
    name: str, system: Results, results: Results, embeddings: Embeddings
) -> Iterator[tuple[str, str, Callable[[], Figure]]]:
    if "relations" in system:
        draw = partial(figures.relation_figure, name, system["relations"], results["training_labels"])
        yield "relations", "Figure 4. F1 by relation", draw
        yield (
            "confusion",
            "Figure 5. Confusion matrix",
            partial(figures.confusion_figure, name, system["confusion"]),
        )
    if embeddings:
        yield "embeddings", "Figure 6. Label embeddings", partial(figures.embedding_figure, name, embeddings)
    if len(system["genres"]) > 1:
        yield "genres", "Scores by genre", partial(figures.genre_figure, name, system["genres"])
    if system.get("calibration"):
        yield "calibration", "Calibration", partial(figures.calibration_figure, name, system["calibration"])
