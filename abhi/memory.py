"""The public Python API: the verbs, as typed functions. `docs/python.md` is its guide.

Each name here is a promise, and `tools/python_reference.py` lists it in `docs/python-reference.md`.

>>> from abhi import memory
>>> with memory.Workspace("memory.db") as workspace:
...     memory.add(workspace, "We use PostgreSQL.", node_type="decision")
...     memory.commit(workspace, "Choose a database", output="team.abhi")
"""

from abhi.crypto.credentials import LockedError
from abhi.crypto.keys import Keys
from abhi.errors import DamagedError, NotFoundError, WaggleError
from abhi.snapshot.summary import View
from abhi.verbs.backups import backup, restore_backup
from abhi.verbs.branches import (
    branch,
    delete_branch,
    delete_tag,
    list_branches,
    list_tags,
    switch,
    tag,
)
from abhi.verbs.checking import Demands, fsck
from abhi.verbs.chronology import recent_changes
from abhi.verbs.clearing import clear
from abhi.verbs.collecting import gc
from abhi.verbs.commits import commit
from abhi.verbs.contexts import build_context, prime_context
from abhi.verbs.export import Export
from abhi.verbs.file_readers import accept_readers, add_readers, change_passphrase, list_readers, remove_readers
from abhi.verbs.importing import import_paths
from abhi.verbs.logs import blame, log, status
from abhi.verbs.merges import convert, merge
from abhi.verbs.neighbours import related
from abhi.verbs.node_lists import list_nodes
from abhi.verbs.nodes import add, edit, link, remove
from abhi.verbs.observing import ReadyNode, observe
from abhi.verbs.projects.identify import project_of
from abhi.verbs.projects.manage import list_projects, merge_projects, rename_project
from abhi.verbs.pulls import pull
from abhi.verbs.purging import purge
from abhi.verbs.reading import diff, grep, show_node
from abhi.verbs.reextracting import review_again
from abhi.verbs.remembering import remember
from abhi.verbs.remotes import clone, init_remote, list_remotes, remove_remote
from abhi.verbs.resolving import list_conflicts, resolve
from abhi.verbs.restoring import restore
from abhi.verbs.reviewing import accept, reject, review_queue
from abhi.verbs.searching import aggregate, search
from abhi.verbs.secrets import SecretsError
from abhi.verbs.sending import Sending
from abhi.verbs.showing import show
from abhi.verbs.standing import Where
from abhi.verbs.statistics import stats
from abhi.verbs.syncing import pull_remote, push, sync
from abhi.verbs.trusting import UntrustedError
from abhi.verbs.turns import NewTurn, store_turns
from abhi.verbs.undoing import redo, revert, undo
from abhi.verbs.visible_records import list_records
from abhi.verbs.workspace import Recalling, Workspace

__all__ = [
    "DamagedError",
    "Demands",
    "Export",
    "Keys",
    "LockedError",
    "NewTurn",
    "NotFoundError",
    "ReadyNode",
    "Recalling",
    "SecretsError",
    "Sending",
    "UntrustedError",
    "View",
    "WaggleError",
    "Where",
    "Workspace",
    "accept",
    "accept_readers",
    "add",
    "add_readers",
    "aggregate",
    "backup",
    "blame",
    "branch",
    "build_context",
    "change_passphrase",
    "clear",
    "clone",
    "commit",
    "convert",
    "delete_branch",
    "delete_tag",
    "diff",
    "edit",
    "fsck",
    "gc",
    "grep",
    "import_paths",
    "init_remote",
    "link",
    "list_branches",
    "list_conflicts",
    "list_nodes",
    "list_projects",
    "list_readers",
    "list_records",
    "list_remotes",
    "list_tags",
    "log",
    "merge",
    "merge_projects",
    "observe",
    "prime_context",
    "project_of",
    "pull",
    "pull_remote",
    "purge",
    "push",
    "recent_changes",
    "redo",
    "reject",
    "related",
    "remember",
    "remove",
    "remove_readers",
    "remove_remote",
    "rename_project",
    "resolve",
    "restore",
    "restore_backup",
    "revert",
    "review_again",
    "review_queue",
    "search",
    "show",
    "show_node",
    "stats",
    "status",
    "store_turns",
    "switch",
    "sync",
    "tag",
    "undo",
]
