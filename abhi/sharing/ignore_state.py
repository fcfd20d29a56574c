"""Which .abhiignore rules apply to a remote, and which turns the nodes that they ignore came from."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from msgspec import Struct

from abhi import canonical
from abhi.history import citations, commits, ignored_turns
from abhi.model import provenance
from abhi.model.kinds import NODES, TURNS
from abhi.model.visible import VisibleRecord, visible_records
from abhi.recall.index import Scope
from abhi.remote import backends
from abhi.remote.registry import Remote
from abhi.sharing.filter_cache import is_working_graph
from abhi.snapshot import changes
from abhi.snapshot.snapshot import Snapshot
from abhi.snapshot.summary import Commit
from abhi.store.protocol import Store
from abhi.store.setting_keys import CACHED_SHARES
from abhi.views import ignore
from abhi.workspace.workspace import Workspace


class _Marked(Struct, frozen=True):
    rules: str  # a fingerprint of their text; a change to a rule starts afresh
    root: str  # of the working graph when it was last looked at
    turn_ids: frozenset[str]


_MARKED = CACHED_SHARES.below("ignored-turns").holding(_Marked)


def rule_files_for(workspace: Workspace, remote: Remote) -> list[Path]:
    """Return the ignore files for a sync. Rules that applied to one sync apply to all later ones, from any folder."""
    store = workspace.store
    own = [Path(remote.url)] if backends.is_local(remote.url) else []
    files = ignore.files_in([workspace.db.parent, Path(), *ignored_turns.rule_folders(store, "remote"), *own])
    ignored_turns.note_rule_folders(store, "remote", files)
    return files


def source_turns_in(snapshot: Snapshot, rule_files: Sequence[Path]) -> frozenset[str]:
    """The ids of the turns that the snapshot's ignored nodes came from."""
    nodes = _ignored(rule_files, snapshot.lines_with(NODES, ignored_turns.CITES_TURNS))
    sources = provenance.SourceTurns(nodes)
    turns = (turn for line in (snapshot.lines(TURNS) if nodes else ()) for turn in visible_records(TURNS, line))
    return frozenset(turn.record for turn in turns if sources.include(turn))


def mark_source_turns(store: Store, working: Snapshot, rule_files: Sequence[Path]) -> frozenset[str]:
    """Fast path for `source_turns_in` on the working graph: a turn is marked once, so only changes are read."""
    key = canonical.fingerprint(list(map(bytes, rule_files)))
    rules = canonical.fingerprint([path.read_bytes() for path in rule_files])
    with store.reading():
        earlier = _MARKED.get(store, key)
        if earlier is None or earlier.rules != rules or store.objects.missing([earlier.root]):
            turn_ids = source_turns_in(working, rule_files)
        elif earlier.root == working.root:
            return earlier.turn_ids
        else:
            turn_ids = earlier.turn_ids | _since(store, earlier.root, working, rule_files)
    with store.writing():
        if is_working_graph(store, working):  # a purge may have run meanwhile
            marked = _Marked(rules, commits.put_tree(store, working), turn_ids)
            _MARKED.set(store, key, marked)
    return turn_ids


def _since(store: Store, root: str, working: Snapshot, rule_files: Sequence[Path]) -> set[str]:
    """The sources of the nodes that have changed, and of those in conversations that have gone on."""
    changed = changes.between(commits.snapshot_of(store, Commit(tree=root)), working)
    sessions = {turn.row()["session_id"] for _, new in changed[TURNS].values() for turn in visible_records(TURNS, new)}
    beside = {id for session in sessions - {""} for id in store.listing.node_ids(Scope(session_id=session))}
    held = store.graph.lines(NODES, beside) | (store.graph.conversation_lines(NODES, "") if "" in sessions else {})
    nodes = _ignored(rule_files, [*held.values(), *(new for _, new in changed[NODES].values() if new)])
    cited = provenance.SourceTurns(nodes).turn_ids
    return cited | {turn.record for turn in citations.source_turns(store, nodes)}


def _ignored(rule_files: Sequence[Path], node_lines: Iterable[bytes]) -> list[VisibleRecord]:
    ignores = ignore.load(rule_files)
    shown = (record for line in node_lines for record in visible_records(NODES, line) if record.kind == NODES)
    return [node for node in shown if ignores and ignores(*ignored_turns.path_of(node))]
