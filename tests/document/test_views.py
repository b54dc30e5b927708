from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lmgc_hf.document import Document
from lmgc_hf.document.edus import edus_at
from lmgc_hf.document.trees import Relation
from tests.document.examples import document


def read(text):
    return Document(text=text).with_sentences()


def cut_at_every_word(document):
    sentences = [
        replace(sentence, edu_starts=sentence.edu_starts or tuple(range(len(sentence.words))))
        for sentence in document.sentence_views()
    ]
    return [edu.text for edu in document.with_analyses(sentences).edus]


@pytest.mark.parametrize(
    "text",
    [
        "## We left, as it rained ##",
        "We left, as it rained\n===",
        "12. We **left**, as it _rained_",
        "- [x] ***We left***, as `it` rained",
        '> > We [left](https://example.org/a_(b) "Why. So"), as it ~~rained~~',
        "[10:02] **Ana:** We left, as it rained",
    ],
)
def test_the_models_see_no_markup(text):
    assert [sentence.text for sentence in read(text).sentence_views()] == ["We left, as it rained"]


@pytest.mark.parametrize(
    "text", ["2 * 3 * 4 is a_b_c", "`` Go , '' he said", "See [1] (a) or *this", "Note: it is hot"]
)
def test_what_only_looks_like_markup_stays(text):
    assert [sentence.text for sentence in read(text).sentence_views()] == [text]


def test_markup_goes_with_the_words_that_it_marks():
    edus = ["> We", "**left**", '> *[so](a "b c")*', "`soon`"]
    assert cut_at_every_word(read("{} {}\n{} {}".format(*edus))) == edus


def test_code_and_rows_are_one_edu():
    blocks = ["```\n" + "go on. " * 100 + "\n```", "| a | b |", "|---|---|"]
    assert cut_at_every_word(read("\n".join(blocks))) == blocks


@pytest.mark.parametrize(("spans", "seen"), [([(0, 6), (7, 12)], "We go on"), ([(0, 1), (2, 12)], None)])
def test_given_edus_are_kept_even_if_one_is_only_a_marker(spans, seen):
    document = read("- *We* go on")
    document.edus = edus_at(document.text, spans, document.sentences)
    [sentence] = document.sentence_views()
    assert sentence.text == (seen or document.text) and len(sentence.edu_starts) == 2
    assert document.with_analyses([sentence]).edus == document.edus


PIECES = st.sampled_from(
    [
        *"*_`[ \n.\ufeff\u0301",
        "**",
        "](a)",
        "\n> ",
        "\n- ",
        "\n# ",
        " #",
        "\nAna: ",
        "\n===",
        "go",
        " We",
        ". It",
    ]
)


@settings(max_examples=400, derandomize=True, deadline=None, database=None)
@given(st.lists(PIECES, max_size=25).map("".join))
def test_every_visible_character_is_in_exactly_one_edu(text):
    edus = cut_at_every_word(read(text))
    assert all(edu and edu == edu.strip() for edu in edus)
    assert "".join("".join(edus).split()) == "".join(text.split())


def test_a_view_has_its_own_tree_and_knows_its_neighbours():
    tree = [(0, 2, 5, "NN", "joint"), (0, 1, 2, "NS", "cause"), (2, 3, 5, "NS", "a"), (3, 4, 5, "NN", "b")]
    annotated = document([["We left", "as it rained."], ["They", "stayed."], ["Fine."]], tree, id="log")
    views = annotated.sentence_views()
    assert [view.tree for view in views] == [(Relation(0, 1, 2, "NS", "cause"),), None, ()]
    assert [view.id for view in views] == ["log-1", "log-2", "log-3"]
    assert [each.text for each in views[2].context.sentences] == [view.text for view in views]
    assert [views[1].context.window(words) for words in (1, 6, 7, 10)] == [
        *(range(1, 2), range(1, 3), range(2), range(3))
    ]


def test_sentences_never_cut_the_callers_words():
    found = Document(text="We left. It rained. Fine.", words=[(0, 2), (3, 11), (12, 19), (20, 25)])
    assert found.with_sentences().sentences == [(0, 11), (12, 19), (20, 25)]
