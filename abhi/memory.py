"""The public Python API: one typed function for each verb. `docs/python.md` is its guide.

>>> from abhi import memory
>>> with memory.Workspace("memory.db") as workspace:
...     memory.add(workspace, "We use PostgreSQL.", node_type="decision")
...     memory.commit(workspace, "Choose a database", output="team.abhi")
"""

from abhi.conflicts import Conflict
from abhi.errors import DamagedError, NotFoundError, WaggleError
from abhi.model.graph import Edge, Node
from abhi.verbs.catching_up import Readiness, catch_up
from abhi.verbs.checking import Checked, fsck
from abhi.verbs.chronology import RecentChanges, Timeline, recent_changes, timeline
from abhi.verbs.clearing import Cleared, clear
from abhi.verbs.commits import Committed, commit
from abhi.verbs.contexts import Context, build_context, prime_context
from abhi.verbs.edge_quality import EdgeReport, edge_report
from abhi.verbs.export import Export, Written
from abhi.verbs.grouping import Canonicalized, Duplicates, Topics, canonicalize, duplicates, topics
from abhi.verbs.health import Health, doctor
from abhi.verbs.merges import Merged, convert, merge
from abhi.verbs.nodes import add, edit, link, remove
from abhi.verbs.observing import Observed, ReadyNode, decompose, observe
from abhi.verbs.pulls import Pulled, pull
from abhi.verbs.reading import Compared, Found, NodeShown, diff, grep, query, show_node
from abhi.verbs.remembering import Remembered, remember
from abhi.verbs.resolving import Resolution, list_conflicts, resolve
from abhi.verbs.restoring import Restored, restore
from abhi.verbs.searching import Recall, aggregate, search
from abhi.verbs.showing import Shown, show
from abhi.verbs.standing import Recalled, Where
from abhi.verbs.statistics import Stats, stats
from abhi.verbs.turns import NewTurn, Stored, store_turns
from abhi.verbs.walking import NodeHistory, Route, Tree, node_history, path, related, tree
from abhi.verbs.windows import Scopes, Window, WindowShown, close_window, list_windows, scopes, show_window
from abhi.verbs.workspace import Patience, Recalling, Workspace

__all__ = [
    "Canonicalized",
    "Checked",
    "Cleared",
    "Committed",
    "Compared",
    "Conflict",
    "Context",
    "DamagedError",
    "Duplicates",
    "Edge",
    "EdgeReport",
    "Export",
    "Found",
    "Health",
    "Merged",
    "NewTurn",
    "Node",
    "NodeHistory",
    "NodeShown",
    "NotFoundError",
    "Observed",
    "Patience",
    "Pulled",
    "Readiness",
    "ReadyNode",
    "Recall",
    "Recalled",
    "Recalling",
    "RecentChanges",
    "Remembered",
    "Resolution",
    "Restored",
    "Route",
    "Scopes",
    "Shown",
    "Stats",
    "Stored",
    "Timeline",
    "Topics",
    "Tree",
    "WaggleError",
    "Where",
    "Window",
    "WindowShown",
    "Workspace",
    "Written",
    "add",
    "aggregate",
    "build_context",
    "canonicalize",
    "catch_up",
    "clear",
    "close_window",
    "commit",
    "convert",
    "decompose",
    "diff",
    "doctor",
    "duplicates",
    "edge_report",
    "edit",
    "fsck",
    "grep",
    "link",
    "list_conflicts",
    "list_windows",
    "merge",
    "node_history",
    "observe",
    "path",
    "prime_context",
    "pull",
    "query",
    "recent_changes",
    "related",
    "remember",
    "remove",
    "resolve",
    "restore",
    "scopes",
    "search",
    "show",
    "show_node",
    "show_window",
    "stats",
    "store_turns",
    "timeline",
    "topics",
    "tree",
]
