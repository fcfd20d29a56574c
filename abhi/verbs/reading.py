"""diff, grep and show_node: reading snapshots."""

from collections.abc import Callable

from msgspec import Struct

from abhi import find
from abhi.diff import Diff
from abhi.diff import diff as diff_snapshots
from abhi.errors import NotFoundError, WaggleError
from abhi.file.source import Source
from abhi.grep import Hit, Pattern, compile_pattern, lenient_pattern, select
from abhi.grep import grep as grep_snapshot
from abhi.model.face import Face, faces
from abhi.model.graph import Edge, Node, present
from abhi.model.kinds import EDGES, NODES
from abhi.snapshot.snapshot import Snapshot
from abhi.verbs.access import Access, access_of
from abhi.verbs.sources import Ref, opened
from abhi.verbs.workspace import Workspace


class Compared(Struct, frozen=True):
    input_path_a: str
    input_path_b: str
    diff: Diff
    access_a: Access | None = None  # each file's view, readers and signer; None for a database or a commit
    access_b: Access | None = None


class Found(Struct, frozen=True):
    input_path: str
    query: str
    hits: list[Hit]


class NodeShown(Struct, frozen=True):
    node: Node
    edges: list[Edge]
    labels: dict[str, str]  # of the nodes at the other ends


def diff(workspace: Workspace, old: Ref = None, new: Ref = None) -> Compared:
    """What changed from `old` (by default the last commit) to `new` (by default the working graph).

    A file with a view is compared with that view of the working graph.
    """
    with opened(workspace) as sources:
        before, after = _head(workspace) if old is None else sources.open(old), sources.open(new)
        if after.format != "working":
            found = diff_snapshots(before.snapshot(), after.snapshot())
        elif before.view.narrows:
            from abhi.merge.within import within_view

            found = diff_snapshots(before.snapshot(), within_view(after.snapshot(), before))
        else:
            with workspace.store.reading():
                found = diff_snapshots(before.snapshot(), after.snapshot(), workspace.store.graph)
        access = (None if side.is_database else access_of(side, workspace.keys) for side in (before, after))
        return Compared(before.name, after.name, found, *access)


def _head(workspace: Workspace) -> Source:
    """Before the first commit it is empty."""
    from abhi.history import commits

    snapshot = commits.snapshot_of(workspace.store, commits.head(workspace.store))
    return Source(name="HEAD", format="commit", snapshot=lambda: snapshot)


def grep(
    workspace: Workspace, pattern: str, source: Ref = None, *, ignore_case: bool = False, fixed: bool = False
) -> Found:
    """Search labels, content, tags and turns, line by line, for a regular expression or a `FIND nodes` query."""
    if find.is_query(pattern) and not fixed:
        return _found(workspace, source, pattern, find.parse(pattern))
    return _found(workspace, source, pattern, compile_pattern(pattern, ignore_case=ignore_case, fixed=fixed))


def query(workspace: Workspace, text: str, source: Ref = None) -> Found:
    """grep for callers with one argument to give: any letter case, and as plain text before as a pattern."""
    return _found(workspace, source, text, find.parse(text) if find.is_query(text) else lenient_pattern(text))


def _found(workspace: Workspace, source: Ref, text: str, wanted: Pattern | Callable[[Face], bool]) -> Found:
    with opened(workspace) as sources:
        found = sources.open(source)
        if isinstance(wanted, Pattern):
            return Found(found.name, text, list(grep_snapshot(found.snapshot(), wanted)))
        return Found(found.name, text, [_whole(face) for face in select(found.snapshot(), NODES, wanted)])


def _whole(node: Face) -> Hit:
    return Hit(node.id, NODES, node.fields.get("label", ""), node.fields.get("project", ""), "content", node.text, [])


def show_node(workspace: Workspace, node_id: str, source: Ref = None) -> NodeShown:
    """One node with its edges."""
    if source is None:
        from abhi.verbs.draft import lookup

        with workspace.store.reading():
            node = lookup(workspace.store.graph, node_id, NODES)
            edges = workspace.store.graph.edges_at([node.id])
            ends = workspace.store.graph.faces(NODES, {end for edge in edges for end in edge.ends})
    else:
        with opened(workspace) as sources:
            node, edges, ends = _node_in(sources.open(source).snapshot(), node_id)
    labels = {id: face.fields.get("label", "") for id, face in ends.items()}
    return NodeShown(present(Node, node), [present(Edge, edge) for edge in edges], labels)


def _node_in(snapshot: Snapshot, prefix: str) -> tuple[Face, list[Face], dict[str, Face]]:
    prefixes = (prefix, prefix.strip().lower())
    found = list(select(snapshot, NODES, lambda face: face.id.startswith(prefixes), marks=prefixes))
    found = [face for face in found if face.id == prefix] or found
    if not (prefix and found):
        raise NotFoundError(f"{snapshot.name} has no node with the id {prefix!r}", "`waggle grep TEXT FILE` finds ids")
    if len(found) > 1:
        raise WaggleError(f"{len(found)} nodes start with {prefix}", "give more of the id")
    (node,) = found
    edges = list(select(snapshot, EDGES, lambda face: node.id in face.ends, marks=[node.id]))
    lines = snapshot.find(NODES, {node.record, *(end for edge in edges for end in edge.ends)})
    shown = [face for line in lines.values() for face in faces(NODES, line)]
    ends = {face.id: face for face in shown if face.kind == NODES}
    edges += (face for face in shown if face.kind == EDGES and node.id in face.ends)
    return node, [edge for edge in edges if ends.keys() >= set(edge.ends)], ends
