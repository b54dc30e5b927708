"""The server's app inside Gradio, which is what a Hugging Face Space starts."""

from typing import Any

import gradio
from fastapi import Request
from starlette.middleware import Middleware
from starlette.types import ASGIApp, Receive, Scope, Send

from lmgc_hf.integrations.workbench.routes import PREFIX


class Space(gradio.Blocks):
    """Gradio gives the process, the port and any login. The app answers for the page."""

    def __init__(self, app: ASGIApp) -> None:
        super().__init__(title="RST workbench", analytics_enabled=False)
        self._own_app = app
        with self:
            gradio.Markdown("Reload this page to open the workbench.")

    def launch(self, *args: Any, app_kwargs: dict[str, Any] | None = None, **kwargs: Any) -> Any:
        """As ``gradio.Blocks.launch``."""
        app_kwargs = dict(app_kwargs or {})
        app_kwargs["middleware"] = [*app_kwargs.get("middleware", ()), Middleware(self._in_front_of)]
        # Rendering on the server would put Gradio's own page first, and nothing is uploaded through Gradio.
        return super().launch(
            *args, app_kwargs=app_kwargs, **{"ssr_mode": False, "max_file_size": 1, **kwargs}
        )

    def _in_front_of(self, gradio_app: ASGIApp) -> ASGIApp:
        async def app(scope: Scope, receive: Receive, send: Send) -> None:
            is_ours = scope["type"] == "http" and (scope["path"] == "/" or scope["path"].startswith(PREFIX))
            await (self._own_app if is_ours and await _is_admitted(scope) else gradio_app)(
                scope, receive, send
            )

        return app


async def _is_admitted(scope: Scope) -> bool:
    server = scope["app"]
    is_open = server.auth is None and server.auth_dependency is None
    return is_open or await server.get_current_user(Request(scope)) is not None
