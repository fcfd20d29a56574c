"""salvage: writing what is intact of a damaged file."""

import os
from pathlib import Path

from msgspec import Struct

from abhi.errors import DamagedError, WaggleError
from abhi.file import salvage as recovery
from abhi.file.formats import SEALED, SQLITE
from abhi.file.source import Source
from abhi.paths import usable_path
from abhi.sharing.options import Destination, Written
from abhi.sharing.write_file import writing
from abhi.snapshot import patch
from abhi.snapshot.changes import Change, no_changes
from abhi.snapshot.validate import require_valid
from abhi.verbs.exchange.convert import convert
from abhi.workspace.workspace import Workspace

_REPAIR = "`waggle doctor --fix` repairs a database"


class Salvaged(Struct, frozen=True):
    input_path: str
    written: Written
    lost: list[str]
    dropped_edges: list[str]  # intact, but an end of each was lost


def salvage(workspace: Workspace, file: str | os.PathLike[str], *, output: Destination) -> Salvaged:
    """Recover every intact chunk of a schema-3 file. Vectors are left out, to be made again.

    A database's chunks include its history and its private nodes, so it is exported as by `convert`, or not at all.
    """
    name, path = os.fspath(file), usable_path(file)
    try:
        if _is_database(workspace, path):
            return _exported(workspace, name, output)
        data = path.read_bytes()
    except OSError as error:
        raise WaggleError(f"cannot read {name}: {error.strerror}") from error
    if data.startswith(SEALED):
        raise WaggleError(f"{name} is encrypted, and opens only as a whole", "get another copy")
    snapshot, losses = recovery.salvage(name, data)
    if not (recovery.is_archive(data) and any(snapshot.tree.values())):
        raise WaggleError(f"{name} holds no intact chunk of a schema-3 file", f"get another copy; {_REPAIR}")
    dangling, dropped = require_valid(snapshot).dangling, no_changes()
    dropped["edges"] = {id: Change(line, None) for id, line in snapshot.find("edges", dangling).items()}
    whole = patch.apply(snapshot, dropped)
    with writing(workspace, output) as out:
        if out.path and out.path.exists() and out.path.samefile(path):
            raise WaggleError("the damaged file must stay as it is", "write to another path")
        out.sources.paths.append(path)
        written = out.write(Source(name=name, format="abhi", snapshot=lambda: whole, complete=False))
    return Salvaged(name, written, [str(loss) for loss in losses], dangling)


def _is_database(workspace: Workspace, path: Path) -> bool:
    if workspace.db.exists() and path.samefile(workspace.db):  # opening and closing it would drop this process's locks
        return True
    with path.open("rb") as stream:
        return stream.read(len(SQLITE)) == SQLITE


def _exported(workspace: Workspace, database: str, output: Destination) -> Salvaged:
    try:
        return Salvaged(database, convert(workspace, database, output=output), [], [])
    except DamagedError as error:
        error.hint = _REPAIR
        raise
