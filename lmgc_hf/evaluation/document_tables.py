"""The results of ``lmgc evaluate --scope document`` as text."""

from collections.abc import Mapping
from typing import Any

from lmgc_hf.text.printing import Table, printable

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
