"""Edits, alone and in any run, and the repair after them."""

from dataclasses import replace
from itertools import combinations

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lmgc_hf import Document
from lmgc_hf.document.editing import Editor
from lmgc_hf.document.signals import SecondaryEdge, Signal, Words
from lmgc_hf.document.trees import NUCLEARITIES, Relation
from tests.document.examples import document, forests, quick, shape, texts

SENTENCES = [
    ["We left", "because it rained."],
    ["The cook stayed home,", "the pilot waited", "and we sold it."],
]
TREE = [
    (0, 2, 5, "NS", "result"),
    (0, 1, 2, "NS", "cause"),
    (2, 3, 5, "NN", "list"),
    (3, 4, 5, "NN", "list"),
]
BECAUSE = Signal("dm", "dm", (Words(8, 15, "because"),))


def checked(annotated):
    for node in annotated.nodes():
        node.checked = bool(node.children)
    return annotated


@pytest.fixture
def editor():
    """All is checked. The list has three members, the cause has a marker, and there is a secondary edge."""
    annotated = checked(document(SENTENCES, TREE))
    annotated.roots[0].children[0].children[1].signals = (BECAUSE,)
    annotated.secondary_edges = [SecondaryEdge((4, 5), (1, 2), "after")]
    return Editor.of(annotated).flatten(3, 5)


def kept(editor):
    return {(each.start, each.split, each.end, each.nuclearity, each.label) for each in editor.kept}


def edges(editor):
    return [(edge.source, edge.target) for edge in editor.document.secondary_edges]


def test_a_split_moves_the_relations_and_secondary_edges(editor):
    after = editor.split(16)
    assert texts(after.document)[:3] == ["We left", "because", "it rained."]
    assert kept(after) == {
        (0, 3, 6, "NS", "result"),
        (0, 1, 3, "NS", "cause"),
        (3, 4, 6, "NN", "list"),
        (4, 5, 6, "NN", "list"),
    }
    assert edges(after) == [((5, 6), (1, 3))]
    assert after.join(1) == editor


def test_a_join_over_a_sentence_end_loses_only_the_satellite_s_relation(editor, tiny_parser):
    after = editor.join(1)
    assert texts(after.document)[1] == "because it rained. The cook stayed home,"
    assert kept(after) == {(0, 1, 4, "NS", "result"), (1, 2, 4, "NN", "list"), (2, 3, 4, "NN", "list")}
    assert edges(after) == [((3, 4), (1, 2))]
    assert len(after.repair(tiny_parser).sentences) == 1


def test_a_decision_overrules_only_what_contradicts_it(editor):
    assert kept(editor.unite(2, 4)) == set(TREE[:2])
    assert kept(editor.relate(0, 1, 5)) == {(0, 1, 5, "", ""), *TREE[2:]}
    assert editor.unite(2, 4).unite(3, 5).units == ((3, 5),)
    divided = editor.divide(0, 1, 5)
    assert (kept(divided), divided.units) == (set(TREE[2:]), ((0, 5), (1, 5)))
    assert divided.unite(1, 3).release(0, 5).units == ((1, 3),)
    assert kept(editor.release(0, 2)) == set(TREE) - {TREE[1]}


def test_a_list_is_relabelled_whole_and_keeps_its_members(editor, tiny_parser):
    repaired = editor.relate(3, 4, 5, label="sequence").repair(tiny_parser)
    assert shape(repaired)[-4:] == [
        (2, 5, "S", "result"),
        *((start, start + 1, "N", "sequence") for start in (2, 3, 4)),
    ]
    nested = Editor.of(checked(document(SENTENCES, TREE))).relate(3, 4, 5, label="sequence")
    assert kept(nested) == {*TREE[:3], (3, 4, 5, "NN", "sequence")}


def test_a_second_nucleus_keeps_a_label_of_its_own_until_the_relation_is_relabelled(editor):
    schema = editor.accept([Relation(1, 2, 3, "NN", "question", right_label="answer")])
    labels = [
        each.kept[-1].right_label for each in (schema.relate(1, 2, 3), schema.relate(1, 2, 3, "", "row"))
    ]
    assert labels == ["answer", None]


def test_a_new_label_keeps_the_annotated_signals_and_secondary_edges(editor, tiny_parser):
    repaired = editor.relate(0, 1, 2, "SN", "result").repair(tiny_parser)
    assert (repaired.relations()[1], repaired.relations()[1].signals) == (
        Relation(0, 1, 2, "SN", "result"),
        (BECAUSE,),
    )
    assert repaired.secondary_edges == editor.document.secondary_edges


def test_decisions_follow_a_changed_text(editor):
    revised = document(
        [
            ["Oh.", "We all left because it rained."],
            ["The cook stayed home, the pilot waited and we sold it."],
        ]
    )
    after = editor.revise(revised)
    assert texts(after.document) == ["Oh.", "We all left", "because it rained.", *SENTENCES[1]]
    assert kept(after) == {(start + 1, split + 1, end + 1, *rest) for start, split, end, *rest in TREE}
    [signal] = [signal for each in after.kept for signal in each.signals or ()]
    assert signal.spans == (Words(16, 23, "because"),)
    assert edges(after) == [((5, 6), (2, 3))]


@pytest.mark.parametrize("added", ["Oh.", "The cook sang"])
def test_a_sentence_between_two_halves_ends_only_their_relation(editor, added):
    assert kept(editor.revise(document([SENTENCES[0], [added], SENTENCES[1]]))) == {
        TREE[1],
        (3, 4, 6, "NN", "list"),
        (4, 5, 6, "NN", "list"),
    }


def test_another_text_keeps_no_decision(editor):
    other = document([["The door opened", "and the farmer closed it."]])
    assert editor.revise(other).kept == () and editor.revise(other).document.edus == other.edus


@pytest.mark.parametrize(
    ("name", "arguments", "cause"),
    [
        *(("split", [offset], "not inside an EDU") for offset in (-1, 0, 7, 8, 500)),
        ("join", [4], "from 0 to 5"),
        ("join", [-1], "from 0 to 5"),
        ("unite", [3, 3], "rising positions"),
        ("relate", [0, 2, 6], "from 0 to 5"),
        ("relate", [0, 1.5, 2], "rising positions"),
        ("relate", [0, 1, 2, "SS"], "NS, SN or NN"),
        ("relate", [0, 1, 2, "NS", "span"], "has a name"),
    ],
)
def test_an_impossible_edit_is_refused(editor, name, arguments, cause):
    with pytest.raises(ValueError, match=cause):
        getattr(editor, name)(*arguments)


def any_edit(draw, editor):
    """The editor after it, and the stretches that it asked to be nodes."""
    edus = editor.document.edus
    text, positions = editor.document.text, range(len(edus) + 1)
    cuts = [at for edu in edus for at in range(edu.start + 1, edu.end) if not text[at].isspace()]
    kinds = [
        *["split"] * bool(cuts),
        *["join", "unite", "release", "flatten", "divide", "relate"] * (len(edus) > 1),
    ]
    kind = draw(st.sampled_from(kinds or [None]))
    if kind is None:
        return editor, []
    if kind in ("split", "join"):
        return getattr(editor, kind)(draw(st.sampled_from(cuts if kind == "split" else positions[:-2]))), []
    start, split, end = draw(st.sampled_from(list(combinations(positions, 3))))
    if kind == "divide":
        return editor.divide(start, split, end), [(start, split), (split, end), (start, end)]
    if kind == "relate":
        names = draw(st.sampled_from(["", *NUCLEARITIES])), draw(st.sampled_from(["", "joint-list", "mine"]))
        return editor.relate(start, split, end, *names), [(start, split), (split, end), (start, end)]
    return getattr(editor, kind)(start, end), [(start, end)] * (kind == "unite")


@quick
@given(forests(), st.data())
def test_any_run_of_edits_leaves_one_valid_tree_over_the_same_text(tiny_parser, annotated, data):
    editor, cache = Editor.of(checked(annotated)), {}
    for _ in range(data.draw(st.integers(1, 3))):
        for _ in range(data.draw(st.integers(1, 3))):
            editor, asked = any_edit(data.draw, editor)
        repaired = editor.repair(tiny_parser, cache=cache, warn=False)
        # Reading checks that the EDUs cover the text, and that the relations are trees.
        assert Document.from_dict(repaired.to_dict()) == repaired
        assert (repaired.text, texts(repaired)) == (annotated.text, texts(editor.document))
        assert len(repaired.roots) == 1
        spans = {
            tuple(span)
            for each in repaired.relations()
            for span in (each.left, each.right, (each.start, each.end))
        }
        assert spans >= {*asked, *editor.units}
        found = {(each.start, each.split, each.end): each for each in repaired.relations() if each.checked}
        assert len(found) == len(editor.kept)
        for each in editor.kept:
            own = found[each.start, each.split, each.end]
            assert own == replace(
                each, nuclearity=each.nuclearity or own.nuclearity, label=each.label or own.label
            )
        editor = Editor.of(repaired, editor.units)


@quick
@given(forests(), st.data())
def test_any_change_of_the_text_leaves_decisions_that_can_be_kept(tiny_parser, annotated, data):
    words = annotated.text.split()
    start, end = sorted(data.draw(st.integers(0, len(words))) for _ in range(2))
    words[start:end] = data.draw(st.lists(st.sampled_from(["a", "Z.", "because"]), min_size=1, max_size=3))
    editor = Editor.of(checked(annotated)).revise(document([[" ".join(words)]]))
    repaired = editor.repair(tiny_parser, warn=False)
    assert Document.from_dict(repaired.to_dict()).text == " ".join(words)
    assert {each for each in repaired.relations() if each.checked} == set(editor.kept)
    unchanged = Editor.of(annotated).revise(document([[annotated.text]]))
    assert (unchanged.kept, unchanged.document.edus) == (Editor.of(annotated).kept, annotated.edus)
