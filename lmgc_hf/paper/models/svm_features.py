"""The feature templates of the two-stage parser (Wang et al., 2017), and the syntax that they read."""

import importlib
import importlib.util
import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import accumulate, pairwise
from typing import Any

from lmgc_hf.document.sentence import Sentence
from lmgc_hf.document.trees import Relation
from lmgc_hf.errors import CheckpointError
from lmgc_hf.paper.models.shift_reduce import State, Subtree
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


Vector = dict[str, float]
Edus = tuple[int, int]


class SentenceFeatures:
    """Feature vectors of unit length, for the decisions in one segmented sentence."""

    def __init__(self, tokens: Sequence[Token]) -> None:
        self.tokens = tokens
        sizes = Counter(token.edu for token in tokens)
        self.size, self.edges = len(sizes), list(accumulate(sizes.values(), initial=0))
        self.heads = [token for token in tokens if token.head_edu != token.edu]

    def of_state(self, state: State) -> Vector:
        """S1 is the top of the stack, S2 the subtree under it, and Q1 the next EDU."""
        items = dict(zip(("S1", "S2"), reversed(state.stack), strict=False))
        if state.next_edu < self.size:
            items["Q1"] = Subtree(state.next_edu, state.next_edu + 1, state.next_edu)
        spans = {name: (item.start, item.end) for name, item in items.items()}
        features = [
            f"stack {min(len(state.stack), 3)}",
            f"queue {min(self.size - state.next_edu, 2)}",
            f"last {state.last_action}",
            f"present {' '.join(items)}",
        ]
        for name, item in items.items():
            own = [*self._place(spans[name]), *self._edges(spans[name]), *self._head_words(item.head)]
            if name != "Q1":
                own += [f"form {item.nuclearity}", _length(spans[name])]
            features += _named(name, own)
        if "S2" in items:
            forms = f"forms {items['S2'].nuclearity} {items['S1'].nuclearity}"
            pair = [forms, _longer(spans["S2"], spans["S1"]), *self._between(spans["S2"], spans["S1"])]
            features += _named("S2S1", pair)
        if "S1" in items and "Q1" in items:
            features += _named("S1Q1", self._between(spans["S1"], spans["Q1"]))
        return _unit_vector(features)

    def of_relation(self, node: Relation) -> Vector:
        """Nothing here depends on the node's nuclearity."""
        left, right = (node.start, node.split), (node.split, node.end)
        features = [*self._place((node.start, node.end)), *self._between(left, right), _longer(left, right)]
        for name, half in (("left", left), ("right", right)):
            features += _named(name, [*self._place(half), *self._edges(half), _length(half)])
        return _unit_vector(features)

    def _place(self, span: Edus) -> list[str]:
        return [f"before {span[0]}", f"after {self.size - span[1]}"]

    def _edges(self, span: Edus) -> Iterator[str]:
        start, end = self.edges[span[0]], self.edges[span[1]]
        for length in (1, 2)[: end - start]:
            yield from _ngrams(f"first{length}", self.tokens[start : start + length])
            yield from _ngrams(f"last{length}", self.tokens[end - length : end])

    def _head_words(self, edu: int) -> Iterator[str]:
        for token in self.tokens[self.edges[edu] : self.edges[edu + 1]]:
            if token.head_edu != edu:
                yield from _ngrams("head", [token])
                yield f"head arc {token.arc}"

    def _between(self, left: Edus, right: Edus) -> Iterator[str]:
        yield from _ngrams("firsts", [self.tokens[self.edges[left[0]]], self.tokens[self.edges[right[0]]]])
        for side, (own, other) in zip(("right", "left"), pairwise((right, left, right)), strict=True):
            for token in self.heads:
                if own[0] <= token.edu < own[1] and other[0] <= token.head_edu < other[1]:
                    yield from (f"{side} depends", f"{side} depends as {token.arc}")
                    return
        yield "no dependency"


def _ngrams(name: str, tokens: Sequence[Token]) -> Iterator[str]:
    yield f"{name} lemma {' '.join(token.lemma for token in tokens)}"
    if tokens[0].tag:
        yield f"{name} tag {' '.join(token.tag for token in tokens)}"


def _length(span: Edus) -> str:
    return f"length {min((span[1] - span[0]).bit_length(), 7)}"


def _longer(left: Edus, right: Edus) -> str:
    difference = (left[1] - left[0]) - (right[1] - right[0])
    return f"longer {'left' if difference > 0 else 'right' if difference < 0 else 'neither'}"


def _named(name: str, features: Iterable[str]) -> list[str]:
    return [f"{name} {feature}" for feature in features]


def _unit_vector(features: Iterable[str]) -> Vector:
    counts = Counter(features)
    norm = math.hypot(*counts.values())
    return {feature: count / norm for feature, count in counts.items()}
