"""Reading schema-2 .abhi files: JSON lines in deflated members, under one hash of the manifest and all of them."""

import hashlib
import json
from collections.abc import Callable, Iterable, Iterator
from functools import cache, partial
from typing import Any

import msgspec
from msgspec import Struct

from abhi import background, canonical, limits
from abhi.crypto import schema2 as crypto
from abhi.crypto.credentials import PASSPHRASE_HINT, LockedError
from abhi.crypto.keys import Keys
from abhi.crypto.verdict import Verdict
from abhi.errors import DamagedError
from abhi.file.archive import Archive
from abhi.file.legacy.importer import Importer, Pool, whole_lines
from abhi.file.source import Source
from abhi.model.kinds import (
    EDGES,
    NODES,
    REPOS,
    TURNS,
    WINDOW_EDGES,
    WINDOWS,
    Kind,
)
from abhi.snapshot.snapshot import Snapshot
from abhi.snapshot.summary import View

SCHEMA_VERSION = "2.0.0"
MEMBERS: tuple[Kind, ...] = (TURNS, NODES, EDGES, WINDOWS)  # in the order of hashing
NOTES = "waggle.json"
_UNHASHED = ("content_hash", "created_at", "export_context")
UNSIGNED = {"algorithm": "ed25519", "present": False}
_MAX_LINE = limits.LINE_BYTES + limits.MIB  # a row also holds its vector

canonical_json = json.JSONEncoder(ensure_ascii=False, sort_keys=True, separators=(",", ":")).encode


class _Member(Struct):
    sha256: str
    size: int
    encrypted: bool = False


class _EdgeFilter(Struct):
    include_low_confidence_edges: bool = True
    low_confidence_threshold: float = 0.0


class _ExportContext(Struct):
    edge_filter: _EdgeFilter = msgspec.field(default_factory=_EdgeFilter)


class FileAnnotations(Struct):
    """What Waggle adds to the file, in a member that the reference ignores."""

    view: View = View()
    complete: bool = True
    lines: Any = None  # the records that no row can express
    redactions: int | None = None


class _Signatures(Struct):
    present: bool = False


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
    signatures: _Signatures = msgspec.field(default_factory=_Signatures)


def open_schema2(archive: Archive, stated: dict[str, Any], pool: Pool, keys: Keys, *, vectors: bool) -> Source:
    file = _File(archive, stated, keys)
    manifest, edge_filter = file.manifest, file.manifest.export_context.edge_filter
    importer = Importer(archive.name, pool, vectors=vectors)
    load = cache(partial(file.load, importer))
    return Source(
        name=archive.name,
        format="v2",
        version=manifest.schema_version,
        content_hash=manifest.content_hash,
        view=file.notes.view,
        complete=file.notes.complete,
        redactions=file.notes.redactions,
        weak_edges_below=0.0 if edge_filter.include_low_confidence_edges else edge_filter.low_confidence_threshold,
        by_reference=NOTES not in manifest.members,
        snapshot=load,
        vector_count=importer.vector_count,
        signer=cache(partial(file.signer, load)),
        signed=file.is_signed,
        passphrase=file.passphrase,
    )


class _File:
    def __init__(self, archive: Archive, stated: dict[str, Any], keys: Keys) -> None:
        self.archive, self.stated, self.keys, self.name = archive, stated, keys, archive.name
        try:
            self.manifest = manifest = msgspec.convert(stated, _Manifest)
        except msgspec.ValidationError as error:
            raise DamagedError(f"{self.name} is damaged: its manifest is malformed: {error}") from None
        self.is_signed = manifest.signatures.present or crypto.SIGNATURE_MEMBER in archive.members
        self.problems: list[str] = []
        self.decrypted: dict[str, bytes] = {}
        self.passphrase = self._unlock() if any(member.encrypted for member in manifest.members.values()) else None
        view = View(project=manifest.project, agent_id=manifest.agent_id, session_id=manifest.session_id)
        self.notes = FileAnnotations(
            view, complete=manifest.scope != "since-date"
        )  # the reference does not record the date
        if NOTES in manifest.members:
            self.notes = _parse(
                self.name, NOTES, b"".join(self._checked(NOTES)), msgspec.json.Decoder(FileAnnotations).decode
            )

    def _unlock(self) -> str:
        passphrase = self.keys.passphrase or (self.keys.ask(False) if self.keys.ask else None)
        if passphrase is None:
            raise LockedError(f"{self.name}: the file is encrypted and needs its passphrase", PASSPHRASE_HINT)
        try:
            for name in (*(f"{kind}.jsonl" for kind in MEMBERS), NOTES):
                if name in self.manifest.members and self.manifest.members[name].encrypted:
                    self.decrypted[name] = crypto.decrypt_member(self.archive.read(name), passphrase)
        except LockedError as error:
            if self.decrypted:  # the passphrase has opened another member
                raise DamagedError(f"{self.name} is damaged: {name} is altered") from None
            raise LockedError(f"{self.name}: {error}", error.hint) from None
        return passphrase

    def _blocks(self, member: str) -> Iterator[bytes]:
        if member in self.decrypted:
            data = self.decrypted[member]
            return (data[start : start + limits.MIB] for start in range(0, len(data), limits.MIB))
        listed = self.manifest.members.get(member)
        return self.archive.blocks(member) if member in self.archive.members or (listed and listed.size) else iter(())

    def _checked(self, member: str, *digests: "hashlib._Hash") -> Iterator[bytes]:
        own = hashlib.sha256()
        for block in self._blocks(member):
            for digest in (own, *digests):
                digest.update(block)
            yield block
        if member in self.manifest.members and own.hexdigest() != self.manifest.members[member].sha256:
            self.problems.append(f"{member} does not match its hash")

    def load(self, importer: Importer) -> Snapshot:
        lines, whole = whole_lines(self.name, self.notes.lines), hash_of_manifest(self.stated)
        for kind in MEMBERS:
            member = f"{kind}.jsonl"
            importer.add(kind, _rows(self.name, member, background.ahead(self._checked(member, whole))), lines[kind])
        # The hash is of the rows in canonical form, which the members need not be in.
        stated = self.manifest.content_hash
        if not self.problems and f"sha256:{whole.hexdigest()}" != stated and self._hash_of_rows(self.stated) != stated:
            self.problems.append("its records and manifest do not match the content hash")
        if self.problems:
            raise DamagedError(f"{self.name} is damaged: {'; '.join(self.problems)}")
        for kind in (WINDOW_EDGES, REPOS):
            importer.add(kind, canonical.decode(canonical.encode(getattr(self.manifest, kind))), lines[kind])
        return importer.snapshot()

    def _hash_of_rows(self, manifest: dict[str, Any]) -> str:
        whole = hash_of_manifest(manifest)
        for member in (f"{kind}.jsonl" for kind in MEMBERS):
            for row in _rows(self.name, member, self._blocks(member)):
                whole.update(f"{canonical_json(row)}\n".encode())
        return f"sha256:{whole.hexdigest()}"

    def signer(self, load: Callable[[], Snapshot]) -> Verdict | None:
        if not self.is_signed:
            return None
        load()  # checks the content hash against the records

        def messages() -> Iterator[str]:
            yield self.manifest.content_hash
            if NOTES not in self.manifest.members:  # the reference signs a hash that leaves the members' digests out
                yield self._hash_of_rows(self.stated | {"members": {}})

        signature, key = (
            self.archive.read(name, limits.MIB) for name in (crypto.SIGNATURE_MEMBER, crypto.PUBLIC_KEY_MEMBER)
        )
        return crypto.verify(signature, key, messages(), self.keys.trusted())


def _rows(name: str, member: str, blocks: Iterable[bytes]) -> Iterator[Any]:
    rest = bytearray()
    for block in blocks:
        ended, line_feed, begun = block.rpartition(b"\n")
        whole, rest = (b"".join((rest, ended)), bytearray()) if line_feed else (b"", rest)
        rest += begun
        if len(rest) > _MAX_LINE:
            raise DamagedError(f"{name} is damaged: a line of {member} is longer than {_MAX_LINE // limits.MIB} MiB")
        yield from _parse(name, member, whole, msgspec.json.Decoder().decode_lines)
    yield from _parse(name, member, bytes(rest), msgspec.json.Decoder().decode_lines)


def _parse(name: str, member: str, data: bytes, decode: Callable[[bytes], Any] = canonical.decode) -> Any:
    try:
        return decode(data)
    except canonical.MALFORMED as error:
        raise DamagedError(f"{name} is damaged: {member} is malformed: {error}") from None


def hash_of_manifest(manifest: dict[str, Any]) -> "hashlib._Hash":
    """Start the content hash with the parts of the manifest that it covers. The caller adds the rows."""
    covered = {key: value for key, value in manifest.items() if key not in _UNHASHED} | {"signatures": UNSIGNED}
    return hashlib.sha256(canonical_json(covered).encode())
