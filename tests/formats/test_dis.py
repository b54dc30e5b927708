import pytest

from lmgc_hf.errors import FormatError
from tests.document.examples import document, read, relations, texts

MILL = """( Root (span 1 2)
  ( Nucleus (leaf 1) (rel2par span) (text _!The mill closed_!) )
  ( Satellite (leaf 2) (rel2par reason) (text _!after the flood)._!) )
)
"""


def test_the_quirks_of_rst_dt(tmp_path):
    annotated = read(tmp_path, "a.dis", MILL.replace("._!) )", ".<P>_!) )//TT_ERR"))
    assert texts(annotated) == ["The mill closed", "after the flood)."]
    assert annotated.to_string("dis") == MILL


def test_a_member_labelled_span_takes_its_siblings_label(tmp_path):
    annotated = read(tmp_path, "a.dis", MILL.replace("Satellite", "Nucleus"))
    assert relations(annotated) == [(0, 1, 2, "NN", "reason")]


def test_a_forest_is_a_root_a_sentence_each_numbered_from_one():
    written = document([["Go."], ["The mill closed", "after the flood)."]], [(1, 2, 3, "NS", "reason")])
    assert written.to_string("dis") == "( Root (leaf 1) (text _!Go._!) )\n" + MILL


def test_text_that_looks_like_syntax_is_spaced_with_a_warning(tmp_path):
    with pytest.warns(UserWarning, match="no escapes"):
        written = document([["stop_!) (N", "tag <P>"]], [(0, 1, 2, "NS", "a (b)")]).to_string("dis")
    again = read(tmp_path, "a.dis", written)
    assert texts(again) == ["stop_ !) (N", "tag <P >"]
    assert relations(again) == [(0, 1, 2, "NS", "a [b]")]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (MILL[:-2], ":1: this node is never closed"),
        (MILL + ")", ":5: this '\\)' closes nothing"),
        (MILL.replace("span 1 2", "span 1 3"), ":1: this span declares 3 EDUs but holds 2"),
        (MILL.replace("Nucleus", "Satellite"), ":1: this span has no Nucleus"),
        (MILL.replace("closed_!", "closed"), ":2: leaf 1 has no text"),
        (MILL.replace("(rel2par reason)", ""), ":3: this node has no"),
        (MILL.replace("Satellite", "Moon"), ":3: expected a node"),
    ],
)
def test_faults_are_named_with_their_line(tmp_path, content, message):
    with pytest.raises(FormatError, match=message):
        read(tmp_path, "a.dis", content)
