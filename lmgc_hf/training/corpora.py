"""The corpus of a run, which may be a mixture of several."""

from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path

from lmgc_hf.checkpoints.history import splits_of_texts
from lmgc_hf.checkpoints.layout import Json
from lmgc_hf.data.corpus import read_corpus
from lmgc_hf.data.mixture import mix_corpora, rows_from, weighted_rows
from lmgc_hf.data.rows import Corpus, Row
from lmgc_hf.data.rstdt import RST_DT
from lmgc_hf.data.whole_documents import rebuild_documents
from lmgc_hf.text.languages import main_languages
from lmgc_hf.training.settings import Recipe


def read_training_corpus(
    recipe: Recipe, data_dir: Path, earlier_splits: Mapping[str, str] | None = None
) -> Corpus:
    """The corpus in ``data_dir``, or the recipe's ``corpora`` below it."""
    read = partial(read_corpus, skip_bad_files=recipe.skip_bad_files, earlier_splits=earlier_splits)
    if not recipe.corpora:
        return read(data_dir, recipe.sentence_file, recipe.ptb_dir, detokenize=recipe.detokenize)
    return mix_corpora(
        {
            name: read(
                data_dir / Path(member.path).expanduser(), detokenize=recipe.detokenize or member.detokenize
            )
            for name, member in recipe.corpora.items()
        }
    )


def earlier_splits(last_report: Json, source_records: Sequence[Json]) -> dict[str, str]:
    """Texts stay where a folder's last run had them, and none that the source model learned is held out."""
    learned = {text: split for text, split in splits_of_texts(source_records).items() if split == "train"}
    return splits_of_texts([last_report]) | learned


def check_has_trees(corpus: Corpus, used: Sequence[Row], data_dir: Path) -> None:
    """Refuse a corpus, or the rows of it that a recipe's limits leave, if a parser cannot learn from it."""
    if not any(row["relations"] for row in corpus.splits["train"]):
        raise ValueError(
            f"{data_dir}: no relation in the training documents lies inside a sentence, so the parser has "
            "nothing to learn from; add documents whose sentences have several EDUs"
        )
    if not any(row["relations"] for row in used):
        raise ValueError(
            f"{data_dir}: the recipe's limits leave no training sentence with a tree; raise max_words, "
            "candidates.max_words or max_train_sentences"
        )


def corpus_name(recipe: Recipe, corpus: Corpus, data_dir: Path) -> str:
    """What reports and cards call it."""
    is_named = recipe.corpora or corpus.name in ("GUM", "GCDT", RST_DT)
    return corpus.name if is_named else data_dir.resolve().name


def weighted(recipe: Recipe, rows: list[Row]) -> list[Row]:
    """One epoch of the base models."""
    if not recipe.corpora:
        return rows
    return weighted_rows(rows, {name: member.weight for name, member in recipe.corpora.items()})


def languages_of(corpus: Corpus) -> list[str]:
    """The codes of the languages of its training documents, as guessed from their text."""
    rows = corpus.splits["train"]
    members = [rows_from(name, rows) for name in corpus.members] or [rows]
    texts = ([document.text for document in rebuild_documents(own)] for own in members)
    return sorted({code for own in texts for code in main_languages(own)})
