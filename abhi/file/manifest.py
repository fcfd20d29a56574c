"""The manifest of a schema-3 file. It is all that `show` reads."""

from typing import TYPE_CHECKING, Annotated

from msgspec import UNSET, Meta, Struct, UnsetType

from abhi import limits
from abhi.file.archive import Member
from abhi.snapshot.summary import Commit, Summary, View

if TYPE_CHECKING:
    pass


SCHEMA_VERSION = "3.0.0"
SIGNATURE = "signature.json"  # of the manifest's bytes, which name the commit and every other member

Count = Annotated[int, Meta(ge=0)]


class VectorSet(Struct, frozen=True):
    model: str
    dim: Annotated[int, Meta(ge=1, le=limits.VECTOR_DIMENSIONS)]
    count: Count


class Manifest(Struct, frozen=True, kw_only=True):
    schema_version: str
    content_hash: Annotated[str, Meta(pattern="^sha256:[0-9a-f]{64}$")]
    commit: Commit | None
    view: View
    complete: bool = True
    redactions: Count | UnsetType = UNSET
    weak_edges_below: float = 0.0
    summary: Summary
    vectors: list[VectorSet]
    members: dict[str, Member]
