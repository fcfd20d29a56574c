"""The files that this machine has written or pulled.

A purge says where copies may remain, and a file that was redacted is not written again without its patterns.
"""

from collections.abc import Iterable
from pathlib import Path

from abhi import canonical
from abhi.store.protocol import Store

_COPY = "copy/"  # then the path; the value lists a fingerprint of each pattern that the file was redacted with


def note(store: Store, path: Path) -> None:
    if store.settings.get(_name(path)) is None:
        note_written(store, path, ())


def note_written(store: Store, path: Path, patterns: Iterable[str]) -> None:
    fingerprints = " ".join(sorted(_fingerprints(patterns)))
    if store.settings.get(_name(path)) != fingerprints:
        with store.writing():
            store.settings.set(_name(path), fingerprints)


def lacks_a_pattern(store: Store, path: Path, patterns: Iterable[str]) -> bool:
    """Whether the file was last written with a pattern that is not among these."""
    return not _fingerprints(patterns).issuperset((store.settings.get(_name(path)) or "").split())


def forget_patterns(store: Store) -> None:
    for path in store.settings.under(_COPY):
        store.settings.set(_COPY + path, "")


def existing(store: Store) -> list[str]:
    return [path for path in store.settings.under(_COPY) if Path(path).exists()]


def _name(path: Path) -> str:
    return _COPY + str(path.resolve()).encode(errors="backslashreplace").decode()


def _fingerprints(patterns: Iterable[str]) -> set[str]:
    """A pattern is often the very text that it hides, so it is not kept."""
    return {canonical.fingerprint("pattern", ascii(pattern)) for pattern in patterns}
