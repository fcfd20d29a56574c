"""share: upload an encrypted file through rclone, and return a link to it."""

import os
import re
from contextlib import suppress

from msgspec import Struct

from abhi.crypto.envelope import is_sealed
from abhi.errors import WaggleError
from abhi.paths import usable_path
from abhi.remote.backends import is_rclone
from abhi.remote.rclone import RcloneBackend
from abhi.sharing import known_copies
from abhi.verbs.sync.remote import list_remotes
from abhi.workspace.workspace import Workspace


class SharedLink(Struct, frozen=True):
    """The result of `share`."""

    link: str
    uploaded_to: str  # as rclone names it


def share(workspace: Workspace, file: str | os.PathLike[str], to: str | None = None) -> SharedLink:
    """Upload an encrypted file as it is, under a new name, and make a link by which anyone can download it.

    `to` is `rclone:NAME:PATH` or the name of such a remote, and by default the only one.
    """
    path = usable_path(file)
    if not path.is_file():
        raise WaggleError(f"there is no file {path}", "`waggle commit -o FILE --recipient KEY` writes one")
    if not is_sealed(data := path.read_bytes()):
        raise WaggleError(
            f"{path} is not an encrypted .abhi file, and anyone who has a link can download it",
            "write one with `waggle commit -o FILE`, and --recipient KEY or --encrypt",
        )
    backend = RcloneBackend(_address(workspace, to))
    name = f"shared/{os.urandom(6).hex()}-" + re.sub(r"[^\w.-]+", "-", path.name)[-60:]
    backend.write(name, data)
    try:
        link = backend.link(name)
    except WaggleError as error:
        with suppress(WaggleError):
            backend.delete(name)
        error.hint = "choose a service that has public links with --to, or send the file itself"
        raise
    if workspace.has_store:
        known_copies.note_upload(workspace.store, backend.place(name))
    return SharedLink(link, backend.place(name))


def _address(workspace: Workspace, to: str | None) -> str:
    if to and is_rclone(to):
        return to
    found = [remote.url for remote in list_remotes(workspace) if is_rclone(remote.url) and to in (None, remote.name)]
    if len(found) != 1:
        cause = "there are several rclone remotes" if found else "this memory has no such rclone remote"
        raise WaggleError(cause, "give --to rclone:NAME:PATH, or --to and the name of such a remote")
    return found[0]
