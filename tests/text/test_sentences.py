import textwrap
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lmgc_hf.text.sentences import split_sentences
from tests.documents.examples import quick

CASES = [
    ["Dr. Oke didn't pay $3.50, so he left."],
    ["Dr. Oke did n't pay $ 3.50 , so he left .", "It rained ."],
    ["it rained.", "we left."],
    ["She said “Stop.", "Now.”", "Then she left."],
    ['He is 5" tall.', 'She is 6" tall.'],
    ['"Why?" he asked.', "Nobody knew."],
    ['He said " no . "', '" Go , " she said .'],
    ["He said `` stop . ''", "We did ."],
    ["(It was late.)", "We left (at ten. or so) anyway."],
    ["It sank.[1]", "Nobody knows why."],
    ["1. Open the lid.", "2. Pour."],
    ["Zoe\u0308 smiled 👩‍🔬\u00a0because 東京 called.", "Go.", "Go."],
    ['R&D (team <b>) said "stop_!"', "[MASK] [EDU] (N"],
]


def sentences(text):
    return [text[start:end] for start, end in split_sentences(text)]


@pytest.mark.parametrize("expected", CASES)
def test_boundaries(expected):
    assert sentences("  " + " ".join(expected) + "\n") == expected


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_blank_lines_are_boundaries_and_single_line_ends_are_not(end):
    text = f"Repair log{end} {end}The fil-{end}ter was{end}Blocked.{end}Owner: Dana Ruiz"
    assert sentences(text) == ["Repair log", f"The fil-{end}ter was{end}Blocked.", "Owner: Dana Ruiz"]


@pytest.mark.parametrize("width", [1, 12, 40])
def test_wrapping_changes_nothing(width):
    text = " ".join(sentence for case in CASES for sentence in case)
    wrapped = "\r\n".join(textwrap.wrap(text, width, break_long_words=False, break_on_hyphens=False))
    assert [each.split() for each in sentences(wrapped)] == [each.split() for each in sentences(text)]


def test_text_without_spaces():
    assert sentences("東京です。大阪です。") == ["東京です。", "大阪です。"]


def test_a_long_text_is_split_to_its_end():
    assert sentences("The bell rang. " * 3000) == ["The bell rang."] * 3000


PIECES = st.sampled_from([*".!?\"'()[]“”。 \n\r\x1c\ud800\u0301", ". ", " The", "Dr.", "[1]", "-RRB-"])


@settings(quick, max_examples=500)
@given(st.lists(PIECES | st.characters()).map("".join))
def test_every_visible_character_is_in_exactly_one_sentence(text):
    spans = split_sentences(text)
    assert all(end <= start for (_, end), (start, _) in pairwise(spans))
    assert all(each and each == each.strip() for each in sentences(text))
    assert "".join("".join(sentences(text)).split()) == "".join(text.split())
