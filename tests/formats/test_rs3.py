import re

import pytest

from lmgc_hf import Document
from lmgc_hf.errors import FormatError
from tests.document.examples import document, rain, read, relations, shape, texts

DECLARED = {"cause": ["rst"], "list": ["multinuc"], "contrast": ["rst", "multinuc"], "unused": ["rst"]}


def rs3(*units, declared=DECLARED):
    """A unit is XML, or "id parent relname" and then a text or a group type. The first is on line 2."""
    header = "".join(f'<rel name="{name}" type="{kind}"/>' for name in declared for kind in declared[name])
    lines = []
    for unit in units:
        if not unit.startswith("<"):
            number, parent, name, rest = unit.split(" ", 3)
            link = f'id="{number}"' + ("" if parent == "-" else f' parent="{parent}" relname="{name}"')
            is_group = rest in ("span", "multinuc", "constit", "schema")
            unit = f'<group {link} type="{rest}"/>' if is_group else f"<segment {link}>{rest}</segment>"
        lines.append(unit)
    return "\n".join(
        [f"<rst><header><relations>{header}</relations></header><body>", *lines, "</body></rst>"]
    )


def test_file_order_two_satellites_and_a_loose_title(tmp_path):
    content = rs3(
        "1 - - Title",
        "9 2 cause As it rained,",
        "2 7 span \n we\n left ",
        "5 2 contrast sadly.",
        "7 - - span",
    )
    annotated = read(tmp_path, "a.rs3", content)
    assert texts(annotated) == ["Title", "As it rained,", "we left", "sadly."]
    assert [len(root.children) for root in annotated.roots] == [0, 3]
    assert relations(annotated) == [(1, 3, 4, "NS", "contrast"), (1, 2, 3, "SN", "cause")]
    record = annotated.to_dict()
    assert record["sentences"] == [] and record["edus"][0]["sentence"] is None
    assert record["relations"][0]["score"] is None
    assert read(tmp_path, "a.rs3", annotated.to_string("rs3")).inventory == annotated.inventory
    assert ("unused", "rst") in annotated.inventory


@pytest.mark.parametrize("declared", [DECLARED, {}])
def test_members_are_told_from_a_satellite_of_the_multinuc(tmp_path, declared):
    content = rs3("1 4 list a", "2 4 list b", "3 4 contrast c", "4 - - multinuc", declared=declared)
    assert relations(read(tmp_path, "a.rs3", content)) == [
        (0, 2, 3, "NS", "contrast"),
        (0, 1, 2, "NN", "list"),
    ]


def test_a_schema_is_multinuclear_with_a_label_for_each_part(tmp_path):
    annotated = read(tmp_path, "a.rs3", rs3("1 3 title a", "2 3 body b", "3 - - constit"))
    assert shape(annotated) == [(0, 2, None, None), (0, 1, "N", "title"), (1, 2, "N", "body")]
    assert shape(read(tmp_path, "a.rs3", annotated.to_string("rs3"))) == shape(annotated)


def test_all_members_of_a_schema_are_nuclei_however_rare(tmp_path):
    annotated = read(tmp_path, "a.rs3", rs3("1 4 title a", "2 4 part b", "3 4 part c", "4 - - schema"))
    assert shape(annotated)[1:] == [(0, 1, "N", "title"), (1, 2, "N", "part"), (2, 3, "N", "part")]


def test_a_bare_ampersand_is_text(tmp_path):
    content = rs3("1 - - &lt;&#233;&amp; <![CDATA[&]]>", "2 1 q&a R&D grew, & AT&T; too")
    with pytest.warns(UserWarning, match=r"a\.rs3:3: a bare &"):
        annotated = read(tmp_path, "a.rs3", content)
    assert texts(annotated) == ["<é& &", "R&D grew, & AT&T; too"]
    assert relations(annotated) == [(0, 1, 2, "NS", "q&a")]


def test_rs3_saved_as_xml_is_recognised(tmp_path):
    assert texts(read(tmp_path, "a.xml", '<?xml version="1.0"?>\n' + rs3("1 - - a"))) == ["a"]


def test_childless_groups_and_harmless_duplicate_ids(tmp_path):
    content = rs3("1 1 list a", "1 1 list b", "1 - - multinuc", "8 9 cause span", "9 - - multinuc")
    assert relations(read(tmp_path, "a.rs3", content)) == [(0, 1, 2, "NN", "list")]


def test_an_empty_segment_is_reported(tmp_path):
    with pytest.warns(UserWarning, match=r"a\.rs3:3: segment '2' is empty"):
        assert texts(read(tmp_path, "a.rs3", rs3("1 - - a", "2 1 cause  "))) == ["a"]


@pytest.mark.parametrize(
    "opening", ['<?xml version="1.0" encoding="{}"?><rst>', '<rst><encoding name="{}"/>']
)
@pytest.mark.parametrize(
    ("text", "declared", "actual"),
    [
        ("Поезд ушёл", "windows-1251", "cp1251"),
        ("Příliš", "cp1250", "cp1250"),
        ("雨が降った", "shiftjis", "shiftjis"),
        ("Поезд ушёл", "koi8-r", "utf-8"),
        ("The café’s", "ISO-8859-1", "cp1252"),
        ("The café’s", "ISO-8859-1", "utf-16"),
    ],
)
def test_a_declared_encoding_is_used_unless_it_is_stale(tmp_path, opening, text, declared, actual):
    content = f"{opening.format(declared)}<segment>{text}</segment></rst>"
    assert texts(read(tmp_path, "a.rs3", content.encode(actual))) == [text]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (rs3("1 - - a", "2 7 cause b"), ":3: segment '2' has the parent '7'"),
        (rs3("1 2 cause a", "2 1 cause b"), ":2: .* cycle"),
        (rs3("1 - - a", "1 - - b", "2 1 cause c"), ":3: segment '1' repeats the id on line 2"),
        (rs3("1 - - a", "2 - - b", "3 1 cause c"), ":2: .* not adjacent: 'b'"),
        (rs3("1 2 cause a", "2 - - span"), ":3: group '2' has satellites, but no"),
        (rs3("1 - - a", '<segment id="2" parent="1">b</segment>'), ":3: .* no relname"),
        (rs3("1 - - 1 < 2"), ":2: .* bare <"),
        (rs3('<segment id="1"/>stray'), "'stray' is outside any <segment>"),
        ("<html/>", ":1: not an rs3 file"),
        ("", ":1: not well-formed"),
        ("<rst>" + "<a>" * 100, "deeper than the limit of 32"),
        ('<!DOCTYPE rst [<!ENTITY x "text">]>' + rs3("1 - - &x;"), "entity 'x' is not expanded"),
        ('<!DOCTYPE rst SYSTEM "none.dtd">' + rs3("1 - - &x;"), "entity 'x' is not expanded"),
    ],
)
def test_faults_are_named_with_their_line(tmp_path, content, message):
    with pytest.raises(FormatError, match=message):
        read(tmp_path, "a.rs3", content)


def test_the_written_layout():
    tree = [(0, 2, 3, "SN", "cause"), (0, 1, 2, "NN", "joint")]
    written = document([["It's R&D", "and <café>,", "so we stayed."]], tree).to_string("rs3")
    assert [line.strip() for line in written.splitlines()] == [
        *("<rst>", "<header>", '<encoding name="utf-8"/>', "<relations>"),
        '<rel name="cause" type="rst"/>',
        '<rel name="joint" type="multinuc"/>',
        *("</relations>", "</header>", "<body>"),
        '<segment id="1" parent="4" relname="joint">It\'s R&amp;D</segment>',
        '<segment id="2" parent="4" relname="joint">and &lt;café&gt;,</segment>',
        '<segment id="3" parent="5" relname="span">so we stayed.</segment>',
        '<group id="4" type="multinuc" parent="3" relname="cause"/>',
        '<group id="5" type="span"/>',
        *("</body>", "</rst>"),
    ]


def test_a_parse_with_gum_labels_declares_all_of_them():
    kinds = re.findall(r'<rel name="[^"]+" type="(\w+)"', rain().to_string("rs3"))
    assert (kinds.count("rst"), kinds.count("multinuc")) == (25, 7)


def test_a_satellite_that_would_be_read_as_a_member_is_refused(tmp_path):
    roles = ["Nucleus", "Satellite", "Nucleus"]
    leaves = "".join(f"({role} (leaf 1) (rel2par contrast) (text _!a_!))" for role in roles)
    with pytest.raises(ValueError, match="rs3 cannot hold the node over EDUs 1 to 3"):
        read(tmp_path, "a.dis", f"(Root (span 1 3) {leaves})").to_string("rs3")


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\n\n"])
def test_paragraphs_and_other_blocks_come_back(tmp_path, line_end):
    text = "# Pumps\nOil them\nwhen it rains.\n\n\nThen do this:\n- stop\n- rest"
    edus = ["# Pumps", "Oil them", "when it rains.", "Then do this:", "- stop", "- rest"]
    spans = [{"start": text.index(edu), "end": text.index(edu) + len(edu)} for edu in edus]
    written = Document.from_dict({"text": text, "edus": spans}).to_string("rs3")
    again = read(tmp_path, "a.rs3", written.replace("\n", line_end).encode())
    assert again.text == "# Pumps\nOil them when it rains.\n\nThen do this:\n- stop\n- rest"


def test_a_first_heading_does_not_claim_a_file_that_has_no_paragraphs(tmp_path):
    segments = "".join(f"<segment>{edu}</segment>" for edu in ("# Pumps", "Oil them.", "They rust."))
    chunks = read(tmp_path, "a.rs3", f"<rst>{segments}</rst>").chunks(20)
    assert [chunk.headings for chunk in chunks] == [(), ()]
