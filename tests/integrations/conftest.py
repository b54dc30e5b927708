"""A server on loopback, and a browser that can reach nothing else."""

import shutil
import socket
import threading

import pytest


class Server:
    """The app in a thread. Clearing ``gate`` holds up each parse; ``parsing`` tells that one began."""

    def __init__(self, parser):
        self.parser, self.port = parser, 0
        self.gate, self.parsing = threading.Event(), threading.Event()
        self.gate.set()

    def __getattr__(self, name):
        return getattr(self.parser, name)

    def parse(self, *arguments, **options):
        self.parsing.set()
        assert self.gate.wait(60)
        return self.parser.parse(*arguments, **options)

    def start(self):
        import uvicorn

        from lmgc_hf.integrations.serve import build_app

        listener = socket.create_server(("127.0.0.1", self.port))
        self.port = listener.getsockname()[1]
        self.url = f"http://127.0.0.1:{self.port}/"
        self._server = uvicorn.Server(uvicorn.Config(build_app(self, 20_000), log_level="warning"))
        self._thread = threading.Thread(target=self._server.run, args=([listener],))
        self._thread.start()

    def stop(self):
        self.gate.set()
        self._server.should_exit = True
        self._thread.join()


@pytest.fixture(scope="module")
def workbench(tiny_parser):
    server = Server(tiny_parser)
    server.start()
    yield server
    server.stop()


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=30_000)  # A busy machine is no fault of the page.
    with sync_playwright() as playwright:
        only_here = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=[only_here])


@pytest.fixture
def visit(browser, workbench):
    """Opens the page as a new visitor. A script's error, or a request to another site, fails the test."""
    contexts, faults = [], []

    def visit(url=None, **options):
        url = url or workbench.url
        contexts.append(
            context := browser.new_context(**{"viewport": {"width": 1400, "height": 800}, **options})
        )
        context.on("weberror", lambda error: faults.append(error.error.stack))
        context.on("request", lambda request: url in request.url or faults.append(request.url))
        context.on(
            "console", lambda message: "Content Security" in message.text and faults.append(message.text)
        )
        page = context.new_page()
        page.goto(url)
        page.wait_for_url("**/#*")
        return page

    yield visit
    workbench.gate.set()
    for context in contexts:
        context.close()
    assert faults == []
