"""The ignore guard: an ignored node's source turns are never shared, even after the node is changed or deleted."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Literal
from urllib.parse import quote, unquote

from abhi.errors import WaggleError
from abhi.history import citations
from abhi.model import provenance
from abhi.model.kinds import NODES
from abhi.model.visible import VisibleRecord, visible_records
from abhi.snapshot.changes import Change, Changes
from abhi.store.project_records import projects_in
from abhi.store.protocol import Store
from abhi.store.setting_keys import EXPORT_RULE_FOLDERS, IGNORED_TURNS, REMOTE_RULE_FOLDERS
from abhi.views import ignore

CITES_TURNS = (b'"session_id":', b'"evidence_records":')  # one is in the line of every node that came from a turn

Use = Literal["remote", "export"]
_RULE_FOLDERS = {"remote": REMOTE_RULE_FOLDERS, "export": EXPORT_RULE_FOLDERS}


def rule_folders(store: Store, use: Use) -> list[Path]:
    """Return the folders whose .abhiignore has been applied to an earlier sync, or to an earlier export."""
    noted = _RULE_FOLDERS[use].get(store) or []
    return [Path(os.fsdecode(folder)) for folder in noted]


def note_rule_folders(store: Store, use: Use, rule_files: Iterable[Path]) -> None:
    if new := {path.parent for path in rule_files} - {*rule_folders(store, use)}:
        with store.writing():
            folders = sorted(map(bytes, {*rule_folders(store, use), *new}))
            _RULE_FOLDERS[use].set(store, folders)


def ignored_among(store: Store, nodes: list[VisibleRecord]) -> list[VisibleRecord]:
    """The nodes that any rule known to this machine ignores. Rules that cannot be read may ignore any node."""
    if not nodes or store.rules_folder is None:
        return []
    noted = [*rule_folders(store, "remote"), *rule_folders(store, "export")]
    try:
        ignores = ignore.load(ignore.files_in([store.rules_folder, Path(), *noted]), lambda: projects_in(store))
    except (WaggleError, OSError):
        return nodes
    return [node for node in nodes if ignores and ignores(*path_of(node))]


def path_of(node: VisibleRecord) -> tuple[str, str, str]:
    """Return the project, type and label that ignore rules match a node by."""
    return node.fields.get("project", ""), node.fields.get("node_type", ""), node.fields.get("label", "")


def departing(store: Store, changes: Changes) -> list[VisibleRecord]:
    """The ignored nodes, as they were, that these changes delete, rename, move or reword."""
    if store.rules_folder is None:
        return []
    return ignored_among(store, [node for change in changes.get(NODES, {}).values() for node in _departing(change)])


def _departing(change: Change) -> list[VisibleRecord]:
    if change.old is None or not any(field in change.old for field in CITES_TURNS):
        return []

    def stays(old: VisibleRecord, new: VisibleRecord) -> bool:
        was, now = provenance.origin_of(old.fields), provenance.origin_of(new.fields)
        return path_of(old) == path_of(new) and was.turn_ids <= now.turn_ids and was.quotes <= now.quotes

    before, after = ([record for record in visible_records(NODES, line) if record.kind == NODES] for line in change)
    return [old for old in before if not any(stays(old, new) for new in after)]


def mark_sources(store: Store, nodes: list[VisibleRecord]) -> None:
    """Record the source turns of these ignored nodes, so that exports go on excluding them."""
    for turn in citations.source_turns(store, nodes) if nodes else ():
        IGNORED_TURNS.set(store, quote(turn.record), "")


def marked(store: Store) -> frozenset[str]:
    """The ids of the turns that an ignored node came from before it changed or went."""
    return frozenset(map(unquote, IGNORED_TURNS.all(store)))
