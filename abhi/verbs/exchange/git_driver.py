"""The merge driver that git runs on .abhi files."""

import os
from pathlib import Path

from abhi import git
from abhi.sharing import approved_readers
from abhi.sharing.options import Export, Written
from abhi.sharing.write_file import writing
from abhi.workspace.workspace import Workspace

File = str | os.PathLike[str]


def merge_note_for_git(base: File, ours: File, theirs: File) -> int:
    """Merge one note over `ours`, and return how many sides it has. More than one is an open conflict."""
    from abhi.notes import merging, note

    before, left, right = (Path(file).read_bytes() for file in (base, ours, theirs))
    sides = merging.merge(note.parse(before) if before.strip() else [], note.parse(left), note.parse(right))
    Path(ours).write_bytes(note.render(sides))
    return len(sides)


def merge_for_git(
    workspace: Workspace, base: File, ours: File, theirs: File, path: File, *, reverting: bool = False
) -> Written:
    """Merge over `ours`, keeping its format. `base` is empty when both sides added the file.

    The first three are git's temporary copies, and `path` is the file in the work tree.
    """
    export = Export(ours, everything=True, transcripts=True, embeddings=True, overwrite=True)
    found = git.Unmerged(Path(base).read_bytes(), Path(ours).read_bytes(), Path(theirs).read_bytes(), reverting)
    with writing(workspace, export, found) as out:
        assert out.sides and out.existing
        if audience := out.audience:
            audiences = [side.audience for side in (out.sides.ours, out.sides.theirs) if side.audience]
            approved_readers.check_merge(workspace, Path(path), audience, audiences)
        return out.write(out.existing)
