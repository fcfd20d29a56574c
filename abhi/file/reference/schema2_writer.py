"""Writing schema-2 files that the reference imports."""

import base64
import hashlib
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any, BinaryIO

import msgspec
import zstandard

from abhi import canonical
from abhi.crypto import schema2 as crypto
from abhi.file.archive import MANIFEST, ArchiveWriter, writing
from abhi.file.outgoing import Outgoing
from abhi.file.reference.importer import model_id
from abhi.file.reference.rows import Exporter
from abhi.file.reference.schema2 import (
    MEMBERS,
    NOTES,
    SCHEMA_VERSION,
    UNSIGNED,
    Notes,
    canonical_json,
    hash_of_manifest,
)
from abhi.model.kinds import DEFAULT_TENANT, REPOS, TEXT_FIELD, WINDOW_EDGES, WINDOWS, Fields, Kind
from abhi.snapshot.snapshot import Snapshot
from abhi.snapshot.summary import View
from abhi.snapshot.vectors import Model, text_key, unit_rows

_ROWS_AT_ONCE = 1024


class _Table:
    """One kind's rows in order of id. They wait compressed and without vectors, which would be six times the size."""

    def __init__(self, rows: Iterable[Fields]) -> None:
        ordered = sorted((row["id"], canonical.encode(row)) for row in rows)
        self.count = len(ordered)
        batches = (ordered[start : start + _ROWS_AT_ONCE] for start in range(0, self.count, _ROWS_AT_ONCE))
        self._batches = [zstandard.compress(b"[%s]" % b",".join(row for _, row in batch), 1) for batch in batches]

    def batches(self) -> Iterator[list[Fields]]:
        return (canonical.decode(zstandard.decompress(batch)) for batch in self._batches)


def write(stream: BinaryIO, outgoing: Outgoing) -> str:
    """Write the file, and return its content hash, which is the reference's and not the snapshot's."""
    snapshot, exporter, model = (
        outgoing.snapshot,
        Exporter(outgoing.snapshot, for_reference=True),
        _main_model(outgoing),
    )
    tables: dict[Kind, _Table] = {}
    for kind in (*MEMBERS, WINDOW_EDGES, REPOS):
        # The reference's encryption leaves the manifest readable, so what names a project travels in the notes.
        hidden = outgoing.passphrase and kind in (WINDOWS, WINDOW_EDGES, REPOS)
        tables[kind] = _Table(() if hidden else exporter.rows(kind))
        exporter.lines[kind] += map(msgspec.Raw, snapshot.lines(kind) if hidden else ())

    def member_lines(kind: Kind) -> Iterator[bytes]:
        for rows in tables[kind].batches():
            if kind in TEXT_FIELD:
                _add_vectors(kind, rows, snapshot, model)
            yield "".join(f"{canonical_json(row)}\n" for row in rows).encode()

    bodies: dict[str, Callable[[], Iterable[bytes]]] = {
        f"{kind}.jsonl": partial(member_lines, kind) for kind in MEMBERS
    }
    bodies[NOTES] = lambda: [canonical.encode(Notes(outgoing.view, outgoing.complete, exporter.lines))]
    manifest = _manifest(outgoing, model, tables)
    with writing(stream, deflate=True) as archive:
        for member, body in bodies.items():
            manifest["members"][member] = _add(archive, member, map(_escape_line_breaks, body()), outgoing.passphrase)
        whole = hash_of_manifest(manifest)  # it covers the members' digests, so the rows are made a second time
        for block in (block for kind in MEMBERS for block in member_lines(kind)):
            whole.update(block)
        manifest["content_hash"] = content_hash = f"sha256:{whole.hexdigest()}"
        if outgoing.signer:
            manifest["signatures"] = UNSIGNED | {"present": True}
            for member, data in crypto.sign(outgoing.signer, content_hash).items():
                archive.add(member, [data])
        archive.add(MANIFEST, [canonical_json(manifest).encode()])
    return content_hash


def _manifest(outgoing: Outgoing, model: Model | None, tables: dict[Kind, _Table]) -> dict[str, Any]:
    encrypted = outgoing.passphrase is not None
    view = View() if encrypted else outgoing.view
    return {
        "schema_version": SCHEMA_VERSION,
        "tenant": DEFAULT_TENANT,
        "scope": "session" if view.session_id else "project" if view.project else "since-date" if view.since else "all",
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
        **{kind: [row for rows in tables[kind].batches() for row in rows] for kind in (REPOS, WINDOW_EDGES)},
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


def _main_model(outgoing: Outgoing) -> Model | None:
    """Schema 2 holds vectors of one model: take the one that covers the most texts."""
    vectors, keys = outgoing.snapshot.vectors, outgoing.text_keys
    batches = [keys[start : start + _ROWS_AT_ONCE] for start in range(0, len(keys), _ROWS_AT_ONCE)]
    covered = {
        model: sum(bool(row) for part in batches for row in vectors.get(model, part)) for model in vectors.models()
    }
    return max((model for model in covered if covered[model]), key=covered.__getitem__, default=None)


def _add_vectors(kind: Kind, rows: list[Fields], snapshot: Snapshot, model: Model | None) -> None:
    for row in rows:
        row.update(embedding_b64="", embedding_dim=0, embedding_model_id="")
    if model:
        found = snapshot.vectors.get(model, [text_key(row[TEXT_FIELD[kind]]) for row in rows])
        having = [row for row, vector in zip(rows, found, strict=True) if vector]
        for row, floats in zip(having, unit_rows([*filter(None, found)], model.dim), strict=True):
            encoded = base64.b64encode(floats.astype("<f4").tobytes()).decode()
            row.update(embedding_b64=encoded, embedding_dim=model.dim, embedding_model_id=model_id(model.name))
