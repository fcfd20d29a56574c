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
from abhi.remote.pack_files import PackFiles, PackItem, Section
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
    """Fetches, publishes and prunes the packs and heads stored under one key.

    `check_key` raises if the remote has gone, or no longer has this key. It is called around every write.
    """

    def __init__(
        self,
        store: Store,
        backend: Backend,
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
        self._pack_files = PackFiles(backend, remote.url, remote.id, key, traffic)
        self._contents: RemoteContents

    def fetch(self, *, skip_damage: bool = False) -> FetchResult:
        self._contents = contents = RemoteContents(
            self._store, self._remote, self._pack_files, self._progress, dry_run=self._dry_run
        )
        contents.gather(skip_damage=skip_damage)
        snapshots = [contents.snapshots[root] for root in sorted(contents.snapshots)]
        whole = reduce(joined, snapshots) if snapshots else Snapshot()
        return FetchResult(whole, len(contents.pending), untidy=len(contents.heads) > 1 or contents.has_gaps)

    def publish(self, snapshot: Snapshot) -> None:
        contents = self._contents
        absent = (chunk for listed in snapshot.tree.values() for chunk in listed if chunk.digest not in contents.where)
        if sum(chunk.size for chunk in absent) > PACK_BYTES:
            self._read_every_index()  # a push that broke off may have sent most of it
        self._write(snapshot, {pack for head in contents.heads.values() for pack in head.packs})

    def rewrite(self, snapshot: Snapshot, *, everything: bool) -> PruneResult:
        """Publish into new packs alone, then remove the old ones, and with them all text that was replaced.

        Sharing no pack with an earlier head is what makes it safe for two machines to do this at once.
        """
        contents, pack_files = self._contents, self._pack_files
        if contents.pending and not everything:
            raise WaggleError(
                f"{self._remote.url} has a push that has not wholly arrived, so nothing was pruned",
                "wait for it; if it will never come, give --all",
            )
        old = set(pack_files.names("packs")) if everything else self._accounted_for()
        contents.where.clear()
        self._write(snapshot, old)
        pack_files.remove("heads", contents.pending)
        pack_files.remove("packs", old)
        heads = [*contents.heads, *contents.pending]
        return PruneResult(
            removed_files=len(old) + len(heads),
            removed_bytes=pack_files.size("packs", old) + pack_files.size("heads", heads),
            kept_files=len(pack_files.names("packs")) - len(old),
        )

    def _write(self, snapshot: Snapshot, earlier_packs: set[str]) -> None:
        """Write the packs, then the head, and only then remove the heads that it contains."""
        contents, pack_files = self._contents, self._pack_files
        root, pages = trees.encode(snapshot.tree)
        needed = [*(chunk.digest for kind in KINDS for chunk in snapshot.tree[kind]), *pages]
        unsent = {digest for digest in needed if digest not in contents.where}
        used = {contents.where[digest].pack for digest in needed if digest not in unsent}
        retired, done = earlier_packs - used, 0
        written: list[tuple[Section, str]] = []
        try:
            for batch in _batches(self._items(snapshot, pages, unsent)):
                done += len(batch)
                self._check_key()
                pack, index = pack_files.put_pack(batch, retired if done == len(unsent) else ())
                written.append(("packs", pack))
                contents.note(pack, index)
                used.add(pack)
                self._progress("Sending", done, len(unsent))
            written.append(("heads", pack_files.put_head(root, used)))
            self._check_key()  # a rekey looks at the heads after it writes its key file, so one of us sees the other
        except RemoteChangedError:  # a removed reader has the key of these files
            for section, name in reversed(written):
                pack_files.take_back(section, name)
            raise
        pack_files.remove("heads", contents.heads)
        contents.remember_indexes(used)
        self._keep(snapshot, unsent, pages)

    def _items(self, snapshot: Snapshot, pages: dict[str, bytes], unsent: set[str]) -> Iterator[PackItem]:
        with_vectors = self._remote.view.embeddings and snapshot.vectors.models()
        for kind in KINDS:
            # Reading checks each chunk, so that damage here cannot spread to the remote.
            for chunk, data in snapshot.read(kind, (chunk for chunk in snapshot.tree[kind] if chunk.digest in unsent)):
                has_vectors = with_vectors and kind in TEXT_FIELD
                vectors = transfer.pack_vectors(kind, data, snapshot.vectors) if has_vectors else b""
                yield PackItem(chunk.digest, snapshot.frames([chunk])[0], vectors)
        new_pages = [digest for digest in pages if digest in unsent]
        yield from map(PackItem, new_pages, chunks.compress([pages[digest] for digest in new_pages]))

    def _keep(self, snapshot: Snapshot, sent: set[str], pages: dict[str, bytes]) -> None:
        """Store the sent chunks locally. A view's chunks are in no commit, so they would otherwise be fetched back."""
        store = self._store
        if not (absent := set(store.objects.missing(sent))):
            return
        with store.writing():
            transfer.keep_chunks(store, snapshot, absent)
            new = [digest for digest in pages if digest in absent]
            store.objects.put_frames(dict(zip(new, chunks.compress([pages[digest] for digest in new]), strict=True)))

    def _read_every_index(self) -> None:
        known = dict(self._contents.where)
        for pack in self._pack_files.names("packs"):
            with suppress(DamagedError):  # no head needs it, so it is merely of no use
                self._contents.read_indexes([pack])
        self._contents.where.update(known)

    def _accounted_for(self) -> set[str]:
        """Return the packs of the complete heads and their predecessors. Any other may belong to a push in progress."""
        found: set[str] = set()
        present = set(self._pack_files.names("packs"))
        waiting = {pack for head in self._contents.heads.values() for pack in head.packs}
        while waiting := (waiting & present) - found:
            found |= waiting
            self._contents.read_indexes(waiting)
            indexes = (self._contents.indexes[pack] for pack in waiting if pack in self._contents.indexes)
            waiting = {pack for index in indexes for pack in index.retires}
        return found


def joined(left: Snapshot, right: Snapshot) -> Snapshot:
    """Return the merge of two snapshots, with the vectors of both."""
    return replace(
        patch.apply(left, merge(left, right).changes_to_left()), vectors=ChainedVectors(left.vectors, right.vectors)
    )


def _batches(items: Iterable[PackItem]) -> Iterator[list[PackItem]]:
    """Group items into packs. There is always one, even if empty, since a push lists the packs it retires in it."""
    batch: list[PackItem] = []
    size = 0
    for item in items:
        if size >= PACK_BYTES:
            yield batch
            batch, size = [], 0
        batch.append(item)
        size += len(item.frame) + len(item.vectors)
    yield batch
