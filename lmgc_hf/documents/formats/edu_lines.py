"""One EDU a line, as in RST-DT's .edus files and as rstWeb imports plain text."""

from lmgc_hf.core.document import EDU, DocumentData, leaves, one_line
from lmgc_hf.files import split_lines
from lmgc_hf.text.printable import printable_edus, warn_if_trees


def read_edu_lines(text: str) -> DocumentData:
    """A blank line is kept as a paragraph break."""
    pieces: list[str] = []
    edus: list[EDU] = []
    gap = ""
    for line in map(one_line, split_lines(text)):
        if line:
            start = edus[-1].end + len(gap) if edus else 0
            edus.append(EDU(line, start, start + len(line)))
            pieces += [gap, line]
            gap = " "
        elif edus:
            gap = "\n\n"
    return DocumentData(text="".join(pieces), edus=edus, roots=leaves(len(edus)))


def format_edu_lines(document: DocumentData) -> str:
    """The EDUs, without their trees."""
    warn_if_trees(document, "edus")
    return "".join(f"{text}\n" for text in printable_edus(document))
