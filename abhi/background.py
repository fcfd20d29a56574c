"""Running one call on another core. It pays for zstd, hashing and I/O, which release the GIL."""

import threading
from collections.abc import Callable, Iterable
from functools import partial
from typing import TypeVar

T = TypeVar("T")


def start(work: Callable[[], T]) -> Callable[[], T]:
    """Start `work`, and return a function that waits for its result.

    concurrent.futures does the same, but importing it costs a tenth of a short command.
    """
    results: list[T] = []
    errors: list[Exception] = []

    def run() -> None:
        try:
            results.append(work())
        except Exception as error:
            errors.append(error)

    def wait() -> T:
        thread.join()
        if errors:
            raise errors[0]
        return results[0]

    thread = threading.Thread(target=run)
    thread.start()
    return wait


def drain(items: Iterable[T], consume: Callable[[T], object]) -> None:
    """Consume each item in order on another thread, while this one makes the next."""
    consumed: Callable[[], object] = tuple
    try:
        for item in items:
            consumed()
            consumed = start(partial(consume, item))
    finally:
        consumed()
