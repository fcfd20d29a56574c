"""From notes to records. Only the notes that changed, and those that depend on them, are read."""

from collections.abc import Callable, Collection, Mapping

from msgspec import Struct

from abhi import canonical
from abhi.errors import WaggleError
from abhi.model import line as lines
from abhi.model.kinds import DEFAULTS, EDGES, NODES, Fields, Kind
from abhi.model.record import Cell, Record, Stamp, Version, flatten
from abhi.notes import note as notes
from abhi.notes.note import UNDATED, NoteEdge, Sides

Read = Callable[[str], bytes]  # a note's bytes by its file name. It raises WaggleError for a file that is refused.
Extra = Callable[[str, Fields, bool], Fields]


class NoteSummary(Struct, array_like=True, omit_defaults=True, gc=False):
    """What one file gave. It holds none of the note's text."""

    node_id: str = ""  # empty if the note is broken
    edge_ids: list[str] = []
    claims: list[str] = []  # the ids that the note asks for. A copy of a note asks for ids that it does not get.
    targets: list[str] = []  # the keys of the names that it links to
    problem: str = ""  # why it is broken
    has_markers: bool = False


class Loaded(Struct, frozen=True):
    entries: dict[str, NoteSummary]  # of every file that was read, by name
    lines: dict[Kind, dict[str, bytes]]  # their records


class Owner(Struct, frozen=True):
    """The project that the notes belong to."""

    project: str
    other_names: Collection[str] = ()  # that a note may call it by


def link_key(name: str) -> str:
    """What a link and the file name that it means have in common."""
    return name.casefold().removesuffix(".md")


def id_of_name(name: str) -> str:
    """The id of a note that states none."""
    return canonical.derived_id("note", link_key(name))


def edge_id(node_id: str, link: NoteEdge) -> str:
    """The id that a link asks for."""
    derived = canonical.derived_id("note link", node_id, link.relationship, link_key(link.target), link.incoming)
    return str(link.details.get("id", derived))


def load(
    known: Mapping[str, NoteSummary],
    changed: Collection[str],
    removed: Collection[str],
    read: Read,
    owner: Owner,
    extra: Extra = lambda _name, fields, _is_dated: fields,
) -> Loaded:
    """Read the changed files, and those of the `known` ones whose ids or links depend on a changed or removed one.

    `extra` may add to the fields of each node, given the name of its file and whether the note has a date.
    """
    parsed: dict[str, Sides] = {}
    entries: dict[str, NoteSummary] = {}
    waiting = set(changed)
    claimed = {id for name in (*changed, *removed) if name in known for id in known[name].claims}
    others = {name: entry for name, entry in known.items() if name not in waiting and name not in removed}

    def parse_waiting() -> None:
        for name in waiting:
            others.pop(name, None)
            try:
                parsed[name] = _checked(notes.parse(read(name)), owner)
                entries[name] = _unassigned(name, parsed[name])
            except WaggleError as error:
                entries[name] = NoteSummary(problem=str(error))

    while True:
        parse_waiting()
        claimed.update(id for name in waiting for id in entries[name].claims)
        if not (waiting := {name for name, entry in others.items() if not claimed.isdisjoint(entry.claims)}):
            break
    _assign_node_ids(entries, parsed)
    ids_before = {name: known[name].node_id for name in (*entries, *removed) if name in known}
    ids_now = {name: entry.node_id for name, entry in entries.items()}
    renamed = {link_key(name) for name in ids_before | ids_now if ids_before.get(name) != ids_now.get(name)}
    if linking := {name for name, entry in others.items() if not renamed.isdisjoint(entry.targets)}:
        return load(known, {*entries, *linking}, removed, read, owner, extra)

    every = others | entries
    node_ids = {link_key(name): every[name].node_id for name in sorted(every, reverse=True) if every[name].node_id}
    found: dict[Kind, dict[str, bytes]] = {NODES: {}, EDGES: {}}
    for name, sides in sorted(parsed.items()):
        entry = entries[name]
        found[NODES][entry.node_id] = _node_line(name, entry.node_id, sides, owner.project, extra)
        for id, line in _edge_lines(entry, sides, node_ids):
            if id not in found[EDGES]:
                found[EDGES][id] = line
                entry.edge_ids.append(id)
    return Loaded(entries, found)


def _checked(sides: Sides, owner: Owner) -> Sides:
    for side in filter(None, sides):
        if side.project not in ("", owner.project, *owner.other_names):
            raise WaggleError(f"it claims to belong to another project, {side.project!r}")
    return sides


def _unassigned(name: str, sides: Sides) -> NoteSummary:
    """The first claim is the node's id."""
    live = list(filter(None, sides))
    node_id = next((side.node_id for side in live if side.node_id), "") or id_of_name(name)
    links = [link for side in live for link in side.links]
    return NoteSummary(
        claims=[node_id, *sorted({edge_id(node_id, link) for link in links})],
        targets=sorted({link_key(link.target) for link in links}),
        has_markers=len(sides) > 1,
    )


def _assign_node_ids(entries: dict[str, NoteSummary], parsed: Collection[str]) -> None:
    """Of the files that ask for one id, the one that is named after it gets it. A copy is a new node."""

    def precedence(name: str) -> tuple[bool, str]:
        wanted = entries[name].claims[0]
        return not (link_key(name).endswith(wanted[:8].casefold()) or wanted == id_of_name(name)), name

    taken: set[str] = set()
    for name in sorted(parsed, key=precedence):
        entry = entries[name]
        entry.node_id = canonical.derived_id("copied note", name) if entry.claims[0] in taken else entry.claims[0]
        entry.claims += [entry.node_id] * (entry.node_id != entry.claims[0])
        taken.add(entry.node_id)


def _node_line(name: str, id: str, sides: Sides, project: str, extra: Extra) -> bytes:
    live = list(filter(None, sides))
    created, scope = min(side.created for side in live), {"project": project} if project else {}
    if len(sides) == 1:
        return lines.fresh(created, id, extra(name, live[0].fields | scope, created != UNDATED))
    # A field that one side leaves out is a disagreement too, so each side states the default.
    stated = {name for side in live for name in side.fields} & DEFAULTS[NODES].keys()
    defaults = {name: DEFAULTS[NODES][name] for name in stated}
    versions = []
    for place, side in enumerate(sides):
        fields = extra(name, defaults | side.fields | scope, created != UNDATED) if side else scope
        stamp = Stamp(created, f"{place:02}{canonical.fingerprint('side', id, side and side.fields)[2:]}", "")
        cells = sorted((name, Cell(stamp, value)) for name, value in flatten(fields).items())
        versions.append(Version(stamp, (), tuple(cells), deleted=side is None))
    return lines.encode(Record(id, created, tuple(versions)))


def _edge_lines(entry: NoteSummary, sides: Sides, node_ids: Mapping[str, str]) -> list[tuple[str, bytes]]:
    """A link to a note that is not there gives no edge."""
    found = []
    for side in filter(None, sides):
        for link in side.links:
            other = node_ids.get(link_key(link.target))
            if other is None or (other == entry.node_id and "id" not in link.details):
                continue
            id = held_edge_id(entry, link)
            source, target = (other, entry.node_id) if link.incoming else (entry.node_id, other)
            fields = {name: value for name, value in link.details.items() if name not in ("id", "created_at")}
            fields |= {"source_id": source, "target_id": target, "relationship": link.relationship}
            found.append(
                (id, lines.fresh(link.details.get("created_at", side.created), id, lines.sparse(EDGES, fields)))
            )
    return found


def held_edge_id(entry: NoteSummary, link: NoteEdge) -> str:
    """The id of the edge that a link in this file gives. A copy of a note has edges of its own."""
    is_copy = entry.node_id != entry.claims[0]
    return edge_id(entry.node_id, NoteEdge(link.relationship, link.target, link.incoming) if is_copy else link)
