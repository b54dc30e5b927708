"""Fitting the logistic regressions that give a relation, or a link between sentences, its ``score``."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np
import torch
from sklearn.linear_model import LogisticRegression

from lmgc_hf.document import Document
from lmgc_hf.document.labels import coarse_labels
from lmgc_hf.document.sentence import Sentence
from lmgc_hf.evaluation.document_trees import over_sentences
from lmgc_hf.models.analysis import passage, relation_evidence
from lmgc_hf.models.linker.chart import Chart
from lmgc_hf.models.options import Options
from lmgc_hf.models.rst import RSTModel
from lmgc_hf.reranking import Mixing
from lmgc_hf.scoring.counts import as_one_sentence, right_relations
from lmgc_hf.text.words import split_words

# How many right relations, and how many wrong ones, it takes to fit all weights, or to rescale given ones.
_FEWEST_TO_FIT, FEWEST_TO_RESCALE = 20, 10
_ENOUGH_TO_IGNORE_THE_SOURCE = 200
# For fine and for coarse labels, each predicted relation's evidence and whether it is right.
Outcomes = dict[str, list[tuple[list[float], bool]]]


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
        if given and FEWEST_TO_RESCALE <= fewest < _ENOUGH_TO_IGNORE_THE_SOURCE:
            fitted = LogisticRegression().fit((evidence @ np.array(given))[:, None], right)
            weights = fitted.coef_[0, 0] * np.array(given)
            weights[0] += fitted.intercept_[0]
        elif fewest >= _FEWEST_TO_FIT:
            weights = LogisticRegression(fit_intercept=False).fit(evidence, right).coef_[0]
        else:
            continue
        calibration[level] = [round(float(weight), 4) for weight in weights]
    return calibration


def relation_outcomes(model: RSTModel, golds: Sequence[Sentence]) -> Outcomes:
    """Those of parses from both gold and predicted EDUs.

    A relation is right when its two halves, its nuclearity and its label all are.
    """
    with_gold_edus = [replace(gold, tree=None) for gold in golds]
    unsegmented = [Sentence(gold.text, split_words(gold.text)) for gold in golds]
    analyses = model.decode(with_gold_edus + unsegmented)
    mixing, outcomes = Mixing(**model.config.tree_mixing), {}
    for level, classes in (("fine", {}), ("coarse", coarse_labels(model.parser.labels))):
        evidence, right = [], []
        for gold, analysis in zip([*golds, *golds], analyses, strict=True):
            trees = [replace(tree, sentence=tree.sentence.relabelled(classes)) for tree in analysis.trees]
            evidence += relation_evidence(trees, analysis.segmentations, mixing)
            right += right_relations(gold, analysis.sentence, classes)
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
        for start, end in pairwise(linker.sections(whole)):
            chart = Chart(linker, whole.pick(range(start, end)))
            for level, classes in levels.items():
                links, rows = chart.decode(level)
                linked = over_sentences(document, tuple(link.shifted(start) for link in links))
                right = right_relations(as_one_sentence(gold), linked, classes)
                outcomes[level] += zip(rows.tolist(), right, strict=True)
    return outcomes
