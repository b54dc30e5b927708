"""SRT and WebVTT subtitles as running text, with a paragraph for each speaker's turn and after each pause."""

import html
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from lmgc_hf.errors import FormatError
from lmgc_hf.files import TextFile, split_lines
from lmgc_hf.formats.extra import library
from lmgc_hf.formats.prose.passages import Passage
from lmgc_hf.limits import MAX_RECORD_CHARACTERS, check_document_size
from lmgc_hf.text.lines import ends_in_stop
from lmgc_hf.text.turns import SPEAKER
from lmgc_hf.text.words import space_between

_ARROW = re.compile(r"\s*+\d\w*+[:.,][\w:.,]*+\s*+-{1,2}>")
_SRT_TIME, _VTT_TIME = r"\d{1,2}:\d\d?:\d\d?[.,]\d{1,3}", r"(?:\d+:)?\d\d?:\d\d?\.\d{1,3}"
_SPACE_BEFORE_CUE = re.compile(r"(?m)^[ \t]+$(?=\n.*\n.*-->)")
_WORD_TIME = re.compile(rf"<{_VTT_TIME}>")
_TAG = re.compile(
    rf"(?i)<rt>[^<]*|</?(?:[biuscv]|font|lang|ruby|rt)\b[^<>]*>|{_WORD_TIME.pattern}|{{\\[^{{}}]*}}"
)
_VOICE = re.compile(r"<v(?:\.[^\s<>]*)?\s+([^<>]+)>")
_NEW_SPEAKER = re.compile(r"(?:[-–—](?![\d-])|>>+)\s*")
_PAUSE_SECONDS = 2


class _Cue(NamedTuple):
    start: float
    end: float
    lines: list[str]


def read_srt(file: TextFile) -> Iterator[Passage]:
    """The cues in the file's order."""
    lines = (" ".join(line.split()) for line in _checked_text(file, _SRT_TIME).split("\n"))
    text = re.sub(r"\n{3,}", "\n\n", "\n".join(lines))  # Runs of space take the library quadratic time.
    events = library("pysubs2").SSAFile.from_string(text, "srt", keep_html_tags=True)
    if text.strip() and not events:
        raise ValueError("has no cue, so it is not SRT")
    return _paragraphs(_Cue(each.start / 1000, each.end / 1000, each.text.split(r"\N")) for each in events)


def read_vtt(file: TextFile) -> Iterator[Passage]:
    """The cues in the file's order."""
    text = _SPACE_BEFORE_CUE.sub("", _checked_text(file, _VTT_TIME)).lstrip()
    if not text.startswith("WEBVTT"):
        raise ValueError("does not begin with WEBVTT, so it is not WebVTT")
    captions = library("webvtt").from_string(text)
    cues = [_Cue(each.start_in_seconds, each.end_in_seconds, list(each.lines)) for each in captions]
    return _paragraphs(_unrolled(cues) if _WORD_TIME.search(text) else cues)


def _checked_text(file: TextFile, time: str) -> str:
    """The libraries would drop a cue whose times they cannot read, or take those for words."""
    text = file.take(MAX_RECORD_CHARACTERS + 1)
    check_document_size(0, text.count("\n"), len(text))
    lines, times = split_lines(text), re.compile(rf"\s*{time}\s*-->\s*{time}")
    for number, line in enumerate(lines, start=1):
        if _ARROW.match(line) and not times.match(line):
            raise FormatError(file.source, number, f"cannot read the times of this cue: {line[:60]!r}")
    return "\n".join(lines)


def _unrolled(cues: Iterable[_Cue]) -> Iterator[_Cue]:
    """Automatic captions, which time each word, show a line again while the next is spoken."""
    last = ""
    for cue in cues:
        lines = [line for line in cue.lines if line.strip()]
        is_repeated = lines and lines[0].strip() == last and not _WORD_TIME.search(lines[0])
        last = _TAG.sub("", lines[-1]).strip() if lines else last
        yield cue._replace(lines=lines[1:] if is_repeated else lines)


def _paragraphs(cues: Iterable[_Cue]) -> Iterator[Passage]:
    pieces: list[str] = []
    speaker, kind, last_end = "", "paragraph", 0.0
    for cue in cues:
        follows_pause, last_end = cue.start - last_end >= _PAUSE_SECONDS, cue.end
        for line in cue.lines:
            if not (text := " ".join(html.unescape(_TAG.sub("", line)).split())):
                continue
            voice, label, dash = _VOICE.search(line), SPEAKER.match(text), _NEW_SPEAKER.match(text)
            is_free = not pieces or ends_in_stop(pieces[-1])
            name = html.unescape(voice[1].strip()) if voice else label and label["name"]
            is_named = bool(name) and (voice or is_free or name[0].isupper())
            if dash and (is_free or not text[dash.end() :][:1].islower()):
                text = text[dash.end() :]
            else:
                dash = None
            if dash or (is_named and name != speaker) or (follows_pause and is_free):
                yield from _joined(pieces, kind)
                pieces, kind = [], "turn" if is_named else "paragraph"
                speaker, text = name if is_named else "", f"{name}: {text}" if voice else text
            elif is_named and label and not voice:
                text = text[label.end() :]  # Meeting programs name the speaker in every cue.
            if text:
                pieces += [space_between(pieces[-1], text), text] if pieces else [text]
            follows_pause = False
    yield from _joined(pieces, kind)


def _joined(pieces: list[str], kind: str) -> list[Passage]:
    return [Passage("".join(pieces), kind)] if pieces else []
