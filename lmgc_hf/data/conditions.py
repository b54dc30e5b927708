"""A subset of a corpus's sentences, and the ways in which people write its documents."""

import random
import re
from collections.abc import Callable, Container, Iterable, Mapping
from dataclasses import replace
from itertools import pairwise

from lmgc_hf.data.signals import with_signals_of, without_signals
from lmgc_hf.document import Document
from lmgc_hf.document.edus import edus_at
from lmgc_hf.document.sentence import Sentence
from lmgc_hf.text.words import Span, space_between, split_words

_OPENING_QUOTE = re.compile(r"""(?:^|(?<=[\s(\[{—–])|(?<=--))["']+(?=\S)""")
_CLITIC = re.compile(r"(?<=\w)(?:n['’]t|['’](?:s|m|d|re|ve|ll))\b", re.IGNORECASE)


def short(
    sentences: Iterable[Sentence], max_words: int | None, max_tokens: int | None = None
) -> list[Sentence]:
    """Those of at most so many words between spaces, and at most so many words and punctuation marks."""
    return [
        each
        for each in sentences
        if (max_words is None or len(each.text.split()) <= max_words)
        and (max_tokens is None or len(split_words(each.text)) <= max_tokens)
    ]


def sample(sentences: list[Sentence], count: int | None) -> list[Sentence]:
    """A fixed random sample of at most ``count``, in order."""
    if count is None or count >= len(sentences):
        return sentences
    return [sentences[index] for index in sorted(random.Random(0).sample(range(len(sentences)), count))]


def tokenized(document: Document) -> Document:
    """Spaces between the corpus's own tokens, or between Treebank-like ones where it has none."""
    source, words = document.text, document.words or _treebank_words(document)
    sentence_starts = {start for start, _ in document.sentences}
    text, done, starts, ends = "", 0, {}, {}
    for start, end in words:
        if start not in sentence_starts:
            text += " "
        elif text:
            text += "\n\n" if "\n\n" in source[done:start] else space_between(text, source[start:end])
        starts[start] = len(text)
        text += source[start:end]
        ends[end], done = len(text), end
    return with_signals_of(document, _moved(replace(document, words=words), text, starts, ends))


def _treebank_words(document: Document) -> list[Span]:
    text = document.text
    cuts = [*(edu.start for edu in document.edus), *(each.start() for each in _CLITIC.finditer(text))]
    words: list[Span] = []
    for start, end in split_words(text, cuts):
        # Cut loose from its word, "'s" would be two tokens.
        if words and (clitic := _CLITIC.match(text, words[-1][0])) and clitic.end() == end:
            words[-1] = clitic.span()
        else:
            words.append((start, end))
    return words


def lowercased(document: Document) -> Document:
    """In lower case, with the same offsets."""
    # A letter such as İ would become two, and move every later offset.
    letters = (letter.lower() if len(letter.lower()) == 1 else letter for letter in document.text)
    return _respelled(document, "".join(letters))


def curly_quoted(document: Document) -> Document:
    """Quotes and apostrophes as a word processor sets them."""
    opening, closing = str.maketrans("\"'", "“‘"), str.maketrans("\"'", "”’")
    text = _OPENING_QUOTE.sub(lambda quotes: quotes.group().translate(opening), document.text)
    return _respelled(document, text.translate(closing))


def unbroken(document: Document) -> Document:
    """Spaces in place of the line breaks, as in text that has lost them."""
    return _respelled(document, document.text.replace("\n", " "))


def run_on(document: Document, missed: Container[int]) -> Document:
    """As if the starts of the sentences with these indices had not been found."""
    firsts = [index for index in range(len(document.sentences)) if not index or index not in missed]
    runs = pairwise([*firsts, len(document.sentences)])
    sentences = [(document.sentences[first][0], document.sentences[end - 1][1]) for first, end in runs]
    return _respelled(replace(document, sentences=sentences), document.text)


def marked(document: Document) -> Document:
    """With its headings, lists and speakers as people type them."""
    text, done, starts, ends = "", 0, {}, {}
    for own, marker in zip(document.edu_groups(), document.own_keys["markers"], strict=True):
        for index in own:
            edu = document.edus[index]
            text += document.text[done : edu.start]
            starts[edu.start] = len(text)
            text += (marker if index == own.start else "") + edu.text
            ends[edu.end], done = len(text), edu.end
    return _moved(replace(without_signals(document), words=None), text, starts, ends)


def _respelled(document: Document, text: str) -> Document:
    spans = [(edu.start, edu.end) for edu in document.edus]
    return replace(document, text=text, edus=edus_at(text, spans, document.sentences))


def _moved(document: Document, text: str, starts: Mapping[int, int], ends: Mapping[int, int]) -> Document:
    """Over another text, in which its ranges have these new starts and ends."""

    def moved(spans: Iterable[Span]) -> list[Span]:
        return [(starts[start], ends[end]) for start, end in spans]

    sentences, words = moved(document.sentences), document.words and moved(document.words)
    edus = edus_at(text, moved((edu.start, edu.end) for edu in document.edus), sentences)
    blocks = document.blocks if text == document.text else []
    return replace(document, text=text, blocks=blocks, sentences=sentences, words=words, edus=edus)


TEXT_STYLES: dict[str, Callable[[Document], Document]] = {
    "raw": lambda document: document,
    "tokenized": tokenized,
    "lowercase": lowercased,
    "curly": curly_quoted,
}
