"""list_records: every record that readers see of a file, a commit or the working graph."""

from collections.abc import Iterator

from abhi.model.visible import VisibleRecord
from abhi.sharing.access import Access, access_of
from abhi.workspace.sources import Ref, opened
from abhi.workspace.visible_records import all_visible
from abhi.workspace.workspace import Workspace


def list_records(workspace: Workspace, source: Ref = None) -> Iterator[VisibleRecord]:
    """Every record that readers see of a file, a commit or by default the working graph, oldest first."""
    with opened(workspace) as sources:
        yield from all_visible(sources.open(source).snapshot())


def list_file(workspace: Workspace, file: Ref) -> tuple[Access, list[VisibleRecord]]:
    """A file's view, readers and signer, and every record that readers see of it."""
    with opened(workspace) as sources:
        source = sources.open(file)
        return access_of(source, workspace.keys), list(all_visible(source.snapshot()))
