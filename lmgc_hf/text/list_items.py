"""Which lines start list items. People use more markers than CommonMark, and wrap prose before a dash."""

import re
from collections.abc import Iterator, Sequence

from lmgc_hf.text.lexicon import word_list
from lmgc_hf.text.lines import dangles, ends_in_stop, had_room, runs

_SURE_BULLETS = "・•◦▪▫‣⁃●○■□·►▸➢➤→✓✔☐☑✅\uf0b7\uf0a7"
_COUNT = r"(?:\d{1,3}|[A-Za-zа-яα-ω]|[ivx]{2,5}|[IVX]{2,5})"
# Chinese and Japanese put no space after these.
_UNSPACED_MARKER = r"[\d一二三四五六七八九十]{1,3}(?:[、．）](?!\d))|（[\d一二三四五六七八九十]{1,3}）|[①-⑳]"
LIST_MARKER = (
    rf"(?:{_UNSPACED_MARKER}|[-+*–—{_SURE_BULLETS}]|\(?{_COUNT}\)|{_COUNT}\."
    rf"|\d{{1,2}}(?:\.\d{{1,2}}){{1,4}}\.?|\[\d{{1,3}}\]|Step \d\d?[.:])"
)
_ITEM = re.compile(
    rf"([\s>]*+)({LIST_MARKER}(?=\s)|{_UNSPACED_MARKER}|[{_SURE_BULLETS}]|-(?=[^\W\d_]{{2}}))\s*+(?=\S)"
)
_LAST_COUNT = re.compile(r"(.*?)([^\W_]+)(\W?)")
_ROMAN = [tens + ones for tens in ("", "x", "xx") for ones in ",i,ii,iii,iv,v,vi,vii,viii,ix".split(",")]  # noqa: SIM905
# How many marked lines away an item's neighbour in its list may be, with nested items in between.
_REACH = 30
_NUMBERED = word_list("lettered")
_NARROWEST_WRAP = 30


def find_markers(lines: Sequence[str]) -> Iterator[tuple[int, re.Match[str], bool]]:
    """Each line that starts with something like a list marker, the match, and whether it is an item."""
    marked = {index: match for index, line in enumerate(lines) if (match := _ITEM.match(line))}
    counted = _in_sequence(marked)
    for run in runs(lines):
        indices = [index for index in run if index in marked]
        if not indices:
            continue
        width = max(len(lines[index].rstrip()) for index in run)
        is_wrapped = _is_wrapped_prose(lines, run, width, indices)
        in_list = False
        for index in indices:
            match, before = marked[index], lines[index - 1] if index > run.start else ""
            marker, first = match[2], lines[index][match.end()]
            is_free = not before.strip("> \t") or ends_in_stop(before) or before.lstrip().startswith("#")
            if marker in _SURE_BULLETS:
                is_item = True
            elif re.fullmatch(_UNSPACED_MARKER, marker):
                is_item = is_free or in_list or len(indices) > 1
            elif not _LAST_COUNT.fullmatch(marker):
                # A dash that is not Markdown's, or has no space after it, needs more evidence.
                is_item = len(indices) > 1 and not is_wrapped
                if marker in "-+*" and match.end() > match.end(2):
                    is_item |= is_free or in_list or _is_label(before, first, index - run.start)
            elif index in counted:
                is_item = is_free or in_list or not (is_wrapped or _takes_number(before, marker))
            else:
                # Alone, "A." is an initial, "2.5" an amount, and "12." the end of a wrapped sentence.
                is_plain = marker.endswith(")") or marker[:-1].isdigit()
                is_first = marker.strip("().") in ("1", "a", "i")
                is_item = is_plain and (not before or (is_free and (is_first or in_list)))
                if marker[:-1] == "1" and before.strip() and not dangles(before):
                    is_item |= in_list or (index == run.start + 1 and len(before.split()) < 3)
            in_list |= is_item
            yield index, match, is_item


def _takes_number(before: str, marker: str) -> bool:
    """Whether the line before ends in a word such as "chapter", and a list would not start this way."""
    return before.split()[-1] in _NUMBERED and marker.strip("().") not in ("1", "a", "i")


def _is_label(before: str, first: str, lines_before: int) -> bool:
    """Whether a line without a colon introduces a list of one item."""
    return lines_before == 1 and not dangles(before) and (first.isupper() or len(before.split()) < 3)


def _is_wrapped_prose(lines: Sequence[str], run: range, width: int, marked: Sequence[int]) -> bool:
    """Whether markers start these lines by chance: all lines are full, and they do not look like a list."""
    first = marked[0]
    if first == run.start or ends_in_stop(lines[first - 1]):
        return False
    is_full = not any(had_room(lines[index], lines[index + 1], width) for index in run[:-1])
    goes_on = any(lines[index][0].isalnum() for index in set(range(first, run.stop)).difference(marked))
    return is_full and (goes_on or dangles(lines[first - 1])) and width >= _NARROWEST_WRAP


def _in_sequence(marked: dict[int, re.Match[str]]) -> set[int]:
    """The lines whose number or letter follows or precedes that of a nearby line in the same style."""
    found: set[int] = set()
    latest: dict[tuple[str, int], tuple[int, int]] = {}
    for place, (index, match) in enumerate(marked.items()):
        for style, value in _values(match[2]):
            # Markdown lets every item be "1.".
            for earlier in {value - 1, 1 if match[2][:-1] == "1" else -1}:
                if (style, earlier) in latest and place - latest[style, earlier][0] <= _REACH:
                    found |= {index, latest[style, earlier][1]}
            latest[style, value] = place, index
    return found


def _values(marker: str) -> Iterator[tuple[str, int]]:
    """Each way to read a marker, as a style and a number: "i." is the ninth letter and the first numeral."""
    if parts := _LAST_COUNT.fullmatch(marker):
        before, count, after = parts.groups()
        if count.isdecimal():
            yield f"{before}1{after}", int(count)
        elif len(count) == 1:
            yield f"{before}a{after}", ord(count)
        if count.lower() in _ROMAN:
            yield f"{before}{'i' if count.islower() else 'I'}{after}", _ROMAN.index(count.lower())
