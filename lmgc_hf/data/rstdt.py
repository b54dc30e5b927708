"""Reads the RST Discourse Treebank (LDC2002T07) as the LDC delivers it, as a folder or an archive."""

import lzma
import re
import tarfile
import zipfile
import zlib
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, pairwise
from pathlib import Path
from typing import Any

from lmgc_hf.data.boundaries import first_edus, read_sentence_file, read_treebank_sentences
from lmgc_hf.data.corpus import Corpus, CorpusSentence, corpus_document
from lmgc_hf.data.rstdt_inventory import FOOTNOTE_EDUS, TREEBANK_NAMES, VALIDATION_DOCUMENTS, relation_class
from lmgc_hf.document.trees import Tree, binarize
from lmgc_hf.errors import FormatError
from lmgc_hf.files import decode_text, is_visible, read_bytes, split_lines, visible_files
from lmgc_hf.formats.dis import parse_dis
from lmgc_hf.text.sentences import split_sentences

RST_DT = "RST-DT"
_FILE_NAME = re.compile(r"(?P<document>wsj_\d{4}|file\d)(?:\.out)?(?P<suffix>\.dis|\.edus|)")


@dataclass(frozen=True)
class _Document:
    name: str
    split: str
    edus: list[str]
    tree: Tree
    raw_text: str
    raw_path: Path


def is_rstdt_file(path: Path) -> bool:
    """The folder of second annotations, ``RSTtrees-WSJ-double-1.0``, has no TRAINING or TEST."""
    in_split = path.parent.name.upper() in ("TRAINING", "TEST")
    return in_split and _FILE_NAME.fullmatch(path.name) is not None


def is_rstdt(source: Path) -> bool:
    """Whether this is an archive, or a folder in the LDC's layout."""
    if source.is_file():
        return True
    # A folder named "test" may just as well hold a user's own split of the same files.
    return any(is_rstdt_file(path) and path.parent.name != "test" for path in visible_files(source))


def read_rstdt(source: Path, sentence_file: Path | None = None, ptb_dir: Path | None = None) -> Corpus:
    """The arguments are those of ``load_corpus``."""
    documents = list(_read_documents(source))
    given = _given_sentences([document.name for document in documents], sentence_file, ptb_dir)
    corpus = Corpus(RST_DT)
    inside_edus: Counter[str] = Counter()
    footnotes: Counter[str] = Counter()
    for document in documents:
        paragraphs = _paragraph_starts(document)
        if given:
            starts = first_edus(document.edus, *given[document.name])
        else:
            starts = [*_own_sentence_starts(document), *paragraphs]
        inside_edus[document.name] = starts.count(None)
        footnotes[document.name] = min(FOOTNOTE_EDUS.get(document.name, 0), len(document.edus))
        end = len(document.edus) - footnotes[document.name]
        edges = sorted({0, end, *(start for start in starts if start is not None and start < end)})
        sentences = list(_sentences(document, edges, paragraphs))
        # The tree closes up over the footnotes that are dropped.
        tree = tuple(replace(node, end=min(node.end, end)) for node in document.tree if node.split < end)
        if sentences:
            corpus.splits[document.split].append(corpus_document(document.name, "news", sentences, tree))

    corpus.notes.append(f"Sentence boundaries come from {sentence_file or ptb_dir or 'RST-DT itself'}.")
    for counts, message in (
        (+footnotes, "Dropped {} footnote EDU(s) in {} document(s), such as {}."),
        (+inside_edus, "Ignored {} sentence break(s) inside an EDU in {} document(s), such as {}."),
    ):
        if counts:
            corpus.notes.append(message.format(counts.total(), len(counts), min(counts)))
    return corpus


def _read_documents(source: Path) -> Iterator[_Document]:
    files = _read_files(source, is_rstdt_file)
    if not files:
        raise FormatError(source, None, "holds no RST-DT files, such as TRAINING/wsj_0600.out.dis")
    paths: dict[str, dict[str, Path]] = defaultdict(dict)
    for path in sorted(files):
        if match := _FILE_NAME.fullmatch(path.name):
            name = TREEBANK_NAMES.get(match["document"], match["document"])
            if (first := paths[name].setdefault(match["suffix"], path)) != path:
                raise FormatError(path, None, f"the same document as {first}; keep one copy of the corpus")
    for name, by_suffix in sorted(paths.items()):
        suffix, present = next(iter(by_suffix.items()))
        for needed in ("", ".dis"):
            if needed not in by_suffix:
                missing = str(present).removesuffix(suffix) + needed
                raise FormatError(missing, None, f"missing, although {present.name} is there")
        raw_path, tree_path = by_suffix[""], by_suffix[".dis"]
        split = "validation" if name in VALIDATION_DOCUMENTS else "train"
        split = "test" if tree_path.parent.name.upper() == "TEST" else split
        edus, tree = _read_tree(decode_text(files[tree_path], tree_path), tree_path)
        raw_text = _without_debris(decode_text(files[raw_path], raw_path))
        yield _Document(name, split, edus, tree, raw_text, raw_path)


def _read_tree(text: str, path: Path) -> tuple[list[str], Tree]:
    edus, roots = parse_dis(text, path)
    if not edus:
        raise FormatError(path, None, "holds no tree")
    for node in (node for root in roots for node in root.walk()):
        if node.label is not None:
            if (label := relation_class(node.label)) is None:
                line = len(split_lines(text[: text.find(f"{node.label})")]))
                raise FormatError(path, line, f"{node.label!r} is not a relation of RST-DT")
            node.label = label
    edus = [" ".join(_without_debris(edu).split()) for edu in edus]
    return edus, tuple(relation for root in roots for relation in binarize(root))


def _without_debris(text: str) -> str:
    return re.sub(r"(?<=\w)`(?=\w)", "'", text.replace("&amp;", "&").replace("<P>", " "))


def _given_sentences(
    names: Sequence[str], sentence_file: Path | None, ptb_dir: Path | None
) -> dict[str, tuple[list[str], Path]]:
    """Each document's sentences as the user's file or treebank has them, and where they were read."""
    if sentence_file and ptb_dir:
        raise ValueError("give sentence_file or ptb_dir, not both")
    found = {}
    if sentence_file:
        for name, sentences in read_sentence_file(sentence_file).items():
            found[TREEBANK_NAMES.get(name, name.removesuffix(".out"))] = sentences, sentence_file
    elif ptb_dir:
        for path in visible_files(ptb_dir):
            if path.suffix.lower() == ".mrg" and path.stem.lower() in names:
                found[path.stem.lower()] = read_treebank_sentences(path), path
    if (source := sentence_file or ptb_dir) and (missing := [name for name in names if name not in found]):
        raise FormatError(
            source, None, f"has no sentences for {len(missing)} document(s), such as {missing[0]}"
        )
    return found


def _paragraph_starts(document: _Document) -> set[int]:
    paragraphs = re.split(r"\n\s*\n", "\n".join(split_lines(document.raw_text)))
    return {start for start in first_edus(document.edus, paragraphs, document.raw_path) if start is not None}


def _own_sentence_starts(document: _Document) -> list[int | None]:
    """RST-DT has about one sentence a line, but breaks some at an abbreviation and runs others together."""
    is_hard_wrapped = document.raw_path.name.startswith("file")
    units: list[str] = []
    for line in filter(str.strip, split_lines(document.raw_text)):
        goes_on = not line[0].isspace() if is_hard_wrapped else line.lstrip()[0].islower()
        if units and goes_on:
            units[-1] += " " + line
        else:
            units.append(line)
    sentences = [unit[start:end] for unit in units for start, end in split_sentences(unit)]
    return first_edus(document.edus, sentences, document.raw_path)


def _sentences(document: _Document, edges: Sequence[int], paragraphs: set[int]) -> Iterator[CorpusSentence]:
    """Spaces follow the raw text where it agrees with the EDUs, which have a few spaces inside words."""
    raw_text = " ".join(document.raw_text.split())
    raw_offsets = [offset for offset, character in enumerate(raw_text) if character != " "]
    raw_letters, searched = raw_text.replace(" ", ""), 0
    for first, end in pairwise(edges):
        edus = [edu.replace(" ", "") for edu in document.edus[first:end]]
        cuts = list(accumulate(map(len, edus), initial=0))
        if (found := raw_letters.find("".join(edus), searched)) >= 0:
            searched = found + cuts[-1]
            text = raw_text[raw_offsets[found] : raw_offsets[searched - 1] + 1]
        else:
            text = " ".join(document.edus[first:end])
        offsets = [offset for offset, character in enumerate(text) if character != " "]
        spans = [(offsets[start], offsets[stop - 1] + 1) for start, stop in pairwise(cuts)]
        yield CorpusSentence(text, spans, starts_paragraph=first in paragraphs)


def _read_files(source: Path, wanted: Callable[[Path], bool]) -> dict[Path, bytes]:
    """The wanted files by path. A member of an archive has the path that it would have in a folder."""
    if source.is_dir():
        return {path: _read(path.open("rb"), path) for path in visible_files(source) if wanted(path)}

    def is_wanted(member: str) -> bool:
        return all(map(is_visible, Path(member).parts)) and wanted(source / member)

    try:
        if zipfile.is_zipfile(source):
            with zipfile.ZipFile(source) as zipped:
                names = [name for name in zipped.namelist() if not name.endswith("/") and is_wanted(name)]
                return {source / name: _read(zipped.open(name), source / name) for name in names}
        with tarfile.open(source) as tarred:
            members = (member for member in tarred if member.isfile() and is_wanted(member.name))
            return {
                source / each.name: _read(tarred.extractfile(each), source / each.name) for each in members
            }
    except (tarfile.TarError, zipfile.BadZipFile, EOFError, zlib.error, lzma.LZMAError):
        raise FormatError(
            source, None, "expected a folder, or a whole tar or zip archive of RST-DT"
        ) from None


def _read(file: Any, path: Path) -> bytes:
    with file:
        return read_bytes(file, path)
