"""A Gradio page for a pipeline, and an HTTP API beside it."""

import asyncio
import socket
import threading
import warnings
from concurrent.futures import CancelledError
from functools import partial
from html import escape
from pathlib import Path
from typing import Any, cast
from weakref import WeakValueDictionary

import gradio
import uvicorn
from fastapi import FastAPI, HTTPException, Request, Response
from gradio.processing_utils import save_bytes_to_cache
from starlette.concurrency import run_in_threadpool
from starlette.middleware.body_limit import RequestBodyLimitMiddleware
from starlette.middleware.trustedhost import TrustedHostMiddleware

from lmgc_hf.document import Document
from lmgc_hf.errors import CheckpointError
from lmgc_hf.files import TextFile
from lmgc_hf.formats.pages import trees_html
from lmgc_hf.formats.recognition import check_prose, suffix_format
from lmgc_hf.formats.registry import READABLE
from lmgc_hf.integrations.request_bodies import text_and_options
from lmgc_hf.limits import MAX_FILE_BYTES
from lmgc_hf.runtime.batching import interrupted_by
from lmgc_hf.text.printing import printable

MAX_CHARACTERS = 100_000
_BYTES_A_CHARACTER = 12  # An emoji as two JSON escapes. It also leaves room for an annotated file's markup.
_DOWNLOADS = ("rs3", "json", "csv")
_DOWNLOAD_SECONDS = 3600
_MEDIA_TYPES = {"json": "application/json", "rs3": "application/xml", "csv": "text/csv", "html": "text/html"}
_CLIENT_LEFT = 499
_EXAMPLE = "The server crashed. As a result, we lost the data that we had collected."


class _Service:
    """One pipeline for all visitors, who take turns."""

    def __init__(self, parser: Any, max_characters: int) -> None:
        self.parser, self.max_characters, self.lock = parser, max_characters, threading.Lock()
        self.scopes = ["document", "sentence"] if getattr(parser.model, "linker", None) else ["sentence"]
        self.max_bytes = max_characters * _BYTES_A_CHARACTER + 4096

    def parse(self, source: str | Document, abandoned: threading.Event, **options: Any) -> Document:
        if len(text := source if isinstance(source, str) else source.text) > self.max_characters:
            raise ValueError(
                f"the text has {len(text):,} characters, and the limit is {self.max_characters:,}"
            )
        with self.lock, interrupted_by(abandoned):
            return Document.from_dict(self.parser(source, **options))


class _Page(gradio.Blocks):
    """Gradio takes its limit on uploads only from ``launch``."""

    max_bytes: int

    def launch(self, *args: Any, **kwargs: Any) -> Any:
        return super().launch(*args, **{"max_file_size": self.max_bytes, **kwargs})


def build_page(parser: Any, max_characters: int = MAX_CHARACTERS) -> gradio.Blocks:
    """The page for a pipeline. ``build_page(parser).launch()`` is a whole Hugging Face Space.

    >>> build_page(parser).analytics_enabled
    False
    """
    return _page(_Service(parser, max_characters))


def build_app(parser: Any, max_characters: int = MAX_CHARACTERS, hosts: list[str] | None = None) -> FastAPI:
    """The page at ``/``, and ``POST /parse``. With ``hosts``, a request must be addressed to one of them."""
    service, app = _Service(parser, max_characters), FastAPI(openapi_url=None)

    @app.post("/parse")
    async def parse(request: Request, to: str = "json") -> Response:
        try:
            if to not in _MEDIA_TYPES:
                raise ValueError(f"to must be one of {', '.join(_MEDIA_TYPES)}, not {to!r}")
            text, options = await text_and_options(request)
            document = await _parse_while_connected(service, request, text, options)
            doubt = parser.language_warning(text, options.get("language"))
            return Response(
                document.to_string(to), 200, {"X-Warning": doubt} if doubt else {}, _MEDIA_TYPES[to]
            )
        except CheckpointError as error:
            raise HTTPException(422, _without_details(error)) from None
        except (TypeError, ValueError, RecursionError) as error:
            raise HTTPException(422, str(error).encode(errors="replace").decode()) from None

    app.add_middleware(RequestBodyLimitMiddleware, max_body_size=service.max_bytes)
    app.add_middleware(TrustedHostMiddleware, allowed_hosts=hosts)
    # The stock theme's fonts would come from another site.
    theme = gradio.themes.Base(font=["system-ui", "sans-serif"], font_mono=["monospace"])
    options = {
        "max_file_size": service.max_bytes,
        "footer_links": [],
        "ssr_mode": False,
        "enable_monitoring": False,
    }
    return gradio.mount_gradio_app(app, _page(service), "/", theme=theme, run_history=False, **options)


def serve(app: FastAPI, listener: socket.socket) -> None:
    """Answer requests to an app of ``build_app``, until the process is told to stop."""

    class Server(uvicorn.Server):
        async def shutdown(self, sockets: Any = None) -> None:
            # An open tab holds a connection, which would be waited on for ever.
            cast(Any, app.routes[-1]).app.stop_event.set()
            await super().shutdown(sockets)

    Server(uvicorn.Config(app, log_level="warning")).run([listener])


async def _parse_while_connected(
    service: _Service, request: Request, text: str, options: dict[str, Any]
) -> Document:
    abandoned = threading.Event()

    def parse() -> Document:
        try:
            return service.parse(text, abandoned, **options)
        except CancelledError:
            raise HTTPException(_CLIENT_LEFT) from None

    # The body has been read, so the only message still to come is that the client has left.
    departure = asyncio.ensure_future(request.receive())
    departure.add_done_callback(lambda _: abandoned.set())
    try:
        return await run_in_threadpool(parse)
    finally:
        departure.cancel()


def _page(service: _Service) -> gradio.Blocks:
    waiting: WeakValueDictionary[str, threading.Event] = WeakValueDictionary()  # By the visitor's tab.

    def show(source: str | Document, scope: str, labels: str, request: gradio.Request) -> list[Any]:
        abandoned = waiting.setdefault(request.session_hash, threading.Event())
        try:
            options = {"labels": labels} | ({"scope": scope} if scope == "document" else {})
            document = service.parse(source, abandoned, **options)
            doubt = service.parser.language_warning(document.text)
            trees = (_alert(doubt) if doubt else "") + trees_html(document, width=1100)
            return [trees, *map(partial(_download, document), _DOWNLOADS, buttons)]
        except CheckpointError as error:
            return _failure(_without_details(error))
        except (ValueError, CancelledError) as error:
            return _failure(error)

    def show_file(path: str, scope: str, labels: str, request: gradio.Request) -> list[Any]:
        try:
            source = Document.read(path) if suffix_format(path) in READABLE else _prose(path)
        except ValueError as error:
            return [gradio.skip(), *_failure(str(error).replace(path, Path(path).name))]
        return [source if isinstance(source, str) else source.text, *show(source, scope, labels, request)]

    def leave(request: gradio.Request) -> None:
        if abandoned := waiting.get(request.session_hash):
            abandoned.set()

    hourly = (_DOWNLOAD_SECONDS, _DOWNLOAD_SECONDS)
    with _Page(title="RST discourse parser", analytics_enabled=False, delete_cache=hourly) as page:
        gradio.Markdown("# RST discourse parser")
        with gradio.Row():
            text = gradio.Textbox(_EXAMPLE, label="Text", lines=7, max_lines=14, scale=3)
            file = gradio.File(label="Or a text file, or an annotated one", height=200)
        with gradio.Row(equal_height=True):
            scope = gradio.Radio(service.scopes, value=service.scopes[0], label="One tree for each")
            labels = gradio.Radio(["fine", "coarse"], value="fine", label="Labels")
            button = gradio.Button("Parse", variant="primary")
        with gradio.Row():
            buttons = [gradio.DownloadButton(f"Download {name}", visible=False) for name in _DOWNLOADS]
        picture = gradio.HTML(elem_id="trees")
        button.click(show, [text, scope, labels], [picture, *buttons], api_name="parse")
        file.upload(show_file, [file, scope, labels], [text, picture, *buttons], api_name="parse_file")
        page.unload(leave)
    page.max_bytes = service.max_bytes
    return page


def _prose(path: str) -> str:
    with open(path, "rb") as binary:
        check_prose(file := TextFile(binary, path))
        return file.read(MAX_FILE_BYTES)


def _download(document: Document, format_name: str, button: gradio.DownloadButton) -> Any:
    """The file goes straight into Gradio's cache, so that no other copy of a visitor's text is left."""
    path = save_bytes_to_cache(
        document.to_string(format_name).encode(), f"parse.{format_name}", button.GRADIO_CACHE
    )
    button.temp_files.add(path)
    return gradio.update(value=path, visible=True)


def _without_details(error: CheckpointError) -> str:
    """They name the server's folders, so they go to its log."""
    warnings.warn(str(error), stacklevel=1)
    return "the server has no model for this text and these options"


def _failure(cause: object) -> list[Any]:
    return [_alert(cause), *(gradio.update(visible=False) for _ in _DOWNLOADS)]


def _alert(cause: object) -> str:
    return f'<p role="alert">{escape(printable(str(cause)))}</p>'
