"""An evaluation as the paper presents one: a Markdown page, its pictures, and the figures as JSON."""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial

from matplotlib.figure import Figure

from lmgc_hf.evaluation.tables import Results, introduction, other_tables
from lmgc_hf.paper import figures
from lmgc_hf.paper.tables import paper_tables
from lmgc_hf.text.printing import Table, escape_markdown

Embeddings = Mapping[str, Sequence[float]]
PAGE, _RESULTS = "report.md", "results.json"
_PICTURES = ("relations", "confusion", "embeddings", "genres", "calibration")


def report_names(systems: int) -> list[str]:
    """Every file that a report on this many systems may have."""
    return [
        PAGE,
        _RESULTS,
        *(_picture_name(stem, number + 1) for number in range(systems) for stem in _PICTURES),
    ]


def report_files(
    results: Results, label_embeddings: Mapping[str, Embeddings]
) -> Iterator[tuple[str, str | bytes]]:
    """Each file's name and content. The figures come first, so that they are not lost if drawing fails."""
    yield _RESULTS, json.dumps(results, indent=2) + "\n"
    blocks = [
        "# Evaluation report",
        "\n".join(f"- {escape_markdown(line)}" for line in introduction(results)),
        "Tables and figures are numbered as in Zhang, Kamigaito and Okumura (2021). Every value was measured "
        "in this run; none is the paper's. `results.json` has them all.",
        *map(_table_block, paper_tables(results)),
    ]
    for number, (name, system) in enumerate(results["systems"].items(), 1):
        for stem, title, draw in _pictures(name, system, results, label_embeddings.get(name, {})):
            yield _picture_name(stem, number), figures.to_png(draw)
            blocks += [f"## {title}: {escape_markdown(name)}", f"![{title}]({_picture_name(stem, number)})"]
    blocks += map(_table_block, other_tables(results, by_genre=True))
    yield PAGE, "\n\n".join(blocks) + "\n"


def _picture_name(stem: str, system_number: int) -> str:
    return f"{stem}-{system_number}.png"  # A system's name is the user's, and need not be fit for a file.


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
