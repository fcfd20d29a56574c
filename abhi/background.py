"""Running one call on another core. A thread serves zstd, hashing and I/O, which release the GIL."""

import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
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


@contextmanager
def process(work: Callable[[], T]) -> Iterator[Callable[[], T]]:
    """Start `work` in a forked process, and yield a function that waits for its result.

    Only Linux forks cheaply and safely. Elsewhere, or if the child fails, that function does the work itself.
    """
    import multiprocessing

    if sys.platform != "linux" or multiprocessing.current_process().daemon:
        yield work
        return
    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(duplex=False)

    def run() -> None:
        with suppress(BaseException):  # the parent repeats the work, and reports the error
            sender.send(work())

    def wait() -> T:
        try:
            result: T = receiver.recv()
        except (EOFError, OSError):
            return work()
        return result

    child = context.Process(target=run, daemon=True)
    with receiver:
        with sender:
            child.start()
        try:
            yield wait
        finally:
            child.kill()
            child.join()
