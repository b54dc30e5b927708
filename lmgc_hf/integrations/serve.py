"""A Gradio page for a pipeline, and an HTTP API beside it."""

import asyncio
import json
import re
import socket
import threading
import warnings
from concurrent.futures import CancelledError
from email.message import Message
from functools import partial
from html import escape
from pathlib import Path
from typing import Any, cast
from urllib.parse import parse_qsl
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
from lmgc_hf.formats.recognition import check_prose, opening_format
from lmgc_hf.inputs.files import read_file
from lmgc_hf.inputs.values import read_document
from lmgc_hf.runtime.batching import interrupted_by
from lmgc_hf.text.printing import printable

MAX_CHARACTERS = 100_000
_BYTES_A_CHARACTER = 12  # An emoji as two JSON escapes. It also leaves room for an annotated file's markup.
_DOWNLOADS = ("rs3", "json", "csv")
_DOWNLOAD_SECONDS = 3600
_MEDIA_TYPES = {"json": "application/json", "rs3": "application/xml", "csv": "text/csv", "html": "text/html"}
_CLIENT_LEFT = 499
_EXAMPLE = "The server crashed. As a result, we lost the data that we had collected."
# Options such as num_candidates would let one visitor take all of the machine.
_OPTIONS = ("scope", "min_score", "labels", "layout", "language")
# curl and urllib label any body as a form, unless they are told otherwise.
_FORM = "application/x-www-form-urlencoded"
_FORM_WITH_TEXT = re.compile(r"(\w+=[^&]*&)*text=")
_ADVICE = 'send plain text, or JSON such as {"text": "We left because it rained."}'


class _Service:
    """One pipeline for all visitors, who take turns."""

    def __init__(self, parser: Any, max_characters: int) -> None:
        self.parser, self.max_characters, self.lock = parser, max_characters, threading.Lock()
        self.scopes = ["document", "sentence"] if getattr(parser.model, "linker", None) else ["sentence"]
        self.max_bytes = max_characters * _BYTES_A_CHARACTER + 4096

    def parse(
        self, source: str | Document, abandoned: threading.Event, **options: Any
    ) -> tuple[Document, str | None]:
        """The parse, and any doubt about its language."""
        document = read_document(source)
        if (size := len(document.text)) > self.max_characters:
            raise ValueError(f"the text has {size:,} characters, and the limit is {self.max_characters:,}")
        with self.lock, interrupted_by(abandoned):
            parsed = self.parser.parse(document, warn=False, **options)
        return parsed, self.parser.language_warning(document.text, options.get("language"))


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
            text, options = await _text_and_options(request)
            document, doubt = await _parse_while_connected(service, request, text, options)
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


async def _text_and_options(request: Request) -> tuple[str, dict[str, Any]]:
    """The options come from the query and from the body."""
    query = {name: value for name, value in request.query_params.items() if name != "to"}
    options = query | _fields(await request.body(), request.headers.get("content-type", "text/plain"))
    if unknown := options.keys() - {"text", *_OPTIONS}:
        raise ValueError(f"there is no option {min(unknown)!r}; there are {', '.join(_OPTIONS)}")
    if isinstance(options.get("min_score"), str):
        options["min_score"] = float(options["min_score"])
    return options.pop("text"), options


def _fields(body: bytes, content_type: str) -> dict[str, Any]:
    header = Message()
    header["content-type"] = content_type
    kind, charset = header.get_content_type(), header.get_content_charset()
    if not (
        kind.endswith("json") or kind in ("text/plain", "text/markdown", _FORM, "application/octet-stream")
    ):
        raise HTTPException(415, f"cannot read {kind}; {_ADVICE}")
    file = TextFile.of_bytes(body, "the request", charset)
    if kind.endswith("json") or opening_format(file.opening) in ("json", "jsonl"):
        given = json.loads(file.text())
        if not isinstance(given, dict) or not isinstance(given.get("text"), str):
            raise ValueError(f'expected an object with "text"; {_ADVICE}')
        return given
    check_prose(file, _ADVICE)
    text = file.text()
    if not _FORM_WITH_TEXT.match(text):
        return {"text": text}
    return dict(parse_qsl(text, keep_blank_values=True, encoding=charset or "utf-8", errors="strict"))


async def _parse_while_connected(
    service: _Service, request: Request, text: str, options: dict[str, Any]
) -> tuple[Document, str | None]:
    abandoned = threading.Event()

    def parse() -> tuple[Document, str | None]:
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
            document, doubt = service.parse(source, abandoned, **options)
            trees = (_alert(doubt) if doubt else "") + trees_html(document, width=1100)
            return [trees, *map(partial(_download, document), _DOWNLOADS, buttons)]
        except CheckpointError as error:
            return _failure(_without_details(error))
        except (ValueError, CancelledError) as error:
            return _failure(error)

    def show_file(path: str, scope: str, labels: str, request: gradio.Request) -> list[Any]:
        try:
            document = read_file(path)
        except ValueError as error:
            return [gradio.skip(), *_failure(str(error).replace(path, Path(path).name))]
        return [document.text, *show(document, scope, labels, request)]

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
