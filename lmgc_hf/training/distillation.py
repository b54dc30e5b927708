"""Model-labelled training sentences: a teacher's parses of unlabelled text."""

from __future__ import annotations

import logging
from collections.abc import Sequence
from pathlib import Path

from tqdm.auto import tqdm

from lmgc_hf import DEFAULT_MODEL
from lmgc_hf.analyses import Candidate, Sentence
from lmgc_hf.data.candidates import read_candidates, write_candidates
from lmgc_hf.data.rows import CorpusSentence, Row, document_rows
from lmgc_hf.models.rst import RSTModel
from lmgc_hf.sentences import split_sentences
from lmgc_hf.text_files import read_text
from lmgc_hf.training.environment import Environment
from lmgc_hf.words import split_words

logger = logging.getLogger(__name__)

_FILE = "parses.jsonl"
_SENTENCES_AT_ONCE = 1000
# Shorter sentences have nothing to teach, and longer ones are mostly tables and lists.
_WORDS = range(5, 81)


def unlabelled_sentences(folder: Path) -> list[str]:
    """The distinct sentences of the .txt files under ``folder``, with their spacing made plain."""
    texts = [read_text(path) for path in sorted(folder.rglob("*.txt"))]
    found = dict.fromkeys(" ".join(text[a:b].split()) for text in texts for a, b in split_sentences(text))
    kept = [sentence for sentence in found if len(split_words(sentence)) in _WORDS]
    if not kept:
        raise ValueError(f"distillation.text_dir: {folder} has no .txt files with sentences in them")
    logger.info(
        "%s: %d of %d sentences have %d to %d words", folder, len(kept), len(found), _WORDS[0], _WORDS[-1]
    )
    return kept


def label_with_teacher(
    teacher: str | None, texts: Sequence[str], folder: Path, environment: Environment
) -> None:
    if not environment.state.is_main_process:
        return
    model = RSTModel.from_pretrained(teacher or DEFAULT_MODEL).to(environment.state.device)
    parses = []
    for start in tqdm(range(0, len(texts), _SENTENCES_AT_ONCE), "teacher", unit_scale=_SENTENCES_AT_ONCE):
        sentences = [Sentence(text, split_words(text)) for text in texts[start : start + _SENTENCES_AT_ONCE]]
        parses += [[Candidate(analysis.sentence, 0.0)] for analysis in model.analyze(sentences)]
    write_candidates(folder / _FILE, [f"teacher-{number}" for number in range(len(parses))], parses)


def read_teacher_rows(folder: Path, gold_rows: Sequence[Row]) -> list[Row]:
    """The teacher's parses as corpus rows. Its relations must be ones that the gold corpus has."""
    rows: list[Row] = []
    for name, [parse] in read_candidates(folder / _FILE).items():
        sentence = parse.sentence
        rows += document_rows(
            name, "", [CorpusSentence(sentence.text, sentence.edu_spans)], sentence.tree or ()
        )
    taught, known = (
        {node["label"] for row in part for node in row["relations"]} for part in (rows, gold_rows)
    )
    if taught - known:
        raise ValueError(
            f"the teacher uses labels that the training corpus lacks, such as {min(taught - known)!r}"
        )
    return rows
