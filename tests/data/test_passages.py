import random
from itertools import pairwise

import pytest

from lmgc_hf.data.corpus import read_corpus
from lmgc_hf.data.passages import passage_rows
from lmgc_hf.data.rows import Corpus, CorpusSentence, row_to_sentence
from lmgc_hf.document.trees import Relation
from tests.corpora import write_gum, write_rstdt


def corpus_of(sentences, tree, paragraphs=()):
    """A one-document corpus. Each letter of a sentence is an EDU."""
    corpus, rows = Corpus("letters"), []
    for number, letters in enumerate(sentences):
        spans = [(2 * index, 2 * index + 1) for index in range(len(letters))]
        rows.append(CorpusSentence(" ".join(letters), spans, spans, number in paragraphs))
    corpus.add_document("train", "doc", "", rows, tuple(tree))
    return corpus


def splits(row):
    """Each relation as the letters of its two halves."""
    letters = [row["text"][edu["start"] : edu["end"]] for edu in row["edus"]]
    return {
        ("".join(letters[node.start : node.split]), "".join(letters[node.split : node.end]))
        for node in row_to_sentence(row).tree
    }


def random_tree(rng, start, end):
    if end - start < 2:
        return []
    split = rng.randrange(start + 1, end)
    below = random_tree(rng, start, split) + random_tree(rng, split, end)
    return [*below, Relation(start, split, end, "NN", "joint")]


@pytest.mark.parametrize("seed", range(40))
def test_passages_are_those_that_a_search_of_all_nodes_finds(seed):
    rng, letters = random.Random(seed), "abcdefghijklmn"
    cuts = [0, 2, *sorted(rng.sample(range(3, len(letters)), rng.randint(2, 7))), len(letters)]
    sentences = [letters[start:end] for start, end in pairwise(cuts)]
    tree = random_tree(rng, 0, 2) + random_tree(rng, 2, len(letters))
    paragraphs = rng.sample(range(len(sentences)), 2)
    corpus = corpus_of(sentences, tree, paragraphs)

    halves = {(letters[node.start : node.split], letters[node.split : node.end]) for node in tree}
    nodes = {left + right for left, right in halves}
    inside = {node for node in nodes for each in sentences if node in each and each not in nodes}
    largest = {node for node in inside if not any(node in other for other in inside - {node})}
    pairs = {sentences[i - 1] + sentences[i] for i in range(1, len(sentences)) if i not in paragraphs}

    passages = passage_rows(corpus, corpus.splits["train"])
    assert sorted(row["text"].replace(" ", "") for row in passages) == sorted(largest | (pairs & nodes))
    assert len({row["id"] for row in passages + corpus.splits["train"]}) == len(passages) + len(sentences)
    for row in passages:
        assert row["words"] == row["edus"]
        assert splits(row) == {each for each in halves if "".join(each) in row["text"].replace(" ", "")}


def test_passages_bring_no_new_relation_and_no_sentence_that_was_left_out():
    def texts(label, kept):
        tree = [Relation(0, 1, 2, "NN", "joint"), Relation(2, 3, 4, "NN", label)]
        corpus = corpus_of(["ab", "c", "d"], tree)
        return [row["text"] for row in passage_rows(corpus, corpus.splits["train"][:kept])]

    assert texts("joint", 3) == ["c d"]
    assert texts("contrast", 3) == texts("joint", 2) == []


@pytest.mark.parametrize("write", [write_gum, write_rstdt])
def test_passages_come_from_training_documents_alone(write, tmp_path):
    corpus = read_corpus(write(tmp_path))
    every_row = [row for rows in corpus.splits.values() for row in rows]
    # The fixture has this relation only between sentences, which would rule its passages out.
    with_relation = {"id": "extra", "relations": [{"nuclearity": "NN", "label": "joint-other"}]}
    passages = passage_rows(corpus, [*every_row, with_relation])
    assert {row["document"] for row in passages} == {row["document"] for row in corpus.splits["train"]}
    assert {row["text"] for row in passages} == {"They waited. We left early and they waited."}
