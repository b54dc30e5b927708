"""Reads a checkout of the GUM corpus: sentences from ``dep/``, trees from ``rst/lisp_binary/``.

Signals come from ``rst/rstweb/``, if it is there.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from lmgc_hf.data.corpus import Corpus, CorpusSentence, corpus_document
from lmgc_hf.data.signals import with_signals_of
from lmgc_hf.document import Document
from lmgc_hf.document.trees import Tree, binarize
from lmgc_hf.errors import FormatError
from lmgc_hf.files import read_text, split_lines
from lmgc_hf.formats.dis import parse_dis
from lmgc_hf.formats.disrpt import TokenRow, read_row
from lmgc_hf.text.words import Span

_SPLIT_NAMES = {"train": "train", "dev": "validation", "test": "test"}
_SPEAKER = re.compile(r'\bwho:::"#([A-Z][a-z]*|[a-z]+)')
_MARKERS = {"head": "# ", "item": "- ", "quote": "> "}
_LETTER = re.compile(r"[^\W_]")


def is_gum(folder: Path) -> bool:
    """Whether the folder has GUM's layout."""
    return (folder / "rst" / "lisp_binary").is_dir() or any((folder / "dep").glob("GUM_*.conllu"))


def read_gum(folder: Path) -> Corpus:
    """The documents that splits.md puts in train, dev and test."""
    for part in ("splits.md", "dep", "rst/lisp_binary"):
        if not (folder / part).exists():
            raise FormatError(folder / part, None, "missing; GUM needs splits.md, dep/ and rst/lisp_binary/")
    corpus = Corpus("GUM")
    listed = _read_splits(folder / "splits.md")
    blanked = []
    for name, split in sorted(listed.items()):
        if split not in _SPLIT_NAMES:
            continue
        paths = folder / "dep" / f"{name}.conllu", folder / "rst" / "lisp_binary" / f"{name}.dis"
        for path in paths:
            if not path.is_file():
                raise FormatError(path, None, f"missing, although splits.md lists {name} under {split}")
        blocks = list(_read_blocks(paths[0]))
        if not blocks:
            raise FormatError(paths[0], None, "holds no sentences")
        if not any(block.text.strip("_ ") for block in blocks):
            blanked.append(name)
            continue
        sentences = _sentences(blocks, paths[0], corpus.notes)
        genre = name.split("_")[1] if name.count("_") > 1 else ""
        tree = _read_tree(paths[1], sentences)
        document = corpus_document(name, genre, sentences, tree)
        if (rs4 := folder / "rst" / "rstweb" / f"{name}.rs4").is_file():
            document = _with_signals(document, rs4, corpus.notes)
        corpus.splits[_SPLIT_NAMES[split]].append(document)

    present = {path.stem for path in (folder / "dep").glob("[!.]*.conllu")}
    held_out = [name for name in present & listed.keys() if listed[name] not in _SPLIT_NAMES]
    for names, reason in (
        (blanked, "their text is underscores, as in GUM's Reddit files"),
        (held_out, "splits.md holds them out of train, dev and test, as it does GENTLE"),
        (present - listed.keys(), "splits.md does not list them"),
    ):
        if names:
            corpus.notes.append(f"Skipped {len(names)} document(s), such as {min(names)}: {reason}.")
    return corpus


def _with_signals(document: Document, path: Path, notes: list[str]) -> Document:
    annotated = Document.read(path)
    if len(annotated.edus) == len(document.edus) and annotated.text.strip("_ "):
        return with_signals_of(annotated, document)
    notes.append(f"Skipped the signals of {path.name}: it has other EDUs than dep/, or no text.")
    return document


def _read_splits(path: Path) -> dict[str, str]:
    splits: dict[str, str] = {}
    heading = None
    for number, line in enumerate(split_lines(read_text(path)), 1):
        if match := re.fullmatch(r"##\s+(\S+)", line.strip()):
            heading = match[1].lower()
        item = re.fullmatch(r"[*-]\s+([\w-]+)", line.strip())
        if heading and item and splits.setdefault(item[1], heading) != heading:
            raise FormatError(path, number, f"{item[1]} is under both {splits[item[1]]} and {heading}")
    if not splits:
        raise FormatError(path, None, "lists no documents; expected '## train' and then '* GUM_...' lines")
    return splits


@dataclass
class _Block:
    """The lines of one CoNLL-U sentence."""

    text: str = ""
    starts_paragraph: bool = False
    marker: str = ""
    tokens: list[TokenRow] = field(default_factory=list)


def _read_blocks(path: Path) -> Iterator[_Block]:
    block = _Block()
    for number, line in enumerate([*split_lines(read_text(path)), ""], 1):
        if not line.strip():
            if block.tokens and not block.text:
                raise FormatError(path, block.tokens[0].line, "this sentence has no '# text =' line")
            if block.tokens:
                yield block
                block = _Block()
        elif line.startswith("#"):
            key, _, value = line[1:].partition("=")
            if key.strip() == "text":
                block.text = value.strip()
            block.starts_paragraph |= key.split()[:1] == ["newpar"]
            if key.strip() == "newpar_block":
                block.marker = _marker(value)
        elif token := read_row(line, path, number):
            block.tokens.append(token)


def _marker(elements: str) -> str:
    """From the XML elements that open at a sentence, as in ``sp who:::"#Ana" (2 s) | p (1 s)``."""
    names = {element.strip().partition(" ")[0] for element in elements.split("|")}
    speaker = _SPEAKER.search(elements)
    spoken = f"{speaker[1]}: " if speaker else ""
    return next((marker for name, marker in _MARKERS.items() if name in names), spoken)


def _align(block: _Block, path: Path) -> tuple[list[Span], list[int]]:
    """The range of each token in the sentence's text, and the offsets at which EDUs start."""
    words: list[Span] = []
    edu_starts: list[int] = []
    position = index = 0
    while index < len(block.tokens):
        token = block.tokens[index]
        count = 0 if token.last is None else max(token.last - token.position + 1, 0)
        parts = block.tokens[index + 1 : index + 1 + count] or [token]
        index += count + 1
        position = _skip_spaces(block.text, position)
        if not block.text.startswith(token.form, position):
            found = block.text[position : position + 20]
            raise FormatError(
                path, token.line, f"the token is {token.form!r}, but '# text' goes on {found!r}"
            )
        pieces = [(part.form, part.starts_edu) for part in parts]
        if "".join(form for form, _ in pieces) != token.form:  # Words that are not spelled as in the text.
            pieces = [(token.form, any(part.starts_edu for part in parts))]
        for form, starts_edu in pieces:
            if starts_edu:
                edu_starts.append(position)
            words.append((position, position + len(form)))
            position += len(form)
    if rest := block.text[position:].strip():
        raise FormatError(path, block.tokens[-1].line, f"the tokens end before {rest[:20]!r} in '# text'")
    return words, edu_starts


def _skip_spaces(text: str, position: int) -> int:
    while text[position : position + 1].isspace():
        position += 1
    return position


def _sentences(blocks: list[_Block], path: Path, notes: list[str]) -> list[CorpusSentence]:
    sentences: list[CorpusSentence] = []
    for block in blocks:
        words, edu_starts = _align(block, path)
        text, layout = block.text, (block.starts_paragraph, block.marker)
        if edu_starts[:1] != [0]:
            if not sentences:
                raise FormatError(
                    path, block.tokens[0].line, "the first token has no 'Discourse=' annotation"
                )
            notes.append(f"{path.name}:{block.tokens[0].line}: joined two sentences that share an EDU.")
            previous = sentences.pop()
            shift = len(previous.text) + 1
            text, layout = f"{previous.text} {text}", (previous.starts_paragraph, previous.marker)
            words = [*previous.words, *((start + shift, end + shift) for start, end in words)]
            edu_starts = [start for start, _ in previous.edus] + [start + shift for start in edu_starts]
        ends = [len(text[:start].rstrip()) for start in [*edu_starts[1:], len(text)]]
        sentences.append(CorpusSentence(text, list(zip(edu_starts, ends, strict=True)), words, *layout))
    return sentences


def _read_tree(path: Path, sentences: list[CorpusSentence]) -> Tree:
    leaves, roots = parse_dis(read_text(path), str(path))
    edus = [sentence.text[start:end] for sentence in sentences for start, end in sentence.edus]
    if len(leaves) != len(edus):
        raise FormatError(path, None, f"has {len(leaves)} EDUs, but dep/{path.stem}.conllu has {len(edus)}")
    for number, (leaf, edu) in enumerate(zip(leaves, edus, strict=True), 1):
        # Reddit's text may have been restored in dep/ alone.
        if _LETTER.findall(leaf) not in ([], _LETTER.findall(edu)):
            raise FormatError(path, None, f"EDU {number} is {leaf!r}, but {edu!r} in dep/{path.stem}.conllu")
    return tuple(relation for root in roots for relation in binarize(root))
