"""The words that stand for a node in an outline of its tree."""

from collections.abc import Sequence

from lmgc_hf.core.trees import SPAN, Node
from lmgc_hf.documents.centrality import central_indices
from lmgc_hf.text.printable import printable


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
