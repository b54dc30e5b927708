"""Pictures to publish: any node by itself, and PNG and PDF, which Typst draws from the SVG."""

import math
import re
import unicodedata
from functools import partial

from lmgc_hf.document.trees import Node
from lmgc_hf.formats.diagram import as_svg, draw_tree
from lmgc_hf.formats.extra import library
from lmgc_hf.formats.highlights import highlights_of
from lmgc_hf.text.printing import printable

# The drawing is passed as data, so no text of the user's is ever read as Typst's code.
_PAGE = b"""#set page(width: auto, height: auto, margin: 0pt)
#image(bytes(sys.inputs.svg), format: "svg", width: float(sys.inputs.width) * 1pt)"""
_SIZE = re.compile(r'width="(\d+)" height="(\d+)"')
_RIGHT_TO_LEFT_TEXT = re.compile(r'direction="rtl">.*?</text>')
_LINE = re.compile(r"(<tspan x=[^>]*>)(.*?)(?=</tspan>(?:<tspan x=|</text>))")
_UNDRAWN = re.compile(r'the text `"(.+?)"` could not be displayed')
_SCREEN_PPI, _PRINT_PPI, _POINTS_AN_INCH = 96, 300, 72
_LONGEST_PDF_SIDE = 14_400  # In points. Viewers cut a larger page off.
_MOST_PIXELS = 80_000_000  # Pillow warns of a larger PNG.


def node_svg(node: Node) -> str:
    """The node and all below it, with the EDU numbers that it has in its document."""
    texts = [""] * node.start + [printable(each.text) for each in node.walk() if not each.children]
    diagram = draw_tree(node, texts, {}, highlights_of(node))
    return as_svg([diagram], f"EDUs {node.start + 1}–{node.end}") + "\n"


def drawn(svg: str, format_name: str) -> bytes:
    """One of our SVG pictures as ``png`` or ``pdf``."""
    typst = library("typst")
    width, height = map(int, _SIZE.search(svg).groups())  # type: ignore[union-attr]
    if format_name == "png" and width * height > _MOST_PIXELS:
        raise ValueError(f"at {width:,} by {height:,} pixels this is too large for PNG; use PDF, or one node")
    scale = min(_POINTS_AN_INCH / _SCREEN_PPI, _LONGEST_PDF_SIDE / max(width, height))
    draw = partial(typst.compile, _PAGE, sys_inputs={"svg": _for_typst(svg), "width": str(width * scale)})
    try:  # PDF/A forbids the box that stands for a missing glyph, so this checks a PNG's fonts too.
        pdf = draw(format="pdf", pdf_standards=["a-2b"], timestamp=0)
    except typst.TypstError as error:
        raise ValueError(_advice(error.message)) from None
    if format_name == "pdf":
        return pdf
    zoom = min(_PRINT_PPI / _SCREEN_PPI, math.sqrt(_MOST_PIXELS / (width * height)))
    return draw(format="png", ppi=zoom / scale * _POINTS_AN_INCH)


def _for_typst(svg: str) -> str:
    """It counts the space between two lines when it centres them, and knows only Unicode's directions."""
    closed_up = svg.replace("</tspan> <tspan x=", "</tspan><tspan x=")
    return _RIGHT_TO_LEFT_TEXT.sub(lambda text: _LINE.sub("\\1\u202b\\2\u202c", text[0]), closed_up)


def _advice(message: str) -> str:
    if not (undrawn := _UNDRAWN.search(message)):
        return f"cannot draw this: {message}"
    character = undrawn[1][0]
    script = unicodedata.name(character, "Symbols").split()[0]
    if unicodedata.category(character)[0] not in "LM":
        font = "Noto Color Emoji or Noto Sans Symbols" if ord(character) > 0xFFFF else "Noto Sans Symbols"
    else:
        font = f"Noto Sans {script.title()}"
    if unicodedata.east_asian_width(character) in "WF" and unicodedata.category(character) != "So":
        font = "Noto Sans CJK (fonts-noto-cjk on Debian and Ubuntu)"
    return f"no font on this machine has {undrawn[1]!r}; install one such as {font}, or write SVG"
