"""Schema-2 .abhi files: JSON lines in deflated members, under one hash of the manifest and all of them."""

import base64
import hashlib
import json
from collections.abc import Callable, Iterable, Iterator
from functools import cache, partial
from itertools import islice
from typing import Any, BinaryIO

import msgspec
from msgspec import Struct

from abhi import canonical, limits
from abhi.errors import DamagedError
from abhi.file.archive import MANIFEST, Archive, writing
from abhi.file.outgoing import Outgoing
from abhi.file.reference.importer import Importer, Pool, model_id, whole_lines
from abhi.file.reference.rows import NOTE, Exporter
from abhi.file.source import Source
from abhi.model.kinds import (
    DEFAULT_TENANT,
    EDGES,
    KINDS,
    NODES,
    REPOS,
    TEXT_FIELD,
    TURNS,
    WINDOW_EDGES,
    WINDOWS,
    Fields,
    Kind,
)
from abhi.snapshot.snapshot import Snapshot
from abhi.snapshot.summary import View
from abhi.snapshot.vectors import Model, text_key, unit_rows

SCHEMA_VERSION = "2.0.0"
_MEMBERS: tuple[Kind, ...] = (TURNS, NODES, EDGES, WINDOWS)  # in the order of hashing
_LINES = "waggle.json"  # the records that no row can express; the reference ignores this member
_UNHASHED = ("content_hash", "created_at", "export_context")
_UNSIGNED = {"algorithm": "ed25519", "present": False}
_ROWS_AT_ONCE = 1024
_MAX_LINE = 2 * limits.RECORD_BYTES

_json = json.JSONEncoder(ensure_ascii=False, sort_keys=True, separators=(",", ":")).encode
Blocks = Callable[[str], Iterator[bytes]]  # a member's plain bytes


class _Member(Struct):
    sha256: str
    size: int
    encrypted: bool = False


class _EdgeFilter(Struct):
    include_low_confidence_edges: bool = True
    low_confidence_threshold: float = 0.0


class _ExportContext(Struct):
    edge_filter: _EdgeFilter = msgspec.field(default_factory=_EdgeFilter)


class _Note(Struct):
    view: View = View()
    complete: bool = True


class _Manifest(Struct):
    schema_version: str
    content_hash: str
    members: dict[str, _Member] = {}
    counts: dict[str, int] = {}
    scope: str = "all"
    project: str = ""
    agent_id: str = ""
    session_id: str = ""
    repos: list[Any] = []
    context_window_edges: list[Any] = []
    export_context: _ExportContext = msgspec.field(default_factory=_ExportContext)
    waggle: _Note | None = None


def open_schema2(archive: Archive, stated: dict[str, Any], pool: Pool, *, vectors: bool) -> Source:
    try:
        manifest = msgspec.convert(stated, _Manifest)
    except msgspec.ValidationError as error:
        raise DamagedError(f"{archive.name} is damaged: its manifest is malformed: {error}") from None
    view = View(project=manifest.project, agent_id=manifest.agent_id, session_id=manifest.session_id)
    note = manifest.waggle or _Note(view, complete=manifest.scope != "since-date")  # the date is not recorded
    edge_filter = manifest.export_context.edge_filter
    importer = Importer(archive.name, pool, vectors=vectors)
    return Source(
        name=archive.name,
        format="v2",
        version=manifest.schema_version,
        content_hash=manifest.content_hash,
        view=note.view,
        complete=note.complete,
        weak_edges_below=0.0 if edge_filter.include_low_confidence_edges else edge_filter.low_confidence_threshold,
        snapshot=cache(partial(_load, archive, stated, manifest, archive.blocks, importer)),
    )


def _load(archive: Archive, stated: dict[str, Any], manifest: _Manifest, read: Blocks, importer: Importer) -> Snapshot:
    def blocks(member: str) -> Iterator[bytes]:
        listed = manifest.members.get(member)
        return read(member) if member in archive.members or (listed and listed.size) else iter(())

    def checked(member: str, whole: "hashlib._Hash") -> Iterator[bytes]:
        own = hashlib.sha256()
        for block in blocks(member):
            own.update(block)
            whole.update(block)
            yield block
        if member in manifest.members and own.hexdigest() != manifest.members[member].sha256:
            problems.append(f"{member} does not match its hash")

    problems: list[str] = []
    noted = b"".join(checked(_LINES, hashlib.sha256())) if _LINES in manifest.members else b"{}"
    lines = whole_lines(archive.name, _parse(archive.name, _LINES, noted))
    whole = _hash_of_manifest(stated)
    for kind in _MEMBERS:
        member = f"{kind}.jsonl"
        importer.add(kind, _rows(archive.name, member, checked(member, whole)), lines[kind])
    if not problems and f"sha256:{whole.hexdigest()}" != manifest.content_hash:
        # The hash is of the rows in canonical form, which the members need not be in.
        whole = _hash_of_manifest(stated)
        for member in (f"{kind}.jsonl" for kind in _MEMBERS):
            for row in _rows(archive.name, member, blocks(member)):
                whole.update(f"{_json(row)}\n".encode())
        if f"sha256:{whole.hexdigest()}" != manifest.content_hash:
            problems.append("its records and manifest do not match the content hash")
    if problems:
        raise DamagedError(f"{archive.name} is damaged: {'; '.join(problems)}")
    for kind in (WINDOW_EDGES, REPOS):
        importer.add(kind, canonical.decode(canonical.encode(getattr(manifest, kind))), lines[kind])
    return importer.snapshot()


def _rows(name: str, member: str, blocks: Iterable[bytes]) -> Iterator[Any]:
    rest = b""
    for block in blocks:
        whole, _, rest = (rest + block).rpartition(b"\n")
        if len(rest) > _MAX_LINE:
            raise DamagedError(f"{name} is damaged: a line of {member} is longer than {_MAX_LINE // limits.MIB} MiB")
        yield from _parse(name, member, whole, msgspec.json.Decoder().decode_lines)
    yield from _parse(name, member, rest, msgspec.json.Decoder().decode_lines)


def _parse(name: str, member: str, data: bytes, decode: Callable[[bytes], Any] = canonical.decode) -> Any:
    try:
        return decode(data)
    except canonical.MALFORMED as error:
        raise DamagedError(f"{name} is damaged: {member} is malformed: {error}") from None


def _hash_of_manifest(manifest: dict[str, Any]) -> "hashlib._Hash":
    covered = {key: value for key, value in manifest.items() if key not in _UNHASHED} | {"signatures": _UNSIGNED}
    return hashlib.sha256(_json(covered).encode())


def write(stream: BinaryIO, outgoing: Outgoing) -> str:
    """Write the file, and return its content hash, which is the reference's and not the snapshot's."""
    exporter, view = Exporter(outgoing.snapshot), outgoing.view
    model = _main_model(outgoing)
    tables = {kind: sorted((row["id"], _json(row)) for row in exporter.rows(kind)) for kind in KINDS}

    def member_lines(kind: Kind) -> Iterator[bytes]:
        """Rows get their vectors here, batch by batch: with them they are six times the size."""
        remaining = (text for _, text in tables[kind])
        while batch := list(islice(remaining, _ROWS_AT_ONCE)):
            if kind in TEXT_FIELD:
                batch = _with_vectors(kind, batch, outgoing.snapshot, model)
            yield "".join(f"{text}\n" for text in batch).encode()

    scope = "session" if view.session_id else "project" if view.project else "since-date" if view.since else "all"
    manifest: dict[str, Any] = {
        "schema_version": SCHEMA_VERSION,
        "tenant": DEFAULT_TENANT,
        "scope": scope,
        "project": view.project,
        "agent_id": view.agent_id,
        "session_id": view.session_id,
        "includes_embeddings": model is not None,
        "embedding_model_id": model_id(model.name) if model else "",
        "embedding_dim": model.dim if model else 0,
        "encryption": {"enabled": False, "algorithm": ""},
        "signatures": _UNSIGNED,
        "export_context": {},
        "ui": {},
        "counts": {kind: len(tables[kind]) for kind in _MEMBERS},
        "members": {},
        NOTE: msgspec.to_builtins(_Note(view, outgoing.complete)),
    } | {kind: [json.loads(text) for _, text in tables[kind]] for kind in (REPOS, WINDOW_EDGES)}

    bodies: dict[str, Callable[[], Iterable[bytes]]] = {
        f"{kind}.jsonl": partial(member_lines, kind) for kind in _MEMBERS
    }
    if any(exporter.lines.values()):
        bodies[_LINES] = lambda: [canonical.encode(exporter.lines)]
    with writing(stream, deflate=True) as archive:
        for member, body in bodies.items():
            listed = archive.add(member, map(_escape_line_breaks, body()))
            manifest["members"][member] = {"sha256": listed.sha256, "size": listed.size, "encrypted": False}
        whole = _hash_of_manifest(manifest)  # it covers the members' digests, so the rows are hashed a second time
        for block in (block for kind in _MEMBERS for block in member_lines(kind)):
            whole.update(block)
        manifest["content_hash"] = content_hash = f"sha256:{whole.hexdigest()}"
        archive.add(MANIFEST, [_json(manifest).encode()])
    return content_hash


def _escape_line_breaks(data: bytes) -> bytes:
    """The reference splits lines at these characters too, so it cannot read them raw."""
    for character in "\x85\u2028\u2029":
        data = data.replace(character.encode(), b"\\u%04x" % ord(character))
    return data


def _main_model(outgoing: Outgoing) -> Model | None:
    """Schema 2 holds vectors of one model: take the one that covers the most texts."""
    vectors = outgoing.snapshot.vectors
    covered = {model: sum(map(bool, vectors.get(model, outgoing.text_keys))) for model in vectors.models()}
    return max((model for model in covered if covered[model]), key=covered.__getitem__, default=None)


def _with_vectors(kind: Kind, texts: list[str], snapshot: Snapshot, model: Model | None) -> list[str]:
    rows: list[Fields] = [canonical.decode(text) for text in texts]
    for row in rows:
        row.update(embedding_b64="", embedding_dim=0, embedding_model_id="")
    if model:
        found = snapshot.vectors.get(model, [text_key(row[TEXT_FIELD[kind]]) for row in rows])
        having = [row for row, vector in zip(rows, found, strict=True) if vector]
        for row, floats in zip(having, unit_rows([*filter(None, found)], model.dim), strict=True):
            encoded = base64.b64encode(floats.astype("<f4").tobytes()).decode()
            row.update(embedding_b64=encoded, embedding_dim=model.dim, embedding_model_id=model_id(model.name))
    return [_json(row) for row in rows]
