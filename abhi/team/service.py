"""What a server process shares among its calls: open connections, and one embedding model."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

from abhi.errors import WaggleError
from abhi.store.engine import Engine, UnavailableError
from abhi.store.setting_keys import PROJECTLESS
from abhi.team.grants import ForbiddenError, Grant
from abhi.team.project_limits import with_current_names
from abhi.team.registry import open_registry
from abhi.team.restricted_store import as_granted
from abhi.workspace.projects.upgrade import mark_every_project_nodes
from abhi.workspace.reindex import judge_at_once
from abhi.workspace.workspace import Workspace

_IDLE_STORES = 32  # of all tenants together


class _CallerWorkspace(Workspace):
    """The workspace of one call to a server. It has no path, and no way to open another store."""

    opens_files = judges = False

    def __init__(self, own: Workspace, grant: Grant) -> None:
        self.tenant, self.recalling, self.model, self.keys = grant.tenant, own.recalling, own.model, own.keys
        self.author, self._store = grant.author, as_granted(own.store, grant)
        self.judge_for_caller = partial(judge_at_once, own)  # the caller reads only the verdicts that the key reaches

    def for_another_thread(self) -> Workspace:
        raise ForbiddenError("a call to a server has one connection")

    def close(self) -> None:
        """Do nothing: the service owns the connection."""


class Service:
    """A thread-safe pool of connections. Each is tested before use, so a database restart fails no call."""

    def __init__(self, template: Workspace) -> None:
        self._template, self.model = template, template.model
        self._lock = threading.Lock()
        self._workspaces: list[Workspace] = []  # idle, the longest so first
        self._registries: list[Engine] = []

    @contextmanager
    def registry(self) -> Iterator[Engine]:
        with self._lock:
            idle = self._registries.pop() if self._registries else None
        db = idle or open_registry(self._template)
        try:
            _twice(lambda: db.value("SELECT 1"))
            yield db
        finally:
            with self._lock:
                self._registries.append(db)

    @contextmanager
    def tenant(self, tenant_id: str) -> Iterator[Workspace]:
        """Lend a workspace with all of a tenant's memory, for the server's own work."""
        workspace = self._idle_workspace(tenant_id)
        try:
            if _twice(workspace.store.graph.was_ever_private):
                raise WaggleError(
                    f"the tenant {tenant_id} has held private memories, so it is not served",
                    "make a new tenant, and fill it with `waggle sync`, which leaves them out",
                )
            yield workspace
        finally:
            with self._lock:
                self._workspaces.append(workspace)
                if len(self._workspaces) > _IDLE_STORES:
                    self._workspaces.pop(0).close()

    @contextmanager
    def granted(self, grant: Grant) -> Iterator[Workspace]:
        """Lend a workspace that reaches only what the grant allows."""
        with self.tenant(grant.tenant) as own:
            if PROJECTLESS.all(own.store):  # a caller's own workspace may be unable to write
                mark_every_project_nodes(own.store)
            yield _CallerWorkspace(own, with_current_names(own.store, grant))

    def close(self) -> None:
        with self._lock:
            idle: list[Workspace | Engine] = [*self._workspaces, *self._registries]
            self._workspaces, self._registries = [], []
        for one in idle:
            one.close()

    def _idle_workspace(self, tenant_id: str) -> Workspace:
        with self._lock:
            for workspace in reversed(self._workspaces):
                if workspace.tenant == tenant_id:
                    self._workspaces.remove(workspace)
                    return workspace
        workspace = self._template.for_another_thread()
        workspace.tenant, workspace.serves_others = tenant_id, True
        return workspace


def _twice(probe: Callable[[], object]) -> object:
    """Run a probe, and again if it fails: an idle connection finds that it broke only on use, then reconnects."""
    try:
        return probe()
    except UnavailableError:
        return probe()
