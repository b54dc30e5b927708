import re
from xml.etree import ElementTree

from hypothesis import given

from tests.documents.examples import document, forests, quick, rain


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
    assert long._repr_html_().count("<svg") == 100 and "first 100 of 101" in long._repr_html_()
    assert long.to_string("html").count("<svg") == 101
