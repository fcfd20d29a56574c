"""What a folder or bucket holds under one key: immutable packs, and heads that name them. See `spec/remote.md`."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import reduce

from msgspec.structs import replace

from abhi import limits
from abhi.errors import DamagedError, WaggleError
from abhi.merge.snapshots import merge
from abhi.model.kinds import KINDS, TEXT_FIELD
from abhi.remote import transfer
from abhi.remote.backends import Backend
from abhi.remote.fetch import RemoteContents
from abhi.remote.pack_files import Item, PackFiles, Section
from abhi.remote.protocol import FetchResult, Progress, PruneResult, RemoteChangedError, Traffic
from abhi.remote.registry import Remote
from abhi.snapshot import chunk as chunks
from abhi.snapshot import patch
from abhi.snapshot import tree as trees
from abhi.snapshot.snapshot import Snapshot
from abhi.snapshot.vectors import ChainedVectors
from abhi.store.protocol import Store

PACK_BYTES = 8 * limits.MIB


class RemoteObjects:
    """`check_key` raises if the remote has gone, or no longer has this key. It is called around every write."""

    def __init__(
        self,
        store: Store,
        place: Backend,
        remote: Remote,
        key: bytes,
        check_key: Callable[[], None],
        traffic: Traffic,
        progress: Progress,
        *,
        dry_run: bool,
    ) -> None:
        self._store, self._remote, self._check_key = store, remote, check_key
        self._progress, self._dry_run = progress, dry_run
        self._shelf = PackFiles(place, remote.url, remote.id, key, traffic)
        self._held: RemoteContents

    def fetch(self, *, skip_damage: bool = False) -> FetchResult:
        self._held = held = RemoteContents(
            self._store, self._remote, self._shelf, self._progress, dry_run=self._dry_run
        )
        held.gather(skip_damage=skip_damage)
        snapshots = [held.snapshots[root] for root in sorted(held.snapshots)]
        whole = reduce(joined, snapshots) if snapshots else Snapshot()
        return FetchResult(whole, len(held.pending), untidy=len(held.heads) > 1 or held.has_gaps)

    def publish(self, snapshot: Snapshot) -> None:
        held = self._held
        absent = (chunk for listed in snapshot.tree.values() for chunk in listed if chunk.digest not in held.where)
        if sum(chunk.size for chunk in absent) > PACK_BYTES:
            self._learn_every_pack()  # a push that broke off may have sent most of it
        self._write(snapshot, {pack for head in held.heads.values() for pack in head.packs})

    def rewrite(self, snapshot: Snapshot, *, everything: bool) -> PruneResult:
        """Publish into new packs alone, then remove the old ones, and with them all text that was replaced.

        Sharing no pack with an earlier head is what makes it safe for two machines to do this at once.
        """
        held, pack_files = self._held, self._shelf
        if held.pending and not everything:
            raise WaggleError(
                f"{self._remote.url} has a push that has not wholly arrived, so nothing was pruned",
                "wait for it; if it will never come, give --all",
            )
        old = set(pack_files.names("packs")) if everything else self._accounted_for()
        held.where.clear()
        self._write(snapshot, old)
        pack_files.remove("heads", held.pending)
        pack_files.remove("packs", old)
        heads = [*held.heads, *held.pending]
        return PruneResult(
            removed_files=len(old) + len(heads),
            removed_bytes=pack_files.size("packs", old) + pack_files.size("heads", heads),
            kept_files=len(pack_files.names("packs")) - len(old),
        )

    def _write(self, snapshot: Snapshot, earlier_packs: set[str]) -> None:
        """Packs, then the head, and only then the removal of the heads that it contains."""
        held, pack_files = self._held, self._shelf
        root, pages = trees.encode(snapshot.tree)
        needed = [*(chunk.digest for kind in KINDS for chunk in snapshot.tree[kind]), *pages]
        unsent = {digest for digest in needed if digest not in held.where}
        used = {held.where[digest].pack for digest in needed if digest not in unsent}
        retired, done = earlier_packs - used, 0
        written: list[tuple[Section, str]] = []
        try:
            for batch in _batches(self._items(snapshot, pages, unsent)):
                done += len(batch)
                self._check_key()
                pack, index = pack_files.put_pack(batch, retired if done == len(unsent) else ())
                written.append(("packs", pack))
                held.note(pack, index)
                used.add(pack)
                self._progress("Sending", done, len(unsent))
            written.append(("heads", pack_files.put_head(root, used)))
            self._check_key()  # a rekey looks at the heads after it writes its key file, so one of us sees the other
        except RemoteChangedError:  # a removed reader has the key of these files
            for section, name in reversed(written):
                pack_files.take_back(section, name)
            raise
        pack_files.remove("heads", held.heads)
        held.remember_indexes(used)
        self._keep(snapshot, unsent, pages)

    def _items(self, snapshot: Snapshot, pages: dict[str, bytes], unsent: set[str]) -> Iterator[Item]:
        with_vectors = self._remote.view.embeddings and snapshot.vectors.models()
        for kind in KINDS:
            # Reading checks each chunk, so that damage here cannot spread to the remote.
            for chunk, data in snapshot.read(kind, (chunk for chunk in snapshot.tree[kind] if chunk.digest in unsent)):
                has_vectors = with_vectors and kind in TEXT_FIELD
                vectors = transfer.pack_vectors(kind, data, snapshot.vectors) if has_vectors else b""
                yield Item(chunk.digest, snapshot.frames([chunk])[0], vectors)
        new_pages = [digest for digest in pages if digest in unsent]
        yield from map(Item, new_pages, chunks.compress([pages[digest] for digest in new_pages]))

    def _keep(self, snapshot: Snapshot, sent: set[str], pages: dict[str, bytes]) -> None:
        """A view's chunks are in no commit. Keeping them saves fetching them back."""
        store = self._store
        if not (absent := set(store.objects.missing(sent))):
            return
        with store.writing():
            transfer.keep_chunks(store, snapshot, absent)
            new = [digest for digest in pages if digest in absent]
            store.objects.put_frames(dict(zip(new, chunks.compress([pages[digest] for digest in new]), strict=True)))

    def _learn_every_pack(self) -> None:
        known = dict(self._held.where)
        for pack in self._shelf.names("packs"):
            with suppress(DamagedError):  # no head needs it, so it is merely of no use
                self._held.learn([pack])
        self._held.where.update(known)

    def _accounted_for(self) -> set[str]:
        """The packs of the complete heads, and of all before them. Any other may belong to a push on its way."""
        found: set[str] = set()
        present = set(self._shelf.names("packs"))
        waiting = {pack for head in self._held.heads.values() for pack in head.packs}
        while waiting := (waiting & present) - found:
            found |= waiting
            self._held.learn(waiting)
            indexes = (self._held.indexes[pack] for pack in waiting if pack in self._held.indexes)
            waiting = {pack for index in indexes for pack in index.retires}
        return found


def joined(left: Snapshot, right: Snapshot) -> Snapshot:
    return replace(
        patch.apply(left, merge(left, right).changes_to_left()), vectors=ChainedVectors(left.vectors, right.vectors)
    )


def _batches(items: Iterable[Item]) -> Iterator[list[Item]]:
    """At least one, even if empty: every push has a pack, to say which packs it retires."""
    batch: list[Item] = []
    size = 0
    for item in items:
        if size >= PACK_BYTES:
            yield batch
            batch, size = [], 0
        batch.append(item)
        size += len(item.frame) + len(item.vectors)
    yield batch
