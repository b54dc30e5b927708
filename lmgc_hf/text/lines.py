"""The lines of a text, and whether a line end was the writer's choice or only hard wrapping."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby

import regex

from lmgc_hf.text.lexicon import opens_sentence, word_list
from lmgc_hf.text.words import Span

LINE_END = re.compile(r"\r{0,2}\n|[\r\x85\u2028\u2029]")
_STOP = regex.compile(r"[\p{Sentence_Terminal}…:：][\p{Pe}\p{Pf}\"'*_]*$")
_DANGLERS = word_list("danglers")


def line_spans(text: str, start: int = 0, end: int | None = None) -> list[Span]:
    """Each line without its line end. Unicode's paragraph separator counts as a blank line."""
    spans, end = [], len(text) if end is None else end
    for line_end in LINE_END.finditer(text, start, end):
        spans.append((start, line_end.start()))
        start = line_end.end()
        if line_end[0] == "\u2029":
            spans.append((start, start))
    return [*spans, (start, end)]


def runs(lines: Sequence[str]) -> Iterator[range]:
    """The indices of each run of lines that are not blank."""
    start = 0
    for is_visible, group in groupby(lines, lambda line: bool(line.strip())):
        end = start + sum(1 for _ in group)
        if is_visible:
            yield range(start, end)
        start = end


def ends_in_stop(line: str) -> bool:
    """Whether the line ends as a sentence does, or in a colon."""
    return _STOP.search(line.rstrip()[-8:]) is not None


def dangles(line: str) -> bool:
    """Whether the line ends in the middle of a phrase."""
    last = line.rsplit(maxsplit=1)[-1]
    return last in _DANGLERS or last[-1] in ",-–—(，、،"


def had_room(line: str, following: str, width: int) -> bool:
    """Whether wrapping at ``width`` would clearly have kept the next word on this line."""
    return len(line.rstrip()) + 1 + len(following.split(maxsplit=1)[0]) < 0.7 * width


def starts_afresh(line: str, following: str) -> bool:
    """Whether ``following`` starts a sentence, even if ``line`` has no stop."""
    return following.lstrip()[0].isupper() and opens_sentence(following.lstrip()) and not dangles(line)


def has_blank_line(gap: str) -> bool:
    """Whether a run of space ends a paragraph."""
    return gap != " " and ("\u2029" in gap or len(LINE_END.findall(gap)) > 1)
