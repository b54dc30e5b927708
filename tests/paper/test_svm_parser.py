import math
import random
import subprocess
import sys
from dataclasses import replace
from itertools import product

import pytest
import torch
from sklearn.feature_extraction import DictVectorizer
from sklearn.svm import LinearSVC

from lmgc_hf.document.trees import Relation, in_tree_order
from lmgc_hf.errors import CheckpointError
from lmgc_hf.models.roles import load_part
from lmgc_hf.paper.models.shift_reduce import SHIFT, State, gold_steps
from lmgc_hf.paper.models.svm_features import ROOT, SentenceFeatures, Token, read_tokens
from lmgc_hf.paper.models.svm_parser import LinearScorer
from lmgc_hf.paper.svm_training import check_spacy_model, fit_classifier, fit_svm_parser
from lmgc_hf.training.settings import SVMSettings
from tests.corpora import invent_sentences, write
from tests.rerankers import analysed

SETTINGS = SVMSettings(spacy_model=None, c=10, tolerance=1e-3)


def invented(seeds):
    return [analysed(tree) for seed in seeds for tree in invent_sentences(seed) if not isinstance(tree, str)]


@pytest.fixture(scope="module")
def parser():
    return fit_svm_parser(SETTINGS, invented(range(8)), seed=1)


def all_trees(start, end, pairs):
    if end - start == 1:
        return [()]
    return [
        (Relation(start, split, end, *pair), *left, *right)
        for split in range(start + 1, end)
        for pair, left, right in product(pairs, all_trees(start, split, pairs), all_trees(split, end, pairs))
    ]


@torch.no_grad()
def tree_score(parser, features, tree):
    total = 0.0
    for state, action in gold_steps(tree):
        legal = [each for each in parser.actions if state.allows(each)]
        margins = parser.action_scorer([features.of_state(state)])[0, [*map(parser.actions.index, legal)]]
        total += margins.log_softmax(0)[legal.index(action)].item()
    margins = parser.relation_scorer([features.of_relation(node) for node in tree]).log_softmax(1)
    return total + sum(row[parser.labels.index(n.label)].item() for row, n in zip(margins, tree, strict=True))


def test_gold_actions_rebuild_every_tree():
    for tree in all_trees(0, 4, [("NS", ""), ("SN", ""), ("NN", "")]):
        *_, (state, action) = gold_steps(tree)
        assert in_tree_order(state.after(action).relations) == tree


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("classes", ["ab", "abcd"])
def test_stored_weights_give_scikit_learns_margins(classes):
    rng = random.Random(0)
    answers = rng.choices(classes, k=60)
    vectors = [{answer: rng.random(), f"noise {rng.randrange(40)}": 0.3} for answer in answers]
    features, weights = fit_classifier(vectors, answers, SVMSettings(), seed=1)
    matrix = DictVectorizer(sparse=False).fit_transform(vectors)
    assert len(features) < matrix.shape[1]
    scorer = LinearScorer(features, len(classes))
    scorer.load_state_dict({"weight": torch.from_numpy(weights)})
    svm = LinearSVC(penalty="l1", dual=False, tol=1e-7, random_state=1).fit(matrix, answers)
    expected = torch.from_numpy(svm.decision_function(matrix)).float()
    expected = torch.stack([-expected, expected], dim=1) if len(classes) == 2 else expected
    torch.testing.assert_close(scorer(vectors), expected, atol=1e-4, rtol=0)


def test_held_out_sentences_are_parsed_right(parser):
    golds = invented(range(100, 103))
    found = parser.propose([replace(gold, tree=None) for gold in golds], 5)
    assert [trees[0].sentence for trees in found] == golds


def test_wide_beams_find_every_allowed_tree_in_order(parser):
    sentence = next(each for each in invented([100]) if len(each.tree) == 2)
    features = SentenceFeatures(*read_tokens([sentence], None))
    expected = {tree: tree_score(parser, features, tree) for tree in all_trees(0, 3, parser.config.relations)}
    [found] = parser.propose([sentence], 1000)
    scores = [each.base_score for each in found]
    assert {each.sentence.tree: each.base_score for each in found} == pytest.approx(expected, abs=1e-4)
    assert scores == sorted(scores, reverse=True)


def test_each_stage_keeps_to_its_beam(parser, monkeypatch):
    monkeypatch.setattr(parser.config, "structure_beam", 3)
    monkeypatch.setattr(parser.config, "relation_beam", 1)
    [found] = parser.propose([next(each for each in invented([100]) if len(each.tree) == 3)], 20)
    structures = {tuple(replace(node, label="") for node in each.sentence.tree) for each in found}
    assert len(found) == len(structures) == 3


def test_a_corpus_with_one_relation_can_be_learnt():
    gold = analysed(("NS", "cause", "We left", "because it rained."))
    [[only], [lone]] = fit_svm_parser(SETTINGS, [gold], 1).propose([gold, analysed("Yes.")], 5)
    assert (only.sentence, only.base_score, lone.sentence.tree) == (gold, 0, ())


def test_syntax_becomes_features():
    tokens = [
        Token("we", 0, 0, "PRP", "nsubj"),
        Token("leave", 0, ROOT, "VBD", "ROOT"),
        Token("to", 1, 1, "TO", "aux"),
        Token("eat", 1, 0, "VB", "advcl"),
    ]
    vector = SentenceFeatures(tokens).of_state(State(2).after(SHIFT).after(SHIFT))
    wanted = {"S2S1 right depends as advcl", "S1 head lemma eat", "S2 head tag VBD", "S1 first2 tag TO VB"}
    assert wanted <= vector.keys()
    assert "S1 head lemma to" not in vector
    assert math.hypot(*vector.values()) == pytest.approx(1)


@pytest.fixture
def spacy_model(tmp_path, monkeypatch):
    """A real spaCy pipeline that has learned one sentence, installed as a package."""
    import spacy
    from spacy.training import Example

    spacy.util.fix_random_seed(0)
    nlp = spacy.blank("en")
    nlp.add_pipe("tagger")
    nlp.add_pipe("parser", config={"min_action_freq": 1})
    nlp.add_pipe("attribute_ruler")
    gold = {
        "tags": ["PRP", "VBD", "RB", "VB", "IN", "PRP", "VBD", "."],
        "heads": [3, 3, 3, 3, 6, 6, 3, 3],
        "deps": ["nsubj", "aux", "neg", "ROOT", "mark", "nsubj", "advcl", "punct"],
    }
    examples = [Example.from_dict(nlp.make_doc("We didn't leave because it rained."), gold)]
    nlp.initialize(lambda: examples)
    for _ in range(40):
        nlp.update(examples)
    nlp.get_pipe("attribute_ruler").add([[{"ORTH": "rained"}]], {"LEMMA": "rain"})
    nlp.to_disk(tmp_path / "data")
    loader = f"import spacy\ndef load(**options): return spacy.load({str(tmp_path / 'data')!r}, **options)"
    write(tmp_path / "en_tiny.py", loader)
    write(tmp_path / "en_tiny-1.dist-info/METADATA", "Name: en_tiny\nVersion: 1\n")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(spacy.util, "get_installed_models", lambda: ["en_tiny"])  # It is listed at import.
    return "en_tiny"


@pytest.mark.slow
def test_spacy_supplies_lemmas_and_dependencies_to_training_and_parsing(spacy_model, tmp_path):
    [tokens] = read_tokens([analysed(("NS", "cause", "We didn't leave", "because it rained."))], spacy_model)
    assert [token.edu for token in tokens] == [0, 0, 0, 0, 1, 1, 1, 1]
    assert tokens[6] == Token("rain", 1, 0, "VBD", "advcl")

    golds = invented([0, 1])
    fit_svm_parser(replace(SETTINGS, spacy_model=spacy_model), golds, 0).save_pretrained(tmp_path / "svm")
    parser = load_part(tmp_path / "svm")
    assert parser.config.spacy_model == spacy_model
    assert [best.sentence for [best] in parser.propose(golds, 1)] == golds


def test_a_missing_spacy_model_stops_training_and_parsing(parser, monkeypatch):
    with pytest.raises(ValueError, match=r"spacy download xx_absent.*spacy_model=null"):
        check_spacy_model(SVMSettings("xx_absent"))
    monkeypatch.setattr(parser.config, "spacy_model", "xx_absent")
    with pytest.raises(CheckpointError, match="spacy download xx_absent"):
        parser.propose(invented([0]), 1)


@pytest.mark.slow
def test_a_saved_parser_has_no_pickle_and_needs_no_scikit_learn(parser, tmp_path):
    parser.save_pretrained(tmp_path)
    assert {path.suffix for path in tmp_path.iterdir()} <= {".json", ".safetensors", ".py", ".md"}
    assert load_part(tmp_path).propose(invented([5]), 5) == parser.propose(invented([5]), 5)
    script = f"""
import sys
sys.modules["sklearn"] = sys.modules["spacy"] = None
from lmgc_hf.paper.models.svm_parser import TwoStageSVMParser
from lmgc_hf.document.sentence import segmented_sentence
parser = TwoStageSVMParser.from_pretrained({str(tmp_path)!r})
[trees] = parser.propose([segmented_sentence("We waited because they waited.", [0, 10])], 5)
print(trees[0].sentence.tree[0].label)
"""
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert result.stdout == "causal-cause\n", result.stderr
