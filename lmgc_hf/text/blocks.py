"""A text's layout, found before its sentences: Markdown's blocks, and the habits of plain text."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby

from lmgc_hf.text.commonmark import markdown_blocks
from lmgc_hf.text.lexicon import SUBJECTS
from lmgc_hf.text.lines import dangles, ends_in_stop, had_room, line_spans, runs, starts_afresh
from lmgc_hf.text.pasted import paragraph_starts
from lmgc_hf.text.turns import SPEAKER, find_turns
from lmgc_hf.text.words import UNSPACED, trimmed

LAYOUTS = ("auto", "lines", "prose")
_ROW = re.compile(r"[\s>]*+(?:[|│].*[|│]|[+┌├└][-=+─┬┼┴]{3,}[+┐┤┘])\s*")
_FRONT_MATTER_KEY = re.compile(r"[\w-]+:(?: |$)")
_LINK_DEFINITION = re.compile(r" {0,3}\[[^\]]{1,100}\]: ")
_BOLD_LINE = re.compile(r"(\*\*|__)[^*_]+\1")
_LONGEST_HEADING = 300
_MOST_TITLE_WORDS = 12


@dataclass(frozen=True)
class Block:
    """A piece of a text's layout, ``text[start:end]`` with its marker, which no sentence crosses.

    Attributes:
        kind: ``paragraph``, ``heading``, ``list_item``, ``quotation``, ``code``, ``table_row`` or ``turn``.
        level: A heading's rank from 1 to 6. Otherwise, the number of lists and quotations that it lies in.
    """

    start: int
    end: int
    kind: str = "paragraph"
    level: int = 0

    @property
    def is_verbatim(self) -> bool:
        """Whether it is not prose, and so is one sentence and one EDU."""
        return self.kind in ("code", "table_row")


@dataclass(frozen=True)
class _Lines:
    """A block as line numbers."""

    span: range
    kind: str = "paragraph"
    level: int = 0


def find_blocks(text: str, layout: str = "auto") -> list[Block]:
    r"""Blocks in order, without space at either end, that cover every other character once.

    Args:
        layout: ``auto`` recognises every kind of block, ``lines`` also makes each line a block, and
            ``prose`` knows only blank lines.

    >>> [block.kind for block in find_blocks("# Pumps\nOil them:\n- weekly\n- after rain")]
    ['heading', 'paragraph', 'list_item', 'list_item']
    """
    check_layout(layout)
    spans = line_spans(text)
    lines = [text[start:end] for start, end in spans]
    found = [_Lines(run) for run in runs(lines)] if layout == "prose" else _recognise_as_if_spaced(lines)
    if layout == "lines":
        found = [line for block in found for line in _single_lines(block, lines)]
    return [
        Block(*trimmed(text, spans[block.span[0]][0], spans[block.span[-1]][1]), block.kind, block.level)
        for block in found
    ]


def check_layout(layout: object) -> None:
    """Raise a ValueError unless this is the name of a layout."""
    if layout not in LAYOUTS:
        raise ValueError(f"layout must be 'auto', 'lines' or 'prose', not {layout!r}")


def _single_lines(block: _Lines, lines: Sequence[str]) -> Iterator[_Lines]:
    for index in block.span:
        if lines[index].strip():
            keeps_kind = index == block.span.start or block.kind in ("code", "quotation")
            span = range(index, index + 1)
            yield replace(block, span=span) if keeps_kind else _Lines(span)


def _recognise_as_if_spaced(lines: Sequence[str]) -> list[_Lines]:
    """Where each line is a paragraph, the blocks are those that the text would have with blank lines."""
    blocks, prose = _recognise(lines), [""] * len(lines)
    for block in blocks:
        if block.kind in ("paragraph", "list_item", "turn") or (
            block.kind == "heading" and not block.span[1:]
        ):
            prose[block.span.start : block.span.stop] = lines[block.span.start : block.span.stop]
    turns = [block.span.start for block in blocks if block.kind == "turn"]
    below_labels = {index + 1 for index in turns if SPEAKER.fullmatch(lines[index])}
    starts = set(paragraph_starts(lines, list(runs(prose)))) - below_labels
    if not starts:
        return blocks
    spaced, numbers = [], []
    for index, line in enumerate(lines):
        spaced += ["", line] if index in starts else [line]
        numbers += [index - 1, index] if index in starts else [index]
    return [
        replace(block, span=range(numbers[block.span[0]], numbers[block.span[-1]] + 1))
        for block in _recognise(spaced)
    ]


def _recognise(lines: Sequence[str]) -> list[_Lines]:
    blocks = [part for block in _marked_blocks(lines) for part in _split_off_rows(block, lines)]
    turns = find_turns(lines, [block.span for block in blocks if block.kind == "paragraph"])
    # A writer who marks headings has marked them all.
    finds_titles = not any(block.kind == "heading" for block in blocks)
    blocks = [part for block in blocks for part in _split_prose(block, lines, turns)]
    titles = [
        block.kind == "paragraph" and len(block.span) == 1 and is_title(lines[block.span.start])
        for block in blocks
    ]
    for index, block in enumerate(blocks[:-1]):
        if titles[index] and not block.level:
            if _BOLD_LINE.fullmatch(lines[block.span.start].strip()):
                blocks[index] = _Lines(block.span, "heading", 1 if finds_titles else 6)
            elif finds_titles and not titles[index + 1]:
                blocks[index] = _Lines(block.span, "heading", 1)
    return [replace(block, kind="paragraph") if block.kind == "rule" else block for block in blocks]


def _marked_blocks(lines: Sequence[str]) -> list[_Lines]:
    """Markdown's blocks, made to cover every line that is not blank."""
    done = _front_matter_end(lines)
    blocks = [_Lines(range(done), "code")] if done else []
    marked = markdown_blocks([""] * done + list(lines[done:]))
    for span, kind, level in [*marked, (range(len(lines), len(lines)), "", 0)]:
        for run in runs(lines[done : span.start]):
            rest, last = range(done + run.start, done + run.stop), blocks[-1] if blocks else None
            if last and last.span.stop == rest.start and last.kind == "table_row":
                blocks.append(replace(last, span=rest))  # The row of dashes under a table's header.
            elif last and last.span.stop == rest.start and lines[rest.start].lstrip().startswith(">"):
                blocks[-1] = replace(last, span=range(last.span.start, rest.stop))
            else:
                blocks.append(_Lines(rest))
        done = span.stop
        if not span:
            continue
        first = lines[span.start]
        if kind == "heading" and len(span) > 1 and (len(span) > 3 or lines[span[-2]].rstrip().endswith(".")):
            blocks += [_Lines(span[:-1]), _Lines(span[-1:], "rule")]  # Prose with a rule right under it.
        elif (kind == "heading" and len(first) > _LONGEST_HEADING) or (
            kind == "table_row" and "|" not in first
        ):
            _add_paragraph(blocks, _Lines(span), lines)
        elif kind == "paragraph":
            _add_paragraph(blocks, _Lines(span, kind, level), lines)
        else:
            blocks.append(_Lines(span, kind, level))
    return blocks


def _add_paragraph(blocks: list[_Lines], paragraph: _Lines, lines: Sequence[str]) -> None:
    """Add it, or join it to the prose right above, such as a quotation whose later lines have no ">"."""
    start = paragraph.span.start
    if blocks and blocks[-1].span.stop == start and blocks[-1].kind in ("quotation", "paragraph"):
        before = lines[start - 1].strip("> \t")
        if before and not ends_in_stop(before) and not starts_afresh(before, lines[start]):
            blocks[-1] = replace(blocks[-1], span=range(blocks[-1].span.start, paragraph.span.stop))
            return
    blocks.append(paragraph)


def _front_matter_end(lines: Sequence[str]) -> int:
    """The number of lines in the YAML that opens a Markdown file, if there is any."""
    if len(lines) > 2 and lines[0].strip("\ufeff ") == "---" and _FRONT_MATTER_KEY.match(lines[1]):
        return next((index + 1 for index in range(2, len(lines)) if lines[index].rstrip() == "---"), 0)
    return 0


def _split_off_rows(block: _Lines, lines: Sequence[str]) -> Iterator[_Lines]:
    """Tables that Markdown does not know: rows between bars with no header, and cells between tabs."""
    if block.kind != "paragraph" or len(block.span) < 2:
        yield block
        return
    for cells, group in groupby(block.span, lambda index: _cell_count(lines[index])):
        indices = list(group)
        if cells and len(indices) > 1:
            if indices[0] > block.span.start:
                yield replace(block, span=range(block.span.start, indices[0]))
            yield from (_Lines(range(index, index + 1), "table_row", block.level) for index in indices)
            block = replace(block, span=range(indices[-1] + 1, block.span.stop))
    if block.span:
        yield block


def _cell_count(line: str) -> int:
    """What the rows of one table have in common; 0 for any other line."""
    if _ROW.fullmatch(line):
        return -1
    return 0 if ":\t" in line or ".\t" in line else line.strip().count("\t")


def _split_prose(block: _Lines, lines: Sequence[str], turns: set[int]) -> Iterator[_Lines]:
    """Cut where a turn starts, around a title, and where a list gives way to prose with no blank line."""
    if block.kind not in ("paragraph", "list_item"):
        yield block
        return
    span = block.span
    width = max(len(lines[index].rstrip()) for index in span)
    start, kind, level = span.start, "turn" if span.start in turns else block.kind, block.level
    for index in span[1:]:
        before, line = lines[index - 1], lines[index]
        if not before.strip("> \t"):
            continue
        if index in turns or _LINK_DEFINITION.match(line):
            cut = index
        elif kind == "list_item":
            is_new = starts_afresh(before, line) or (ends_in_stop(before) and had_room(before, line, width))
            if not (line[0].isupper() and is_new):
                continue
            cut = index
        elif kind == "paragraph" and _is_title_over(before, line):
            if index - 1 > start and not ends_in_stop(lines[index - 2]):
                continue
            if index - 1 > start:
                yield _Lines(range(start, index - 1), kind, level)
                start = index - 1
            cut = index
        else:
            continue
        yield _Lines(range(start, cut), kind, level)
        start, kind, level = cut, "turn" if cut in turns else "paragraph", 0
    yield _Lines(range(start, span.stop), kind, level)


def is_title(line: str) -> bool:
    """Whether a line could be a heading that has no marker."""
    title = line.strip().strip("*_\ufeff")
    return (
        0 < len(title) <= 10 * _MOST_TITLE_WORDS
        and len(title.split()) + len(UNSPACED.findall(title)) // 2 <= _MOST_TITLE_WORDS
        and _may_open(title.lstrip("0123456789. ")[:1])
        and (title[-1].isalnum() or title[-1] in ")）》" or unicodedata.category(title[-1]) in ("Mc", "Mn"))
        and (title.istitle() or title.split()[0].lower() not in SUBJECTS)
        and not dangles(title)
        and not ends_in_stop(title)
    )


def _may_open(letter: str) -> bool:
    """Whether it is a capital, or of a script that has none."""
    return letter.isalpha() and not letter.islower()


def _is_title_over(line: str, following: str) -> bool:
    """Whether ``line`` is a title, although no blank line comes between it and the text that it heads."""
    if not is_title(line) or not _may_open(first := following.lstrip(' \t\u3000"“「*_')[:1]):
        return False
    if _BOLD_LINE.fullmatch(line.strip()):
        return True
    if not first.isupper():  # Without capitals, only a line far shorter than the next tells.
        return 2 * len(line.strip()) <= len(following.strip())
    is_cased = all(word[0].isupper() for word in line.split() if len(word) > 3)
    is_fresh = starts_afresh(line, following) and not following.lstrip().startswith("I ")
    return had_room(line, following, len(following)) and (is_fresh or (is_cased and len(following) >= 60))
