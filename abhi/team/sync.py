"""The server's side of a sync: handing out what a key may read, and merging in what it may write."""

from contextlib import suppress

from msgspec.structs import replace

from abhi import limits
from abhi.errors import WaggleError
from abhi.history import commits, senders
from abhi.model import line as lines
from abhi.model import schema
from abhi.model.kinds import KINDS, NODES, TEXT_FIELD, Kind
from abhi.model.record import union
from abhi.remote import transfer, wire
from abhi.snapshot import chunk as chunks
from abhi.snapshot import patch
from abhi.snapshot.changes import Change, Changes, no_changes
from abhi.snapshot.snapshot import Snapshot
from abhi.store.protocol import Store
from abhi.store.rows import refuse_private
from abhi.team.checked_writes import with_checked_writes
from abhi.team.deletions import TooManyDeletionsError
from abhi.team.grants import ForbiddenError, Grant
from abhi.team.project_filter import ProjectFilter
from abhi.team.project_limits import with_current_names
from abhi.views.private import Private
from abhi.views.restrict import restrict
from abhi.workspace.database_sources import shareable
from abhi.workspace.merge_in import MergeRequest, merge_in

PAGE_BYTES = 32 * limits.MIB


def fetch(store: Store, grant: Grant, asked: wire.Fetch) -> wire.FetchPage:
    """The tree that the key may read, and as many of the chunks that the caller lacks as fit a page."""
    held, payloads, size = set(asked.held), {}, 0
    node_ids: list[str] = []
    with store.reading():
        grant = with_current_names(store, grant)
        snapshot = _readable(store, _narrowed(store, grant, asked.project))
        for kind in KINDS:
            for chunk, data in snapshot.read(kind, (one for one in snapshot.tree[kind] if one.digest not in held)):
                if size >= PAGE_BYTES:
                    break
                vectors = (
                    transfer.pack_vectors(kind, data, store.vectors) if asked.vectors and kind in TEXT_FIELD else b""
                )
                payloads[chunk.digest] = payload = wire.ChunkPayload(snapshot.frames([chunk])[0], vectors)
                size += len(payload.frame) + len(vectors)
                node_ids += [key.id for key in lines.keys(data)] if kind == NODES else []
        return wire.FetchPage(snapshot.tree, payloads, grant.projects, senders.load(store, node_ids))


def _narrowed(store: Store, grant: Grant, project: str) -> Grant:
    """The grant for one project, if the caller wants only that one and the key reaches it."""
    if project:
        with suppress(ForbiddenError):  # it was merged into another, and the caller picks from the whole
            wanted = with_current_names(store, replace(grant, projects=(project,)))
            if not grant.projects or set(wanted.projects) <= set(grant.projects):
                return wanted
    return grant


def _readable(store: Store, grant: Grant) -> Snapshot:
    snapshot = shareable(store, commits.working(store))
    if not grant.projects:
        return snapshot
    snapshot = restrict(snapshot, wire.ProjectsView(names=grant.projects), Private()).snapshot
    project_filter, outside_key = ProjectFilter(store.graph, grant.projects), no_changes()
    for kind in KINDS:  # a view lets in a window that a node names, and the old side of a record that has moved
        held = {lines.key(line).id: line for line in snapshot.lines(kind)}
        outside_key[kind] = {id: Change(held[id], None) for id in held.keys() - project_filter.lines(kind, held).keys()}
    return patch.apply(snapshot, outside_key)


def push(store: Store, grant: Grant, pushed: wire.Push) -> wire.Receipt:
    """Merge the lines in, as a pull does. Merging is a union, so it does not matter what arrived since the fetch.

    No vectors are taken: they are shared by text, so a caller could bend another project's searches with them.
    """
    grant.require_writing()
    arrived = {kind: _checked(kind, pushed.lines.get(kind, b"")) for kind in KINDS}
    try:
        return wire.Receipt(_merge_in(store, grant, arrived, pushed.dropped))
    except TooManyDeletionsError as error:  # the rest of the push is still welcome
        kept = {kind: {id: line for id, line in arrived[kind].items() if _deletes_nothing(line)} for kind in KINDS}
        _merge_in(store, grant, kept, {})
        raise ForbiddenError(
            f"{error}, so it kept those records",
            "take the deletions back with `waggle undo` or `waggle revert`, or clone again with an admin key",
        ) from None


def _deletes_nothing(line: bytes) -> bool:
    return not any(version.deleted for version in lines.decode(line).versions)


def _merge_in(
    store: Store, grant: Grant, arrived: dict[Kind, dict[str, bytes]], dropped: dict[Kind, list[str]]
) -> list[str]:
    """Merge in one transaction, and return the ids of the records that lie outside the key's projects."""
    with store.writing():
        found = no_changes()
        for kind in KINDS:
            wanted: dict[str, bytes | None] = dict.fromkeys(dropped.get(kind, ()))
            wanted |= arrived[kind]
            held = store.graph.lines(kind, wanted)
            found[kind] = {
                id: Change(held.get(id), new) for id, new in wanted.items() if _changes_record(held.get(id), new)
            }
        refuse_private(found)
        outside: Changes = {}
        if grant.projects:
            found, outside = ProjectFilter(store.graph, with_current_names(store, grant).projects).sift(found)
        theirs = patch.apply(commits.working(store), found)
        merge_in(
            with_checked_writes(store, grant), MergeRequest(theirs, grant.author, "Sync", reads_all=not grant.projects)
        )
        senders.note_push(store, grant.author, found[NODES])
    return [id for by_id in outside.values() for id, change in by_id.items() if change.new]


def _checked(kind: Kind, data: bytes) -> dict[str, bytes]:
    records, run = schema.check(kind, data), chunks.split(data)
    by_id = {record.id: line for record, line in zip(records, run, strict=False)}
    if len(by_id) != len(run):
        raise WaggleError(f"two of the pushed {kind} have the same id")
    return by_id


def _changes_record(held: bytes | None, new: bytes | None) -> bool:
    if held is None or new is None:
        return held != new
    return lines.encode(union(lines.decode(held), lines.decode(new))) != held
