"""Making, joining, listing and leaving remotes."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from msgspec.structs import replace

from abhi import times
from abhi.errors import WaggleError
from abhi.history import refs
from abhi.remote import backends, registry, wire
from abhi.remote.connect import connected
from abhi.remote.protocol import already_there, check_fingerprint, retrying
from abhi.remote.registry import DEFAULT_NAME, Remote
from abhi.sharing.filter import narrowed
from abhi.sharing.remote_audience import ForOthers, update_audience, with_audience
from abhi.snapshot.summary import View
from abhi.workspace import delayed_handoffs
from abhi.workspace.workspace import Workspace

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
    from abhi.remote import file_remote, key_file
    from abhi.sharing.recipients import new_passphrase

    remote = describe_remote(workspace, url, name, endpoint)
    if remote.kind == "server":
        raise WaggleError("a server is not made from here", f"join it with `waggle clone {remote.url}`")
    view, path, keys = checked_view(view), Path(remote.url), workspace.keys
    if recipients and not encrypt:
        raise WaggleError("--no-encrypt does not go with --recipient")
    if backends.is_local(remote.url) and not path.parent.is_dir():
        raise WaggleError(f"there is no folder {path.parent}", "check that its drive is mounted, or create it")
    backend = backends.open_backend(remote.url, endpoint)

    def check_vacant() -> None:
        if path.exists() if remote.kind == "file" else retrying(lambda: key_file.key_files(backend)):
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
        with file_remote.locking(path):
            check_vacant()
            file_remote.create(path, bounds, audience)
    else:
        remote = replace(remote, id=key_file.new_id())
        key_file.write(backend, key_file.RemoteDescriptor(key_file.FORMAT, remote.id, bounds), audience)
    remote = replace(remote, bounds=bounds, encrypted=encrypt, auto_sync=not remote.for_others)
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
    remote = join_remote(
        workspace, describe_remote(workspace, url, name, endpoint), view, api_key, fingerprint, for_others
    )
    if not remote.for_others:
        return remote
    with connected(workspace.store, workspace.keys, remote) as connection:
        return update_audience(workspace, remote, retrying(connection.fetch))


def join_remote(
    workspace: Workspace, remote: Remote, view: View, api_key: str, fingerprint: str, for_others: ForOthers
) -> Remote:
    view, readers = checked_view(view), frozenset["PublicKey"]()
    if remote.kind == "server":
        check_fingerprint(remote.url, b"", fingerprint)
        hello, key = greet_server(remote.url, api_key), api_key.encode()
        remote = replace(remote, id=hello.tenant, projects=hello.projects, bounds=_bounds(hello.projects, view))
    else:
        remote, key, readers = open_remote(workspace, remote, fingerprint)
    bounds = remote.bounds
    for field in ("project", "agent_id", "session_id"):
        held, chosen = getattr(bounds, field), getattr(view, field)
        if held and chosen and held != chosen:
            raise WaggleError(f"{remote.url} holds only the {field} {held}, not {chosen}", "leave that option out")
    view = replace(narrowed(bounds, view), for_others=False)
    remote = replace(remote, view=view, encrypted=bool(key) and remote.kind != "server")
    remote = with_audience(workspace.keys, remote, readers, for_others)
    remote = replace(remote, auto_sync=not remote.for_others)
    registry.add(workspace.store, remote, key)
    return remote


def list_remotes(workspace: Workspace) -> list[Remote]:
    """The remotes that this machine has made or joined."""
    return list(registry.all_remotes(workspace.store).values()) if workspace.has_store else []


def remove_remote(workspace: Workspace, name: str) -> Remote:
    """Forget a remote and its key. Neither it nor this memory changes."""
    remote = registry.find(workspace.store, name)
    registry.remove(workspace.store, remote)
    delayed_handoffs.clear_remote(workspace.store, name)
    return remote


def open_remote(workspace: Workspace, remote: Remote, fingerprint: str) -> "tuple[Remote, bytes, frozenset[PublicKey]]":
    """Open a file, folder or bucket with a passphrase or identity. Return it as it is, with its key and readers."""
    from abhi.remote import file_remote, key_file

    if remote.kind == "file":
        source = file_remote.read_source(Path(remote.url), workspace.keys)
        key, readers = (source.audience.file_key, source.audience.recipients) if source.audience else (b"", frozenset())
        check_fingerprint(remote.url, key, fingerprint)
        return replace(remote, bounds=source.view), key, readers
    backend = backends.open_backend(remote.url, remote.endpoint)
    stated, key = retrying(lambda: key_file.read(backend, remote.url, workspace.keys, fingerprint=fingerprint))
    remote = replace(remote, id=stated.id, earlier_ids=tuple(sorted(stated.replaces)), bounds=stated.view)
    return remote, key, retrying(lambda: key_file.readers(backend, stated.id, key))


def greet_server(url: str, api_key: str) -> wire.Hello:
    from abhi.remote.server_remote import greet

    return greet(url, api_key)


def _bounds(projects: Sequence[str], view: View) -> View:
    """The view that a key for these projects limits this machine to."""
    if projects and view.project and view.project not in projects:
        raise WaggleError(f"this key reaches only {', '.join(projects)}, not {view.project}", "leave that option out")
    return View(project=projects[0]) if len(projects) == 1 else EVERYTHING


def describe_remote(workspace: Workspace, url: str, name: str, endpoint: str) -> Remote:
    """Return a new `Remote` for this address, without contacting it. The name must be unused."""
    url = backends.normalised(url)
    if endpoint and not url.startswith("s3://"):
        raise WaggleError("only an s3:// remote takes an endpoint")
    is_file = backends.is_local(url) and url.lower().endswith(".abhi") and not Path(url).is_dir()
    kind: Literal["file", "objects", "server"] = (
        "server" if backends.is_server(url) else "file" if is_file else "objects"
    )
    registry.check_unused(workspace.store, name)
    return Remote(name=name, url=url, kind=kind, endpoint=endpoint, branch=refs.current_branch(workspace.store))


def checked_view(view: View) -> View:
    return replace(view, since=times.parse(view.since)) if view.since else view
