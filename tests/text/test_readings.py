from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lmgc_hf.core.document import DocumentData, edus_at
from lmgc_hf.text.blocks import find_blocks
from lmgc_hf.text.readings import edu_spans, sentences_of
from lmgc_hf.text.sentences import split_sentences


def read(text):
    blocks = find_blocks(text)
    return DocumentData(text=text, blocks=blocks, sentences=split_sentences(text, blocks))


def cut_at_every_word(document):
    sentences = [
        replace(sentence, edu_starts=sentence.edu_starts or tuple(range(len(sentence.words))))
        for sentence in sentences_of(document)
    ]
    return [document.text[start:end] for start, end in edu_spans(document, sentences)]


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
    assert [sentence.text for sentence in sentences_of(read(text))] == ["We left, as it rained"]


@pytest.mark.parametrize(
    "text", ["2 * 3 * 4 is a_b_c", "`` Go , '' he said", "See [1] (a) or *this", "Note: it is hot"]
)
def test_what_only_looks_like_markup_stays(text):
    assert [sentence.text for sentence in sentences_of(read(text))] == [text]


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
    [sentence] = sentences_of(document)
    assert sentence.text == (seen or document.text) and len(sentence.edu_starts) == 2
    assert edu_spans(document, [sentence]) == spans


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
