import json
import math
import random
from dataclasses import replace

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from transformers import pipeline

from lmgc_hf import RSTModel
from lmgc_hf.document import Document
from lmgc_hf.document.sentence import segmented_sentence
from lmgc_hf.document.trees import Relation, build_forest, confident, in_tree_order
from lmgc_hf.errors import CheckpointError
from lmgc_hf.inputs.values import read_document
from lmgc_hf.models.configuration import LinkerConfig
from lmgc_hf.models.linker.chart import Chart, Passage, section_edges
from lmgc_hf.models.linker.features import Place, _span_tables, places_of, pool_words
from lmgc_hf.models.linker.part import TopDownLinker

TEXT = (
    "We left early because they waited. The cook stayed home.\n\nIf we waited, they left early. They waited."
)
RELATIONS = [["NN", "joint-list"], ["NN", "joint-other"], ["NS", "causal-cause"], ["NS", "causal-result"]]


def random_linker(**settings):
    torch.manual_seed(0)
    config = LinkerConfig(relations=RELATIONS, word_size=6, hidden_size=8, networks=2, **settings)
    return TopDownLinker(config).eval()


def random_passage(linker, size):
    sentences = [segmented_sentence(f"Boat {number % 7} left.", [0]) for number in range(size)]
    places = [Place(number % 3 == 0) for number in range(size)]
    return Passage(sentences, places, linker.read(torch.randn(size, 4, 6).unbind()))


def without_scores(result):
    return [{**relation, "score": None} for relation in result["relations"]]


def test_words_are_pooled_by_sentence():
    words = torch.randn(7, 3)
    one, six = pool_words(words, [1, 6])
    rest = words[1:]
    torch.testing.assert_close(one, words[:1].expand(5, 3))
    torch.testing.assert_close(
        six, torch.stack([rest.mean(0), rest[:4].mean(0), rest[0], rest[-1], rest.amax(0)])
    )


def test_span_features_equal_plain_sums():
    size = 6
    similar = torch.rand(size, size, 1)
    similar = similar + similar.transpose(0, 1)
    opens, marks = torch.tensor([1.0, 0, 1, 0, 0, 1, 1]), torch.randint(2, (size, 3)).float()
    spans, totals = _span_tables(similar, opens, marks)
    for start, end in torch.combinations(torch.arange(1, size)).tolist():
        own, features = slice(start, end), spans[start, end]
        torch.testing.assert_close(totals[start, end], similar[own, own].sum((0, 1)))
        torch.testing.assert_close(features[4:7], marks[start + 1 : end].sum(0).log1p())
        around = similar[own, own].mean(), similar[end, own].mean(), similar[start - 1, own].mean()
        expected = torch.stack([*around, similar[start, end, 0], similar[start - 1, start, 0]])
        torch.testing.assert_close(features[-5:], expected)


@pytest.mark.parametrize("size", [1, 2, 3, 8, 9, 70])
def test_any_number_of_sentences_gets_one_tree_also_past_the_section_size(size):
    linker = random_linker(max_sentences=8, calibration=dict.fromkeys(("fine", "coarse"), (0, 1, 0, 0)))
    passage = random_passage(linker, size)
    fine, coarse = linker.link(passage)[0], linker.link(passage, "coarse")[0]
    assert len(build_forest(fine, size)) == 1 and fine == in_tree_order(fine)
    for one, other in zip(fine, coarse, strict=True):
        assert other == Relation(one.start, one.split, one.end, one.nuclearity, one.label.split("-")[0])
        assert one.score is other.score is None or 0 < one.score <= other.score <= 1
        assert one.score is None if one.end - one.start > 8 else size > 8 or one.score > 0
    linker.config.calibration = {}
    assert {link.score for link in linker.link(passage)[0]} <= {None}


def test_a_foreign_label_changes_no_stored_shape_and_leaves_the_others_their_classes():
    relations = [["NS", "causal-cause"], ["NS", "causal-result"], ["NN", "aside"]]
    linker = TopDownLinker(LinkerConfig(relations=relations))
    assert linker.classes == [1, 2, 0] and linker.coarse_classes == [1, 1, 0]


def test_sections_end_at_the_highest_heading_and_else_at_a_block_or_the_likeliest_split():
    places = [Place()] * 30
    places[4], places[6], places[7] = Place(True, "heading", 1), Place(True, "heading", 2), Place(True)
    places[16] = Place(True)

    def splits(start, end):
        return [float(cut == 23) for cut in range(start + 1, end)]

    assert section_edges(places, 12, splits) == [0, 4, 7, 16, 23, 30]


@given(st.integers(1, 12), st.integers(0, 999), st.floats(0, 1))
def test_min_score_keeps_exactly_the_subtrees_without_a_doubtful_link(size, seed, min_score):
    rng, edges, links = random.Random(seed), list(range(size + 1)), []
    while len(edges) > 2:
        at = rng.randrange(1, len(edges) - 1)
        links.append(Relation(edges[at - 1], edges[at], edges[at + 1], "NN", "joint", rng.random()))
        del edges[at]
    tree = in_tree_order(links)
    assert confident(tree, min_score) == tuple(
        top
        for top in tree
        if all(n.score >= min_score for n in tree if top.start <= n.start and n.end <= top.end)
    )


def test_a_sentence_knows_its_block():
    places = places_of(read_document("## Boats\n\nWe left. They waited.\n\n- We stayed.").with_sentences())
    assert places == [Place(True, "heading", 2), Place(True), Place(False), Place(True, "list_item", 1)]


def test_a_document_tree_keeps_the_sentence_trees_and_joins_them(tiny_parser):
    forest, tree = tiny_parser(TEXT), tiny_parser(TEXT, scope="document")
    assert tree.keys() - {"central_score"} == forest.keys() and tree["edus"] == forest["edus"]
    assert len(tree["relations"]) == len(tree["edus"]) - 1 and len(Document.from_dict(tree).roots) == 1
    assert all(relation in without_scores(tree) for relation in without_scores(forest))
    assert all(0 < relation["score"] < 1 for relation in tree["relations"])
    assert without_scores(tiny_parser(TEXT, scope="document", min_score=1)) == without_scores(forest)
    assert tiny_parser(TEXT, scope="document", min_score=0) == tree


def test_a_document_tree_does_not_depend_on_its_batch(tiny_parser):
    inputs = ["", TEXT, "They waited.", {"edus": [["We left", "because it rained."], ["\u200b"], ["?"]]}]
    together = tiny_parser(inputs, scope="document")
    assert [len(result["relations"]) for result in together[2:]] == [0, 3]
    for item, result in zip(inputs, together, strict=True):
        alone = tiny_parser(item, scope="document")
        assert without_scores(alone) == without_scores(result)
        for ours, theirs in zip(alone["relations"], result["relations"], strict=True):
            assert ours["score"] == pytest.approx(theirs["score"], abs=1e-4)


@pytest.mark.parametrize(
    "options, message",
    [
        ({"scope": "paragraph"}, "scope must be 'sentence' or 'document'"),
        ({"min_score": 0.5}, "needs scope='document'"),
        ({"scope": "document", "parse": False}, "needs parse=True"),
        *(
            ({"scope": "document", "min_score": bad}, "from 0 to 1")
            for bad in (-1, 50, "0.5", True, math.nan)
        ),
    ],
)
def test_bad_options_are_refused(tiny_parser, options, message):
    with pytest.raises(ValueError, match=message):
        tiny_parser(TEXT, **options)


def test_a_call_can_add_min_score_to_the_pipelines_scope(tiny_parser):
    parser = pipeline("rst-parsing", model=tiny_parser.model, scope="document")
    assert len(Document.from_dict(parser(TEXT, min_score=1)).roots) == 4


def test_a_saved_linker_gives_the_same_tree_and_a_model_without_one_says_so(tiny_parser, tmp_path):
    tiny_parser.save_pretrained(tmp_path / "with")
    assert json.loads((tmp_path / "with" / "config.json").read_text())["format_version"] == 2
    again = pipeline("rst-parsing", model=str(tmp_path / "with"))
    assert again(TEXT, scope="document") == tiny_parser(TEXT, scope="document")

    again.model.linker = None
    again.save_pretrained(tmp_path / "without")
    bare = pipeline("rst-parsing", model=RSTModel.from_pretrained(tmp_path / "without"))
    assert bare(TEXT) == tiny_parser(TEXT)
    with pytest.raises(CheckpointError, match=r"without has no linker.*--recipe linker"):
        bare(TEXT, scope="document")


def test_a_linker_over_another_segmenter_is_refused():
    with pytest.raises(ValueError, match="size 6, and the segmenter's have 9"):
        random_linker().read([torch.randn(3, 9)])


def test_a_linker_runs_in_half_precision():
    linker = random_linker().to(torch.bfloat16)
    assert len(linker.link(random_passage(linker, 12))[0]) == 11


@pytest.mark.parametrize("seed", range(5))
def test_an_outline_of_several_levels_is_kept_whatever_the_networks_say(seed):
    linker = random_linker()
    torch.manual_seed(seed)
    levels = [0, 1, 0, 2, 0, 0, 3, 0, 2, 0, 1, 0, 0]
    places = [Place(True, "heading" if level else "paragraph", level) for level in levels]
    links = linker.link(replace(random_passage(linker, len(levels)), places=places))[0]
    sections = {(1, 2, 10), (3, 4, 8), (6, 7, 8), (8, 9, 10), (10, 11, 13)}
    assert len(links) == 12 and sections <= {(link.start, link.split, link.end) for link in links}


@torch.no_grad()
def test_a_section_of_one_sentence_has_no_links():
    linker = random_linker()
    chart = Chart(linker, random_passage(linker, 1))
    links, evidence = chart.choose(chart.candidates(), "fine")
    assert links == [] and evidence.shape == (0, 4)
