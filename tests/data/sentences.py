"""Analyses from the nested trees of ``tests.corpora``."""

from dataclasses import replace
from itertools import accumulate

from hypothesis import strategies as st

from lmgc_hf.document.sentence import segmented_sentence
from lmgc_hf.document.trees import NUCLEARITIES, Relation
from tests.corpora import leaves


def analysis(tree):
    edus = leaves(tree)
    starts = list(accumulate((len(edu) + 1 for edu in edus[:-1]), initial=0))
    return replace(segmented_sentence(" ".join(edus), starts), tree=tuple(_relations(tree, 0)))


def _relations(tree, start):
    if not isinstance(tree, str):
        nuclearity, label, left, right = tree
        split = start + len(leaves(left))
        yield Relation(start, split, split + len(leaves(right)), nuclearity, label)
        yield from _relations(left, start)
        yield from _relations(right, split)


@st.composite
def nested_trees(draw, size, start=0):
    """Any segmentation of the words ``w0 w1 ...``, and any tree over it."""
    cut = draw(st.integers(0, size - 1))
    if cut == 0:
        return " ".join(f"w{index}" for index in range(start, start + size))
    head = draw(st.sampled_from(NUCLEARITIES)), draw(st.sampled_from(["cause", "joint"]))
    return (*head, draw(nested_trees(cut, start)), draw(nested_trees(size - cut, start + cut)))


def edu_texts(row):
    return [row["text"][edu["start"] : edu["end"]] for edu in row["edus"]]
