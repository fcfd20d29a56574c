"""The differences that the Studio shows: between two snapshots, and those that a pull would bring."""

from collections import Counter
from functools import partial

from msgspec import Struct

from abhi import conflicts
from abhi import diff as diffs
from abhi.crypto.verdict import Verdict
from abhi.diff import Delta, Diff, Difference
from abhi.history import commits
from abhi.model.kinds import EDGES, MEMORY_KINDS, NODES, Kind
from abhi.snapshot.snapshot import Snapshot
from abhi.store.studio_queries import DrawnEdge, DrawnNode, studio_queries_for
from abhi.studio.conversations import drawn_node
from abhi.studio.graph_view import GraphView, drawn
from abhi.workspace.merge_in import MergeRequest, merged_changes
from abhi.workspace.sources import Ref, opened
from abhi.workspace.verify import verifying
from abhi.workspace.workspace import Workspace

_SHOWN_OF_A_KIND = 150


class Changed(Struct, frozen=True):
    """One changed record, as the Studio lists it."""

    kind: Kind
    id: str
    classification: str
    title: str
    text: str
    deltas: list[Delta]  # of a modified record
    ends: tuple[str, str]  # of an edge


class Comparison(Struct, frozen=True):
    counts: dict[Kind, dict[str, int]]  # of every difference, by classification
    changes: list[Changed]  # the first of each kind
    scene: GraphView  # the nodes and edges among those


class Preview(Struct, frozen=True):
    """What a pull would change."""

    comparison: Comparison
    conflicts: list[str]  # the labels of those that the pull would open
    encrypted: bool
    signature: Verdict | None


def compare_sources(workspace: Workspace, old: Ref, new: Ref, *, from_nothing: bool = False) -> Comparison:
    """Compare two snapshots; None is the working graph. `from_nothing` ignores `old`, for a first commit."""
    with opened(workspace) as sources:
        before = Snapshot() if from_nothing else sources.open(old).snapshot()
        with workspace.store.reading():
            index = workspace.store.graph if new is None else None
            return _compare(workspace, diffs.diff(before, sources.open(new).snapshot(), index))


def _compare(workspace: Workspace, found: Diff) -> Comparison:
    shown = {kind: found.differences[kind][:_SHOWN_OF_A_KIND] for kind in MEMORY_KINDS}
    drawn_nodes = {change.face.id: drawn_node(change.face) for change in shown[NODES]}
    edges = [DrawnEdge(*change.face.endpoints, change.face.row()["relationship"]) for change in shown[EDGES]]
    unchanged_ids = {end for change in shown[EDGES] for end in change.face.endpoints} - drawn_nodes.keys()
    held = {
        node.id: node.label for node in studio_queries_for(workspace.store).nodes(unchanged_ids - found.labels.keys())
    }
    drawn_nodes |= {id: DrawnNode(id, found.labels.get(id) or held.get(id, id[:8]), "") for id in unchanged_ids}
    return Comparison(
        {kind: Counter(change.classification for change in found.differences[kind]) for kind in MEMORY_KINDS},
        [_changed(change, drawn_nodes) for changes in shown.values() for change in changes],
        drawn(drawn_nodes.values(), edges, len(drawn_nodes), {}),
    )


def _changed(change: Difference, drawn_nodes: dict[str, DrawnNode]) -> Changed:
    record, row = change.face, change.face.row()
    if record.kind == EDGES:
        title = f" → {row['relationship'].replace('_', ' ')} → ".join(
            drawn_nodes[end].label for end in record.endpoints
        )
    else:
        title = row["label"] if record.kind == NODES else f"{row['role']} in {row['session_id'] or 'no session'}"
    deltas = change.deltas if change.classification == "modified" else []
    return Changed(record.kind, record.id, change.classification, title, record.text, deltas, record.endpoints)


def preview_pull(workspace: Workspace, source: Ref) -> Preview:
    """Return what `pull` would change. A plain diff would also list as removed all that the file lacks."""
    store = workspace.store
    with opened(workspace) as sources:
        theirs = sources.open(source)
        with verifying(workspace.keys, theirs, None), store.reading():
            found = merged_changes(store, commits.working(store), MergeRequest(theirs.snapshot(), workspace.author, ""))
            disputed = [conflict.label for conflict in conflicts.opened_by(found, partial(store.graph.lines, NODES))]
        differences = diffs.compare(*diffs.visible_records_of(found))
        labels = {change.face.id: change.face.row()["label"] for change in differences[NODES]}
        return Preview(_compare(workspace, Diff(differences, labels)), disputed, theirs.encrypted, theirs.signer())
