"""A document's trees as one SVG, and as HTML that fits the window.

In HTML a small tree is a diagram, and a large one an outline of diagrams. An outline folds by the browser's
own ``<details>``, so the page needs no script.
"""

from collections.abc import Iterator, Mapping, Sequence
from html import escape

from lmgc_hf.document import Document
from lmgc_hf.document.nuclei import central_indices
from lmgc_hf.document.signals import MARKER, Signal
from lmgc_hf.document.trees import SPAN, Node
from lmgc_hf.formats.diagram import (
    MARKER_COLOUR,
    SIGNAL_COLOUR,
    Diagram,
    Mark,
    as_svg,
    draw_tree,
    is_right_to_left,
)
from lmgc_hf.formats.highlights import Highlights, highlights_of, listed, runs, signal_note
from lmgc_hf.formats.losses import printable_edus
from lmgc_hf.text.printing import printable


def relation_name(node: Node) -> str:
    """With several satellites, their relations are listed in text order."""
    labels: list[str] = []
    for child in node.children:
        if child.label and child.label != SPAN and (child.role == "S" or child.label not in labels):
            labels.append(child.label)
    return printable(", ".join(labels)) or SPAN


def gist(node: Node, texts: Sequence[str]) -> str:
    """What a folded node shows in place of its text."""
    return " ".join(texts[index] for index in central_indices(node))


_DIAGRAM_SHARE = 0.7  # Of the width. Inside an outline, the indent takes the rest.
_MOST_EDUS = 12  # More never fit, so they are not laid out to find that out.
_DEEPEST_INDENT = 30
_DEEPEST_FOLD = 200  # Browsers flatten a page that nests 512 deep.
_STYLE = """<style>
.lmgc{display:flex;flex-wrap:wrap;background:#fff;color:#1f2328;font:13px/1.5 Helvetica,Arial,sans-serif}
.lmgc *{box-sizing:border-box;min-width:0;color:inherit;overflow-wrap:anywhere}
.lmgc svg{display:block;max-width:100%;height:auto;direction:ltr}.lmgc[dir=rtl] svg{margin-left:auto}
.lmgc>details{flex:100%;margin:8px 14px}
.lmgc .part{margin-top:5px;margin-inline-start:2px;padding-inline-start:min(10px,.6vw);
border-inline-start:2px solid #d1d9e0}
.lmgc .part.satellite{border-color:#b3261e}.lmgc .part.member{border-color:#0b5cad}
.lmgc .part.flush{margin-inline:0;padding:0;border:0}
.lmgc :is(b,small,q){unicode-bidi:plaintext}
.lmgc summary{cursor:pointer;display:list-item}.lmgc summary:hover{background:#f3f5f7}
.lmgc .satellite>*>b{color:#b3261e}.lmgc .member>*>b{color:#0b5cad}
.lmgc small{color:#59636e;font-size:12px}.lmgc p{margin:0}
.lmgc details[open]>summary>q{display:none}
</style>"""


def trees_html(
    document: Document,
    most_diagrams: int | None = None,
    marks: Mapping[Node, Mark] | None = None,
    width: int = 1250,
) -> str:
    """All the trees, or as much of them as ``most_diagrams`` can show, laid out for ``width`` pixels."""
    if not document.roots:
        return "<p>This document has no text.</p>"
    texts, pieces, drawn, shown, note = printable_edus(document), [], 0, 0, ""
    highlights = highlights_of(document)
    for piece, last_edu in (
        piece for root in document.roots for piece in _pieces(root, texts, marks or {}, highlights, width)
    ):
        if drawn != most_diagrams or piece == "</details>":
            pieces.append(piece)
            drawn, shown = drawn + bool(last_edu), last_edu or shown
        elif piece.startswith("<details"):
            pieces.append("<details hidden>")
    if shown < len(texts):
        note = f"\n<p>The first {shown:,} of {len(texts):,} EDUs. For all, write an .html file.</p>"
    # The last two classes keep MathJax from reading the text between two dollar signs as a formula.
    body = "\n".join(pieces)
    direction = ' dir="rtl"' if is_right_to_left(document.text) else ""
    return f'{_STYLE}\n<div class="lmgc tex2jax_ignore mathjax_ignore"{direction}>\n{body}\n</div>{note}'


def _pieces(
    root: Node, texts: list[str], marks: Mapping[Node, Mark], highlights: Highlights, width: int
) -> Iterator[tuple[str, int]]:
    """Each piece of HTML, with the number of the last EDU that it draws, or 0."""
    pending: list[tuple[Node, Node | None, int] | None] = [(root, None, 0)]
    while pending:
        if (entry := pending.pop()) is None:
            yield "</details>", 0
            continue
        node, parent, depth = entry
        kind, caption = _role(node, parent) if parent else ("", "")
        extent = numbers = f"EDUs {node.start + 1}–{node.end}" if node.children else f"EDU {node.end}"
        if mark := marks.get(node):
            note = escape(printable(mark.note))
            numbers = f'<mark style="background:{mark.colour}" title="{note}">{extent}</mark>'
        if parent and not node.children:
            words = "".join(
                _words(*run) for run in runs(texts[node.start], iter(highlights.get(node.start, ())))
            )
            text = f"<small>{numbers}</small> <bdi>{words}</bdi>"
            yield f'<div class="part {kind}"><p>{caption} {text}</p></div>', node.end
        elif diagram := _fitting_diagram(
            node, texts, marks, highlights, width * _DIAGRAM_SHARE if parent else width
        ):
            opening = f'<div class="part {kind}"><p>{caption}</p>' if parent else "<div>"
            yield f"{opening}{as_svg([diagram], extent)}</div>", node.end
        else:
            # The rest of a list stands in line with its first member, or a long one would run off the page.
            is_last_member = kind == "member" and parent and node is parent.children[-1]
            goes_on = is_last_member and relation_name(node) == node.label
            classes = (
                parent and f' class="part {kind}{" flush" if goes_on or depth > _DEEPEST_INDENT else ""}"'
            )
            summary = f"{caption} <small>{numbers}</small> <q>{escape(gist(node, texts))}</q>"
            yield f"<details open{classes or ''}><summary>{summary}</summary>", 0
            if depth < _DEEPEST_FOLD:
                pending.append(None)
            else:
                yield "</details>", 0
            pending += [(child, node, depth + 1) for child in reversed(node.children)]


def _words(words: str, signal: Signal | None) -> str:
    if signal is None:
        return escape(words)
    colour = MARKER_COLOUR if signal.type == MARKER else SIGNAL_COLOUR
    return (
        f'<u class="signal" style="color:{colour}" title="{escape(signal_note(signal))}">{escape(words)}</u>'
    )


def _role(node: Node, parent: Node) -> tuple[str, str]:
    """The node's class, and a caption that says what it is to its neighbours."""
    score = "" if parent.score is None else f" <small>{parent.score:.2f}</small>"
    score += f" <small>{escape(listed(node.signals))}</small>" if node.signals else ""
    label = escape(printable(node.label or ""))
    nuclei = [child for child in parent.children if child.role == "N"]
    if node.role == "S":
        return "satellite", f"<b>{'↑' if node.start > nuclei[0].start else '↓'} {label}</b>{score}"
    return ("member", f"<b>{label}</b>{score}") if len(nuclei) > 1 else ("nucleus", "<small>nucleus</small>")


def _fitting_diagram(
    node: Node, texts: list[str], marks: Mapping[Node, Mark], highlights: Highlights, widest: float
) -> Diagram | None:
    diagram = draw_tree(node, texts, marks, highlights) if node.end - node.start <= _MOST_EDUS else None
    return diagram if diagram and diagram.width <= widest else None


def format_svg(document: Document) -> str:
    """The trees in reading order, wrapped into rows."""
    texts, highlights = printable_edus(document), highlights_of(document)
    return (
        as_svg([draw_tree(root, texts, {}, highlights) for root in document.roots], _title(document)) + "\n"
    )


def format_html(document: Document) -> str:
    """A page that refers to no other file."""
    return html_page(_title(document), trees_html(document))


def html_page(title: str, body: str) -> str:
    """A whole page around ``body``, which is HTML already."""
    return f"""<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{escape(title)}</title>
</head>
<body style="margin:16px;background:#fff;color:#1f2328;font-family:Helvetica,Arial,sans-serif">
<h1 style="margin:14px;font-size:18px;overflow-wrap:anywhere">{escape(title)}</h1>
{body}
</body>
</html>
"""


def _title(document: Document) -> str:
    return printable(str(document.id)) or "Discourse trees"
