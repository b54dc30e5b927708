"""Markdown's blocks, from markdown-it-py, with its rules eased where plain text would be misread.

The library gives line numbers only, so it can be shown a copy of the lines with their markers respelled.
"""

import re
import textwrap
from collections.abc import Iterator, Sequence
from functools import cache

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock, fence

from lmgc_hf.text.lines import ends_in_stop
from lmgc_hf.text.list_items import find_markers

_CONTAINERS = {"list_item": "list_item", "blockquote": "quotation"}
_KINDS = {"fence": "code", "code_block": "code", "tr_open": "table_row", "hr": "rule"}
_INDENT = re.compile(r"[\s\ufeff]*")
# A wrapped line that starts with "> 5" or "# 3", or that is nothing but "-", "=" or "12.".
_FALSE_MARKER = re.compile(r"\s*(?:[>#] ?\d|(?:[-+*=]|\d+[.)])\s*$)")
_INDENTED_START = re.compile(r"(?: {4}| *\t)\s*(?:- |```)")
_WIKI_HEADING = re.compile(r"^\ufeff?(={1,6})(?=[^=]*\w)[^=](?:.*[^=])?\1\s*$")
_LONG_NUMBER = re.compile(r"^([\s>]*+)\d{4,}[.)]")
_PROSE_SIGN = re.compile(r"[a-z]\. +[A-Z]|(?: [a-z]+,?){8}")
_CODE_SIGN = re.compile(
    r"[{}]\s*$|\);\s*$|^\s*(?:[$%] |>{3} |#!|//|</?\w+[ >]|(?:import|def|return|class) [\w.]+(?:[(:;]|$))"
    r"|\w\((?!s\))|[\w\]] ?[-+:=]?= ?\S|\s--?[a-z]|[a-z]_[a-z]|&&"
)


def markdown_blocks(lines: Sequence[str]) -> Iterator[tuple[range, str, int]]:
    """The lines, kind and level of each block, in order. Lines that hold only markers may be in none."""
    containers: list[str] = []
    is_new_item = False
    shown: list[str] = []
    numbers: list[int] = []
    for number, line in enumerate(textwrap.dedent("\n".join(_respelled(lines))).split("\n")):
        # After a blank line, an item or a fence starts however far it is indented.
        added = ["", line] if _INDENTED_START.match(line) else [line]
        shown += added
        numbers += [number] * len(added)
    numbers.append(len(lines))
    for token in _parser().parse("\n".join(shown)):
        name = token.type.rpartition("_")[0]
        if name in _CONTAINERS:
            containers = [*containers, _CONTAINERS[name]] if token.nesting > 0 else containers[:-1]
            is_new_item = token.type == "list_item_open" or (is_new_item and token.nesting > 0)
        elif token.map and token.type in ("heading_open", "paragraph_open", *_KINDS):
            span, depth = range(numbers[token.map[0]], numbers[token.map[1]]), len(containers)
            if token.type == "heading_open":
                yield span, "heading", int(token.tag[1])
            elif token.type in _KINDS:
                yield span, _KINDS[token.type], depth
            elif is_new_item:
                yield span, "list_item", depth
            else:
                yield span, "quotation" if "quotation" in containers else "paragraph", depth
            is_new_item = False


def _respelled(lines: Sequence[str]) -> list[str]:
    """List markers and a wiki's headings become Markdown's, and what only looks like a marker a letter."""
    shown = [_LONG_NUMBER.sub(r"\1x", line) for line in lines]
    shown = [_WIKI_HEADING.sub(lambda match: "#" * len(match[1]) + " x", line) for line in shown]
    for index, match, is_item in find_markers(lines):
        if not is_item:
            shown[index] = f"{match[1]}x{lines[index][match.end(2) :]}"
        elif not lines[index].startswith("* *", match.start(2)):  # That is a rule.
            shown[index] = f"{match[1]}{'-':<{min(len(match[2]), 4)}} {lines[index][match.end() :]}"
    for index, line in enumerate(shown):
        before = shown[index - 1].strip() if index else ""
        if _FALSE_MARKER.match(line) and before[:1] not in ("", ">", "#") and not ends_in_stop(before):
            shown[index] = "x" + line.strip()[1:]
        elif not line.isascii() or not line.isprintable():
            indent = _INDENT.match(line)[0]  # type: ignore[index]
            shown[index] = re.sub(r"[^\t]", " ", indent.lstrip("\ufeff")) + line[len(indent) :].rstrip()
            if line.strip() and not shown[index].strip():
                shown[index] = "x"
    return shown


@cache
def _parser() -> MarkdownIt:
    parser = MarkdownIt("commonmark", {"maxNesting": 60}).enable("table")
    parser.disable(["code", "html_block", "reference", "inline", "text_join"])
    rules = parser.block.ruler
    rules.before("table", "indented_code", _indented_code)
    rules.at("fence", _fence, {"alt": ["paragraph", "blockquote", "list"]})
    rules.push("end_of_quotation", _ends_quotation, {"alt": ["blockquote"]})
    return parser


def _line(state: StateBlock, index: int) -> str:
    return state.src[state.bMarks[index] + state.tShift[index] : state.eMarks[index]].rstrip()


def _ends_quotation(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """The library's search for a quotation's unmarked lines can take quadratic time. blocks.py joins them."""
    return silent and state.parentType == "blockquote"


def _fence(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """A row of tildes before a blank line, or as long as the line above it, is an ornament."""
    line = _line(state, start)
    is_underline = start > 0 and 3 < len(line) >= len(_line(state, start - 1)) > 0
    if not line.strip("~") and (state.isEmpty(start + 1) or is_underline):
        return False
    return fence(state, start, end, silent)


def _indented_code(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """People indent prose too, so indented lines are code only if they look like it."""
    before = state.tokens[-1] if state.tokens else None
    if state.sCount[start] - state.blkIndent < 4 or (start > 0 and not state.isEmpty(start - 1)):
        return False
    stop = start
    while stop < end and not state.isEmpty(stop) and state.sCount[stop] - state.blkIndent >= 4:
        stop += 1
    lines = [_line(state, index) for index in range(start, stop)]
    if lines[0].startswith(("```", "~~~", "|", "- ", "* ", "> ")) or ends_in_stop(lines[-1].rstrip(":\"')]")):
        return False
    goes_on = before is not None and before.type == "code_block"
    is_introduced = start > 1 and _line(state, start - 2).endswith(":") and state.sCount[start - 2] < 4
    has_signs = 2 * sum(
        bool(_CODE_SIGN.search(line)) and not _PROSE_SIGN.search(line) for line in lines
    ) >= len(lines)
    if not (
        has_signs or ((goes_on or is_introduced) and not lines[0][0].isupper() and lines[0][0] not in '"“')
    ):
        return False
    if before is not None and before.map and goes_on:
        before.map[1] = stop
    else:
        state.push("code_block", "code", 0).map = [start, stop]
    state.line = stop
    return True
