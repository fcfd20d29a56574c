"""Remembering which statements were rejected, so that they are not learnt again.

A rejection deletes the node, and adds a *rejection mark* for its wording: a tombstone that names the node, and has a
digest of the wording as its `session_id`, by which it is found. A digest would let a reader test guesses, so a mark has
`reviewed: false`, and goes only to the user's own machines. It counts for as long as its node stays deleted.
"""

from collections.abc import Iterable

from msgspec.structs import replace

from abhi import canonical
from abhi.history import ignored_turns
from abhi.model import edits, review
from abhi.model import line as lines
from abhi.model.kinds import EVERY_PROJECT, NODES, Fields
from abhi.model.record import Cell, Record, Version, flatten
from abhi.model.visible import VisibleRecord
from abhi.recall.sameness import wording_key
from abhi.snapshot.changes import Change
from abhi.store.protocol import Store
from abhi.workspace.draft import Draft
from abhi.workspace.node_edits import FRAGMENT
from abhi.workspace.projects.names import current_name

_REJECTS = "rejects"  # in a mark: the id of the node
_QUOTE_WORDS = 4  # a shorter quote, such as "yes", means something else after another question


def reject_node(draft: Draft, node: VisibleRecord) -> None:
    """Delete a node that is in no conflict, and mark its wording as rejected."""
    record = lines.decode(draft.graph.lines(NODES, [node.id])[node.id])
    stays_here = bool(node.fields.get("private") or ignored_turns.ignored_among(draft.store, [node]))
    (tombstone,) = edits.delete(NODES, record, draft.stamp()).versions
    if _never_went_to_others(node, record):  # its id is a digest of its text
        cell = (review.FIELD,), Cell(tombstone.stamp, canonical.encode(False))
        tombstone = replace(tombstone, cells=tuple(sorted([*tombstone.cells, cell])))
    draft.put(NODES, node.id, lines.encode(replace(record, versions=(tombstone,))))
    if node.fields.get("node_type") == review.WORK or node.fields.get("metadata", {}).get(FRAGMENT):
        return
    scope = {"project": node.fields.get("project", ""), "private": stays_here}
    marks = {canonical.derived_id("rejection", node.id, key): key for key in _keys(node.fields)}
    for id in marks.keys() - draft.graph.lines(NODES, marks).keys():
        fields = lines.sparse(NODES, scope | {"session_id": marks[id], _REJECTS: node.id, review.FIELD: False})
        stamp = draft.stamp()
        cells = tuple(sorted((name, Cell(stamp, value)) for name, value in flatten(fields).items()))
        mark = Record(id, stamp.at, (Version(stamp, (), cells, deleted=True),))
        draft.write({NODES: {id: Change(None, lines.encode(mark))}})


def was_rejected(store: Store, fields: Fields) -> bool:
    """Whether a node with these fields would repeat one that was rejected in its project, or in `*`."""
    marks = [lines.parts(line).fields for line in store.graph.tombstones_in(_keys(fields))]
    projects = (fields.get("project", ""), EVERY_PROJECT)
    ids = {str(mark.get(_REJECTS)) for mark in marks if current_name(store, mark.get("project", "")) in projects}
    return bool(ids) and bool(ids - store.graph.visible(NODES, ids).keys())


def _keys(node: Fields) -> set[str]:
    """For the content, and for the user's words that it was taken from, which a language model may reword."""
    quotes: Iterable[str] = (
        str(cited.get("source_text"))
        for cited in node.get("evidence_records", ())
        if cited.get("source_role") == "user" and node.get("source_turn_pair_id")
    )
    texts = [node.get("content", ""), *(quote for quote in quotes if len(quote.split()) >= _QUOTE_WORDS)]
    return {f"rejected:{wording_key(text)}" for text in texts}


def _never_went_to_others(node: VisibleRecord, record: Record) -> bool:
    """Whether it was extracted since unreviewed nodes have been held back, and has never been reviewed or edited."""
    cites_turn = any(cited.get("turn_id") for cited in node.fields.get("evidence_records", ()))
    return cites_turn and not review.is_reviewed(node.fields) and not record.replaced
