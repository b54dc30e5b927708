"""A treebank as people write text. Annotated files have spaces between EDUs, and often between tokens."""

from dataclasses import replace
from itertools import accumulate, pairwise, zip_longest
from pathlib import Path

import regex

from lmgc_hf.document import Document
from lmgc_hf.document.edus import edus_at
from lmgc_hf.errors import FormatError
from lmgc_hf.text.words import IDLE_SPACE, plain_spelling

_AROUND_PUNCTUATION = regex.compile(
    r"(?<! ) ++(?=[\p{Terminal_Punctuation}\p{Pe}\p{Pf}…%](?!\w))|(?<=[\p{Ps}\p{Pi}]) +"
)
_STRAIGHT_QUOTATION = regex.compile(r'(?<!\S)"( )[^"]{1,1000}?( )"(?!\w)')
_BRACKET = regex.compile(r"-[LR][RSC]B-")


def respaced(document: Document, detokenize: bool = False) -> Document:
    """Without spaces in Chinese and Japanese, where one between two EDUs would give the boundary away.

    With ``detokenize``, also without those around punctuation, and with ``(`` for ``-LRB-``.
    """
    spelled = _with_brackets if detokenize else str
    text = spelled(document.text)
    gaps = [gap.span() for gap in IDLE_SPACE.finditer(text) if "\n\n" not in gap[0]]
    if detokenize:
        gaps += [gap.span() for gap in _AROUND_PUNCTUATION.finditer(text)]
        gaps += [quotation.span(side) for quotation in _STRAIGHT_QUOTATION.finditer(text) for side in (1, 2)]
    dropped = {offset for gap in gaps for offset in range(*gap)}
    text = "".join(letter for offset, letter in enumerate(text) if offset not in dropped)
    if text == document.text:
        return document
    return _over(document, text, [spelled(edu.text) for edu in document.edus])


def as_written(document: Document, text: str, source: Path) -> Document:
    """With the spaces and paragraphs of ``text``, a copy of its own from the file ``source``."""
    ours, theirs = ("".join(each.split()) for each in (document.text, text))
    if ours != theirs:
        same = next(index for index, pair in enumerate(zip_longest(ours, theirs)) if len(set(pair)) > 1)
        cause = f"goes on {theirs[same : same + 20]!r} where the annotation has {ours[same : same + 20]!r}"
        raise FormatError(source, None, cause)
    return _over(document, text, [edu.text for edu in document.edus])


def _with_brackets(text: str) -> str:
    return _BRACKET.sub(lambda bracket: plain_spelling(bracket[0]), text)


def _over(document: Document, text: str, edus: list[str]) -> Document:
    """``text`` is the ``edus`` with other spaces."""
    visible = [offset for offset, letter in enumerate(text) if not letter.isspace()]
    edges = accumulate((len("".join(edu.split())) for edu in edus), initial=0)
    spans = [(visible[start], visible[end - 1] + 1) for start, end in pairwise(edges)]
    return replace(document, text=text, edus=edus_at(text, spans, ()), sentences=[], blocks=[], words=None)
