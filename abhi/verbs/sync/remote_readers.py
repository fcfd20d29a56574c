"""Who can read a remote: listing its readers, adding some, and changing its key to shut some out."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from msgspec import Struct
from msgspec.structs import replace

from abhi.crypto.keys import Keys
from abhi.errors import NotFoundError, WaggleError
from abhi.remote import registry
from abhi.remote.connect import connected_by_key
from abhi.remote.protocol import FetchResult, Progress, fingerprint_of, retrying
from abhi.remote.registry import Remote
from abhi.sharing.remote_audience import ForOthers, unknown_readers, update_audience
from abhi.snapshot.validate import require_valid
from abhi.workspace.workspace import Workspace

if TYPE_CHECKING:
    from abhi.crypto.audience import Audience
    from abhi.crypto.identity import PublicKey


class RemoteReader(Struct, frozen=True):
    key: str
    name: str  # in this machine's keyring; empty if it is not there
    own: bool  # this machine has the secret key


class RemoteReaders(Struct, frozen=True, kw_only=True):
    remote: str
    url: str
    is_file: bool
    fingerprint: str  # of the remote's key, for people to compare
    passphrase: bool  # whoever knows it is a reader too
    readers: list[RemoteReader]
    removed: list[RemoteReader] = []


def list_readers(workspace: Workspace, name: str | None = None) -> RemoteReaders:
    """Return the public keys that open a remote, and whether a passphrase does."""
    remote = _encrypted(workspace, name)
    with connected_by_key(workspace.store, workspace.keys, remote) as connection:
        return _described(workspace.keys, remote, retrying(connection.audiences))


def add_recipients(
    workspace: Workspace,
    recipients: Sequence[str],
    name: str | None = None,
    *,
    for_others: ForOthers = None,
    force: bool = False,
) -> Remote:
    """Let the owners of these public keys join, and so read and write all that the remote holds.

    A key that is not this machine's is another person's unless `for_others` is False. Adding another person to a remote
    that was made for the user's own machines needs `force`. Replaced and deleted text is removed before they get in.
    """
    store, remote = workspace.store, _encrypted(workspace, name)
    if not recipients:
        raise WaggleError("name a recipient")
    keys = [workspace.keys.ring.public_key(recipient) for recipient in recipients]
    with connected_by_key(store, workspace.keys, remote) as connection:
        fetched = retrying(connection.fetch)
        remote = update_audience(workspace, remote, fetched)
        if unknown := unknown_readers(workspace.keys, remote, keys):
            if callable(for_others):
                for_others = remote.for_others or for_others(True)
            if for_others is False:
                remote = registry.update(store, remote.name, own_readers=(*remote.own_readers, *unknown))
            else:
                if not force:
                    _check_fit_for_others(remote, fetched)
                if any(fetched.snapshot.tree.values()) and not fetched.pending:
                    retrying(connection.drop_old_text)
                remote = update_audience(workspace, replace(remote, for_others=True), fetched, dry_run=True)
                bounds = replace(remote.bounds, for_others=True)
                registry.update(
                    store, remote.name, for_others=True, chosen_projects=remote.chosen_projects, bounds=bounds
                )
        retrying(lambda: connection.admit(keys))
    return registry.find(store, remote.name)


def _check_fit_for_others(remote: Remote, fetched: FetchResult) -> None:
    """Refuse if a new reader would see what was sent for the user's own machines, or text that was deleted."""
    if fetched.pending:
        raise WaggleError(
            f"{remote.url} has a push that has not wholly arrived, so its old text cannot be removed first",
            "wait for it, or give --force to let the new reader see old text",
        )
    if not (remote.for_others and remote.bounds.for_others) and any(fetched.snapshot.tree.values()):
        held = require_valid(fetched.snapshot).summary
        raise WaggleError(
            f"{remote.name} was not made for other people, and a new reader can read all of it: "
            f"nodes ({held.node_count:,}) and conversation turns ({held.transcript_count:,})",
            "if the key is of your own machine, give --for me; for other people, make another remote with "
            "`waggle remote init --recipient KEY --project NAME`, or give --force",
        )


def rekey(
    workspace: Workspace,
    name: str | None = None,
    *,
    remove: Sequence[str] = (),
    passphrase: str | None = None,
    no_passphrase: bool = False,
    force: bool = False,
    overrule: bool = False,
    progress: Progress | None = None,
) -> RemoteReaders:
    """Encrypt a remote under a new key, for its readers less those in `remove`.

    A remote with a passphrase needs a new one, or `no_passphrase`, since a removed reader may know the old one.
    `force` goes on past pushes that are damaged or incomplete. `overrule` discards competing changes of the key.
    """
    from abhi.crypto.audience import new_audience

    remote, keys = _encrypted(workspace, name), workspace.keys
    if passphrase is not None and no_passphrase:
        raise WaggleError("a new passphrase does not go with --no-passphrase")
    removed = {keys.ring.public_key(reader) for reader in remove}
    own = {identity.public for identity in keys.ring.identities()}
    with connected_by_key(workspace.store, keys, remote, progress) as connection:
        old = retrying(lambda: connection.audiences(overrule=overrule))
        if not removed <= _recipients(old):
            raise NotFoundError(f"that key is not a reader of {remote.name}", "`waggle remote readers` lists them")
        passphrase = None if no_passphrase else _new_passphrase(keys, old, passphrase)
        staying = _recipients(old) - removed
        if passphrase is None and not staying & own:
            raise WaggleError(
                f"that would shut this machine out of {remote.name} too",
                "set a passphrase, or first add its key: `waggle key new` and `waggle remote add-recipient default`",
            )
        connection.rekey(new := new_audience(passphrase, staying), force=force)
    return _described(keys, remote, [new], removed)


def _new_passphrase(keys: Keys, old: "Sequence[Audience]", given: str | None) -> str | None:
    from abhi.crypto.credentials import passphrase_bytes
    from abhi.crypto.header import unwrap_with_passphrase

    headers = {audience.header for audience in old if audience.has_passphrase}
    if headers and given is None:
        if keys.ask is None:
            raise WaggleError(
                "the remote has a passphrase, so its new key needs a new one",
                "give --new-passphrase-env or --new-passphrase-file, or --no-passphrase to keep only public keys",
            )
        given = keys.ask(True)
    if given is not None and any(unwrap_with_passphrase(header, passphrase_bytes(given)) for header in headers):
        raise WaggleError("the new passphrase is the old one, so whoever knew it would stay a reader", "choose another")
    return given


def _encrypted(workspace: Workspace, name: str | None) -> Remote:
    remote = registry.find(workspace.store, name)
    if remote.kind == "server":
        raise WaggleError(
            "a server lets people in by API key",
            "run `waggle create-api-key`, `list-api-keys` or `revoke-api-key` there",
        )
    if not remote.encrypted:
        raise WaggleError(f"{remote.name} is not encrypted", "whoever can read the place can read it")
    return remote


def _recipients(audiences: "Iterable[Audience]") -> "set[PublicKey]":
    return {reader for audience in audiences for reader in audience.recipients}


def _described(
    keys: Keys, remote: Remote, audiences: "Sequence[Audience]", removed: "Iterable[PublicKey]" = ()
) -> RemoteReaders:
    known = {entry.key: RemoteReader(str(entry.key), entry.name, entry.own) for entry in reversed(keys.ring.entries())}

    def named(readers: "Iterable[PublicKey]") -> list[RemoteReader]:
        return [known.get(key) or RemoteReader(str(key), "", False) for key in sorted(readers)]

    return RemoteReaders(
        remote=remote.name,
        url=remote.url,
        is_file=remote.kind == "file",
        fingerprint=fingerprint_of(audiences[0].file_key),
        passphrase=any(audience.has_passphrase for audience in audiences),
        readers=named(_recipients(audiences)),
        removed=named(removed),
    )
