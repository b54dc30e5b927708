"""A document's diagrams as one SVG, as a self-contained HTML page, and as a notebook's output."""

from html import escape

from lmgc_hf.core.document import DocumentData
from lmgc_hf.documents.pictures.diagram import Diagram, draw_tree
from lmgc_hf.text.printable import printable, printable_edus

_PAGE_WIDTH, _MARGIN = 1100, 14
# A notebook saves its output, and a book's worth of diagrams would make it slow to open.
_NOTEBOOK_TREES = 100


def format_svg(document: DocumentData) -> str:
    """The trees in reading order, wrapped into rows."""
    texts = printable_edus(document)
    return _svg([draw_tree(root, texts) for root in document.roots], _title(document)) + "\n"


def format_html(document: DocumentData) -> str:
    """A page that refers to no other file."""
    title = escape(_title(document))
    return f"""<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{title}</title>
</head>
<body style="margin:16px;background:#fff;color:#1f2328;font-family:Helvetica,Arial,sans-serif">
<h1 style="margin:{_MARGIN}px;font-size:18px;overflow-wrap:anywhere">{title}</h1>
{_figures(document, len(document.roots), "")}
</body>
</html>
"""


def notebook_html(document: DocumentData) -> str:
    """The first trees, for a notebook's cell."""
    figures = _figures(document, _NOTEBOOK_TREES, "max-width:100%;overflow-x:auto")
    if len(document.roots) <= _NOTEBOOK_TREES:
        return figures
    note = f"The first {_NOTEBOOK_TREES} of {len(document.roots):,} trees. For all, write an .html file."
    return f"{figures}\n<p>{note}</p>"


def _figures(document: DocumentData, count: int, style: str) -> str:
    if not document.roots:
        return "<p>This document has no text.</p>"
    texts = printable_edus(document)
    figures = "\n".join(
        f'<div style="{style}">{_svg([draw_tree(root, texts)], f"EDUs {root.start + 1} to {root.end}")}</div>'
        for root in document.roots[:count]
    )
    # The classes keep MathJax from reading the text between two dollar signs as a formula.
    return (
        '<div class="tex2jax_ignore mathjax_ignore" style="display:flex;flex-wrap:wrap;background:#fff">\n'
        f"{figures}\n</div>"
    )


def _svg(diagrams: list[Diagram], description: str) -> str:
    groups = []
    x = y = width = height = _MARGIN
    for diagram in diagrams:
        if x > _MARGIN and x + diagram.width > _PAGE_WIDTH:
            x, y = _MARGIN, height + _MARGIN
        groups.append(f'<g transform="translate({x} {y})">\n{diagram.shapes}\n</g>')
        width = max(width, x + diagram.width + _MARGIN)
        height = max(height, y + diagram.height + _MARGIN)
        x += diagram.width + 2 * _MARGIN
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
            f'viewBox="0 0 {width} {height}" aria-label="{escape(description)}" style="max-width:none" '
            'font-family="Helvetica, Arial, sans-serif" text-anchor="middle">',
            f'<rect width="{width}" height="{height}" fill="#fff"/>',
            *groups,
            "</svg>",
        ]
    )


def _title(document: DocumentData) -> str:
    return printable(str(document.id)) or "Discourse trees"
