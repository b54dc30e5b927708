"""Signals and secondary edges in rs4, rsd and JSON, and in the pictures and the table."""

import csv
import re
from dataclasses import replace
from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lmgc_hf import SecondaryEdge, Signal
from lmgc_hf.cli.main import main
from lmgc_hf.document.signals import Words, words_at
from lmgc_hf.document.trees import build_forest
from lmgc_hf.formats.pages import trees_html
from tests.document.examples import chain, document, forests, quick, read, shape, texts
from tests.formats.test_rs3 import rs3

UNITS = (
    "1 2 cause If it rains ,",
    "2 4 span then we stay",
    "3 5 list and read .",
    "4 5 list span",
    "5 - - multinuc",
)
SIGNALS = [
    '<signal source="1" type="dm" subtype="dm" tokens="1,5" status="gold"/>',
    '<signal source="3" type="graphical" subtype="layout" tokens=""/>',
    '<signal source="4" type="lexical" subtype="indicative_phrase" tokens="6,7"/>',
    '<signal source="3-2" type="orphan" subtype="orphan" tokens="8"/>',
]
EDGE = '<secedge id="3-2" source="3" target="2" relname="contrast"/>'


def with_signals(plain, *signals):
    """Each of its relations, in order, takes one list of ``(type, subtype, words)``."""

    def signal(kind, subtype, words):
        start = plain.text.index(words)
        return Signal(kind, subtype, (Words(start, start + len(words), words),), 0.9)

    pairs = zip(plain.relations(), signals, strict=True)
    relations = [replace(each, signals=tuple(signal(*entry) for entry in own)) for each, own in pairs]
    return replace(plain, roots=build_forest(relations, len(plain.edus)))


@pytest.fixture
def annotated(tmp_path):
    return read(tmp_path, "a.rs4", rs3(*UNITS, EDGE, *SIGNALS))


@pytest.fixture
def parsed():
    edus = ["We left,", "(so\nthat <b>", "it's quiet)."]
    plain = document([edus], [(0, 1, 3, "NS", "purpose-goal"), (1, 2, 3, "NN", "same-unit")])
    return with_signals(plain, [("graphical", "parentheses", "("), ("dm", "dm", "so\nthat")], [])


def test_rs4_is_read_in_the_form_of_a_result(annotated):
    result = annotated.to_dict()
    spans = [{"start": 0, "end": 2, "text": "If"}, {"start": 14, "end": 18, "text": "then"}]
    assert result["relations"][1]["signals"] == [
        {"type": "dm", "subtype": "dm", "spans": spans, "score": None, "status": "gold"}
    ]
    assert [(each.subtype, each.text) for each in annotated.relations()[0].signals] == [
        ("layout", ""),
        ("indicative_phrase", "we stay"),
    ]
    [edge] = result["secondary_edges"]
    assert (edge["source"], edge["target"], edge["signals"][0]["spans"][0]["text"]) == ([2, 3], [1, 2], "and")


def test_rs4_comes_back_line_for_line_through_json(annotated, tmp_path):
    written = read(tmp_path, "a.json", annotated.to_string("json")).to_string("rs4")
    assert sorted(re.findall("<signal .*", written)) == sorted(SIGNALS) and EDGE in written
    assert '<sig type="dm" subtypes="dm"/>' in written and '<rel name="contrast"' in written


def test_rsd_has_gum_s_columns(annotated):
    assert [row.split("\t")[8:] for row in annotated.to_string("rsd").splitlines()] == [
        ["_", "dm-if then-1,5-gold"],
        ["_", "_"],
        ["2:contrast:0:0:orphan-and-8-_", "graphical-layout-_-_;lexical-indicative_phrase-6-7-_"],
    ]


@pytest.mark.parametrize("name", ["rs4", "rsd", "json"])
@quick
@given(original=forests(), random=st.randoms())
def test_any_signals_and_edges_survive(tmp_path_factory, name, original, random):
    tokens = [found.span() for found in re.finditer(r"\S+", original.text)]

    def some():
        words = words_at(
            original.text, tokens, random.sample(range(len(tokens)), min(random.randrange(3), len(tokens)))
        )
        return (Signal(*random.choice([("dm", "dm"), ("semantic", "lexical_chain")]), words),)

    relations = [replace(each, signals=some()) for each in original.relations()]
    original = replace(original, roots=build_forest(relations, len(original.edus)))
    ends = ((node.start, node.end) for node in random.choices(list(original.nodes()), k=2))
    original.secondary_edges = [SecondaryEdge(*ends, "cause", some())]
    again = read(tmp_path_factory.getbasetemp(), f"signals.{name}", original.to_string(name))
    assert (texts(again), shape(again)) == (texts(original), shape(original))
    assert [each.signals for each in again.relations()] == [each.signals for each in relations]
    assert again.secondary_edges == original.secondary_edges


def test_a_parse_is_spaced_so_that_tokens_count_its_words(parsed):
    root = ElementTree.fromstring(parsed.to_string("rs4"))
    tokens = " ".join(segment.text for segment in root.iter("segment")).split(" ")
    assert tokens == ["We", "left", ",", "(", "so", "that", "<", "b", ">", "it's", "quiet", ")", "."]
    assert [each.get("tokens") for each in root.iter("signal")] == ["4", "5,6"]


def test_tokenised_text_keeps_its_tokens():
    assert ">The U.S. pays 5$ , they say .<" in document([["The U.S. pays 5$ , they say ."]]).to_string("rs4")


@pytest.mark.parametrize(
    ("element", "cause"),
    [
        (
            '<signal source="1" type="dm" subtype="dm" tokens="11"/>',
            "names the token '11', but the text has 1 to 10",
        ),
        ('<signal source="1" type="dm" subtype="dm" tokens="x"/>', "names the token 'x'"),
        (
            '<signal source="5" type="dm" subtype="dm" tokens="1"/>',
            "has the source '5', which bears no relation",
        ),
        ('<secedge id="1-9" source="1" target="9" relname="cause"/>', "lacks its source, its target"),
    ],
)
def test_what_points_at_nothing_is_named_and_the_rest_is_read(tmp_path, element, cause):
    with pytest.warns(UserWarning, match=f"a.rs4:8: left out a <.*> that {cause}"):
        assert len(list(read(tmp_path, "a.rs4", rs3(*UNITS, SIGNALS[0], element)).signals())) == 1


def test_ranges_cannot_blow_a_small_file_up(tmp_path):
    every_token = '<signal source="1" type="dm" subtype="dm" tokens="1-10"/>'
    with pytest.warns(UserWarning, match="over the limit of 50 signals for each token"):
        assert len(list(read(tmp_path, "a.rs4", rs3(*UNITS, *[every_token] * 60)).signals())) == 50


def test_a_format_without_them_reports_their_loss(annotated):
    with pytest.warns(UserWarning, match=r"signals \(4\), secondary edges \(1\), which rs4 holds"):
        annotated.to_string("rs3")


def test_the_terminal_marks_the_words(parsed):
    assert parsed.to_string("tree").splitlines()[::3] == [
        "[purpose-goal 0.50] «so that», parentheses ‹(›",
        "   ├─ N ‹(›«so that» <b>",
    ]


def test_diagrams_and_outlines_mark_the_words(parsed):
    marked = [
        each
        for each in ElementTree.fromstring(parsed.to_string("svg")).iter()
        if each.get("class") == "signal"
    ]
    assert [(each[0].text, each[0].tail) for each in marked] == [
        ("graphical: parentheses 0.90", "("),
        ("marker 0.90", "so that"),
    ]
    assert "marker 0.90" in parsed.roots[0]._repr_html_()
    long = with_signals(chain(20), [("dm", "dm", "part 0")], *[[]] * 18)
    assert re.search('<u class="signal"[^>]*title="marker 0.90">part 0</u>', trees_html(long))


def test_only_a_table_with_signals_has_their_columns(parsed):
    cells = [(row["marker"], row["signals"]) for row in parsed.relation_table()]
    assert cells == [("so that", "parentheses; dm"), ("", "")]
    assert "marker" not in chain(2).relation_table()[0]


@pytest.mark.parametrize(("first", "markers"), [(1, ["so that", ""]), (2, ["", "so that", ""])])
def test_documents_share_one_header(parsed, tmp_path, first, markers):
    chain(first).write(tmp_path / "a.json")
    parsed.write(tmp_path / ("b.json" if first == 1 else "b.rs4"))
    assert main(["convert", str(tmp_path), "-o", str(tmp_path / "all.csv")]) == 0
    rows = list(csv.DictReader((tmp_path / "all.csv").read_text("utf-8-sig").splitlines(keepends=True)))
    assert [row["marker"] for row in rows] == markers and all(row["source"] for row in rows)
