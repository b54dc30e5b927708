"""DISRPT's .tok and .conllu: a token a row, with EDU starts marked in the last column."""

import re
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import NamedTuple

from lmgc_hf.document.document import Document, TokenRows
from lmgc_hf.document.edus import edus_at
from lmgc_hf.document.trees import leaves
from lmgc_hf.errors import FormatError
from lmgc_hf.files import StrPath
from lmgc_hf.formats.losses import printable_edus, warn_if_trees, warn_loss
from lmgc_hf.limits import check_document_size
from lmgc_hf.text.printing import printable
from lmgc_hf.text.words import Span, split_words

_ROW_ID = re.compile(r"(\d{1,9})(?:-(\d{1,9})|(\.\d+))?")


class TokenRow(NamedTuple):
    """``last`` is set on a contraction, whose words follow up to that position."""

    line: int
    position: int
    last: int | None
    form: str
    misc: str

    @property
    def starts_edu(self) -> bool:
        """DISRPT's present mark decides; failing that, its older one or that of GUM."""
        values = self.misc.split("|")
        return "Seg=O" not in values and any(
            value in ("Seg=B-seg", "BeginSeg=Yes") or value.startswith("Discourse=") for value in values
        )


def read_row(text: str, source: StrPath, line: int) -> TokenRow | None:
    """None for an elided word, numbered like 8.1, which the text lacks."""
    columns = text.rstrip().split("\t")
    if len(columns) != 10:
        raise FormatError(source, line, f"expected 10 tab-separated columns, found {len(columns)}")
    if not (row_id := _ROW_ID.fullmatch(columns[0])):
        raise FormatError(source, line, f"expected a token number, found {columns[0][:20]!r}")
    if not (form := columns[1].strip()):
        raise FormatError(source, line, "this token is blank")
    last = int(row_id[2]) if row_id[2] else None
    return None if row_id[3] else TokenRow(line, int(row_id[1]), last, form, columns[9])


_NEW_DOCUMENT = re.compile(r"#\s*newdoc(?:[ _]id\s*=(.*)|\s*)")


def read_disrpt(lines: Iterable[tuple[int, str]], source: StrPath, format_name: str) -> Iterator[Document]:
    """Each document of a file, one at a time, from its numbered lines."""
    block: list[str] = []
    first_line, has_begun, after_blank = 1, False, False
    characters = size = 0
    for number, line in lines:
        line = line.rstrip("\r\n")
        is_row = line[:1].isdigit()
        is_header = not is_row and bool(_NEW_DOCUMENT.fullmatch(line))
        # A .tok file has blank lines only between documents, where the numbers start again.
        restarts = format_name == "tok" and after_blank and line.startswith(("1\t", "1-"))
        if has_begun and (is_header or restarts):
            end = _before_comments(block)
            yield _read_document(block[:end], first_line, source, format_name)
            block, first_line, has_begun = block[end:], first_line + end, False
            characters = size = 0
        block.append(line.rstrip())
        has_begun |= is_header or is_row
        after_blank = not is_row and (not line.strip() or (after_blank and line[0] == "#" and not is_header))
        size += len(line)
        if is_row and len(columns := line.split("\t", 2)) > 1 and columns[0].isdigit():
            characters += len(columns[1]) + ("SpaceAfter=No" not in line)
        try:
            check_document_size(characters, len(block), size)
        except ValueError as error:  # `located` is too slow to enter for each line.
            raise FormatError(source, number, str(error)) from None
    if any(block):
        yield _read_document(block, first_line, source, format_name)


def _before_comments(lines: list[str]) -> int:
    """Where the closing comments begin. They describe the sentence that follows, in the next document."""
    end = len(lines)
    while end and lines[end - 1].startswith("#") and not _NEW_DOCUMENT.fullmatch(lines[end - 1]):
        end -= 1
    return end


def _read_document(lines: list[str], first_line: int, source: StrPath, format_name: str) -> Document:
    name, offset = "", 0
    pieces: list[str] = []
    words: list[Span] = []
    sentence_starts, edu_starts = {0}, set()
    contraction_end, contraction_misc = 0, ""
    for number, line in enumerate(lines, start=first_line):
        if header := _NEW_DOCUMENT.fullmatch(line):
            name = (header[1] or "").strip()
        elif not line:
            sentence_starts.add(len(words))
            contraction_end = 0
        elif not line.startswith("#") and (row := read_row(line, source, number)):
            if row.starts_edu:
                edu_starts.add(len(words))
            if row.last is not None:
                contraction_end, contraction_misc = row.last, row.misc
                continue
            spacing = contraction_misc if row.position == contraction_end else row.misc
            is_joined = row.position < contraction_end or "SpaceAfter=No" in spacing
            words.append((offset, offset + len(row.form)))
            pieces.append(row.form if is_joined else row.form + " ")
            offset += len(pieces[-1])
    text = "".join(pieces).rstrip()
    if format_name == "tok":
        sentence_starts = {0}
    sentences = _word_ranges(words, sentence_starts) if format_name == "conllu" else []
    edus = edus_at(text, _word_ranges(words, edu_starts or sentence_starts), sentences)
    rows = TokenRows(format_name, tuple("\n".join(lines).strip("\n").split("\n")), bool(edu_starts))
    return Document(
        id=name,
        text=text,
        sentences=sentences,
        edus=edus,
        roots=leaves(len(edus)),
        words=words,
        token_rows=rows,
    )


def _word_ranges(words: list[Span], starts: Iterable[int]) -> list[Span]:
    """The code-point ranges of the runs of words that begin at these indices."""
    edges = sorted({0, *starts, len(words)})
    return [(words[first][0], words[end - 1][1]) for first, end in pairwise(edges)]


def format_disrpt(document: Document, format_name: str) -> str:
    """The document as ``tok`` or ``conllu``."""
    warn_if_trees(document, format_name)
    printable_edus(document)  # For its warning: tokens lose the same characters.
    starts = {edu.start for edu in document.edus}
    words = list(split_words(document.text, starts)) if document.words is None else document.words
    if not starts.issubset(start for start, _ in words):
        raise ValueError(f"an EDU starts inside one of the document's words, which {format_name} cannot mark")
    marks = ["Seg=B-seg" if start in starts else "Seg=O" for start, _ in words]
    rows = document.token_rows
    if rows and rows.format == format_name:
        lines = list(_remarked(rows.lines, iter(marks)))
    else:
        lines = list(_new_rows(document, words, marks, format_name))
    if not any(map(_NEW_DOCUMENT.fullmatch, lines)):
        lines.insert(0, f"# newdoc id = {printable(str(document.id)) or 'document'}")
    return "\n".join(lines).rstrip("\n") + "\n\n"


def warn_if_columns(document: Document, format_name: str) -> None:
    """Lemmas, tags and syntax survive only in the format that they were read from."""
    rows = document.token_rows
    if rows and rows.format != format_name:
        cells = (line.split("\t")[2:9] for line in rows.lines if not line.startswith("#"))
        if any(cell != "_" for row in cells for cell in row):
            warn_loss(document, f"left out the lemmas, tags and syntax of the {rows.format} file")


def _remarked(lines: Iterable[str], marks: Iterator[str]) -> Iterator[str]:
    for line in lines:
        if not line or line.startswith("#"):
            yield line
            continue
        *columns, misc = line.split("\t")
        values = [value for value in misc.split("|") if not value.startswith(("Seg=", "BeginSeg="))]
        values = [value for value in values if value != "_"]
        if columns[0].isdecimal():
            values.append(next(marks))
        yield "\t".join([*columns, "|".join(values) or "_"])


def _new_rows(document: Document, words: list[Span], marks: list[str], format_name: str) -> Iterator[str]:
    text, word_starts = document.text, {start for start, _ in words}
    sentence_ends = dict(_sentences(document)) if format_name == "conllu" else {}
    name = "_".join(printable(str(document.id)).split()) or "document"
    position = sentence = 0
    for (start, end), mark in zip(words, marks, strict=True):
        if start in sentence_ends:
            position, sentence = 0, sentence + 1
            if sentence > 1:
                yield ""
            yield f"# sent_id = {name}-{sentence}"
            yield f"# text = {printable(text[start : sentence_ends[start]])}"
        position += 1
        misc = f"{mark}|SpaceAfter=No" if format_name == "conllu" and end in word_starts else mark
        yield "\t".join([str(position), printable(text[start:end]), *"_" * 7, misc])


def _sentences(document: Document) -> list[Span]:
    edus = document.edus
    return document.sentences or [(edus[run[0]].start, edus[run[-1]].end) for run in document.edu_groups()]
