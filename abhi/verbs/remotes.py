"""Making, joining, listing and leaving remotes."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from msgspec.structs import replace

from abhi import times
from abhi.errors import WaggleError
from abhi.history import refs
from abhi.remote import places, registry, wire
from abhi.remote.connecting import connected, retrying
from abhi.remote.link import Progress, already_there, check_fingerprint
from abhi.remote.registry import DEFAULT_NAME, Remote
from abhi.snapshot.summary import View
from abhi.verbs.remote_audience import ForOthers, set_audience, settled, with_audience
from abhi.verbs.sharing import narrowed
from abhi.verbs.syncing import Synced, pull_remote
from abhi.verbs.workspace import Workspace

if TYPE_CHECKING:
    from abhi.crypto.identity import PublicKey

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
    for_others: ForOthers = None,
) -> Remote:
    """Make an empty remote and its key.

    The workspace's passphrase opens it. With `recipients`, they and this machine's identities do instead.
    By default it is for other people if a recipient is not this machine's. They get only the view's project.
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
    remote = with_audience(keys, replace(remote, view=view), audience.recipients if audience else (), for_others)
    bounds = replace(view, for_others=bool(remote.for_others))  # so that the machines that join it know
    if remote.for_others:
        remote = replace(remote, chosen_projects=(view.project,) if view.project else ())
    check_vacant()  # again, since a prompt may have been open for long
    if remote.kind == "file":
        with single_file.turn_at(path):
            check_vacant()
            single_file.create(path, bounds, audience)
    else:
        remote = replace(remote, id=charter.new_id())
        charter.write(place, charter.Charter(charter.FORMAT, remote.id, bounds), audience)
    remote = replace(remote, bounds=bounds, encrypted=encrypt)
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
    for_others: ForOthers = None,
) -> Remote:
    """Join a remote that exists, and keep its key, which must have the `fingerprint` if one is given.

    `view` narrows what this machine sends to it, and its project also what is pulled. By default the remote is for
    other people if it is a server, was made for them, or has a reader that is not this machine.
    """
    remote = _join(workspace, _described(workspace, url, name, endpoint), view, api_key, fingerprint, for_others)
    if not remote.for_others:
        return remote
    with connected(workspace.store, workspace.keys, remote) as link:
        return settled(workspace, remote, retrying(link.fetch))


def _join(
    workspace: Workspace, remote: Remote, view: View, api_key: str, fingerprint: str, for_others: ForOthers
) -> Remote:
    view, readers = _checked(view), frozenset["PublicKey"]()
    if remote.kind == "server":
        check_fingerprint(remote.url, b"", fingerprint)
        hello, key = _greeted(remote.url, api_key), api_key.encode()
        remote = replace(remote, id=hello.tenant, projects=hello.projects, bounds=_bounds(hello.projects, view))
    else:
        remote, key, readers = _opened(workspace, remote, fingerprint)
    bounds = remote.bounds
    for field in ("project", "agent_id", "session_id"):
        held, chosen = getattr(bounds, field), getattr(view, field)
        if held and chosen and held != chosen:
            raise WaggleError(f"{remote.url} holds only the {field} {held}, not {chosen}", "leave that option out")
    view = replace(narrowed(bounds, view), for_others=False)
    remote = replace(remote, view=view, encrypted=bool(key) and remote.kind != "server")
    remote = with_audience(workspace.keys, remote, readers, for_others)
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
    for_others: ForOthers = None,
    progress: Progress | None = None,
) -> Synced:
    """Join a remote and pull it. What is here already stays.

    Running it again takes up a clone that broke off, gives a server's remote a new `api_key` of the same reach, or
    accepts the changed key that has this `fingerprint`.
    """
    known = registry.all_remotes(workspace.store).get(name)
    same = known and (known.url, known.endpoint) == (places.normalised(url), endpoint)
    if not (known and same and narrowed(known.view, _checked(view)) == known.view):
        _join(workspace, _described(workspace, url, name, endpoint), view, api_key, fingerprint, for_others)
        return pull_remote(workspace, name, progress=progress)
    if known.kind == "server" and api_key:
        _check_successor(known, _greeted(known.url, api_key))
        registry.switch_key(workspace.store, known, api_key.encode())
    elif known.encrypted and fingerprint:
        rekeyed, key, _ = _opened(workspace, known, fingerprint)
        registry.switch_key(workspace.store, rekeyed, key)
    if isinstance(for_others, bool):
        set_audience(workspace, name, for_others=for_others)
    return pull_remote(workspace, name, progress=progress)


def list_remotes(workspace: Workspace) -> list[Remote]:
    """The remotes that this machine has made or joined."""
    return list(registry.all_remotes(workspace.store).values()) if workspace.has_store else []


def remove_remote(workspace: Workspace, name: str) -> Remote:
    """Forget a remote and its key. Neither it nor this memory changes."""
    remote = registry.find(workspace.store, name)
    registry.remove(workspace.store, remote)
    return remote


def _opened(workspace: Workspace, remote: Remote, fingerprint: str) -> "tuple[Remote, bytes, frozenset[PublicKey]]":
    """Open a file, folder or bucket with a passphrase or identity. Return it as it is, with its key and readers."""
    from abhi.remote import charter, single_file

    if remote.kind == "file":
        source = single_file.read_source(Path(remote.url), workspace.keys)
        key, readers = (source.audience.file_key, source.audience.recipients) if source.audience else (b"", frozenset())
        check_fingerprint(remote.url, key, fingerprint)
        return replace(remote, bounds=source.view), key, readers
    place = places.open_place(remote.url, remote.endpoint)
    stated, key = retrying(lambda: charter.read(place, remote.url, workspace.keys, fingerprint=fingerprint))
    remote = replace(remote, id=stated.id, earlier_ids=tuple(sorted(stated.replaces)), bounds=stated.view)
    return remote, key, retrying(lambda: charter.readers(place, stated.id, key))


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
