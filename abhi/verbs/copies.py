"""The files that this machine has written or pulled, so that a purge can say where copies may remain."""

from pathlib import Path

from abhi.store.protocol import Store

_COPY = "copy/"


def note(store: Store, path: Path) -> None:
    name = _COPY + str(path.resolve()).encode(errors="backslashreplace").decode()
    if store.settings.get(name) is None:
        with store.writing():
            store.settings.set(name, "")


def existing(store: Store) -> list[str]:
    return [path for path in store.settings.under(_COPY) if Path(path).exists()]
