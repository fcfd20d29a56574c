"""Memory files, spoilt in ways that their hashes do not give away."""

import hashlib
import io
import json
import zipfile
from contextlib import closing, suppress
from functools import cache

import apsw
import zstandard

from abhi import canonical, memory
from abhi.crypto import envelope as envelopes
from abhi.crypto import header, signature, trust
from abhi.crypto.audience import new_audience
from abhi.crypto.credentials import Credentials
from abhi.crypto.identity import new_identity
from abhi.errors import WaggleError
from abhi.file import salvage, schema3
from abhi.file.outgoing import Outgoing
from abhi.snapshot import chunk as chunks
from abhi.snapshot.snapshot import Snapshot
from abhi.snapshot.summary import Summary, View
from abhi.store.legacy_db import TABLES
from benchmarks import abhi_v2
from fuzz import example
from fuzz.mutation import members, mutated, one_of, overwritten, spliced
from waggle_cli.render import diff as render_diff
from waggle_cli.render import listing
from waggle_cli.render import records as render_records


def _use(data: bytes) -> None:
    """Every verb that reads a file."""

    def odd():
        return io.BytesIO(data)

    def good():
        return io.BytesIO(example.file())

    def out(*format, **options):
        return memory.Export(io.BytesIO(), *format, **options)

    with example.scratch(example.database()) as workspace:
        for verb in (
            lambda: memory.show(workspace, odd()),
            lambda: memory.fsck(workspace, odd(), memory.Demands(no_conflicts=True)),
            lambda: memory.grep(workspace, ".", odd()),
            lambda: list(render_diff.patch(memory.diff(workspace, good(), odd()).diff)),
            lambda: [list(render_records.conflict(one)) for one in memory.list_conflicts(workspace, odd())],
            lambda: list(listing.listing(memory.list_records(workspace, odd()))),
            lambda: memory.convert(workspace, odd(), output=out("v2")),
            lambda: memory.convert(workspace, odd(), output=out(project=example.PROJECT, redact=["e"])),
            lambda: memory.merge(workspace, good(), odd(), base=good(), output=out()),
            lambda: memory.pull(workspace, odd()),
            lambda: memory.search(workspace, "cache"),
            lambda: memory.prime_context(workspace),
            lambda: [memory.resolve(workspace, one.id, text="Settled.") for one in memory.list_conflicts(workspace)],
        ):
            with suppress(WaggleError):
                verb()


def snapshot_of(lines: dict) -> Snapshot:
    tree, frames = {}, {}
    for kind, run in lines.items():
        try:
            whole, rest = chunks.cut(run)
            pieces = [*whole, *([chunks.join(rest)] if rest else [])]
            tree[kind] = [chunks.describe(piece) for piece in pieces]
        except canonical.MALFORMED:
            raise WaggleError("no writer could have cut these lines into chunks") from None
        frames |= zip((chunk.digest for chunk in tree[kind]), chunks.compress(pieces), strict=True)
    return Snapshot(tree, fresh=frames)


def records(data: bytes) -> None:
    """Odd records in a schema-3 file."""
    file, snapshot = io.BytesIO(), snapshot_of(example.odd_lines(data))
    outgoing = Outgoing(
        snapshot=snapshot, summary=Summary(), text_keys=[], view=View(), commit=None, complete=True, weak_edges_below=0
    )
    schema3.write(file, outgoing)
    _use(file.getvalue())


def manifest(data: bytes) -> None:
    """An odd manifest or index in a schema-3 file."""
    with zipfile.ZipFile(io.BytesIO(example.file())) as archive:
        bodies = {name: archive.read(name) for name in archive.namelist()}
    stated = json.loads(bodies["manifest.json"])
    in_index, data = one_of((False, True), data)
    if in_index:
        index = mutated(json.loads(zstandard.decompress(bodies[schema3.INDEX])), data)
        bodies[schema3.INDEX] = packed = zstandard.compress(json.dumps(index).encode())
        stated["members"][schema3.INDEX] = {"sha256": hashlib.sha256(packed).hexdigest(), "size": len(packed)}
    bodies["manifest.json"] = json.dumps(stated if in_index else mutated(stated, data)).encode()
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        for name, body in bodies.items():
            archive.writestr(name, body)
    _use(example.file()[:4] + file.getvalue())


def backup(data: bytes) -> None:
    _use(json.dumps(mutated(json.loads(example.file("backup")), data)).encode())


def schema2(data: bytes) -> None:
    """Odd rows or an odd manifest in a schema-2 file, of the reference or with Waggle's own member."""
    original, data = one_of(
        (example.file("v2"), (example.FIXTURES / "reference/session-scope.abhi").read_bytes()), data
    )
    with example.scratch() as workspace:
        (path := workspace.db.with_name("old.abhi")).write_bytes(original)
        with zipfile.ZipFile(path) as archive:
            own = {name: json.loads(archive.read(name)) for name in archive.namelist() if name == "waggle.json"}
        try:
            (stated, tables), own = mutated([list(abhi_v2.read(path)), own], data)
            bodies = {name: abhi_v2.canonical(value) for name, value in own.items()}
            for name, body in bodies.items():
                stated["members"][name] |= {"sha256": hashlib.sha256(body).hexdigest(), "size": len(body)}
            abhi_v2.write(path, tables, **stated)
        except (AttributeError, LookupError, TypeError, ValueError):
            return  # too odd to be given a hash
        with zipfile.ZipFile(path, "a") as archive:
            for name, body in bodies.items():
                archive.writestr(name, body)
        _use(path.read_bytes())


def reference_database(data: bytes) -> None:
    """Odd cells in the memory.db of waggle-mcp 0.0.1."""
    table, data = one_of(list(TABLES.values()), data)
    with example.scratch() as workspace:
        (path := workspace.db.with_name("old.db")).write_bytes((example.FIXTURES / "reference/memory.db").read_bytes())
        with closing(apsw.Connection(str(path))) as db, suppress(apsw.Error, OverflowError):
            for row in db.execute(f"SELECT * FROM {table} LIMIT 1").fetchall():
                cells = [
                    json.dumps(cell, default=repr) if isinstance(cell, list | dict) else cell
                    for cell in members(mutated(list(row), data))
                ]
                db.execute(f"INSERT OR REPLACE INTO {table} VALUES ({','.join('?' * len(cells))})", cells)
        memory.pull(workspace, path)


def container(data: bytes) -> None:
    """A file with a few bytes changed."""
    format, data = one_of(("abhi", "abhi", "v2"), data)
    file = overwritten(example.file(format), data)
    with suppress(WaggleError):
        memory.fsck(memory.Workspace(), io.BytesIO(file))
    salvage.salvage("the file", file)


@cache
def _sealed():
    identity, file = new_identity(), io.BytesIO()
    with envelopes.sealing(file, new_audience(None, [identity.public, new_identity().public])) as stream:
        stream.write(b"inner")
    return identity, file.getvalue()


def envelope(data: bytes) -> None:
    """An envelope, a signature and files of keys. One that is accepted says what the original said."""
    identity, sealed = _sealed()
    spoil, data = one_of((overwritten, spliced), data)
    with suppress(WaggleError):
        header.read_header(io.BytesIO(header.MAGIC + data))
    with suppress(WaggleError):
        assert envelopes.open_sealed(io.BytesIO(spoil(sealed, data)), Credentials(None, (identity,)))[0] == b"inner"
    with suppress(WaggleError):
        assert signature.verify(spoil(signature.sign(identity, b"it"), data), b"it", []).key == str(identity.public)
    with suppress(WaggleError):
        assert trust.parse_identity_file(spoil(trust.format_identity_file(identity).encode(), data), "") == identity
    trusted = trust.parse_trusted_keys(spoil(f"{identity.public} ada\n".encode(), data), "the file")
    assert all(entry.key == identity.public for entry in trusted)
