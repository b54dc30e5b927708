"""A Gradio page for a pipeline, and an HTTP API beside it."""

import threading
from functools import partial
from html import escape
from pathlib import Path
from typing import Any

import gradio
from fastapi import FastAPI, HTTPException, Request, Response
from gradio.processing_utils import save_bytes_to_cache
from starlette.concurrency import run_in_threadpool
from starlette.middleware.body_limit import RequestBodyLimitMiddleware
from starlette.middleware.trustedhost import TrustedHostMiddleware

from lmgc_hf.documents import Document
from lmgc_hf.documents.formats.recognition import suffix_format
from lmgc_hf.documents.formats.registry import READABLE
from lmgc_hf.documents.pictures.outline import trees_html
from lmgc_hf.files import decode_text, read_text
from lmgc_hf.text.printable import printable

MAX_CHARACTERS = 100_000
_BYTES_A_CHARACTER = 12  # An emoji as two JSON escapes. It also leaves room for an annotated file's markup.
_DOWNLOADS = ("rs3", "json", "csv")
_DOWNLOAD_SECONDS = 3600
_MEDIA_TYPES = {"json": "application/json", "rs3": "application/xml", "csv": "text/csv", "html": "text/html"}
_EXAMPLE = "The server crashed. As a result, we lost the data that we had collected."


class _Service:
    """One pipeline for all visitors, who take turns."""

    def __init__(self, parser: Any, max_characters: int) -> None:
        self.parser, self.max_characters, self.lock = parser, max_characters, threading.Lock()
        self.scopes = ["document", "sentence"] if getattr(parser.model, "linker", None) else ["sentence"]

    def parse(self, source: str | Document, **options: Any) -> Document:
        if len(text := source if isinstance(source, str) else source.text) > self.max_characters:
            raise ValueError(
                f"the text has {len(text):,} characters, and the limit is {self.max_characters:,}"
            )
        with self.lock:
            return Document.from_dict(self.parser(source, **options))


def build_page(parser: Any, max_characters: int = MAX_CHARACTERS) -> gradio.Blocks:
    """The page for a pipeline. ``build_page(parser).launch()`` is a whole Hugging Face Space.

    >>> build_page(parser).analytics_enabled
    False
    """
    return _page(_Service(parser, max_characters))


def build_app(parser: Any, max_characters: int = MAX_CHARACTERS, hosts: list[str] | None = None) -> FastAPI:
    """The page at ``/``, and ``POST /parse``. With ``hosts``, a request must be addressed to one of them."""
    service, app = _Service(parser, max_characters), FastAPI(openapi_url=None)
    max_bytes = max_characters * _BYTES_A_CHARACTER + 4096

    @app.post("/parse")
    async def parse(request: Request, to: str = "json") -> Response:
        try:
            if to not in _MEDIA_TYPES:
                raise ValueError(f"to must be one of {', '.join(_MEDIA_TYPES)}, not {to!r}")
            text, options = await _text_and_options(request)
            document = await run_in_threadpool(service.parse, text, **options)
            return Response(document.to_string(to), media_type=_MEDIA_TYPES[to])
        except (TypeError, ValueError, RecursionError) as error:
            raise HTTPException(422, str(error).encode(errors="replace").decode()) from None

    app.add_middleware(RequestBodyLimitMiddleware, max_body_size=max_bytes)
    app.add_middleware(TrustedHostMiddleware, allowed_hosts=hosts)
    # The stock theme's fonts would come from another site.
    theme = gradio.themes.Base(font=["system-ui", "sans-serif"], font_mono=["monospace"])
    options = {"max_file_size": max_bytes, "footer_links": [], "ssr_mode": False, "enable_monitoring": False}
    return gradio.mount_gradio_app(app, _page(service), "/", theme=theme, run_history=False, **options)


async def _text_and_options(request: Request) -> tuple[str, dict[str, Any]]:
    query = {name: value for name, value in request.query_params.items() if name != "to"}
    if "json" not in request.headers.get("content-type", ""):
        given: Any = {"text": decode_text(await request.body(), "the request")}
    elif not isinstance(given := await request.json(), dict) or not isinstance(given.get("text"), str):
        raise ValueError('expected an object such as {"text": "We left because it rained."}')
    options = query | given
    # Options such as num_candidates would let one visitor take all of the machine.
    if unknown := options.keys() - {"text", "scope", "min_score", "labels", "layout", "language"}:
        raise ValueError(
            f"there is no option {min(unknown)!r}; there are scope, min_score, labels, layout and language"
        )
    if isinstance(options.get("min_score"), str):
        options["min_score"] = float(options["min_score"])
    return options.pop("text"), options


def _page(service: _Service) -> gradio.Blocks:
    def show(source: str | Document, scope: str, labels: str) -> list[Any]:
        try:
            options = {"labels": labels} | ({"scope": scope} if scope == "document" else {})
            document = service.parse(source, **options)
            return [trees_html(document, width=1100), *map(partial(_download, document), _DOWNLOADS, buttons)]
        except ValueError as error:
            return _failure(error)

    def show_file(path: str, scope: str, labels: str) -> list[Any]:
        try:
            source = Document.read(path) if suffix_format(path) in READABLE else read_text(path)
        except ValueError as error:
            return [gradio.skip(), *_failure(str(error).replace(path, Path(path).name))]
        return [source if isinstance(source, str) else source.text, *show(source, scope, labels)]

    hourly = (_DOWNLOAD_SECONDS, _DOWNLOAD_SECONDS)
    with gradio.Blocks(title="RST discourse parser", analytics_enabled=False, delete_cache=hourly) as page:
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
    return page


def _download(document: Document, format_name: str, button: gradio.DownloadButton) -> Any:
    """The file goes straight into Gradio's cache, so that no other copy of a visitor's text is left."""
    path = save_bytes_to_cache(
        document.to_string(format_name).encode(), f"parse.{format_name}", button.GRADIO_CACHE
    )
    button.temp_files.add(path)
    return gradio.update(value=path, visible=True)


def _failure(cause: object) -> list[Any]:
    return [
        f'<p role="alert">{escape(printable(str(cause)))}</p>',
        *(gradio.update(visible=False) for _ in _DOWNLOADS),
    ]
