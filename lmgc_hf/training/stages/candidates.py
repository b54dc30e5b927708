"""The base models' candidates, on which new rerankers are trained and validated."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from lmgc_hf.data.candidates import read_candidates, write_candidates
from lmgc_hf.document.sentence import Candidate, Sentence
from lmgc_hf.training.examples import RerankingExample, base_candidates
from lmgc_hf.training.job import Job, digest_sentences
from lmgc_hf.training.sentences import split_into_folds
from lmgc_hf.training.stages.base_models import BaseModels, new_base_models

_FILES = {"segmentation": "segmentations.jsonl", "tree": "trees.jsonl"}


def training_candidates(job: Job, base: BaseModels) -> list[Path]:
    """From the base models themselves, or for each fold from models that trained on the other folds."""
    recipe, settings = job.recipe, job.recipe.candidates
    if settings.folds and settings.proposer:
        recipe = replace(recipe, base=settings.proposer, bilstm_segmenter=None, svm_parser=None)
    widths = {"structure_beam": settings.structure_beam, "relation_beam": settings.relation_beam}
    beams = {name: width for name, width in widths.items() if width and recipe.svm_parser}
    sentences = job.data.train_for(*recipe.rerankers.values())
    if not settings.folds:
        return [propose(job, base, sentences, settings.num_candidates, beams)]
    folds, folders = split_into_folds(job.data.train_for(recipe.base), settings.folds), []
    for number, held_out in enumerate(split_into_folds(sentences, settings.folds)):
        others = [sentence for fold in folds[:number] + folds[number + 1 :] for sentence in fold]
        proposer = new_base_models(replace(job, recipe=recipe), "proposer", others, [])
        folders.append(propose(job, proposer, held_out, settings.num_candidates, beams))
    return folders


def validation_candidates(job: Job, base: BaseModels) -> list[Path]:
    """Those that the finished model will choose among."""
    return [propose(job, base, job.data.validated, job.num_candidates, {})]


def read_examples(
    folders: Sequence[Path], kind: str, golds: Sequence[Sentence], k: int | None = None
) -> list[RerankingExample]:
    """The sentences that have candidates of this kind, each with the first ``k``."""
    stored = {key: own for folder in folders for key, own in read_candidates(folder / _FILES[kind]).items()}
    return [
        RerankingExample(gold, [_in_place_of(gold, candidate) for candidate in stored[gold.id][:k]])
        for gold in golds
        if gold.id in stored
    ]


def _in_place_of(gold: Sentence, candidate: Candidate) -> Candidate:
    """A candidate file does not hold a sentence's neighbours."""
    return replace(candidate, sentence=replace(candidate.sentence, context=gold.context))


def propose(
    job: Job, base: BaseModels, sentences: Sequence[Sentence], k: int, beams: Mapping[str, int]
) -> Path:
    """A stage with the ``k`` best segmentations of each sentence, and as many trees over its gold EDUs.

    Args:
        beams: For the SVM parser, the widths to use in place of its config's.
    """
    golds = job.data.for_rerankers(sentences)

    def work(folder: Path) -> None:
        model = base.load(job)
        model.parser.config.update(dict(beams))
        with job.environment.autocast():
            # With k = 0 the first candidate still shows which sentences there are, and is then not read.
            proposed = base_candidates(model, golds, max(k, 1), job.runtime)
        for kind, groups in proposed.items():
            write_candidates(folder / _FILES[kind], [golds[index].id for index in groups], [*groups.values()])

    return job.solo_stage("candidates", [base.name, k, digest_sentences(golds), *beams.items()], work)
