"""The sentences that parts learn from: the views of annotated documents, and passages cut from those."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby, pairwise

from lmgc_hf.document import Document
from lmgc_hf.document.edus import edus_at
from lmgc_hf.document.sentence import Sentence
from lmgc_hf.document.views import within
from lmgc_hf.text.words import Span


@dataclass(frozen=True, eq=False, kw_only=True)
class TrainingSentence(Sentence):
    """A view that keeps its document, which has the corpus's own tokens and can be written in other styles.

    Attributes:
        index: Its place among the document's sentences.
        name: For a passage, an id that no sentence of the corpus has.
    """

    document: Document = field(repr=False)
    index: int
    name: str = ""

    @property
    def id(self) -> str:
        return self.name or super().id

    @property
    def tokens(self) -> list[Span]:
        """The corpus's own, if it has any."""
        start, end = self.document.sentences[self.index]
        own = within(self.document.words or (), (start, end))
        return [(first - start, last - start) for first, last in own]

    def __eq__(self, other: object) -> bool:
        """A dataclass would never equal a plain view of the same sentence."""
        compared = ("text", "words", "edu_starts", "tree")
        return isinstance(other, Sentence) and all(getattr(self, n) == getattr(other, n) for n in compared)

    __hash__ = Sentence.__hash__


def training_sentences(documents: Iterable[Document]) -> list[TrainingSentence]:
    """The gold sentences. One that is not a subtree of its document has no tree."""
    return [
        TrainingSentence(**vars(view), document=document, index=index)
        for document in documents
        for index, view in enumerate(document.sentence_views())
    ]


def relation_inventory(sentences: Iterable[Sentence]) -> list[list[str]]:
    """The pairs of nuclearity and label that occur."""
    pairs = {pair for sentence in sentences for pair in _relation_kinds(sentence)}
    if not pairs:
        raise ValueError("no training sentence has a tree of two or more EDUs")
    return [list(pair) for pair in sorted(pairs)]


def split_into_folds(sentences: Sequence[TrainingSentence], count: int) -> list[list[TrainingSentence]]:
    """Whole documents, dealt out in turn, so that each fold has every genre."""
    names = sorted({each.document_id for each in sentences})
    if len(names) < count:
        raise ValueError(f"candidates.folds is {count}, but there are only {len(names)} training documents")
    fold_of = {name: index % count for index, name in enumerate(names)}
    return [[each for each in sentences if fold_of[each.document_id] == fold] for fold in range(count)]


def passages(sentences: Sequence[TrainingSentence]) -> list[TrainingSentence]:
    """More to learn from in the documents of these sentences: the relations that no sentence's own tree has.

    A passage is a largest subtree inside a sentence that is not a subtree itself, or two sentences of a
    paragraph that together are one. Those with a relation that no sentence has are left out, so that
    passages never change what a model can predict.
    """
    parts: list[TrainingSentence] = []
    pairs: list[TrainingSentence] = []
    for _, group in groupby(sentences, lambda each: each.document_id):
        own = list(group)
        document = own[0].document
        parts += _as_sentences(document, dict(_parts(document, own)))
        pairs += _as_sentences(document, dict(_pairs(document, own)))
    known = {kind for sentence in sentences for kind in _relation_kinds(sentence)}
    return [passage for passage in parts + pairs if _relation_kinds(passage) <= known]


def _parts(document: Document, sentences: Sequence[TrainingSentence]) -> Iterator[tuple[range, str]]:
    groups, covered = document.edu_groups(), 0
    home_of = {edu: each for each in sentences if each.tree is None for edu in groups[each.index]}
    for node in document.relations():  # Parents come first, so one that is not yet covered is a largest one.
        home = home_of.get(node.start)
        if home and covered <= node.start and node.end <= groups[home.index].stop:
            covered = node.end
            yield range(node.start, node.end), f"{home.id}:{node.start - groups[home.index].start + 1}"


def _pairs(document: Document, sentences: Sequence[TrainingSentence]) -> Iterator[tuple[range, str]]:
    groups, spans = document.edu_groups(), document.sentences
    nodes = {range(node.start, node.end) for node in document.relations()}
    for left, right in pairwise(sentences):
        edus = range(groups[left.index].start, groups[right.index].stop)
        are_neighbours = right.index == left.index + 1 and edus in nodes
        if are_neighbours and "\n\n" not in document.text[spans[left.index][1] : spans[right.index][0]]:
            yield edus, f"{left.id}+1"


def _as_sentences(document: Document, names: Mapping[range, str]) -> list[TrainingSentence]:
    """These runs of EDUs, as views of the document cut anew, so that they too have their neighbours."""
    if not names:
        return []
    edges = {edge for run in (*document.edu_groups(), *names) for edge in (run.start, run.stop)}
    inside = {edu for run in names for edu in run[1:]}
    runs = [range(start, end) for start, end in pairwise(sorted(edges - inside))]
    edus = [(edu.start, edu.end) for edu in document.edus]
    spans = [(edus[run[0]][0], edus[run[-1]][1]) for run in runs]
    views = training_sentences([replace(document, sentences=spans, edus=edus_at(document.text, edus, spans))])
    return [replace(view, name=names[run]) for run, view in zip(runs, views, strict=True) if run in names]


def _relation_kinds(sentence: Sentence) -> set[tuple[str, str]]:
    return {(relation.nuclearity, relation.label) for relation in sentence.tree or ()}
