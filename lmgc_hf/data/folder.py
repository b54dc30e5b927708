"""Reads any folder of rs3, rs4, dis or JSON files, so that people can train on their own annotations."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from pathlib import Path

from lmgc_hf.data.corpus import SPLITS, Corpus, CorpusSentence, corpus_document, sentences_of
from lmgc_hf.data.gum import is_gum
from lmgc_hf.data.respacing import respaced
from lmgc_hf.data.signals import with_signals_of
from lmgc_hf.data.splits import draw_splits, text_digest
from lmgc_hf.document import Document
from lmgc_hf.document.trees import Relation, build_forest
from lmgc_hf.errors import FormatError
from lmgc_hf.files import read_text, visible_files
from lmgc_hf.text.sentences import split_sentences

_SUFFIXES, _RESULT_SUFFIXES = (".rs3", ".rs4", ".dis"), (".json", ".jsonl")
_SPLIT_FOLDERS = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("dev", "development", "val", "valid", "validation"), "validation"),
    "test": "test",
}


def is_annotated_file(path: Path) -> bool:
    """Whether its suffix is one that a folder's trees are read from."""
    return path.suffix.lower() in _SUFFIXES


def read_folder(
    folder: Path,
    skip_bad_files: bool = False,
    detokenize: bool = False,
    earlier_splits: Mapping[str, str] | None = None,
    checked_only: bool = False,
) -> Corpus:
    """A folder, or one file. The splits follow the subfolders, or else ``earlier_splits``, or are drawn."""
    corpus = Corpus("Annotated folder")
    documents = _read_documents(folder, skip_bad_files, corpus.notes)
    _note_parses(corpus, documents, checked_only)
    inside_edus = {}
    for name, given in documents.items():
        genre = "/".join(name.split("/")[1 if _split_folder(name) else 0 : -1])
        document = respaced(given, detokenize)
        edu_starts = {edu.start for edu in document.edus}
        if not document.sentences and (
            count := sum(start not in edu_starts for start, _ in split_sentences(document.text))
        ):
            inside_edus[name] = count
        guesses = checked_only and _is_parse(given)
        documents[name] = with_signals_of(given, from_annotated(name, genre, document, guesses))
    corpus.has_own_splits = any(map(_split_folder, documents))
    splits = _assign_splits(folder, documents, earlier_splits or {}, corpus.notes)
    for name, document in documents.items():
        corpus.splits[splits[name]].append(document)
    if inside_edus:
        corpus.notes.append(
            f"Ignored {sum(inside_edus.values())} sentence break(s) inside an EDU "
            f"in {len(inside_edus)} document(s), such as {min(inside_edus)}."
        )
    return corpus


def _read_documents(folder: Path, skip_bad_files: bool, notes: list[str]) -> dict[str, Document]:
    """Documents by their path below the folder, without the suffix unless two would share a name."""
    documents: dict[str, Document] = {}
    skipped, faults = defaultdict(list), []
    paths = list(visible_files(folder)) if folder.is_dir() else [folder]
    has_annotations = any(map(is_annotated_file, paths))
    for path in paths:
        if path.name == "splits.md" and is_gum(path.parent):
            raise FormatError(folder, None, f"GUM is further down; give its own folder, {path.parent}")
        relative = path.relative_to(folder if folder.is_dir() else folder.parent)
        name = relative.with_suffix("").as_posix()
        try:
            if not (is_annotated_file(path) or _holds_results(path, relative)):
                skipped[f"only {', '.join(_SUFFIXES)} files and results in JSON are read"].append(path.name)
                continue
            if path.name.startswith("GENTLE_") and path != folder:
                skipped["GENTLE is for testing only"].append(path.name)
                continue
            name, found = relative.as_posix() if name in documents else name, list(Document.read_all(path))
            for number, document in enumerate(found, 1):
                if not document.edus:
                    raise FormatError(path, None, "holds no EDUs")
                if not document.text.strip("_ "):
                    skipped["their text is underscores, as in GUM's Reddit files"].append(path.name)
                elif has_annotations and _is_parse(document) and not _checked(document):
                    skipped["they are a parser's output, which nobody has checked"].append(path.name)
                else:
                    documents[f"{name}#{number}" if len(found) > 1 else name] = document
        except (FormatError, OSError) as error:
            faults.append(error)
    if faults and not skip_bad_files:
        cause = f"{len(faults)} file(s) cannot be read. Mend them, or leave them out with skip_bad_files:"
        raise FormatError(folder, None, "\n".join([cause, *map(str, faults)]))
    notes += [f"Skipped {fault}" for fault in faults]
    notes += [f"Skipped {len(names)} file(s), such as {names[0]}: {why}." for why, names in skipped.items()]
    if not documents:
        cause = "holds neither GUM, RST-DT nor any usable rs3, rs4, dis or JSON file."
        raise FormatError(folder, None, " ".join([cause, *notes]))
    return documents


def _holds_results(path: Path, relative: Path) -> bool:
    """A folder may also have other JSON, such as a training run's."""
    is_json = path.suffix.lower() in _RESULT_SUFFIXES and "_work" not in relative.parts
    return is_json and all(f'"{key}"' in read_text(path) for key in ("edus", "relations"))


def _is_parse(document: Document) -> bool:
    """Whether a parser made its tree, or some of it."""
    return any(node.checked or node.score is not None for node in document.nodes())


def _checked(document: Document) -> int:
    return sum(relation.checked for relation in document.relations())


def _note_parses(corpus: Corpus, documents: Mapping[str, Document], checked_only: bool) -> None:
    parses = list(filter(_is_parse, documents.values()))
    corpus.has_parses, checked = bool(parses), sum(map(_checked, parses))
    if unchecked := sum(len(each.relations()) for each in parses) - checked:
        use = "They are not learned." if checked_only else "They count as right, unless you set checked_only."
        corpus.notes.append(
            f"{checked:,} relation(s) are checked, and {unchecked:,} are a parser's own. {use}"
        )


def _assign_splits(
    folder: Path, documents: Mapping[str, Document], earlier: Mapping[str, str], notes: list[str]
) -> dict[str, str]:
    given = {name: split for name in documents if (split := _split_folder(name))}
    # No annotation of a text that is held out may be trained on.
    names_of = defaultdict(list)
    for name, document in documents.items():
        names_of[text_digest(document.text)].append(name)
    stray = [name for names in names_of.values() if given.keys().isdisjoint(names) for name in names]
    if given and stray:
        cause = f"has split folders, but {len(stray)} file(s), such as {stray[0]}, are outside them"
        raise FormatError(folder, None, cause)
    splits = {
        text: max((given.get(name, "train") for name in names), key=SPLITS.index)
        for text, names in names_of.items()
    }
    if twice := [names for names in names_of.values() if len(names) > 1]:
        notes.append(
            f"Kept the annotations of the same text in one split, for {len(twice)} text(s), "
            f"such as {' and '.join(twice[0])}."
        )
    if wanted := [split for split in SPLITS[1:] if split not in splits.values()]:
        pool = [text for text in splits if splits[text] == "train"]
        with_trees = {
            text
            for text in pool
            if any(each.tree for each in sentences_of(documents[name] for name in names_of[text]))
        }
        splits |= draw_splits(pool, wanted, earlier, with_trees)
    sizes = Counter(splits.values())
    notes += [
        f"Held out {sizes[split]} document(s) as {split}, since there is no {split} folder."
        for split in reversed(wanted)
        if sizes[split]
    ]
    if len(set(splits.values())) < 3:
        notes.append("Each of the three splits needs a document.")
    return {name: splits[text] for text, names in names_of.items() for name in names}


def _split_folder(name: str) -> str | None:
    top, slash, _ = name.partition("/")
    return _SPLIT_FOLDERS.get(top.lower()) if slash else None


def from_annotated(name: str, genre: str, document: Document, guesses: bool = False) -> Document:
    """An annotated file as a corpus's document. Its sentences are found here, if it has none.

    With ``guesses``, each relation that is not checked has a score, which keeps it out of training.
    """
    tree = tuple(
        Relation(r.start, r.split, r.end, r.nuclearity, r.label, 0.0 if guesses and not r.checked else None)
        for r in document.relations()
    )
    if document.sentences:  # With its blocks, its markup is left out as it was when it was parsed.
        return Document(
            id=name,
            text=document.text,
            blocks=document.find_blocks(),
            sentences=document.sentences,
            edus=document.edus,
            roots=build_forest(tree, len(document.edus)),
            own_keys={"genre": genre, "markers": [""] * len(document.sentences)},
        )
    sentences, done = [], 0
    for group in document.edu_groups():
        edus = document.edus[group.start : group.stop]
        start, end = edus[0].start, edus[-1].end
        spans = [(edu.start - start, edu.end - start) for edu in edus]
        is_first = "\n\n" in document.text[done:start]
        sentences.append(CorpusSentence(document.text[start:end], spans, starts_paragraph=is_first))
        done = end
    return corpus_document(name, genre, sentences, tree)
