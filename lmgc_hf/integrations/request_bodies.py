"""The text and options of a ``POST /parse``, however its client has labelled them."""

import json
import re
from email.message import Message
from typing import Any
from urllib.parse import parse_qsl

from fastapi import HTTPException, Request

from lmgc_hf.files import TextFile
from lmgc_hf.formats.recognition import check_prose, opening_format
from lmgc_hf.limits import MAX_FILE_BYTES

# Options such as num_candidates would let one visitor take all of the machine.
_OPTIONS = ("scope", "min_score", "labels", "layout", "language")
# curl and urllib label any body as a form, unless they are told otherwise.
_FORM = "application/x-www-form-urlencoded"
_FORM_WITH_TEXT = re.compile(r"(\w+=[^&]*&)*text=")
_ADVICE = 'send plain text, or JSON such as {"text": "We left because it rained."}'


async def text_and_options(request: Request) -> tuple[str, dict[str, Any]]:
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
    if kind.endswith("json") or opening_format(file.opening()) in ("json", "jsonl"):
        given = json.loads(file.read(MAX_FILE_BYTES))
        if not isinstance(given, dict) or not isinstance(given.get("text"), str):
            raise ValueError(f'expected an object with "text"; {_ADVICE}')
        return given
    check_prose(file, _ADVICE)
    text = file.read(MAX_FILE_BYTES)
    if not _FORM_WITH_TEXT.match(text):
        return {"text": text}
    return dict(parse_qsl(text, keep_blank_values=True, encoding=charset or "utf-8", errors="strict"))
