"""A document's diagrams as one SVG, as a self-contained HTML page, and as a notebook's output."""

from html import escape

from lmgc_hf.core.document import DocumentData
from lmgc_hf.documents.pictures.diagram import as_svg, draw_tree
from lmgc_hf.documents.pictures.outline import trees_html
from lmgc_hf.text.printable import printable, printable_edus

# A notebook saves its output, and a book's worth of diagrams would make it slow to open.
_NOTEBOOK_DIAGRAMS = 100


def format_svg(document: DocumentData) -> str:
    """The trees in reading order, wrapped into rows."""
    texts = printable_edus(document)
    return as_svg([draw_tree(root, texts, {}) for root in document.roots], _title(document)) + "\n"


def format_html(document: DocumentData) -> str:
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


def notebook_html(document: DocumentData) -> str:
    """The first diagrams, for a notebook's cell."""
    return trees_html(document, _NOTEBOOK_DIAGRAMS)


def _title(document: DocumentData) -> str:
    return printable(str(document.id)) or "Discourse trees"
