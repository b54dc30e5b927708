import re
from html.parser import HTMLParser
from xml.etree import ElementTree

import pytest
from hypothesis import given
from wcwidth import wcswidth

from lmgc_hf.formats.terminal import format_tree
from tests.document.examples import document, forests, quick, rain


def elements(parsed, kind):
    return ElementTree.fromstring(parsed.to_string("svg")).findall(f".//*[@class='{kind}']")


def numbers(path):
    return [float(number) for number in re.findall(r"-?[\d.]+", path.get("d"))]


def test_the_arrow_runs_from_the_satellite_to_the_nucleus():
    _, nucleus, satellite = map(numbers, elements(rain(), "span"))
    (arrow,) = map(numbers, elements(rain(), "satellite"))
    assert satellite[0] < arrow[0] < satellite[2]
    assert nucleus[0] < arrow[-2] < nucleus[2]
    assert [label[-1].text for label in elements(rain(), "relation")] == ["causal-cause"]


def test_a_persian_tree_is_the_mirror_image_and_its_text_runs_from_the_right():
    persian = document(
        [["ما دیروز زود رفتیم", "(1399)", "it rained."]], [(0, 1, 3, "NS", "a"), (1, 2, 3, "NS", "b")]
    )
    edus = elements(persian, "edu")
    columns = [float(edu[0].get("x")) for edu in edus]
    assert columns == sorted(columns, reverse=True)
    assert [edu.get("direction") for edu in edus] == ["rtl", "rtl", None]
    assert all(arrow[0] < arrow[-2] for arrow in map(numbers, elements(persian, "satellite")))
    assert ' dir="rtl"' in persian.to_string("html") and ' dir="rtl"' not in rain().to_string("html")


def test_chinese_wraps_anywhere_but_before_a_stop():
    for length in range(20, 32):
        text = "雨" * length + "，走了。" * 5
        (edu,) = elements(document([[text]]), "edu")
        assert len(edu) > 2 and "".join(line.text for line in edu) == text
        assert not any(line.text[0] in "，。" for line in edu)


def test_nuclei_fan_out_from_one_point():
    pair = document([["It rained", "and it froze."]], [(0, 1, 2, "NN", "joint-list")])
    left, right = map(numbers, elements(pair, "nucleus"))
    assert left[:2] == right[:2] and left[2] < left[0] < right[2]
    assert elements(pair, "satellite") == []


@quick
@given(forests())
def test_every_edu_node_and_satellite_is_drawn(annotated):
    nodes = list(annotated.nodes())
    assert ["".join(edu.itertext()).split() for edu in elements(annotated, "edu")] == [
        edu.text.split() for edu in annotated.edus
    ]
    assert len(elements(annotated, "span")) == len(nodes)
    assert len(elements(annotated, "satellite")) == sum(node.role == "S" for node in nodes)


def test_a_long_word_is_broken_and_all_there():
    (edu,) = elements(document([["x" * 200]]), "edu")
    assert len(edu) > 1 and "".join(line.text for line in edu) == "x" * 200


def test_markup_in_text_labels_and_ids_stays_text():
    parsed = document([["<script>", "a & b"]], [(0, 1, 2, "NS", "<script>")], id='"><script>')
    for page in (parsed.to_string("html"), parsed.to_string("svg"), parsed._repr_html_()):
        assert "<script" not in page and "&lt;script&gt;" in page
        assert not re.search(r"href|src=|url\(", page)


def test_a_notebook_says_when_it_shows_only_some_trees():
    long = document([["Go."]] * 101)
    assert long._repr_html_().count("<svg") == 100 and "first 100 of 101 EDUs" in long._repr_html_()
    assert long.to_string("html").count("<svg") == 101


def chain(size, nuclearity="NS"):
    """One right-branching tree."""
    edus = [
        [f"This is <b>unit</b> {number} of a long 東 text that goes on and on." for number in range(size)]
    ]
    return document(edus, [(start, start + 1, size, nuclearity, "cause") for start in range(size - 1)])


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.depth = self.deepest = 0
        self.open_tags, self.words = [], []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.open_tags += [] if tag == "meta" else [tag]
        self.deepest = max(self.deepest, len(self.open_tags))

    def handle_endtag(self, tag):
        assert self.open_tags.pop() == tag

    def handle_data(self, text):
        self.words += [] if "q" in self.open_tags else text.split()


def in_order(wanted, found):
    remaining = iter(found)
    return all(word in remaining for word in wanted)


@pytest.mark.parametrize("size", [150, 1500])
@pytest.mark.parametrize("nuclearity", ["NS", "NN"])
def test_a_large_tree_is_an_outline_of_narrow_diagrams_with_all_its_text(size, nuclearity):
    large = chain(size, nuclearity)
    html = large.to_string("html")
    page = Page(html)
    assert not page.open_tags and page.deepest < 250 and in_order(large.text.split(), page.words)
    assert html.count("<details open") > size - 12
    assert 0 < max(map(int, re.findall(r'<svg [^>]*?width="(\d+)"', html))) < 910
    shown = large._repr_html_()
    assert (
        not Page(shown).open_tags
        and f"The first 100 of {size:,} EDUs" in shown
        and "unit&lt;/b&gt; 120 " not in shown
    )


@pytest.mark.parametrize("width", [40, 80, 131])
def test_the_terminal_s_tree_fits_its_width_at_any_depth(width):
    large = chain(1500)
    drawn = format_tree(large, width)
    assert max(map(wcswidth, drawn.splitlines())) <= width
    assert in_order(large.text.replace(" ", ""), drawn) and "\n+14" in drawn


@quick
@given(forests())
def test_a_wide_terminal_changes_nothing(annotated):
    assert format_tree(annotated, 500) == annotated.to_string("tree")


def test_subtrees_fold_to_their_central_unit():
    edus = [["We left.", "Because fuel ran low,", "the pilot landed.", "Then it rained."]]
    tree = [(0, 1, 4, "NS", "cause"), (1, 3, 4, "NN", "sequence"), (1, 2, 3, "SN", "cause")]
    assert format_tree(document(edus, tree), depth=1).splitlines() == [
        "[cause 0.50]",
        "├─ N We left.",
        "└─ S (3 EDUs) the pilot landed.",
    ]
