"""show: a snapshot's metadata and counts. On a schema-3 file it reads only the manifest, so it imports little."""

from msgspec import Struct

from abhi.sharing.access import Access, access_of
from abhi.snapshot.summary import Commit, Summary, View
from abhi.workspace.sources import Ref, opened
from abhi.workspace.workspace import Workspace


class Shown(Struct, frozen=True, kw_only=True):
    """The result of `show`."""

    input_path: str
    format: str
    version: str
    content_hash: str
    commit: Commit | None
    view: View
    summary: Summary
    embedding_count: int
    encrypted: bool
    signed: bool
    access: Access  # its readers and signer; fsck checks that the records are those that were signed


def show(workspace: Workspace, source: Ref = None) -> Shown:
    """What a snapshot holds, in numbers, and who can read it."""
    with opened(workspace) as sources:
        found = sources.open(source)
        summary = workspace.store.graph.summary() if found.format == "working" else found.summary
        if summary is None:
            from abhi.snapshot.validate import require_valid

            summary = require_valid(found.snapshot()).summary
        return Shown(
            input_path=found.name,
            format=found.format,
            version=found.version,
            content_hash=found.content_hash or found.snapshot().content_hash,
            commit=found.commit,
            view=found.view,
            summary=summary,
            embedding_count=found.vector_count(),
            encrypted=found.encrypted,
            signed=found.signed,
            access=access_of(found, workspace.keys),
        )
