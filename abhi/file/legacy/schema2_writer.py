"""Writing schema-2 files that the reference imports."""

import hashlib
from collections.abc import Iterable
from typing import Any, BinaryIO

import msgspec

from abhi import background, canonical, limits
from abhi.crypto import schema2 as crypto
from abhi.file.archive import MANIFEST, ArchiveWriter, writing
from abhi.file.legacy.importer import model_id
from abhi.file.legacy.rows import Exporter
from abhi.file.legacy.schema2 import (
    MEMBERS,
    NOTES,
    SCHEMA_VERSION,
    UNSIGNED,
    FileAnnotations,
    canonical_json,
    hash_of_manifest,
)
from abhi.file.legacy.table import Embedding, Table, main_embedding
from abhi.file.outgoing import Outgoing
from abhi.model.kinds import DEFAULT_TENANT, KINDS, MEMORY_KINDS, REPOS, WINDOW_EDGES, Kind
from abhi.snapshot import chunk as chunks
from abhi.snapshot.snapshot import Snapshot
from abhi.snapshot.summary import View
from abhi.snapshot.vectors import Model


def write(stream: BinaryIO, outgoing: Outgoing) -> str:
    """Write the file, and return its content hash, which is the reference's and not the snapshot's."""
    embedding = main_embedding(outgoing.snapshot.vectors, outgoing.text_keys)
    tables, notes = _tables(outgoing, embedding)
    manifest = _manifest(outgoing, embedding.model if embedding else None, tables)
    bodies = {f"{kind}.jsonl": tables[kind].blocks() for kind in MEMBERS} | {NOTES: iter([canonical.encode(notes)])}
    with writing(stream, deflate=not _too_repetitive(outgoing.snapshot)) as archive:
        for member, body in bodies.items():
            manifest["members"][member] = _add(archive, member, map(_escape_line_breaks, body), outgoing.passphrase)
        whole = hash_of_manifest(manifest)  # it covers the members' digests, so the rows are read a second time
        for kind in MEMBERS:
            background.drain(tables[kind].blocks(), whole.update)
        manifest["content_hash"] = content_hash = f"sha256:{whole.hexdigest()}"
        if outgoing.signer:
            manifest["signatures"] = UNSIGNED | {"present": True}
            for member, data in crypto.sign(outgoing.signer, content_hash).items():
                archive.add(member, [data])
        archive.add(MANIFEST, [canonical_json(manifest).encode()])
    return content_hash


def _too_repetitive(snapshot: Snapshot) -> bool:
    """Whether deflating might shrink the file so far that a reader would take it for a decompression bomb."""
    if snapshot.size < limits.FREE_EXPANSION // 4:  # a conflict's text is in its rows and again in the notes
        return False
    batches = chunks.batches(chunk for listed in snapshot.tree.values() for chunk in listed)
    packed = sum(len(frame) for batch in batches for frame in snapshot.frames(batch))
    return snapshot.size > packed * limits.EXPANSION_RATIO // 4


def _tables(outgoing: Outgoing, embedding: Embedding | None) -> tuple[dict[Kind, Table], FileAnnotations]:
    exporter, tables = Exporter(outgoing.snapshot, for_reference=True), {}
    for kind in KINDS:
        # The reference's encryption leaves the manifest readable, so what names a project travels in the notes.
        if outgoing.passphrase and kind not in MEMORY_KINDS:
            tables[kind] = Table(kind, (), embedding)
            exporter.lines[kind] += map(msgspec.Raw, outgoing.snapshot.lines(kind))
        else:
            tables[kind] = Table(kind, exporter.rows(kind), embedding)
    return tables, FileAnnotations(outgoing.view, outgoing.complete, exporter.lines, outgoing.redactions)


def _scope(view: View) -> str:
    narrowest_first = {"session": view.session_id, "project": view.project, "since-date": view.since}
    return next((scope for scope, value in narrowest_first.items() if value), "all")


def _manifest(outgoing: Outgoing, model: Model | None, tables: dict[Kind, Table]) -> dict[str, Any]:
    encrypted = outgoing.passphrase is not None
    view = View() if encrypted else outgoing.view
    return {
        "schema_version": SCHEMA_VERSION,
        "tenant": DEFAULT_TENANT,
        "scope": _scope(view),
        "project": view.project,
        "agent_id": view.agent_id,
        "session_id": view.session_id,
        "includes_embeddings": model is not None,
        "embedding_model_id": model_id(model.name) if model else "",
        "embedding_dim": model.dim if model else 0,
        "encryption": {"enabled": encrypted, "algorithm": "aes-256-gcm" if encrypted else ""},
        "signatures": UNSIGNED,
        "export_context": {},
        "ui": {},
        "counts": {kind: tables[kind].count for kind in MEMBERS},
        "members": {},
        **{
            kind: msgspec.json.Decoder().decode_lines(b"".join(tables[kind].blocks())) for kind in (REPOS, WINDOW_EDGES)
        },
    }


def _add(archive: ArchiveWriter, member: str, blocks: Iterable[bytes], passphrase: str | None) -> dict[str, Any]:
    if passphrase is None:
        listed = archive.add(member, blocks)
        return {"sha256": listed.sha256, "size": listed.size, "encrypted": False}
    plain = b"".join(blocks)
    stored, parameters = crypto.encrypt_member(plain, passphrase)
    archive.add(member, [stored])
    return {
        "sha256": hashlib.sha256(plain).hexdigest(),
        "size": len(plain),
        "encrypted": True,
        "encryption": parameters,
    }


def _escape_line_breaks(data: bytes) -> bytes:
    """The reference splits lines at these characters too, so it cannot read them raw."""
    for character in "" if data.isascii() else "\x85\u2028\u2029":
        data = data.replace(character.encode(), b"\\u%04x" % ord(character))
    return data
