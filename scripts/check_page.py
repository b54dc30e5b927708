"""Drive `lmgc serve` in a real browser: python scripts/check_page.py BROWSER [--model MODEL] [--picture FILE]

It needs `pip install playwright`, and the path of a Chromium. A request to another host fails it.
"""

import argparse
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from playwright.sync_api import expect, sync_playwright

from lmgc_hf import Document

MARKUP = "We typed <img src=x onerror=alert(1)> and ${7*7} because {{7*7}} was not enough."


def check(page: Any, folder: Path, picture: str | None) -> None:
    expect.set_options(timeout=60_000)  # A busy machine is no fault of the page.
    trees = page.locator("#trees")
    page.get_by_role("button", name="Parse").click()
    expect(trees).to_contain_text("crashed")
    if picture:
        page.screenshot(path=picture, full_page=True)

    page.get_by_label("Text", exact=True).fill(MARKUP)
    page.get_by_role("button", name="Parse").click()
    expect(trees).to_contain_text("${7*7}")
    expect(trees).to_contain_text("{{7*7}}")
    expect(trees.locator("img")).to_have_count(0)
    for name in ("rs3", "json", "csv"):
        with page.expect_download() as download:
            page.get_by_role("button", name=f"Download {name}").click()
        download.value.save_as(folder / f"parse.{name}")
    assert Document.read(folder / "parse.rs3").text == Document.read(folder / "parse.json").text == MARKUP
    assert "nuclearity" in (folder / "parse.csv").read_text("utf-8")

    (folder / "café.txt").write_text("The café shut because it flooded.\r\n", "utf-16")
    page.locator("input[type=file]").set_input_files(folder / "café.txt")
    expect(trees).to_contain_text("café shut")
    page.get_by_label("Text", exact=True).fill("a " * 60_000)
    page.get_by_role("button", name="Parse").click()
    expect(trees).to_contain_text("the limit is")


def refuse(route: Any, faults: list[str]) -> None:
    faults.append(route.request.url)
    route.abort()


def main() -> None:
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("browser")
    arguments.add_argument("--model", default="fast")
    arguments.add_argument("--picture", help="save a screenshot here")
    args = arguments.parse_args()
    command = [sys.executable, "-m", "lmgc_hf", "serve", "--port", "0", "--model", args.model]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            address = next(
                found[0] for line in server.stderr or () if (found := re.search(r"http://[\d.:]+", line))
            )
            with sync_playwright() as playwright, tempfile.TemporaryDirectory() as folder:
                only_here = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
                page = playwright.chromium.launch(executable_path=args.browser, args=[only_here]).new_page()
                faults: list[str] = []
                page.on("dialog", lambda dialog: faults.append("the text ran as a script"))
                page.route(lambda url: not url.startswith(address), lambda route: refuse(route, faults))
                page.goto(address)
                check(page, Path(folder), args.picture)
        finally:
            server.terminate()
    if faults:
        sys.exit("\n".join(faults))
    print("The page works, and asked nothing of any other host.")


if __name__ == "__main__":
    main()
