"""The public Python API: one typed function for each verb. `docs/python.md` is its guide.

>>> from abhi import memory
>>> with memory.Workspace("memory.db") as workspace:
...     memory.add(workspace, "We use PostgreSQL.", node_type="decision")
...     memory.commit(workspace, "Choose a database", output="team.abhi")
"""

from abhi.conflicts import Conflict
from abhi.crypto.keys import Keys
from abhi.errors import DamagedError, NotFoundError, WaggleError
from abhi.model.graph import Edge, Node
from abhi.remote.registry import Remote
from abhi.snapshot.summary import Commit, View
from abhi.verbs.branches import (
    Named,
    Switched,
    branch,
    delete_branch,
    delete_tag,
    list_branches,
    list_tags,
    switch,
    tag,
)
from abhi.verbs.bundles import Selection, export_bundle
from abhi.verbs.catching_up import Readiness, catch_up
from abhi.verbs.checking import Checked, Demands, fsck
from abhi.verbs.checkpoints import checkpoint
from abhi.verbs.chronology import RecentChanges, Timeline, recent_changes, timeline
from abhi.verbs.clearing import Cleared, clear
from abhi.verbs.commits import Committed, commit
from abhi.verbs.contexts import Context, build_context, prime_context
from abhi.verbs.edge_quality import EdgeReport, edge_report
from abhi.verbs.export import Export, Written
from abhi.verbs.graphml import export_graphml
from abhi.verbs.grouping import Canonicalized, Duplicates, Topics, canonicalize, duplicates, topics
from abhi.verbs.handoffs import ingest_handoff
from abhi.verbs.health import Health, doctor
from abhi.verbs.identities import export_key, import_key, list_keys, new_key, trust_key
from abhi.verbs.importing import import_paths
from abhi.verbs.listing import list_records
from abhi.verbs.logs import Blame, Entry, Status, blame, log, status
from abhi.verbs.merges import Merged, convert, merge
from abhi.verbs.nodes import add, edit, link, remove
from abhi.verbs.observing import Observed, ReadyNode, decompose, observe
from abhi.verbs.pulls import Pulled, pull
from abhi.verbs.purging import Collected, Purged, gc, purge
from abhi.verbs.reading import Compared, Found, NodeShown, diff, grep, query, show_node
from abhi.verbs.remembering import Remembered, remember
from abhi.verbs.remotes import add_recipients, add_remote, clone, init_remote, list_remotes, remove_remote
from abhi.verbs.resolving import Resolution, list_conflicts, resolve
from abhi.verbs.restoring import Restored, restore
from abhi.verbs.salvaging import Salvaged, salvage
from abhi.verbs.searching import Recall, aggregate, search
from abhi.verbs.secrets import Secret, allow_secrets, list_secrets
from abhi.verbs.showing import Shown, show
from abhi.verbs.standing import Recalled, Where
from abhi.verbs.statistics import Stats, stats
from abhi.verbs.syncing import Received, Sending, Sent, Synced, prune_remote, pull_remote, push, sync
from abhi.verbs.turns import NewTurn, Stored, store_turns
from abhi.verbs.undoing import Reverted, Undone, list_operations, redo, revert, undo
from abhi.verbs.vault_export import export_vault
from abhi.verbs.vault_import import import_vault
from abhi.verbs.walking import NodeHistory, Route, Tree, node_history, path, related, tree
from abhi.verbs.windows import Scopes, Window, WindowShown, close_window, list_windows, scopes, show_window
from abhi.verbs.workspace import Patience, Recalling, Workspace

__all__ = [
    "Blame",
    "Canonicalized",
    "Checked",
    "Cleared",
    "Collected",
    "Commit",
    "Committed",
    "Compared",
    "Conflict",
    "Context",
    "DamagedError",
    "Demands",
    "Duplicates",
    "Edge",
    "EdgeReport",
    "Entry",
    "Export",
    "Found",
    "Health",
    "Keys",
    "Merged",
    "Named",
    "NewTurn",
    "Node",
    "NodeHistory",
    "NodeShown",
    "NotFoundError",
    "Observed",
    "Patience",
    "Pulled",
    "Purged",
    "Readiness",
    "ReadyNode",
    "Recall",
    "Recalled",
    "Recalling",
    "Received",
    "RecentChanges",
    "Remembered",
    "Remote",
    "Resolution",
    "Restored",
    "Reverted",
    "Route",
    "Salvaged",
    "Scopes",
    "Secret",
    "Selection",
    "Sending",
    "Sent",
    "Shown",
    "Stats",
    "Status",
    "Stored",
    "Switched",
    "Synced",
    "Timeline",
    "Topics",
    "Tree",
    "Undone",
    "View",
    "WaggleError",
    "Where",
    "Window",
    "WindowShown",
    "Workspace",
    "Written",
    "add",
    "add_recipients",
    "add_remote",
    "aggregate",
    "allow_secrets",
    "blame",
    "branch",
    "build_context",
    "canonicalize",
    "catch_up",
    "checkpoint",
    "clear",
    "clone",
    "close_window",
    "commit",
    "convert",
    "decompose",
    "delete_branch",
    "delete_tag",
    "diff",
    "doctor",
    "duplicates",
    "edge_report",
    "edit",
    "export_bundle",
    "export_graphml",
    "export_key",
    "export_vault",
    "fsck",
    "gc",
    "grep",
    "import_key",
    "import_paths",
    "import_vault",
    "ingest_handoff",
    "init_remote",
    "link",
    "list_branches",
    "list_conflicts",
    "list_keys",
    "list_operations",
    "list_records",
    "list_remotes",
    "list_secrets",
    "list_tags",
    "list_windows",
    "log",
    "merge",
    "new_key",
    "node_history",
    "observe",
    "path",
    "prime_context",
    "prune_remote",
    "pull",
    "pull_remote",
    "purge",
    "push",
    "query",
    "recent_changes",
    "redo",
    "related",
    "remember",
    "remove",
    "remove_remote",
    "resolve",
    "restore",
    "revert",
    "salvage",
    "scopes",
    "search",
    "show",
    "show_node",
    "show_window",
    "stats",
    "status",
    "store_turns",
    "switch",
    "sync",
    "tag",
    "timeline",
    "topics",
    "tree",
    "trust_key",
    "undo",
]
