"""A comparison as tables, and as a page with both trees."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from html import escape
from itertools import pairwise
from typing import Any

from lmgc_hf.document.trees import build_forest
from lmgc_hf.formats.diagram import Mark
from lmgc_hf.formats.pages import html_page, trees_html
from lmgc_hf.scoring.agreement import METRICS, Labels, shared_nodes
from lmgc_hf.scoring.pairs import Annotation, Sides
from lmgc_hf.scoring.signals import SIGNAL_METRICS
from lmgc_hf.text.printing import Table, printable

_MOST_CONFUSIONS = 10
_ONLY_HERE, _OTHER_RELATION = "#ffc9c2", "#ffe98a"
_COLUMN_WIDTH = 680


def comparison_text(result: Mapping[str, Any]) -> str:
    """The scores, what they leave out, and the most confused relations."""
    scores, *others = (table.to_text() for table in _tables(result))
    return "\n\n".join(["\n".join([scores, *map(printable, result["notes"])]), *others]) + "\n"


def comparison_page(result: Mapping[str, Any], pairs: Sequence[Sides], labels: Labels) -> str:
    """The tables, and then each pair's binary trees side by side, with their differences marked."""
    blocks = [
        f'<pre style="margin:14px;overflow-x:auto">{escape(comparison_text(result))}</pre>',
        '<p style="margin:14px">',
        f'<mark style="background:{_ONLY_HERE}">Only this side has the EDU or span.</mark>',
        f'<mark style="background:{_OTHER_RELATION}">The relation or nuclearity differs.</mark>',
        "Point at a mark for the details.</p>",
    ]
    for first, second in pairs:
        sides = _side("A", first, second, labels) + _side("B", second, first, labels)
        blocks.append(f'<div style="display:flex;flex-wrap:wrap;border-top:1px solid #d1d9e0">{sides}</div>')
    return html_page("Two annotations compared", "\n".join(blocks))


def _tables(result: Mapping[str, Any]) -> Iterator[Table]:
    title = f"{len(result['documents']):,} document(s): EDU boundaries, and original Parseval"
    note = "Kappa is Cohen's, over the spans that both sides have."
    scores = Table(title, ["", "F1", "Kappa", "In A", "In B", "In both"], note=note)
    for name in METRICS:
        counts, kappa = result["counts"][name], result["kappa"].get(name)
        f1 = f"{result[name]:.2f}" if result[name] is not None else "-"
        sizes = (f"{count:,}" if result[name] is not None else "-" for count in counts.values())
        figures = [f1, "-" if kappa is None else f"{kappa:.2f}", *sizes]
        scores.rows.append([name.capitalize(), *figures])
    yield scores
    if signals := result.get("signals"):
        rows = [
            [name.capitalize(), "-" if signals[name] is None else f"{signals[name]:.2f}"]
            for name in SIGNAL_METRICS
        ]
        title = f"Signals, in the {signals['documents']:,} document(s) that have them on both sides"
        yield Table(title, ["", "F1"], rows, "These metrics are this package's own.")
    if rows := [
        [each["a"], each["b"], f"{each['count']:,}"] for each in result["confusions"][:_MOST_CONFUSIONS]
    ]:
        yield Table("Most confused relations", ["In A", "In B", "Spans"], rows, name_columns=2)


def _side(letter: str, own: Annotation, other: Annotation, labels: Labels) -> str:
    binary = [replace(relation, flat=False) for relation in own.document.relations()]
    document = replace(own.document, roots=build_forest(binary, len(own.document.edus)))
    ours, theirs = shared_nodes(own, other, labels.classes), shared_nodes(other, own, labels.classes)
    their_edus, marks = set(pairwise(other.analysis.edges)), {}
    for node in document.nodes():
        extent = own.analysis.extent(node.start, node.end)
        if node.children and extent not in ours:
            continue
        if extent not in (theirs if node.children else their_edus):
            marks[node] = Mark(_ONLY_HERE, f"Only {letter} has this {'span' if node.children else 'EDU'}.")
        elif node.children and _differ(ours[extent], theirs[extent], labels):
            marks[node] = Mark(
                _OTHER_RELATION, "Here {} {}; on the other side {} {}.".format(*ours[extent], *theirs[extent])
            )
    heading = f'<h2 style="margin:14px;font-size:14px">{letter}: {escape(printable(own.place))}</h2>'
    trees = trees_html(document, marks=marks, width=_COLUMN_WIDTH)
    return f'<div style="flex:1 1 420px;min-width:0;overflow-wrap:anywhere">{heading}{trees}</div>'


def _differ(ours: tuple[str, str], theirs: tuple[str, str], labels: Labels) -> bool:
    is_scored = labels.level and labels.one_sided.isdisjoint((ours[1], theirs[1]))
    return ours != theirs if is_scored else ours[0] != theirs[0]
