"""An edit to someone else's file: planned first, shown as a diff, then made with a backup."""

import codecs
import difflib
import hashlib
import os
import stat
import sys
from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path

import msgspec

from abhi.atomic import replacing
from abhi.errors import WaggleError

MAX_CONFIG_BYTES = 128 * 2**20  # Claude Code keeps its history in its config


class Edit(msgspec.Struct, frozen=True):
    """`before` and `after` are None where there is no file."""

    title: str
    path: Path
    before: bytes | None
    after: bytes | None
    rewrite: Callable[[str], str]
    new_file_mode: int = 0o600

    @property
    def changes(self) -> bool:
        return self.before != self.after


def plan_edit(title: str, path: Path, rewrite: Callable[[str], str], new_file_mode: int = 0o600) -> Edit:
    """Work out what `rewrite` makes of a file. It sees no BOM and no CRLF; both are put back."""
    before = _read(path)
    raw = before or b""
    text = _decode(raw)
    all_crlf = text.count("\r\n") == text.count("\n") > 0
    plain = text.replace("\r\n", "\n") if all_crlf else text
    rewritten = rewrite(plain)

    if rewritten == plain:
        return Edit(title, path, before, before, rewrite, new_file_mode)
    if before is not None and not (os.access(path, os.W_OK) and path.stat().st_mode & stat.S_IWUSR):
        raise WaggleError("it is read-only")
    bom = codecs.BOM_UTF8 if raw.startswith(codecs.BOM_UTF8) else b""
    after = bom + (rewritten.replace("\n", "\r\n") if all_crlf else rewritten).encode()
    held_only_ours = not rewritten and not path.is_symlink()
    return Edit(title, path, before, None if held_only_ours else after, rewrite, new_file_mode)


def read_text(path: Path) -> str:
    """A config's text; empty if there is no such file."""
    return _decode(_read(path) or b"")


def diff(edit: Edit) -> str:
    before, after = (_decode(raw or b"").splitlines() for raw in (edit.before, edit.after))
    # No context lines: the neighbouring entries hold other servers' keys.
    return "\n".join(difflib.unified_diff(before, after, str(edit.path), str(edit.path), n=0, lineterm=""))


def apply(planned: Edit, backup_folder: Path) -> Path | None:
    """Make an edit, and return the backup if a file was replaced."""
    # A running client may have saved its config since the plan was shown.
    edit = plan_edit(planned.title, planned.path, planned.rewrite, planned.new_file_mode)
    if not edit.changes:
        return None
    backup = None if edit.before is None else _back_up(edit.path, edit.before, backup_folder)
    if edit.after is None:
        try:
            edit.path.unlink()
        except OSError as error:
            raise WaggleError(f"cannot remove it: {error.strerror}") from error
        return backup
    with replacing(edit.path) as stream:
        stream.write(edit.after)
        if sys.platform != "win32":
            old = None if edit.before is None else edit.path.stat()
            if old and os.geteuid() == 0:  # under sudo, the client must still own its config
                os.fchown(stream.fileno(), old.st_uid, old.st_gid)
            os.fchmod(stream.fileno(), stat.S_IMODE(old.st_mode) if old else edit.new_file_mode)
    return backup


def _back_up(path: Path, content: bytes, folder: Path) -> Path:
    """Backups stay out of the project and of dotfile repositories, where they could be committed."""
    digest = hashlib.sha256(content).hexdigest()[:8]
    backup = folder / f"{datetime.now(UTC):%Y%m%d-%H%M%S}-{digest}-{path.parent.name.lstrip('.')}-{path.name}"
    with replacing(backup) as stream:
        stream.write(content)
    return backup


def _read(path: Path) -> bytes | None:
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):
            raise WaggleError("it is not a regular file")
        if status.st_size > MAX_CONFIG_BYTES:
            raise WaggleError(f"it is over the limit of {MAX_CONFIG_BYTES // 2**20} MB")
        return path.read_bytes()
    except FileNotFoundError:
        return None
    except OSError as error:
        raise WaggleError(f"cannot read it: {error.strerror}") from error


def _decode(raw: bytes) -> str:
    try:
        return raw.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise WaggleError("it is not UTF-8") from error
