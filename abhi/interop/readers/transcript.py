"""Reading a JSON Lines transcript that is still growing, from where the last reading stopped."""

import copy
import hashlib
from collections.abc import Callable, Iterator
from pathlib import PureWindowsPath
from typing import IO

import msgspec

from abhi.interop.readers.dialogue import Dialogue
from abhi.interop.readers.json_stream import BrokenValueError, lines
from abhi.interop.readers.records import Record, Skipped

_SEAL_BYTES = 4096

LineReader = Callable[[bytes, Dialogue, str], Record | None]
"""Takes a line, the conversation so far and the line's location. Raises BrokenValueError before it changes anything."""


class Position(msgspec.Struct, frozen=True):
    """A byte offset, and what a reader needs to go on from it as if it had never stopped. It encodes as JSON."""

    offset: int = 0
    line: int = 0
    seal: str = ""  # a digest of the bytes just before the offset, to notice a file that was rewritten
    dialogue: Dialogue = msgspec.field(default_factory=Dialogue)


class Transcript:
    """The records after a position. `position` is just past the last one yielded, so a caller may stop early."""

    def __init__(
        self,
        stream: IO[bytes],
        name: str,
        read_line: LineReader,
        start: Position | None = None,
        opening: Dialogue | None = None,
    ) -> None:
        if start is None or _seal(stream, start.offset) != start.seal:
            start = Position(dialogue=opening or Dialogue())
        self._stream, self._name, self._read_line = stream, name, read_line
        self._offset, self._line, self._dialogue = start.offset, start.line, copy.deepcopy(start.dialogue)
        self._held_at = self._offset, self._line  # of the line that the dialogue's held message came from

    @property
    def position(self) -> Position:
        """Ask while the stream is open. It stops short of a held message, whose unmasked text must not be saved."""
        offset, line = self._held_at if self._dialogue.held else (self._offset, self._line)
        dialogue = msgspec.structs.replace(copy.deepcopy(self._dialogue), held=None)
        return Position(offset, line, _seal(self._stream, offset), dialogue)

    def __iter__(self) -> Iterator[Record]:
        self._stream.seek(self._offset)
        for line in lines(self._stream):
            where = f"{self._name}:{self._line + 1}"
            ended = line.endswith((b"\n", b"\r"))
            held = self._dialogue.held
            try:
                record = self._read_line(line, self._dialogue, where) if line.strip() else None
            except BrokenValueError as error:
                if not ended:
                    return  # still being written
                record = Skipped("broken line", where, str(error))
            if self._dialogue.held is not held:
                self._held_at = self._offset, self._line
            self._offset += len(line)
            self._line += ended
            if record is not None:
                yield record


def project_of(folder: str | None) -> str:
    """The name of a working folder, whichever system wrote its path."""
    return (PureWindowsPath(folder).name or "root") if folder else ""


def _seal(stream: IO[bytes], offset: int) -> str:
    resume_at = stream.tell()
    start = max(0, offset - _SEAL_BYTES)
    stream.seek(start)
    digest = hashlib.sha256(stream.read(offset - start)).hexdigest()
    stream.seek(resume_at)
    return digest
