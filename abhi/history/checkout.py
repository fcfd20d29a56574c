"""Moving a branch and the working graph to another commit. This writes no versions, so it never syncs."""

from collections.abc import Iterator

from abhi.history import admission, commits, refs
from abhi.model.kinds import EDGES
from abhi.model.visible import visible_records
from abhi.snapshot import changes
from abhi.snapshot.changes import Changes
from abhi.store.protocol import Store


def reset(store: Store, branch: str, id: str | None, author: str) -> Changes:
    """Put `branch` at a commit, and make the working graph that commit's. Nothing may be pending."""
    written = admission.write(store, _from_working_graph(store, branch, id), author, "checkout")
    store.judging.reopen(_lost_contradictions(written))
    return written


def _lost_contradictions(written: Changes) -> Iterator[tuple[str, str]]:
    """The ends of the `contradicts` edges that vanished. A commit can be older than the judging of its nodes."""
    for old, new in written[EDGES].values():
        if old and new is None and b'"contradicts"' in old:
            yield from (edge.endpoints for edge in visible_records(EDGES, old))


def move_head(store: Store, branch: str, id: str | None) -> None:
    """Put `branch` at a commit and leave the working graph as it is, so that what differs is pending."""
    admission.make_pending(store, _from_working_graph(store, branch, id))


def _from_working_graph(store: Store, branch: str, id: str | None) -> Changes:
    found = changes.between(commits.working(store), commits.snapshot_of(store, commits.read(store, id) if id else None))
    refs.set_current_branch(store, branch)
    refs.move_head(store, id)
    return found
