"""Keeping the sentences of deleted nodes out of the turns and notes of work that a context quotes."""

import re
from collections import defaultdict
from collections.abc import Iterable
from itertools import product

from msgspec.structs import replace

from abhi.model import line as lines
from abhi.model import retractions
from abhi.model.kinds import TEXT_FIELD
from abhi.model.visible import VisibleRecord
from abhi.store.protocol import Store

_GAP = "…"
_FEWEST_WORDS = 3


def without_retracted(store: Store, quotes: Iterable[VisibleRecord]) -> list[VisibleRecord]:
    """These turns or notes of work, less the sentences of their conversations' deleted nodes.

    One that has next to nothing left is dropped.
    """
    if not (quotes := list(quotes)):
        return []
    patterns = _sentences(store, {(one.row()["project"], one.row()["session_id"]) for one in quotes})
    kept = []
    for quote in quotes:
        if pattern := patterns.get(quote.row()["session_id"]):
            text, label = pattern.sub(_GAP, quote.text), quote.fields.get("label", "")
            if text != quote.text and len(re.findall(r"\w+", text)) < _FEWEST_WORDS:
                continue
            cut: dict[str, str] = {TEXT_FIELD[quote.kind]: text}
            if label and text != quote.text and label.removesuffix(_GAP) not in text:
                cut["label"] = pattern.sub(_GAP, label) if pattern.search(label) else _GAP
            quote = replace(quote, fields=quote.fields | cut)
        kept.append(quote)
    return kept


def _sentences(store: Store, conversations: set[tuple[str, str]]) -> dict[str, re.Pattern[str]]:
    """For each session, a pattern that finds those sentences, also where the assistant has repeated them."""
    projects = {session: project for project, session in conversations}
    spans: dict[str, list[retractions.TextSpan]] = defaultdict(list)
    for tombstone in (lines.parts(line).fields for line in store.graph.tombstones_in(projects)):
        spans[tombstone.get("session_id", "")] += retractions.text_spans(tombstone)
    found: dict[str, set[str]] = defaultdict(set)
    for session, said in spans.items():
        turns = store.listing.turns_from(projects[session], session, min(said).turn_index) if said else []
        for turn, span in product(turns, said):
            if turn.fields.get("turn_index", 0) == span.turn_index and span.end <= len(turn.text):
                words = turn.text[span.start : span.end].rstrip(".!?。 ").split()
                found[session].update([r"\s+".join(map(re.escape, words))] if words else [])
    return {
        session: re.compile("|".join(sorted(sentences, key=len, reverse=True)), re.IGNORECASE)
        for session, sentences in found.items()
        if sentences
    }
