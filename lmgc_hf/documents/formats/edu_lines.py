"""One EDU a line, as in RST-DT's .edus files and as rstWeb imports plain text."""

from lmgc_hf.core.document import DocumentData, from_edu_texts, leaves, one_line
from lmgc_hf.files import split_lines
from lmgc_hf.text.printable import printable_edus, warn_if_trees


def read_edu_lines(text: str) -> DocumentData:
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


def format_edu_lines(document: DocumentData) -> str:
    """The EDUs, without their trees."""
    warn_if_trees(document, "edus")
    return "".join(f"{text}\n" for text in printable_edus(document))
