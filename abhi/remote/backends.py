"""Storage backends, which hold files by name: a folder, a bucket or rclone. None needs locks or conditional writes."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Protocol
from urllib.parse import unquote

from abhi.atomic import replacing
from abhi.errors import WaggleError
from abhi.remote.protocol import RemoteChangedError, Span

BUCKET_SCHEMES = ("s3", "gs", "az")


class Backend(Protocol):
    """Storage for a remote's files."""

    def files(self, folder: str) -> dict[str, int]:
        """The size of each file directly in `folder`, by name. There are none in a folder that is missing."""

    def read(self, path: str, spans: Sequence[Span]) -> list[bytes]:
        """Read these byte ranges of a file. Raise RemoteChangedError if the file has gone."""

    def write(self, path: str, data: bytes) -> None: ...

    def delete(self, path: str) -> None:
        """Delete a file if it exists."""


def is_bucket(url: str) -> bool:
    return "://" in url


def is_rclone(url: str) -> bool:
    return url.strip().lower().startswith("rclone:")


def is_local(url: str) -> bool:
    """Whether the address is a path on this machine."""
    return not (is_bucket(url) or is_rclone(url))


def is_server(url: str) -> bool:
    return url.strip().lower().startswith(("http://", "https://"))


def normalised(url: str) -> str:
    """Return a remote's address as a URL or an absolute path, which means the same from any working folder."""
    if is_server(url):
        from abhi.remote.http_client import checked_url

        return checked_url(url).removesuffix("/mcp")  # people have the address that their assistant uses
    if is_rclone(url):
        from abhi.remote.rclone import checked_address

        return checked_address(url)
    scheme, separator, rest = url.strip().partition("://")
    if separator and scheme.lower() in BUCKET_SCHEMES and rest.strip("/") and "@" not in rest.partition("/")[0]:
        _check_bucket_path(rest)
        return f"{scheme.lower()}://{rest.rstrip('/')}"
    if separator or not url.strip():  # not repeating it: it may hold a password
        raise WaggleError(
            "that is not the address of a remote",
            "give the path of a folder or an .abhi file, https://HOST, rclone:NAME:PATH, "
            "or s3://, gs:// or az:// and then BUCKET/PREFIX",
        )
    try:
        url.encode()
        return str(Path(url).expanduser().resolve())
    except (ValueError, RuntimeError) as error:
        raise WaggleError(f"{url!r} is not a usable path") from error


def _check_bucket_path(path: str) -> None:
    """Refuse what a URL parser would drop from BUCKET/PREFIX, since the files would then go to another place."""
    bucket, *folders = unquote(path).split("/")
    if ":" in bucket or set(path) & set("#?\t\r\n") or set(folders) & {".", ".."}:
        raise WaggleError(
            "that bucket address would be read as another: it has #, ?, a port, or a folder called . or ..",
            "write # as %23 and ? as %3F, and give a service's address with --endpoint",
        )


def open_backend(url: str, endpoint: str) -> Backend:
    if is_rclone(url):
        from abhi.remote.rclone import RcloneBackend

        return RcloneBackend(url)
    if is_bucket(url):
        from abhi.remote.bucket import Bucket

        return Bucket(url, endpoint)
    return FolderBackend(Path(url))


class FolderBackend:
    def __init__(self, root: Path) -> None:
        self._root = root

    def files(self, folder: str) -> dict[str, int]:
        with self._explaining("read"):
            if not (self._root / folder).exists():
                return {}
            with os.scandir(self._root / folder) as entries:
                return {entry.name: entry.stat().st_size for entry in entries if _may_be_ours(entry)}

    def read(self, path: str, spans: Sequence[Span]) -> list[bytes]:
        with self._explaining("read"), (self._root / path).open("rb") as stream:
            pieces = []
            for start, length in spans:
                stream.seek(start)
                pieces.append(stream.read(length))
            return pieces

    def write(self, path: str, data: bytes) -> None:
        with replacing(self._root / path) as stream:
            stream.write(data)

    def delete(self, path: str) -> None:
        with self._explaining("write to"):
            (self._root / path).unlink(missing_ok=True)

    @contextmanager
    def _explaining(self, action: str) -> Iterator[None]:
        try:
            yield
        except FileNotFoundError as error:
            raise RemoteChangedError(f"files keep vanishing from {self._root}", "try again") from error
        except OSError as error:
            raise WaggleError(f"cannot {action} {self._root}: {error.strerror}", "check the folder") from error


def _may_be_ours(entry: os.DirEntry[str]) -> bool:
    """Whether this is a finished file. One that Waggle or a sync tool is still writing starts with a dot."""
    return not entry.name.startswith(".") and entry.is_file()
