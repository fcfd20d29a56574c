"""Storing the nodes and edges that readers yield, and letting a document's edited section replace its old note."""

from collections import defaultdict
from pathlib import Path

import msgspec

from abhi import canonical, times
from abhi.interop.readers import records
from abhi.model import line as lines
from abhi.model.kinds import EDGES, NODES, Fields, Kind
from abhi.model.labels import label_for
from abhi.model.visible import VisibleRecord
from abhi.store.setting_keys import IMPORTED_DOCUMENTS
from abhi.verbs.remember.store_turns import LONGEST_TURN, Stored, all_masked
from abhi.workspace.derived_records import blocked_ids, insert_derived
from abhi.workspace.draft import Draft, editing
from abhi.workspace.workspace import Workspace

_BATCH = 500
_REPLACES: Fields = {"relationship": "updates", "metadata": {"origin": "edited section"}}

Sections = dict[str, str]  # from a note's id to a digest of its heading


class NoteWriter:
    """Collects imported nodes and edges and writes them in batches, as part of the operation in `totals`."""

    def __init__(self, workspace: Workspace, totals: Stored, project: str, *, dry_run: bool) -> None:
        self._workspace, self._totals, self._project, self._dry_run = workspace, totals, project, dry_run
        self._nodes: list[records.ImportedNode] = []
        self._edges: list[records.ImportedEdge] = []
        self._documents: dict[str, Sections] = defaultdict(dict)
        self._lines: dict[Kind, dict[str, bytes]] = {}
        self._added: set[str] = set()
        self._refused: set[str] = set()
        self.superseded = 0

    def add(self, record: records.ImportedNode | records.ImportedEdge, folder: Path) -> bool:
        """Queue a record. Return False if it is too long to store. Its file's name is relative to `folder`."""
        if isinstance(record, records.ImportedEdge):
            if self._refused.isdisjoint((record.source_id, record.target_id)):
                self._edges.append(record)
            return True
        if len(record.content) + len(record.label) > LONGEST_TURN:
            self._refused.add(record.id)
            return False
        file = record.metadata.get("file")
        document = canonical.fingerprint(ascii(str(folder / file)), self._project) if file else ""
        if len(self._nodes) >= _BATCH and document not in self._documents:  # a document is compared as a whole
            self.flush()
        self._nodes.append(record)
        if document:
            self._documents[document][record.id] = canonical.fingerprint(record.metadata["heading"])
        return True

    def flush(self) -> None:
        self.prepare()
        if self._lines:
            with editing(self._workspace, "import", continues=self._totals.operation) as draft:
                self.write(draft)
            self._totals.operation = draft.operation

    def prepare(self) -> None:
        """Mask what has been gathered, which is too slow to do under the write lock."""
        if (self._nodes or self._edges) and not self._lines:
            self._lines = {NODES: self._node_lines(), EDGES: self._edge_lines()}

    def write(self, draft: Draft) -> None:
        """Store what `prepare` has made, if anything."""
        if not self._lines:
            return
        nodes, edges = (self._write(draft, kind, self._lines[kind]) for kind in (NODES, EDGES))
        for document, sections in self._documents.items():
            self._revise(draft, document, sections)
        self._totals.nodes_created += nodes
        self._totals.edges_created += edges
        self._totals.known += len(self._nodes) + len(self._edges) - nodes - edges
        self._nodes, self._edges, self._lines = [], [], {}
        self._documents.clear()

    def _write(self, draft: Draft, kind: Kind, fresh: dict[str, bytes]) -> int:
        known = blocked_ids(draft.store, kind, fresh)
        new = {id: line for id, line in fresh.items() if id not in known and id not in self._added}
        self._added.update(new)
        if not self._dry_run:
            insert_derived(draft, kind, new)
        return len(new)

    def _node_lines(self) -> dict[str, bytes]:
        """Build the new nodes' lines.

        A note's position differs between machines, so it goes in evidence, which merges.
        """
        known = blocked_ids(self._workspace.store, NODES, [node.id for node in self._nodes])
        nodes = [node for node in self._nodes if node.id not in known]
        texts = iter(all_masked([text for node in nodes for text in (node.content, node.label, *node.tags)]))
        made = {}
        for node in nodes:
            content, label, tags = next(texts), next(texts), [next(texts) for _ in node.tags]
            self._totals.masked += (content, label, *tags) != (node.content, node.label, *node.tags)
            fields = {name: getattr(node, name) for name in ("node_type", "project", "agent_id", "session_id")}
            fields |= {"content": content, "label": label_for(label or content), "tags": tags}
            fields["evidence_records"] = [msgspec.to_builtins(evidence) for evidence in node.evidence_records]
            made[node.id] = lines.fresh(node.created_at or times.now(), node.id, lines.sparse(NODES, fields))
        return made

    def _edge_lines(self) -> dict[str, bytes]:
        wordings = all_masked([edge.metadata.get("relation", "") for edge in self._edges])
        made = {}
        for edge, wording in zip(self._edges, wordings, strict=True):
            fields: Fields = {name: getattr(edge, name) for name in ("source_id", "target_id", "relationship")}
            if wording != edge.metadata.get("relation", ""):
                fields["relationship"] = "relates_to"  # it was spelled from the wording
            fields["metadata"] = {"relation": wording} if wording else {}
            made[edge.id] = lines.fresh(edge.created_at or times.now(), edge.id, lines.sparse(EDGES, fields))
        return made

    def _revise(self, draft: Draft, document: str, sections: Sections) -> None:
        """Supersede the note of each section that has left the file, if a new one has its heading or its text."""
        documents = IMPORTED_DOCUMENTS.holding(Sections)
        earlier = documents.get(draft.store, document) or {}
        if not self._dry_run:
            documents.set(draft.store, document, earlier | sections)
        if earlier.keys() <= sections.keys():
            return
        notes = draft.graph.visible(NODES, earlier | sections)
        replacements = [edge for edge in draft.graph.edges_at(earlier) if _is_replacement(edge)]
        outdated = {edge.endpoints[1] for edge in replacements}
        new_ids = [id for id in sections if id in self._added or id in outdated]
        gone = [id for id in earlier if id in notes and id not in sections and id not in outdated]
        for edge in replacements:
            if edge.endpoints[1] in sections and not self._dry_run:  # the file has gone back to that text
                draft.delete(edge)
        used: set[str] = set()
        for old in gone:
            successors = [id for id in new_ids if id in notes and notes[id].text == notes[old].text]
            successors = successors or [id for id in new_ids if sections[id] == earlier[old]]
            if successors:
                successor = next((id for id in successors if id not in used), successors[-1])
                used.add(successor)
                self.superseded += 1
                if not self._dry_run:
                    _replace(draft, successor, old)


def _is_replacement(edge: VisibleRecord) -> bool:
    return all(edge.fields.get(name) == value for name, value in _REPLACES.items())


def _replace(draft: Draft, new: str, old: str) -> None:
    id, fields = canonical.derived_id("edited section", new, old), _REPLACES | {"source_id": new, "target_id": old}
    insert_derived(draft, EDGES, {id: lines.fresh(times.now(), id, fields)})
