"""The readers' entry point: find the files in a path, recognise each one's format, and yield its records."""

import codecs
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, MutableMapping
from pathlib import Path

from abhi.errors import WaggleError
from abhi.interop.readers.formats import FORMATS, HEAD_BYTES, SNAPSHOT, recognise
from abhi.interop.readers.records import Record, Skipped
from abhi.interop.readers.transcript import Position, Transcript
from abhi.interop.readers.walk import READ_ERRORS, InputFile, is_bare_snapshot, walk

_KNOWN_FORMATS = "known formats: " + ", ".join(known.title for known in FORMATS)


def read_paths(
    paths: Iterable[Path],
    positions: MutableMapping[str, Position] | None = None,
    advance: Callable[[int], None] = lambda size: None,
) -> Iterator[Record]:
    """Every record in some files, folders and ZIPs. Ids repeat where the sources overlap.

    `positions` maps a transcript's real path to where the last reading stopped, and is updated as each one
    ends; save it together with the records. `advance` is told of bytes read, which add up to `total_size`.
    A path in which nothing can be read raises WaggleError.
    """
    known = {} if positions is None else positions
    for path in paths:
        yield from _read_path(path, known, advance)


def total_size(paths: Iterable[Path]) -> int:
    """The bytes that `read_paths` will go through. It raises for a missing path or a refused ZIP, so call it first."""
    return sum(source.size for path in paths for source in walk(path) if isinstance(source, InputFile))


def is_snapshot(path: Path) -> bool:
    """Whether `path` is an .abhi file, a backup or a database, which are for `pull`."""
    if not path.is_file():
        return False
    try:
        with path.open("rb") as stream:
            return recognise(stream.read(HEAD_BYTES), path.name) is SNAPSHOT or is_bare_snapshot(path)
    except OSError:
        return False  # reading it reports the cause


def _read_path(
    path: Path, positions: MutableMapping[str, Position], advance: Callable[[int], None]
) -> Iterator[Record]:
    understood = False
    reasons: Counter[str] = Counter()
    first_detail = ""
    for source in walk(path):
        records = [source] if isinstance(source, Skipped) else _read_source(source, positions, advance)
        for record in records:
            if isinstance(record, Skipped):
                reasons[record.reason] += record.count
                first_detail = first_detail or (record.detail and f"; {record.where}: {record.detail}")
            else:
                understood = True
            yield record
        if isinstance(source, InputFile) and (position := positions.get(str(source.path))):
            understood |= position.dialogue.turn_count > 0  # imported before, with nothing new
    if not understood:
        totals = ", ".join(f"{reason} ({count})" for reason, count in reasons.most_common()) or "it holds no text"
        raise WaggleError(f"nothing could be read in {path}: {totals}{first_detail}", _KNOWN_FORMATS)


def _read_source(
    source: InputFile, positions: MutableMapping[str, Position], advance: Callable[[int], None]
) -> Iterator[Record]:
    reported = 0
    try:
        with source.open() as stream:
            head = stream.read(HEAD_BYTES)
            stream.seek(0)
            found = recognise(head, source.name)
            records: Iterable[Record]
            if not head:
                records = [Skipped("empty file", source.name)]
            elif head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
                records = [Skipped("unreadable file", source.name, "it is UTF-16; save it as UTF-8")]
            elif found and found.read:
                records = found.read(stream, source.name)
            elif found and found.read_line:
                records = Transcript(stream, source.name, found.read_line, positions.get(str(source.path)))
            elif found is SNAPSHOT:
                records = [Skipped(f"{SNAPSHOT.title}, which `waggle pull` reads", source.name)]
            else:
                records = [Skipped("unknown format", source.name)]
            for record in records:
                yield record
                if (done := min(stream.tell(), source.size)) > reported:
                    advance(done - reported)
                    reported = done
            if isinstance(records, Transcript) and source.path:
                positions[str(source.path)] = records.position
    except UnicodeDecodeError:
        yield Skipped("unreadable file", source.name, "it is not UTF-8; save it as UTF-8")
    except WaggleError as error:
        yield Skipped("unreadable file", source.name, "; ".join(filter(None, [str(error), error.hint])))
    except READ_ERRORS as error:
        yield Skipped("unreadable file", source.name, str(error))
    advance(source.size - reported)
