import warnings

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lmgc_hf.formats.registry import WRITERS
from tests.document.examples import chain, document, forests, quick, rain, read, relations, shape, texts

TREE_FORMATS = ["json", "jsonl", "rs3", "dis", "rsd"]
FORMATS = [*TREE_FORMATS, "edus", "conllu", "tok"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("copies")


def copy(original, name, folder):
    with warnings.catch_warnings(action="ignore"):
        return read(folder, f"copy.{name}", original.to_string(name))


@pytest.mark.parametrize("name", TREE_FORMATS)
@quick
@given(original=forests())
def test_any_tree_survives(folder, name, original):
    again = copy(original, name, folder)
    assert texts(again) == texts(original)
    assert relations(again) == relations(original)
    assert shape(again) == shape(original)


@pytest.mark.parametrize("name", FORMATS)
@quick
@given(
    edus=st.lists(st.text(st.characters(), min_size=1).map(str.strip).filter(bool), min_size=1, max_size=4)
)
def test_any_text_keeps_its_visible_characters_and_exact_offsets(folder, name, edus):
    def visible(text):
        return [c for c in text if c.isprintable() and not c.isspace() and c != "\ufffd"]

    again = copy(document([["a", *edus]]), name, folder)
    assert list(map(visible, texts(again)[1:])) == list(map(visible, edus))
    assert all(again.text[edu.start : edu.end] == edu.text for edu in again.edus)


@pytest.mark.parametrize("name", FORMATS)
@pytest.mark.parametrize(("encoding", "end"), [("utf-8-sig", "\r\n"), ("utf-16", "\r\n"), ("utf-8", "\r")])
def test_a_file_saved_another_way_reads_the_same(folder, name, encoding, end):
    original = document([["The café’s shut", "so we left."]], [(0, 1, 2, "SN", "cause")])
    with warnings.catch_warnings(action="ignore"):
        saved = original.to_string(name).replace("\n", end).encode(encoding)
    assert read(folder, f"copy.{name}", saved) == copy(original, name, folder)


@pytest.mark.parametrize("name", [name for name in WRITERS if not WRITERS[name].is_binary])
def test_a_tree_deeper_than_the_stack_is_written(folder, name):
    deep = chain(1500)
    with warnings.catch_warnings(action="ignore"):
        assert "1499" in deep.to_string(name)
    assert name not in TREE_FORMATS or shape(copy(deep, name, folder)) == shape(deep)


@pytest.mark.parametrize("name", FORMATS)
@pytest.mark.parametrize("sentences", [[], [["Thanks"]]])
def test_no_edu_and_one_edu(folder, name, sentences):
    assert shape(copy(document(sentences), name, folder)) == [(0, 1, None, None)] * len(sentences)


@pytest.mark.parametrize("name", ["rs3", "dis", "rsd", "edus"])
def test_control_characters_are_replaced_with_a_warning(folder, name):
    with pytest.warns(UserWarning, match=r"U\+001B"):
        written = document([["red\x1b and\x0c blue\r\n sky"]]).to_string(name)
    assert texts(read(folder, f"a.{name}", written)) == ["red\ufffd and blue sky"]


@pytest.mark.parametrize("name", ["edus", "conllu", "tok"])
def test_leaving_out_trees_is_reported(name):
    with pytest.warns(UserWarning, match="trees were left out"):
        rain().to_string(name)


@pytest.mark.parametrize("name", ["dis", "rsd", "edus"])
def test_an_empty_file_is_reported(folder, name):
    with pytest.warns(UserWarning, match="the file is empty"):
        assert read(folder, f"a.{name}", "").edus == []
