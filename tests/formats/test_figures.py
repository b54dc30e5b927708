import io
from functools import partial

import pypdfium2
import pytest
import typst
from PIL import Image

from lmgc_hf import Document
from lmgc_hf.formats.figures import drawn
from lmgc_hf.formats.registry import render_bytes


def chain(*texts):
    """Each EDU is the cause of all that follow it."""
    edus, start = [], 0
    for text in texts:
        edus.append({"start": start, "end": start + len(text)})
        start += len(text) + 1
    relations = [
        {"left": [at - 1, at], "right": [at, len(texts)], "nuclearity": "SN", "label": "cause"}
        for at in range(1, len(texts))
    ]
    return Document.from_dict({"text": " ".join(texts), "edus": edus, "relations": relations})


def words(pdf):
    return pypdfium2.PdfDocument(pdf)[0].get_textpage().get_text_range().split()


@pytest.fixture(autouse=True)
def only_typsts_own_fonts(monkeypatch):
    monkeypatch.setattr(typst, "compile", partial(typst.compile, ignore_system_fonts=True))


def test_a_pdf_has_the_users_text_as_text(tmp_path):
    chain("Шёл дождь,", '#panic("<b>")').write(tmp_path / "a.pdf")
    assert {"Шёл", "дождь,", '#panic("<b>")', "cause"} <= set(words((tmp_path / "a.pdf").read_bytes()))


def test_a_png_is_the_diagram_at_300_dots_an_inch():
    document = chain("It rained,", "so we left.")
    picture = Image.open(io.BytesIO(render_bytes(document, "png")))
    width = int(document.to_string("svg").split('width="')[1].partition('"')[0])
    assert picture.width == pytest.approx(width * 300 / 96, abs=1)
    assert {(255, 255, 255), (0xB3, 0x26, 0x1E)} <= {
        rgb for _, rgb in picture.convert("RGB").getcolors(10**6)
    }


def test_a_node_is_drawn_by_itself_with_its_own_numbers():
    node = chain("Snow", "fell", "twice").roots[0].children[1]
    assert set(words(render_bytes(node, "pdf"))) == {"2–3", "2", "3", "fell", "twice", "cause"}
    with pytest.raises(ValueError, match="a node is written as svg, png or pdf"):
        render_bytes(node, "rs3")


@pytest.mark.parametrize("suffix", ["png", "pdf"])
@pytest.mark.parametrize(("text", "font"), [("下雨了", "Noto Sans CJK"), ("ฝนตก", "Noto Sans Thai")])
def test_a_missing_font_is_named_and_nothing_is_written(tmp_path, text, font, suffix):
    with pytest.raises(ValueError, match=f"no font on this machine has .* {font}"):
        chain(text, "so we left.").write(tmp_path / f"a.{suffix}")
    assert not list(tmp_path.iterdir())


def test_a_huge_picture_fits_a_pdf_page_and_is_refused_as_png():
    svg = '<svg xmlns="http://www.w3.org/2000/svg" width="1000" height="100000"></svg>'
    assert pypdfium2.PdfDocument(drawn(svg, "pdf"))[0].get_size() == pytest.approx((144, 14_400))
    with pytest.raises(ValueError, match="too large for PNG"):
        drawn(svg, "png")


def test_a_picture_is_no_string():
    with pytest.raises(ValueError, match="png is not text"):
        chain("Go.").to_string("png")


def test_a_node_writes_itself_and_shows_in_a_notebook(tmp_path):
    node = chain("Snow", "fell", "<twice>").roots[0].children[1]
    node.write(tmp_path / "a.pdf")
    assert "<twice>" in words((tmp_path / "a.pdf").read_bytes())
    assert "&lt;twice&gt;" in node._repr_html_() and "Snow" not in node._repr_html_()


def test_the_stop_of_an_arabic_sentence_stands_on_its_left():
    page = pypdfium2.PdfDocument(render_bytes(chain("غادرنا."), "pdf"))[0].get_textpage()
    left_of = {page.get_text_range(at, 1): page.get_charbox(at)[0] for at in range(page.count_chars())}
    assert left_of["."] < left_of["د"]
