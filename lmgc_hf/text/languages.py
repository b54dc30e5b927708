"""A guess at a text's language. It picks the sentence splitter's abbreviations, and prompts a warning."""

from collections import Counter
from collections.abc import Sequence

import regex

from lmgc_hf.text.lexicon import word_list
from lmgc_hf.text.words import UNSPACED

ENGLISH, UNKNOWN = "en", "und"
_TAG = regex.compile(r"(?i)([a-z]{2,3})(?:[-_][a-z\d]{1,8})*")
_SAMPLE_CHARACTERS = 4000
_LATIN, _NOT_LATIN = regex.compile(r"\p{Latin}+"), regex.compile(r"[\p{L}--\p{Latin}]+", regex.V1)
_PLAIN_WORD = regex.compile(r"(?<![^\s(“„«\"¿¡'’])\p{Ll}+(?![^\s)”“»\"'’,.;:!?])")
_COMMON_ENGLISH = word_list("openers") | word_list("danglers") | word_list("subjects")
# English prose has three times this share of them, so it is never left to a guess.
_LEAST_ENGLISH_SHARE = 0.15
_CHARACTERS_A_COMMON_WORD = 28
_FEWEST_WORDS = 5
_LEAST_DOCUMENT_SHARE = 0.2
# A guess from a few words confuses languages that share a script, so the lists of these are all asked.
_OTHER_SCRIPTS = ("ru", "uk", "bg", "el", "ar", "hi")


def primary_language(tag: object) -> str:
    """``pt`` for ``pt-BR``."""
    if not (isinstance(tag, str) and (match := _TAG.fullmatch(tag))):
        raise ValueError(f"language must be a code such as 'ru' or 'pt-BR', not {tag!r}")
    return match[1].lower()


def is_english(text: str, hint: str | None = None) -> bool:
    """Whether the hint says so, or else the text's opening gives no reason for doubt."""
    return primary_language(hint) == ENGLISH if hint else guess_language(text) == ENGLISH


def guess_language(text: str) -> str:
    """The code of the language that most of the text's opening is in. With little evidence it is English."""
    sample = text[:_SAMPLE_CHARACTERS]
    if sum(map(_COMMON_ENGLISH.__contains__, sample.split())) * _CHARACTERS_A_COMMON_WORD > len(sample):
        return ENGLISH  # This runs at most full stops, so plain English takes a short cut.
    latin, other = (letters.findall(sample) for letters in (_LATIN, _NOT_LATIN))
    # A Chinese letter says as much as a short word.
    if sum(map(len, other)) + 2 * len(UNSPACED.findall(sample)) > sum(map(len, latin)):
        return _detected(other)
    words = _PLAIN_WORD.findall(sample)
    common = sum(word.lower() in _COMMON_ENGLISH for word in latin)
    is_plain = len(words) >= max(_FEWEST_WORDS, len(sample.split()) / 2)
    return _detected(latin) if is_plain and common < _LEAST_ENGLISH_SHARE * len(words) else ENGLISH


def main_languages(texts: Sequence[str]) -> list[str]:
    """The languages of a corpus's documents, less those so rare that they are likely wrong guesses."""
    counts = Counter(map(guess_language, texts))
    return sorted(code for code, count in counts.items() if count >= _LEAST_DOCUMENT_SHARE * len(texts))


def likely_languages(word: str, around: str, hint: str | None) -> set[str]:
    """The languages besides English whose abbreviations ``word`` might be one of."""
    if _NOT_LATIN.search(word):
        return {*_OTHER_SCRIPTS, hint or ENGLISH} - {ENGLISH}
    return {hint or guess_language(around if around.isascii() else _NOT_LATIN.sub("", around))} - {ENGLISH}


def _detected(words: Sequence[str]) -> str:
    import chardet  # It is slow to import, and English never needs it.

    return chardet.detect(" ".join(words).encode())["language"] or UNKNOWN
