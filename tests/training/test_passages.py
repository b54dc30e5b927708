import random
from itertools import pairwise

import pytest

from lmgc_hf.data.corpus import CorpusSentence, corpus_document, sentences_of
from lmgc_hf.data.reading import read_corpus
from lmgc_hf.data.rows import sentence_row
from lmgc_hf.document.trees import Relation, in_tree_order
from lmgc_hf.training.corpora import TrainingData
from lmgc_hf.training.recipe import load_recipe
from lmgc_hf.training.sentences import passages
from tests.corpora import write_gum, write_rstdt


def views_of(sentences, tree, paragraphs=()):
    """The sentences of one document. Each letter is an EDU."""
    pieces = []
    for number, letters in enumerate(sentences):
        spans = [(2 * index, 2 * index + 1) for index in range(len(letters))]
        pieces.append(CorpusSentence(" ".join(letters), spans, spans, number in paragraphs))
    return sentences_of([corpus_document("doc", "", pieces, in_tree_order(tree))])


def splits(passage):
    """Each relation as the letters of its two halves."""
    letters = [passage.text[start:end] for start, end in passage.edu_spans]
    return {
        ("".join(letters[node.start : node.split]), "".join(letters[node.split : node.end]))
        for node in passage.tree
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
    views = views_of(sentences, tree, paragraphs)

    halves = {(letters[node.start : node.split], letters[node.split : node.end]) for node in tree}
    nodes = {left + right for left, right in halves}
    inside = {node for node in nodes for each in sentences if node in each and each not in nodes}
    largest = {node for node in inside if not any(node in other for other in inside - {node})}
    pairs = {sentences[i - 1] + sentences[i] for i in range(1, len(sentences)) if i not in paragraphs}

    found = passages(views)
    assert sorted(each.text.replace(" ", "") for each in found) == sorted(largest | (pairs & nodes))
    assert len({each.id for each in found + views}) == len(found) + len(sentences)
    for passage in found:
        assert sentence_row(passage)["words"] == sentence_row(passage)["edus"]
        assert splits(passage) == {each for each in halves if "".join(each) in passage.text.replace(" ", "")}
        context = passage.context
        assert context.sentences[context.index].text == passage.text
        assert " ".join(each.text for each in context.sentences) == " ".join(letters)


def test_passages_bring_no_new_relation_and_no_sentence_that_was_left_out():
    def texts(label, kept):
        tree = [Relation(0, 1, 2, "NN", "joint"), Relation(2, 3, 4, "NN", label)]
        return [each.text for each in passages(views_of(["ab", "c", "d"], tree)[:kept])]

    assert texts("joint", 3) == ["c d"]
    assert texts("contrast", 3) == texts("joint", 2) == []


@pytest.mark.parametrize("write", [write_gum, write_rstdt])
def test_passages_come_from_training_documents_alone(write, tmp_path):
    corpus = read_corpus(write(tmp_path))
    # The fixture has this relation only between sentences, which would rule its passages out.
    pieces = [CorpusSentence("a b", [(0, 1), (2, 3)])]
    trained = {document.id for document in corpus.splits["train"]}
    corpus.splits["train"].append(
        corpus_document("extra", "", pieces, (Relation(0, 1, 2, "NN", "joint-other"),))
    )
    recipe = load_recipe("smoke", {"base.passages": "true"})
    data = TrainingData(recipe, corpus, tmp_path)
    found = data.train_for(recipe.base)[len(data.train) :]
    assert {each.document.id for each in found} == trained
    assert {each.text for each in found} == {"They waited. We left early and they waited."}
