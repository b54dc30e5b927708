"""The formats by name and suffix, and reading and writing through them."""

import re
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from lmgc_hf.document import Document
from lmgc_hf.document.trees import Node
from lmgc_hf.errors import FormatError, located
from lmgc_hf.files import StrPath, TextFile, count_line_ends, open_atomically, told_apart, visible_files
from lmgc_hf.formats.dis import format_dis, parse_dis
from lmgc_hf.formats.disrpt import format_disrpt, read_disrpt, warn_if_columns
from lmgc_hf.formats.edu_lines import format_edu_lines, from_edu_texts, read_edu_lines
from lmgc_hf.formats.figures import drawn, node_svg
from lmgc_hf.formats.json_files import format_json, json_records, line_records, result_document
from lmgc_hf.formats.losses import warn_if_signals, warn_loss
from lmgc_hf.formats.pages import format_html, format_svg, trees_html
from lmgc_hf.formats.prose import PROSE, read_prose
from lmgc_hf.formats.recognition import named_format, opening_format, pick_files, suffix_format
from lmgc_hf.formats.rs3_reader import in_declared_encoding, read_rs3
from lmgc_hf.formats.rs3_writer import format_rs3
from lmgc_hf.formats.rsd import format_rsd, read_rsd
from lmgc_hf.formats.tables import format_table
from lmgc_hf.formats.terminal import format_tree
from lmgc_hf.limits import MAX_RECORD_CHARACTERS, MAX_RECORD_ENTRIES, check_document_size


@dataclass(frozen=True)
class Writer:
    """An output format, and what it can hold."""

    render: Callable[[Document], str]
    holds_many: bool = False
    holds_trees: bool = True
    holds_signals: bool = False
    is_view: bool = False  # Made to be looked at, so nobody expects it to hold everything.
    is_binary: bool = False  # Drawn from the SVG that ``render`` gives.


WRITERS = {
    "tree": Writer(format_tree, holds_many=True, is_view=True),
    "json": Writer(format_json, holds_many=True, holds_signals=True),
    "jsonl": Writer(format_json, holds_many=True, holds_signals=True),
    "rs3": Writer(format_rs3),
    "rs4": Writer(partial(format_rs3, with_signals=True), holds_signals=True),
    "dis": Writer(format_dis),
    "rsd": Writer(format_rsd, holds_signals=True),
    "edus": Writer(format_edu_lines, holds_many=True, holds_trees=False),
    "conllu": Writer(partial(format_disrpt, format_name="conllu"), holds_many=True, holds_trees=False),
    "tok": Writer(partial(format_disrpt, format_name="tok"), holds_many=True, holds_trees=False),
    "csv": Writer(partial(format_table, format_name="csv"), holds_many=True, is_view=True),
    "tsv": Writer(partial(format_table, format_name="tsv"), holds_many=True, is_view=True),
    "svg": Writer(format_svg, is_view=True),
    "html": Writer(format_html, is_view=True),
    "png": Writer(format_svg, is_view=True, is_binary=True),
    "pdf": Writer(format_svg, is_view=True, is_binary=True),
}
READABLE = ("json", "jsonl", "rs3", "rs4", "dis", "rsd", "edus", "conllu", "tok")
# A notebook saves its output, and a book's worth of diagrams would make it slow to open.
_NOTEBOOK_DIAGRAMS = 100
# A node in each format that is read whole. The group is its text, if it has any.
_RS3_NODE = re.compile(r"<(?:(?:\w+:)?segment\b[^<>]*>\s*([^<]*)|[^/])")
_DIS_NODE = re.compile(r"\(\s*(?:text\s*_!((?:[^_]++|_(?!!))*+)|span\b)")
_RSD_NODE = re.compile(r"\t([^\t\r\n]*).*")
_EDU_LINE = re.compile(r"(\S[^\r\n]*)")


def render(
    document: Document,
    format_name: str,
    width: int | None = None,
    depth: int | None = None,
) -> str:
    """The document in a format, with a warning for what is lost.

    ``width`` and ``depth`` are those of ``format_tree``.
    """
    if format_name not in WRITERS:
        raise ValueError(f"cannot write the format {format_name!r}; choose one of {', '.join(WRITERS)}")
    check_tree_options(format_name, width, depth)
    if format_name == "tree":
        return format_tree(document, width, depth)
    writer = WRITERS[format_name]
    if writer.is_binary:
        raise ValueError(f"{format_name} is not text; write it to a file")
    if not writer.is_view:
        if document.unread:
            warn_loss(document, f"left out the source file's {', '.join(document.unread)}")
        if not writer.holds_signals:
            warn_if_signals(document, format_name)
        warn_if_columns(document, format_name)
    return writer.render(document)


def render_bytes(subject: Document | Node, format_name: str) -> bytes:
    """The file of a document in any format, or of one node as a picture."""
    is_binary = format_name in WRITERS and WRITERS[format_name].is_binary
    if isinstance(subject, Document):
        text = WRITERS[format_name].render(subject) if is_binary else render(subject, format_name)
    elif is_binary or format_name == "svg":
        text = node_svg(subject)
    else:
        raise ValueError(f"a node is written as svg, png or pdf, not as {format_name!r}")
    return drawn(text, format_name) if is_binary else text.encode()


def notebook_html(subject: Document | Node) -> str:
    """A node's diagram or a document's first ones, for a notebook's cell."""
    if isinstance(subject, Node):  # The classes keep MathJax from reading dollar signs.
        return f'<div class="tex2jax_ignore mathjax_ignore" style="overflow-x:auto">{node_svg(subject)}</div>'
    return trees_html(subject, _NOTEBOOK_DIAGRAMS)


def check_tree_options(format_name: str, width: int | None, depth: int | None) -> None:
    """Raise a ValueError unless these options suit the format."""
    for name, value in (("width", width), ("depth", depth)):
        if value is not None and format_name != "tree":
            raise ValueError(f"{name} is an option of the tree format, not of {format_name}")
        if value is not None and (not isinstance(value, int) or value < 0):
            raise ValueError(f"{name} must be a whole number from 0, not {value!r}")


def write(subject: Document | Node, path: StrPath, format_name: str | None) -> None:
    """See ``Document.write`` and ``Node.write``."""
    data = render_bytes(subject, format_name or suffix_format(path))
    with open_atomically(path) as file:
        file.write(data)


def read_one(path: StrPath, format_name: str | None, encoding: str | None) -> Document:
    """See ``Document.read``."""
    if Path(path).is_dir():
        raise FormatError(path, None, "is a folder; use Document.read_all")
    with TextFile.open(path, encoding) as file:
        return only_document(read_documents(file, format_name), path, "use Document.read_all")


def only_document(documents: Iterator[Document], path: StrPath, advice: str) -> Document:
    """The one document of a file. ``advice`` is for a file that has several."""
    first, second = next(documents, None), next(documents, None)
    if first is None:
        raise FormatError(path, None, "holds no document")
    if second is not None:
        raise FormatError(path, None, f"holds several documents; {advice}")
    return first


def read_all(path: StrPath, format_name: str | None, encoding: str | None) -> Iterator[Document]:
    """See ``Document.read_all``."""
    paths = [Path(path)]
    if Path(path).is_dir():
        files = list(visible_files(path))
        # Beside annotated files, a PDF or a page is a manual or a picture.
        suffixes = READABLE if any(suffix_format(file) in READABLE for file in files) else (*READABLE, *PROSE)
        paths = pick_files(path, files, [format_name] if format_name else suffixes)
    for source, name in zip(paths, told_apart(paths, [file.stem for file in paths]), strict=True):
        with TextFile.open(source, encoding) as file:
            yield from read_documents(file, format_name, name)


def read_documents(
    file: TextFile, format_name: str | None = None, name: str | None = None
) -> Iterator[Document]:
    """The documents of an open file. Outside JSON, one without an id takes ``name``, or the file's."""
    if not format_name:
        suffix = named_format(file)
        format_name = suffix if suffix in (*READABLE, *PROSE) else opening_format(file.opening) or suffix
    if file.is_empty:
        warnings.warn(f"{file.source}: the file is empty", stacklevel=2)
    for document in _read(file, format_name):
        with located(file.source):
            check_document_size(len(document.text))
        if document.id == "" and format_name not in ("json", "jsonl"):
            document.id = Path(file.source).stem if name is None else name
        yield document


def _read(file: TextFile, format_name: str) -> Iterator[Document]:
    source = file.source
    match format_name:
        case "json" | "jsonl":
            for line, record in json_records(file) if format_name == "json" else line_records(file):
                with located(source, line):
                    document = result_document(record)
                yield document
        case "conllu" | "tok":
            yield from read_disrpt(file.lines(), source, format_name)
        case "rs3" | "rs4":
            yield read_rs3(_measured(in_declared_encoding(file), _RS3_NODE), source)
        case "dis":
            yield from_edu_texts(*parse_dis(_measured(file, _DIS_NODE), source))
        case "rsd":
            yield read_rsd(_measured(file, _RSD_NODE), source)
        case "edus":
            yield read_edu_lines(_measured(file, _EDU_LINE))
        case _ if format_name in PROSE:
            yield read_prose(file, format_name)
        case _:
            cause = f"cannot read the format {format_name!r}; expected one of {', '.join(READABLE + PROSE)}"
            raise FormatError(source, None, f"{cause}. Plain text has to be parsed first")


def _measured(file: TextFile, node: re.Pattern[str]) -> str:
    """The text of a file of one document, whose size is checked before any object is built from it."""
    text = file.take(MAX_RECORD_CHARACTERS + 1)
    if len(text) > MAX_RECORD_ENTRIES:  # A shorter file is within every limit.
        with located(file.source):
            check_document_size(0, count_line_ends(text))
            characters = -1  # A space joins each text to the one before.
            for count, found in enumerate(node.finditer(text), start=1):
                characters += found.end(1) - found.start(1) + 1 if found.lastindex else 0
                check_document_size(characters, count)
            check_document_size(0, stored=len(text))
    return text
