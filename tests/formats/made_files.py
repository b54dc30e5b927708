"""Small docx, PDF and xlsx files, made from their parts."""

import io
import zipfile
import zlib

import openpyxl

_WORD = "http://schemas.openxmlformats.org/wordprocessingml/2006/main"
_OFFICE = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"


def word_paragraph(text, style="", numbering=0, level=0):
    """``text`` may be runs already."""
    runs = text if text.startswith("<") else f"<w:r><w:t>{text}</w:t></w:r>"
    style = style and f'<w:pStyle w:val="{style}"/>'
    item = f'<w:numPr><w:ilvl w:val="{level}"/><w:numId w:val="{numbering}"/></w:numPr>' if numbering else ""
    return f"<w:p><w:pPr>{style}{item}</w:pPr>{runs}</w:p>"


def docx(body, footnotes=""):
    """Its styles are H1, H2 and Quote. The numbering 1 has bullets, and 2 numbers."""
    names = {"H1": "heading 1", "H2": "heading 2", "Quote": "Quote"}
    style = '<w:style w:type="paragraph" w:styleId="{}"><w:name w:val="{}"/></w:style>'
    level = '<w:lvl w:ilvl="{}"><w:start w:val="1"/><w:numFmt w:val="{}"/><w:lvlText w:val="{}"/></w:lvl>'
    lists = {1: level.format(0, "bullet", "•") + level.format(1, "bullet", "•")}
    lists[2] = level.format(0, "decimal", "%1.")
    numbering = [f'<w:abstractNum w:abstractNumId="{n}">{each}</w:abstractNum>' for n, each in lists.items()]
    numbering += [f'<w:num w:numId="{n}"><w:abstractNumId w:val="{n}"/></w:num>' for n in lists]
    parts = {
        "document": f"<w:body>{body}</w:body>",
        "styles": "".join(style.format(*pair) for pair in names.items()),
        "numbering": "".join(numbering),
        "footnotes": footnotes,
    }
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("_rels/.rels", _links({"officeDocument": "word/document"}))
        archive.writestr("word/_rels/document.xml.rels", _links({name: name for name in list(parts)[1:]}))
        for name, content in parts.items():
            archive.writestr(f"word/{name}.xml", f'<w:{name} xmlns:w="{_WORD}">{content}</w:{name}>')
    return data.getvalue()


def _links(targets):
    links = (f'<Relationship Id="{a}" Type="{_OFFICE}/{a}" Target="{b}.xml"/>' for a, b in targets.items())
    space = "http://schemas.openxmlformats.org/package/2006/relationships"
    return f'<Relationships xmlns="{space}">{"".join(links)}</Relationships>'


SCAN = b"612 0 0 792 0 0 cm BI /W 1 /H 1 /BPC 8 /CS /G ID \x80 EI"


def page(*lines):
    """Draws each ``(x, y, text)`` or ``(x, y, text, size)`` in this order. y grows downwards."""
    return "\n".join(
        f"BT /F {size[0] if size else 10} Tf {x} {792 - y} Td ({text}) Tj ET" for x, y, text, *size in lines
    ).encode("cp1252")


def pdf(*pages, trailer=b""):
    """PDFium finds the objects without a table of their offsets."""
    font = b"/Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica/Encoding/WinAnsiEncoding>>>>"
    kids = b" ".join(b"%d 0 R" % (3 + 2 * index) for index in range(len(pages)))
    objects = [b"<</Type/Catalog/Pages 2 0 R>>", b"<</Type/Pages/Kids[%b]/Count %d>>" % (kids, len(pages))]
    for content in map(zlib.compress, pages):
        about = b"/Type/Page/Parent 2 0 R/MediaBox[0 0 612 792]/Resources<<%b>>" % font
        objects.append(b"<<%b/Contents %d 0 R>>" % (about, len(objects) + 2))
        objects.append(b"<</Filter/FlateDecode/Length %d>>\nstream\n%b\nendstream" % (len(content), content))
    body = b"".join(b"%d 0 obj\n%b\nendobj\n" % each for each in enumerate(objects, start=1))
    return b"%PDF-1.4\n" + body + b"trailer\n<</Root 1 0 R" + trailer + b">>\n%%EOF\n"


def xlsx(**sheets):
    book, data = openpyxl.Workbook(), io.BytesIO()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(data)
    return data.getvalue()
