"""The simulated annotator."""

import importlib

import pytest

from lmgc_hf.data.reading import read_corpus
from lmgc_hf.document.trees import Relation
from tests.corpora import write_gum, write_gum_document
from tests.programs.test_benchmarks import table_rows


def tree(*halves):
    return tuple(Relation(*each, "NS", "cause") for each in halves)


def test_the_highest_wrong_relation_is_mended_and_a_splice_keeps_the_rest(measuring):
    corrections = importlib.import_module("corrections")
    right_branching = tree((0, 1, 4), (1, 2, 4), (2, 3, 4))
    gold = tree((0, 3, 4), (0, 1, 3), (1, 2, 3))
    assert corrections.highest_wrong(right_branching, gold) == gold[0]
    assert corrections.highest_wrong(gold, gold) is None
    assert corrections.corrections(right_branching, gold, corrections.spliced) == {gold[0]: False}
    with pytest.raises(RuntimeError, match="not kept"):
        corrections.corrections(right_branching, gold, lambda tree, _: tree)


@pytest.mark.slow
@pytest.mark.program("benchmarks/corrections.py")
def test_corrections_are_counted_until_the_tree_is_gold(run, tiny_model_dir, tmp_path):
    """No model has these labels, so each relation takes one correction in every way."""
    sentences = [["We waited", "because they stayed home."], ["They left", "and we stayed home."]]
    odd = ("NS", "odd", ("SN", "odd", *sentences[0]), ("NS", "odd", *sentences[1]))
    gum = write_gum(tmp_path)
    write_gum_document(gum, "GUM_news_ferry", sentences, odd)
    assert len(read_corpus(gum).splits["validation"]) == 1
    rows = table_rows(run("--data_dir", gum, "--model", tiny_model_dir))
    assert [row[1:4] for row in rows] == [[count] * 3 for count in "32103"]
