"""Fitting the two-stage parser's SVMs. Only their weights are kept, so parsing needs no scikit-learn."""

import logging
import warnings
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_extraction import DictVectorizer
from sklearn.svm import LinearSVC

from lmgc_hf.document.sentence import Sentence
from lmgc_hf.paper.models.configuration import SVMParserConfig
from lmgc_hf.paper.models.shift_reduce import gold_steps
from lmgc_hf.paper.models.svm_features import SentenceFeatures, Vector, has_spacy_model, read_tokens
from lmgc_hf.paper.models.svm_parser import TwoStageSVMParser, feature_key
from lmgc_hf.training.examples import choice_scores
from lmgc_hf.training.job import Job
from lmgc_hf.training.sentences import relation_inventory
from lmgc_hf.training.settings import SVMSettings

logger = logging.getLogger("lmgc_hf.training.svm")  # Its progress shows with that of the run.


def check_spacy_model(settings: SVMSettings) -> None:
    """Refuse to start a run whose parser would lack its features."""
    if settings.spacy_model and not has_spacy_model(settings.spacy_model):
        raise ValueError(
            f"the SVM parser needs spaCy's {settings.spacy_model} for its lemmas, tags and dependencies. "
            f"Run: pip install spacy && python -m spacy download {settings.spacy_model}. For a weaker "
            "parser that reads words alone, pass --set svm_parser.spacy_model=null"
        )


def fit_classifier(
    vectors: Sequence[Vector], classes: Sequence[str], settings: SVMSettings, seed: int
) -> tuple[list[str], np.ndarray]:
    """The keys of the features in use, and ``[1 + features, sorted classes]`` weights, intercept first."""
    if len(set(classes)) == 1:
        return [], np.zeros((1, 1))
    vectorizer = DictVectorizer()
    matrix = vectorizer.fit_transform(vectors)
    # liblinear takes only 32-bit indices.
    matrix.indices, matrix.indptr = matrix.indices.astype(np.int32), matrix.indptr.astype(np.int32)
    svm = LinearSVC(penalty="l1", dual=False, C=settings.c, tol=settings.tolerance, random_state=seed)
    with warnings.catch_warnings():
        # At the published tolerance it usually ends at its limit of iterations, as the original does.
        warnings.simplefilter("ignore", ConvergenceWarning)
        svm.fit(matrix, classes)
    weights = np.vstack([svm.intercept_, svm.coef_.T])
    if len(svm.classes_) == 2:  # Two classes share one margin.
        weights = np.hstack([-weights, weights])
    used = weights[1:].any(axis=1)
    keys = [feature_key(name) for name in vectorizer.get_feature_names_out()[used]]
    return keys, np.vstack([weights[0], weights[1:][used]])


def fit_svm_parser(settings: SVMSettings, sentences: Sequence[Sentence], seed: int) -> TwoStageSVMParser:
    """A parser fitted to sentences that have trees."""
    relations = relation_inventory(sentences)
    features = map(SentenceFeatures, read_tokens(sentences, settings.spacy_model))
    trees = [(each, sentence.tree or ()) for each, sentence in zip(features, sentences, strict=True)]
    states, actions = zip(
        *((each.of_state(state), action) for each, tree in trees for state, action in gold_steps(tree)),
        strict=True,
    )
    nodes, labels = zip(*((each.of_relation(n), n.label) for each, tree in trees for n in tree), strict=True)
    logger.info("fitting SVMs to %d actions and %d relations", len(actions), len(labels))
    action_features, action_weights = fit_classifier(states, actions, settings, seed)
    relation_features, relation_weights = fit_classifier(nodes, labels, settings, seed)
    parser = TwoStageSVMParser(
        SVMParserConfig(
            relations=relations,
            spacy_model=settings.spacy_model,
            action_features=action_features,
            relation_features=relation_features,
        )
    )
    weights = {"action_scorer.weight": action_weights, "relation_scorer.weight": relation_weights}
    parser.load_state_dict({name: torch.from_numpy(array) for name, array in weights.items()})
    return parser.eval()


def train_svm_parser(
    job: Job, settings: SVMSettings, train: Sequence[Sentence], validation: Sequence[Sentence], folder: Path
) -> None:
    """Fit, and leave ``parser`` in ``folder``."""
    if not job.is_main:
        return
    sentences, golds = ([each for each in split if each.tree] for split in (train, validation))
    parser = fit_svm_parser(settings, sentences, job.recipe.seed)
    parser.save_pretrained(folder / "parser")
    if golds:
        scores = choice_scores(golds, [trees[0].sentence for trees in parser.propose(golds, 5)], "tree")
        logger.info("validation: %s", ", ".join(f"{name} {score:.2f}" for name, score in scores.items()))
