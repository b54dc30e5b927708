"""``Document``: what readers and corpora give, what the model adds to, and what writers and scorers take."""

from __future__ import annotations

import copy
import shutil
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import accumulate, pairwise
from typing import Any, ClassVar, Protocol

from lmgc_hf.document.chunks import Chunk, chunks
from lmgc_hf.document.edus import EDU, edus_at, sentence_edges, unpunctuated_edges
from lmgc_hf.document.labels import Inventory
from lmgc_hf.document.nuclei import central_indices, nuclei
from lmgc_hf.document.records import fields_of
from lmgc_hf.document.schema import BLOCK, EDU_ENTRY, identified, span_records, without, written
from lmgc_hf.document.sentence import Candidate, Context, Sentence
from lmgc_hf.document.signals import MARKER, SecondaryEdge, Signal
from lmgc_hf.document.trees import Node, Tree, binarize, build_forest, subtrees
from lmgc_hf.document.views import Reading, readings
from lmgc_hf.files import StrPath
from lmgc_hf.text.blocks import Block, find_blocks
from lmgc_hf.text.lines import LINE_END
from lmgc_hf.text.sentences import split_sentences
from lmgc_hf.text.words import Span, trimmed

RELATION_COLUMNS = (
    *("id", "label", "nuclearity", "score", "left_text", "right_text"),
    *("left_start", "left_end", "right_start", "right_end"),
)
SIGNAL_COLUMNS = ("marker", "signals")


class Formats(Protocol):
    """What a document asks of ``formats.registry``, which is built on it. The package joins the two."""

    def read_one(self, path: StrPath, format_name: str | None, encoding: str | None) -> Document: ...
    def read_all(
        self, path: StrPath, format_name: str | None, encoding: str | None
    ) -> Iterator[Document]: ...
    def write(self, document: Document, path: StrPath, format_name: str | None, /) -> None: ...
    def render(self, document: Document, format_name: str, width: int | None, depth: int | None) -> str: ...
    def notebook_html(self, document: Document, /) -> str: ...


@dataclass(frozen=True)
class TokenRows:
    """The lines of a .tok or .conllu file, kept so that writing it again changes only the EDU marks."""

    format: str
    lines: tuple[str, ...]
    marks_edus: bool


@dataclass(eq=False, repr=False, kw_only=True)
class Document:
    """A text, with as much as is known of its layout, sentences, words, EDUs and discourse trees.

    Attributes:
        id: The caller's id, or the file's name without its suffix. Namesakes get their folders too.
        text: The text. For a file that has only EDUs, they are joined by single spaces.
        blocks: Its paragraphs, headings and the like; empty where they are not recorded.
        sentences: ``(start, end)`` offsets into ``text``; empty where a file marks no sentences.
        words: ``(start, end)`` offsets of the caller's tokens, or ``None``.
        edus: Each has ``text``, ``start``, ``end`` and ``sentence``.
        roots: The trees in text order, which together cover every EDU. A lone EDU is a root too.
        secondary_edges: Annotated relations that the trees have no room for.
        own_keys: What its JSON record held besides a result's keys. JSON is written with them.
        inventory: The ``(name, type)`` pairs to declare in rs3; the type is ``rst`` or ``multinuc``.

    >>> document = lmgc_hf.Document.from_dict(parser("We left early because they waited."))
    >>> [(node.role, node.label) for node in document.nodes()]
    [(None, None), ('N', 'span'), ('S', 'causal-cause')]
    >>> document.write("left.rs3")
    >>> lmgc_hf.Document.read("left.rs3").edus_by_sentence()
    [['We left early', 'because they waited.']]
    >>> document.nuclei(), [chunk.text for chunk in document.chunks(25)]
    (['We left early'], ['We left early', 'because they waited.'])
    """

    id: Any = ""
    text: str = ""
    blocks: list[Block] = field(default_factory=list)
    sentences: list[Span] = field(default_factory=list)
    words: list[Span] | None = None
    edus: list[EDU] = field(default_factory=list)
    roots: list[Node] = field(default_factory=list)
    secondary_edges: list[SecondaryEdge] = field(default_factory=list)
    own_keys: dict[str, Any] = field(default_factory=dict)
    inventory: Inventory = ()
    # The (type, subtype) pairs that an rs4 header declares.
    signal_inventory: Inventory = ()
    # Whether the blocks would not be found again from the text, so that the plain dict needs them.
    stores_blocks: bool = False
    # The caller's own keys on sentences, EDUs, words and relations, by what identifies each.
    entry_keys: dict[tuple[Any, ...], dict[str, Any]] = field(default_factory=dict)
    # By sentence index, as the pipeline gives them with top_k above 1.
    alternatives: dict[int, Any] = field(default_factory=dict)
    token_rows: TokenRows | None = None
    # What the source file held besides, such as "features", to be named when the document is written.
    unread: tuple[str, ...] = ()

    formats: ClassVar[Formats]

    def __post_init__(self) -> None:
        # Nodes know their text, so those of another text are left to its document.
        if self.roots and self.roots[0]._extent[0] not in ("", self.text):
            self.roots = copy.deepcopy(self.roots)
        for node in self.nodes() if self.edus else ():
            node._extent = self.text, self.edus[node.start].start, self.edus[node.end - 1].end

    # The plain-dict form

    @classmethod
    def from_dict(cls, result: Mapping[str, Any]) -> Document:
        """The document of one result of the pipeline. A ValueError names any entry that is wrong."""
        return cls(**fields_of(result))

    def to_dict(self) -> dict[str, Any]:
        """The pipeline's form, in which trees are binary."""
        lists = {
            "sentences": span_records(self.sentences),
            "edus": [written(edu, EDU_ENTRY) for edu in self.edus],
            "relations": [relation.to_dict() for relation in self.relations()],
        }
        if self.words is not None:
            lists["words"] = span_records(self.words)
        if self.stores_blocks:
            lists["blocks"] = [written(block, BLOCK) for block in self.blocks]
        if self.secondary_edges:
            lists["secondary_edges"] = [edge.to_dict() for edge in self.secondary_edges]
        for index, alternatives in self.alternatives.items():
            lists["sentences"][index]["alternatives"] = copy.deepcopy(alternatives)
        for identity, entry in identified(lists, lists) if self.entry_keys else ():
            entry.update(copy.deepcopy(without(self.entry_keys.get(identity, {}), *entry)))
        result = {"id": self.id, "text": self.text, **lists}
        if self.central_score is not None:
            result["central_score"] = self.central_score
        for key, value in self.own_keys.items():
            while key in result or (key == "words" and isinstance(value, list)):
                key = f"input_{key}"
            result[key] = copy.deepcopy(value)
        return result

    # Files

    @classmethod
    def read(cls, path: StrPath, format: str | None = None, encoding: str | None = None) -> Document:
        """The one document in a file. By default the suffix names the format, and the file is Unicode."""
        return cls.formats.read_one(path, format, encoding)

    @classmethod
    def read_all(
        cls, path: StrPath, format: str | None = None, encoding: str | None = None
    ) -> Iterator[Document]:
        """Each document of a file, or of the readable files at any depth in a folder, one at a time.

        For a folder, ``format`` picks the files with that suffix.
        """
        return cls.formats.read_all(path, format, encoding)

    def write(self, path: StrPath, format: str | None = None) -> None:
        """Write the file atomically, and text as UTF-8. The format follows the suffix unless it is given."""
        self.formats.write(self, path, format)

    def to_string(self, format: str, *, width: int | None = None, depth: int | None = None) -> str:
        """What ``write`` would put in a file of this format.

        Args:
            width: For ``tree``, wrap the lines to this many columns.
            depth: For ``tree``, fold the subtrees that lie this many levels down.
        """
        return self.formats.render(self, format, width, depth)

    # The stages of a parse

    def with_sentences(self, layout: str = "auto", language: str | None = None) -> Document:
        """With its blocks and sentences, found where it has none. They never cut an EDU or a word."""
        laid_out = replace(
            self, blocks=self.find_blocks(layout), stores_blocks=self.stores_blocks or layout != "auto"
        )
        if self.edus:
            spans = [trimmed(self.text, edu.start, edu.end) for edu in self.edus]
            sentences = [(spans[own[0]][0], spans[own[-1]][1]) for own in laid_out.edu_groups(language)]
            return replace(laid_out, sentences=sentences, edus=edus_at(self.text, spans, sentences))
        sentences = self.sentences or split_sentences(self.text, laid_out.blocks, language)
        if words := self.words:
            edges = sorted({0, len(words), *(bisect_left(words, (start,)) for start, _ in sentences)})
            sentences = [(words[first][0], words[end - 1][1]) for first, end in pairwise(edges)]
        return replace(laid_out, sentences=sentences)

    def sentence_views(self) -> list[Sentence]:
        """Each sentence as the models read it, with its EDUs and its tree where the document has them."""
        own = list(self.readings())
        bare = [reading.sentence() for reading in own]
        first_words = list(accumulate((len(sentence.words) for sentence in bare[:-1]), initial=0))
        trees = subtrees(self.relations(), list(accumulate((len(each.edus) for each in own), initial=0)))
        return [
            replace(sentence, tree=tree, context=Context(self, bare, first_words, index))
            for index, (sentence, tree) in enumerate(zip(bare, trees, strict=True))
        ]

    def with_analyses(
        self, views: Sequence[Sentence], links: Tree = (), rivals: Iterable[Sequence[Candidate]] = ()
    ) -> Document:
        """With the EDUs and trees of its sentences, in place of any that it had.

        Args:
            views: Its ``sentence_views``, segmented and perhaps parsed.
            links: Relations whose leaves are the sentences, or their pieces where they are cut.
            rivals: For each sentence, the trees to list as its alternatives.
        """
        spans = [reading.edu_spans(view) for reading, view in zip(self.readings(), views, strict=True)]
        edus = edus_at(self.text, (span for own in spans for span in own), self.sentences)
        edges = list(accumulate(map(len, spans), initial=0))
        pieces = sorted(
            [*edges, *(edges[index] + cut for index, view in enumerate(views) for cut in view.cuts)]
        )
        relations = [
            *(each.shifted(edges[index]) for index, view in enumerate(views) for each in view.tree or ()),
            *(link.over(pieces) for link in links),
        ]
        alternatives = {
            index: [tree.as_alternative(edges[index]) for tree in trees] for index, trees in enumerate(rivals)
        }
        return replace(
            self,
            edus=edus,
            roots=build_forest(relations, len(edus)),
            alternatives=alternatives,
            secondary_edges=[],
        )

    def readings(self) -> Iterator[Reading]:
        """What leads from each sentence's view back to the text."""
        edus = [(edu.start, edu.end) for edu in self.edus]
        return readings(self.text, self.blocks, self.sentences, edus, self.words or ())

    # What it shows

    def nodes(self) -> Iterator[Node]:
        """Every node of every tree, parents first and then left to right."""
        for root in self.roots:
            yield from root.walk()

    def relations(self) -> Tree:
        """The relations of its trees made binary, parents first and then left to right."""
        return tuple(relation for root in self.roots for relation in binarize(root))

    def signals(self) -> Iterator[Signal]:
        """Those of every relation, and then those of the secondary edges."""
        for bearer in (*self.nodes(), *self.secondary_edges):
            yield from bearer.signals or ()  # type: ignore[attr-defined]

    def has_signals(self) -> bool:
        """Whether signals were annotated or predicted, even if none was found."""
        return any(node.signals is not None for node in self.nodes())

    def find_blocks(self, layout: str = "auto") -> list[Block]:
        """Its own blocks, or else those of its text."""
        # A file of EDUs or tokens has them all on one line, where a marker would claim them all.
        is_flattened = (len(self.edus) > 1 or self.words) and not LINE_END.search(self.text)
        return self.blocks or find_blocks(self.text, "prose" if is_flattened else layout)

    def edu_groups(self, language: str | None = None) -> list[range]:
        """The indices of each sentence's EDUs."""
        sentences = self.sentences or split_sentences(self.text, self.find_blocks(), language)
        edges = sentence_edges(self.edus, sentences)
        if not self.sentences and any(root.children for root in self.roots):
            edges = sorted({*edges, *unpunctuated_edges(self.edus, self.roots, edges)})
        return [range(start, end) for start, end in pairwise(edges)]

    def edus_by_sentence(self) -> list[list[str]]:
        """The EDUs' texts, a list a sentence, as ``parser({"edus": ...})`` takes them.

        Where the document marks no sentences they are found, and end only where an EDU ends.
        """
        return [[self.edus[index].text for index in group] for group in self.edu_groups()]

    def chunks(self, max_length: int, length: Callable[[str], int] = len, overlap: int = 0) -> list[Chunk]:
        """Cut the text at its weakest discourse links into pieces of at most ``max_length``.

        A heading stays with its section. An EDU that is too long is cut between words, and code between
        lines if that will do.

        Args:
            max_length: The largest size of a chunk.
            length: Measures a text, such as ``lambda text: len(tokenizer.tokenize(text))``.
            overlap: How much of the chunk before it a chunk may repeat, in whole EDUs of the same section.
                It counts towards ``max_length``.
        """
        blocks, groups = self.find_blocks(), self.edu_groups()
        return chunks(self.text, blocks, self.edus, groups, self.roots, max_length, length, overlap)

    def nuclei(self, depth: int = 0) -> list[str]:
        """Each sentence cut down to its nuclear EDUs, and to satellites up to ``depth`` levels below them."""
        return nuclei(self.text, self.edus, self.edu_groups(), self.roots, depth)

    @property
    def central_score(self) -> float | None:
        """The parser's probability that the central unit lies in the sentence where its tree has it."""
        return self.roots[0].central_score if len(self.roots) == 1 else None

    def central_edus(self) -> list[EDU]:
        """The document's central unit. It needs one tree, as ``scope="document"`` gives.

        That is the EDU which the first nuclei lead to, with the rest of its same-unit and any denial of it.
        """
        if len(self.roots) > 1:
            raise ValueError(
                f"this document has {len(self.roots):,} trees, so no unit is central to all of it. "
                'Parse it with scope="document", and without min_score.'
            )
        return [self.edus[index] for root in self.roots for index in central_indices(root)]

    def relation_table(self) -> list[dict[str, Any]]:
        """A dict for each relation of the binary trees, parents first, as ``pandas.DataFrame`` takes them.

        >>> edus = [{"start": 0, "end": 7}, {"start": 8, "end": 21}]
        >>> cause = {"left": [0, 1], "right": [1, 2], "nuclearity": "NS", "label": "cause"}
        >>> rain = Document.from_dict({"text": "We left as it rained.", "edus": edus, "relations": [cause]})
        >>> [(row["label"], row["right_text"], row["right_start"]) for row in rain.relation_table()]
        [('cause', 'as it rained.', 8)]
        """
        text, edus, rows, has_signals = self.text, self.edus, [], self.has_signals()
        for relation in self.relations():
            left, right = ((edus[half.start].start, edus[half.end - 1].end) for half in relation.children())
            about = self.id, relation.label, relation.nuclearity, relation.score
            values = *about, text[slice(*left)], text[slice(*right)], *left, *right
            rows.append(dict(zip(RELATION_COLUMNS, values, strict=True)))
            if has_signals:
                rows[-1].update(zip(SIGNAL_COLUMNS, _signal_cells(relation.signals), strict=True))
        return rows

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Document) and self._content() == other._content()

    def _content(self) -> tuple[object, ...]:
        nodes = [(node.start, node.end, node.role, node.label) for node in self.nodes()]
        return self.id, self.text, self.sentences, self.edus, self.words, nodes

    def __repr__(self) -> str:
        text = self.text if len(self.text) <= 50 else self.text[:49] + "…"
        return f"<Document {self.id!r}: {len(self.edus)} EDUs, {len(self.roots)} trees, {text!r}>"

    def __str__(self) -> str:
        return self.to_string("tree", width=shutil.get_terminal_size((0, 0)).columns).removesuffix("\n")

    def _repr_html_(self) -> str:
        return self.formats.notebook_html(self)


def _signal_cells(signals: Sequence[Signal] | None) -> tuple[str | None, str | None]:
    if signals is None:
        return None, None
    markers = (signal.text for signal in signals if signal.type == MARKER)
    return "; ".join(markers), "; ".join(dict.fromkeys(signal.subtype for signal in signals))
