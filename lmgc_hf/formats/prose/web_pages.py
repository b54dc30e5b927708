"""The text of a web page, without what surrounds it, from the tree that lexbor builds as a browser would."""

import re
from collections.abc import Iterator
from itertools import count
from typing import Any

from lmgc_hf.files import TextFile, find_encoding, read_bytes
from lmgc_hf.formats.extra import library
from lmgc_hf.formats.prose.passages import Passage, code, heading, list_item, paragraph, quotation, table
from lmgc_hf.limits import MAX_HTML_DEPTH, MAX_RECORD_CHARACTERS, check_document_size
from lmgc_hf.text.lines import ends_in_stop

_CHARSET = re.compile(r"""(?i)<(?:meta[^<>]*?charset|\?xml[^<>]*?encoding)\s*=\s*["']?([\w-]+)""")
# What browsers read these as.
_ENCODINGS = {"iso-8859-1": "cp1252", "latin1": "cp1252", "us-ascii": "cp1252", "gb2312": "gb18030"}
# Tags that must be closed. The time to build the tree grows with the square of their depth.
_NESTING = re.compile(
    r"(?i)<(/?)(?!(?:area|b?r|col|d[dt]|embed|hr|img|input|li|link|meta|option|p|source|t[dhr]|wbr)\b)"
    r"[a-z][^<>]*+(?<!/)>"
)
_UNSEEN = (
    "script, style, noscript, template, title, svg, canvas, iframe, object, video, audio, button, select, "
    "textarea, dialog, del, rt, rp, annotation, nav, [hidden], [aria-hidden=true], [role=navigation], "
    "[role=search], [role=banner], [role=contentinfo], [role=dialog], [role=complementary], "
    "div[title=header], div[title=footer], sup > a[href^='#'], a[href^='#'] > sup"
)
_HIDDEN = re.compile(r"(?i)display\s*:\s*none")
_MENU = re.compile(
    r"(?i)\b(?:nav|navbar|navigation|menu|breadcrumbs?|sidebar|toc|footer|headerlink|editsection)\b"
)
_BLOCKS = frozenset(
    "address article aside blockquote body caption center dd details div dl dt fieldset figcaption "  # noqa: SIM905
    "figure footer form h1 h2 h3 h4 h5 h6 header hgroup hr legend li main menu ol p pre section summary "
    "table ul".split()
)


def read_html(file: TextFile) -> list[Passage]:
    """The page's ``main``, or else its body."""
    lexbor, markup = library("selectolax.lexbor"), _decoded(file)
    check_document_size(0, markup.count("<") - markup.count("</"), len(markup))
    depth, too_deep = 0, ValueError("its elements are nested too deeply")
    for tag in _NESTING.finditer(markup):
        if (depth := max(depth + (-1 if tag[1] else 1), 0)) > MAX_HTML_DEPTH:
            raise too_deep
    if (body := lexbor.LexborHTMLParser(markup).body) is None:  # A page of frames.
        return []
    unseen = {node.mem_id for node in body.css(_UNSEEN)}
    main = next((node for node in body.css("main, [role=main]") if node.mem_id not in unseen), body)
    title = [node for node in body.css("h1")[-1:] if not main.css_first("h1")]
    try:
        return [each for node in (*title, main) for each in _Page(unseen).block(node, node != body)]
    except RecursionError:
        raise too_deep from None


def _decoded(file: TextFile) -> str:
    """The declared encoding holds unless the file is Unicode, since editors convert a file and leave it."""
    declared = _CHARSET.search(file.opening)
    if declared and not file.is_encoding_given and not declared[1].lower().startswith(("utf", "unicode")):
        data, name = read_bytes(file.buffer, file.source), _ENCODINGS.get(declared[1].lower(), declared[1])
        file = TextFile.of_bytes(data, file.source, find_encoding(data, name))
    return file.take(MAX_RECORD_CHARACTERS + 1)


class _Page:
    """``in_article`` tells whether a header, footer or aside would be the article's, and not the site's."""

    def __init__(self, unseen: set[int]) -> None:
        self.unseen = unseen

    def block(self, node: Any, in_article: bool) -> list[Passage]:
        match node.tag:
            case "h1" | "h2" | "h3" | "h4" | "h5" | "h6":
                return heading(self._content(node, in_article), int(node.tag[1]))
            case "blockquote":
                return quotation(self._content(node, in_article))
            case "ul" | "ol" | "menu":
                return self._content(node, in_article, _markers(node))
            case "table":
                return self._table(node, in_article)
            case "pre":
                text = "".join("\n" if each.tag == "br" else each.text_content or "" for each in _all(node))
                is_prose = ends_in_stop(text) and not node.css_first("code")
                return paragraph([(text, False)]) if is_prose else code(text)
        return self._content(node, in_article or node.tag == "article")

    def _content(self, parent: Any, in_article: bool, markers: Iterator[str] | None = None) -> list[Passage]:
        found: list[Passage] = []
        runs: list[tuple[str, bool]] = []
        pending = [(child, False) for child in reversed(list(parent.iter(include_text=True)))]
        while pending:
            node, is_bold = pending.pop()
            if node.is_text_node:
                runs.append((node.text_content.replace("\n", " "), is_bold))
            elif not node.is_element_node or self._is_left_out(node, in_article):
                continue
            elif node.tag == "br":
                runs.append(("\n", is_bold))
            elif node.tag in _BLOCKS:
                content = self.block(node, in_article)
                if node.tag in ("ul", "ol") and parent.tag in ("ul", "ol"):  # Editors leave out the item.
                    content = list_item(content, "-")
                found += paragraph(runs)
                found += (
                    list_item(content, next(markers) if markers else "-") if node.tag == "li" else content
                )
                runs = []
            else:
                is_bold |= node.tag in ("b", "strong")
                pending += [(child, is_bold) for child in reversed(list(node.iter(include_text=True)))]
        return found + paragraph(runs)

    def _table(self, node: Any, in_article: bool) -> list[Passage]:
        def children(parent: Any, *tags: str) -> list[Any]:
            return [each for each in parent.iter() if each.tag in tags and not self._is_left_out(each, True)]

        rows = [row for group in children(node, "thead", "tbody", "tfoot") for row in children(group, "tr")]
        cells = [[self._content(cell, in_article) for cell in children(row, "th", "td")] for row in rows]
        return [each for title in children(node, "caption") for each in self.block(title, True)] + table(
            cells
        )

    def _is_left_out(self, node: Any, in_article: bool) -> bool:
        attributes = node.attributes
        if node.mem_id in self.unseen or _HIDDEN.search(attributes.get("style") or ""):
            return True
        if node.tag in ("header", "footer", "aside") and not in_article:
            return not node.css_first("h1")
        if not _MENU.search(f"{attributes.get('id')} {attributes.get('class')}"):
            return False
        # A name alone does not make a menu, since a wrapper may be called "has-sidebar".
        linked = sum(len(link.text(strip=True)) for link in node.css("a"))
        return 2 * linked > len(node.text(strip=True)) and not node.css_first("h1")


def _all(node: Any) -> Iterator[Any]:
    return (each for each in node.traverse(include_text=True) if each.is_text_node or each.tag == "br")


def _markers(node: Any) -> Iterator[str] | None:
    start = node.attributes.get("start") or ""
    return (
        (f"{number}." for number in count(int(start) if start.isdecimal() else 1))
        if node.tag == "ol"
        else None
    )
