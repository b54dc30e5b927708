"""Fitting the logistic regression that turns the candidates' agreement into a relation's ``score``."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

from sklearn.linear_model import LogisticRegression

from lmgc_hf.analyses import Sentence
from lmgc_hf.confidence import relation_evidence
from lmgc_hf.labels import coarse_labels
from lmgc_hf.models.rst import RSTModel, relabelled
from lmgc_hf.reranking import Mixing
from lmgc_hf.words import split_words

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
            trees = [replace(tree, sentence=relabelled(tree.sentence, classes)) for tree in analysis.trees]
            evidence += relation_evidence(trees, analysis.segmentations, mixing)
            expected = _relations_by_offset(gold, classes)
            right += [relation in expected for relation in _relations_by_offset(analysis.sentence, classes)]
        if min(right.count(True), right.count(False)) >= _FEWEST_OF_EACH_OUTCOME:
            weights = LogisticRegression(fit_intercept=False).fit(evidence, right).coef_[0]
            calibration[level] = [round(float(weight), 4) for weight in weights]
    return calibration


def _relations_by_offset(sentence: Sentence, classes: Mapping[str, str]) -> list[tuple[int | str, ...]]:
    offsets = [*(start for start, _ in sentence.edu_spans), len(sentence.text)]
    return [
        (offsets[node.start], offsets[node.split], offsets[node.end], node.nuclearity, node.label)
        for node in relabelled(sentence, classes).tree or ()
    ]
