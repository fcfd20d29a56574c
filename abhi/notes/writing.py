"""From changed records to changed notes. A file that would read the same is left as it is."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Mapping

from msgspec.structs import replace

from abhi import canonical
from abhi.errors import WaggleError
from abhi.model import line as lines
from abhi.model.kinds import EDGES, NODES
from abhi.model.moved import ORIGIN, as_before_moving
from abhi.model.visible import VisibleRecord, visible_records
from abhi.notes import note as notes
from abhi.notes.folder import NOTE_BYTES
from abhi.notes.note import NoteEdge, RepositoryNote, Sides
from abhi.notes.records import NoteSummary, Read, edge_id, held_edge_id, id_of_name, link_key
from abhi.snapshot.changes import Changes

_SLUG_CHARACTERS = 40
_NOT_IN_A_NOTE = ("project", "tenant_id", "context_window_id")
_IN_THE_LINK = ("source_id", "target_id", "relationship", "tenant_id")


def changed_files(
    changes: Changes, entries: Mapping[str, NoteSummary], read: Read, *, dated: bool = False, edge_ids: bool = True
) -> dict[str, bytes | None]:
    """The new bytes of each file that these changes touch, or None to delete it.

    A new edge goes into a new note if it has one at either end, so that adding nodes never edits an existing file.
    `dated` keeps each node's `updated_at`, which would otherwise make any two edits of a note collide in git.
    Without `edge_ids`, a link is only its relationship and its target, and its edge gets a derived id.
    """
    names = {entry.node_id: name for name, entry in entries.items() if entry.node_id}
    taken = set(map(link_key, entries))
    new_sides = {id: _sides(change.new, dated=dated) for id, change in sorted(changes.get(NODES, {}).items())}
    added = {id for id, sides in new_sides.items() if sides and id not in names}
    for id in sorted(added):
        names[id] = _file_name(id, next(filter(None, new_sides[id])), taken)
    deleted = {id for id, sides in new_sides.items() if not sides}
    gone = {link_key(names[id]) for id in deleted if id in names}

    holders = {id: name for name, entry in entries.items() for id in entry.edge_ids}
    unlinked: dict[str, set[str]] = defaultdict(set)
    linked: dict[str, list[NoteEdge]] = defaultdict(list)
    for id, change in changes.get(EDGES, {}).items():
        if id in holders:
            unlinked[holders[id]].add(id)
        for edge in visible_records(EDGES, change.new):
            source, target = edge.endpoints
            if source in names and target in names and deleted.isdisjoint(edge.endpoints):
                was_incoming = holders.get(id) == names[target] and source != target
                incoming = was_incoming or (id not in holders and target in added and source not in added)
                holder, other = (target, source) if incoming else (source, target)
                linked[names[holder]].append(
                    _link(edge, holder, names[other], incoming=incoming, keeps_id=edge_ids or source == target)
                )

    touched = {names[id] for id in new_sides if id in names} | unlinked.keys() | linked.keys()
    touched |= {name for name, entry in entries.items() if not gone.isdisjoint(entry.targets)}
    ids = {name: id for id, name in names.items()}
    files: dict[str, bytes | None] = {}
    for name in sorted(touched):
        id, old = ids[name], notes.parse(read(name)) if name in entries else []
        if id in deleted:
            files[name] = None
            continue
        kept = [
            link
            for side in filter(None, old)
            for link in side.links
            if held_edge_id(entries[name], link) not in unlinked[name] and link_key(link.target) not in gone
        ]
        sides = _completed(new_sides.get(id, old), "" if id == id_of_name(name) else id, kept + linked[name])
        if not old or sides != _completed(old, *_id_and_links(old)):
            files[name] = data = notes.render(sides)
            if len(data) > NOTE_BYTES:
                raise WaggleError(f"the node {id} is too large for a note, which holds {NOTE_BYTES // 1024} KiB")
    return files


def _sides(line: bytes | None, *, dated: bool) -> Sides:
    shown = [node for node in visible_records(NODES, line) if node.kind == NODES]
    sides: Sides = []
    for node in shown:
        fields = {name: value for name, value in as_before_moving(node.fields).items() if name not in _NOT_IN_A_NOTE}
        fields["metadata"] = {key: value for key, value in fields.get("metadata", {}).items() if key != ORIGIN}
        if not dated:
            fields.pop("updated_at", None)
        sides.append(RepositoryNote(created=node.created, fields=lines.sparse(NODES, fields)))
    was_deleted_too = line and shown and shown[0].conflict and any(one.deleted for one in lines.decode(line).versions)
    return [*sides, None] if was_deleted_too else sides


def _id_and_links(sides: Sides) -> tuple[str, list[NoteEdge]]:
    live = list(filter(None, sides))
    return live[0].node_id, [link for side in live for link in side.links]


def _completed(sides: Sides, node_id: str, links: list[NoteEdge]) -> Sides:
    distinct = {canonical.encode(link): link for link in links}
    ordered = [distinct[key] for key in sorted(distinct)]
    return [side and replace(side, node_id=node_id, links=ordered, project="") for side in sides]


def _link(edge: VisibleRecord, holder: str, other_name: str, *, incoming: bool, keeps_id: bool) -> NoteEdge:
    link = NoteEdge(edge.fields.get("relationship", ""), other_name[: -len(".md")], incoming)
    details = {name: value for name, value in edge.fields.items() if name not in _IN_THE_LINK}
    if keeps_id and edge.id != edge_id(holder, link):
        details |= {"id": edge.id, "created_at": edge.created}
    return replace(link, details=details)


def _file_name(id: str, note: RepositoryNote, taken: set[str]) -> str:
    """The first words of the label and the start of the id. Only ASCII, since file systems respell other letters."""
    plain = unicodedata.normalize("NFKD", note.fields.get("label", "")).encode("ascii", "ignore").decode().lower()
    slug = "-".join(re.findall(r"[a-z0-9]+", plain.replace("'", "")))
    if len(slug) > _SLUG_CHARACTERS:
        slug = slug[: _SLUG_CHARACTERS + 1].rpartition("-")[0] or slug[:_SLUG_CHARACTERS]
    ending = id[:8] if re.fullmatch(r"[0-9a-f]{8}", id[:8]) else canonical.fingerprint(id)[:8]
    stem = f"{slug or 'note'}-{ending}"
    if stem in taken:
        stem = f"{slug or 'note'}-{canonical.fingerprint(id)}-{ending}"
    taken.add(stem)
    return f"{stem}.md"
