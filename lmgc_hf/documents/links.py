"""How firmly each EDU is tied to the one before it, by the trees and by the text's layout."""

from collections.abc import Sequence
from enum import IntEnum, auto
from itertools import pairwise

from lmgc_hf.core.document import Block, DocumentData
from lmgc_hf.text.edu_groups import group_edus
from lmgc_hf.text.lines import LINE_END, has_blank_line


class Tie(IntEnum):
    """From the weakest to the firmest."""

    NEW_SECTION = auto()
    NEW_PARAGRAPH = auto()
    NEW_BLOCK = auto()
    NEW_SENTENCE = auto()
    SAME_SENTENCE = auto()
    SAME_TREE = auto()
    UNDER_HEADING = auto()
    SAME_LINE = auto()


# Within one kind of tie, the deeper is the firmer: the depth in a tree or a list, or a heading's level.
Strength = tuple[Tie, int]


def link_strengths(document: DocumentData, blocks: Sequence[Block]) -> dict[int, Strength]:
    """The strength of the link before each EDU but the first, by the EDU's offset."""
    text, edus = document.text, document.edus
    sentence_starts = {group.start for group in group_edus(document)}
    block_at = {block.start: block for block in blocks}
    strengths: dict[int, Strength] = {}
    for index, (before, edu) in enumerate(pairwise(edus), start=1):
        block = block_at.get(edu.start)
        if has_blank_line(text[before.end : edu.start]):
            strengths[edu.start] = Tie.NEW_PARAGRAPH, block.level if block else 0
        elif index in sentence_starts:
            strengths[edu.start] = (Tie.NEW_BLOCK, block.level) if block else (Tie.NEW_SENTENCE, 0)
        else:
            strengths[edu.start] = Tie.SAME_SENTENCE, 0
    pending = [(root, 0) for root in document.roots]
    while pending:
        node, depth = pending.pop()
        strengths.update((edus[child.start].start, (Tie.SAME_TREE, depth)) for child in node.children[1:])
        pending += [(child, depth + 1) for child in node.children]
    # What the writer marked overrules what a model predicted.
    for above, block in pairwise(blocks):
        if block.start not in strengths:
            continue
        if block.kind == "heading" and not (above.kind == "heading" and above.level < block.level):
            strengths[block.start] = Tie.NEW_SECTION, block.level
        elif above.kind == "heading":
            strengths[block.start] = Tie.UNDER_HEADING, 0
        elif block.kind == "table_row" and not text[block.start : block.end].strip("|-: "):
            strengths[block.start] = Tie.UNDER_HEADING, 1
    remaining = iter(blocks)
    block = next(remaining, None)
    for before, edu in pairwise(edus):
        while block and block.end <= edu.start:
            block = next(remaining, None)
        is_unbroken = block and block.start < edu.start and (block.is_verbatim or block.kind == "heading")
        if is_unbroken and not LINE_END.search(text, before.end, edu.start):
            strengths[edu.start] = Tie.SAME_LINE, 0
    return strengths
