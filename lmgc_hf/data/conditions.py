"""A subset of a split's sentences, and the ways in which people write them."""

import random
import re
from collections.abc import Callable, Iterable

from lmgc_hf.data.rows import Row
from lmgc_hf.document.schema import span_records
from lmgc_hf.text.words import split_words

_OPENING_QUOTE = re.compile(r"""(?:^|(?<=[\s(\[{—–])|(?<=--))["']+(?=\S)""")
_CLITIC = re.compile(r"(?<=\w)(?:n['’]t|['’](?:s|m|d|re|ve|ll))\b", re.IGNORECASE)


def select_rows(
    rows: Iterable[Row], max_tokens: int | None = None, max_sentences: int | None = None, seed: int = 0
) -> list[Row]:
    """The rows of at most so many words and punctuation marks, and of those a random sample in order."""
    kept = [row for row in rows if max_tokens is None or len(split_words(row["text"])) <= max_tokens]
    return sample_rows(kept, max_sentences, seed)


def short_rows(rows: Iterable[Row], max_words: int | None) -> list[Row]:
    """The rows of at most so many words, counted between spaces."""
    return [row for row in rows if max_words is None or len(row["text"].split()) <= max_words]


def sample_rows(rows: list[Row], count: int | None, seed: int = 0) -> list[Row]:
    """A fixed random sample of at most ``count`` rows, in order."""
    if count is None or count >= len(rows):
        return rows
    return [rows[index] for index in sorted(random.Random(seed).sample(range(len(rows)), count))]


def tokenized(row: Row) -> Row:
    """Spaces between the corpus's own tokens, or between Treebank-like ones where it has none."""
    text = row["text"]
    edu_starts = [edu["start"] for edu in row["edus"]]
    words = [(word["start"], word["end"]) for word in row["words"]]
    words = words or list(
        split_words(text, [*edu_starts, *(each.start() for each in _CLITIC.finditer(text))])
    )
    if not row["words"]:
        words = _join_clitics(text, words)
    starts, ends, position = {}, {}, 0
    for start, end in words:
        starts[start], ends[end] = position, position + end - start
        position = ends[end] + 1
    return {
        **row,
        "text": " ".join(text[start:end] for start, end in words),
        "words": span_records((starts[start], ends[end]) for start, end in words),
        "edus": span_records((starts[edu["start"]], ends[edu["end"]]) for edu in row["edus"]),
    }


def _join_clitics(text: str, words: list[tuple[int, int]]) -> list[tuple[int, int]]:
    """Cut loose from its word, ``'s`` would be two tokens."""
    joined: list[tuple[int, int]] = []
    for start, end in words:
        if joined and (clitic := _CLITIC.match(text, joined[-1][0])) and clitic.end() == end:
            joined[-1] = clitic.span()
        else:
            joined.append((start, end))
    return joined


def lowercased(row: Row) -> Row:
    """In lower case, with the same offsets."""
    # A letter such as İ would become two, and move every later offset.
    letters = (letter.lower() if len(letter.lower()) == 1 else letter for letter in row["text"])
    return {**row, "text": "".join(letters)}


def curly_quoted(row: Row) -> Row:
    """Quotes and apostrophes as a word processor sets them."""
    text = _OPENING_QUOTE.sub(
        lambda quotes: quotes.group().translate(str.maketrans("\"'", "“‘")), row["text"]
    )
    return {**row, "text": text.translate(str.maketrans("\"'", "”’"))}


TEXT_STYLES: dict[str, Callable[[Row], Row]] = {
    "raw": lambda row: row,
    "tokenized": tokenized,
    "lowercase": lowercased,
    "curly": curly_quoted,
}
