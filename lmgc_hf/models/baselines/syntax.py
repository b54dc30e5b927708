"""Lemmas, tags and dependencies for the two-stage parser's features, from spaCy or not at all."""

import importlib
import importlib.util
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from typing import Any

from lmgc_hf.core.analyses import Sentence
from lmgc_hf.errors import CheckpointError
from lmgc_hf.text.words import plain_spelling

ROOT = -1


@dataclass(frozen=True)
class Token:
    """``edu`` is the EDU that holds the token, and ``head_edu`` the one that holds its head, or ``ROOT``."""

    lemma: str
    edu: int
    head_edu: int
    tag: str = ""
    arc: str = ""


def has_spacy_model(name: str) -> bool:
    """Whether spaCy and this pipeline are installed."""
    if importlib.util.find_spec("spacy") is None:
        return False
    return name in importlib.import_module("spacy").util.get_installed_models()


def read_tokens(sentences: Sequence[Sentence], spacy_model: str | None) -> list[list[Token]]:
    """The tokens of segmented sentences. Without spaCy they are words in lower case, with no syntax."""
    spelled = [_spelled_words(sentence) for sentence in sentences]
    if spacy_model is None:
        return [[Token(word.lower(), edu, edu) for word, edu in words] for words in spelled]
    nlp = _load_spacy(spacy_model)
    # Word by word, so that no token of spaCy's crosses from one EDU into the next.
    pieces = [
        [(piece.text, edu) for word, edu in words for piece in nlp.tokenizer(word)] for words in spelled
    ]
    document = importlib.import_module("spacy.tokens").Doc
    documents = (
        document(nlp.vocab, [text for text, _ in row], sent_starts=[True] + [False] * (len(row) - 1))
        for row in pieces
    )
    return [
        [
            Token(
                (token.lemma_ or token.text).lower(),
                edu,
                ROOT if token.head.i == token.i else row[token.head.i][1],
                token.tag_,
                token.dep_,
            )
            for token, (_, edu) in zip(parsed, row, strict=True)
        ]
        for parsed, row in zip(nlp.pipe(documents), pieces, strict=True)
    ]


def _spelled_words(sentence: Sentence) -> list[tuple[str, int]]:
    """Each word with its EDU. A word of invisible characters still needs a spelling."""
    return [
        (plain_spelling(sentence.text[start:end]).strip() or "_", edu)
        for edu, (first, last) in enumerate(pairwise(sentence.edu_edges))
        for start, end in sentence.words[first:last]
    ]


@cache
def _load_spacy(name: str) -> Any:
    # The name comes from a checkpoint, and spaCy would import any package of that name.
    if not has_spacy_model(name):
        raise CheckpointError(
            f"this parser was trained on the output of spaCy's {name}, which is not installed. Run\n"
            f"    pip install spacy && python -m spacy download {name}"
        )
    return importlib.import_module("spacy").load(name, exclude=["ner"])
