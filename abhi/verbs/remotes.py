"""Making, joining, listing and leaving remotes."""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from msgspec.structs import replace

from abhi import times
from abhi.errors import WaggleError
from abhi.history import refs
from abhi.remote import places, registry, wire
from abhi.remote.connecting import retrying
from abhi.remote.link import Progress, already_there, check_fingerprint
from abhi.remote.registry import DEFAULT_NAME, Remote
from abhi.snapshot.summary import View
from abhi.verbs.sharing import narrowed
from abhi.verbs.syncing import Synced, pull_remote
from abhi.verbs.workspace import Workspace

EVERYTHING = View()


def init_remote(
    workspace: Workspace,
    url: str,
    name: str = DEFAULT_NAME,
    *,
    view: View = EVERYTHING,
    encrypt: bool = True,
    recipients: Sequence[str] = (),
    endpoint: str = "",
) -> Remote:
    """Make an empty remote and its key.

    The workspace's passphrase opens it. With `recipients`, they and this machine's identities do instead.
    """
    from abhi.crypto.audience import new_audience
    from abhi.remote import charter, single_file
    from abhi.verbs.encrypting import new_passphrase

    remote = _described(workspace, url, name, endpoint)
    if remote.kind == "server":
        raise WaggleError("a server is not made from here", f"join it with `waggle clone {remote.url}`")
    view, path, keys = _checked(view), Path(remote.url), workspace.keys
    if recipients and not encrypt:
        raise WaggleError("--no-encrypt does not go with --recipient")
    if not places.is_bucket(remote.url) and not path.parent.is_dir():
        raise WaggleError(f"there is no folder {path.parent}", "check that its drive is mounted, or create it")
    place = places.open_place(remote.url, endpoint)

    def check_vacant() -> None:
        if path.exists() if remote.kind == "file" else retrying(lambda: charter.key_files(place)):
            raise already_there(remote.url)

    check_vacant()
    audience = None
    if recipients:
        own = (identity.public for identity in keys.ring.identities())
        audience = new_audience(keys.passphrase, [*map(keys.ring.public_key, recipients), *own])
    elif encrypt:
        audience = new_audience(new_passphrase(keys))
    check_vacant()  # again, since a prompt may have been open for long
    if remote.kind == "file":
        with single_file.turn_at(path):
            check_vacant()
            single_file.create(path, view, audience)
    else:
        remote = replace(remote, id=charter.new_id())
        charter.write(place, charter.Charter(charter.FORMAT, remote.id, view), audience)
    remote = replace(remote, bounds=view, view=view, encrypted=encrypt)
    registry.add(workspace.store, remote, audience.file_key if audience else b"")
    return remote


def add_remote(
    workspace: Workspace,
    url: str,
    name: str = DEFAULT_NAME,
    *,
    view: View = EVERYTHING,
    endpoint: str = "",
    api_key: str = "",
    fingerprint: str = "",
) -> Remote:
    """Join a remote that exists, and keep its key, which must have the `fingerprint` if one is given.

    `view` narrows what this machine sends to it.
    """
    remote, view = _described(workspace, url, name, endpoint), _checked(view)
    if remote.kind == "server":
        check_fingerprint(remote.url, b"", fingerprint)
        hello, key = _greeted(remote.url, api_key), api_key.encode()
        remote, bounds = replace(remote, id=hello.tenant, projects=hello.projects), _bounds(hello.projects, view)
    else:
        remote, bounds, key = _opened(workspace, remote, fingerprint)
    for field in ("project", "agent_id", "session_id"):
        held, chosen = getattr(bounds, field), getattr(view, field)
        if held and chosen and held != chosen:
            raise WaggleError(f"{remote.url} holds only the {field} {held}, not {chosen}", "leave that option out")
    remote = replace(
        remote, bounds=bounds, view=narrowed(bounds, view), encrypted=bool(key) and remote.kind != "server"
    )
    registry.add(workspace.store, remote, key)
    return remote


def clone(
    workspace: Workspace,
    url: str,
    name: str = DEFAULT_NAME,
    *,
    view: View = EVERYTHING,
    endpoint: str = "",
    api_key: str = "",
    fingerprint: str = "",
    progress: Progress | None = None,
) -> Synced:
    """Join a remote and pull it. What is here already stays.

    Running it again takes up a clone that broke off, gives a server's remote a new `api_key` of the same reach, or
    accepts the changed key that has this `fingerprint`.
    """
    known = registry.all_remotes(workspace.store).get(name)
    same = known and (known.url, known.endpoint) == (places.normalised(url), endpoint)
    if not (known and same and narrowed(known.view, _checked(view)) == known.view):
        add_remote(workspace, url, name, view=view, endpoint=endpoint, api_key=api_key, fingerprint=fingerprint)
    elif known.kind == "server" and api_key:
        _check_successor(known, _greeted(known.url, api_key))
        registry.switch_key(workspace.store, known, api_key.encode())
    elif known.encrypted and fingerprint:
        rekeyed, _, key = _opened(workspace, known, fingerprint)
        registry.switch_key(workspace.store, rekeyed, key)
    return pull_remote(workspace, name, progress=progress)


def list_remotes(workspace: Workspace) -> list[Remote]:
    """The remotes that this machine has made or joined."""
    return list(registry.all_remotes(workspace.store).values()) if workspace.has_store else []


def remove_remote(workspace: Workspace, name: str) -> Remote:
    """Forget a remote and its key. Neither it nor this memory changes."""
    remote = registry.find(workspace.store, name)
    registry.remove(workspace.store, remote)
    return remote


def _opened(workspace: Workspace, remote: Remote, fingerprint: str) -> tuple[Remote, View, bytes]:
    """Open a file, folder or bucket with a passphrase or identity. Return the remote with its ids, its view and key."""
    from abhi.remote import charter, single_file

    if remote.kind == "file":
        view, key = single_file.view_and_key(Path(remote.url), workspace.keys)
        check_fingerprint(remote.url, key, fingerprint)
        return remote, view, key
    place = places.open_place(remote.url, remote.endpoint)
    stated, key = retrying(lambda: charter.read(place, remote.url, workspace.keys, fingerprint=fingerprint))
    return replace(remote, id=stated.id, earlier_ids=tuple(sorted(stated.replaces))), stated.view, key


def _greeted(url: str, api_key: str) -> wire.Hello:
    from abhi.remote.server import greet

    return greet(url, api_key)


def _check_successor(remote: Remote, hello: wire.Hello) -> None:
    """A key that reaches elsewhere would have the next sync send records to people who were never meant to get them."""
    if (hello.tenant, set(hello.projects)) != (remote.id, set(remote.projects)):
        raise WaggleError(
            f"this key reaches {_reach(hello.tenant, hello.projects)}, "
            f"and {remote.name} was joined for {_reach(remote.id, remote.projects)}",
            f"to send this memory there, run `waggle remote remove {remote.name}` and clone again; "
            "to keep the two apart, clone with another --db",
        )


def _reach(tenant: str, projects: Sequence[str]) -> str:
    return f"{', '.join(projects) or 'every project'} of the tenant {tenant}"


def _bounds(projects: Sequence[str], view: View) -> View:
    """The view that a key for these projects limits this machine to."""
    if projects and view.project and view.project not in projects:
        raise WaggleError(f"this key reaches only {', '.join(projects)}, not {view.project}", "leave that option out")
    return View(project=projects[0]) if len(projects) == 1 else EVERYTHING


def _described(workspace: Workspace, url: str, name: str, endpoint: str) -> Remote:
    url = places.normalised(url)
    if endpoint and not url.startswith("s3://"):
        raise WaggleError("only an s3:// remote takes an endpoint")
    is_file = not places.is_bucket(url) and url.lower().endswith(".abhi") and not Path(url).is_dir()
    kind: Literal["file", "objects", "server"] = "server" if places.is_server(url) else "file" if is_file else "objects"
    registry.check_unused(workspace.store, name)
    return Remote(name=name, url=url, kind=kind, endpoint=endpoint, branch=refs.current_branch(workspace.store))


def _checked(view: View) -> View:
    return replace(view, since=times.parse(view.since)) if view.since else view
