import pytest

from tests.document.examples import document


@pytest.mark.parametrize(
    ("edus", "tree", "expected"),
    [
        (["Because fuel ran low,", "the pilot landed."], [(0, 1, 2, "SN", "cause")], [1]),
        (["It rained", "and it froze."], [(0, 1, 2, "NN", "joint-list")], [0]),
        (
            ["The clerk,", "who was new,", "lost it."],
            [(0, 2, 3, "NN", "same-unit"), (0, 1, 2, "NS", "x")],
            [0, 2],
        ),
        (["He denied", "that he stole it."], [(0, 1, 2, "SN", "attribution-negative")], [0, 1]),
        (["Thanks"], [], [0]),
    ],
)
def test_the_central_unit(edus, tree, expected):
    assert [edu.text for edu in document([edus], tree).central_edus()] == [edus[index] for index in expected]


def test_a_forest_has_no_central_unit_and_says_how_to_get_one():
    assert document([]).central_edus() == []
    with pytest.raises(ValueError, match=r'2 trees.*scope="document"'):
        document([["Go."], ["Stop."]]).central_edus()
