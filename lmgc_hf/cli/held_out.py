"""What ``lmgc evaluate`` scores: a split of a corpus, less the documents that the models have seen."""

import argparse
import sys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from lmgc_hf.bundled import resolve_model
from lmgc_hf.checkpoints.backbones import checkpoint_folder
from lmgc_hf.checkpoints.history import TEXTS, read_lineage, splits_of_texts
from lmgc_hf.checkpoints.layout import CONFIG_FILE, Json, read_json
from lmgc_hf.cli.messages import say
from lmgc_hf.data.corpus import Corpus
from lmgc_hf.data.reading import describe_corpus, read_corpus
from lmgc_hf.data.splits import text_digest
from lmgc_hf.document import Document
from lmgc_hf.text.languages import ENGLISH, is_english

# For each --split, the splits of a model's own run whose documents are left out.
_TOO_FAMILIAR = {None: ("train", "validation"), "test": ("train", "validation"), "validation": ("train",)}


@dataclass(frozen=True)
class HeldOut:
    """``notes`` are for the reader of the scores."""

    corpus: Corpus
    split: str
    documents: list[Document]
    notes: list[str]


def read_held_out(args: argparse.Namespace, models: Iterable[str]) -> HeldOut:
    """The corpus and the documents to score."""
    folders = [checkpoint_folder(resolve_model(model), revision=args.revision) for model in models]
    records = [record for folder in folders for record in read_lineage(folder)]
    seen = splits_of_texts(records)
    options = {"skip_bad_files": args.skip_bad_files, "detokenize": args.detokenize, "earlier_splits": seen}
    corpus = read_corpus(args.data_dir, args.sentence_file, args.ptb_dir, needed=(), **options)
    asked = "validation" if args.split == "dev" else args.split
    split = asked or ("test" if corpus.has_own_splits else "all")
    if not corpus.has_own_splits and asked != "all":
        _check_recorded(records, args.data_dir)
    if not (documents := corpus.documents(split)):
        raise ValueError(f"{args.data_dir} has no {split} sentences; to score what it has, add --split all")
    if split == "all" and not corpus.has_own_splits:
        for note in (note for note in corpus.notes if note.startswith(("Skipped", "Ignored"))):
            say(note)
    else:
        print(describe_corpus(corpus), file=sys.stderr)

    uses = {document.id: seen.get(text_digest(document.text)) for document in documents}
    familiar = {name for name, use in uses.items() if use in _TOO_FAMILIAR.get(asked, ())}
    if familiar == uses.keys():
        raise ValueError(
            f"a model was trained or tuned on all {len(uses):,} of these documents; to score them anyway, "
            "add --split all"
        )
    notes = []
    if familiar:
        notes.append(
            f"Left out {len(familiar):,} of {len(uses):,} document(s) that a model was trained or tuned on."
        )
    if learned := [name for name, use in uses.items() if use == "train" and name not in familiar]:
        notes.append(f"A model was trained on {len(learned):,} of these {len(uses):,} document(s).")
    documents = [document for document in documents if document.id not in familiar]
    return HeldOut(corpus, split, documents, notes + _language_notes(folders, documents))


def _check_recorded(records: Sequence[Json], data_dir: str) -> None:
    if any(each.get("corpus") == Path(data_dir).resolve().name and TEXTS not in each for each in records):
        raise ValueError(
            f"a model was trained on a folder named like {data_dir}, and does not record on which documents; "
            "give --data_dir only documents that it has not seen, with --split all"
        )


def _language_notes(folders: Sequence[Path], documents: Sequence[Document]) -> list[str]:
    if all(read_json(folder / CONFIG_FILE).get("languages") != [ENGLISH] for folder in folders):
        return []
    foreign = [document.id for document in documents if not is_english(document.text)]
    note = f"A model knows only English, which these do not seem to be: {', '.join(foreign)}."
    return [note] if foreign else []
