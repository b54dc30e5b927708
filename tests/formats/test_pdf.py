import random
import textwrap

import pytest
import typst

from lmgc_hf.errors import FormatError
from lmgc_hf.inputs.files import read_file
from tests.formats.made_files import SCAN, page, pdf

WORDS = "the pump was leaking because nobody remembered maintenance during extraordinary winters"


def texts(data):
    document = read_file("a.pdf", data)
    return [document.text[block.start : block.end] for block in document.blocks]


def paragraphs(count, seed=0):
    draw = random.Random(seed)

    def sentence():
        return " ".join(draw.choices(WORDS.split(), k=draw.randint(6, 18))).capitalize() + "."

    return [" ".join(sentence() for _ in range(draw.randint(2, 6))) for _ in range(count)]


@pytest.mark.parametrize("columns", [1, 2, 3])
@pytest.mark.parametrize("justify", ["true", "false"])
def test_typeset_paragraphs_come_back_across_columns_and_pages(columns, justify):
    written = paragraphs(30, columns)
    source = f"""#set page(height: 12cm, columns: {columns}, numbering: "1", header: [Pump Journal])
#set par(justify: {justify}, first-line-indent: 1em)
= Care of pumps
""" + "\n\n".join(written)
    found = texts(typst.compile(source.encode(), ignore_system_fonts=True))
    assert found == ["Care of pumps", *written]


def test_headings_lists_tables_and_code():
    source = """= Насосы
We oil them every month, because they wear out so much faster than the maker says that they will.
== Steps
- Turn off the water
  - Check the fuse
+ Drain it
#table(columns: 2, [Part], [Interval], [Seal], [One year])
```
pump --stop
```"""
    document = read_file("a.pdf", typst.compile(source.encode(), ignore_system_fonts=True))
    found = [(block.kind, block.level, document.text[block.start : block.end]) for block in document.blocks]
    assert [found[0], *found[2:]] == [
        ("heading", 1, "Насосы"),
        ("heading", 2, "Steps"),
        ("list_item", 1, "- Turn off the water"),
        ("list_item", 2, "- Check the fuse"),
        ("list_item", 1, "1. Drain it"),
        *(("table_row", 0, row) for row in ("| Part | Interval |", "|---|---|", "| Seal | One year |")),
        ("code", 0, "```\npump --stop\n```"),
    ]


@pytest.mark.parametrize("order", [lambda line: line[1], lambda line: -line[0]], ids=["rows", "right first"])
def test_columns_are_read_in_order_however_they_are_drawn(order):
    [text] = paragraphs(1)
    lines = textwrap.wrap(text, 42)
    half = (len(lines) + 1) // 2
    placed = [(50 + 270 * (row // half), 100 + 12 * (row % half), line) for row, line in enumerate(lines)]
    title = "A title that runs over both of the columns"
    assert texts(pdf(page((150, 60, title, 16), *sorted(placed, key=order)))) == [title, text]


def test_a_sentence_runs_on_past_a_footnote_a_page_number_and_a_running_head():
    first = [(50, 100, "We shut the well-known road to the fil-"), (50, 112, "ter plant, which is well-")]
    first += [(50, 700, "1 It is old.", 7)]
    second = [(50, 100, "known, because it flooded.")]
    pages = (
        page((50, 30, f"Roads, page {number}"), *lines, (300, 760, f"- {number} -"))
        for number, lines in enumerate([first, second], start=7)
    )
    sentence = "We shut the well-known road to the filter plant, which is well-known, because it flooded."
    assert texts(pdf(*pages)) == [sentence, "1 It is old."]


def test_what_only_resembles_a_running_head_is_kept():
    lines = [[f"Chapter {number}", f"It rained for {number} days.", "We stayed in."] for number in (1, 2, 3)]
    pages = (page((50, 60, a, 16), (50, 100, b), (50, 112, c)) for a, b, c in lines)
    assert " ".join(texts(pdf(*pages))) == " ".join(line for each in lines for line in each)


LOCK = b"/Encrypt<</Filter/Standard/V 1/R 2/P -4/O(%b)/U(%b)>>/ID[(a)(a)]" % (b"o" * 32, b"u" * 32)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (pdf(SCAN), "a.pdf: has no text layer"),
        (pdf(page((50, 50, "Go.")), trailer=LOCK), "a.pdf: is encrypted"),
        (pdf(page((50, 50, "Go.")))[:90], "a.pdf: is damaged"),
        (pdf(page((50, 50, "Go.")), b"").replace(b"stream\nx", b"stream\ny", 1), "a.pdf: is damaged after"),
    ],
    ids=["scanned", "encrypted", "cut short", "broken page"],
)
def test_a_file_without_readable_text_is_refused(data, message):
    with pytest.raises(FormatError, match=message):
        texts(data)


def test_a_scanned_page_among_others_is_named():
    with pytest.warns(UserWarning, match="scanned pages need OCR, and were left out: 2"):
        assert texts(pdf(page((50, 50, "Go.")), SCAN)) == ["Go."]
