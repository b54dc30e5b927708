"""Training one reranker for segmentations, trees and links, on the corpus and on a teacher's parses."""

import logging
import random
from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace
from itertools import pairwise, product
from pathlib import Path
from typing import Any

import numpy as np
import torch
from tqdm.auto import tqdm
from transformers import set_seed

from lmgc_hf.bundled import resolve_model
from lmgc_hf.checkpoints.backbones import checkpoint_folder
from lmgc_hf.checkpoints.layout import read_json, write_json
from lmgc_hf.data.corpus import labels_of, sentences_of
from lmgc_hf.document import Document
from lmgc_hf.document.sentence import Sentence
from lmgc_hf.document.trees import Relation
from lmgc_hf.models.analysis import passage
from lmgc_hf.models.linker.chart import Chart, Passage
from lmgc_hf.models.options import Options
from lmgc_hf.models.rerankers.links import PAIR_FLOOR, LinkJudge, LinkMixing
from lmgc_hf.models.roles import load_part
from lmgc_hf.models.rst import RSTModel
from lmgc_hf.scoring.scorer import Bracketing, Pair
from lmgc_hf.training.examples import KINDS
from lmgc_hf.training.job import Job, fingerprint
from lmgc_hf.training.label_objective import BoundaryExamples, PairExamples
from lmgc_hf.training.link_examples import sentence_links
from lmgc_hf.training.link_objective import nuclear_sentences
from lmgc_hf.training.settings import DoubtSettings
from lmgc_hf.training.stages.base_models import BaseModels
from lmgc_hf.training.stages.candidates import (
    propose,
    read_examples,
    training_candidates,
    validation_candidates,
)
from lmgc_hf.training.stages.distillation import read_parses
from lmgc_hf.training.stages.rerankers import Rerankers, new_reranker, train_reranker, tuned_mixing

logger = logging.getLogger(__name__)

_PAIRS = "pairs.json"
# Few and coarse, because a validation set cannot tell finer steps apart.
SHAPE_WEIGHTS, LABEL_WEIGHTS = (0.0, 0.15, 0.3, 0.6), (0.0, 0.25, 0.5, 1.0)


def train_shared_reranker(job: Job, base: BaseModels, linker: Path | None) -> dict[str, Rerankers]:
    """The same reranker for each kind, with a mixing of its own. Without a linker, links are no kind."""
    recipe, data, settings = job.recipe, job.data, job.recipe.reranker
    assert settings
    taught = read_parses(base.teacher) if base.teacher else []
    sentences, documents = data.train_for(settings) + sentences_of(taught), data.link_train + taught
    stages = training_candidates(job, base)
    stages += (
        [propose(job, base, sentences_of(taught), recipe.candidates.num_candidates, {})] if taught else []
    )
    wrong = _wrong_pairs(job, base, linker, documents) if linker else None

    def work(folder: Path) -> None:
        k = recipe.candidates.num_candidates
        examples = {kind: read_examples(stages, kind, sentences, k) for kind in KINDS}
        pairs = list(_pairs(documents, read_json(wrong / _PAIRS))) if wrong else []
        set_seed(recipe.seed)
        labels = labels_of(sentences) | {link.label for _, _, link in pairs if link}
        reranker: Any = new_reranker(own := settings.for_kind("tree"), sorted(labels), job.descriptions)
        reranker.add_boundary_label(job.descriptions)
        reranker.config.lead_words, reranker.config.format_version = settings.lead_words, 3
        others = [BoundaryExamples(reranker, examples["segmentation"]), PairExamples(reranker, pairs)]
        train_reranker(job, reranker, own, recipe.seed, examples["tree"], [], folder, other_tasks=others)

    # Where the finished model asks the reranker changes nothing that it learns.
    unlearned = asdict(DoubtSettings())
    earlier = [stage.name for stage in (*stages, wrong) if stage]
    inputs = [replace(settings, **unlearned), recipe.seed, fingerprint(job.descriptions), earlier]
    return _in_each_role(job, base, linker, job.stage("reranker", inputs, work) / "reranker", settings)


def teachers_reranker(job: Job, base: BaseModels, linker: Path | None) -> dict[str, Rerankers]:
    """The teacher's shared reranker as it is, with mixings that suit the student."""
    settings = job.recipe.distillation
    assert settings and settings.reranker
    folder = checkpoint_folder(resolve_model(settings.teacher)) / "reranker"
    return _in_each_role(job, base, linker, folder, settings.reranker)


def _in_each_role(
    job: Job, base: BaseModels, linker: Path | None, reranker: Path, settings: DoubtSettings
) -> dict[str, Rerankers]:
    data, folders, validation = job.data, [reranker], validation_candidates(job, base)
    if not job.is_main:
        return {}
    found = {}
    for kind in KINDS:
        held_out = read_examples(validation, kind, data.validation)
        found[kind] = Rerankers(folders, tuned_mixing(job, kind, settings.margin(kind), folders, held_out)[0])
    if linker and data.link_validation and settings.sure_links:
        logger.info("tuning the link reranker's weights on %d documents", len(data.link_validation))
        model = _with_linker(job, base, linker)
        model.link_rerankers = [load_part(folders[0], dtype="float32").to(model.device)]
        model.config.link_mixing = {"sure": settings.sure_links}
        weights = best_link_weights(right_links(model, data.link_validation).sum(0))
        found["link"] = Rerankers(folders, LinkMixing(*weights, settings.sure_links))
    return found


@torch.no_grad()
def right_links(model: RSTModel, golds: Sequence[Document]) -> np.ndarray:
    """``[documents, SHAPE_WEIGHTS, LABEL_WEIGHTS]``: how many links are right, with coarse labels."""
    linker, counts = model.linker, np.zeros((len(golds), len(SHAPE_WEIGHTS), len(LABEL_WEIGHTS)), int)
    judge = model.link_judge()
    assert isinstance(judge, LinkJudge)
    for own, gold in zip(counts, golds, strict=True):
        whole, edges = _passage(model, gold), [0, *(start for start, _ in gold.sentences[1:]), len(gold.text)]
        for start, end in pairwise(linker.sections(whole)):
            chart = Chart(linker, whole.pick(range(start, end)))
            opinions = judge.opinions(chart.sentences, found := chart.candidates())
            for (row, shape), (column, label) in product(enumerate(SHAPE_WEIGHTS), enumerate(LABEL_WEIGHTS)):
                links, _ = chart.choose(LinkMixing(shape, label).mixed(found, *opinions), "coarse")
                linked = Bracketing(gold.text, edges, tuple(link.shifted(start) for link in links))
                own[row, column] += sum(right for _, right in Pair(gold, linked, linker.coarse).outcomes())
    return counts


def best_link_weights(counts: np.ndarray) -> tuple[float, float]:
    """Those that do best with their neighbours, since a lone peak rests on a few links."""
    padded = np.pad(counts, 1, mode="edge")
    smoothed = 2 * counts + padded[:-2, 1:-1] + padded[2:, 1:-1] + padded[1:-1, :-2] + padded[1:-1, 2:]
    row, column = np.unravel_index(smoothed.argmax(), counts.shape)
    return SHAPE_WEIGHTS[row], LABEL_WEIGHTS[column]


def _with_linker(job: Job, base: BaseModels, linker: Path) -> RSTModel:
    model = base.load(job)
    model.linker = load_part(linker, dtype="float32").to(model.device)
    return model


def _passage(model: RSTModel, gold: Document) -> Passage:
    return passage(gold, model.decode(gold.sentence_views(), Options(scope="document", parse=False)))


def _wrong_pairs(job: Job, base: BaseModels, linker: Path, documents: Sequence[Document]) -> Path:
    """A stage with the sentences of each document that the linker would join, and that no link joins."""

    @torch.no_grad()
    def work(folder: Path) -> None:
        model, wrong = _with_linker(job, base, linker), dict[str, Any]()
        for document in tqdm(documents, "link candidates", unit="document"):
            whole, wrong[document.id] = _passage(model, document), []
            for run, links in sentence_links(document, model.linker.config.max_sentences):
                likely = Chart(model.linker, whole.pick(run)).candidates().doubtful_pairs(PAIR_FLOOR)
                unjoined = sorted(set(likely).difference(nuclear_sentences(links)))
                wrong[document.id] += [(run[left], run[right]) for left, right in unjoined]
        write_json(folder / _PAIRS, wrong)

    return job.solo_stage("link_candidates", [base.name, linker.parent.name], work)


def _pairs(
    documents: Sequence[Document], wrong: dict[str, Any]
) -> Iterator[tuple[Sentence, Sentence, Relation | None]]:
    """Every link, and at most half as many wrong pairs."""
    rng = random.Random(0)
    for document in documents:
        views, own = document.sentence_views(), wrong[document.id]
        for run, links in sentence_links(document, len(views)):
            for (left, right), link in zip(nuclear_sentences(links), links, strict=True):
                yield views[run[left]], views[run[right]], link
        for left, right in rng.sample(own, min(len(own), len(views) // 2)):
            yield views[left], views[right], None
