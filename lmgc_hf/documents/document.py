"""``Document``: a parse or an annotated file as an object, with real tree nodes."""

import shutil
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any, Self

from lmgc_hf.core.document import EDU, DocumentData
from lmgc_hf.core.records import from_record, to_record
from lmgc_hf.documents.centrality import central_edus
from lmgc_hf.documents.chunks import Chunk, chunks
from lmgc_hf.documents.formats.recognition import suffix_format
from lmgc_hf.documents.formats.registry import READABLE, read_documents, render
from lmgc_hf.documents.formats.relation_table import relation_rows
from lmgc_hf.documents.nuclei import nuclei
from lmgc_hf.documents.pictures.pages import notebook_html
from lmgc_hf.errors import FormatError
from lmgc_hf.files import StrPath, TextFile, told_apart, visible_files, write_atomically
from lmgc_hf.text.edu_groups import group_edus


class Document(DocumentData):
    """A text with its EDUs and discourse trees.

    Attributes:
        id: The caller's id, or the file's name without its suffix. Namesakes get their folders too.
        text: The text. For a file that has only EDUs, they are joined by single spaces.
        sentences: ``(start, end)`` offsets into ``text``; empty where a file marks no sentences.
        edus: Each has ``text``, ``start``, ``end`` and ``sentence``.
        roots: The trees in text order, which together cover every EDU. A lone EDU is a root too.
        words: ``(start, end)`` offsets of the caller's tokens, or ``None``.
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

    @classmethod
    def from_dict(cls, result: Mapping[str, Any]) -> Self:
        """The document of one result of the pipeline. A ValueError names any entry that is wrong."""
        return cls._from_data(from_record(result))

    def to_dict(self) -> dict[str, Any]:
        """The pipeline's form, in which trees are binary."""
        return to_record(self)

    @classmethod
    def read(cls, path: StrPath, format: str | None = None, encoding: str | None = None) -> Self:
        """The one document in a file. By default the suffix names the format, and the file is Unicode."""
        if Path(path).is_dir():
            raise FormatError(path, None, "is a folder; use Document.read_all")
        with open(path, "rb") as file:
            documents = read_documents(TextFile(file, path, encoding), format)
            first, second = next(documents, None), next(documents, None)
        if first is None:
            raise FormatError(path, None, "holds no document")
        if second is not None:
            raise FormatError(path, None, "holds several documents; use Document.read_all")
        return cls._from_data(first)

    @classmethod
    def read_all(
        cls, path: StrPath, format: str | None = None, encoding: str | None = None
    ) -> Iterator[Self]:
        """Each document of a file, or of the readable files at any depth in a folder, one at a time.

        For a folder, ``format`` picks the files with that suffix.
        """
        paths = [Path(path)]
        if Path(path).is_dir():
            wanted = (format,) if format else READABLE
            paths = [file for file in sorted(visible_files(path)) if suffix_format(file) in wanted]
            if not paths:
                raise FormatError(path, None, f"has no file that ends in .{', .'.join(wanted)}")
        for source, name in zip(paths, told_apart(paths, [file.stem for file in paths]), strict=True):
            with open(source, "rb") as file:
                documents = read_documents(TextFile(file, source, encoding), format, name)
                yield from map(cls._from_data, documents)

    def write(self, path: StrPath, format: str | None = None) -> None:
        """Write the file atomically, as UTF-8. The format follows the suffix unless it is given."""
        write_atomically(path, self.to_string(format or suffix_format(path)))

    def to_string(self, format: str, *, width: int | None = None, depth: int | None = None) -> str:
        """What ``write`` would put in a file of this format.

        Args:
            width: For ``tree``, wrap the lines to this many columns.
            depth: For ``tree``, fold the subtrees that lie this many levels down.
        """
        return render(self, format, width, depth)

    def edus_by_sentence(self) -> list[list[str]]:
        """The EDUs' texts, a list a sentence, as ``parser({"edus": ...})`` takes them.

        Where the document marks no sentences they are found, and end only where an EDU ends.
        """
        return [[self.edus[index].text for index in group] for group in group_edus(self)]

    def chunks(self, max_length: int, length: Callable[[str], int] = len, overlap: int = 0) -> list[Chunk]:
        """Cut the text at its weakest discourse links into pieces of at most ``max_length``.

        A heading stays with its section. Long code is cut between lines, and any other EDU that is too
        long is a chunk of its own, with a warning.

        Args:
            max_length: The largest size of a chunk.
            length: Measures a text, such as ``lambda text: len(tokenizer.tokenize(text))``.
            overlap: How much of the chunk before it a chunk may repeat, in whole EDUs of the same section.
                It counts towards ``max_length``.
        """
        return chunks(self, max_length, length, overlap)

    def nuclei(self, depth: int = 0) -> list[str]:
        """Each sentence cut down to its nuclear EDUs, and to satellites up to ``depth`` levels below them."""
        return nuclei(self, depth)

    def central_edus(self) -> list[EDU]:
        """The document's central unit. It needs one tree, as ``scope="document"`` gives.

        That is the EDU which the first nuclei lead to, with the rest of its same-unit and any denial of it.
        """
        return central_edus(self)

    def relation_table(self) -> list[dict[str, Any]]:
        """A dict for each relation of the binary trees, parents first, as ``pandas.DataFrame`` takes them.

        >>> edus = [{"start": 0, "end": 7}, {"start": 8, "end": 21}]
        >>> cause = {"left": [0, 1], "right": [1, 2], "nuclearity": "NS", "label": "cause"}
        >>> rain = Document.from_dict({"text": "We left as it rained.", "edus": edus, "relations": [cause]})
        >>> [(row["label"], row["right_text"], row["right_start"]) for row in rain.relation_table()]
        [('cause', 'as it rained.', 8)]
        """
        return relation_rows(self)

    def __str__(self) -> str:
        return self.to_string("tree", width=shutil.get_terminal_size((0, 0)).columns).removesuffix("\n")

    def _repr_html_(self) -> str:
        return notebook_html(self)
