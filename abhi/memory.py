"""The public Python API: one typed function for each verb. `docs/python.md` is its guide.

>>> from abhi import memory
>>> with memory.Workspace("memory.db") as workspace:
...     memory.add(workspace, "We use PostgreSQL.", node_type="decision")
...     memory.commit(workspace, "Choose a database", output="team.abhi")
"""

from abhi.conflicts import Conflict
from abhi.errors import DamagedError, NotFoundError, WaggleError
from abhi.model.graph import Edge, Node
from abhi.verbs.checking import Checked, fsck
from abhi.verbs.commits import Committed, commit
from abhi.verbs.merges import Merged, convert, merge
from abhi.verbs.nodes import add, edit, link, remove
from abhi.verbs.outputs import Export, Written
from abhi.verbs.pulls import Pulled, pull
from abhi.verbs.reading import Compared, Found, NodeShown, diff, grep, query, show_node
from abhi.verbs.resolving import Resolution, list_conflicts, resolve
from abhi.verbs.restoring import Restored, restore
from abhi.verbs.showing import Shown, show
from abhi.verbs.statistics import Stats, stats
from abhi.verbs.workspace import Workspace

__all__ = [
    "Checked",
    "Committed",
    "Compared",
    "Conflict",
    "DamagedError",
    "Edge",
    "Export",
    "Found",
    "Merged",
    "Node",
    "NodeShown",
    "NotFoundError",
    "Pulled",
    "Resolution",
    "Restored",
    "Shown",
    "Stats",
    "WaggleError",
    "Workspace",
    "Written",
    "add",
    "commit",
    "convert",
    "diff",
    "edit",
    "fsck",
    "grep",
    "link",
    "list_conflicts",
    "merge",
    "pull",
    "query",
    "remove",
    "resolve",
    "restore",
    "show",
    "show_node",
    "stats",
]
