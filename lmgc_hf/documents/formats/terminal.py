"""Trees drawn with characters, for reading in a terminal."""

from collections.abc import Iterator

from lmgc_hf.core.document import DocumentData
from lmgc_hf.core.trees import SPAN, Node
from lmgc_hf.text.printable import printable, printable_edus

# Levels beyond this many characters are not indented further, or output would be quadratic in depth.
_MAX_INDENT = 180


def format_tree(document: DocumentData) -> str:
    """A line a node, and a blank line between trees."""
    texts = printable_edus(document)
    return "\n".join("".join(_lines(root, texts)) for root in document.roots)


def _lines(root: Node, texts: list[str]) -> Iterator[str]:
    pending = [(root, "", "")]
    while pending:
        node, branch, indent = pending.pop()
        role = f"{node.role} " if node.role else ""
        yield f"{branch}{role}{_relation(node) if node.children else texts[node.start]}\n"
        for child in reversed(node.children):
            fork, rail = ("└─ ", "   ") if child is node.children[-1] else ("├─ ", "│  ")
            pending.append((child, indent + fork, indent + rail if len(indent) < _MAX_INDENT else indent))


def _relation(node: Node) -> str:
    """With several satellites, their relations are listed in text order."""
    labels: list[str] = []
    for child in node.children:
        if child.label and child.label != SPAN and (child.role == "S" or child.label not in labels):
            labels.append(child.label)
    name = printable(", ".join(labels)) or SPAN
    return f"[{name}]" if node.score is None else f"[{name} {node.score:.2f}]"
