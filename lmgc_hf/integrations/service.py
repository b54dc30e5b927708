"""One pipeline for all of a server's visitors, who take turns."""

import asyncio
import logging
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from typing import Any, TypeVar

from fastapi import HTTPException, Request
from starlette.concurrency import run_in_threadpool

from lmgc_hf.errors import CheckpointError
from lmgc_hf.runtime.batching import interrupted_by

Result = TypeVar("Result")
_CLIENT_LEFT = 499


class Service:
    """The pipeline, and the limit on what it is given."""

    def __init__(self, parser: Any, max_characters: int) -> None:
        self.parser, self.max_characters, self._lock = parser, max_characters, threading.Lock()

    def check_size(self, text: str) -> None:
        """Raise a ValueError if the text is over the limit."""
        if len(text) > self.max_characters:
            raise ValueError(
                f"the text has {len(text):,} characters, and the limit is {self.max_characters:,}"
            )

    async def run(self, request: Request, work: Callable[[], Result]) -> Result:
        """Do the work in its turn, unless the client leaves. The request's body must have been read."""
        abandoned = threading.Event()

        def in_turn() -> Result:
            try:
                with self._lock, interrupted_by(abandoned):
                    return work()
            except CancelledError:
                raise HTTPException(_CLIENT_LEFT) from None

        # The only message still to come is that the client has left.
        departure = asyncio.ensure_future(request.receive())
        departure.add_done_callback(lambda _: abandoned.set())
        try:
            return await run_in_threadpool(in_turn)
        finally:
            departure.cancel()


@contextmanager
def refusals() -> Iterator[None]:
    """Answer bad input with status 422 and its cause."""
    try:
        yield
    except CheckpointError as error:
        logging.getLogger(__name__).warning(error)  # It names the server's folders.
        raise HTTPException(422, "the server has no model for this text and these options") from None
    except (TypeError, ValueError, RecursionError) as error:
        raise HTTPException(422, str(error).encode(errors="replace").decode()) from None
