import pytest

from lmgc_hf import Document
from tests.results import assert_well_formed, edu_texts

TEXT = "We left early because they waited."


@pytest.mark.parametrize(
    "edus",
    [
        ["2. We **left** early", "because they waited."],
        ["## We left early", "_because they waited._"],
        ["> We [left](https://example.org) `early`", "> because they waited."],
        ["[10:02] Ana: We left early", "because they waited."],
    ],
)
def test_markup_changes_neither_the_tree_nor_its_score(tiny_parser, edus):
    result = tiny_parser(("\n" if edus[1][0] == ">" else " ").join(edus))
    assert [edu["text"] for edu in result["edus"]] == edus
    assert result["relations"] == tiny_parser(TEXT)["relations"]
    assert tiny_parser(Document.from_dict(result))["edus"] == result["edus"]


def test_code_and_table_rows_get_no_tree(tiny_parser):
    blocks = [f"```\n{TEXT}\n\n{TEXT}\n```", f"| {TEXT} | b |", "|---|---|"]
    result = tiny_parser("\n".join(blocks))
    assert [edu["text"] for edu in result["edus"]] == blocks
    assert len(result["sentences"]) == 3 and result["relations"] == []


@pytest.mark.parametrize(("layout", "count"), [("auto", 2), ("lines", 3), ("prose", 1)])
def test_the_layout_says_what_line_ends_mean(tiny_parser, layout, count):
    text = "# the log\nwe left\nthey waited"
    assert len(tiny_parser(text, layout=layout)["sentences"]) == count
    assert len(tiny_parser([text], layout=layout)[0]["sentences"]) == count


def test_an_unknown_layout_is_refused(tiny_parser):
    with pytest.raises(ValueError, match="layout must be"):
        tiny_parser({"sentences": [TEXT]}, layout="html")


def test_text_without_stops_is_parsed_past_the_limit_on_a_sentence(tiny_parser, monkeypatch):
    monkeypatch.setattr("lmgc_hf.models.rst.MAX_SENTENCE_EDUS", 60)
    result = tiny_parser("we left early because they waited " * 200)
    assert_well_formed(result)
    assert len(edu_texts(result)) > 60
