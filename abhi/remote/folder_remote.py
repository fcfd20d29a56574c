"""A remote in a folder or bucket, across changes of its key. `spec/remote.md` gives the order of the writes."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from abhi.crypto.audience import Audience
from abhi.crypto.identity import PublicKey
from abhi.crypto.keys import Keys
from abhi.errors import DamagedError, WaggleError
from abhi.remote import key_changes, key_file, registry
from abhi.remote.backends import open_backend
from abhi.remote.object_remote import RemoteObjects, joined
from abhi.remote.pack_files import remove_all
from abhi.remote.protocol import FetchResult, Progress, PruneResult, Traffic, retrying
from abhi.remote.registry import Remote
from abhi.store.protocol import Store

if TYPE_CHECKING:
    from abhi.sharing.clearance import Cleared


class FolderRemote:
    def __init__(self, store: Store, keys: Keys, remote: Remote, progress: Progress, *, dry_run: bool = False) -> None:
        self.traffic = Traffic()
        self._store, self._keys, self._progress, self._dry_run = store, keys, progress, dry_run
        self._remote, self._key = registry.with_key(store, remote.name)
        self._backend = open_backend(remote.url, remote.endpoint)
        self._objects: RemoteObjects

    def check(self) -> None:
        """Move to the remote's new key, if it has one that can be trusted."""
        own_next_key = registry.next_key(self._store, self._remote)
        remote, key = key_changes.follow(self._backend, self._remote, self._key, self._keys, own_next_key)
        if remote != self._remote:
            self._switch(remote, key)

    def fetch(self, *, skip_damage: bool = False) -> FetchResult:
        self.check()
        self._objects = self._under(self._remote, self._key, self._unchanged(self._remote))
        readers = key_file.readers(self._backend, self._remote.id, self._key)
        return replace(self._objects.fetch(skip_damage=skip_damage), readers=readers)

    def publish(self, cleared: "Cleared[Any]") -> None:
        self._objects.publish(cleared.snapshot)

    def rewrite(self, cleared: "Cleared[Any]", *, everything: bool) -> PruneResult:
        """Write the remote anew, and remove the old files, those under earlier keys too."""
        swept, earlier = self._objects.rewrite(cleared.snapshot, everything=everything), self._remove_earlier_keys()
        return replace(
            swept, removed_files=swept.removed_files + len(earlier), removed_bytes=swept.removed_bytes + sum(earlier)
        )

    def audiences(self, *, overrule: bool = False) -> list[Audience]:
        if overrule:
            competing = key_changes.competing_ids(self._backend, self._remote)
            self._remote = replace(self._remote, earlier_ids=(*self._remote.earlier_ids, *competing))
        self.check()
        return [audience for _, audience in self._sound_key_files()]

    def drop_old_text(self) -> None:
        snapshot = self.fetch().snapshot
        self._objects.rewrite(snapshot, everything=False)

    def admit(self, recipients: Sequence[PublicKey]) -> None:
        self.check()
        key_file.write(self._backend, self._sound_key_files()[0][0], key_file.audience_of(self._key, recipients))
        key_changes.check_unchanged(self._backend, self._remote)

    def rekey(self, audience: Audience, *, force: bool) -> None:
        """Copy the remote under the new key. Writing its key file is the one step at which the key changes."""
        old, new_key, unchanged = self._remote, audience.file_key, self._unchanged(self._remote)
        stated = self._sound_key_files()[0][0]
        proofs = dict.fromkeys(old.earlier_ids, "") | stated.replaces | {old.id: key_changes.proof_of(self._key)}
        new = replace(old, id=key_changes.next_id(old.id, new_key), earlier_ids=tuple(sorted(proofs)))
        source, target = self._under(old, self._key, unchanged), self._under(new, new_key, unchanged)
        fetched = retrying(partial(source.fetch, skip_damage=force))
        if fetched.pending and not force:
            raise WaggleError(
                f"{old.url} has a push that has not wholly arrived, so its key was not changed",
                "wait for it, or give --force; its machine then sends those records again at its next sync",
            )
        if abandoned := registry.next_key(self._store, old):
            remove_all(self._backend, key_changes.next_id(old.id, abandoned))
        registry.keep_next_key(self._store, old, new_key)
        target.fetch()
        target.publish(fetched.snapshot)
        key_file.write(self._backend, replace(stated, id=new.id, replaces=proofs), audience)
        self._switch(new, new_key)
        key_file.remove(self._backend, new.earlier_ids)
        # A push that ended before the key file appeared has seen no change of key, so it is taken along.
        late = retrying(partial(source.fetch, skip_damage=True)).snapshot
        if late.tree != fetched.snapshot.tree:
            target = self._under(new, new_key, self._unchanged(new))
            retrying(lambda: target.publish(joined(target.fetch().snapshot, late)))
        self._remove_earlier_keys()

    def _under(self, remote: Remote, key: bytes, check_key: Callable[[], None]) -> RemoteObjects:
        return RemoteObjects(
            self._store, self._backend, remote, key, check_key, self.traffic, self._progress, dry_run=self._dry_run
        )

    def _unchanged(self, remote: Remote) -> Callable[[], None]:
        return partial(key_changes.check_unchanged, self._backend, remote)

    def _switch(self, remote: Remote, key: bytes) -> None:
        self._remote, self._key = remote, key
        if not self._dry_run:
            registry.switch_key(self._store, remote, key)

    def _sound_key_files(self) -> list[tuple[key_file.RemoteDescriptor, Audience]]:
        if opened := key_file.open_all(self._backend, self._remote.id, self._key):
            return opened
        raise DamagedError(f"the key file of {self._remote.url} is damaged", key_file.STILL_ARRIVING)

    def _remove_earlier_keys(self) -> list[int]:
        """Delete all that is stored under earlier keys, and return the sizes of those files."""
        key_file.remove(self._backend, self._remote.earlier_ids)
        return [size for id in self._remote.earlier_ids for size in remove_all(self._backend, id)]
