"""Fitting the logistic regressions that give a relation, or a link between sentences, its ``score``."""

import logging
import shutil
from collections.abc import Mapping, Sequence
from functools import partial
from itertools import pairwise
from pathlib import Path

import numpy as np
import torch
from sklearn.linear_model import LogisticRegression

from lmgc_hf.checkpoints.layout import Json, read_json, store_checksums, write_json
from lmgc_hf.document import Document
from lmgc_hf.document.labels import coarse_labels
from lmgc_hf.document.sentence import Sentence
from lmgc_hf.models.analysis import passage, relation_evidence
from lmgc_hf.models.linker.chart import Chart
from lmgc_hf.models.options import Options
from lmgc_hf.models.rst import RSTModel
from lmgc_hf.reranking import Mixing
from lmgc_hf.scoring.scorer import Annotated, Bracketing, Classes, Pair
from lmgc_hf.training.corpora import TrainingData, whole_trees
from lmgc_hf.training.job import Job, digest_sentences, digest_trees
from lmgc_hf.training.link_examples import link_examples
from lmgc_hf.training.sentences import split_into_folds
from lmgc_hf.training.stages.base_models import BaseModels, fine_tune_base_models
from lmgc_hf.training.stages.linker import fitted_linker

logger = logging.getLogger(__name__)

# How many right relations, and how many wrong ones, it takes to fit all weights, or to rescale given ones.
_FEWEST_TO_FIT, _FEWEST_TO_RESCALE = 20, 10
_ENOUGH_TO_IGNORE_THE_SOURCE = 200
_ENOUGH_HELD_OUT = 100
_OUTCOMES = "outcomes.json"
# For fine and for coarse labels, each predicted relation's evidence and whether it is right.
Outcomes = dict[str, list[tuple[list[float], bool]]]


def calibrate(job: Job, model: RSTModel, folds: Sequence[Json], folder: Path) -> None:
    """Give the parts that were trained their weights for scores, and save the configs in ``folder``."""
    data = job.data
    if not job.recipe.keeps_parts:
        logger.info("calibrating scores on %d sentences", len(data.validated))
        outcomes = [relation_outcomes(model, data.validated), *(fold["relations"] for fold in folds)]
        given = job.source.model.config.calibration if job.source else None
        model.config.calibration = fit_calibration(outcomes, given)
    model.config.save_pretrained(folder)
    if data.link_validation:
        logger.info("calibrating links on %d documents", len(data.link_validation))
        outcomes = [link_outcomes(model, data.link_validation), *(f["links"] for f in folds if "links" in f)]
        start = job.source_linker
        model.linker.config.calibration = fit_calibration(outcomes, start and start.config.calibration)
        model.linker.config.save_pretrained(folder / "linker")
        store_checksums(folder / "linker")


def score_folds(job: Job, base: BaseModels) -> list[Json]:
    """More outcomes for a fine-tuning with little validation, from models that each lack a fold."""
    if not job.recipe.fine_tuning or job.data.has_guesses:
        return []
    folds = _folds(job.data, job.recipe.fine_tuning.calibration_folds)
    inputs = [base.name, job.recipe.linker, digest_trees(job.data.corpus)]
    stages = (job.stage("fold", [*inputs, digest_sentences(f)], partial(_score_fold, job, f)) for f in folds)
    return [read_json(folder / _OUTCOMES) for folder in stages]


def _folds(data: TrainingData, count: int) -> list[list[Sentence]]:
    """As many of ``count`` folds as it takes, with validation, to have enough relations and links."""

    def documents(sentences: Sequence[Sentence]) -> int:
        return len({sentence.document.id for sentence in sentences})

    def relations(sentences: Sequence[Sentence]) -> int:
        return sum(len(sentence.tree or ()) for sentence in sentences)

    def links(sentences: Sequence[Sentence]) -> int:
        return len(sentences) - documents(sentences)

    measures = [relations, links] if data.link_train else [relations]
    # Each is judged twice, from gold EDUs and from raw text. With fewer, no number of folds would do.
    measures = [size for size in measures if size(data.train + data.validation) >= _FEWEST_TO_RESCALE]
    folds, held_out = [], list(data.validation)
    count = min(count, documents(data.train))
    for fold in split_into_folds(data.train, count) if count > 1 else ():
        needs_more = any(size(held_out) < _ENOUGH_HELD_OUT for size in measures)
        if needs_more and relations(fold) < relations(data.train):
            folds.append(fold)
            held_out += fold
    return folds


def _score_fold(job: Job, held_out: Sequence[Sentence], folder: Path) -> None:
    """Train without these sentences' documents, and keep only how that model fares on them."""
    data, names = job.data, {sentence.document.id for sentence in held_out}
    fine_tune_base_models(job, [each for each in data.train if each.document.id not in names], folder)
    if not job.is_main:
        return
    base = BaseModels.of(folder)
    model = base.load(job)
    outcomes = {"relations": relation_outcomes(model, held_out)}
    others = [document for document in data.link_train if document.id not in names]
    if others and (examples := link_examples(model, others)):
        model.linker = fitted_linker(job, base, examples).to(model.device)
        own = [document for document in data.link_train if document.id in names]
        outcomes["links"] = link_outcomes(model, whole_trees(own))
    write_json(folder / _OUTCOMES, outcomes)
    for part in filter(None, vars(base).values()):
        shutil.rmtree(part)


def fit_calibration(
    outcomes: Sequence[Outcomes], source: Mapping[str, Sequence[float]] | None = None
) -> dict[str, list[float]]:
    """The weights for each level that has enough right and wrong relations to learn them from.

    Args:
        source: The calibration of the model that was fine-tuned. Few outcomes only shift and scale it.
    """
    calibration = {}
    for level in ("fine", "coarse"):
        pooled = [outcome for each in outcomes for outcome in each[level]]
        evidence, right = np.array([row for row, _ in pooled]), [is_right for _, is_right in pooled]
        fewest, given = min(right.count(True), right.count(False)), (source or {}).get(level)
        if given and _FEWEST_TO_RESCALE <= fewest < _ENOUGH_TO_IGNORE_THE_SOURCE:
            fitted = LogisticRegression().fit((evidence @ np.array(given))[:, None], right)
            weights = fitted.coef_[0, 0] * np.array(given)
            weights[0] += fitted.intercept_[0]
        elif fewest >= _FEWEST_TO_FIT:
            weights = LogisticRegression(fit_intercept=False).fit(evidence, right).coef_[0]
        else:
            continue
        calibration[level] = [round(float(weight), 4) for weight in weights]
    return calibration


def relation_outcomes(model: RSTModel, sentences: Sequence[Sentence]) -> Outcomes:
    """Those of parses from both gold and predicted EDUs, for the sentences that are subtrees.

    A relation is right when its two halves, its nuclearity and its label all are.
    """
    golds = [sentence for sentence in sentences if sentence.tree is not None]
    analyses = model.decode([*golds, *(gold.unanalysed() for gold in golds)])
    mixing, outcomes = Mixing(**model.config.tree_mixing), {}
    for level, classes in (("fine", {}), ("coarse", coarse_labels(model.parser.labels))):
        evidence, right = [], []
        for gold, analysis in zip([*golds, *golds], analyses, strict=True):
            evidence += relation_evidence(analysis.relabelled(classes).trees, analysis.segmentations, mixing)
            right += _right(gold, analysis.sentence, classes)
        outcomes[level] = list(zip(evidence, right, strict=True))
    return outcomes


@torch.no_grad()
def link_outcomes(model: RSTModel, golds: Sequence[Document]) -> Outcomes:
    """The same for the linker, on documents with their gold sentences and EDUs, and as raw text."""
    options = Options(scope="document", rerank=False, num_candidates=1)
    inputs = (*golds, *(Document(text=gold.text) for gold in golds))
    linker, levels = model.linker, {"fine": {}, "coarse": model.linker.coarse}
    outcomes: Outcomes = {level: [] for level in levels}
    for gold, given in zip([*golds, *golds], inputs, strict=True):
        document = model.find_sentences(given, options)
        whole = passage(document, model.decode(document.sentence_views(), options))
        edges = [0, *(start for start, _ in document.sentences[1:]), len(document.text)]
        for start, end in pairwise(linker.sections(whole)):
            chart = Chart(linker, whole.pick(range(start, end)))
            found = chart.candidates(model.link_judge())
            for level, classes in levels.items():
                links, rows = chart.choose(found, level)
                linked = Bracketing(document.text, edges, tuple(link.shifted(start) for link in links))
                outcomes[level] += zip(rows.tolist(), _right(gold, linked, classes), strict=True)
    return outcomes


def _right(gold: Annotated, predicted: Annotated, classes: Classes) -> list[bool]:
    return [is_right for _, is_right in Pair(gold, predicted, classes).outcomes()]
