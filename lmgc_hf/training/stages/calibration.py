"""Fitting the logistic regressions that give a relation, or a link between sentences, its ``score``."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any

import torch
from sklearn.linear_model import LogisticRegression

from lmgc_hf.core.analyses import Sentence
from lmgc_hf.core.document import DocumentData
from lmgc_hf.core.labels import coarse_labels
from lmgc_hf.core.mixing import Mixing
from lmgc_hf.core.scoring import as_one_sentence, right_relations
from lmgc_hf.evaluation.document_trees import over_sentences
from lmgc_hf.models.confidence import relation_evidence
from lmgc_hf.models.linker.chart import Chart
from lmgc_hf.models.options import Options
from lmgc_hf.models.rst import RSTModel
from lmgc_hf.pipelines.inputs import read_document
from lmgc_hf.text.words import split_words

_FEWEST_OF_EACH_OUTCOME = 20


def fit_calibration(model: RSTModel, golds: Sequence[Sentence]) -> dict[str, list[float]]:
    """Weights for fine and for coarse labels, fitted on parses from both gold and predicted EDUs.

    A relation is right when its two halves, its nuclearity and its label all are.
    """
    with_gold_edus = [replace(gold, tree=None) for gold in golds]
    unsegmented = [Sentence(gold.text, split_words(gold.text)) for gold in golds]
    analyses = model.analyze(with_gold_edus + unsegmented)
    mixing, calibration = Mixing(**model.config.tree_mixing), {}
    for level, classes in (("fine", {}), ("coarse", coarse_labels(model.parser.labels))):
        evidence, right = [], []
        for gold, analysis in zip([*golds, *golds], analyses, strict=True):
            trees = [replace(tree, sentence=tree.sentence.relabelled(classes)) for tree in analysis.trees]
            evidence += relation_evidence(trees, analysis.segmentations, mixing)
            right += right_relations(gold, analysis.sentence, classes)
        if weights := _fit(evidence, right):
            calibration[level] = weights
    return calibration


@torch.no_grad()
def fit_link_calibration(model: RSTModel, golds: Sequence[DocumentData]) -> dict[str, list[float]]:
    """The same for the linker, on documents with their gold sentences and EDUs, and as raw text."""
    options, inputs = Options(rerank=False, num_candidates=1), (*golds, *(gold.text for gold in golds))
    documents = [model.cut_run_ons(read_document(each), options) for each in inputs]
    linker, levels = model.linker, {"fine": {}, "coarse": model.linker.coarse}
    evidence: dict[str, list[Any]] = {level: [] for level in levels}
    right: dict[str, list[bool]] = {level: [] for level in levels}
    passages = model.passages(documents, options)
    for gold, document, (_, passage) in zip([*golds, *golds], documents, passages, strict=True):
        for start, end in pairwise(linker.sections(passage)):
            chart = Chart(linker, passage.pick(range(start, end)))
            for level, classes in levels.items():
                links, rows = chart.decode(level)
                linked = over_sentences(document, tuple(link.shifted(start) for link in links))
                evidence[level] += rows.tolist()
                right[level] += right_relations(as_one_sentence(gold), linked, classes)
    return {level: weights for level in levels if (weights := _fit(evidence[level], right[level]))}


def _fit(evidence: Sequence[Sequence[float]], right: Sequence[bool]) -> list[float] | None:
    if min(right.count(True), right.count(False)) < _FEWEST_OF_EACH_OUTCOME:
        return None
    weights = LogisticRegression(fit_intercept=False).fit(evidence, right).coef_[0]
    return [round(float(weight), 4) for weight in weights]
