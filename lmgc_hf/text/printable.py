"""Text that every format can hold, and warnings when a format cannot hold all of a document."""

import re
import warnings

from lmgc_hf.core.document import DocumentData, one_line

_CONTROL_SPACE = re.compile(r"[\x0b\x0c\x1c-\x1f\x85]")
_UNWRITABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")


def warn_loss(document: DocumentData, message: str) -> None:
    """Warn, naming the document."""
    warnings.warn(f"{document.id}: {message}" if document.id != "" else message, stacklevel=2)


def printable(text: str) -> str:
    """One line that XML, a table cell and a terminal can all hold: control characters become U+FFFD."""
    return _UNWRITABLE.sub("\ufffd", one_line(text))


def printable_edus(document: DocumentData) -> list[str]:
    """Each EDU as a printable line, with one warning if more than tabs and line ends had to change."""
    replaced = {
        character
        for edu in document.edus
        for character in _CONTROL_SPACE.findall(edu.text) + _UNWRITABLE.findall(one_line(edu.text))
    }
    if replaced:
        codes = ", ".join(f"U+{ord(character):04X}" for character in sorted(replaced)[:5])
        warn_loss(document, f"replaced characters that this format cannot hold, such as {codes}")
    return [printable(edu.text) for edu in document.edus]


def warn_if_trees(document: DocumentData, format_name: str) -> None:
    """For a format that holds only EDUs."""
    if any(root.children for root in document.roots):
        warn_loss(document, f"the {format_name} format holds only EDUs, so the trees were left out")
