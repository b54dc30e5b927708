"""What a document holds. Formats and pictures work on this, and ``Document`` adds the methods."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, repeat
from typing import Any, Self

from lmgc_hf.core.analyses import Span
from lmgc_hf.core.trees import Node

# Pairs of a relation's name and its type, "rst" or "multinuc", as an rs3 header declares them.
Inventory = tuple[tuple[str, str], ...]

_SPACES = re.compile(r"\s+")
_LAYOUT = re.compile(r"[\t-\r\x1c-\x1f\x85\u2028\u2029]")


@dataclass(frozen=True)
class EDU:
    """An elementary discourse unit: the document's ``text[start:end]``, and the sentence it starts in."""

    text: str
    start: int
    end: int
    sentence: int | None = None


@dataclass(frozen=True)
class Block:
    """A piece of a text's layout, ``text[start:end]`` with its marker, which no sentence crosses.

    Attributes:
        kind: ``paragraph``, ``heading``, ``list_item``, ``quotation``, ``code``, ``table_row`` or ``turn``.
        level: A heading's rank from 1 to 6. Otherwise, the number of lists and quotations that it lies in.
    """

    start: int
    end: int
    kind: str = "paragraph"
    level: int = 0

    @property
    def is_verbatim(self) -> bool:
        """Whether it is not prose, and so is one sentence and one EDU."""
        return self.kind in ("code", "table_row")


@dataclass(frozen=True)
class TokenRows:
    """The lines of a .tok or .conllu file, kept so that writing it again changes only the EDU marks."""

    format: str
    lines: tuple[str, ...]
    marks_edus: bool


@dataclass(eq=False, repr=False, kw_only=True)
class DocumentData:
    """The fields of ``Document``, which describes them."""

    id: Any = ""
    text: str = ""
    sentences: list[Span] = field(default_factory=list)
    edus: list[EDU] = field(default_factory=list)
    roots: list[Node] = field(default_factory=list)
    words: list[Span] | None = None
    inventory: Inventory = ()
    own_keys: dict[str, Any] = field(default_factory=dict)
    # Set by the pipeline. Results and files do not store them, and they are then found again from the text.
    blocks: list[Block] = field(default_factory=list)
    # The caller's own keys on sentences, EDUs, words and relations, by what identifies each.
    _entry_keys: dict[tuple[Any, ...], dict[str, Any]] = field(default_factory=dict)
    # By sentence index, as the pipeline gives them with top_k above 1.
    _alternatives: dict[int, Any] = field(default_factory=dict)
    # Whether the sentences were found in a way that leaves headings joined to the text after them.
    _may_run_on: bool = False
    _token_rows: TokenRows | None = None
    # What the source file held besides, such as "12 signals", to be named when the document is written.
    _unread: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        for node in self.nodes() if self.edus else ():
            node._extent = self.text, self.edus[node.start].start, self.edus[node.end - 1].end

    @classmethod
    def _from_data(cls, data: DocumentData) -> Self:
        return cls(**vars(data))

    def nodes(self) -> Iterator[Node]:
        """Every node of every tree, parents first and then left to right."""
        for root in self.roots:
            yield from root.walk()

    def __eq__(self, other: object) -> bool:
        return isinstance(other, DocumentData) and self._content() == other._content()

    def _content(self) -> tuple[object, ...]:
        nodes = [(node.start, node.end, node.role, node.label) for node in self.nodes()]
        return self.id, self.text, self.sentences, self.edus, self.words, nodes

    def __repr__(self) -> str:
        text = self.text if len(self.text) <= 50 else self.text[:49] + "…"
        return (
            f"<{type(self).__name__} {self.id!r}: {len(self.edus)} EDUs, {len(self.roots)} trees, {text!r}>"
        )


def one_line(text: str) -> str:
    """The text with a single space in place of each line break or tab and the spaces around it."""
    return _SPACES.sub(lambda run: " " if _LAYOUT.search(run.group()) else run.group(), text).strip()


def leaves(count: int) -> list[Node]:
    """The roots of EDUs that no relation joins."""
    return [Node(index, index + 1) for index in range(count)]


def edus_at(text: str, spans: Iterable[Span], sentences: Sequence[Span]) -> list[EDU]:
    """The EDUs at these ranges."""
    starts = [start for start, _ in sentences]
    return [
        EDU(text[start:end], start, end, bisect_right(starts, start) - 1 if starts else None)
        for start, end in spans
    ]


def from_edu_texts(texts: Iterable[str], roots: list[Node], gaps: Iterable[str] = ()) -> DocumentData:
    """The document of a file that has EDUs but no running text. By default, ``gaps`` are single spaces."""
    pieces, edus, offset = [], [], 0
    for text, gap in zip(map(one_line, texts), chain([""], gaps, repeat(" ")), strict=False):
        pieces += [gap, text]
        start, offset = offset + len(gap), offset + len(gap) + len(text)
        edus.append(EDU(text, start, offset))
    return DocumentData(text="".join(pieces), edus=edus, roots=roots)
