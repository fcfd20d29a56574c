"""convert: write a file again, in another format or with a narrower view."""

from abhi.sharing.options import Destination, Written
from abhi.sharing.write_file import writing_file_or_notes
from abhi.workspace.sources import Ref
from abhi.workspace.verify import verifying
from abhi.workspace.workspace import Workspace


def convert(workspace: Workspace, source: Ref, *, output: Destination) -> Written:
    """Write a snapshot as a file, in any format and view, or as a folder of notes."""
    with writing_file_or_notes(workspace, output) as out:
        found = out.sources.open(source)
        with verifying(workspace.keys, found):
            found.snapshot()
        return out.write(found)
