from dataclasses import replace

import pytest

from lmgc_hf.document.labels import read_descriptions
from lmgc_hf.document.sentence import segmented_sentence
from lmgc_hf.document.trees import Relation
from lmgc_hf.models.rerankers.linearization import label_token_descriptions, markers

# The tree of the paper's Figure 3.
FIGURE_3 = replace(
    segmented_sentence("e1 e2 e3", [0, 3, 6]),
    tree=(Relation(0, 2, 3, "NS", "attr"), Relation(0, 1, 2, "NS", "elab")),
)


def linearize(sentence, scheme):
    items = [sentence.text[start:end] for start, end in sentence.words]
    for marker in reversed(markers(sentence, scheme)):
        items.insert(marker.position, marker.token)
    return items


@pytest.mark.parametrize(
    ("scheme", "expected"),
    [
        ("e", "e1 [EDU] e2 [EDU] e3 [EDU]"),
        ("s", "(span (span e1 )span (span e2 )span )span (span e3 )span"),
        ("u", "(N (N e1 )N (S e2 )S )N (S e3 )S"),
        ("r", "(span (span e1 )span (elab e2 )elab )span (attr e3 )attr"),
        ("p", "(N:span (N:span e1 )N:span (S:elab e2 )S:elab )N:span (S:attr e3 )S:attr"),
    ],
)
def test_each_scheme_matches_the_paper_and_describes_its_tokens(scheme, expected):
    sequence = linearize(FIGURE_3, scheme)
    assert " ".join(sequence) == expected
    described = label_token_descriptions(scheme, ["attr", "elab"], read_descriptions())
    assert set(sequence) - described.keys() == {"e1", "e2", "e3"}


def test_a_bracket_is_described_by_its_side_role_and_relation():
    descriptions = {"satellite": "minor", "cause": "why"}
    assert label_token_descriptions("p", ["cause"], descriptions)[")S:cause"] == "the end of minor why"
