import copy
import pickle
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lmgc_hf.document import Document
from lmgc_hf.errors import FormatError
from tests.document.examples import document, forests, quick, rain, read, result, shape

CLERK = (
    [["The clerk,", "who was new,", "lost it", "when the bell", "that nobody liked rang."], ["We waited."]],
    [
        (0, 3, 5, "NS", "context-circumstance"),
        (0, 2, 3, "NN", "same-unit"),
        (0, 1, 2, "NS", "elaboration-attribute"),
        (3, 4, 5, "NS", "elaboration-attribute"),
    ],
)


def test_a_result_becomes_nodes_and_comes_back_unchanged():
    original = result([["We left", "because it rained."], ["Fine."]], [(0, 1, 2, "NS", "cause")], id=7)
    original["words"] = [{"start": 0, "end": 2}, {"start": 3, "end": len(original["text"])}]
    original["sentences"][0]["alternatives"] = [{"relations": [], "base_score": -1.0, "reranker_score": None}]
    parsed = Document.from_dict(original)
    assert shape(parsed) == [
        (0, 2, None, None),
        (0, 1, "N", "span"),
        (1, 2, "S", "cause"),
        (2, 3, None, None),
    ]
    assert parsed.to_dict() == original
    assert pickle.loads(pickle.dumps(parsed)) == parsed != rain()


@pytest.mark.parametrize(
    ("key", "change", "message"),
    [
        ("edus", {"text": "We went"}, r"edus\[0\] reads 'We went'"),
        ("edus", {"end": 99}, r"edus\[0\] runs from 0 to 99"),
        ("edus", {"end": 2, "text": "We"}, "'left' is in none of the \"edus\""),
        ("relations", {"right": [1, 3]}, r"relations\[0\] must join"),
        ("relations", {"left": "01"}, r"relations\[0\].left is .01.; expected a list"),
        ("relations", {"nuclearity": "SS"}, "expected NS, SN or NN"),
        ("relations", {"label": None}, "no label"),
        ("relations", {"score": "high"}, "expected a number"),
        ("relations", {"score": float("nan")}, "expected a number"),
        ("edus", {"end": 6.5}, r"edus\[0\].end is 6.5; expected a whole number"),
        ("relations", {"left": [0]}, "adjacent ranges"),
    ],
)
def test_a_faulty_entry_is_named(key, change, message):
    record = rain().to_dict()
    record[key][0].update(change)
    with pytest.raises(ValueError, match=message):
        Document.from_dict(record)


@pytest.mark.parametrize("spans", [[(0, 1, 2), (1, 2, 3)], [(0, 1, 3)], [(0, 1, 2), (0, 1, 2)]])
def test_relations_must_form_trees(spans):
    with pytest.raises(ValueError, match="not trees"):
        document([["a", "b", "c"]], [(*span, "NN", "list") for span in spans])


def test_a_copy_over_another_text_leaves_the_originals_nodes_alone():
    original = rain()
    shouted = replace(original, text=original.text.upper())
    assert (original.roots[0].text, shouted.roots[0].text) == (original.text, original.text.upper())


def test_read_refuses_several_documents_and_read_all_yields_them(tmp_path):
    (tmp_path / "two.jsonl").write_text(rain("a").to_string("json") + rain("b").to_string("json"))
    rain().write(tmp_path / "deeper" / "c.RS3")
    (tmp_path / "._c.rs3").write_bytes(b"\0\5")
    (tmp_path / "README.txt").write_text("Notes")
    assert [each.id for each in Document.read_all(tmp_path)] == ["c", "a", "b"]
    with pytest.raises(FormatError, match=r"two\.jsonl: holds several"):
        Document.read(tmp_path / "two.jsonl")


def test_unknown_formats_and_empty_folders_are_refused(tmp_path):
    with pytest.raises(FormatError, match="has no file that ends in"):
        list(Document.read_all(tmp_path))
    with pytest.raises(ValueError, match="cannot write the format 'odt'"):
        rain().write(tmp_path / "a.odt")
    with pytest.raises(FormatError, match="Plain text has to be parsed"):
        read(tmp_path, "a.txt", "We left")
    assert len(Document.read(tmp_path / "a.txt", format="edus").edus) == 1


def test_edus_are_grouped_into_sentences_and_never_cut(tmp_path):
    annotated = read(tmp_path, "a.edus", "Notes\n\nShe said\nMary left.\nWait. No, go on\nif you can.\n")
    expected = [["Notes"], ["She said", "Mary left."], ["Wait. No, go on", "if you can."]]
    assert annotated.edus_by_sentence() == expected


def test_the_tree_shows_where_a_heading_ends(tmp_path):
    edus = ["Harbour news", "She said", "Mary left.", "We stayed."]
    tree = [(0, 1, 4, "SN", "heading"), (1, 3, 4, "NN", "list"), (1, 2, 3, "SN", "attribution")]
    annotated = read(tmp_path, "a.dis", document([edus], tree).to_string("dis"))
    assert annotated.edus_by_sentence() == [edus[:1], edus[1:3], edus[3:]]


def chunk_texts(parsed, *args):
    return [chunk.text for chunk in parsed.chunks(*args)]


def test_chunks_are_cut_highest_in_the_tree():
    assert chunk_texts(document(*CLERK), 45) == [
        "The clerk, who was new, lost it",
        "when the bell that nobody liked rang.",
        "We waited.",
    ]


def test_chunks_are_cut_between_paragraphs_before_sentences():
    record = result([["One."], ["Two."], ["Six."]], gap="  ")
    record["text"] = "One.\n\nTwo.  Six."
    assert chunk_texts(Document.from_dict(record), 10) == ["One.", "Two.  Six."]


def test_chunks_take_a_measure_and_cut_a_long_edu_between_words():
    assert chunk_texts(rain(), 5, lambda text: len(text.split())) == ["We left because it rained."]
    assert chunk_texts(rain(), 10) == ["We left", "because it", "rained."]


@quick
@given(forests(), st.integers(14, 60))
def test_chunks_fit_lose_nothing_and_split_no_node_that_fits(annotated, limit):
    chunks, edus = annotated.chunks(limit), annotated.edus
    assert " ".join(chunk.text for chunk in chunks) == annotated.text
    assert all(
        len(chunk.text) <= limit and annotated.text[chunk.start : chunk.end] == chunk.text for chunk in chunks
    )
    for node in annotated.nodes():
        start, end = edus[node.start].start, edus[node.end - 1].end
        assert end - start > limit or any(chunk.start <= start and end <= chunk.end for chunk in chunks)


def test_nuclei_keep_same_unit_parts_together_and_grow_with_depth():
    clerk = document(*CLERK)
    assert clerk.nuclei() == ["The clerk, lost it", "We waited."]
    assert clerk.nuclei(1)[0] == "The clerk, who was new, lost it when the bell"
    assert " ".join(clerk.nuclei(2)) == clerk.text


def test_a_sentence_that_is_a_satellite_keeps_its_own_nucleus():
    tree = [(0, 1, 3, "NS", "cause"), (1, 2, 3, "SN", "cause")]
    parsed = document([["We were late."], ["Because fuel ran low,", "the pilot landed."]], tree)
    assert parsed.nuclei() == ["We were late.", "the pilot landed."]


def test_an_empty_document_has_no_chunks_or_nuclei():
    assert document([]).chunks(10) == document([]).nuclei() == []


def test_printing_shows_the_tree():
    assert str(document(*CLERK)).splitlines() == [
        "[context-circumstance 0.50]",
        "├─ N [same-unit 0.50]",
        "│  ├─ N [elaboration-attribute 0.50]",
        "│  │  ├─ N The clerk,",
        "│  │  └─ S who was new,",
        "│  └─ N lost it",
        "└─ S [elaboration-attribute 0.50]",
        "   ├─ N when the bell",
        "   └─ S that nobody liked rang.",
        "",
        "We waited.",
    ]


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda deep: pickle.loads(pickle.dumps(deep))])
def test_a_tree_deeper_than_the_stack_is_copied_and_pickled(duplicate):
    size = 3000
    deep = document(
        [["and so"] * size], [(start, start + 1, size, "NS", "cause") for start in range(size - 1)]
    )
    other = duplicate(deep)
    assert other.to_dict() == deep.to_dict() and other == deep
    assert not set(other.nodes()) & set(deep.nodes())


def test_nodes_have_their_text_however_the_document_was_made(tmp_path):
    expected = ["We left because it rained.", "We left", "because it rained."]
    for made in (
        rain(),
        read(tmp_path, "a.rs3", rain().to_string("rs3")),
        pickle.loads(pickle.dumps(rain())),
    ):
        assert [node.text for node in made.nodes()] == expected


def test_the_central_unit_is_the_nucleus():
    assert [edu.text for edu in rain().central_edus()] == ["We left"]


def test_namesakes_in_a_folder_get_ids_that_tell_them_apart(tmp_path):
    for name in ("x/1.dis", "x/1.rs3", "x/2.rs3", "y/1.rs3"):
        rain().write(tmp_path / name)
    assert [each.id for each in Document.read_all(tmp_path)] == ["x/1.dis", "x/1.rs3", "2", "y/1"]
