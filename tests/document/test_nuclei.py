import pytest

from tests.document.examples import document


@pytest.mark.parametrize(
    ("source", "claim", "label"),
    [
        ("He denied", "that he stole the money.", "attribution-negative"),
        ("He took back", "that he stole the money.", "attribution-negative"),
        ("Nobody believes", "that the earth is flat.", "attribution-positive"),
        ("I don’t think", "it works.", "attribution"),
        ("She doubts", "it works.", "Attribution"),
        ("He failed to show", "that it works.", "attribution-positive"),
        ("It is false", "that it works.", "evaluation-comment"),
    ],
)
def test_a_denial_stays_with_its_claim(source, claim, label):
    assert document([[source, claim]], [(0, 1, 2, "SN", label)]).nuclei() == [f"{source} {claim}"]


@pytest.mark.parametrize(
    ("satellite", "label"), [("She said", "attribution-positive"), ("If not,", "condition")]
)
def test_other_satellites_go(satellite, label):
    assert document([[satellite, "it is not on."]], [(0, 1, 2, "SN", label)]).nuclei() == ["it is not on."]


def test_a_denial_loses_its_own_satellites_and_goes_with_its_claim():
    edus = ["When asked,", "he denied", "that he took it,", "though few think", "he is honest."]
    tree = [
        (0, 3, 5, "NS", "adversative-concession"),
        (0, 2, 3, "SN", "attribution-negative"),
        (0, 1, 2, "SN", "context-circumstance"),
        (3, 4, 5, "SN", "attribution-negative"),
    ]
    assert document([edus], tree).nuclei() == ["he denied that he took it,"]
    assert document([edus], tree).nuclei(1) == [" ".join(edus)]
