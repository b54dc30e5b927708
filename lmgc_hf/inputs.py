"""The pipeline's input forms, checked and turned into sentences."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Any

import regex

from lmgc_hf.analyses import Sentence, Span
from lmgc_hf.limits import MAX_DOCUMENT_CHARACTERS
from lmgc_hf.sentences import split_sentences
from lmgc_hf.words import segmented_sentence, split_words

FORMS = ("text", "sentences", "words", "edus")
_LETTERS, _LATIN_LETTERS = regex.compile(r"\p{L}+"), regex.compile(r"\p{Latin}+")


@dataclass(frozen=True)
class Request:
    """One document to parse. ``offsets`` says where in ``text`` each sentence starts."""

    id: Any
    text: str
    sentences: list[Sentence]
    offsets: list[int]
    keeps_words: bool = False


def read_request(item: Any) -> Request:
    if isinstance(item, str):
        item = {"text": item}
    if not isinstance(item, Mapping):
        raise TypeError(
            f"expected a string, or a dict with one of the keys {', '.join(FORMS)}, but got {_shown(item)}"
        )
    forms = [form for form in FORMS if item.get(form) is not None]
    if len(forms) != 1:
        found = ", ".join(forms or map(repr, item)) or "none"
        raise ValueError(f"a dict needs a value for exactly one of {', '.join(FORMS)}; this one has {found}")
    [form], name = forms, "" if item.get("id") is None else item["id"]
    if form == "text":
        text = _checked_size(_string(item[form], form))
        spans = split_sentences(text)
        return Request(name, text, [_unsegmented(text[a:b]) for a, b in spans], [start for start, _ in spans])

    groups = []
    for index, group in enumerate(_sequence(item[form], form)):
        place = f"{form}[{index}]"
        if form == "sentences":
            groups.append([_visible(group, place)])
        elif not _sequence(group, place):
            raise ValueError(f"{place} is empty, but a sentence needs at least one of its {form}")
        else:
            groups.append([_visible(piece, f"{place}[{inner}]") for inner, piece in enumerate(group)])
    text = _checked_size(" ".join(piece for group in groups for piece in group))
    sentences, offsets, position = [], [], 0
    for group in groups:
        spans = _trimmed_spans(group, position)
        start, end = spans[0][0], spans[-1][1]
        sentences.append(_presplit(form, text[start:end], [(a - start, b - start) for a, b in spans]))
        offsets.append(start)
        position += sum(map(len, group)) + len(group)
    return Request(name, text, sentences, offsets, keeps_words=form == "words")


def is_mostly_not_latin(text: str) -> bool:
    letters, latin = (sum(map(len, pattern.findall(text))) for pattern in (_LETTERS, _LATIN_LETTERS))
    return 2 * latin < letters


def _presplit(form: str, text: str, pieces: Sequence[Span]) -> Sentence:
    if form == "edus":
        return segmented_sentence(text, [start for start, _ in pieces])
    return Sentence(text, tuple(pieces)) if form == "words" else _unsegmented(text)


def _unsegmented(text: str) -> Sentence:
    return Sentence(text, split_words(text))


def _trimmed_spans(pieces: Sequence[str], position: int) -> list[Span]:
    starts = accumulate((len(piece) + 1 for piece in pieces), initial=position)
    return [
        (start + len(piece) - len(piece.lstrip()), start + len(piece.rstrip()))
        for start, piece in zip(starts, pieces, strict=False)
    ]


def _checked_size(text: str) -> str:
    if len(text) > MAX_DOCUMENT_CHARACTERS:
        raise ValueError(
            f"the document has {len(text):,} characters, and the limit is {MAX_DOCUMENT_CHARACTERS:,}. "
            "Pass it in parts, as a list or a generator."
        )
    return text


def _string(value: Any, place: str) -> str:
    if not isinstance(value, str):
        raise TypeError(f"{place} must be a string, not {_shown(value)}")
    return value


def _visible(value: Any, place: str) -> str:
    if not _string(value, place).strip():
        raise ValueError(f"{place} is empty or blank")
    return value


def _sequence(value: Any, place: str) -> Sequence[Any]:
    value = value.tolist() if hasattr(value, "tolist") else value
    if not isinstance(value, list | tuple):
        hint = (
            "" if place.startswith("sentences") else ' There is one list a sentence: [["We left", "early."]].'
        )
        raise TypeError(f"{place} must be a list, not {_shown(value)}.{hint}")
    return value


def _shown(value: Any) -> str:
    return f"{type(value).__name__} {repr(value)[:40]}"
