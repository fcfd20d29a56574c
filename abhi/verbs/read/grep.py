"""grep: search the text of a file, a commit or the working graph."""

from collections.abc import Callable

from msgspec import Struct

from abhi import find
from abhi.grep import GrepHit, Pattern, compile_pattern, lenient_pattern, select
from abhi.grep import grep as grep_snapshot
from abhi.model.kinds import NODES
from abhi.model.visible import VisibleRecord
from abhi.workspace.sources import Ref, opened
from abhi.workspace.with_notes import everything_seen
from abhi.workspace.workspace import Workspace


class Found(Struct, frozen=True):
    """The result of `grep`."""

    input_path: str
    query: str
    hits: list[GrepHit]


def grep(
    workspace: Workspace, pattern: str, source: Ref = None, *, ignore_case: bool = False, fixed: bool = False
) -> Found:
    """Search labels, content, tags and turns, line by line, for a regular expression or a `FIND nodes` query."""
    if find.is_query(pattern) and not fixed:
        return _found(workspace, source, pattern, find.parse(pattern))
    return _found(workspace, source, pattern, compile_pattern(pattern, ignore_case=ignore_case, fixed=fixed))


def query(workspace: Workspace, text: str, source: Ref = None) -> Found:
    """`grep` without options: ignore letter case, and match the text both literally and as a pattern."""
    return _found(workspace, source, text, find.parse(text) if find.is_query(text) else lenient_pattern(text))


def _found(workspace: Workspace, source: Ref, text: str, wanted: Pattern | Callable[[VisibleRecord], bool]) -> Found:
    with opened(workspace) as sources:
        found = sources.open(source)
        snapshot = everything_seen(workspace) if source is None else found.snapshot()
        if isinstance(wanted, Pattern):
            return Found(found.name, text, list(grep_snapshot(snapshot, wanted)))
        return Found(found.name, text, [_whole(record) for record in select(snapshot, NODES, wanted)])


def _whole(node: VisibleRecord) -> GrepHit:
    return GrepHit(
        node.id, NODES, node.fields.get("label", ""), node.fields.get("project", ""), "content", node.text, []
    )
