"""Telling a memory file's format from its content, and writing each format."""

import io
from functools import cached_property
from typing import TYPE_CHECKING, BinaryIO

from msgspec.structs import replace

from abhi.crypto.keys import Keys
from abhi.errors import DamagedError, WaggleError
from abhi.file.archive import BARE_ZIP, MAGIC, MANIFEST, Archive
from abhi.file.open_schema3 import open_schema3
from abhi.file.source import FileFormat, ForeignFileError, Source, not_a_memory_file

if TYPE_CHECKING:
    from abhi.file.legacy.importer import Pool
    from abhi.file.outgoing import Outgoing

SQLITE = b"SQLite format 3\0"
SEALED = b"WGE"
BACKUP_MANIFEST = "backup.json"  # the member that tells a whole backup from a memory file
_JSON_START = b"\xef\xbb\xbf \t\r\n"


class FileOpener:
    """Opens memory files of any format. Legacy files that one reader opens share their chunks in memory."""

    def __init__(self, keys: Keys, *, vectors: bool) -> None:
        self.keys, self.vectors = keys, vectors

    @cached_property
    def pool(self) -> "Pool":
        from abhi.file.legacy.importer import Pool

        return Pool()

    def open(self, name: str, stream: BinaryIO, *, sealed: bool = True) -> Source:
        stream.seek(0)
        start = stream.read(4096)
        if not start:
            raise DamagedError(f"{name} is empty")
        if sealed and start.startswith(SEALED):
            return self._open_envelope(name, stream)
        if start.startswith((MAGIC, BARE_ZIP)):
            return self._open_archive(Archive(name, stream), bare=start.startswith(BARE_ZIP))
        if start.lstrip(_JSON_START).startswith(b"{"):
            return self._open_backup(name, stream)
        raise not_a_memory_file(name)

    def _open_envelope(self, name: str, stream: BinaryIO) -> Source:
        from abhi.crypto.envelope import open_sealed

        stream.seek(0)
        try:
            inner, audience = open_sealed(stream, self.keys.credentials())
        except WaggleError as error:
            raise type(error)(f"{name}: {error}", error.hint) from None
        return replace(self.open(name, io.BytesIO(inner), sealed=False), audience=audience)

    def _open_archive(self, archive: Archive, *, bare: bool) -> Source:
        if BACKUP_MANIFEST in archive.members and MANIFEST not in archive.members:
            raise ForeignFileError(f"{archive.name} is a whole backup", "`waggle backup restore` reads it")
        if bare and MANIFEST not in archive.members:
            raise not_a_memory_file(archive.name)
        data, manifest = archive.manifest()
        version = manifest.get("schema_version")
        major = str(version).partition(".")[0]
        if major == "3":
            return open_schema3(archive, data, manifest, self.keys)
        if major == "2":
            from abhi.file.legacy.schema2 import open_schema2

            return open_schema2(archive, manifest, self.pool, self.keys, vectors=self.vectors)
        if bare and "content_hash" not in manifest:
            raise not_a_memory_file(archive.name)
        if not major.isdecimal():
            raise DamagedError(f"{archive.name} is damaged: its manifest has no schema version")
        raise WaggleError(f"{archive.name} has schema version {version}; this Waggle reads 2 and 3", "upgrade Waggle")

    def _open_backup(self, name: str, stream: BinaryIO) -> Source:
        from abhi.file.legacy.backup import open_backup

        stream.seek(0)
        try:
            text = stream.read().decode("utf-8-sig")
        except UnicodeDecodeError:
            raise DamagedError(f"{name} is not UTF-8 text", "save it as UTF-8") from None
        return open_backup(name, text, self.pool)


def write(stream: BinaryIO, outgoing: "Outgoing", format: FileFormat) -> str:
    """Write a file, and return the content hash that `show` will give for it."""
    if format == "abhi":
        from abhi.file import schema3

        return schema3.write(stream, outgoing)
    from abhi.file.legacy import backup, schema2_writer

    return schema2_writer.write(stream, outgoing) if format == "v2" else backup.write(stream, outgoing)
