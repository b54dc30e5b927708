"""Fitting the logistic regression that turns the candidates' agreement into a relation's ``score``."""

from collections.abc import Sequence
from dataclasses import replace

from sklearn.linear_model import LogisticRegression

from lmgc_hf.core.analyses import Sentence
from lmgc_hf.core.labels import coarse_labels
from lmgc_hf.core.mixing import Mixing
from lmgc_hf.core.scoring import right_relations
from lmgc_hf.models.confidence import relation_evidence
from lmgc_hf.models.rst import RSTModel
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
        if min(right.count(True), right.count(False)) >= _FEWEST_OF_EACH_OUTCOME:
            weights = LogisticRegression(fit_intercept=False).fit(evidence, right).coef_[0]
            calibration[level] = [round(float(weight), 4) for weight in weights]
    return calibration
