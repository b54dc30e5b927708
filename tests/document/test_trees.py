from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lmgc_hf import Document
from lmgc_hf.document.trees import Node, Relation, binarize, build_forest, subtrees
from tests.document.examples import document, forests, quick, shape


def flat_node(*children):
    leaves = [Node(index, index + 1, role, label) for index, (role, label) in enumerate(children)]
    return Node(0, len(leaves), children=leaves)


def test_nuclei_branch_to_the_right():
    assert binarize(flat_node(*[("N", "list")] * 3)) == (
        Relation(0, 1, 3, "NN", "list"),
        Relation(1, 2, 3, "NN", "list"),
    )


def test_the_left_satellite_attaches_first():
    assert binarize(flat_node(("S", "condition"), ("N", "span"), ("S", "cause"))) == (
        Relation(0, 2, 3, "NS", "cause"),
        Relation(0, 1, 2, "SN", "condition"),
    )


def test_a_node_needs_a_nucleus():
    with pytest.raises(ValueError, match="EDUs 1 to 2 has no nucleus"):
        binarize(flat_node(("S", "cause"), ("S", "cause")))


def test_only_a_node_s_own_edus_are_a_subtree():
    tree = binarize(flat_node(*[("N", "list")] * 3))
    assert subtrees(tree, [0, 1, 3]) == [(), (Relation(0, 1, 2, "NN", "list"),)]
    assert subtrees(tree, [0, 2]) == [None]


@quick
@given(forests(), st.randoms())
def test_flat_marks_in_any_place_change_no_relation(annotated, random):
    marked = [
        replace(each, flat=random.random() < 0.8, checked=random.random() < 0.2, signals=(each.split,))
        for each in annotated.relations()
    ]
    again = [each for root in build_forest(marked, len(annotated.edus)) for each in binarize(root)]
    assert [(each, each.checked, each.signals) for each in again] == [
        (each, each.checked, each.signals) for each in marked
    ]


def test_nuclei_with_labels_of_their_own_come_back_through_a_result():
    schema = replace(
        document([["a", "b", "c"]]), roots=[flat_node(("N", "title"), ("N", "body"), ("N", "end"))]
    )
    assert shape(Document.from_dict(schema.to_dict())) == shape(schema)
