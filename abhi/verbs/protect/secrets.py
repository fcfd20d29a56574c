"""secrets: list the credentials in memory, and allow or forbid them in exports."""

from abhi.errors import NotFoundError
from abhi.sharing.secret_scan import ANYWHERE, Secret, find, record_allowances, with_allowances
from abhi.workspace.workspace import Workspace


def list_secrets(workspace: Workspace) -> list[Secret]:
    """The credentials in the working graph."""
    from abhi.history import commits

    return find(commits.working(workspace.store), workspace.store)


def allow_secrets(workspace: Workspace, record_id: str, *, allowed: bool = True) -> list[Secret]:
    """Let the secrets in one record leave this machine from now on, or take that back."""
    found = [secret for secret in list_secrets(workspace) if record_id and secret.record_id.startswith(record_id)]
    if len({secret.record_id for secret in found}) != 1:
        raise NotFoundError(f"{record_id!r} does not name one record with a secret", "`waggle secrets` lists them")
    record_allowances(workspace.store, found, ANYWHERE if allowed else None)
    return with_allowances(found, workspace.store, encrypted=False)
