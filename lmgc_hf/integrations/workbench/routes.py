"""The page's files, and the requests that its script makes."""

import json
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

from fastapi import FastAPI, Request, Response
from starlette.middleware.body_limit import RequestBodyLimitMiddleware

from lmgc_hf.integrations.service import Service, refusals
from lmgc_hf.integrations.workbench.bench import Bench
from lmgc_hf.integrations.workbench.messages import Edit, NewText, Options, Writing

PREFIX = "/workbench"
# A Word file or a PDF has pictures and fonts besides its text, and an edit carries the whole tree.
_BYTES_A_CHARACTER, _SPARE_BYTES = 200, 100_000
# Named here, since Windows takes them from its registry, where a script is often plain text.
_MEDIA_TYPES = {
    ".html": "text/html",
    ".css": "text/css",
    ".js": "text/javascript",
    ".json": "application/json",
    ".svg": "image/svg+xml",
}
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' blob:; base-uri 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


def add_workbench(app: FastAPI, service: Service) -> None:
    """Put the page at ``/``, and all that it needs under ``PREFIX``."""
    bench, api = Bench(service), FastAPI(openapi_url=None)
    files = {path.name: path for path in Path(__file__).with_name("static").iterdir()}

    @api.get("/static/{name}")
    def static(name: str) -> Response:
        if name not in files:
            return Response(status_code=404)
        return Response(files[name].read_bytes(), 200, _HEADERS, _MEDIA_TYPES[files[name].suffix])

    @api.get("/settings")
    def settings() -> dict[str, Any]:
        return bench.settings()

    async def with_notes(request: Request, work: Callable[[bytes], Any]) -> tuple[Any, list[str]]:
        body = await request.body()

        def noting() -> tuple[Any, list[str]]:
            # Warnings are the process's, but all work takes turns, so these are this visitor's own.
            with warnings.catch_warnings(record=True) as caught:
                warnings.simplefilter("always", UserWarning)
                result = work(body)
            return result, list({str(each.message): None for each in caught if each.category is UserWarning})

        with refusals():
            return await service.run(request, noting)

    async def step(request: Request, work: Callable[[bytes], dict[str, Any]]) -> Response:
        result, notes = await with_notes(request, work)
        return Response(
            json.dumps({**result, "notes": notes}, default=str), 200, _HEADERS, "application/json"
        )

    @api.post("/open")
    async def open_file(request: Request, name: str, key: str) -> Response:
        options = dict(request.query_params)
        return await step(request, lambda body: bench.open(name, body, key, Options.model_validate(options)))

    @api.post("/parse")
    async def parse(request: Request) -> Response:
        return await step(request, lambda body: bench.parse(NewText(**json.loads(body))))

    @api.post("/edit")
    async def edit(request: Request) -> Response:
        return await step(request, lambda body: bench.edit(Edit(**json.loads(body))))

    @api.post("/write")
    async def write(request: Request) -> Response:
        content, notes = await with_notes(request, lambda body: bench.write(Writing(**json.loads(body))))
        return Response(content, 200, {**_HEADERS, "X-Notes": json.dumps(notes)}, "application/octet-stream")

    limit = service.max_characters * _BYTES_A_CHARACTER + _SPARE_BYTES
    api.add_middleware(RequestBodyLimitMiddleware, max_body_size=limit)
    app.add_api_route("/", lambda: static("index.html"), methods=["GET", "HEAD"])
    app.mount(PREFIX, api)
