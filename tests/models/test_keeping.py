"""Parsing around kept relations: the decoders against brute force, and the pipeline's promises."""

import json
import math
from collections import Counter
from dataclasses import replace
from itertools import product

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from lmgc_hf import ChartParser, Document
from lmgc_hf.cli.main import main
from lmgc_hf.decoding.cky import all_splits
from lmgc_hf.document.constraints import Constraints
from lmgc_hf.document.keeping import constraints_of
from lmgc_hf.document.sentence import segmented_sentence
from lmgc_hf.document.trees import Relation, build_forest
from lmgc_hf.models.configuration import ChartParserConfig
from lmgc_hf.models.linker import chart
from tests.document.examples import document, quick, relations, shape
from tests.models.test_linker import RELATIONS, random_linker, random_passage

SENTENCES = [
    ["We left early", "because they waited."],
    ["If we waited,", "the cook stayed home", "and they left early."],
    ["They waited."],
    ["The clerk said", "that it rained."],
]
PLAIN = document(SENTENCES)
few = settings(quick, max_examples=20)


def shapes(start, end):
    """Every binary tree, as its nodes' edges."""
    if end - start == 1:
        return [()]
    return [
        ((start, split, end), *left, *right)
        for split in range(start + 1, end)
        for left in shapes(start, split)
        for right in shapes(split, end)
    ]


@st.composite
def some_of_a_tree(draw, size, pairs=RELATIONS):
    """Entries for ``keep`` that one tree could hold."""
    entries, pending = [], [(0, size)]
    for start, end in pending:
        if end - start > 1:
            split, (nuclearity, label) = draw(st.integers(start + 1, end - 1)), draw(st.sampled_from(pairs))
            pending += [(start, split), (split, end)]
            halves = {"left": [start, split], "right": [split, end]}
            named = [
                {},
                {"nuclearity": nuclearity},
                {"label": label},
                {"nuclearity": nuclearity, "label": label},
            ]
            entries += draw(
                st.sampled_from([[], [], [], [{"unit": [start, end]}], *([halves | each] for each in named)])
            )
    return entries


def holds(tree, entries):
    records = [each.to_dict() | {"unit": [each.start, each.end]} for each in tree]
    return all(any(entry.items() <= record.items() for record in records) for entry in entries)


def constraints(entries, size):
    return constraints_of(document([["a"] * size]), entries)


def random_parser(**settings):
    torch.manual_seed(0)
    return ChartParser(ChartParserConfig(relations=RELATIONS, word_size=6, head_size=8, **settings)).eval()


@few
@given(some_of_a_tree(5))
def test_a_sentence_gets_the_best_trees_that_hold_what_is_kept(entries):
    parser, states = random_parser(), 5 * torch.randn(5, 6)
    sentence = replace(segmented_sentence("a b c d e", [0, 2, 4, 6, 8]), kept=constraints(entries, 5))
    scores = dict(
        zip(all_splits(5), parser._score_splits(states, torch.arange(6)[None])[0].tolist(), strict=True)
    )
    halves = [{key: entry[key] for key in entry.keys() - {"label", "nuclearity"}} for entry in entries]
    every = {
        tree: sum(scores[node][label] for node, label in zip(nodes, labels, strict=True))
        for nodes in shapes(0, 5)
        if holds([Relation(*node, "", "") for node in nodes], halves)
        for labels in product(range(len(RELATIONS)), repeat=4)
        for tree in [
            tuple(Relation(*node, *RELATIONS[label]) for node, label in zip(nodes, labels, strict=True))
        ]
    }
    best = sorted((tree for tree in every if holds(tree, entries)), key=every.get, reverse=True)
    total = math.log(sum(math.exp(every[tree]) for tree in best))
    [found] = parser.propose([sentence], 3, states=[states])
    assert [each.sentence.tree for each in found] == best[:3]
    assert [each.base_score for each in found] == pytest.approx(
        [every[tree] - total for tree in best[:3]], abs=1e-4
    )


@few
@given(some_of_a_tree(6))
def test_the_links_earn_the_most_of_all_trees_that_hold_what_is_kept(entries):
    linker = random_linker()
    passage = random_passage(linker, 6)
    free, bound = chart.Chart(linker, passage), chart.Chart(linker, passage, constraints(entries, 6))
    halves = [{key: entry[key] for key in entry.keys() - {"label", "nuclearity"}} for entry in entries]
    trees = [nodes for nodes in shapes(0, 6) if holds([Relation(*node, "", "") for node in nodes], halves)]
    possible = sorted({node for nodes in trees for node in nodes})

    # Each span shares its probability among the splits that some allowed tree has.
    odds = {(a, b, c): free.splits(np.array([a]), np.array([c]))[0, b - a - 1] for a, b, c in possible}
    totals, shares = Counter(), Counter()
    for (start, _, end), each in odds.items():
        totals[start, end] += each
    for nodes in trees:
        shares.update(dict.fromkeys(nodes, math.prod(odds[node] / totals[node[::2]] for node in nodes)))
    members = np.eye(max(linker.classes) + 1)[linker.classes]
    labelled = zip(possible, bound.labels(np.array(possible).T), strict=True)
    joint = {node: shares[node] * labels @ members for node, labels in labelled}

    def earned(nodes):
        spans = [sum(joint[other] for other in possible if other[::2] == node[::2]) for node in nodes]
        return sum(
            (span + 0.5 * joint[node]).max() + 0.15 * span.sum()
            for node, span in zip(nodes, spans, strict=True)
        )

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(chart, "FLOOR", 0.0)
        links, _ = bound.choose(bound.candidates(), "fine")
    assert holds(links, entries)
    found = [(link.start, link.split, link.end) for link in links]
    assert earned(found) == pytest.approx(max(map(earned, trees)), abs=1e-5)


@pytest.fixture(autouse=True)
def no_gradients():
    with torch.no_grad():
        yield


@few
@given(some_of_a_tree(23), st.integers(4, 9))
def test_what_is_too_long_for_one_chart_holds_it_too(entries, longest):
    kept, linker = constraints(entries, 23), random_linker(max_sentences=longest)
    sentence = replace(segmented_sentence("a " * 23, range(0, 46, 2)), kept=kept)
    [[parsed]] = random_parser(max_chart_edus=longest).propose([sentence], 1, states=[torch.randn(23, 6)])
    for tree in (parsed.sentence.tree, linker.link(random_passage(linker, 23), kept=kept)[0]):
        assert len(build_forest(tree, 23)) == 1
        assert holds(tree, entries)


def test_a_kept_node_overrules_the_outline():
    levels = [1, 0, 2, 0, 2, 0]
    places = [chart.Place(True, "heading" if level else "paragraph", level) for level in levels]
    assert not chart.allowed_spans(places)[3, 5]
    allowed = chart.allowed_spans(places, Constraints(frozenset([(3, 5)])))
    assert allowed[3, 5] and not allowed[2, 4] and not allowed[0, 2]


@few
@given(
    some_of_a_tree(8, [["NS", "causal-cause"], ["SN", "of our own"], ["NN", "joint"]]),
    st.sampled_from([{}, {"scope": "document"}, {"scope": "document", "min_score": 1, "labels": "coarse"}]),
)
def test_a_result_holds_what_is_kept_and_so_does_every_later_parse(tiny_parser, cache, entries, options):
    parsed = tiny_parser.parse(PLAIN, keep=entries, cache=cache, **options)
    kept = [each for each in parsed.relations() if each.checked]
    assert holds(parsed.relations(), entries)
    assert len(kept) == sum("left" in entry for entry in entries)
    assert all(each.score is None and each.nuclearity and each.label for each in kept)
    starts = {start for start, _ in parsed.sentences}
    assert all(parsed.edus[root.start].start in starts for root in parsed.roots)
    assert options != {"scope": "document"} or len(parsed.roots) == 1
    again = tiny_parser.parse(json.loads(parsed.to_string("json")), cache=cache) if kept else parsed
    assert [each for each in again.relations() if each.checked] == kept


@pytest.fixture(scope="module")
def cache():
    return {}


def test_relations_to_keep_count_the_edus_that_a_text_gets(tiny_parser):
    text = "We left early because they waited. They waited."
    entry = {"left": [1, 2], "right": [2, 3], "nuclearity": "NN", "label": "joint-list"}
    result = tiny_parser(text, keep=[entry])
    assert result["edus"] == tiny_parser(text)["edus"]
    assert result["relations"][1] == entry | {"score": None, "checked": True}
    assert "checked" not in result["relations"][0]
    assert tiny_parser(Document.from_dict(result), keep="none")["relations"][0]["right"] == [1, 2]


def test_an_entry_relabels_a_checked_relation_but_may_not_cross_one(tiny_parser):
    halves = {"left": [2, 3], "right": [3, 4]}
    first = tiny_parser.parse(PLAIN, keep=[halves | {"nuclearity": "SN", "label": "if"}])
    assert (2, 3, 4, "SN", "if") in relations(tiny_parser.parse(first, keep=[halves]))
    assert (2, 3, 4, "NN", "and") in relations(
        tiny_parser.parse(first, keep=[Relation(2, 3, 4, "NN", "and")])
    )
    with pytest.raises(ValueError, match=r"checked relation \[2, 3\] to \[3, 4\] SN if and keep\[0\] \(unit"):
        tiny_parser(first, keep=[{"unit": [3, 5]}])


FIRST = {"left": [0, 1], "right": [1, 3]}


@pytest.mark.parametrize(
    ("keep", "message"),
    [
        ([FIRST, {"left": [0, 2], "right": [2, 3]}], r"keep\[1\] .* and keep\[0\] .* 'because they waited.'"),
        ([FIRST | {"label": "a"}, FIRST | {"label": "b"}], r"keep\[0\] .* and keep\[1\] .* the same halves"),
        ([{"left": [0, 1], "right": [2, 3]}], r"keep\[0\] needs adjacent ranges"),
        ([{"left": [0, 1], "right": [1, 9]}], "of the 8 EDUs"),
        ([{"unit": [3, 3]}], "of the 8 EDUs"),
        ([FIRST | {"nuclearity": "SS"}], "expected NS, SN or NN"),
        ([FIRST | {"label": "span"}], "marks a nucleus"),
        ([(0, 1, 2)], "expected a relation"),
        (FIRST, "keep must be a list"),
    ],
)
def test_what_no_tree_could_hold_is_refused(tiny_parser, keep, message):
    with pytest.raises(ValueError, match=message):
        tiny_parser(PLAIN, keep=keep)


def test_a_list_is_for_one_document_and_needs_trees(tiny_parser):
    with pytest.raises(ValueError, match="belongs to one document"):
        tiny_parser([PLAIN, PLAIN], keep=[FIRST])
    with pytest.raises(ValueError, match="needs parse=True"):
        tiny_parser(PLAIN, keep="all", parse=False)


def test_keeping_all_completes_a_forest_and_leaves_its_nodes_alone(tiny_model_dir, tmp_path):
    members = [Relation(1, 2, 4, "NN", "Liste"), Relation(2, 3, 4, "NN", "Liste", flat=True)]
    forest = replace(PLAIN, roots=build_forest([*members, Relation(6, 7, 8, "SN", "Quelle")], 8))
    forest.write(tmp_path / "forest.rs3")
    command = ["parse", str(tmp_path / "forest.rs3"), "--model", str(tiny_model_dir), "--keep", "all"]
    assert main([*command, "-o", str(tmp_path / "tree.rs3")]) == 0
    tree = Document.read(tmp_path / "tree.rs3")
    assert len(tree.roots) == 1
    assert {node for node in shape(forest) if node[2]} <= set(shape(tree))
    assert [len(node.children) for node in tree.nodes() if (node.start, node.end) == (1, 4)] == [3]
    assert main([*command, "--resegment"]) != 0


def test_a_whole_tree_comes_back_without_a_model_s_work(tiny_parser, monkeypatch):
    chain = [Relation(start, start + 1, 8, "NS", "Grund") for start in range(7)]
    whole = replace(PLAIN, roots=build_forest(chain, 8))
    monkeypatch.setattr(tiny_parser.model.linker, "link", None)
    assert shape(tiny_parser.parse(whole, keep="all")) == shape(whole)


def test_a_cache_spares_the_encoder_and_the_unchanged_sentences(tiny_parser, monkeypatch):
    cache, model, seen = {}, tiny_parser.model, {"encode": [], "propose": []}
    first = tiny_parser.parse(PLAIN.text, scope="document", cache=cache)
    assert first.to_dict() == tiny_parser(PLAIN.text, scope="document")
    edus = [[edu.text for edu in first.edus if edu.sentence == index] for index in range(4)]
    edus[0] = ["We left", "early because", "they waited."]
    edited, keep = document(edus), [{"left": [2, 3], "right": [3, 4]}]
    expected = tiny_parser.parse(edited, scope="document", keep=keep)

    def watch(part, name):
        method = getattr(part, name)
        monkeypatch.setattr(part, name, lambda views, *rest: seen[name].extend(views) or method(views, *rest))

    watch(model.segmenter, "encode")
    watch(model.parser, "propose")
    assert tiny_parser.parse(edited, scope="document", keep=keep, cache=cache) == expected
    assert seen["encode"] == []
    assert {view.index for view in seen["propose"]} <= {0, 1}
