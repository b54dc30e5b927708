"""Trees drawn with characters, for reading in a terminal."""

from collections.abc import Iterator

from wcwidth import wrap

from lmgc_hf.document import Document
from lmgc_hf.document.trees import Node
from lmgc_hf.formats.highlights import highlights_of, listed, quoted, runs
from lmgc_hf.formats.losses import printable_edus
from lmgc_hf.formats.pages import gist, relation_name

_NARROWEST = 40
# Indenting without end would make the output quadratic in the depth.
_WIDEST_INDENT = 180


def format_tree(document: Document, width: int | None = None, depth: int | None = None) -> str:
    """A line a node, and a blank line between trees.

    Args:
        width: Wrap the lines to this many columns.
        depth: Fold each subtree that lies this many levels down into one entry, which shows its central unit.
    """
    texts = printable_edus(document)
    for index, signals in highlights_of(document).items():
        texts[index] = "".join(quoted(*run) for run in runs(texts[index], iter(signals)))
    width = width and max(width, _NARROWEST)
    return "\n".join("".join(_lines(root, texts, width, depth)) for root in document.roots)


def _lines(root: Node, texts: list[str], width: int | None, depth: int | None) -> Iterator[str]:
    room = width * 3 // 5 if width else _WIDEST_INDENT
    needs: dict[Node, int] = {}  # How far each subtree indents.
    for node in reversed(list(root.walk())):
        needs[node] = max((needs[child] + 3 for child in node.children), default=0)
    pending = [(root, 0, "", "")]
    while pending:
        node, level, branch, indent = pending.pop()
        is_open = bool(node.children) and (depth is None or level < depth)
        role = f"{node.role} " if node.role else ""
        entry = _entry(node, texts, is_open)
        first, *rest = (wrap(entry, width - len(branch + role)) if width else None) or [entry]
        yield f"{branch}{role}{first}\n"
        yield from (f"{indent}{' ' * len(role)}{line}\n" for line in rest)
        # It is easiest to follow if a subtree moves as a whole, as soon as that makes it fit.
        if len(indent) + needs[node] > room and (needs[node] + 6 <= room or len(indent) + 3 > room):
            # The drawing starts again at the left, and says how many levels down it is.
            indent = f"+{level} "
        for child in reversed(node.children) if is_open else ():
            fork, rail = ("└─ ", "   ") if child is node.children[-1] else ("├─ ", "│  ")
            pending.append((child, level + 1, indent + fork, indent + rail))


def _entry(node: Node, texts: list[str], is_open: bool) -> str:
    if not node.children:
        return texts[node.start]
    if not is_open:
        return f"({node.end - node.start} EDUs) {gist(node, texts)}"
    name = relation_name(node) if node.score is None else f"{relation_name(node)} {node.score:.2f}"
    return f"[{name}] {listed(each for child in node.children for each in child.signals or ())}".rstrip()
