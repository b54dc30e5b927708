import textwrap
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lmgc_hf.text.sentences import split_sentences
from lmgc_hf.text.words import split_words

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

# "‖" stands where a sentence starts.
MARKED = [
    # Blocks and their markers.
    "- The login page loads faster\n‖- Exports no longer time out\n‖- Dark mode is back",
    "1. Drain the tank\n‖2. Remove the filter. ‖Keep it.\n‖3. Rinse it well",
    "## Installing the pump\n‖Turn off the water before you start.",
    "## 2. Oil ##\n‖Use it.",
    "Ana: can we ship friday\n‖Ben: no. ‖sorry\n‖Dr. Oke: ok then monday",
    "> It is late.\n‖> We are\n> tired. ‖Go.",
    "Run it.\n‖```\nstop. Go!\n\nx = 1\n```\n‖| a. B | c |\n‖|---|---|\n‖| Yes. No. | d |",
    # Numbers inside a sentence.
    "We need two things: 1. a plan and 2. money.",
    "The steps are 1. Drain it, 2. Rinse it and 3. Dry it. ‖That is all.",
    "Bring: a. a pen, b. some ink. ‖Thanks.",
    "We had 1 and they had 2. ‖Nobody won. ‖The score was: 1. ‖We left.",
    "He was born in 1984. ‖2020 was his year.",
    # Citations and references.
    "The drug lowers fever.[2, 3] ‖It has few side effects.",
    "It works.[4–6][9] ‖It is cheap. [7] ‖It is new.[citation needed] ‖It sells.[^1] ‖So it goes.",
    "It works.¹² ‖It is cheap.3,4 ‖It is version 2.5 Pro.",
    "Grain size varied with the load [Fig. 12(a)]. ‖It fell at low speed.",
    "It rose (see Fig. 3(b) and Eq. (4)). ‖See Figs. 2 and 3, Sec. IV, Tab. S1 and pp. 4-5.",
    "Oke et al. (2019) found it. ‖Oke et al. [3] did too. ‖So did Ruiz et al. ‖We did not.",
    "It helps.(1) ‖It lasts.[12]‖It sells.[Oke 2019] ‖iPhones do too.",
    # Speech.
    '"Is the gate locked?" Marta asked.',
    "“Run!” Dr. Oke shouted at us. ‖“Why?” I asked. ‖“Now!” said Ben. ‖‘Where?’ Ana Ruiz quietly asked.",
    '"Is it locked?" ‖Marta went to look. ‖"No!" ‖The door swung open.',
    '"Is it locked?" ‖Marta said that it was. ‖"Sure?" ‖Ben said, "Yes."',
    '"Is it locked?" He asked.',
    # No space.
    "The shop shut at noon.‖We went home without bread.‖Buyers left!‖Why?‖Nobody knows.",
    "Open report.Final.docx or notes.TXT, see example.Com/a, and mail ana.Ruiz@example.org today.",
    "Call System.Out, user.getName() or torch.Tensor on it, with Node.js, ASP.NET and Dr.Oke.",
    # Abbreviations.
    "Add approx. two cups of flour and 1 tbsp. of oil.",
    "It closed at 4 p.m. EST on Friday.",
    "Use 2 tsp. salt, 3 oz. butter, 1 pkg. yeast and 5 lbs. of flour, e.g. Rye, at 9 a.m. Monday.",
    "The U.S. Army and Acme Inc. hired J. R. Oke Jr. on Jan. 5 at No. 10, St. Louis, Mo. for a year.",
    "Roe v. Wade, Oke vs. Ruiz, i.e. The Case, took 5 min. or so, incl. VAT, at the dept. office.",
    "Prof. Long met Sen. Young and Mrs. Will at Mt. Hood.",
    "It measured 3 in. across and weighed 2 kg. in all.",
    "It grows in soil, as E. coli does, at a temp. of 30 deg. or more.",
    "Add 2 tsp. Dijon mustard at 180 deg. C and call the Dr. ‖He knows.",
    # Their look-alikes, and abbreviations that end a sentence.
    "She sold her art. ‖Buyers loved it.",
    "Trust me. ‖Buy it.",
    "I waited 5 min. ‖Nobody came.",
    "He said no. ‖Maria left. ‖We ate a fig. ‖Birds sang in the sun. ‖Ben sat. ‖Cats came in. ‖Rain fell.",
    "We left at 4 p.m. ‖Nobody came. ‖They moved to the U.S. ‖It was hard.",
    "Bring pens, ink, etc. ‖Lunch is free.",
    "He lives on Main St. ‖We chose plan B. ‖It failed. ‖So did I. ‖Maria won.",
    "I met Max. ‖Maria met Al. ‖Ben met Jan. ‖Dogs met us. ‖5 of them barked.",
    "It took 20 ms. ‖Users noticed. ‖Ask your rep. ‖Prices vary.",
    "I went home. ‖dad was there. ‖Really? ‖wish i knew. ‖Yahoo! is a name. ‖MR. OKE left.",
    "trust me. ‖buy it. ‖i said no. ‖it broke.",
    # Emphasis, code and links.
    "**Do not open the lid.** ‖The steam is hot.",
    "It is hot. ‖*Very hot!* ‖__Stay back.__ ‖***Now. ‖Please.*** ‖~~Or not.~~ ‖`x` is set.",
    "Type `ls. Then` to see it. ‖[Read this.](https://example.org/a.B) ‖It helps.",
    "<b>Stop.</b> ‖Go on.",
    # Ellipses and emoji.
    "Well… I waited an hour… ‖I left...‖We met later.",
    "We waited for an hour… ‖Nobody came.",
    "We waited... ‖Nobody came . . . ‖It was… odd, and... I left.",
    "“Perhaps in exams…” Pete said. ‖We won! 🎉 ‖It was close.",
]


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize("marked", MARKED)
def test_text_as_people_write_it(marked, line_end):
    marked = marked.replace("\n", line_end)
    assert sentences(marked.replace("‖", "")) == [each.strip() for each in marked.split("‖")]


def test_text_without_stops_is_cut_into_pieces_where_clauses_start():
    pieces = sentences("we packed the van with all of the gear and " * 400)
    assert max(len(piece.split()) for piece in pieces) <= 60
    assert all(piece.startswith("and we packed") for piece in pieces[1:])


@pytest.mark.parametrize("unit", ["🇫🇷", "東京，", "! ", "-+"])
def test_no_sentence_is_endless(unit):
    assert max(len(split_words(piece)) for piece in sentences(unit * 3000)) <= 400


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


MARKUP = ["**", "_", "`", "](a)", "\n> ", "\n- ", "# ", "\nAna: ", "…"]
PIECES = st.sampled_from(
    [*".!?\"'()[]“”。 \n\r\x1c\ud800\u0301", ". ", " The", "Dr.", "[1]", "-RRB-", *MARKUP]
)


@settings(max_examples=500, derandomize=True, deadline=None, database=None)
@given(st.lists(PIECES | st.characters()).map("".join))
def test_every_visible_character_is_in_exactly_one_sentence(text):
    spans = split_sentences(text)
    assert all(end <= start for (_, end), (start, _) in pairwise(spans))
    assert all(each and each == each.strip() for each in sentences(text))
    assert "".join("".join(sentences(text)).split()) == "".join(text.split())


def test_a_text_that_lost_its_line_breaks_is_cut_after_its_headings():
    section = [
        "Repair log",
        "The valve leaks.",
        "We read The Tempest and I left.",
        "A film by Her majesty ran.",
    ]
    for copies, expected in ((40, section), (1, [" ".join(section[:2]), *section[2:]])):
        text = " ".join(section * copies)
        assert [text[start:end] for start, end in split_sentences(text)] == expected * copies
