"""The private guard: a mark stays until a user removes it, and spreads to records that hold the same text."""

from collections.abc import Iterable, Iterator
from urllib.parse import quote, unquote

from msgspec.structs import replace

from abhi import canonical
from abhi.history import citations
from abhi.model import line as lines
from abhi.model import provenance, stand_in
from abhi.model.kinds import EDGES, NODES, TEXT_FIELD, TURNS, Kind
from abhi.model.record import Cell, Record, new_stamp, supersede, union
from abhi.model.review import WORK, is_reviewed
from abhi.model.visible import VisibleRecord, visible_records
from abhi.snapshot.changes import Change, Changes, no_changes
from abhi.store.protocol import Store
from abhi.store.setting_keys import LEFT_PRIVATE

_MARK = b'"private":true'
_EXTRACTED = b'"evidence_records":'
_PRIVATE = ("private",)
_RECENT_TURNS = 1_000  # searched for the sentence of a node that is private from the start
_COPY_EDGES = (b'"relationship":"updates"', b'"relationship":"contradicts"', b'"relationship":"part_of"')


def has_mark(line: bytes | None) -> bool:
    """Whether a record is marked private. This works on a deleted record too."""
    return line is not None and _MARK in line and any(fields.get("private") for fields in lines.parts(line).all_fields)


def left_private(store: Store, kind: Kind) -> set[str]:
    """Return the ids of records that were private when they left the working graph, as on a switch of branch."""
    return {unquote(name) for name in LEFT_PRIVATE.below(kind).all(store)}


def inherited(store: Store, newer: Store, author: str) -> Changes:
    """Return the edits that mark what is private in `newer`. A record that is absent is marked when it arrives."""
    unmarked, withheld = no_changes(), newer.graph.withheld()  # deleted private records are among those
    for kind in TEXT_FIELD:
        ids = {*withheld[kind], *left_private(newer, kind)}
        held = store.graph.lines(kind, ids)
        for id in (id for id in ids if not has_mark(held.get(id))):
            LEFT_PRIVATE.below(kind).set(store, quote(id), "1")
            unmarked[kind][id] = Change(None, held.get(id))
    return kept(store, unmarked, author)


def kept(store: Store, written: Changes, author: str) -> Changes:
    """Return the edits that restore the mark on each record that was private and has just been written without it."""
    edits = no_changes()
    for kind in TEXT_FIELD:
        by_id, left = written.get(kind, {}), LEFT_PRIVATE.below(kind)
        noted = set(map(unquote, left.among(store, list(map(quote, by_id)))))
        for id, (old, new) in by_id.items():
            if not (id in noted or has_mark(old)):
                continue
            shown = visible_records(kind, new)
            was_private = has_mark(old) or not visible_records(kind, old)
            is_away = was_private and not shown and not has_mark(new)
            if is_away != (id in noted):
                left.set(store, quote(id), "1" if is_away else None)
            if new and shown and was_private and not (shown[0].fields.get("private") and shown[0].text):
                edits[kind][id] = Change(new, lines.encode(_with_text_and_mark(kind, old, new, author)))
    return {kind: {id: one for id, one in by_id.items() if one.old != one.new} for kind, by_id in edits.items()}


def _with_text_and_mark(kind: Kind, old: bytes | None, new: bytes, author: str) -> Record:
    """Return the record with its mark, and with its text if only a mark is left.

    Waggle 0.1.0 stored some marks as a version with no text. After a pulled deletion, only that version is live.
    """
    record = lines.decode(new)
    if old and all(dict(version.cells).keys() == {_PRIVATE} for version in record.live):
        return union(record, _marked(lines.decode(old), author))
    return record if visible_records(kind, new)[0].fields.get("private") else _marked(record, author)


def _marked(record: Record, author: str) -> Record:
    """Mark each live version separately, so that an open conflict keeps its sides and their authors."""
    result = record
    for version in record.live:
        stamp = new_stamp(author)
        stamp = stamp if len(record.live) == 1 else replace(version.stamp, id=stamp.id)
        cells = dict(version.cells) | {_PRIVATE: Cell(stamp, b"true")}
        result = union(result, supersede(replace(record, versions=(version,)), stamp, cells))
    return result


def spread(store: Store, written: Changes, author: str) -> Changes:
    """Return the edits that mark the copies and source turns of private nodes, and notes of work on those turns."""
    nodes = [node for change in written.get(NODES, {}).values() for node in _newly_private(change)]
    known = {id for id, change in written.get(NODES, {}).items() if change.old}
    edges = [
        new
        for old, new in written.get(EDGES, {}).values()
        if new and not old and any(one in new for one in _COPY_EDGES)
    ]
    copies = _all_copies(store, nodes, edges)
    nodes += [copy for copy in copies if copy.fields.get("node_type") != WORK]
    turns = _source_turns(store, nodes, everywhere=bool(copies) or any(node.record in known for node in nodes))
    turns += _new_source_turns(store, written.get(TURNS, {}))
    marked_turns = [
        turn
        for old, new in written.get(TURNS, {}).values()
        if has_mark(new) and not has_mark(old)
        for turn in visible_records(TURNS, new)
    ]
    notes = citations.work_notes(store, [*turns, *marked_turns]) + _new_work_notes(store, written.get(NODES, {}))
    twins = _extracted_twins(store, nodes, turns) + _new_twins(store, written.get(NODES, {}))
    return _marks(store, [*copies, *turns, *notes, *twins], author)


def spread_all(store: Store, author: str) -> Changes:
    """What `spread` gives if every private node has just been marked."""
    held = store.graph.private_lines(NODES)
    return spread(store, {NODES: {id: Change(lines.fresh("", id, {}), line) for id, line in held.items()}}, author)


def _newly_private(change: Change) -> list[VisibleRecord]:
    """Return a node's visible records if it has become private, or is private and has new text."""
    if not has_mark(change.new):
        return []

    def said(line: bytes | None) -> list[VisibleRecord]:
        return [record for record in visible_records(NODES, line) if record.kind == NODES]

    def words(shown: list[VisibleRecord]) -> list[object]:
        return [(record.text, record.fields.get("aliases"), provenance.origin_of(record.fields)) for record in shown]

    now = said(change.new)
    return [] if has_mark(change.old) and words(said(change.old)) == words(now) else now


def _source_turns(store: Store, nodes: list[VisibleRecord], *, everywhere: bool) -> list[VisibleRecord]:
    """Return the turns that these nodes came from or that repeat them.

    A note of work that is private only because one of its turns is does not make its other turns private.
    """
    nodes = [node for node in nodes if not _follows_a_private_turn(store, node)]
    if not nodes:
        return []
    repeats = provenance.Repeats(nodes)
    searched = store.graph.all_lines(TURNS) if everywhere else store.graph.latest_lines(TURNS, _RECENT_TURNS)
    possible = (
        turn for line in searched if repeats.may_include(line.decode()) for turn in visible_records(TURNS, line)
    )
    return [*filter(repeats.include, possible), *citations.source_turns(store, nodes)]


def _new_source_turns(store: Store, written: dict[str, Change]) -> list[VisibleRecord]:
    """Return the newly written turns that an existing private node came from, or that repeat one.

    A hook stores a turn after the assistant has stored its private node, and a user may say the same again.
    """
    arriving = [new for _, new in written.values() if new and not has_mark(new)]
    held = store.graph.private_lines(NODES).values() if arriving else ()
    nodes = [node for line in held if provenance.WORK_NOTE not in line for node in visible_records(NODES, line)]
    if not nodes:
        return []
    sources, repeats = provenance.SourceTurns(nodes), provenance.Repeats(nodes)
    return [
        turn
        for line in arriving
        for turn in visible_records(TURNS, line)
        if sources.include(turn) or repeats.include(turn)
    ]


def _extracted_twins(store: Store, nodes: list[VisibleRecord], turns: list[VisibleRecord]) -> list[VisibleRecord]:
    """Return the unreviewed nodes of these turns' conversations that repeat one of these private nodes."""
    sessions = {turn.fields.get("session_id", "") for turn in turns} if nodes else set()
    held = (line for session in sessions for line in store.graph.conversation_lines(NODES, session).values())
    return _twins(nodes, held)


def _new_twins(store: Store, written: dict[str, Change]) -> list[VisibleRecord]:
    """Return the new nodes that were extracted from a sentence which a private node holds."""
    arriving = [new for old, new in written.values() if new and not old and _EXTRACTED in new and not has_mark(new)]
    held = store.graph.private_lines(NODES).values() if arriving else ()
    return _twins([node for line in held for node in visible_records(NODES, line)], arriving)


def _twins(private: list[VisibleRecord], node_lines: Iterable[bytes]) -> list[VisibleRecord]:
    """Only a private node's own text counts here, since one quote may have given several statements."""
    repeats = provenance.Repeats(replace(node, fields={"content": node.text}) for node in private)
    possible = (line for line in node_lines if _EXTRACTED in line and repeats.may_include(line.decode()))
    found = (node for line in possible for node in visible_records(NODES, line) if node.kind == NODES)
    return [node for node in found if not is_reviewed(node.fields) and repeats.include(node)]


def _new_work_notes(store: Store, written: dict[str, Change]) -> list[VisibleRecord]:
    arriving = (new for _, new in written.values() if new and provenance.WORK_NOTE in new and not has_mark(new))
    return [note for line in arriving for note in visible_records(NODES, line) if _follows_a_private_turn(store, note)]


def _follows_a_private_turn(store: Store, node: VisibleRecord) -> bool:
    cited = provenance.summarised_turns(node.fields)
    return bool(cited) and any(map(has_mark, store.graph.lines(TURNS, cited).values()))


def _all_copies(store: Store, nodes: list[VisibleRecord], new_edges: list[bytes]) -> list[VisibleRecord]:
    """The copies of these nodes, those that new edges join to any private node, and the copies of both in turn."""
    graph = store.graph
    ends = {end for line in new_edges for edge in visible_records(EDGES, line) for end in edge.endpoints}
    joined = {id: node for id, node in graph.visible(NODES, ends).items() if node.fields.get("private")}
    found = {copy.id: copy for copy in _copies(store, joined, new_edges)}
    originals, seen = {node.id: node for node in nodes} | found, set[str]()
    while originals:
        seen |= originals.keys()
        returned = graph.visible(NODES, map(stand_in.id_for, originals)).values()  # that somebody edited and sent back
        copies = [*returned, *_copies(store, originals, graph.edge_lines_at(originals).values())]
        # A longer text that contains a private statement becomes private, but its other parts do not.
        wholes = [copy for copy in copies if any(one.text in copy.text != one.text for one in originals.values())]
        found |= {copy.id: copy for copy in copies if copy.id not in seen}
        originals = {copy.id: copy for copy in copies if copy.id not in seen and copy not in wholes}
    return list(found.values())


def _copies(store: Store, originals: dict[str, VisibleRecord], edges: Iterable[bytes]) -> Iterator[VisibleRecord]:
    """The nodes across these edges that Waggle made from an original's text. A deleted edge still has its ends."""
    for edge in map(lines.parts, edges if originals else ()):
        source, target = edge.fields.get("source_id", ""), edge.fields.get("target_id", "")
        for own, other in ((source, target), (target, source)):
            copy = store.graph.visible(NODES, [other]).get(other) if own in originals else None
            if copy and not copy.fields.get("private") and _is_copy(edge, originals[own], copy):
                yield copy


def _is_copy(edge: lines.Parts, original: VisibleRecord, other: VisibleRecord) -> bool:
    relationship, metadata = edge.fields.get("relationship"), edge.fields.get("metadata", {})
    if edge.id == canonical.derived_id("supersedes", other.id):  # the losing text of a resolved conflict
        return True
    if relationship == "contradicts" and metadata.get("origin") == "merge" and "fields" in metadata:
        return bool(metadata.get("winner") != other.id)  # the other side of one record, unless that side has won
    if relationship != "part_of" or original.fields.get("node_type") == WORK:
        return False
    return other.text in original.text or original.text in other.text


def _marks(store: Store, records: list[VisibleRecord], author: str) -> Changes:
    edits = no_changes()
    for kind in TEXT_FIELD:
        ids = {record.record for record in records if record.kind == kind and not record.fields.get("private")}
        for id, line in store.graph.lines(kind, ids).items():
            edits[kind][id] = Change(line, lines.encode(_marked(lines.decode(line), author)))
    return edits
