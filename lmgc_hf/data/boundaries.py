"""Sentence boundaries from another copy of a text, laid over its EDUs."""

import re
from collections.abc import Sequence
from difflib import SequenceMatcher
from itertools import accumulate
from pathlib import Path

from lmgc_hf.errors import FormatError
from lmgc_hf.files import read_text, split_lines
from lmgc_hf.text.words import plain_spelling

_WORD = re.compile(r"[^\W_]+")
_TREEBANK_TOKEN = re.compile(r"\((?P<tag>[^\s()]+)\s+(?P<word>[^\s()]+)\s*\)|[()]")
_NEW_DOCUMENT = re.compile(r"#\s*newdoc(?:\s+id)?\s*=\s*(\S+)")
_LEAST_SIMILARITY = 0.7


def first_edus(edus: Sequence[str], pieces: Sequence[str], source: Path) -> list[int | None]:
    """For each piece of the other copy, the EDU that it starts with, or None if it starts inside one.

    Only letters and digits are compared, and small differences are passed over: copies of RST-DT differ
    in quotes, spaces and the odd word.
    """
    edu_words, edu_starts = _words(edus)
    piece_words, piece_starts = _words(pieces)
    matcher = SequenceMatcher(None, piece_words, edu_words, autojunk=False)
    if matcher.ratio() < _LEAST_SIMILARITY:
        cause = f"does not hold the text of the EDUs that begin {' '.join(edus)[:40]!r}"
        raise FormatError(source, None, cause)
    same_word = {a + i: b + i for a, b, size in matcher.get_matching_blocks() for i in range(size)}
    # An EDU of punctuation alone shares its start with the next one, and stays with the sentence before.
    edu_at = {start: index for index, start in enumerate(edu_starts)} | {0: 0}

    def locate(start: int) -> int | None:
        places = [same_word[start + step] - step for step in (0, -1) if start + step in same_word]
        return next((edu_at[place] for place in places if place in edu_at), None if start else 0)

    return [locate(start) for start in piece_starts]


def _words(pieces: Sequence[str]) -> tuple[list[str], list[int]]:
    words = [_WORD.findall(piece.lower()) for piece in pieces]
    starts = list(accumulate(map(len, words), initial=0))[:-1]
    return [word for piece in words for word in piece], starts


def read_treebank_sentences(path: Path) -> list[str]:
    """The sentences of a Penn Treebank ``.mrg`` file, without traces."""
    text = read_text(path)
    sentences: list[list[str]] = []
    depth = 0
    for token in _TREEBANK_TOKEN.finditer(text):
        if token["word"]:
            if depth and token["tag"] != "-NONE-":
                sentences[-1].append(plain_spelling(token["word"]))
        elif token.group() == "(":
            sentences += [[]] if depth == 0 else []
            depth += 1
        elif (depth := depth - 1) < 0:
            raise FormatError(path, len(split_lines(text[: token.start()])), "this ')' closes nothing")
    if depth:
        raise FormatError(path, len(split_lines(text.rstrip())), "the last tree is never closed")
    return [" ".join(words) for words in sentences if words]


def read_sentence_file(path: Path) -> dict[str, list[str]]:
    """Each document's sentences, from a file with one a line after ``# newdoc id = NAME``."""
    documents: dict[str, list[str]] = {}
    sentences = None
    for number, line in enumerate(split_lines(read_text(path)), 1):
        if heading := _NEW_DOCUMENT.fullmatch(line.strip()):
            if heading[1] in documents:
                raise FormatError(path, number, f"{heading[1]} appears for the second time")
            sentences = documents[heading[1]] = []
        elif line.strip():
            if sentences is None:
                raise FormatError(path, number, "expected a line such as '# newdoc id = wsj_0600' first")
            sentences.append(line.strip())
    return documents
