"""Which line ends part paragraphs, in text that has a line for each, as a word processor's has."""

from collections.abc import Iterator, Sequence

from wcwidth import wcswidth

from lmgc_hf.text.lines import dangles, ends_in_stop
from lmgc_hf.text.stops import sentence_starts

_WIDEST_WRAP = 160  # In columns.
_NARROWEST_WRAP = 16
_NEAR_THE_END = 40
# With fewer lines of several sentences, the text has a sentence a line.
_LEAST_SHARE = 0.1


def paragraph_starts(lines: Sequence[str], passages: Sequence[range]) -> Iterator[int]:
    """The lines that start a paragraph with no blank line before them. ``passages`` are runs of prose."""
    passages = [each for each in passages if len(each) > 1]
    widths = {index: _columns(lines[index]) for passage in passages for index in passage}
    wraps = [_count_wraps(lines, passage, widths) for passage in passages]
    is_never_wrapped = not any(wraps)
    for passage, count in zip(passages, wraps, strict=True):
        is_wide = any(widths[index] > _WIDEST_WRAP for index in passage) and 2 * count < len(passage)
        if not (is_wide or is_never_wrapped):
            continue
        several = sum(any(sentence_starts(" ".join(lines[index].split()))) for index in passage)
        if several >= _LEAST_SHARE * sum(ends_in_stop(lines[index]) for index in passage) and several:
            yield from (index for index in passage[1:] if not _runs_on(lines[index - 1], lines[index]))


def _columns(line: str) -> int:
    return len(line.rstrip()) if line.isascii() else max(wcswidth(line.rstrip()), len(line.rstrip()))


def _count_wraps(lines: Sequence[str], passage: range, widths: dict[int, int]) -> int:
    """The lines that end in the middle of a phrase, or are full and end in the middle of a sentence."""
    full = max(0.7 * min(max(widths[index] for index in passage), _WIDEST_WRAP), _NARROWEST_WRAP)
    return sum(
        (widths[index] >= full and not _ends_sentence(lines[index], lines[index + 1]))
        or dangles(lines[index])
        for index in passage[:-1]
    )


def _ends_sentence(line: str, following: str) -> bool:
    end, start = " ".join(line[-_NEAR_THE_END:].split()), " ".join(following[:_NEAR_THE_END].split())
    return end.endswith((":", "：")) or len(end) + 1 in sentence_starts(f"{end} {start}")


def _runs_on(line: str, following: str) -> bool:
    is_open = dangles(line) or len(line) >= _NARROWEST_WRAP
    return is_open and following.lstrip()[0].islower() and not ends_in_stop(line)
