"""Following provenance through the working graph: from nodes to their turns, and from turns to notes of work."""

from collections.abc import Iterable, Iterator, Sequence

from abhi.batches import batched
from abhi.model import provenance
from abhi.model.kinds import NODES, TURNS
from abhi.model.review import WORK
from abhi.model.visible import VisibleRecord, visible_records
from abhi.recall.index import Scope
from abhi.store.protocol import Store

_TURNS_AT_ONCE = 2_000


def source_turns(store: Store, nodes: Iterable[VisibleRecord]) -> list[VisibleRecord]:
    """The turns that these nodes came from."""
    sources = provenance.SourceTurns(nodes)
    found = store.graph.visible(TURNS, sources.turn_ids)
    for session in sources.quotes:
        found |= {turn.id: turn for turn in turns_of(store, session) if sources.include(turn)}
    return list(found.values())


def turns_of(store: Store, session: str) -> Iterator[VisibleRecord]:
    if session:
        for ids in batched(store.listing.turn_ids(Scope(session_id=session)), _TURNS_AT_ONCE):
            yield from store.graph.visible(TURNS, ids).values()
    else:  # a scope without a session would mean every session
        yield from (
            turn for line in store.graph.conversation_lines(TURNS, "").values() for turn in visible_records(TURNS, line)
        )


def work_notes(store: Store, turns: Sequence[VisibleRecord]) -> list[VisibleRecord]:
    """The notes of work that were built from any of these turns."""
    cited, sessions = {turn.record for turn in turns}, {turn.fields.get("session_id", "") for turn in turns}
    ids = {id for session in sessions for id in store.listing.node_ids(Scope(session_id=session), types=[WORK])}
    return [
        note for note in store.graph.visible(NODES, ids).values() if provenance.summarised_turns(note.fields) & cited
    ]
