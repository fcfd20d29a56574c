"""The file that holds a backup: a ZIP, perhaps inside an envelope. `spec/backup.md` lists its members."""

import shutil
import zipfile
import zlib
from contextlib import closing
from pathlib import Path
from typing import BinaryIO

import msgspec
from msgspec import Struct

from abhi import limits, times
from abhi.crypto import envelope
from abhi.crypto.keys import Keys
from abhi.errors import DamagedError, WaggleError
from abhi.file.formats import BACKUP_MANIFEST
from abhi.store import pages
from abhi.store.database import Database

_FORMAT = 1
DATABASE, CONFIG = "memory.db", "config.toml"
ANOTHER_COPY = "use another backup"
_BROKEN_ZIP = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, RuntimeError, ValueError)


class _Manifest(Struct, frozen=True):
    format: int
    created: str


def write(stream: BinaryIO, files: dict[str, Path]) -> None:
    """Write those of the files that exist, each under its name."""
    with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED, compresslevel=1, strict_timestamps=False) as archive:
        archive.writestr(BACKUP_MANIFEST, msgspec.json.encode(_Manifest(_FORMAT, times.now())))
        for name, path in files.items():
            if path.is_file():
                archive.write(path, name)


def start_of(file: Path) -> bytes:
    """Enough of its first bytes to tell its kind."""
    try:
        with file.open("rb") as stream:
            return stream.read(len(pages.MAGIC))
    except OSError as error:
        raise WaggleError(f"cannot read {file}: {error.strerror}", "check the path") from error


def unpack(file: Path, keys: Keys, database: Path) -> tuple[str, dict[str, bytes]]:
    """Write the backup's database to a path. Return when the backup was made, and its other members."""
    start = start_of(file)
    if start == pages.MAGIC:
        with closing(Database(file, read_only=True)) as plain:
            if "migration" not in plain.tables():
                raise not_a_backup(file)
            plain.copy_to(str(database))
        return "", {}
    if envelope.is_sealed(start):
        inner = database.with_name("backup.zip")
        with file.open("rb") as sealed, inner.open("wb") as plaintext:
            envelope.unseal_to(plaintext, sealed, keys.credentials())
        with inner.open("rb") as stream:
            return _unzip(file, stream, database)
    with file.open("rb") as stream:
        return _unzip(file, stream, database)


def _unzip(file: Path, stream: BinaryIO, database: Path) -> tuple[str, dict[str, bytes]]:
    if stream.read(2) != b"PK":
        raise not_a_backup(file)
    try:
        with zipfile.ZipFile(stream) as archive:
            sizes = {info.filename: info.file_size for info in archive.infolist()}
            if not sizes.keys() & {BACKUP_MANIFEST, DATABASE}:
                raise not_a_backup(file)
            if (
                sizes.pop(DATABASE) > shutil.disk_usage(database.parent).free
                or sum(sizes.values()) > limits.MANIFEST_BYTES
            ):
                raise WaggleError(f"{file} unpacks to more than there is room for", "free some space")
            others = {name: archive.read(name) for name in sizes}
            manifest = msgspec.json.decode(others[BACKUP_MANIFEST], type=_Manifest)
            if manifest.format != _FORMAT:
                raise WaggleError(f"{file} was written by a newer Waggle", "upgrade Waggle")
            with archive.open(DATABASE) as packed, database.open("wb") as unpacked:
                shutil.copyfileobj(packed, unpacked, limits.MIB)
    except (*_BROKEN_ZIP, KeyError, msgspec.DecodeError):
        raise DamagedError(f"the backup {file} is cut short or altered", ANOTHER_COPY) from None
    return manifest.created, others


def not_a_backup(file: Path) -> WaggleError:
    return WaggleError(f"{file} is not a backup that `waggle backup create` made", "`waggle pull` reads other files")
