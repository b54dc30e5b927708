"""Distillation: a teacher's parses of unlabelled text, and its word vectors to imitate."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path

import torch
from safetensors.torch import load_file, save_file
from torch import Tensor
from tqdm.auto import tqdm

from lmgc_hf.bundled import DEFAULT_MODEL
from lmgc_hf.data.candidates import read_candidates, write_candidates
from lmgc_hf.data.corpus import CorpusSentence, corpus_document, labels_of, sentences_of
from lmgc_hf.document.sentence import Candidate, Sentence
from lmgc_hf.files import read_text
from lmgc_hf.models.rst import RSTModel
from lmgc_hf.models.segmenter import CRFSegmenter
from lmgc_hf.text.sentences import split_sentences
from lmgc_hf.text.words import split_words
from lmgc_hf.training.job import Job, digest_sentences, digest_weights, fingerprint
from lmgc_hf.training.settings import Recipe

logger = logging.getLogger(__name__)

# Shorter sentences have nothing to teach, and longer ones are mostly tables and lists.
_WORDS = range(5, 81)
_SENTENCES_AT_ONCE = 1000
_SAMPLE_SENTENCES = 1000


@dataclass(frozen=True)
class Imitation:
    """The hints of Romero et al. (2015). A parse says a few things, and vectors something about each word.

    Attributes:
        stage: The name of the stage that wrote the vectors.
        vectors: ``[words, word_size]`` for the text of each training sentence.
    """

    stage: str
    teacher: str
    vectors: Mapping[str, Tensor]
    weight: float

    def copy_heads(self, student: RSTModel) -> None:
        """Start the student's heads from the teacher's, which read the vectors that it is to learn."""
        teacher = RSTModel.from_pretrained(self.teacher)
        student.segmenter.encoder.lstm.load_state_dict(teacher.segmenter.encoder.lstm.state_dict())
        if teacher.segmenter.config.head_size != student.segmenter.config.head_size:
            return
        for name in ("segmenter.head", "segmenter.crf"):
            student.get_submodule(name).load_state_dict(teacher.get_submodule(name).state_dict())
        if (
            teacher.parser.shares_encoder
            and teacher.parser.config.relations == student.parser.config.relations
        ):
            student.parser.load_state_dict(teacher.parser.state_dict())

    def loss(self, texts: Sequence[str], states: Sequence[Tensor]) -> Tensor:
        """Each word's squared error as a share of the teacher's variance, summed and weighted."""
        total = states[0].new_zeros((), dtype=torch.float32)
        for text, own in zip(texts, states, strict=True):
            wanted = self.vectors[text]
            # A sentence that is shown tokenised can have more words than the teacher read.
            if len(wanted) == len(own):
                total = total + (own.float() - wanted.to(own.device)).square().sum()
        return total * self.weight / self._variance

    @cached_property
    def _variance(self) -> float:
        return torch.cat(list(islice(self.vectors.values(), _SAMPLE_SENTENCES))).float().var(0).sum().item()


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


def distil(job: Job, golds: list[Sentence]) -> tuple[list[Sentence], Imitation | None]:
    """The sentences that the base models train on, and the word vectors that they imitate."""
    settings = job.recipe.distillation
    if settings is None:
        return golds, None
    teacher, imitates = settings.teacher or DEFAULT_MODEL, settings.imitation_weight > 0
    texts = unlabelled_sentences(Path(settings.text_dir))
    model = RSTModel.from_pretrained(teacher)
    if imitates:
        _check_imitable(model, job.recipe)
    sentences = [*(golds if imitates else ()), *(Sentence(text, split_words(text)) for text in texts)]

    def work(folder: Path) -> None:
        consult_teacher(model.to(job.environment.state.device), sentences, folder, vectors=imitates)

    inputs = [digest_weights(model), fingerprint(texts), *([digest_sentences(golds)] if imitates else [])]
    folder = job.solo_stage("distillation", inputs, work)
    epoch = golds * settings.gold_copies + _taught_sentences(folder, golds)
    if not imitates:
        return epoch, None
    vectors = dict(zip((sentence.text for sentence in sentences), read_vectors(folder), strict=True))
    return epoch, Imitation(folder.name, teacher, vectors, settings.imitation_weight)


def _check_imitable(teacher: RSTModel, recipe: Recipe) -> None:
    if not isinstance(teacher.segmenter, CRFSegmenter):
        raise ValueError(
            "distillation.imitation_weight must be 0, since the teacher has no neural base models"
        )
    size = teacher.segmenter.config.word_size
    if recipe.base is None or recipe.base.word_size != size:
        raise ValueError(f"with distillation.imitation_weight, base.word_size must be the teacher's, {size}")


def _taught_sentences(folder: Path, golds: Sequence[Sentence]) -> list[Sentence]:
    """Each of the teacher's parses is a document of its own. Its relations must be the gold corpus's."""
    taught = sentences_of(
        corpus_document(name, "", [CorpusSentence(parse.text, parse.edu_spans)], parse.tree or ())
        for name, parse in read_parses(folder).items()
    )
    if unknown := labels_of(taught) - labels_of(golds):
        raise ValueError(f"the teacher uses labels that the training corpus lacks, such as {min(unknown)!r}")
    return taught


def consult_teacher(teacher: RSTModel, sentences: Sequence[Sentence], folder: Path, vectors: bool) -> None:
    """Save the parses of the sentences that lack EDUs and, if asked, everyone's word vectors.

    Each thousand sentences get files of their own, so an interrupted run goes on where it stopped.
    """
    for start in tqdm(range(0, len(sentences), _SENTENCES_AT_ONCE), "teacher", unit_scale=_SENTENCES_AT_ONCE):
        group, parse_file = sentences[start : start + _SENTENCES_AT_ONCE], folder / f"{start:09}.jsonl"
        if parse_file.exists():
            continue
        unlabelled = [index for index, sentence in enumerate(group) if sentence.edu_starts is None]
        texts = [group[index] for index in unlabelled]
        if vectors:
            with torch.no_grad():
                states = teacher.segmenter.encode(group, teacher.runtime())
            stored = {"vectors": torch.cat(states).half(), "lengths": torch.tensor(list(map(len, states)))}
            save_file(stored, parse_file.with_suffix(".safetensors"))
            analyses = teacher.run_heads(texts, dict(enumerate(states[index] for index in unlabelled)))
        else:
            analyses = teacher.decode(texts)
        names = [f"teacher-{start + index}" for index in unlabelled]
        write_candidates(parse_file, names, [[Candidate(analysis.sentence, 0.0)] for analysis in analyses])


def read_parses(folder: Path) -> dict[str, Sentence]:
    """The teacher's parses by name."""
    files = [path for path in sorted(folder.glob("*.jsonl")) if path.stat().st_size]
    return {name: parse.sentence for path in files for name, [parse] in read_candidates(path).items()}


def read_vectors(folder: Path) -> list[Tensor]:
    """``[words, word_size]`` for each sentence, in the order that the teacher read them."""
    files = map(load_file, sorted(folder.glob("*.safetensors")))
    return [vectors for stored in files for vectors in stored["vectors"].split(stored["lengths"].tolist())]
