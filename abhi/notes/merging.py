"""The three-way merge of one note, field by field, which git's merge driver runs."""

from collections.abc import Mapping
from typing import Any

from msgspec.structs import replace

from abhi import canonical
from abhi.model import line as lines
from abhi.model.kinds import NODES
from abhi.model.labels import label_for
from abhi.model.record import Cell, Name, Stamp, flatten, unflatten
from abhi.notes.note import RepositoryNote, Sides
from abhi.notes.records import link_key

_Units = dict[Name, Any]  # the parts of a note that merge on their own
_NOBODY = Stamp("", "", "")
_ID, _CREATED, _UPDATED, _LINK = ("=id",), ("=created",), ("updated_at",), "=link"


def merge(base: Sides, ours: Sides, theirs: Sides) -> Sides:
    """One note, or one for each side where both changed the same field. `base` is empty if both added the file."""
    if base == theirs or ours == theirs:
        return ours
    if base == ours:
        return theirs
    if not (len(base) <= 1 == len(ours) == len(theirs) and ours[0] and theirs[0]):
        # A side was in a conflict already. Keep every text but those that one side has settled.
        kept = [side for side in (*ours, *theirs) if side not in base or (side in ours and side in theirs)]
        return [side for at, side in enumerate(kept) if side not in kept[:at]] if any(kept) else [*ours, *theirs]
    before, left, right = _units(base[0]) if base and base[0] else {}, _units(ours[0]), _units(theirs[0])
    agreed: _Units = {}
    disputed = set()
    for name in before | left | right:
        one, other = left.get(name), right.get(name)
        if one == other or other == before.get(name):
            agreed[name] = one
        elif one == before.get(name):
            agreed[name] = other
        elif name in (_CREATED, _UPDATED) or name[0] == _LINK:
            agreed[name] = max(filter(None, (one, other)), key=canonical.encode)
        else:
            disputed.add(name)
    sides = (left, right) if disputed else (left,)
    return [_note(ours[0], agreed | {name: side.get(name) for name in disputed}) for side in sides]


def _units(note: RepositoryNote) -> _Units:
    fields = dict(note.fields)
    if fields.get("label") == label_for(fields.get("content", "")):
        del fields["label"]  # it follows the text, so nobody edited it
    links: _Units = {(_LINK, one.relationship, link_key(one.target), str(one.incoming)): one for one in note.links}
    return {**flatten(fields), **links, _ID: note.node_id, _CREATED: note.created}


def _note(model: RepositoryNote, units: Mapping[Name, Any]) -> RepositoryNote:
    held = {name: value for name, value in sorted(units.items(), key=lambda unit: unit[0]) if value is not None}
    fields = unflatten((name, Cell(_NOBODY, value)) for name, value in held.items() if not name[0].startswith("="))
    fields.setdefault("label", label_for(fields.get("content", "")))
    links = [link for name, link in held.items() if name[0] == _LINK]
    return replace(model, node_id=held[_ID], created=held[_CREATED], fields=lines.sparse(NODES, fields), links=links)
