import pytest
from hypothesis import given
from hypothesis import strategies as st

from lmgc_hf.document.sentence import segmented_sentence
from lmgc_hf.text.words import plain_spelling, split_words


def words_of(text):
    return [text[start:end] for start, end in split_words(text)]


@given(st.text(st.characters() | st.sampled_from(" \n\r-a'.\u200d\u0308\x1c\x85\ud800")))
def test_words_cover_every_visible_character_once(text):
    words = words_of(text)
    assert all(word and word == word.strip() for word in words)
    assert "".join("".join(words).split()) == "".join(text.split())


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("didn't pay $3.50, so", ["didn't", "pay", "$", "3.50", ",", "so"]),
        ("the fil-\r\nter was", ["the", "fil-\r\nter", "was"]),
        ("well-\n\nNext", ["well", "-", "Next"]),
        ("stop—now (please)...", ["stop", "—", "now", "(", "please", ")", "..."]),
        ("see https://a.example/b?c=1, too", ["see", "https://a.example/b?c=1", ",", "too"]),
        ("Zoe\u0308 👩‍🔬 soft\u00adly", ["Zoe\u0308", "👩‍🔬", "soft\u00adly"]),
        ("\ufeff“Go”", ["\ufeff“", "Go", "”"]),
    ],
)
def test_words_are_the_places_where_an_edu_may_start(text, expected):
    assert words_of(text) == expected


def test_a_given_boundary_cuts_even_inside_a_word():
    sentence = segmented_sentence("he-said so", [0, 3])
    assert [sentence.text[start:end] for start, end in sentence.edu_spans] == ["he-", "said so"]


def test_typography_does_not_change_a_spelling():
    assert [plain_spelling(word) for word in ("“", "``", "didn’t", "Zoe\u0308", "ﬁl\u00adter", "-LRB-")] == [
        *('"', '"', "didn't", "Zoë", "filter", "("),
    ]


def test_each_flag_in_a_run_is_a_word():
    assert split_words("🇫🇷🇯🇵🇫") == ((0, 2), (2, 4), (4, 5))
