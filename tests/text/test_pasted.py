import textwrap

import pytest

from lmgc_hf.text.blocks import find_blocks
from lmgc_hf.text.markup import PlainText

LONG = "The pump stopped on Monday, because nobody had oiled it. We rang the maker, who sent Dr. Oke. " * 2
ARTICLES = [
    ["The pump stopped. Nobody had oiled it.", "We rang the maker.", "He came at once."],
    ["Repair log", LONG + "He is from the U.S.", "Prices were high.[2]", "What we did", "\t" + LONG],
    ["Dear Ana,", LONG + "Bring:", "- oil", "- a seal", "Money is no object", "Yours", LONG],
    ["水泵坏了。没有人给它上油。", "我们给厂家打了电话。"],
]


def described(text):
    return [(block.kind, block.level, text[block.start : block.end]) for block in find_blocks(text)]


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("paragraphs", ARTICLES)
def test_one_line_end_between_paragraphs_is_as_good_as_a_blank_line(paragraphs, line_end):
    assert described(line_end.join(paragraphs)) == described("\n\n".join(paragraphs))
    assert len(described(line_end.join(paragraphs))) == len(paragraphs)


def test_code_and_tables_in_pasted_text_stay_whole():
    text = f"{LONG}\n{LONG}\n```\na. B\nc\n```\n| a | b |\n|---|---|\n{LONG}"
    kinds = ["paragraph", "paragraph", "code", "table_row", "table_row", "paragraph"]
    assert [kind for kind, _, _ in described(text)] == kinds


@pytest.mark.parametrize(
    "text",
    [
        "The pump stopped.\nNobody had oiled it.\nWe rang the maker.",
        "The pump stopped. We rang Dr.\nOke, who came at once.",
        *(textwrap.fill(LONG * 3, width) for width in (30, 56, 80, 150)),
    ],
)
def test_wrapped_text_and_a_sentence_a_line_are_one_paragraph(text):
    assert len(find_blocks(text)) == 1


def test_wiki_headings():
    text = "== Pumps ==\nThey hum.\n===Oil, 2 = 1===\nSo x ==\n\n== 3 + 4\n\n= = ="
    found = [(block.kind, block.level, PlainText(text, block).text.strip()) for block in find_blocks(text)]
    assert found[:3] == [("heading", 2, "Pumps"), ("paragraph", 0, "They hum."), ("heading", 3, "Oil, 2 = 1")]
    assert [kind for kind, _, _ in found[3:]] == ["paragraph"] * 3
