"""Whether a file that is already at an output's path may be replaced."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from abhi.crypto.credentials import LockedError
from abhi.errors import DamagedError, WaggleError
from abhi.file.formats import SEALED
from abhi.file.source import ForeignFileError, Source
from abhi.git import work_tree_of
from abhi.model import line as lines
from abhi.model import stand_in
from abhi.model.kinds import MEMORY_KINDS
from abhi.sharing.options import Export
from abhi.sharing.recipients import is_explicit
from abhi.snapshot import changes
from abhi.snapshot.changes import Change
from abhi.snapshot.snapshot import Snapshot
from abhi.views.keeping import covers
from abhi.views.redaction import MARK
from abhi.workspace.sources import Sources

_OVERWRITE = "or give --overwrite to replace it"


def open_existing(path: Path, export: Export, sources: Sources) -> Source | None:
    """The memory file at `path`. None if it is empty, or unreadable and to be replaced all the same."""
    if not path.is_file():
        raise WaggleError(f"{path} is not a regular file", "give the path of a file, or - for standard output")
    if not path.stat().st_size:
        return None
    try:
        existing = sources.open_file(path)
    except ForeignFileError:
        existing = None
    except (DamagedError, LockedError) as error:
        with path.open("rb") as stream:
            start = stream.read(3)
        locked = start == SEALED or isinstance(error, LockedError)
        if export.overwrite and start[:2] in (b"WG", b'{"') and (is_explicit(export) or not locked):
            return None
        how = ", with --encrypt, --recipient or --decrypt" if locked else ""
        raise WaggleError(f"{error}, so it was not replaced", f"move it aside, {_OVERWRITE}{how}") from error
    if existing is None or existing.format == "database":
        raise WaggleError(f"{path} exists and is not an .abhi file or a backup", "choose another path")
    return existing


def check_replaceable(existing: Source, replacement: Snapshot, holder: Snapshot, *, pullable: bool) -> None:
    """Refuse to drop work that `holder` lacks, or to reveal what the file had redacted.

    `pullable` says that `holder` is the working graph, so that a pull would make it hold that work.
    """
    try:
        differing = changes.between(replacement, existing.snapshot())
    except DamagedError as error:
        raise WaggleError(f"{error}, so it was not replaced", f"move it aside, {_OVERWRITE}") from error
    lost = 0
    for kind in MEMORY_KINDS:  # the other kinds only group these
        by_id = differing[kind]
        dropped = {id: theirs for id, (ours, theirs) in by_id.items() if theirs and not covers(ours, theirs)}
        originals = {id: original for id, line in dropped.items() if (original := stand_in.original_of(line))}
        if any(_reveals(dropped[id], by_id.get(original)) for id, original in originals.items()):
            raise was_redacted(Path(existing.name))
        held = holder.find(kind, [*dropped, *originals.values()])
        lost += sum(not (covers(held.get(id), theirs) or originals.get(id) in held) for id, theirs in dropped.items())
    if lost:
        remedy = f"run `waggle pull {existing.name}` first" if pullable else "write to another path"
        if pullable and existing.summary and len(existing.summary.projects) > 1 and work_tree_of(Path(existing.name)):
            remedy += " (with --project '*' for all its projects)"
        raise WaggleError(
            f"{existing.name} holds work that would be lost: {lost:,} of its records", f"{remedy}, {_OVERWRITE}"
        )


def check_redactions(existing: Source, patterns: Iterable[str]) -> None:
    """Refuse to write with fewer patterns than whoever wrote the file last.

    A file states only their number. Anything more would let its readers test a guess of the hidden text.
    """
    if (wanted := redactions_of(existing)) > len(set(patterns)):
        raise WaggleError(
            f"{existing.name} was written with --redact" + f", with {wanted:,} patterns" * (wanted > 1),
            f"give the same --redact again, which the file's last writer can tell you, {_OVERWRITE}",
        )


def redactions_of(source: Source) -> int:
    """Return how many patterns a file was redacted with. One of 0.1.0 does not say, so redacted text counts as one."""
    if source.redactions is not None or source.complete:
        return source.redactions or 0
    with suppress(DamagedError):  # whoever reads the records next reports that
        marked = (line for kind in MEMORY_KINDS for line in source.snapshot().lines_with(kind, [MARK.encode()]))
        return int(any(map(stand_in.original_of, marked)))
    return 0


def was_redacted(path: Path) -> WaggleError:
    return WaggleError(f"{path} was written with --redact", f"give the same --redact again, {_OVERWRITE}")


def _reveals(stand_in_line: bytes, original: Change | None) -> bool:
    """Whether the replacement holds the original of a redacted stand-in."""
    return MARK.encode() in stand_in_line and original is not None and _is_live(original.old)


def _is_live(line: bytes | None) -> bool:
    return line is not None and bool(lines.decode(line).live)
