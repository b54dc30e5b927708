"""The bracketed .dis format of RST-DT and GUM."""

import re
from dataclasses import dataclass

from lmgc_hf.document import Document
from lmgc_hf.document.trees import SPAN, Node
from lmgc_hf.errors import FormatError
from lmgc_hf.files import StrPath, count_line_ends, split_lines
from lmgc_hf.formats.losses import printable_edus, warn_loss
from lmgc_hf.text.printing import printable

# Brackets inside _!..._! are neither escaped nor balanced, so a text runs to the first "_!)".
_TOKEN = re.compile(
    r"""
      \(\s* (?P<role>Root|Nucleus|Satellite) \s*
      \(\s* (?: leaf\s+(?P<leaf>\d{1,9}) | span\s+(?P<first>\d{1,9})\s+(?P<last>\d{1,9}) ) \s*\) \s*
      (?: \(\s* rel2par\s+ (?P<label>[^()]*) \) \s* )?
      (?: \(\s* text\s* _! (?P<text>(?:(?!\(text\ _!).)*?) _!\s*\) )?
    | (?P<close>\))
    | \s+ | //TT_ERR
    | (?P<stray>.{1,30})
    """,
    re.VERBOSE | re.DOTALL,
)
_ROLES = {"Root": None, "Nucleus": "N", "Satellite": "S"}
_ROLE_NAMES = {role: name for name, role in _ROLES.items()}
# Indenting without end would make the size of a deep tree's file quadratic.
_MAX_INDENT = 60


@dataclass
class _OpenNode:
    node: Node
    offset: int
    declared_size: int
    is_leaf: bool


def parse_dis(text: str, source: StrPath) -> tuple[list[str], list[Node]]:
    """The EDU texts and the roots of a .dis file. ``source`` names the file in errors."""
    edus: list[str] = []
    roots: list[Node] = []
    open_nodes: list[_OpenNode] = []

    def error(offset: int, cause: str) -> FormatError:
        return FormatError(source, count_line_ends(text[:offset]) + 1, cause)

    for token in _TOKEN.finditer(text):
        if token["role"]:
            if cause := _opening_fault(token, open_nodes[-1] if open_nodes else None):
                raise error(token.start(), cause)
            role = _ROLES[token["role"]]
            node = Node(len(edus), len(edus), role, token["label"].strip() if role else None)
            (open_nodes[-1].node.children if open_nodes else roots).append(node)
            size = 1 if token["leaf"] else int(token["last"]) - int(token["first"]) + 1
            open_nodes.append(_OpenNode(node, token.start(), size, is_leaf=bool(token["leaf"])))
            if token["leaf"]:
                edus.append(_edu_text(token["text"]))
        elif token["close"]:
            if not open_nodes:
                raise error(token.start(), "this ')' closes nothing")
            closed = open_nodes.pop()
            closed.node.end = len(edus)
            if cause := _closing_fault(closed):
                raise error(closed.offset, cause)
            _label_all_nuclei(closed.node)
        elif token["stray"]:
            found = split_lines(token["stray"])[0]
            raise error(token.start(), f"expected a node such as '( Nucleus (leaf 1) ...', found {found!r}")
    if open_nodes:
        raise error(open_nodes[-1].offset, "this node is never closed; is the file cut short?")
    return edus, roots


def _edu_text(raw: str) -> str:
    """RST-DT ends a paragraph with <P>."""
    return raw.strip().removesuffix("<P>").rstrip()


def _opening_fault(token: re.Match[str], parent: _OpenNode | None) -> str | None:
    if (token["role"] == "Root") != (parent is None):
        return "a Root inside another node; is a ')' missing?" if parent else "a node outside any Root"
    if parent and parent.is_leaf:
        return "a node inside a leaf; is a ')' missing?"
    if parent and not (token["label"] or "").strip():
        return "this node has no (rel2par ...)"
    if token["leaf"] and not _edu_text(token["text"] or ""):
        return f"leaf {token['leaf']} has no text; expected (text _!..._!)"
    if token["text"] and not token["leaf"]:
        return "a span has text, which only a leaf can have"
    return None


def _closing_fault(closed: _OpenNode) -> str | None:
    node = closed.node
    if node.end - node.start != closed.declared_size:
        return f"this span declares {closed.declared_size} EDUs but holds {node.end - node.start}"
    if not closed.is_leaf and all(child.role != "N" for child in node.children):
        return "this span has no Nucleus"
    return None


def _label_all_nuclei(node: Node) -> None:
    """In one RST-DT list, a member is labelled ``span`` where its sibling has the relation."""
    nuclei = [child for child in node.children if child.role == "N"]
    label = next((nucleus.label for nucleus in nuclei if nucleus.label != SPAN), SPAN)
    for nucleus in nuclei:
        if nucleus.label == SPAN:
            nucleus.label = label


def format_dis(document: Document) -> str:
    """One Root a tree, each numbered from 1, so that each is a whole .dis tree for other tools."""
    printed = printable_edus(document)
    texts = [re.sub(r"<P>$", "<P >", text.replace("_!", "_ !")) for text in printed]
    if texts != printed:
        warn_loss(document, "dis has no escapes, so a space was put inside '_!' or a final '<P>'")
    if any("(" in node.label or ")" in node.label for node in document.nodes() if node.label):
        warn_loss(document, "dis has no escapes, so round brackets in labels became square ones")
    lines = []
    for root in document.roots:
        open_ends: list[int] = []
        for node in root.walk():
            first, last = node.start - root.start + 1, node.end - root.start
            extent = f"(span {first} {last})" if node.children else f"(leaf {first})"
            line = f"{_indent(len(open_ends))}( {_ROLE_NAMES[node.role]} {extent}"
            if node.label:
                line += f" (rel2par {printable(node.label).replace('(', '[').replace(')', ']')})"
            if node.children:
                lines.append(line)
                open_ends.append(node.end)
                continue
            lines.append(f"{line} (text _!{texts[node.start]}_!) )")
            while open_ends and open_ends[-1] == node.end:
                open_ends.pop()
                lines.append(f"{_indent(len(open_ends))})")
    return "".join(f"{line}\n" for line in lines)


def _indent(depth: int) -> str:
    return "  " * min(depth, _MAX_INDENT)
