"""Stopping a parse between two batches, once nobody waits for it."""

from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from contextvars import ContextVar
from threading import Event

_abandoned: ContextVar[Event | None] = ContextVar("abandoned", default=None)


@contextmanager
def interrupted_by(abandoned: Event) -> Iterator[None]:
    """Within this block, work ends in a ``CancelledError`` soon after the event is set."""
    token = _abandoned.set(abandoned)
    try:
        stop_if_abandoned()
        yield
    finally:
        _abandoned.reset(token)


def stop_if_abandoned() -> None:
    """Called between steps of the work."""
    if (abandoned := _abandoned.get()) and abandoned.is_set():
        raise CancelledError
