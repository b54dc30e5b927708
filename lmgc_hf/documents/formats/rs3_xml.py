"""The elements of an rs3 or rs4 file, with their lines. Entities are never expanded."""

import re
from contextlib import suppress
from dataclasses import dataclass, field
from xml.parsers import expat

from lmgc_hf.errors import FormatError
from lmgc_hf.files import StrPath, decode_text
from lmgc_hf.limits import MAX_XML_DEPTH

_DECLARED_ENCODING = re.compile(rb"""<(?:\?xml[^<>]*encoding|encoding\s+name)\s*=\s*["']([\w-]+)["']""")
_XML_DECLARATION = re.compile(r"\A(\s*)<\?xml\s[^<>\r\n]*\?>")
# Editors convert a file and leave its declaration, so the bytes alone decide among these.
_DETECTED = re.compile(r"(?i)utf.*|(us-)?ascii|iso-?8859-1|latin-?1|(windows-|cp)1252")


@dataclass(eq=False)
class Element:
    """An XML element, and the line that it starts on."""

    tag: str
    attributes: dict[str, str]
    line: int
    text_parts: list[str] = field(default_factory=list)

    def get(self, name: str) -> str:
        return self.attributes.get(name, "").strip()


def read_elements(data: bytes, source: StrPath) -> list[Element]:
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

    def refuse_entity(name: str, *_: object) -> None:
        raise error(f"the XML entity {name!r} is not expanded; write its text in its place")

    parser.StartElementHandler = start
    parser.EndElementHandler = lambda _: open_elements.pop()
    parser.CharacterDataHandler = characters
    parser.EntityDeclHandler = refuse_entity
    parser.SkippedEntityHandler = refuse_entity
    try:
        parser.Parse(_XML_DECLARATION.sub(r"\1", _decode(data, source)), True)
    except expat.ExpatError as fault:
        cause = f"not well-formed XML at column {fault.offset + 1}: {expat.ErrorString(fault.code)}"
        if fault.code == expat.errors.codes[expat.errors.XML_ERROR_INVALID_TOKEN]:
            cause = f"not XML at column {fault.offset + 1}: a bare & or <, or a control character"
        raise FormatError(source, fault.lineno, cause) from None
    return elements


def _decode(data: bytes, source: StrPath) -> str:
    declared = _DECLARED_ENCODING.search(data, 0, 4096)
    if declared and not _DETECTED.fullmatch(encoding := declared[1].decode()):
        with suppress(UnicodeDecodeError):
            return data.decode("utf-8-sig")
        try:
            return data.decode(encoding)
        except (LookupError, UnicodeError):
            raise FormatError(source, 1, f"cannot be read as {encoding}; save it as UTF-8") from None
    return decode_text(data, source)
