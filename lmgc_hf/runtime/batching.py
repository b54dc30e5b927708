"""Length-sorted batches under a token budget, between which a parse that nobody waits for stops."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from threading import Event
from typing import TypeVar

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


Item = TypeVar("Item")
Result = TypeVar("Result")


@dataclass(frozen=True)
class BatchLimits:
    """At most ``tokens`` in a padded batch, and at most ``rows`` rows. A longer item goes alone."""

    tokens: int = 1024
    rows: int | None = None


def length_sorted_batches(lengths: Sequence[int], limits: BatchLimits) -> list[list[int]]:
    """Indices into ``lengths``, shortest first, cut into batches."""
    batches: list[list[int]] = []
    for index in sorted(range(len(lengths)), key=lengths.__getitem__):
        rows = len(batches[-1]) + 1 if batches else 1
        if not batches or rows * lengths[index] > limits.tokens or rows > (limits.rows or rows):
            batches.append([])
        batches[-1].append(index)
    return batches


def map_batches(
    function: Callable[[list[Item]], Sequence[Result]],
    items: Sequence[Item],
    lengths: Sequence[int],
    limits: BatchLimits,
) -> list[Result]:
    """Apply ``function`` to batches of similar length, and return its results in the order of ``items``."""
    results: dict[int, Result] = {}
    for batch in length_sorted_batches(lengths, limits):
        stop_if_abandoned()
        results.update(zip(batch, function([items[index] for index in batch]), strict=True))
    return [results[index] for index in range(len(items))]
