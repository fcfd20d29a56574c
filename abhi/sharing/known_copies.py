"""The files that this machine has written or pulled, and what the user said about each.

A purge says where copies may remain, and a file that was redacted is not written again without its patterns.
"""

from collections.abc import Iterable
from pathlib import Path

from abhi import canonical, times
from abhi.remote import registry
from abhi.store.protocol import Store
from abhi.store.replacement import kept_copies
from abhi.store.setting_keys import COPIES, DOWNLOADS, FORGOTTEN_PATTERN, UPLOADS
from abhi.workspace.open_database import tenant_path
from abhi.workspace.workspace import Workspace


def note(store: Store, path: Path) -> None:
    """Record that this machine has written or pulled a file."""
    if COPIES.get(store, _key(path)) is None:
        note_written(store, path, ())


def note_written(store: Store, path: Path, patterns: Iterable[str]) -> None:
    fingerprints = _fingerprints(patterns)
    if COPIES.get(store, _key(path)) != fingerprints:
        with store.writing():
            COPIES.set(store, _key(path), fingerprints)


def note_download(store: Store, suffix: str) -> None:
    """Record that a browser saved an export. Only the browser knows where."""
    with store.writing():
        DOWNLOADS.set(store, times.now()[:16].replace("T", " "), suffix)


def note_upload(store: Store, place: str) -> None:
    with store.writing():
        UPLOADS.set(store, place, "")


def lacks_a_pattern(store: Store, path: Path, patterns: Iterable[str]) -> bool:
    """Whether the file was last redacted with a pattern not among these. If a purge forgot them, any will do."""
    given, wanted = _fingerprints(patterns), COPIES.get(store, _key(path)) or set()
    return not given if FORGOTTEN_PATTERN in wanted else not given.issuperset(wanted)


def files(workspace: Workspace) -> list[str]:
    """Return the known files that may still exist, downloads, uploads, and the copies beside the database."""
    noted = [path for path in COPIES.all(workspace.store) if _may_exist(path)]
    downloads = sorted(DOWNLOADS.all(workspace.store).items())
    noted += [f"the {suffix} file that Graph Studio downloaded at {time} UTC" for time, suffix in downloads]
    noted += [f"the file that was shared from rclone's {place}" for place in sorted(UPLOADS.all(workspace.store))]
    databases = {workspace.db, tenant_path(workspace.db, workspace.tenant)}
    kept = sorted(str(copy) for database in databases for copy in kept_copies(database))
    return list(dict.fromkeys([*noted, *kept]))


def ever_noted(store: Store) -> list[str]:
    """Return the path of every file that was written or pulled, including deleted ones."""
    return list(COPIES.all(store))


def elsewhere(workspace: Workspace) -> list[str]:
    """The remotes and files that may hold what this memory held before."""
    return [*registry.all_remotes(workspace.store), *files(workspace)]


def _may_exist(path: str) -> bool:
    """False only if the path is known to be gone. A folder that cannot be read may still hold the file."""
    try:
        Path(path).stat()
    except OSError as error:
        return not isinstance(error, FileNotFoundError | NotADirectoryError)
    return True


def _key(path: Path) -> str:
    return str(path.resolve()).encode(errors="backslashreplace").decode()


def _fingerprints(patterns: Iterable[str]) -> set[str]:
    """Return fingerprints of the patterns. A pattern is often the very text that it hides, so it is not stored."""
    return {canonical.fingerprint("pattern", ascii(pattern)) for pattern in patterns}
