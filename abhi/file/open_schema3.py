"""Opening a schema-3 file as a Source. Only its manifest is read until more is needed."""

from functools import cache, partial
from typing import TYPE_CHECKING, Any

import msgspec
from msgspec import UNSET

from abhi import limits
from abhi.crypto.keys import Keys
from abhi.errors import DamagedError
from abhi.file.archive import Archive
from abhi.file.manifest import SIGNATURE, Manifest
from abhi.file.source import Source

if TYPE_CHECKING:
    from abhi.crypto.verdict import Verdict
    from abhi.snapshot.snapshot import Snapshot


def open_schema3(archive: Archive, data: bytes, stated: dict[str, Any], keys: Keys) -> Source:
    try:
        manifest = msgspec.convert(stated, Manifest)
    except msgspec.ValidationError as error:
        raise DamagedError(f"{archive.name} is damaged: its manifest is malformed: {error}") from None
    for member, listed in manifest.members.items():
        if member not in archive.members or archive.members[member].file_size != listed.size:
            raise DamagedError(f"{archive.name} is damaged: {member} is missing or has the wrong size")
    return Source(
        name=archive.name,
        format="abhi",
        version=manifest.schema_version,
        content_hash=manifest.content_hash,
        identity=repr(manifest),
        summary=manifest.summary,
        vector_count=lambda: sum(vectors.count for vectors in manifest.vectors),
        commit=manifest.commit,
        view=manifest.view,
        complete=manifest.complete,
        redactions=None if manifest.redactions is UNSET else manifest.redactions,
        weak_edges_below=manifest.weak_edges_below,
        snapshot=cache(partial(_load, archive, manifest)),
        damage=partial(_damage, archive, manifest),
        signer=partial(_signer, archive, data, keys),
        signed=SIGNATURE in archive.members,
    )


def _load(archive: Archive, manifest: Manifest) -> "Snapshot":
    from abhi.file import schema3

    return schema3.load(archive, manifest)


def _damage(archive: Archive, manifest: Manifest) -> list[str]:
    from abhi.file import schema3

    return schema3.damage(archive, manifest)


def _signer(archive: Archive, manifest: bytes, keys: Keys) -> "Verdict | None":
    if SIGNATURE not in archive.members:
        return None
    from abhi.crypto import signature

    return signature.verify(archive.read(SIGNATURE, limits.MIB), manifest, keys.trusted())
