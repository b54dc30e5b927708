"""One EDU a line, as in RST-DT's .edus files and as rstWeb imports plain text."""

from collections.abc import Iterable
from itertools import chain, repeat

from lmgc_hf.document import Document
from lmgc_hf.document.edus import EDU
from lmgc_hf.document.trees import Node, leaves
from lmgc_hf.files import split_lines
from lmgc_hf.formats.losses import printable_edus, warn_if_trees
from lmgc_hf.text.printing import one_line


def read_edu_lines(text: str) -> Document:
    """A blank line is kept as a paragraph break."""
    texts: list[str] = []
    gaps: list[str] = []  # After each text.
    for line in map(one_line, split_lines(text)):
        if line:
            texts.append(line)
            gaps.append(" ")
        elif gaps:
            gaps[-1] = "\n\n"
    return from_edu_texts(texts, leaves(len(texts)), gaps)


def format_edu_lines(document: Document) -> str:
    """The EDUs, without their trees."""
    warn_if_trees(document, "edus")
    return "".join(f"{text}\n" for text in printable_edus(document))


def from_edu_texts(texts: Iterable[str], roots: list[Node], gaps: Iterable[str] = ()) -> Document:
    """The document of a file that has EDUs but no running text. By default, ``gaps`` are single spaces."""
    pieces, edus, offset = [], [], 0
    for text, gap in zip(map(one_line, texts), chain([""], gaps, repeat(" ")), strict=False):
        pieces += [gap, text]
        start, offset = offset + len(gap), offset + len(gap) + len(text)
        edus.append(EDU(text, start, offset))
    return Document(text="".join(pieces), edus=edus, roots=roots)
