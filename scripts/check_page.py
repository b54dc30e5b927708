"""Try `lmgc serve` in a real browser: python scripts/check_page.py BROWSER [--model MODEL] [--picture FILE]

It parses a text, corrects one relation, and takes the manual's screenshot. It needs `pip install playwright`,
and the path of a Chromium, or "" for Playwright's own. A request to another host fails it.
"""

import argparse
import re
import subprocess
import sys
from typing import Any

from playwright.sync_api import expect, sync_playwright

TEXT = """Why the harbour bridge stays shut

The harbour bridge will stay shut until May. Engineers said on Monday that the storm had loosened the cables \
which hold the deck. Although the towers are sound, every cable must be replaced.

As a result, thousands of commuters have lost their shortest way to work. The council has hired two ferries \
to carry them across. If the weather allows, the boats will leave every ten minutes.

Shopkeepers on the north bank are worried, because few people now walk past their doors."""


def check(page: Any, picture: str | None) -> None:
    expect.set_options(timeout=120_000)  # A busy machine is no fault of the page.
    page.get_by_label("Text", exact=True).fill(TEXT)
    page.get_by_role("button", name="Parse", exact=True).click()
    page.locator("#rows .chip").first.click()
    page.keyboard.press("a")
    expect(page.locator("#rows .chip.checked")).to_have_count(1)
    page.locator(".row", has_text="Shopkeepers").locator(".chip").click()
    page.keyboard.type("lresult\n")
    expect(page.locator(".row", has_text="Shopkeepers").locator(".checked")).to_contain_text("causal-result")
    page.locator(".row", has_text="Although").locator(".chip").click()
    page.mouse.move(0, 0)
    if picture:
        page.screenshot(path=picture)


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
            with sync_playwright() as playwright:
                only_here = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
                browser = playwright.chromium.launch(executable_path=args.browser or None, args=[only_here])
                page = browser.new_page(viewport={"width": 1400, "height": 720}, device_scale_factor=1.5)
                faults: list[str] = []
                page.on("pageerror", lambda error: faults.append(str(error)))
                page.route(lambda url: not url.startswith(address), lambda route: refuse(route, faults))
                page.goto(address)
                page.wait_for_url("**/#*")
                check(page, args.picture)
        finally:
            server.terminate()
    if faults:
        sys.exit("\n".join(faults))
    print("The page works, and asked nothing of any other host.")


if __name__ == "__main__":
    main()
