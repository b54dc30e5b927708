from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lmgc_hf.document import Document
from lmgc_hf.text.sentences import split_sentences
from tests.document.examples import document, forests, quick

MANUAL = """Read this first.

# Pumps

## Oil
The pump needs oil. Use a thin one. Check it every month.

Wipe up what you spill.

## **Filters** ##
Rinse them.

Valves
======
They need no care.
"""
MEASURES = {
    "characters": len,
    "words and two special tokens": lambda text: len(text.split()) + 2,
    "rounded down": lambda text: len(text) // 4,
    "rounded up": lambda text: -(-len(text) // 4),
    "more than its parts": lambda text: len(text.split()) ** 2,
}


def unparsed(text, relations=()):
    """One EDU a sentence, and NS relations given as ``(start, split, end)``."""
    spans = [{"start": start, "end": end} for start, end in split_sentences(text)]
    links = [{"left": [a, b], "right": [b, c], "nuclearity": "NS", "label": "cause"} for a, b, c in relations]
    return Document.from_dict({"text": text, "sentences": spans, "edus": spans, "relations": links})


def texts(parsed, *args, **kwargs):
    return [chunk.text for chunk in parsed.chunks(*args, **kwargs)]


def test_one_chunk_a_section():
    sections = ["# Pumps\n\nThe pump needs oil every month.", "# Valves\n\nThe valves need no care at all."]
    assert texts(unparsed("\n\n".join(sections)), 60) == sections
    assert texts(unparsed("\n\n".join(sections)), 100) == ["\n\n".join(sections)]


@pytest.mark.parametrize("branching", ["none", "left", "right"])
def test_headings_stay_with_their_sections_whatever_the_tree(branching):
    count = len(split_sentences(MANUAL))
    splits = range(1, count)
    tree = {
        "none": [],
        "left": [(0, at, at + 1) for at in splits],
        "right": [(at - 1, at, count) for at in splits],
    }
    chunks = unparsed(MANUAL, tree[branching]).chunks(40)
    assert [(chunk.text, chunk.headings) for chunk in (*chunks[:2], *chunks[-2:])] == [
        ("Read this first.", ()),
        ("# Pumps\n\n## Oil\nThe pump needs oil.", ("Pumps", "Oil")),
        ("## **Filters** ##\nRinse them.", ("Pumps", "Filters")),
        ("Valves\n======\nThey need no care.", ("Valves",)),
    ]
    assert {chunk.headings for chunk in chunks[2:-2]} == {("Pumps", "Oil")}


def test_the_end_of_a_section_is_not_joined_to_the_next():
    text = "# A\n\nThis sentence fills the first chunk.\n\nThe end.\n\n# B\n\nShort."
    assert texts(unparsed(text), 45)[1:] == ["The end.", "# B\n\nShort."]


def test_a_document_tree_is_cut_at_its_weakest_link():
    parsed = unparsed("One. Two. Six. Ten.", [(0, 1, 4), (1, 3, 4), (1, 2, 3)])
    assert texts(parsed, 14) == ["One.", "Two. Six. Ten."]


def test_a_tree_deeper_than_the_stack_is_chunked():
    count = 3000
    parsed = unparsed("It rang. " * count, [(at - 1, at, count) for at in range(1, count)])
    assert texts(parsed, 90) == [" ".join(["It rang."] * 10)] * 300


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize("limit", [45, 70])
@pytest.mark.parametrize(
    "lines",
    [
        ["| Part | Note |", "|---|---|", *(f"| {number} | Oil it. Then wait. |" for number in range(9))],
        ["```python", *(f"    print('Step. No {number}')" for number in range(9)), "```"],
    ],
)
def test_tables_and_code_are_cut_only_between_lines(lines, limit, line_end):
    chunks = texts(unparsed(line_end.join(lines)), limit)
    assert [line for chunk in chunks for line in chunk.split(line_end)] == lines
    assert len(chunks) > 2 and max(map(len, chunks)) <= limit
    assert chunks[0].startswith(line_end.join(lines[:2]))


def test_code_that_fits_is_whole_and_list_items_are_cut_apart_before_their_sentences():
    code = "```\na = 1\n\nb = 2\n```"
    assert texts(unparsed(f"Run this now.\n{code}"), 25) == ["Run this now.", code]
    assert texts(unparsed("- Go.\n- Stop. Wait."), 14) == ["- Go.", "- Stop. Wait."]


def test_overlap_repeats_whole_edus_within_a_section():
    parsed = unparsed("# A\nOne. Two. Six. Ten. Red. Tan.\n# B\nEnd.")
    assert texts(parsed, 15, overlap=5) == ["# A\nOne. Two.", "Two. Six. Ten.", "Ten. Red. Tan.", "# B\nEnd."]
    assert texts(parsed, 50, overlap=40) == [parsed.text]


@pytest.mark.parametrize("overlap", [-1, 10])
def test_overlap_must_leave_room(overlap):
    with pytest.raises(ValueError, match="overlap must be 0 or more and less than max_length"):
        unparsed("One.").chunks(10, overlap=overlap)


@quick
@given(forests(), st.sampled_from(sorted(MEASURES)), st.integers(14, 40), st.integers(0, 13))
def test_chunks_fit_and_cover_every_edu_with_any_measure(annotated, measure, limit, overlap):
    length, text = MEASURES[measure], annotated.text
    chunks = annotated.chunks(limit, length, overlap)
    assert all(
        length(chunk.text) <= limit and chunk.text == text[chunk.start : chunk.end] for chunk in chunks
    )
    assert all(any(c.start <= edu.start and edu.end <= c.end for c in chunks) for edu in annotated.edus)
    for chunk, following in pairwise(chunks):
        assert chunk.start < following.start and chunk.end < following.end
        assert following.start > chunk.end or length(text[following.start : chunk.end]) <= overlap


@pytest.mark.parametrize("measure", ["characters", "words and two special tokens", "rounded up"])
@pytest.mark.parametrize("limit", [100, 4000])
def test_the_text_is_measured_a_few_times_however_large_the_chunks(measure, limit):
    parsed, measured = document([["The bell rang."]] * 3000), []
    parsed.chunks(limit, lambda text: measured.append(len(text)) or MEASURES[measure](text))
    assert sum(measured) < 8 * len(parsed.text)


@pytest.mark.parametrize(
    ("text", "limit", "expected"),
    [
        ("# Oil\n\nThe old pump needs\noil.", 14, ["# Oil\n\nThe old", "pump needs", "oil."]),
        (
            "| a | b |\n|---|---|\n| one two | three |",
            13,
            ["| a | b |", "|---|---|", "| one two |", "three |"],
        ),
        ("```\nrun --all --now\n```", 10, ["```", "run --all", "--now\n```"]),
        ("See abcdefghij now", 6, ["See", "abcdef", "ghij", "now"]),
        ("水泵每月都要上油", 5, ["水泵每月都", "要上油"]),
        ("ne\u0301e\u0301", 2, ["n", "e\u0301", "e\u0301"]),
    ],
)
def test_what_is_too_long_is_cut_between_words_or_else_letters(text, limit, expected):
    assert texts(unparsed(text), limit) == expected


def test_a_limit_that_no_letter_fits_is_refused():
    with pytest.raises(ValueError, match="max_length, 2, is too small even for 'G', which is 3"):
        unparsed("Go.").chunks(2, MEASURES["words and two special tokens"])
