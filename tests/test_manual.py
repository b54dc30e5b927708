"""The manual's links lead somewhere, and it explains every relation. test_examples.py runs its code."""

import json
import re
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

import lmgc_hf

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def tokens(page):
    return MarkdownIt().enable("table").parse(page.read_text("utf-8"))


def relative_links(page):
    inline = [child for token in tokens(page) for child in token.children or ()]
    targets = [token.attrs.get("href") or token.attrs.get("src") for token in inline]
    return [target for target in targets if target and "://" not in target]


def anchors(page):
    """The anchors that GitHub gives to the page's headings."""
    found = tokens(page)
    headings = [found[index + 1].content for index, token in enumerate(found) if token.type == "heading_open"]
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def resolves(page, link):
    path, _, anchor = link.partition("#")
    target = page.parent / path if path else page
    return target.exists() and (not anchor or anchor in anchors(target))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_relative_link_resolves(page):
    assert [link for link in relative_links(page) if not resolves(page, link)] == []


def test_the_readme_links_to_every_page():
    assert {f"docs/{page.name}" for page in PAGES[1:]} <= set(relative_links(ROOT / "README.md"))


@pytest.mark.parametrize("name", lmgc_hf.BUNDLED_MODELS)
def test_every_relation_has_an_entry_whose_example_the_model_could_give(name):
    configs = [Path(lmgc_hf.BUNDLED_MODELS[name], part, "config.json") for part in ("parser", "linker")]
    relations = {tuple(pair) for path in configs for pair in json.loads(path.read_bytes())["relations"]}
    page = (ROOT / "docs/relations.md").read_text("utf-8")
    entries = re.findall(r"^### `(.+)`\n\n> \[([NS]) .+\] \[([NS]) .+\]\n\n\w", page, re.MULTILINE)
    assert {label for label, _, _ in entries} == {label for _, label in relations}
    assert {(left + right, label) for label, left, right in entries} <= relations
