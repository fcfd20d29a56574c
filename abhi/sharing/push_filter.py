"""The part of this memory that a remote may have."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from msgspec import Struct
from msgspec.structs import replace

from abhi.file.source import Source
from abhi.history import commits, refs
from abhi.model import line as lines
from abhi.model import stand_in
from abhi.model.kinds import EDGES, KINDS, NODES, TEXT_FIELD
from abhi.model.visible import visible_records
from abhi.remote import wire
from abhi.remote.protocol import FetchResult
from abhi.remote.registry import Remote
from abhi.sharing.filter import FilterOptions, Share, share
from abhi.sharing.ignore_state import rule_files_for
from abhi.sharing.remote_audience import sent_view
from abhi.snapshot import changes, patch
from abhi.snapshot.changes import Change, Changes
from abhi.snapshot.snapshot import Snapshot
from abhi.snapshot.summary import View
from abhi.store.protocol import Store
from abhi.views.private import Private
from abhi.views.restrict import restrict
from abhi.workspace.database_sources import shareable, working_source
from abhi.workspace.projects import names
from abhi.workspace.workspace import Workspace


class RemoteShare(Struct, frozen=True):
    """The records of the working graph that one remote may have."""

    snapshot: Snapshot
    view: View
    working: Snapshot  # that it was cut from
    branch: str
    ignored: Mapping[str, str]  # the project of each record that .abhiignore kept back, by id


class PushInput(Struct, frozen=True):
    """The working graph at one moment, and how to filter it for a remote."""

    source: Source
    cut: FilterOptions
    working: Snapshot
    branch: str

    def with_share(self, shared: Share) -> RemoteShare:
        return RemoteShare(shared.snapshot, self.cut.view, self.working, self.branch, shared.ignored)


def offer_to(workspace: Workspace, remote: Remote, fetched: FetchResult) -> PushInput:
    store, rule_files = workspace.store, rule_files_for(workspace, remote)
    view = sent_view(store, remote, fetched)
    with store.reading():
        working, branch = commits.working(store), refs.current_branch(store)
        whole = shareable(store, working)
    return PushInput(
        working_source(lambda: whole), FilterOptions(view=view, rule_files=rule_files, repeated=True), working, branch
    )


def share_for(workspace: Workspace, remote: Remote, fetched: FetchResult) -> RemoteShare:
    """What is inside the remote's view, less what is private or ignored."""
    offer = offer_to(workspace, remote, fetched)
    return offer.with_share(share(workspace, offer.source, offer.cut))


def to_pull(store: Store, remote: Remote, fetched: FetchResult) -> FetchResult:
    """Limit what is pulled to the project that this machine joined for, and to changes of the records that it holds."""
    project, theirs = remote.view.project, fetched.snapshot
    if project in ("", remote.bounds.project):
        return fetched
    wanted = wire.ProjectsView(names=tuple(names.names_in_snapshot(store, project, theirs)))
    part, held = restrict(theirs, wanted, Private()).snapshot, changes.no_changes()
    outside = changes.between(part, theirs)
    for kind in TEXT_FIELD:  # such as a node that was moved to another project
        held[kind] = {id: outside[kind][id] for id in store.graph.lines(kind, outside[kind])}
    return replace(fetched, snapshot=patch.apply(part, held))


@contextmanager
def widened(workspace: Workspace, remote: Remote, fetched: FetchResult) -> Iterator[Snapshot]:
    """Fast path for a pull: yield a snapshot that merges to the same result as the remote's. Pull it in the block.

    It also has this machine's records that the remote may not have, so that the merge passes over them unread.
    """
    store, theirs = workspace.store, fetched.snapshot
    # The shortcut needs a remote that is like the share. One with a wider view, or with unreviewed nodes, is not.
    shared = share_for(workspace, remote, fetched) if remote.view == remote.bounds and not remote.for_others else None
    if shared is None or shared.snapshot.tree == shared.working.tree:
        yield theirs
        return
    differing = changes.between(shared.snapshot, theirs)
    with store.writing():
        is_current = commits.working(store).tree == shared.working.tree
        if is_current and (found := _to_merge(store, shared, differing, theirs)):
            theirs = replace(patch.apply(shared.working, found), vectors=theirs.vectors, name=theirs.name)
        yield theirs


def _to_merge(store: Store, shared: RemoteShare, differing: Changes, theirs: Snapshot) -> Changes | None:
    """Our line and theirs for each record that the merge must see. None if it must see them all."""
    graph, view = store.graph, shared.view
    wanted = {kind: {id: new for id, (_, new) in differing[kind].items()} for kind in KINDS}
    ends = {end for line in wanted[EDGES].values() for edge in visible_records(EDGES, line) for end in edge.endpoints}
    wanted[NODES] |= theirs.find(NODES, ends - wanted[NODES].keys() - graph.lines(NODES, ends).keys())  # stand-ins

    # A node that arrives is linked to those on its topic that this machine alone holds, shared or not.
    arriving = (new for old, new in differing[NODES].values() if new and not old)
    if projects := {lines.parts(line).fields.get("project", "") for line in arriving}:
        if view.agent_id or view.session_id or view.since:
            return None
        hidden = [*graph.withheld()[NODES], *(id for id, project in shared.ignored.items() if project in projects)]
        wanted[NODES] = dict.fromkeys(hidden) | wanted[NODES]
        wanted[EDGES] = dict.fromkeys(edge.record for edge in graph.edges_at(hidden)) | wanted[EDGES]

    found: Changes = {}
    for kind, by_id in wanted.items():
        # A stand-in is judged beside its original, which the remote lacks unless it is found there.
        of_ours = {stand_in.original_of(old) or id for id, (old, _) in differing[kind].items()}
        of_theirs = {stand_in.original_of(line) or id for id, line in by_id.items()} - of_ours - by_id.keys()
        held = graph.lines(kind, of_theirs)
        by_id = dict.fromkeys([*of_ours, *held]) | theirs.find(kind, held) | by_id
        ours = graph.lines(kind, by_id)
        found[kind] = {id: Change(ours.get(id), line) for id, line in by_id.items() if ours.get(id) != line}
    return found
