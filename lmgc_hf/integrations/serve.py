"""A server for a pipeline: the workbench's page, and an HTTP API beside it."""

import json
import re
import socket
from email.message import Message
from typing import Any
from urllib.parse import parse_qsl

import uvicorn
from fastapi import FastAPI, HTTPException, Request, Response
from starlette.middleware.body_limit import RequestBodyLimitMiddleware
from starlette.middleware.trustedhost import TrustedHostMiddleware

from lmgc_hf.files import TextFile
from lmgc_hf.formats.recognition import check_prose, opening_format
from lmgc_hf.integrations.service import Service, refusals
from lmgc_hf.integrations.workbench.routes import add_workbench

MAX_CHARACTERS = 100_000
_BYTES_A_CHARACTER = 12  # An emoji as two JSON escapes.
_MEDIA_TYPES = {"json": "application/json", "rs3": "application/xml", "csv": "text/csv", "html": "text/html"}
# Options such as num_candidates would let one visitor take all of the machine.
_OPTIONS = ("scope", "min_score", "labels", "layout", "language")
# curl and urllib label any body as a form, unless they are told otherwise.
_FORM = "application/x-www-form-urlencoded"
_FORM_WITH_TEXT = re.compile(r"(\w+=[^&]*&)*text=")
_ADVICE = 'send plain text, or JSON such as {"text": "We left because it rained."}'


def build_page(parser: Any, max_characters: int = MAX_CHARACTERS) -> Any:
    """The page as a ``gradio.Blocks``. ``build_page(parser).launch()`` is a whole Hugging Face Space.

    >>> build_page(parser).analytics_enabled
    False
    """
    from lmgc_hf.integrations.space import Space  # Gradio takes seconds to import.

    return Space(build_app(parser, max_characters))


def build_app(parser: Any, max_characters: int = MAX_CHARACTERS, hosts: list[str] | None = None) -> FastAPI:
    """The page at ``/``, and ``POST /parse``. With ``hosts``, a request must be addressed to one of them."""
    service, app, api = Service(parser, max_characters), FastAPI(openapi_url=None), FastAPI(openapi_url=None)

    @api.post("/parse")
    async def parse(request: Request, to: str = "json") -> Response:
        with refusals():
            if to not in _MEDIA_TYPES:
                raise ValueError(f"to must be one of {', '.join(_MEDIA_TYPES)}, not {to!r}")
            text, options = await _text_and_options(request)
            service.check_size(text)
            body = await service.run(request, lambda: parser.parse(text, warn=False, **options).to_string(to))
            doubt = parser.language_warning(text, options.get("language"))
            return Response(body, 200, {"X-Warning": doubt} if doubt else {}, _MEDIA_TYPES[to])

    api.add_middleware(RequestBodyLimitMiddleware, max_body_size=max_characters * _BYTES_A_CHARACTER + 4096)
    add_workbench(app, service)
    app.mount("", api)
    app.add_middleware(TrustedHostMiddleware, allowed_hosts=hosts)
    return app


def serve(app: FastAPI, listener: socket.socket) -> None:
    """Answer requests to an app of ``build_app``, until the process is told to stop."""
    uvicorn.Server(uvicorn.Config(app, log_level="warning")).run([listener])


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
