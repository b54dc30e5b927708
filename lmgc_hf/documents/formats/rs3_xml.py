"""The elements of an rs3 or rs4 file, with their lines. Entities are never expanded."""

import re
import warnings
from dataclasses import dataclass, field
from xml.parsers import expat

from lmgc_hf.errors import FormatError, located
from lmgc_hf.files import StrPath, TextFile, count_line_ends, find_encoding, read_bytes
from lmgc_hf.limits import MAX_XML_DEPTH

_DECLARED_ENCODING = re.compile(r"""<(?:\?xml[^<>]*encoding|encoding\s+name)\s*=\s*["']([\w-]+)["']""")
_XML_DECLARATION = re.compile(r"\A(\s*)<\?xml\s[^<>\r\n]*\?>")
# Windows writes its curly quotes under these names too.
_WESTERN = re.compile(r"(?i)(us-)?ascii|iso-?8859-1|latin-?1")
# The group is a section in which & is text already.
_BARE_AMPERSAND = re.compile(
    r"(<!\[CDATA\[.*?(?:\]\]>|\Z)|<!--.*?(?:-->|\Z))|&(?!#\d+;|#x[\da-fA-F]+;|(?:amp|lt|gt|quot|apos);)",
    re.DOTALL,
)


@dataclass(eq=False)
class Element:
    """An XML element, and the lines that it starts and ends on."""

    tag: str
    attributes: dict[str, str]
    line: int
    last_line: int = 0
    text_parts: list[str] = field(default_factory=list)

    def get(self, name: str) -> str:
        return self.attributes.get(name, "").strip()


def read_elements(text: str, source: StrPath) -> list[Element]:
    """All elements in file order. A segment has the text of everything inside it."""
    parser = expat.ParserCreate()
    parser.buffer_text = True
    elements: list[Element] = []
    open_elements: list[Element] = []

    def error(cause: str) -> FormatError:
        return FormatError(source, parser.CurrentLineNumber, cause)

    def start(tag: str, attributes: dict[str, str]) -> None:
        element = Element(tag.rpartition(":")[2], attributes, parser.CurrentLineNumber)
        if not elements and element.tag != "rst":
            raise error(f"not an rs3 file: expected <rst>, found <{tag}>")
        if len(open_elements) == MAX_XML_DEPTH:
            raise error(f"elements nest deeper than the limit of {MAX_XML_DEPTH}")
        elements.append(element)
        open_elements.append(element)

    def characters(text: str) -> None:
        segment = next((element for element in reversed(open_elements) if element.tag == "segment"), None)
        if segment:
            segment.text_parts.append(text)
        elif open_elements[-1].tag in ("body", "group") and text.strip():
            raise error(f"the text {text.strip()[:40]!r} is outside any <segment>")

    def end(_: str) -> None:
        open_elements.pop().last_line = parser.CurrentLineNumber

    def refuse_entity(name: str, *_: object) -> None:
        raise error(f"the XML entity {name!r} is not expanded; write its text in its place")

    parser.StartElementHandler = start
    parser.EndElementHandler = end
    parser.CharacterDataHandler = characters
    parser.EntityDeclHandler = refuse_entity
    parser.SkippedEntityHandler = refuse_entity
    try:
        parser.Parse(_XML_DECLARATION.sub(r"\1", _escape_bare_ampersands(text, source)), True)
    except expat.ExpatError as fault:
        cause = f"not well-formed XML at column {fault.offset + 1}: {expat.ErrorString(fault.code)}"
        if fault.code == expat.errors.codes[expat.errors.XML_ERROR_INVALID_TOKEN]:
            cause = f"not XML at column {fault.offset + 1}: a bare <, or a control character"
        raise FormatError(source, fault.lineno, cause) from None
    return elements


def in_declared_encoding(file: TextFile) -> TextFile:
    """The declaration holds unless the file is Unicode, since editors convert a file and leave it."""
    declared = _DECLARED_ENCODING.search(file.opening())
    if not declared or file.is_encoding_given or declared[1].lower().startswith(("utf", "unicode")):
        return file
    data = read_bytes(file.file, file.source)
    name = "cp1252" if _WESTERN.fullmatch(declared[1]) else declared[1]
    with located(file.source):
        return TextFile.of_bytes(data, file.source, find_encoding(data, name))


def _escape_bare_ampersands(text: str, source: StrPath) -> str:
    """People who edit a file by hand leave them unescaped."""
    if "&" not in text or "<!DOCTYPE" in text:  # With a DTD, & may begin an entity of the file's own.
        return text
    escaped = _BARE_AMPERSAND.sub(lambda found: found[1] or "&amp;", text)
    if len(escaped) > len(text):
        first = next(found for found in _BARE_AMPERSAND.finditer(text) if not found[1])
        line = count_line_ends(text[: first.start()]) + 1
        warnings.warn(f"{source}:{line}: a bare & is not XML, and was read as text", stacklevel=2)
    return escaped
