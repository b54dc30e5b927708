"""A corpus: annotated documents by split, as running text with their sentences, EDUs and whole trees."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TypeVar

from lmgc_hf.document import Document
from lmgc_hf.document.edus import edus_at
from lmgc_hf.document.sentence import Sentence
from lmgc_hf.document.trees import Tree, build_forest
from lmgc_hf.text.words import Span, space_between

SPLITS = ("train", "validation", "test")
Item = TypeVar("Item", Document, Sentence)


@dataclass
class Corpus:
    """The documents of each split, and a note for all that was skipped or repaired.

    A document's ``own_keys`` have its ``genre``, and its sentences' ``markers``. Unless it is a result in
    JSON, it records no blocks, so its sentences are read exactly as they were annotated. A relation with a
    score is a parser's guess, and is not learned.
    """

    name: str
    splits: dict[str, list[Document]] = field(default_factory=lambda: {split: [] for split in SPLITS})
    notes: list[str] = field(default_factory=list)
    has_own_splits: bool = True
    has_parses: bool = False  # Whether any document is a parser's result, corrected or not.
    members: Sequence[str] = ()  # The names of the corpora that it mixes.

    def documents(self, split: str) -> list[Document]:
        """Those of a split, or of ``all``."""
        return [
            document for name in (SPLITS if split == "all" else [split]) for document in self.splits[name]
        ]


@dataclass(frozen=True)
class CorpusSentence:
    """A sentence as a corpus's files have it. ``edus`` and ``words`` are ranges into ``text``.

    ``marker`` is what people would type before it, where the corpus has markup instead: ``# `` or ``Ana: ``.
    """

    text: str
    edus: Sequence[Span]
    words: Sequence[Span] = ()
    starts_paragraph: bool = False
    marker: str = ""


def corpus_document(name: str, genre: str, pieces: Sequence[CorpusSentence], tree: Tree) -> Document:
    """The sentences as running text, with a blank line between paragraphs."""
    text, sentences, edus, words = "", [], [], []
    for piece in pieces:
        text += ("\n\n" if piece.starts_paragraph else space_between(text, piece.text)) if text else ""
        offset = len(text)
        text += piece.text
        sentences.append((offset, len(text)))
        edus += [(offset + start, offset + end) for start, end in piece.edus]
        words += [(offset + start, offset + end) for start, end in piece.words]
    return Document(
        id=name,
        text=text,
        sentences=sentences,
        words=words or None,
        edus=edus_at(text, edus, sentences),
        roots=build_forest(tree, len(edus)),
        own_keys={"genre": genre, "markers": [piece.marker for piece in pieces]},
    )


def sentences_of(documents: Iterable[Document]) -> list[Sentence]:
    """The gold sentences. One that is not a subtree of its document has no tree."""
    return [view for document in documents for view in document.sentence_views()]


def starts_paragraph(view: Sentence) -> bool:
    """Whether a sentence is its document's first, or follows a blank line."""
    spans, index = view.document.sentences, view.index
    return index == 0 or "\n\n" in view.document.text[spans[index - 1][1] : spans[index][0]]


def labels_of(sentences: Iterable[Sentence]) -> set[str]:
    """The relations that occur inside these sentences."""
    return {relation.label for sentence in sentences for relation in sentence.tree or ()}


def mix_corpora(members: Mapping[str, Corpus]) -> Corpus:
    """Several corpora as one. Ids and genres start with the name of their corpus and a colon."""
    mixed = Corpus(" + ".join(members), members=list(members))
    for name, member in members.items():
        for split, documents in member.splits.items():
            for each in documents:
                own_keys = each.own_keys | {"genre": f"{name}:{each.own_keys['genre']}"}
                mixed.splits[split].append(replace(each, id=f"{name}:{each.id}", own_keys=own_keys))
        mixed.has_parses |= member.has_parses
        mixed.notes += [f"{name}: {note}" for note in member.notes]
    return mixed


def from_member(name: str, items: Iterable[Item]) -> list[Item]:
    """The documents or sentences of a mixture that came from the corpus ``name``."""
    return [item for item in items if item.id.startswith(f"{name}:")]
