"""Words of untokenised text: the places where an EDU may start, and the spelling that models see."""

import re
import unicodedata
from collections.abc import Iterable
from itertools import pairwise

import regex

Span = tuple[int, int]

# A hyphen at the end of a hard-wrapped line does not end the word.
_CHUNK = re.compile(r"\S+(?:(?<=\w-)(?:\r\n|\r|\n)[ \t]*(?=\w)\S+)*")
# The letters of scripts that put no spaces between words, such as Chinese, Japanese and Thai.
UNSPACED = regex.compile(r"[[\p{lb=ID}\p{lb=CJ}\p{lb=SA}]&&\p{L}]\p{M}*", regex.V1)
_WIDE = r"[[[\p{lb=ID}\p{lb=CJ}]&&\p{L}][\p{P}&&[\p{ea=W}\p{ea=F}]]]"
# Beside Chinese or Japanese, a space is a tokeniser's or a line's end, and means nothing. In Thai it does.
IDLE_SPACE = regex.compile(rf"(?<={_WIDE})\s++|(?<!\s)\s++(?={_WIDE})", regex.V1)
_WORD = regex.compile(
    r"""
    \p{Cf}*+
    (?: (?:https?://|www\.) \S*[\w/]
      | [\w\p{Cf}]++ (?: (?: [-'’@&_.] | -[\r\n][\r\n\ \t]* | (?<=\d)[,:/](?=\d) ) [\w\p{Cf}]++ )*+
      | \.{2,} | -{2,} | `` | ''
      | \p{Regional_Indicator}{1,2}  # For a flag, the next choice would count all the flags before it.
      | \X
    )
    [\p{Cf}\p{M}]*+
    | \p{Cf}++
    """,
    regex.VERBOSE,
)
_INVISIBLE = regex.compile(r"[\p{Cf}\p{Cc}\p{Cs}\s]")
_PLAIN_PUNCTUATION = str.maketrans(dict.fromkeys("“”„‟«»", '"') | dict.fromkeys("‘’‚‛", "'"))
_TREEBANK_SPELLINGS = {
    "``": '"',
    "''": '"',
    "-LRB-": "(",
    "-RRB-": ")",
    "-LSB-": "[",
    "-RSB-": "]",
    "-LCB-": "{",
    "-RCB-": "}",
}


def split_words(text: str, cuts: Iterable[int] = ()) -> tuple[Span, ...]:
    """Ranges that cover every non-space character once. No word crosses an offset in ``cuts``.

    Where a script has no spaces, an EDU may start at any letter, so each is a word.
    """
    words = []
    if not text.isascii():
        cuts = [*cuts, *(edge for letter in UNSPACED.finditer(text) for edge in letter.span())]
    for start, end in pairwise(sorted({0, *cuts, len(text)})):
        for chunk in _CHUNK.finditer(text, start, end):
            spelling, offset = chunk.group(), chunk.start()
            if spelling.isalnum() or spelling in _TREEBANK_SPELLINGS:
                words.append(chunk.span())
            else:
                words += [(offset + word.start(), offset + word.end()) for word in _WORD.finditer(spelling)]
    return tuple(words)


def space_between(left: str, right: str) -> str:
    """What people put between two sentences of a paragraph."""
    return "" if IDLE_SPACE.search(f"{left[-1:]} {right[:1]}") else " "


def trimmed(text: str, start: int, end: int) -> Span:
    """The range without the space at its ends."""
    piece = text[start:end]
    return end - len(piece.lstrip()), start + len(piece.rstrip())


def plain_spelling(word: str) -> str:
    """The word without typographic variation, so that the same text saved another way parses alike."""
    if word in _TREEBANK_SPELLINGS:
        return _TREEBANK_SPELLINGS[word]
    if word.isascii() and word.isalnum():
        return word
    return unicodedata.normalize("NFKC", _INVISIBLE.sub("", word)).translate(_PLAIN_PUNCTUATION)
