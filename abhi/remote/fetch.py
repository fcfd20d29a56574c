"""Reading a folder or bucket: which heads are complete, and the chunks of theirs that this machine lacks."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

import msgspec

from abhi import canonical, limits
from abhi.errors import DamagedError
from abhi.model.kinds import KINDS
from abhi.remote import registry, transfer
from abhi.remote.pack_files import Location, PackFiles, PackIndex, PackItem, RemoteHead, locations
from abhi.remote.protocol import Progress
from abhi.remote.registry import Remote
from abhi.remote.wire import ChunkPayload
from abhi.snapshot import tree as trees
from abhi.snapshot.snapshot import Snapshot
from abhi.store.protocol import Store


class _NotArrivedError(Exception):
    """A head needs an object that is neither here nor in a whole pack."""


class RemoteContents:
    """The heads, packs and snapshots found by one fetch.

    Unless `dry_run`, downloaded chunks are stored at once, so a broken transfer resumes.
    """

    def __init__(
        self, store: Store, remote: Remote, pack_files: PackFiles, progress: Progress, *, dry_run: bool
    ) -> None:
        self._store, self._remote, self._pack_files = store, remote, pack_files
        self._progress, self._dry_run = progress, dry_run
        self._cached = registry.indexes(store, remote)
        self._sink = transfer.ChunkSink(store, dry_run=dry_run)
        self._only_local: set[str] = set()
        self.indexes: dict[str, PackIndex] = {}
        self.where: dict[str, Location] = {}
        self.heads: dict[str, RemoteHead] = {}  # the complete ones
        self.snapshots: dict[str, Snapshot] = {}  # theirs, by root
        self.pending: list[str] = []
        self.has_gaps = False  # whether one of them is complete only with objects from this machine

    def gather(self, *, skip_damage: bool) -> None:
        """Read the heads and download what they need. With `skip_damage`, an unreadable head counts as pending."""
        pack_files, found = self._pack_files, {}
        pack_files.list_files("heads")
        for name in pack_files.names("heads"):
            with self._pending_on_error(name, skip_damage):
                if not pack_files.is_whole("heads", name):
                    raise _NotArrivedError
                found[name] = pack_files.head(name)
        pack_files.list_files("packs")  # after the heads, since a push writes them last
        for name, head in list(found.items()):
            with self._pending_on_error(name, skip_damage):
                self.read_indexes(head.packs)
        for name, head in found.items():
            with self._pending_on_error(name, skip_damage):
                if name not in self.pending:
                    self._only_local.clear()
                    self.snapshots[head.root] = self.snapshots.get(head.root) or self._snapshot(head.root)
                    self.heads[name] = head
                    self.has_gaps |= bool(self._only_local)
        self.remember_indexes(pack for head in found.values() for pack in head.packs)

    def read_indexes(self, packs: Iterable[str]) -> None:
        """Read the indexes of those of these packs that have fully arrived."""
        for pack in packs:
            if pack not in self.indexes and self._pack_files.is_whole("packs", pack):
                cached = self._cached.get(pack)
                self.note(pack, msgspec.json.decode(cached, type=PackIndex) if cached else self._pack_files.index(pack))

    def note(self, pack: str, index: PackIndex) -> None:
        self.indexes[pack] = index
        self.where.update(locations(pack, index))

    def remember_indexes(self, packs: Iterable[str]) -> None:
        """Cache the indexes of these packs, and of no others."""
        wanted = self.indexes.keys() & set(packs)
        new = {pack: msgspec.json.encode(self.indexes[pack]).decode() for pack in wanted - self._cached.keys()}
        if not self._dry_run:
            registry.keep_indexes(self._store, self._remote, dict.fromkeys(self._cached.keys() - wanted) | new)
            self._cached = {pack: self._cached.get(pack) or new[pack] for pack in wanted}

    @contextmanager
    def _pending_on_error(self, head: str, skip_damage: bool) -> Iterator[None]:
        """Mark the head as pending if the block finds that part of it has not arrived."""
        try:
            yield
        except (_NotArrivedError, DamagedError) as error:
            if isinstance(error, DamagedError) and not skip_damage:
                raise
            self.pending.append(head)

    def _snapshot(self, root: str) -> Snapshot:
        try:
            tree = trees.decode(root, self._tree_objects)
        except (msgspec.DecodeError, RecursionError) as error:
            raise self._pack_files.damaged(f"a tree is malformed: {error}") from None
        listed = {chunk.digest: (kind, chunk) for kind in KINDS for chunk in tree[kind]}
        self._require(listed)
        missing = self._missing(listed)
        packed = sum(self.where[digest].entry.frame for digest in missing)
        limits.check_expansion(self._remote.url, packed, sum(listed[digest][1].size for digest in missing))
        done = 0
        for items in self._download(missing):
            try:
                payloads = [(*listed[item.digest], ChunkPayload(item.frame, item.vectors)) for item in items]
                self._sink.take("a pack", payloads)
            except DamagedError as error:
                raise self._pack_files.damaged(str(error)) from None
            self._progress("Receiving", done := done + len(items), len(missing))
        return self._sink.snapshot(tree, f"the remote {self._remote.url}")

    def _tree_objects(self, digests: Sequence[str]) -> list[bytes]:
        self._require(digests)
        arrived = {item.digest: item.frame for items in self._download(self._missing(digests)) for item in items}
        stored = self._store.objects.frames(digests)
        frames = [arrived.get(one) or self._sink.frames.get(one, own) for one, own in zip(digests, stored, strict=True)]
        objects = list(map(transfer.inflate, frames))
        if list(map(canonical.digest, objects)) != list(digests):
            raise self._pack_files.damaged("part of a tree does not match its hash")
        self._sink.frames.update(arrived)
        if arrived and not self._dry_run:
            with self._store.writing():
                self._store.objects.put_frames(arrived)
        return objects

    def _require(self, digests: Iterable[str]) -> None:
        """Raise unless every object is in a pack or on this machine, whose next push will then send it."""
        if unpacked := [digest for digest in digests if digest not in self.where]:
            if self._missing(unpacked):
                raise _NotArrivedError
            self._only_local.update(unpacked)

    def _missing(self, digests: Iterable[str]) -> list[str]:
        return self._store.objects.missing(digest for digest in digests if digest not in self._sink.frames)

    def _download(self, digests: Iterable[str]) -> Iterator[list[PackItem]]:
        by_pack: dict[str, list[Location]] = defaultdict(list)
        for digest in digests:
            by_pack[self.where[digest].pack].append(self.where[digest])
        return (self._pack_files.items(pack, wanted) for pack, wanted in by_pack.items())
