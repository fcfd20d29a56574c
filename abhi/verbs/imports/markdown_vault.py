"""import_vault: a three-way merge of a vault's notes and memory. The base is the last export or import."""

import os
from collections.abc import Set
from contextlib import suppress
from functools import cached_property

from msgspec import Struct
from msgspec.structs import astuple

from abhi import canonical, times
from abhi.errors import WaggleError
from abhi.interop.vault import folder, note, reading
from abhi.interop.vault.folder import BASE, NoteState, VaultManifest, mark
from abhi.interop.vault.note import SCALARS, SETS, WikiLink, editable
from abhi.interop.vault.reading import Names, NoteFile
from abhi.merge.coverage import Coverage
from abhi.merge.replay import replay
from abhi.model import line as lines
from abhi.model.kinds import DEFAULTS, EDGES, NODES, Fields
from abhi.model.labels import label_for
from abhi.model.visible import VisibleRecord
from abhi.paths import usable_path
from abhi.snapshot.changes import Change, no_changes
from abhi.verbs.exchange.pull import pull
from abhi.verbs.exports import vault_state
from abhi.verbs.remember.store_turns import masked
from abhi.workspace.derived_records import blocked_ids, insert_derived, was_undone
from abhi.workspace.draft import Draft, editing
from abhi.workspace.node_edits import clean, join
from abhi.workspace.projects.names import current_name
from abhi.workspace.workspace import Workspace


class VaultMerged(Struct, kw_only=True):
    root_path: str
    dry_run: bool
    records_pulled: int = 0  # from the export, which this machine lacked
    nodes_created: int = 0
    nodes_updated: int = 0
    nodes_deleted: int = 0
    edges_created: int = 0
    edges_deleted: int = 0
    stub_nodes_created: int = 0  # for links to notes that do not exist yet
    notes_missing: int = 0  # their nodes stay
    conflicts: list[str] = []


class _DryRunRollback(Exception):
    """Raised to roll back a dry run."""


def import_vault(
    workspace: Workspace, root_path: str | os.PathLike[str], *, delete_missing: bool = False, dry_run: bool = False
) -> VaultMerged:
    """Bring in what was edited in a vault. Newer work in memory stays, and so do deletions.

    A field that both changed becomes a conflict. With `delete_missing`, a node goes if its note has gone.
    """
    root = usable_path(root_path).absolute()
    manifest = folder.read_manifest(root)
    vault = reading.read(root, manifest)
    done = VaultMerged(root_path=str(root), dry_run=dry_run)
    done.conflicts += [f"{path} was edited, but conversations are not imported" for path in vault.edited_conversations]
    with suppress(_DryRunRollback), editing(workspace, "import vault") as draft:
        if manifest.content_hash and not vault_state.holds_all(workspace, root / BASE):
            done.records_pulled = sum(astuple(pull(workspace, root / BASE, project="*").changes))
        seen = vault_state.last_seen(draft.store, root, manifest)
        merge = _Merge(draft, manifest, seen, reading.identified(vault.pages, seen), done)
        vault_state.note_import(draft.store, root, manifest, *merge.run(delete_missing=delete_missing))
        if dry_run:
            raise _DryRunRollback
    return done


class _Merge:
    def __init__(
        self,
        draft: Draft,
        manifest: VaultManifest,
        seen: dict[str, NoteState],
        pages: dict[str, NoteFile],
        done: VaultMerged,
    ) -> None:
        self._draft, self._manifest, self._seen, self._pages, self._done = draft, manifest, seen, pages, done
        self._names = Names(pages, manifest)
        originals = {id: entry.stands_for for id, entry in manifest.notes.items() if entry.stands_for}
        held = draft.graph.lines(NODES, originals.values())
        self._originals = {id: original for id, original in originals.items() if original in held}
        self._stand_ins = {original: id for id, original in self._originals.items()}

    def run(self, *, delete_missing: bool) -> tuple[int | None, dict[str, NoteState]]:
        """Return the operation, and the notes that it took in."""
        touched = {id: page for id, page in self._pages.items() if not self._is_as_seen(id, page)}
        taken = {}
        for id, page in touched.items():
            try:
                if self._take_fields(id, page):
                    taken[id] = page
            except WaggleError as error:
                raise WaggleError(f"{page.path}: {error}", error.hint) from None
        entries = {id: self._entry(id, page, self._take_links(id, page)) for id, page in taken.items()}
        for id in self._seen.keys() - self._pages.keys():
            self._take_absence(id, delete=delete_missing)
        return self._draft.operation, entries

    def _is_as_seen(self, id: str, page: NoteFile) -> bool:
        entry = self._seen.get(id)
        return entry is not None and (entry.digest, entry.path) == (page.digest, mark(page.path))

    def _entry(self, id: str, page: NoteFile, links: Set[tuple[str, str]]) -> NoteState:
        marks = {*folder.marks(page.note.fields, links), *folder.marks(_masked(page.note.fields), ())}
        exported = self._manifest.notes.get(id)
        is_named = not exported or exported.named_by_user or exported.path != page.path
        return NoteState(page.path, page.digest, sorted(marks), named_by_user=is_named)

    def _node(self, id: str) -> VisibleRecord | None:
        id = self._originals.get(id, id)
        return self._draft.graph.visible(NODES, [id]).get(id)

    def _take_fields(self, id: str, page: NoteFile) -> bool:
        """Merge a note's fields into its node. Return False if the note was not imported."""
        node, entry, written = self._node(id), self._seen.get(id), page.note.fields
        if node is None and not entry and not blocked_ids(self._draft.store, NODES, [id]):
            self._create(id, page)
            return True
        if node is None:
            is_edited = entry is not None and not set(folder.marks(written, ())) <= set(entry.marks)
            if is_edited:
                self._conflict(page, "was edited, but its node has been deleted, and stays so")
            return entry is not None and not is_edited
        now = editable(node.row())
        if entry:
            self._edit(node, page, set(entry.marks))
        elif page.note.updated_at == times.sortable(node.row()["updated_at"]):
            # With no export to compare with, the time says that memory still is as the note was made from it.
            unshown = {"aliases": [], "properties": written["properties"], "private": written["private"]}
            self._edit(node, page, set(folder.marks(now | unshown, ())))
        elif any(now[name] != value for name, value in _masked(written).items() if name in ("label", "content")):
            self._conflict(page, "differs from a node that has changed since, which stays as it is")
            return False
        return True

    def _create(self, id: str, page: NoteFile) -> None:
        written, origin = _masked(page.note.fields), page.note.origin
        fields = _stored(written, {}) | origin
        fields["evidence_records"] = [
            cited | {"source_text": masked(cited["source_text"]), "session_id": origin["session_id"]}
            for cited in origin["evidence_records"]
        ]
        fields["label"] = written["label"] or label_for(written["content"])
        fields["project"] = current_name(self._draft.store, written["project"] or self._manifest.project)
        fields["content"] = written["content"] or written["label"]
        fields |= clean(node_type=written["node_type"] or "note", **_dates(written))
        created = page.note.created_at or times.now()
        if page.note.updated_at not in ("", created):
            fields["updated_at"] = page.note.updated_at
        insert_derived(self._draft, NODES, {id: lines.fresh(created, id, lines.sparse(NODES, fields))})
        self._done.nodes_created += 1

    def _edit(self, node: VisibleRecord, page: NoteFile, seen: Set[str]) -> None:
        row, written = node.row(), page.note.fields
        now = editable(row)
        edited = _masked({name: written[name] for name in SCALARS if mark(name, written[name]) not in seen})
        edited = {name: value for name, value in edited.items() if value != now[name]}
        for name in ("content", "label", "node_type"):
            if edited.get(name) == "":
                self._conflict(page, f"has lost its {name}, which the node keeps")
                del edited[name]
        edited |= clean(node_type=edited.get("node_type"), **_dates(edited))
        colliding = [name for name in edited if mark(name, now[name]) not in seen and name != "properties"]
        if "content" in edited and "label" not in edited and row["label"] == label_for(row["content"]):
            edited["label"] = label_for(edited["content"])  # a label cut from the old text would keep that text alive
            colliding += ["label"] if "content" in colliding else []
        for name in SETS:
            removed = {member for member in now[name] if mark(name, member) in seen} - set(written[name])
            added = [masked(member) for member in written[name] if mark(name, member) not in seen]
            edited[name] = [member for member in row[name] if note.one_line(member) not in removed] + added
        changed = _stored(edited, row["metadata"])
        if "project" in changed:
            changed["project"] = current_name(self._draft.store, changed["project"])
        if {"project", "private"} & changed.keys():
            changed["context_window_id"] = None  # the window's id spells the old project
        updated = self._draft.update(node, {name: changed[name] for name in changed.keys() - set(colliding)})
        if colliding:
            self._edit_as_conflict(updated, {name: changed[name] for name in colliding})
            self._conflict(page, f"and memory both changed its {' and '.join(colliding)}; see `waggle conflicts`")
        self._done.nodes_updated += bool(colliding) or updated is not node

    def _edit_as_conflict(self, node: VisibleRecord, values: Fields) -> None:
        """Apply an edit to values that memory has changed too, which opens a conflict."""
        draft, found = self._draft, no_changes()
        if node.conflict:
            draft.split(node)
        before, after = node.fields | {name: mark(name) for name in values}, node.fields | values
        found[NODES][node.id] = Change(*(lines.fresh(node.created, node.id, one) for one in (before, after)))
        draft.write(replay(found, Coverage(), draft.stamp, draft.graph.lines))

    def _take_links(self, id: str, page: NoteFile) -> set[tuple[str, str]]:
        source, entry = self._node(id), self._seen.get(id)
        written = {(link.relationship, self._target(link, page)) for link in page.note.links}
        if source is None:
            return written
        seen, held = set(entry.marks if entry else ()), set()
        for edge in self._draft.graph.edges_at([source.id]):
            if edge.endpoints[0] == source.id:
                link = (
                    note.spelled(edge.row()["relationship"]),
                    self._stand_ins.get(edge.endpoints[1], edge.endpoints[1]),
                )
                held.add(link)
                if mark("link", *link) in seen and link not in written and edge.id == edge.record:
                    self._draft.delete(edge)
                    self._done.edges_deleted += 1
        for relationship, target_id in sorted(written - held):
            target = self._node(target_id)
            if target and target.id != source.id and mark("link", relationship, target_id) not in seen:
                self._link(source, relationship, target, is_edit=entry is not None)
        return written

    def _link(self, source: VisibleRecord, relationship: str, target: VisibleRecord, *, is_edit: bool) -> None:
        """Add the edge for a wiki link, unless the note is new here and the edge was deleted: the link may be older."""
        id = canonical.derived_id("link", relationship, source.id, target.id)
        if not is_edit and (source.id, target.id) in self._deleted_endpoints:
            return
        if source.conflict or target.conflict or blocked_ids(self._draft.store, EDGES, [id]):
            join(self._draft, source, relationship, target, {})
        else:
            fields = {"source_id": source.id, "target_id": target.id, "relationship": relationship}
            insert_derived(self._draft, EDGES, {id: lines.fresh(max(source.created, target.created), id, fields)})
        self._done.edges_created += 1

    @cached_property
    def _deleted_endpoints(self) -> set[tuple[str, str]]:
        """The endpoints of deleted edges."""
        tombstones = (line for line in self._draft.graph.all_lines(EDGES) if lines.TOMBSTONE in line)
        scopes = (lines.parts(line).fields for line in tombstones if not was_undone(line))
        return {(scope.get("source_id", ""), scope.get("target_id", "")) for scope in scopes}

    def _target(self, link: WikiLink, page: NoteFile) -> str:
        if found := self._names.find(link):
            return found
        label, project = masked(link.target), page.note.fields["project"] or self._manifest.project
        id = canonical.derived_id("vault stub", project, label.casefold())
        if label and not blocked_ids(self._draft.store, NODES, [id]):
            fields = {
                "label": label,
                "content": label,
                "node_type": "concept",
                "project": current_name(self._draft.store, project),
            }
            fields["private"] = page.note.fields["private"]
            insert_derived(self._draft, NODES, {id: lines.fresh(times.now(), id, lines.sparse(NODES, fields))})
            self._done.stub_nodes_created += 1
        return id

    def _take_absence(self, id: str, *, delete: bool) -> None:
        node = self._node(id)
        if node is None:
            return
        if not delete:
            self._done.notes_missing += 1
        elif set(folder.marks(editable(node.row()), ())) <= set(self._seen[id].marks):
            self._draft.delete(node)
            self._done.nodes_deleted += 1
        else:
            self._done.conflicts.append(f"the note of {node.id} has gone, but the node has changed since, and stays")

    def _conflict(self, page: NoteFile, what: str) -> None:
        self._done.conflicts.append(f"{page.path} {what}")


def _masked(fields: Fields) -> Fields:
    def mask(value: object) -> object:
        if isinstance(value, dict):
            return {name: mask(item) for name, item in value.items()}
        if isinstance(value, list):
            return list(map(mask, value))
        return masked(value) if isinstance(value, str) and value else value

    return {name: mask(value) for name, value in fields.items()}


def _dates(fields: Fields) -> Fields:
    return {name: fields.get(name) for name in ("valid_from", "valid_to")}


def _stored(fields: Fields, metadata: Fields) -> Fields:
    """A note's fields as a node's. The properties that Waggle has no field for are kept in its metadata."""
    stored = {name: value for name, value in fields.items() if name in DEFAULTS[NODES]}
    if "properties" in fields:
        others = {name: value for name, value in metadata.items() if name != "properties"}
        stored["metadata"] = others | ({"properties": fields["properties"]} if fields["properties"] else {})
    return stored
