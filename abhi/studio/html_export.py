"""Exporting the graph as an HTML page. It passes the same views, ignore rules and secret scan as any export."""

import os
from collections import OrderedDict, defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from pathlib import Path
from typing import Literal
from urllib.parse import quote, unquote_to_bytes

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from abhi.errors import WaggleError
from abhi.file.source import Source
from abhi.model.kinds import EDGES, KINDS, NODES, REPOS, TURNS, WINDOW_EDGES, WINDOWS, Fields, Kind
from abhi.model.projects import ID_PREFIX
from abhi.model.visible import VisibleRecord
from abhi.paths import usable_path
from abhi.sharing import known_copies, write_text
from abhi.sharing.clearance import Cleared, Proposal
from abhi.sharing.options import Export, HeldBack
from abhi.snapshot.snapshot import Snapshot
from abhi.snapshot.summary import View
from abhi.store.protocol import Store
from abhi.store.studio_queries import DrawnEdge
from abhi.studio.clusters import GraphCounts, count
from abhi.studio.conversations import TurnView, drawn_node, with_nodes
from abhi.studio.graph_view import MOST_DRAWN, GraphView, drawn
from abhi.workspace.visible_records import all_visible
from abhi.workspace.workspace import Workspace

_OPENING, _CLOSING = "<!doctype html><!-- waggle page ", " -->\n"
_SHOWN = ("id", "label", "content", "node_type", "tags", "project", "session_id", "valid_from", "valid_to")
_SHOWN_TOO = ("created_at", "updated_at", "evidence_records", "source_turn_pair_id")


class PageExport(Export, frozen=True, kw_only=True):
    """The options of a page. A new one has no turns unless `transcripts` asks for them."""

    of: Literal["nodes", "windows"] = "nodes"
    physics: bool = True


class HtmlPage(Struct, frozen=True):
    scene: GraphView
    census: GraphCounts
    nodes: list[Fields]
    turns: list[TurnView]


class PageWritten(Struct, frozen=True, kw_only=True):
    output_path: str
    projects: list[str]
    total: int  # nodes or context windows in the view; the page has the newest MOST_DRAWN
    total_edges: int
    drawn: int
    turn_count: int
    held_back: HeldBack = HeldBack()


class _Header(Struct, frozen=True):
    """The first line of a page, which tells it from other HTML files and says how it was cut."""

    view: View
    redacted: bool


def export_page(workspace: Workspace, export: PageExport, render: Callable[[HtmlPage], str]) -> PageWritten:
    """Write a page. `render` returns the HTML that follows the doctype."""
    write_text.require_plain(export, "a page")
    path = _path(export.to) if isinstance(export.to, str | os.PathLike) else None
    store, existing = workspace.store, _header_of(path) if path else None
    if path and existing and existing.redacted and not export.overwrite:
        _check_redacted_again(store, path, export.redact)
    if existing is None:
        export = replace(export, transcripts=bool(export.transcripts))
    replaced = Source(name=str(path), format="abhi", snapshot=Snapshot, view=existing.view) if existing else None

    def propose(snapshot: Snapshot) -> tuple[Proposal[tuple[HtmlPage, PageWritten]], list[str]]:
        page, written = _page(all_visible(snapshot), export)
        return Proposal(snapshot, (page, written)), written.projects

    def pieces(cleared: Cleared[tuple[HtmlPage, PageWritten]]) -> list[str]:
        header = quote(msgspec.json.encode(_Header(cleared.view, bool(export.redact))))
        return [_OPENING, header, _CLOSING, render(cleared.detail[0])]

    cleared = write_text.cleared_for(workspace, export, propose, replaced)
    place = write_text.write(workspace, export, path, cleared, pieces)
    return replace(cleared.detail[1], output_path=place, held_back=cleared.held_back)


def _check_redacted_again(store: Store, path: Path, patterns: Sequence[str]) -> None:
    """Refuse to replace a redacted page without its patterns. Only the machine that wrote it knows which they were."""
    if not patterns or known_copies.lacks_a_pattern(store, path, patterns):
        raise WaggleError(f"{path} was written with --redact", "give each --redact again, or remove the page first")


def _path(name: str | os.PathLike[str]) -> Path:
    if "\0" in os.fspath(name) or Path(name).suffix.lower() not in (".html", ".htm"):
        raise WaggleError(f"{os.fspath(name)!r} is not the name of an .html file", "choose another path")
    return usable_path(name).absolute()


def _header_of(path: Path) -> _Header | None:
    """Return the header of the page at a path, or None if there is no file. Any other file is refused."""
    try:
        if not path.exists() or (path.is_file() and not path.stat().st_size):
            return None
        if path.is_file():
            with path.open("rb") as stream:
                first = stream.readline(65_536).decode(errors="replace")
            if first.startswith(_OPENING):
                return msgspec.json.decode(unquote_to_bytes(first.removeprefix(_OPENING).split()[0]), type=_Header)
    except OSError as error:
        raise WaggleError(f"cannot read {path}: {error.strerror}") from error
    except (msgspec.DecodeError, IndexError):
        pass
    raise WaggleError(f"{path} exists and is not a page that Waggle wrote", "choose another path")


def _page(records: Iterable[VisibleRecord], export: PageExport) -> tuple[HtmlPage, PageWritten]:
    kind: Kind = NODES if export.of == "nodes" else WINDOWS
    edge_kind: Kind = EDGES if export.of == "nodes" else WINDOW_EDGES
    newest: dict[Kind, OrderedDict[str, VisibleRecord]] = defaultdict(OrderedDict)
    totals, projects, edges, shown = dict.fromkeys(KINDS, 0), set(), [], newest[kind]
    for record in records:
        if record.kind == REPOS and record.id.startswith(ID_PREFIX):
            continue
        newest[record.kind][record.id] = record
        if len(newest[record.kind]) > MOST_DRAWN:
            newest[record.kind].popitem(last=False)
        totals[record.kind] += 1
        if record.kind in (NODES, TURNS):
            projects.add(record.fields.get("project", ""))
        elif record.kind == edge_kind and (line := _drawn_edge(record)).source_id in shown and line.target_id in shown:
            edges.append(line)
    nodes, total = list(newest[NODES].values()), totals[NODES]
    if kind == WINDOWS:
        nodes = _as_nodes(newest[REPOS].values(), newest[WINDOWS].values())
        edges += [DrawnEdge(window.id, window.row()["repo_id"], "part_of") for window in newest[WINDOWS].values()]
        total = totals[WINDOWS] + totals[REPOS]
    scene = drawn(map(drawn_node, nodes), edges, total, {}, physics=export.physics)
    census = count({node.id for node in nodes}, ((edge.source_id, edge.target_id) for edge in scene.edges))
    rows = [{name: node.row()[name] for name in (*_SHOWN, *_SHOWN_TOO)} | {"ended": node.has_ended()} for node in nodes]
    turns = with_nodes(list(newest[TURNS].values()), nodes)
    return HtmlPage(scene, census, rows, turns), PageWritten(
        output_path="-",
        projects=sorted(projects),
        total=totals[kind],
        total_edges=totals[edge_kind],
        drawn=len(shown),
        turn_count=len(turns),
    )


def _drawn_edge(edge: VisibleRecord) -> DrawnEdge:
    if edge.kind == EDGES:
        return DrawnEdge(*edge.endpoints, edge.fields.get("relationship", ""))
    row = edge.row()
    return DrawnEdge(row["source_window_id"], row["target_window_id"], row["edge_type"])


def _as_nodes(repos: Collection[VisibleRecord], windows: Iterable[VisibleRecord]) -> list[VisibleRecord]:
    """Projects and their conversations, in the form that the viewer draws."""

    def node(record: VisibleRecord, node_type: str, label: str, content: str, project: str) -> VisibleRecord:
        fields = {"node_type": node_type, "label": label, "content": content, "project": project}
        return VisibleRecord(NODES, record.id, record.id, record.created, fields)

    names = {repo.id: repo.row()["name"] for repo in repos}
    found = [node(repo, "project", names[repo.id], repo.row()["description"], names[repo.id]) for repo in repos]
    for window in windows:
        row = window.row()
        label, content = row["title"] or row["session_id"], f"The conversation {row['session_id']}."
        found.append(node(window, f"{row['status']} window", label, content, names.get(row["repo_id"], "")))
    return found
