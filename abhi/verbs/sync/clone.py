"""clone: join a remote and pull it."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from abhi.errors import WaggleError
from abhi.remote import backends, registry, wire
from abhi.remote.protocol import Progress
from abhi.remote.registry import DEFAULT_NAME, Remote
from abhi.sharing.filter import narrowed
from abhi.sharing.remote_audience import ForOthers, set_audience
from abhi.snapshot.summary import View
from abhi.verbs.sync.pull_remote import pull_remote
from abhi.verbs.sync.remote import EVERYTHING, checked_view, describe_remote, greet_server, join_remote, open_remote
from abhi.verbs.sync.steps import Synced
from abhi.workspace.workspace import Workspace

if TYPE_CHECKING:
    pass


def clone(
    workspace: Workspace,
    url: str,
    name: str = DEFAULT_NAME,
    *,
    view: View = EVERYTHING,
    endpoint: str = "",
    api_key: str = "",
    fingerprint: str = "",
    for_others: ForOthers = None,
    progress: Progress | None = None,
) -> Synced:
    """Join a remote and pull it. What is here already stays.

    Running it again takes up a clone that broke off, gives a server's remote a new `api_key` of the same reach, or
    accepts the changed key that has this `fingerprint`.
    """
    known = registry.all_remotes(workspace.store).get(name)
    same = known and (known.url, known.endpoint) == (backends.normalised(url), endpoint)
    if not (known and same and narrowed(known.view, checked_view(view)) == known.view):
        join_remote(workspace, describe_remote(workspace, url, name, endpoint), view, api_key, fingerprint, for_others)
        return pull_remote(workspace, name, progress=progress)
    if known.kind == "server" and api_key:
        _check_successor(known, greet_server(known.url, api_key))
        registry.switch_key(workspace.store, known, api_key.encode())
    elif known.encrypted and fingerprint:
        rekeyed, key, _ = open_remote(workspace, known, fingerprint)
        registry.switch_key(workspace.store, rekeyed, key)
    if isinstance(for_others, bool):
        set_audience(workspace, name, for_others=for_others)
    return pull_remote(workspace, name, progress=progress)


def _check_successor(remote: Remote, hello: wire.Hello) -> None:
    """Refuse a new API key for another tenant or other projects: the next sync would send records to new readers."""
    if (hello.tenant, set(hello.projects)) != (remote.id, set(remote.projects)):
        raise WaggleError(
            f"this key reaches {_reach(hello.tenant, hello.projects)}, "
            f"and {remote.name} was joined for {_reach(remote.id, remote.projects)}",
            f"to send this memory there, run `waggle remote remove {remote.name}` and clone again; "
            "to keep the two apart, clone with another --db",
        )


def _reach(tenant: str, projects: Sequence[str]) -> str:
    return f"{', '.join(projects) or 'every project'} of the tenant {tenant}"
