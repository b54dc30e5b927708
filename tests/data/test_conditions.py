from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lmgc_hf.data.conditions import TEXT_STYLES, marked, sample, short
from lmgc_hf.data.corpus import CorpusSentence, corpus_document, sentences_of
from tests.evaluation.scripted import document_of


def edu_texts(document):
    return [edu.text for edu in document.edus]


QUOTE = document_of(("NS", "attribution", "\"İt's 'odd', I didn't pay $3.50,\"", "Ann said."))


@pytest.mark.parametrize(
    ("style", "edus"),
    [
        ("tokenized", ["\" İt 's ' odd ' , I did n't pay $ 3.50 , \"", "Ann said ."]),
        ("lowercase", ["\"İt's 'odd', i didn't pay $3.50,\"", "ann said."]),
        ("curly", ["“İt’s ‘odd’, I didn’t pay $3.50,”", "Ann said."]),
    ],
)
def test_text_styles(style, edus):
    assert edu_texts(TEXT_STYLES[style](QUOTE)) == edus


def test_the_corpus_s_own_tokens_come_first():
    tokens = replace(document_of("Go eye-to-eye"), words=[(0, 2), (3, 6), (6, 13)])
    assert TEXT_STYLES["tokenized"](tokens).text == "Go eye -to-eye"


@given(st.lists(st.text("aİn'’\"t-s. ", min_size=1).map(str.strip).filter(bool), min_size=2, max_size=2))
def test_no_style_moves_a_boundary(edus):
    for restyle in TEXT_STYLES.values():
        styled = restyle(document_of(("NN", "joint", *edus)))
        assert [len(edu.replace(" ", "")) for edu in edu_texts(styled)] == [
            len(e.replace(" ", "")) for e in edus
        ]
        assert styled.sentence_views()[0].edu_spans == [(edu.start, edu.end) for edu in styled.edus]


def test_a_subset_is_short_ordered_repeatable_and_spread_out():
    sentences = sentences_of(document_of("word " * (n % 5) + "end.", f"{n:03}") for n in range(200))
    chosen, again = (sample(short(sentences, None, max_tokens=3), 20) for _ in range(2))
    ids = [each.id for each in chosen]
    assert ids == [each.id for each in again] == sorted(ids) and ids[-1] > "100"
    assert len(chosen) == 20 and {each.text for each in chosen} == {"end.", "word end."}


def test_markers_go_with_their_sentences_and_first_edus():
    pieces = [
        CorpusSentence("Log", [(0, 3)], marker="# "),
        CorpusSentence("Go on.", [(0, 2), (3, 6)], (), True, "Ana: "),
    ]
    typed = marked(corpus_document("log", "", pieces, ()))
    assert (typed.text, edu_texts(typed)) == ("# Log\n\nAna: Go on.", ["# Log", "Ana: Go", "on."])
    assert typed.sentences == [(0, 5), (7, 18)]
