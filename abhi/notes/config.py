"""`.waggle/config.toml`: the project's identity, and the policy that `fsck` enforces. It can change no setting."""

from typing import Annotated

import msgspec
from msgspec import Meta, Struct

from abhi import canonical
from abhi.errors import WaggleError
from abhi.model.kinds import EVERY_PROJECT
from abhi.notes.folder import CONFIG, Folder

_Count = Annotated[int, Meta(ge=0)]

_TEMPLATE = """\
# This repository's memory is in memory/, one note a file. `waggle fsck .waggle` checks it.

[project]
name = {name}
id = "{id}"

[policy]
no_conflicts = true
no_secrets = true
# no_contradictions = true
# allow = []            # ids of notes whose secrets are meant to be there
# max_deletions = 10    # notes that one pull request may delete
# max_pins = 5
# required = ["tags"]   # fields that every note must have
"""


class ProjectIdentity(Struct, frozen=True, forbid_unknown_fields=True):
    name: str = ""
    id: str = ""  # random, so that two unrelated repositories never have the same file


class Policy(Struct, frozen=True, forbid_unknown_fields=True):
    no_conflicts: bool = True
    no_secrets: bool = True
    no_contradictions: bool = False  # needs the embedding model
    allow: list[str] = []
    max_deletions: _Count | None = None
    max_pins: _Count | None = None
    required: list[str] = []


class Config(Struct, frozen=True, forbid_unknown_fields=True):
    project: ProjectIdentity = ProjectIdentity()
    policy: Policy = Policy()


def read(folder: Folder) -> Config:
    """A folder without the file has the defaults."""
    import tomllib

    try:
        return msgspec.convert(tomllib.loads((folder.read_file(CONFIG) or b"").decode("utf-8-sig")), Config)
    except (WaggleError, ValueError, RecursionError, msgspec.ValidationError) as error:
        cause = "it is not UTF-8 text" if isinstance(error, UnicodeDecodeError) else error
        raise WaggleError(f"cannot read {folder.name}/{CONFIG}: {cause}", "docs/repository.md lists its keys") from None


def project_name(folder: Folder) -> str:
    """What the file calls the project. A broken file names none, and does not stop the notes from being read."""
    try:
        return read(folder).project.name.replace(EVERY_PROJECT, "_")
    except WaggleError:
        return ""


def new(project: str) -> bytes:
    name = canonical.encode(project).decode().replace("\x7f", "\\u007f")  # JSON's strings are TOML's
    return _TEMPLATE.format(name=name, id=canonical.random_id()).encode()
