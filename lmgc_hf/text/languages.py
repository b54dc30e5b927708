"""A text's language, as CLD2 identifies it. It picks the model, and the sentence splitter's abbreviations."""

from collections import Counter
from collections.abc import Sequence

import pycld2
import regex

ENGLISH, UNKNOWN = "en", "und"
_TAG = regex.compile(r"(?i)([a-z]{2,3})(?:[-_][a-z\d]{1,8})*")
_LATIN, _NOT_LATIN = regex.compile(r"\p{Latin}+"), regex.compile(r"[\p{L}--\p{Latin}]+", regex.V1)
_REFUSED_BY_CLD2 = regex.compile(r"[\p{Cc}\p{Cs}\p{Noncharacter_Code_Point}]")
_FEWEST_LATIN_BYTES = 25  # Anything shorter may be a name in an English text.
_STANDARD_CODES = {"un": ENGLISH, "sco": ENGLISH, "iw": "he", "jw": "jv", "xx": UNKNOWN}
_LEAST_DOCUMENT_SHARE = 0.2
# A guess from a few words confuses languages that share a script, so the lists of these are all asked.
_OTHER_SCRIPTS = ("ru", "uk", "bg", "el", "ar", "hi")


def primary_language(tag: object) -> str:
    """``pt`` for ``pt-BR``."""
    if not (isinstance(tag, str) and (match := _TAG.fullmatch(tag))):
        raise ValueError(f"language must be a code such as 'ru' or 'pt-BR', not {tag!r}")
    return match[1].lower()


def is_english(text: str, hint: str | None = None) -> bool:
    """Whether the hint says so, or else the text gives no reason for doubt."""
    return primary_language(hint) == ENGLISH if hint else guess_language(text) == ENGLISH


def guess_language(text: str) -> str:
    """The code of the language that most of the text is in. With little evidence it is English."""
    _, size, [(_, tag, *_), *_] = pycld2.detect(
        _REFUSED_BY_CLD2.sub(" ", text), isPlainText=True, hintLanguage=ENGLISH, bestEffort=True
    )
    code = tag.partition("-")[0]
    return ENGLISH if size < _FEWEST_LATIN_BYTES and _LATIN.search(text) else _STANDARD_CODES.get(code, code)


def main_languages(texts: Sequence[str]) -> list[str]:
    """The languages of a corpus's documents, less those so rare that they are likely wrong guesses."""
    counts = Counter(map(guess_language, texts))
    return sorted(code for code, count in counts.items() if count >= _LEAST_DOCUMENT_SHARE * len(texts))


def likely_languages(word: str, around: str, hint: str | None) -> set[str]:
    """The languages besides English whose abbreviations ``word`` might be one of."""
    if _NOT_LATIN.search(word):
        return {*_OTHER_SCRIPTS, hint or ENGLISH} - {ENGLISH}
    return {hint or guess_language(around if around.isascii() else _NOT_LATIN.sub("", around))} - {ENGLISH}
