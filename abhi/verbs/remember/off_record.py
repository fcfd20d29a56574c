"""Turns that a user has asked not to have remembered. A placeholder keeps their place, so no later import adds them.

A reply may repeat private text in any words, so the replies to such a turn get a placeholder too.
"""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from abhi.history import citations
from abhi.model import edits, provenance, review
from abhi.model import line as lines
from abhi.model import turn_metadata as keys
from abhi.model.kinds import NODES, TURNS
from abhi.model.purge_versions import purge_stamp
from abhi.model.visible import VisibleRecord
from abhi.recall.index import Scope
from abhi.secrets.private_text import PLACEHOLDER, request_in, without_private
from abhi.store.protocol import Store
from abhi.workspace.draft import Draft

if TYPE_CHECKING:
    from abhi.verbs.remember.store_turns import NewTurn

_OFF_RECORD = "off_record"  # in a placeholder's metadata; `previous` if it takes back the exchange before it
_PRIVATE_PARTS = "private_parts"  # in the metadata of a turn that lost only its <private> elements
_STRUCTURE = (keys.ORIGIN, keys.REWINDS_TO, keys.REWOUND)  # the metadata that holds no text


def screen(store: Store, turns: "list[NewTurn]") -> "list[NewTurn]":
    """The turns as they may be stored. Give each conversation's in order."""
    screened: list[NewTurn] = []
    is_off_record: dict[tuple[str, str], bool] = {}  # whether each conversation's current exchange is off the record
    for turn in turns:
        if _is_prompt(turn.role, turn.metadata):
            is_off_record[turn.conversation] = False
        elif turn.conversation not in is_off_record:
            index = None if turn.turn_index is None else turn.turn_index + (turn.role == "user")
            before = store.listing.turn_before(*turn.conversation, index)
            is_off_record[turn.conversation] = before is not None and keeps_replies_out(before)
        request = request_in(turn.text) if turn.role == "user" else None
        if request == "previous":
            _blank_last_exchange(screened, turn.conversation)
        if request or (is_off_record[turn.conversation] and turn.text.strip()):
            turn, is_off_record[turn.conversation] = _placeholder(turn, request or "this"), True
        elif (text := without_private(turn.text)) != turn.text:
            marks = {_PRIVATE_PARTS: "true"} if turn.role == "user" else {}
            turn, is_off_record[turn.conversation] = (
                replace(turn, text=text, metadata=turn.metadata | marks),
                bool(marks),
            )
        screened.append(turn)
    return screened


def keeps_replies_out(turn: VisibleRecord) -> bool:
    """Whether the replies to a stored turn, and the nodes that an assistant made of it, must stay out of memory."""
    return not turn.fields.get("metadata", {}).keys().isdisjoint((_OFF_RECORD, _PRIVATE_PARTS))


def take_back(draft: Draft, stored: list[VisibleRecord]) -> None:
    """For each "don't remember that", blank the stored exchange before it, and delete the nodes made from that.

    History still holds the text, so these edits are announced as a purge, here and wherever they are pulled.
    """
    for request in (turn for turn in stored if keys.read(turn, _OFF_RECORD) == "previous"):
        turns = list(filter(keys.is_on_record, _exchange_before(draft.store, request)))
        for node in _made_from(draft.store, turns):
            draft.delete(node, purge_stamp(draft.author))
        for turn in turns:
            blank = {"transcript_text": PLACEHOLDER, "tags": [], "metadata": _marked(turn.row()["metadata"], "this")}
            record = lines.decode(draft.graph.lines(TURNS, [turn.record])[turn.record])
            blanked = edits.rewrite(TURNS, record, lines.sparse(TURNS, turn.fields | blank), purge_stamp(draft.author))
            draft.put(TURNS, turn.record, lines.encode(blanked))


def _is_prompt(role: str, metadata: dict[str, Any]) -> bool:
    """Whether a turn begins an exchange, unlike an answer in a dialog or a notification from the client."""
    return role == "user" and metadata.get(keys.ORIGIN) not in (*keys.DIALOGS, keys.CLIENT)


def _placeholder(turn: "NewTurn", request: str) -> "NewTurn":
    return replace(turn, text=PLACEHOLDER, tags=(), metadata=_marked(turn.metadata, request))


def _marked(metadata: dict[str, Any], request: str) -> dict[str, Any]:
    return {_OFF_RECORD: metadata.get(_OFF_RECORD, request)} | {
        key: metadata[key] for key in _STRUCTURE if key in metadata
    }


def _blank_last_exchange(turns: "list[NewTurn]", conversation: tuple[str, str]) -> None:
    for position in reversed(range(len(turns))):
        if (turn := turns[position]).conversation == conversation:
            turns[position] = _placeholder(turn, "this")
            if _is_prompt(turn.role, turn.metadata):
                return


def _exchange_before(store: Store, request: VisibleRecord) -> Iterator[VisibleRecord]:
    project, session = request.row()["project"], request.row()["session_id"]
    earlier = [
        turn
        for turn in citations.turns_of(store, session)
        if turn.row()["project"] == project
        and keys.index(turn) < keys.index(request)
        and (session or provenance.are_close(turn.created, request.created))  # or it may be another conversation's
    ]
    prompts = [keys.index(turn) for turn in earlier if _is_prompt(turn.row()["role"], turn.row()["metadata"])]
    return (turn for turn in earlier if keys.index(turn) >= max(prompts, default=0))


def _made_from(store: Store, turns: list[VisibleRecord]) -> list[VisibleRecord]:
    """Return the nodes that came from these turns, except those that a person has since reviewed."""
    ids, pairs = {turn.id for turn in turns}, {turn.fields.get("turn_pair_id") for turn in turns} - {None}
    scopes = {Scope(projects=(turn.row()["project"],), session_id=turn.row()["session_id"]) for turn in turns}
    return [
        node
        for node in store.graph.visible(
            NODES, {id for scope in scopes for id in store.listing.node_ids(scope)}
        ).values()
        if not review.is_reviewed(node.fields)
        and (node.fields.get("source_turn_pair_id") in pairs or provenance.origin_of(node.fields).turn_ids & ids)
    ]
