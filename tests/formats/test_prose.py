import subprocess
import sys

import pytest

from lmgc_hf import Document
from lmgc_hf.errors import FormatError
from lmgc_hf.inputs.files import read_file
from lmgc_hf.models.linker.features import places_of
from lmgc_hf.pipelines.pipeline import load_pipeline
from tests.formats.made_files import docx, page, pdf, word_paragraph

MARKDOWN = """# Pumps

We **oil** them, because [they](https://example.org) wear. It is cheap.

## Before you start

- Turn off the water
  - Check the fuse

Then go on.

1. Drain the tank
2. Rinse it

| Part | Interval |
|---|---|
| Seal | One year |

> Oil is cheap.
"""
HTML = """<!doctype html><title>Site</title><style>p {color: red}</style>
<header><a href="/">Home</a></header><nav>Next page</nav><div class="menu"><a href="/a">About</a></div>
<div class="has-sidebar"><h1>Pumps<a class="headerlink" href="#p">¶</a></h1><script>var a = "<p>No."</script>
<p>We <b>oil</b> them, <del>never </del>because
  <a href="https://example.org">they</a>&nbsp;wear.<sup><a href="#n">1</a></sup> It is che&shy;ap.<!-- no -->
<h2>Before you start</h2><ul><li>Turn off the water<ul><li><p>Check the fuse</ul></ul>
<p hidden>Secret<p style="display: none">Secret<p>&nbsp;<p>Then go on.<ol><li>Drain the tank<li>Rinse it</ol>
<table><tr><th>Part<th>Interval<tr><td>Seal<td>One year</table><blockquote>Oil is cheap.</blockquote></div>
<footer>Imprint</footer>"""
CHANGED = (
    '<w:r><w:t xml:space="preserve">We oil them, </w:t></w:r>'
    "<w:del><w:r><w:delText>never</w:delText></w:r></w:del>"
    "<w:ins><w:r><w:t>because they wear. It is cheap.</w:t></w:r></w:ins>"
)
ROWS = "".join(
    f"<w:tr><w:tc>{word_paragraph(left)}</w:tc><w:tc>{word_paragraph(right)}</w:tc></w:tr>"
    for left, right in [("Part", "Interval"), ("Seal", "One year")]
)
DOCX = docx(
    word_paragraph("Pumps", "H1")
    + word_paragraph(CHANGED)
    + word_paragraph("Before you start", "H2")
    + word_paragraph("Turn off the water", numbering=1)
    + word_paragraph("Check the fuse", numbering=1, level=1)
    + word_paragraph("")
    + word_paragraph("Then go on.")
    + word_paragraph("Drain the tank", numbering=2)
    + word_paragraph("Rinse it", numbering=2)
    + f"<w:tbl>{ROWS}</w:tbl>"
    + word_paragraph("Oil is cheap.", "Quote")
)
SRT = "1\n00:00:01,000 --> 00:00:03,000\nWe shut the road\n\n"
SRT += "2\n00:00:03,000 --> 00:00:05,000\nbecause it flooded."


def read(name, content):
    return read_file(name, content.encode() if isinstance(content, str) else content)


def blocks(name, content):
    document = read(name, content)
    return [(block.kind, document.text[block.start : block.end]) for block in document.blocks]


def as_the_models_read(document):
    document = document.with_sentences()
    return [view.text for view in document.sentence_views()], places_of(document)


@pytest.mark.parametrize(("name", "content"), [("a.htm", HTML), ("page", HTML), ("a.DOCX", DOCX)], ids=len)
def test_the_models_read_the_same_article_in_every_format(name, content):
    assert as_the_models_read(read(name, content)) == as_the_models_read(Document(text=MARKDOWN))


def test_the_blocks_stay_with_a_result(tiny_model_dir, tmp_path):
    (tmp_path / "a.docx").write_bytes(DOCX)
    document = Document.read(tmp_path / "a.docx")
    parsed = Document.from_dict(load_pipeline(str(tiny_model_dir))(document))
    assert (document.id, document.edus, parsed.blocks) == ("a", [], document.blocks)
    assert parsed.chunks(60)[-1].headings == ("Pumps", "Before you start")


def test_typed_layout_and_footnotes():
    note = '<w:r><w:t>It leaks.</w:t></w:r><w:r><w:footnoteReference w:id="2"/></w:r>'
    lines = ["<w:r><w:rPr><w:b/></w:rPr><w:t>Log</w:t></w:r>", note, "• oil", "Ana: why?", "Ben: age", "```"]
    content = docx(
        "".join(map(word_paragraph, lines)), f'<w:footnote w:id="2">{word_paragraph("A note.")}</w:footnote>'
    )
    kinds, texts = zip(*blocks("a.docx", content), strict=True)
    assert kinds == ("heading", "paragraph", "list_item", "turn", "turn", "paragraph", "paragraph")
    assert texts == ("Log", "It leaks.", *lines[2:], "A note.")


def test_docx_keeps_struck_text_and_firm_hyphens_but_not_hidden_text():
    runs = "<w:r><w:rPr><w:vanish/></w:rPr><w:t>No</w:t></w:r><w:r><w:rPr><w:strike/></w:rPr>"
    runs += "<w:t>X</w:t><w:noBreakHyphen/><w:t>ray</w:t></w:r>"
    assert read("a.docx", docx(word_paragraph(runs))).text == "X-ray"


def test_rtf_keeps_struck_text_but_not_deleted_or_hidden_text():
    content = (
        r"{\rtf1\ansi\ansicpg1251{\header Page 1}{\pard\outlinelevel0 Log\par}"
        r"\pard We {\deleted never }{\v secretly }{\strike left} C:\\v. \'c4\'e0 \u20320?\par}"
    )
    assert blocks("a.rtf", content + "\r\n\0") == [("heading", "Log"), ("paragraph", "We left C:\\v. Да 你")]


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("<div>Buy now</div><h1>Log</h1><main><header>By Ana.</header></main>", "Log\n\nBy Ana."),
        ("<table><tr><td><h1>Log</h1><td>It leaks.<br><br>We left.</table>", "Log\n\nIt leaks.\n\nWe left."),
        ("<pre>if a:\n  b()</pre><pre>It is\nprose.</pre>", "```\nif a:\n  b()\n```\n\nIt is\nprose."),
        ("<ol start=4><li>Go</li><ul><li>now</ul></ol>", "4. Go\n  - now"),
        ('<meta charset="windows-1251"><p>Мы ушли рано.'.encode("cp1251"), "Мы ушли рано."),
        ('<meta charset="windows-1251"><p>Мы ушли рано.', "Мы ушли рано."),
        ('<meta charset="ISO-8859-1"><p>“Café” it is.'.encode("cp1252"), "“Café” it is."),
        ("<p>Мы ушли.".encode("utf-16"), "Мы ушли."),
        ("<script>draw()</script>", ""),
    ],
)
def test_pages(content, expected):
    assert read("a.html", content).text == expected


@pytest.mark.parametrize(
    "content",
    [
        SRT,
        "\ufeff" + SRT.replace("\n", "\r\n") + "\r\n\r\n",
        SRT.replace("\n\n", "\n").encode("utf-16"),
        SRT.replace("We shut ", r'{\an8}<i>We</i> <font color="red">shut</font>' + "\n"),
    ],
)
@pytest.mark.parametrize("name", ["a.srt", "unnamed"])
def test_a_sentence_runs_on_across_cues(name, content):
    assert blocks(name, content) == [("paragraph", "We shut the road because it flooded.")]


def vtt(*cues):
    times = "00:0{0}.000 --> 00:0{0}.900 align:start"
    return "WEBVTT\n\nNOTE not this\n\n" + "".join(
        f"cue-{index}\n{times.format(index)}\n{cue}\n\n" for index, cue in enumerate(cues) if cue
    )


@pytest.mark.parametrize(
    ("cues", "expected"),
    [
        (["<v Ana>R&amp;D shut", "<v Ana>at 5.</v>", "<v.x Ben>Why?"], ["Ana: R&D shut at 5.", "Ben: Why?"]),
        (["Ana: We shut", "Ana: at 5.", "Ben: Why?"], ["Ana: We shut at 5.", "Ben: Why?"]),
        (
            ["- Go.\n- No.", "No.", "", "", "", "Then we", "", "", "left."],
            ["Go.", "No. No.", "Then we left."],
        ),
        (
            [" \nwe<00:00.500><c> shut</c>", "we shut\n ", "we shut\nit<00:02.500><c> down</c>"],
            ["we shut it down"],
        ),
        (["路封了，", "因为发水了。"], ["路封了，因为发水了。"]),
    ],
    ids=["voices", "names", "dashes and pauses", "rolling", "Chinese"],
)
def test_turns_and_pauses_part_subtitles(cues, expected):
    assert [text for _, text in blocks("a.vtt", vtt(*cues))] == expected


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.docx", DOCX[:-200], "a.docx: is damaged"),
        ("a.docx", docx(word_paragraph("Go.") + "<w:p>"), "a.docx: is damaged.*mismatched tag"),
        ("a.docx", b"", "a.docx: is damaged"),
        ("a.docx", b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(600), "is encrypted"),
        ("a.rtf", r"{\rtf1 We left bec", "is cut short"),
        ("a.rtf", "{We left.}", "is not rtf"),
        ("a.srt", SRT.replace("00:00:05,000", "soon"), "a.srt:6: cannot read the times"),
        ("a.srt", "We left.", "has no cue"),
        ("a.vtt", "We left.", "does not begin with WEBVTT"),
        ("a.html", b"<p>\n\xe9t\xe9", "a.html:2: byte 0xE9"),
        ("a.html", "<div>" * 6000, "nested too deeply"),
        ("a.html", "<div>" * 2000, "nested too deeply"),
        ("a.txt", "<html><p>Go.", "pass --from html"),
    ],
    ids=range(13),
)
def test_a_bad_file_is_named_with_the_cause(name, content, message):
    with pytest.raises(FormatError, match=message):
        read(name, content)


@pytest.mark.parametrize("limit", ["MAX_DOCUMENT_CHARACTERS", "MAX_RECORD_CHARACTERS"])
@pytest.mark.parametrize("name", ["a.docx", "a.pdf", "a.html", "a.rtf", "a.srt"])
def test_the_limits_hold_for_what_a_file_unpacks_to(monkeypatch, name, limit):
    text = "It leaks. " * 400
    contents = {
        "a.docx": docx(word_paragraph(text)),
        "a.pdf": pdf(page((50, 50, text))),
        "a.rtf": r"{\rtf1 " + text + "}",
        "a.srt": SRT + text,
    }
    monkeypatch.setattr(f"lmgc_hf.limits.{limit}", 3000)
    with pytest.raises(FormatError, match="over the limit of 3,000"):
        read(name, contents.get(name, text))


def test_without_the_extra_the_error_gives_the_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "anydoc", None)
    with pytest.raises(FormatError, match=r'a.docx: .* pip install "lmgc-hf\[documents\]"'):
        read("a.docx", DOCX)


def test_a_folder_gives_its_prose_unless_it_has_annotated_files(tmp_path):
    for name, content in {"a.docx": DOCX, "~$a.docx": b"lock", "b.srt": SRT.encode()}.items():
        (tmp_path / name).write_bytes(content)
    assert [document.id for document in Document.read_all(tmp_path)] == ["a", "b"]
    (tmp_path / "c.edus").write_text("Go.")
    assert [document.id for document in Document.read_all(tmp_path)] == ["c"]


def test_plain_text_is_read_without_the_extras_libraries(tmp_path):
    (tmp_path / "a.txt").write_text("Go.")
    code = "import sys, lmgc_hf.inputs.files as f; f.read_file(sys.argv[1]); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code, tmp_path / "a.txt"], text=True).split()
    assert not {"anydoc", "openpyxl", "pypdfium2", "pysubs2", "selectolax", "typst", "webvtt"} & set(loaded)
