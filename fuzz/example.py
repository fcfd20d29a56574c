"""The valid memory that the targets spoil, and a place to try the result."""

import io
import json
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from abhi import canonical, memory
from abhi.model.kinds import KINDS
from abhi.workspace.sources import opened
from fuzz.mutation import members, mutated, one_of

FIXTURES = Path(__file__).parents[1] / "fixtures"
PROJECT = "lantern-app"


@contextmanager
def scratch(database: bytes = b"") -> Iterator[memory.Workspace]:
    """A workspace in a folder of its own. Whatever is done to it, it must pass fsck afterwards."""
    with tempfile.TemporaryDirectory() as folder:
        keys, recalling = memory.Keys(folder=Path(folder, "keys")), memory.Recalling(model="deterministic")
        with memory.Workspace(Path(folder, "memory.db"), author="fuzz", keys=keys, recalling=recalling) as workspace:
            if database:
                workspace.db.write_bytes(database)
            try:
                yield workspace
            finally:
                checked = memory.fsck(workspace)
                assert checked.valid, checked.errors


def closed(workspace: memory.Workspace) -> bytes:
    workspace.close()
    return workspace.db.read_bytes()


@cache
def file(format: str = "abhi") -> bytes:
    """A small memory with edits, a tombstone, evidence, vectors and open conflicts."""
    out, reference = io.BytesIO(), FIXTURES / "reference"
    with scratch() as workspace:
        for name, base in (("base", None), ("left", reference / "base.abhi"), ("right", reference / "base.abhi")):
            memory.pull(workspace, reference / f"{name}.abhi", base=base, project="*")
        memory.commit(workspace, output=memory.Export(out, format, session_id="la-design"))
    return out.getvalue()


@cache
def database() -> bytes:
    with scratch() as workspace:
        memory.pull(workspace, io.BytesIO(file()))
        return closed(workspace)


@cache
def _records() -> dict:
    with opened(memory.Workspace()) as sources:
        snapshot = sources.open(io.BytesIO(file())).snapshot()
        return {kind: [json.loads(line) for line in snapshot.lines(kind)] for kind in KINDS}


def odd_lines(data: bytes) -> dict:
    """The example's lines, with those of one kind mutated."""
    chosen, data = one_of([*KINDS, *KINDS[:2]], data)
    odd = _records() | {chosen: members(mutated(_records()[chosen], data))}
    return {kind: sorted(map(canonical.encode, records)) for kind, records in odd.items()}
