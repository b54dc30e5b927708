"""Link candidates against a list of all trees, and one reranker in three roles."""

import json
import math
import random
from collections import Counter

import numpy as np
import pytest
import torch
from transformers import AutoModel, pipeline

from lmgc_hf import Document, RSTModel
from lmgc_hf.decoding.top_down import node_probabilities
from lmgc_hf.document.nuclei import central_indices
from lmgc_hf.document.trees import Relation, build_forest
from lmgc_hf.models.linker.candidates import LinkCandidates
from lmgc_hf.models.linker.chart import Chart
from lmgc_hf.models.rerankers.links import LinkMixing, written_pair
from lmgc_hf.training.link_objective import nuclear_sentences
from tests.models import test_linker
from tests.training.test_passages import random_tree

RELATIONS = [["NN", "joint"], ["NS", "cause"], ["SN", "cause"]]
TEXT = "We left early because they waited. The cook stayed home.\n\nIf we waited, they left. They waited."


def all_trees(start, end):
    if end - start == 1:
        return [()]
    return [
        ((start, split, end), *left, *right)
        for split in range(start + 1, end)
        for left in all_trees(start, split)
        for right in all_trees(split, end)
    ]


def random_splits(rng, size):
    chances = {(a, b): rng.dirichlet(np.ones(b - a - 1)) for a in range(size) for b in range(a + 2, size + 1)}

    def splits(starts, ends):
        return np.array([np.resize(chances[span], size) for span in zip(starts, ends, strict=True)])

    return chances, splits


def random_candidates(seed, size=5, floor=0.0):
    """Also the probability of each tree, and each node's row."""
    chances, splits = random_splits(rng := np.random.default_rng(seed), size)
    edges, shares = node_probabilities(size, splits, floor)
    found = LinkCandidates(size, edges, shares, rng.dirichlet(np.ones(3), len(shares)), RELATIONS)
    trees = {tree: math.prod(chances[a, c][b - a - 1] for a, b, c in tree) for tree in all_trees(0, size)}
    return found, trees, {tuple(node): row for row, node in enumerate(edges.T.tolist())}


@pytest.mark.parametrize("seed", range(5))
def test_reweighting_multiplies_every_tree_by_the_factors_of_its_nodes(seed):
    found, trees, row_of = random_candidates(seed)
    factors, expected = np.random.default_rng(seed).lognormal(size=len(row_of)), np.zeros(len(row_of))
    for tree, chance in trees.items():
        rows = [row_of[node] for node in tree]
        expected[rows] += chance * factors[rows].prod()
    np.testing.assert_allclose(found.reweighted(factors), expected * 4 / expected.sum())


@pytest.mark.parametrize("seed", range(5))
def test_nodes_keep_the_probability_that_came_from_parents_too_unlikely_to_be_listed(seed):
    found, _, row_of = random_candidates(seed, size=9, floor=0.04)
    np.testing.assert_allclose(found.reweighted(np.ones(len(row_of))), found.shares)
    assert found.reweighted(np.random.default_rng(seed).lognormal(size=len(row_of))).min() > 0


@pytest.mark.parametrize("seed", range(5))
def test_a_sentence_s_central_share_sums_over_all_trees(seed):
    found, trees, row_of = random_candidates(seed)
    expected = np.zeros(found.size)
    for tree, chance in trees.items():
        for sentence in range(found.size):
            above = [
                (found.labels[row_of[node], 2], node[1]) for node in tree if node[0] <= sentence < node[2]
            ]
            expected[sentence] += chance * math.prod(p if sentence >= split else 1 - p for p, split in above)
    np.testing.assert_allclose(found.central_shares, expected)


@pytest.mark.parametrize("seed", range(10))
def test_the_pairs_of_a_certain_tree_are_its_nuclear_sentences(seed):
    rng = random.Random(seed)
    nodes = sorted(random_tree(rng, 0, 9), key=lambda node: node.start - node.end)
    kinds = [rng.randrange(3) for _ in nodes]
    links = [
        Relation(n.start, n.split, n.end, *RELATIONS[kind]) for n, kind in zip(nodes, kinds, strict=True)
    ]
    edges = np.array([(link.start, link.split, link.end) for link in links]).T
    found = LinkCandidates(9, edges, np.ones(8), np.eye(3)[kinds], RELATIONS)
    assert found.pairs == nuclear_sentences(links) == found.doubtful_pairs(0.1)
    assert found.doubtful_pairs(0.1, sure=0.9) == []


@pytest.mark.parametrize("seed", range(8))
def test_the_tree_leads_to_the_likeliest_central_sentence_and_says_how_likely(seed, monkeypatch):
    monkeypatch.setattr(test_linker, "RELATIONS", RELATIONS)
    linker = test_linker.random_linker(finds_center=True, calibration={"fine": (0, 1, 0, 0)})
    torch.manual_seed(seed)
    passage = test_linker.random_passage(linker, 9)
    links, score = linker.link(passage)
    with torch.no_grad():
        shares = Chart(linker, passage).candidates().central_shares
    assert central_indices(build_forest(links, 9)[0]) == [shares.argmax()] and score == pytest.approx(
        shares.max()
    )


def test_the_central_score_goes_with_its_tree(tiny_parser):
    result = tiny_parser(TEXT, scope="document")
    document = Document.from_dict(result)
    assert 0 < result["central_score"] == document.central_score <= 1 and document.to_dict() == result
    assert "central_score" not in tiny_parser(result)


def test_a_reranker_s_opinion_moves_only_the_labels_of_the_pairs_that_it_read():
    found, _, _ = random_candidates(0)
    pairs, opinions = [(0, 1), (2, 4)], np.log([[0.01, 0.9, 0.04, 0.05], [0.02, 0.02, 0.06, 0.9]])
    mixed, mass = LinkMixing(1.0, 1.0).mixed(found, pairs, opinions), Counter()
    for pair, before, after, gain in zip(
        found.pairs, found.labels, mixed.labels, mixed.shares - found.shares, strict=True
    ):
        mass[pair] += gain
        assert after[1] > before[1] if pair == (0, 1) else pair == (2, 4) or np.allclose(before, after)
    assert mass[0, 1] > 0 > mass[2, 4]


@pytest.mark.slow
def test_one_reranker_is_loaded_and_saved_once_for_its_three_roles(shared_reranker_dir, tmp_path):
    parser = pipeline("rst-parsing", model=str(shared_reranker_dir))
    parser.model.save_pretrained(tmp_path)
    saved = pipeline("rst-parsing", model=str(tmp_path))
    for model in (parser.model, saved.model):
        members = [*model.segmentation_rerankers, *model.tree_rerankers, *model.link_rerankers]
        assert [each.config.scheme for each in members] == ["e", "r", "r"]
        assert len({id(each.mpnet) for each in members}) == 1
        assert list(model.parts()) == ["segmenter", "reranker", "parser", "linker"]
    assert json.loads((tmp_path / "config.json").read_text())["format_version"] == 3
    assert "validation" in json.loads((tmp_path / "training.json").read_text())
    assert saved(TEXT, scope="document") == parser(TEXT, scope="document")


@pytest.mark.slow
@pytest.mark.parametrize("role", ["segmentation_rerankers", "tree_rerankers"])
def test_it_can_be_saved_alone_from_a_role_and_take_that_role_again(shared_reranker_dir, tmp_path, role):
    parser = pipeline("rst-parsing", model=str(shared_reranker_dir))
    before = parser(TEXT, num_candidates=3)
    getattr(parser.model, role)[0].save_pretrained(tmp_path / "alone")
    setattr(parser.model, role, [AutoModel.from_pretrained(tmp_path / "alone")])
    parser.save_pretrained(tmp_path / "whole")
    after = pipeline("rst-parsing", model=str(tmp_path / "whole"))(TEXT, num_candidates=3)
    assert after["edus"] == before["edus"]
    assert [each["label"] for each in after["relations"]] == [each["label"] for each in before["relations"]]


@pytest.mark.slow
def test_it_has_learned_all_three_tasks(shared_reranker_dir):
    parser = pipeline("rst-parsing", model=str(shared_reranker_dir))
    model = parser.model
    right, wrong = (
        parser({"edus": [edus]})
        for edus in (["We left early", "because they waited."], ["We left", "early because they waited."])
    )
    relabelled = {**right, "relations": [{**right["relations"][0], "label": "elaboration-attribute"}]}
    for rerankers, rival in ((model.segmentation_rerankers, wrong), (model.tree_rerankers, relabelled)):
        [[first, second]] = rerankers[0].score([[right, rival]])
        assert first > second
    views = Document(text=TEXT).with_sentences().sentence_views()
    found = LinkCandidates(
        2,
        np.array([[0], [1], [2]]),
        np.ones(1),
        np.full((1, 2), 0.5),
        [["NS", "causal-cause"], ["NN", "joint-other"]],
    )
    _, [opinion] = model.link_judge().opinions(views[:2], found)
    assert opinion.argmax() == 1


@pytest.mark.slow
def test_a_link_is_written_after_the_words_that_lead_up_to_it(shared_reranker_dir):
    [reranker] = RSTModel.from_pretrained(shared_reranker_dir).link_rerankers
    views = Document(text=TEXT).with_sentences().sentence_views()
    ids, _ = written_pair(reranker, views[1], views[3])
    assert " ".join(reranker.tokenizer.convert_ids_to_tokens(list(ids))) == (
        "<s> they waited . </s> <mask> the cook stayed home . <mask> </s> <mask> they waited . <mask> </s>"
    )


@pytest.mark.slow
def test_links_are_reranked_unless_that_is_turned_off(shared_reranker_dir, monkeypatch):
    parser = pipeline("rst-parsing", model=str(shared_reranker_dir))
    mixed, asked = LinkMixing.mixed, []
    monkeypatch.setattr(LinkMixing, "mixed", lambda *arguments: asked.append(1) or mixed(*arguments))
    parser(TEXT, scope="document", rerank=False)
    assert not asked
    parser(TEXT, scope="document")
    assert asked
