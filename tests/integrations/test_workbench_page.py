"""The page in a real browser."""

import re

import pytest
from playwright.sync_api import expect

from lmgc_hf import Document
from lmgc_hf.formats.registry import render_bytes
from lmgc_hf.integrations.serve import build_page
from tests.document.examples import rain, shape
from tests.integrations.workbench_files import RS4, long_document

pytestmark = [pytest.mark.slow, pytest.mark.browser]

TEXT = "We left early because they waited. The cook stayed home."
LABELS = ["reason", "upshot", "row", "row"]
DROP = """files => {
    const dataTransfer = new DataTransfer();
    for (const [name, bytes] of files) dataTransfer.items.add(new File([new Uint8Array(bytes)], name));
    document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true, cancelable: true }));
}"""
# The smallest visible letters, and the lowest contrast by WCAG's formula against the opaque background.
LEGIBILITY = """() => {
    const light = (colour) => colour.match(/[\\d.]+/g).slice(0, 3)
        .map((c) => ((c / 255 + 0.055) / 1.055) ** 2.4)
        .reduce((sum, c, i) => sum + c * [0.2126, 0.7152, 0.0722][i], 0.05);
    const behind = (it) =>
        getComputedStyle(it).backgroundColor.match(/^rgb\\(.*/)?.[0] ?? behind(it.parentNode);
    const shown = [...document.querySelectorAll("body *")]
        .filter((it) => it.checkVisibility() && [...it.childNodes].some((child) => child.data?.trim()));
    const ratios = shown.map((it) => light(getComputedStyle(it).color) / light(behind(it)));
    return [
        Math.min(...shown.map((it) => parseFloat(getComputedStyle(it).fontSize))) * visualViewport.scale,
        Math.min(...ratios.map((ratio) => Math.max(ratio, 1 / ratio))),
    ];
}"""


def drop(page, **files):
    """An underscore in a name stands for the dot."""
    data = (each if isinstance(each, bytes) else each.encode() for each in files.values())
    page.evaluate(
        DROP,
        [[name.replace("_", "."), list(each)] for name, each in zip(files, data, strict=True)],
    )


def told(page, words):
    expect(page.get_by_role("status")).to_contain_text(words)


def parse(page, text=TEXT):
    page.get_by_label("Text", exact=True).fill(text)
    page.get_by_role("button", name="Parse", exact=True).click()
    told(page, "Parsed")


def click(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def labels(page):
    return page.locator("#rows .own .chip span")


def rows(page):
    return page.locator("#rows .words")


def keys(page, *pressed):
    for key in pressed:
        page.keyboard.press(key)


def download(page, folder, name="json"):
    click(page, "Download ▾")
    with page.expect_download() as started:
        page.locator("#downloads").get_by_text(name, exact=True).click()
    started.value.save_as(path := folder / started.value.suggested_filename)
    return path


def stored(page):
    """The list of documents, whose reading waits for every save before it."""
    click(page, "Documents")
    return page.locator("#stored span")


@pytest.fixture
def page(visit):
    return visit()


@pytest.fixture
def annotated(page):
    drop(page, harbour_rs4=RS4)
    told(page, "Opened harbour.rs4 as it is annotated")
    return page


def test_a_text_stays_text_and_its_downloads_match_the_screen(page, tiny_parser, tmp_path):
    text = "We typed 🚢 <img src=x onerror=alert(1)> because {{7*7}} was not enough. They waited."
    parse(page, text)
    expected = tiny_parser.parse(text, scope="document")
    expect(rows(page)).to_have_text([edu.text for edu in expected.edus])
    expect(page.locator("#bench img")).to_have_count(0)
    expect(page.locator("#rows .central")).to_contain_text(expected.central_edus()[0].text)
    page.get_by_label("Name of the document").fill("Mein Café")
    page.keyboard.press("Enter")
    for name in ("json", "rs3"):
        path = download(page, tmp_path, name)
        assert (path.name, Document.read(path).id) == (f"Mein Café.{name}", "Mein Café")
        assert Document.read(path).relations() == expected.relations()
    assert '"Mein Café",' in download(page, tmp_path, "csv").read_text("utf-8")


def test_an_annotated_file_opens_as_annotated_and_comes_back_whole(annotated, tmp_path):
    expect(labels(annotated)).to_have_text(LABELS)
    expect(annotated.locator("#text mark.marker")).to_have_text("because")
    labels(annotated).nth(3).click()
    expect(annotated.locator("#inspector .card b")).to_have_text(["Nucleus"] * 3)
    expect(annotated.locator("#text .role-N")).to_have_count(3)
    annotated.locator("#text .edu").nth(4).click()
    expect(annotated.locator("#rows .selected")).to_contain_text("sold the boat")
    expect(annotated.locator("#inspector")).to_contain_text("aside of")
    (tmp_path / "original.rs4").write_text(RS4, "utf-8")
    before, after = (
        Document.read(tmp_path / "original.rs4"),
        Document.read(download(annotated, tmp_path, "rs4")),
    )
    assert (shape(after), after.secondary_edges) == (shape(before), before.secondary_edges)
    assert [each.signals for each in after.relations()] == [each.signals for each in before.relations()]


def test_it_can_be_set_beside_the_parser_s_tree_or_parsed_anew(annotated):
    click(annotated, "Compare")
    expect(annotated.locator("#agreement")).to_contain_text("Of your 4 relations, the parser has 0")
    expect(annotated.locator("#rows .differs")).to_have_count(8)
    theirs = annotated.locator("#rows .rival .chip span")
    parsers = theirs.all_text_contents()
    theirs.first.click()
    click(annotated, "Take this relation")
    told(annotated, f"Took the parser's {parsers[0]}")
    expect(annotated.locator("#inspector .title")).to_contain_text(parsers[0])
    click(annotated, "Parser ▾")
    click(annotated, "Over the same EDUs")
    expect(labels(annotated)).to_have_text(parsers)
    keys(annotated, "Control+z", "Control+z")
    expect(labels(annotated)).to_have_text(LABELS)


def test_correcting_with_the_mouse(annotated, tmp_path):
    page = annotated
    labels(page).first.click()
    click(page, "S → N")
    told(page, "Made EDUs 1–2 SN. 1 relation changed.")
    expect(page.locator("#rows .chip.changed")).to_have_text("↓reason✓")
    page.locator("#inspector .title").click()
    page.get_by_role("option", name="aside").click()
    expect(labels(page)).to_have_text(["aside", *LABELS[1:]])

    rows(page).nth(4).click()
    click(page, "Split before sold")
    expect(rows(page).last).to_have_text("sold the boat .")
    click(page, "Accept")
    expect(page.locator("#rows .chip.checked")).to_have_count(5)
    rows(page).nth(2).click()
    rows(page).nth(3).click(modifiers=["Shift"])
    click(page, "Make it one unit")
    expect(page.get_by_role("alert")).to_contain_text("This overruled 2 checked relations")
    rows(page).first.click()
    click(page, "Join to next")
    expect(rows(page).first).to_have_text("We left 🚢 early because it rained .")
    nodes = {(node.start, node.end) for node in Document.read(download(page, tmp_path)).nodes()}
    assert nodes >= {(0, 5), (1, 5), (1, 3), (3, 5)}

    for _ in range(6):
        click(page, "Undo")
    expect(labels(page)).to_have_text(LABELS)
    expect(page.get_by_role("button", name="Undo")).to_be_disabled()
    click(page, "Redo")
    told(page, "Redone: Made EDUs 1–2 SN")


def test_correcting_with_the_keyboard_and_ahead_of_the_server(annotated, workbench, tmp_path):
    page = annotated
    workbench.gate.clear()
    keys(page, "ArrowDown", "ArrowLeft", "l", *"asi", "Enter", "2")
    workbench.gate.set()
    expect(page.locator("#rows .chip").first).to_have_text("↓aside✓")
    keys(page, "ArrowLeft", "d", "ArrowDown", "Enter")
    told(page, "Divided EDUs 1–5 before 4")
    expect(page.locator("#inspector")).to_contain_text("Its label is still the parser's")
    keys(page, "a")
    told(page, "Accepted EDUs 1–5")
    keys(page, "Escape", "ArrowUp", "s", "ArrowRight", "ArrowRight", "Enter")
    expect(rows(page).last).to_have_text("sold the boat .")
    keys(page, "Escape", "ArrowUp", "Shift+J")
    told(page, "Joined EDUs 5 and 6")
    keys(page, "Escape", "n", "a")
    told(page, "Accepted EDUs 1–3")
    relations = Document.read(download(page, tmp_path)).relations()
    assert {(each.start, each.split, each.end) for each in relations if each.checked} == {
        (0, 3, 5),
        (0, 2, 3),
        (0, 1, 2),
        (3, 4, 5),
    }


def test_a_relation_can_be_left_to_the_parser_and_a_list_be_made_flat(annotated, tmp_path):
    page = annotated
    labels(page).last.click()
    click(page, "Leave to the parser")
    expect(page.locator("#rows .chip.checked")).to_have_count(3)
    keys(page, "l", *"row", "Enter")
    told(page, "Labelled EDUs 4–5 row")
    expect(page.locator("#inspector .card")).to_have_count(2)
    click(page, "Merge with the list above")
    expect(page.locator("#inspector .card")).to_have_count(3)
    keys(page, "l", *"Reihe", "ArrowDown", "Enter")
    expect(labels(page)).to_have_text([*LABELS[:2], "Reihe", "Reihe"])
    assert shape(Document.read(download(page, tmp_path, "rs3")))[-1] == (4, 5, "N", "Reihe")


def test_no_tree_or_download_outlives_a_change_of_the_text_or_an_option(annotated):
    page = annotated
    click(page, "Edit text")
    expect(page.locator("#tree")).to_be_hidden()
    expect(page.get_by_role("button", name="Download")).to_be_disabled()
    parse(
        page, page.get_by_label("Text", exact=True).input_value().replace("pilot", "farmer") + " They left."
    )
    expect(rows(page).nth(3)).to_have_text("the farmer waited")
    expect(page.locator("#rows .chip.checked span")).to_have_text(LABELS)
    expect(labels(page)).to_have_count(5)
    click(page, "Parser ▾")
    page.get_by_label("sentence").check()
    expect(labels(page)).to_have_text(LABELS)


def test_a_second_parse_and_a_second_file_are_not_ignored(page, workbench):
    workbench.gate.clear()
    workbench.parsing.clear()
    click(page, "Parse")
    assert workbench.parsing.wait(30)
    page.get_by_label("Text", exact=True).fill("They waited.")
    click(page, "Parse")
    workbench.gate.set()
    expect(rows(page)).to_have_text(["They waited."])

    workbench.gate.clear()
    drop(page, one_txt="The café shut.\r\n".encode("utf-16"))
    drop(page, two_txt="We left.", broken_rs3="<rst><body>")
    workbench.gate.set()
    expect(page.get_by_role("alert")).to_contain_text("broken.rs3:1: ")
    expect(rows(page)).to_have_text(["We left."])
    expect(stored(page)).to_have_text(["two", "one", "They waited"])
    page.locator("#stored").get_by_text("one", exact=True).click()
    expect(page.locator("#text")).to_have_text("The café shut.")


def test_documents_are_read_for_their_prose(page):
    files = {
        "a_html": "<html><script>go()</script><h1>Rain</h1><p>We <b>left</b>.</p></html>",
        "b_rtf": r"{\rtf1\ansi They {\b waited}.\par}",
        "c_pdf": render_bytes(rain(), "pdf"),
    }
    for (name, data), words in zip(files.items(), ("We left.", "They waited.", "rained."), strict=True):
        drop(page, **{name: data})
        told(page, f"Parsed {name.replace('_', '.')}")
        expect(page.locator("#text")).to_contain_text(words)
        expect(page.locator("#text")).not_to_contain_text(re.compile(r"[<\\%]|go\("))


def test_a_text_over_the_limit_is_refused_and_stays(page):
    page.get_by_label("Text", exact=True).fill("a " * 10_001)
    click(page, "Parse")
    expect(page.get_by_role("alert")).to_contain_text("20,002 characters, and the limit is 20,000")
    page.reload()
    expect(page.get_by_label("Text", exact=True)).to_have_value("a " * 10_001)


def test_work_outlasts_a_reload_and_a_restart_and_is_one_visitor_s_alone(annotated, workbench, visit):
    page = annotated
    labels(page).first.click()
    keys(page, "2")
    told(page, "Made EDUs 1–2 SN")
    workbench.stop()
    keys(page, "1")
    expect(page.get_by_role("alert")).to_contain_text("The server does not answer")
    workbench.start()
    page.reload()
    expect(page.locator("#rows .chip").first).to_have_text("↓reason✓")
    rows(page).nth(3).click()
    keys(page, "j")
    told(page, "Joined EDUs 4 and 5")
    keys(page, "Control+z", "Control+z")
    expect(page.locator("#rows .chip")).to_have_text(["↑reason✓", "↑upshot✓", "+row✓", "+row✓"])

    stranger = visit()
    stranger.goto("about:blank")
    stranger.goto(page.url)
    expect(stranger.get_by_label("Text", exact=True)).to_have_value(re.compile("^The server crashed"))
    expect(stored(stranger)).to_have_count(0)


def test_a_second_tab_follows_and_one_that_missed_a_change_makes_a_copy(annotated):
    first, second = annotated, annotated.context.new_page()
    second.goto(first.url)
    labels(second).first.click()
    keys(second, "2")
    expect(first.locator("#rows .chip").first).to_have_text("↓reason✓")

    # As a tab that the browser has put to sleep.
    first.evaluate("import('./workbench/static/store.js').then((it) => it.otherTabs.onmessage = null)")
    keys(second, "l", *"aside", "Enter")
    told(second, "Labelled")
    expect(stored(second)).to_have_text(["harbour"])
    labels(first).last.click()
    keys(first, "l", *"series", "Enter")
    expect(first.get_by_label("Name of the document")).to_have_value("harbour (copy)")
    for page, expected in ((first, [*LABELS[:2], "series", "series"]), (second, ["aside", *LABELS[1:]])):
        page.reload()
        expect(labels(page)).to_have_text(expected)

    second.once("dialog", lambda dialog: dialog.accept())
    names = stored(second)
    click(second, "Delete harbour")
    expect(names).to_have_text(["harbour (copy)"])


def test_a_long_document_fits_a_screen_and_anything_in_it_can_be_found(page, tmp_path):
    long_document().write(tmp_path / "long.json")
    page.locator("input[type=file]").set_input_files(tmp_path / "long.json")
    expect(rows(page)).to_have_count(16)
    assert page.evaluate("tree.scrollHeight / tree.clientHeight") < 2
    expect(page.locator("#rows .chip.doubtful")).to_have_count(15)
    expect(page.locator("#rows .chip").first).to_have_css("border-style", "dashed")
    click(page, "Contents")
    expect(page.locator("#entries .entry")).to_have_count(12)
    keys(page, "/", *"door 77 ", "Enter")
    expect(page.locator("#rows .selected")).to_be_in_viewport()
    expect(page.locator("#rows .selected")).to_contain_text("door 77 of")
    expect(page.locator("#rows .chip", has_text="causal-cause").first).to_have_css("border-style", "solid")

    click(page, "Relate to…")
    rows(page).first.click()
    expect(page.locator("#inspector .answer")).to_contain_text("EDUs 101–200 are a satellite of EDUs 1–100")
    keys(page, "f")
    expect(rows(page)).to_have_count(1)
    click(page, "Sentences")
    expect(rows(page)).to_have_count(100)
    click(page, "Key")
    expect(page.locator("#key article", has_text="The match was")).to_contain_text("Signals: because")

    page.locator("#rows .opener").first.click()
    labels(page).first.click()
    keys(page, "g")
    expect(page.locator("#diagram img")).not_to_have_js_property("naturalWidth", 0)
    for name, opening in (("PNG", b"\x89PNG"), ("PDF", b"%PDF"), ("SVG", b"<svg")):
        with page.expect_download() as started:
            click(page, f"Download {name}")
        assert started.value.suggested_filename == f"long 1-2.{name.lower()}"
        assert (content := started.value.path().read_bytes()).startswith(opening)
    assert content.count(b'class="edu"') == 2


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_it_is_legible_on_a_phone(visit, scheme):
    page = visit(viewport={"width": 375, "height": 700}, is_mobile=True, has_touch=True, color_scheme=scheme)
    drop(page, harbour_rs4=RS4)
    labels(page).first.tap()
    expect(page.locator("#inspector .title")).to_be_in_viewport()
    for tab in ("Tree", "Text", "Contents", "Key"):
        click(page, tab)
        smallest, contrast = page.evaluate(LEGIBILITY)
        assert smallest >= 11 and contrast >= 4.5, tab
        assert page.evaluate("document.documentElement.scrollWidth") == 375


def test_a_space_shows_the_same_page(visit, tiny_parser):
    space = build_page(tiny_parser)
    _, url, _ = space.launch(server_name="127.0.0.1", prevent_thread_lock=True, quiet=True)
    try:
        page = visit(url)
        parse(page)
        expect(page.locator("#text")).to_have_text(TEXT)
    finally:
        space.close()
