"""Warnings for when a format cannot hold all of a document."""

import warnings

from lmgc_hf.document import Document
from lmgc_hf.text.printing import printable, unprintable


def warn_loss(document: Document, message: str) -> None:
    """Warn, naming the document."""
    warnings.warn(f"{document.id}: {message}" if document.id != "" else message, stacklevel=2)


def printable_edus(document: Document) -> list[str]:
    """Each EDU as a printable line, with one warning if more than tabs and line ends had to change."""
    replaced = {character for edu in document.edus for character in unprintable(edu.text)}
    if replaced:
        codes = ", ".join(f"U+{ord(character):04X}" for character in sorted(replaced)[:5])
        warn_loss(document, f"replaced characters that this format cannot hold, such as {codes}")
    return [printable(edu.text) for edu in document.edus]


def warn_if_trees(document: Document, format_name: str) -> None:
    """For a format that holds only EDUs."""
    if any(root.children for root in document.roots):
        warn_loss(document, f"the {format_name} format holds only EDUs, so the trees were left out")


def warn_if_signals(document: Document, format_name: str) -> None:
    """For a format that holds neither signals nor secondary edges."""
    counts = {"signals": sum(1 for _ in document.signals()), "secondary edges": len(document.secondary_edges)}
    if lost := ", ".join(f"{name} ({count})" for name, count in counts.items() if count):
        warn_loss(document, f"left out the {lost}, which rs4 holds and {format_name} does not")
