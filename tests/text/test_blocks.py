import re
import textwrap
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lmgc_hf.text.blocks import find_blocks

KINDS = {
    "P": "paragraph",
    "H": "heading",
    "L": "list_item",
    "Q": "quotation",
    "C": "code",
    "R": "table_row",
    "T": "turn",
}
# Each block starts at a tag that gives its kind and any level.
TAG = re.compile(r"‹([A-Z])(\d?)›")
CASES = [
    "‹L1›- The login page loads faster\n‹L1›- Exports no longer time out\n‹L1›- Dark mode is back",
    "‹L1›1. Drain the tank\n‹L1›2. Remove the filter\n‹L1›3. Rinse it well",
    "‹P›Then do this:\n‹L1›4) drain it\n‹L1›5) rinse it",
    "‹L1›1. one\n‹L1›1. two\n‹L1›1. three",
    "‹L1›9. nine\n‹L1›10. ten\n    ‹L2›- more",
    "‹L1›a. red\n‹L1›b. green\n\n‹L1›(i) first\n‹L1›(ii) second\n\n‹L1›A) yes\n‹L1›B) no",
    "‹L1›I. Aims\n‹L1›II. Means\n\n‹L1›2.1 Scope\n‹L1›2.2 Terms",
    "‹H1›Things that we changed in this release of the app\n‹L1›- faster login\n‹L1›- dark mode",
    "‹H1›Shopping\n‹L1›• milk\n‹L1›•eggs\n\n‹L1›– tea\n‹L1›– jam\n\n‹L1›-salt\n‹L1›-oil",
    "‹L1›* fruit\n  ‹L2›+ pears that are\n    ripe\n\t‹L3›1. soft\n‹L1›* [x] bread",
    "‹L1›1. Drain it\n\n   ‹P1›This takes an hour.\n‹L1›2. Rinse it",
    "‹L1›- milk\n‹L1›- eggs\n‹P›That is all we need.",
    "‹L1›- We gave the keys to\nAna and left\n‹L1›- It was built in\n1984. It still runs",
    "    ‹L1›- indented\n    ‹L1›- list",
    "‹H2›## Installing the pump\n‹P›Turn off the water before you start.",
    "‹H1›\ufeff# Pumps\n‹H3›### Oil ###\n‹P›#hashtag is no heading",
    "‹H1›Pumps\n=====\n‹P›They hum.\n\n‹H2›Oil\n---\n‹P›Use it.",
    "‹P›It ended there.\n‹P›---\n‹P›It began again.\n\n‹P›* * *\n\n‹P›~~~\n\n‹P›So it goes.\n\n‹P›~~~",
    "‹H1›Repair log\n\n‹P›The valve leaks.\nOwner: Dana Ruiz",
    "‹H1›Repair log\n‹P›The valve leaks when it is cold.\n‹H1›Next steps\n‹P›We will order a new one today.",
    "‹H1›# Log\n\n‹P›Best wishes\n\n‹H6›**Valves**\n‹P›They leak.",
    "‹P›He wrote:\n‹Q1›> It is late and\n> we tire.\n>\n‹Q1›> Go home\nif you can.\n‹Q2›>> Why?\n\n‹P›So.",
    "‹Q1›> Is it on?\n‹P›Yes it is.\n\n‹L2›> - one\n‹L2›> - two",
    "‹P›Run it:\n‹C›```python\n# Not a heading. No.\n\n- x = 1\nAna: hi\n```\n‹P›Done.",
    "‹C›~~~\nls. Then\n~~~\n\n‹C›````\n```\nnever closed",
    "‹L1›1. Run\n   ‹C1›```\n   make\n   ```\n‹L1›2. Wait",
    "‹P›Like so:\n\n    ‹C›def f(x):\n        # Twice.\n        return 2 * x\n\n    print(f(1))\n\n‹P›Done.",
    "‹P›Install it:\n\n    ‹C›pip install pumps",
    "    ‹P›It was late (or so) and the road\n    was dark.\n\n\t‹P›We went home; it\nrained.",
    "‹C›---\ntitle: Pumps\ntags: a\n---\n‹H1›# Pumps",
    "‹P›Sizes:\n‹R›| Part | Note |\n‹R›|---|:-:|\n‹R›| Pump | Oil it. Often. |\n‹P›That is all\nwe have.",
    "‹R›Part | Size\n‹R›--- | ---\n‹R›Pump | 3",
    "‹R›| a | b |\n‹R›| c | d |\n\n‹R›+---+\n‹R›| e |\n‹R›+---+\n\n‹R›Part\tSize\n‹R›Pump\t3",
    "‹T›Ana: can we ship friday\n‹T›Ben: no\n‹T›Ana: ok then monday",
    "‹T›ana: what is it for\n‹T›ben_2: no idea",
    "‹T›[10:02] Ana: hi\n‹T›[10:03] Ben Oke: hello\n‹T›10:04:11 Ana: so\n‹T›Ben (10:05 AM): yes",
    "‹T›12/03/2024, 10:15 - Ana: hi\n‹T›[12/03/2024, 10:16:02] Ben: hello\n‹T›<cy> me too",
    "‹T›[00:01] so we began\n‹T›[00:07] and then it rained",
    "‹T›**Ana:** hi\n\n‹T›**Dr. Oke**: hello\n\n‹T›SPEAKER 1: bye",
    "‹T›MR. OKE: We went to the\nBank: a big one\n‹T›THE COURT: Go on",
    "‹T›Q. Were you there?\n‹T›A. Yes.",
    "‹H1›Monday call\n‹T›Ana: ready\n‹T›Ben: yes",
    "‹T›Ana:\nhello there\n‹T›Ben:\nhi",
    "‹P›Note: the lid is hot.\n\n‹P›Wait a while.",
    "‹P›[a]: https://example.org/a\n‹P›[b]: https://example.org/b",
    "‹H1›Steps\n‹L1›1. Open the lid\n\n‹L1›Step 1. Open it\n‹L1›Step 2. Pour",
    "‹T›Ana Ruiz  10:02 AM\ncan we ship\n‹T›Ben Oke  10:03 AM\nno",
    "‹T›[Ana] hi\n‹T›[Ben] hello\n‹T›Ana - 10:02: so",
    "‹T›00:01 welcome back\n‹T›00:07 today we talk pumps",
    # Hard-wrapped prose.
    "‹P›The answer is in chapter\n3. Read it before chapter\n4. Then rest.",
    "‹P›The shop is open from\n9:30 in the morning until\n17:00 on weekdays, and the bar from\n18:00 on.",
    "‹P›The mill was built in\n1984. It burned down in\n1990) and was never rebuilt.",
    "‹P›1984. That was the year.",
    "‹P›The count rose from 3 to\n12. Nobody knew why it fell to\n1. It was odd.",
    "‹P›The committee met and decided\n- against all advice - to sell.",
    "‹P›The old pump in the cellar of the mill\n- which nobody had oiled for a decade\n"
    "- failed at last, and we had to buy a\nnew one.",
    "‹P›Please read the part marked\nNote: it explains the rest of the\nsteps: all of them.",
    "‹P›The lid is hot.\nNote: use gloves.",
    "‹P›The prize went to\nA. Smith and then to\nJ. Jones, who had\n2.5 times as many.",
    "‹P›A. Smith wrote it.",
    "‹P›We kept those that were\n> 5 mm long, such as sample\n# 3 and sample\n4.",
    "‹P›Last week we met\nAna Ruiz at the station.",
    "‹P›It was cold and\nI went home early to sit by the fire with a book.",
]


def described(text, layout="auto"):
    return [(block.kind, block.level, text[block.start : block.end]) for block in find_blocks(text, layout)]


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("case", CASES)
def test_kinds_levels_and_edges(case, line_end):
    case = case.replace("\n", line_end)
    parts = TAG.split(case)[1:]
    expected = [
        (KINDS[kind], int(level or 0), text.strip())
        for kind, level, text in zip(parts[::3], parts[1::3], parts[2::3], strict=True)
    ]
    assert described(TAG.sub("", case)) == expected


@pytest.mark.parametrize("width", range(30, 90, 3))
def test_wrapped_prose_is_one_paragraph_at_any_width(width):
    prose = (
        "The mill - a tall one - was built in 1884. Its owner, A. Oke, had 2.5 acres and paid a rent of 12. "
        "He kept two books: one for grain and one marked Note: private. By 1901 the yield was > 5 tons + "
        "some straw, as we show in part 1. The rest - all of it - went to London, and I never saw it again."
    )
    text = textwrap.fill(prose, width)
    assert described(text) == [("paragraph", 0, text)]


def test_the_other_layouts():
    text = "# Log\nit rained\nwe left\n\n- a\u2029b"
    assert described(text, "prose") == [("paragraph", 0, part) for part in (text[:23], "- a", "b")]
    assert [part for _, _, part in described(text, "lines")] == ["# Log", "it rained", "we left", "- a", "b"]
    with pytest.raises(ValueError, match="layout must be 'auto', 'lines' or 'prose', not 'html'"):
        find_blocks(text, "html")


def test_nesting_beyond_the_librarys_limit_loses_nothing():
    text = "- " * 500 + "deep\n\n" + ">" * 500 + " deep\n\nThe end."
    assert [part for _, _, part in described(text)] == text.split("\n\n")


PIECES = st.sampled_from(
    [
        *"\n\n\n\n\r\t >|#\x0c\x00\xa0\ufeff\u2029•",
        *[
            "- ",
            "1. ",
            "2. ",
            "```",
            "~~~",
            "---",
            "===",
            "    ",
            "Ana: ",
            "The end.",
            "Log",
            "|a|",
            "|-|",
            "x=1",
        ],
    ]
)


@settings(max_examples=400, derandomize=True, deadline=None, database=None)
@given(st.lists(PIECES, max_size=30).map("".join), st.sampled_from(["auto", "lines", "prose"]))
def test_every_visible_character_is_in_exactly_one_block(text, layout):
    blocks = find_blocks(text, layout)
    parts = [text[block.start : block.end] for block in blocks]
    assert all(block.end <= following.start for block, following in pairwise(blocks))
    assert all(part and part == part.strip() for part in parts)
    assert "".join("".join(parts).split()) == "".join(text.split())
