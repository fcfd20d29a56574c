"""Everything that readers see of a snapshot, in order."""

from collections.abc import Iterator

from abhi.model.face import Face, faces
from abhi.model.kinds import EDGES, KINDS, NODES
from abhi.snapshot.snapshot import Snapshot
from abhi.verbs.access import Access, access_of
from abhi.verbs.sources import Ref, opened
from abhi.verbs.workspace import Workspace


def list_records(workspace: Workspace, source: Ref = None) -> Iterator[Face]:
    """Every record that readers see of a file, a commit or by default the working graph, oldest first."""
    with opened(workspace) as sources:
        yield from visible(sources.open(source).snapshot())


def list_file(workspace: Workspace, file: Ref) -> tuple[Access, list[Face]]:
    """A file's view, readers and signer, and every record that readers see of it."""
    with opened(workspace) as sources:
        source = sources.open(file)
        return access_of(source, workspace.keys), list(visible(source.snapshot()))


def visible(snapshot: Snapshot) -> Iterator[Face]:
    """Kind by kind, oldest first, and each edge after both its ends."""
    live: set[str] = set()
    for face in (face for kind in KINDS for line in snapshot.lines(kind) for face in faces(kind, line)):
        if face.kind == NODES:
            live.add(face.id)
        if face.kind != EDGES or live.issuperset(face.ends):
            yield face
