"""The distillation stage: a teacher's parses of unlabelled text, and its word vectors to imitate."""

import logging
from collections.abc import Sequence
from pathlib import Path

from lmgc_hf.bundled import DEFAULT_MODEL
from lmgc_hf.data.rows import CorpusSentence, Row, document_rows, row_to_sentence
from lmgc_hf.document.sentence import Sentence
from lmgc_hf.files import read_text
from lmgc_hf.models.rst import RSTModel
from lmgc_hf.models.segmenter import CRFSegmenter
from lmgc_hf.text.sentences import split_sentences
from lmgc_hf.text.words import split_words
from lmgc_hf.training.objectives.imitation import Imitation
from lmgc_hf.training.settings import Recipe
from lmgc_hf.training.stages.environment import Environment
from lmgc_hf.training.stages.store import Stages, digest_rows, digest_weights, fingerprint
from lmgc_hf.training.stages.teacher import consult_teacher, read_parses, read_vectors

logger = logging.getLogger(__name__)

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


def run_distillation(
    recipe: Recipe, gold_rows: list[Row], stages: Stages, environment: Environment
) -> tuple[list[Row], Imitation | None]:
    """The rows that the base models train on, and the word vectors that they imitate."""
    settings = recipe.distillation
    if settings is None:
        return gold_rows, None
    teacher, imitates = settings.teacher or DEFAULT_MODEL, settings.imitation_weight > 0
    texts = unlabelled_sentences(Path(settings.text_dir))
    model = RSTModel.from_pretrained(teacher)
    if imitates:
        _check_imitable(model, recipe)
    sentences = [row_to_sentence(row) for row in gold_rows if imitates]
    sentences += [Sentence(text, split_words(text)) for text in texts]

    def work(folder: Path) -> None:
        if environment.state.is_main_process:
            consult_teacher(model.to(environment.state.device), sentences, folder, vectors=imitates)

    inputs = [digest_weights(model), fingerprint(texts), *([digest_rows(gold_rows)] if imitates else [])]
    folder = stages.run("distillation", inputs, work)
    rows = gold_rows * settings.gold_copies + _teacher_rows(folder, gold_rows)
    if not imitates:
        return rows, None
    vectors = dict(zip((sentence.text for sentence in sentences), read_vectors(folder), strict=True))
    return rows, Imitation(folder.name, teacher, vectors, settings.imitation_weight)


def _check_imitable(teacher: RSTModel, recipe: Recipe) -> None:
    if not isinstance(teacher.segmenter, CRFSegmenter):
        raise ValueError(
            "distillation.imitation_weight must be 0, since the teacher has no neural base models"
        )
    size = teacher.segmenter.config.word_size
    if recipe.base is None or recipe.base.word_size != size:
        raise ValueError(f"with distillation.imitation_weight, base.word_size must be the teacher's, {size}")


def _teacher_rows(folder: Path, gold_rows: Sequence[Row]) -> list[Row]:
    """The teacher's parses as corpus rows. Its relations must be ones that the gold corpus has."""
    rows: list[Row] = []
    for name, sentence in read_parses(folder).items():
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
