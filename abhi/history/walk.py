"""Walking back through commits, and following one record through them."""

import heapq
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from functools import cache

import msgspec

from abhi.history import commits
from abhi.model import line as lines
from abhi.model.kinds import Kind
from abhi.snapshot import chunk as chunks
from abhi.snapshot.chunk import Chunk
from abhi.snapshot.snapshot import Snapshot
from abhi.snapshot.summary import Commit
from abhi.store.protocol import Store

_NEGATED = str.maketrans("0123456789", "9876543210")


def newest_first(store: Store, tips: Iterable[Commit]) -> Iterator[Commit]:
    """Reads only as many commits as are asked for."""
    waiting = [
        (commit.time.translate(_NEGATED), commit.id, commit) for commit in {tip.id: tip for tip in tips}.values()
    ]
    heapq.heapify(waiting)
    seen = {id for _, id, _ in waiting}
    while waiting:
        *_, commit = heapq.heappop(waiting)
        yield commit
        for parent in (commits.read(store, id) for id in commit.parents if id not in seen):
            seen.add(parent.id)
            heapq.heappush(waiting, (parent.time.translate(_NEGATED), parent.id, parent))


class Trail:
    """One record's line in any commit. Commits share most pages and chunks, so each is read once."""

    def __init__(self, store: Store, kind: Kind, line: bytes) -> None:
        self._store, self._kind, self._id = store, kind, lines.key(line).id
        self._key = lines.sort_key(line).encode()
        self._page, self._in_chunk, self.line_at = cache(self._read_page), cache(self._read_chunk), cache(self._line_at)

    def changes(self, tips: Iterable[Commit]) -> Iterator[Commit]:
        """The commits in which the record differs from every parent's, newest first."""
        wanted = {tip.id for tip in tips}
        for commit in newest_first(self._store, tips):
            if commit.id in wanted and (line := self.line_at(commit.id)):
                before = {parent: self.line_at(parent) for parent in commit.parents}
                wanted.update(parent for parent, held in before.items() if held)  # a record never leaves history
                if line not in before.values():
                    yield commit
            wanted.discard(commit.id)
            if not wanted:
                return

    def _line_at(self, commit_id: str) -> bytes | None:
        commit = commits.read(self._store, commit_id)
        pages = msgspec.json.decode(commits.tree_objects(self._store, [commit.tree])[0])[self._kind]
        if at := bisect_right(pages, self._key, key=lambda digest: self._page(digest)[0].first.encode()):
            page = self._page(pages[at - 1])
            if line := self._in_chunk(page[bisect_right(page, self._key, key=lambda chunk: chunk.first.encode()) - 1]):
                return line
        # A merge can give a record an earlier creation time, and with it another place.
        return commits.snapshot_of(self._store, commit).find(self._kind, [self._id]).get(self._id)

    def _read_page(self, digest: str) -> list[Chunk]:
        return msgspec.json.decode(commits.tree_objects(self._store, [digest])[0], type=list[Chunk])

    def _read_chunk(self, chunk: Chunk) -> bytes | None:
        ((_, data),) = Snapshot(stored=self._store.objects.frames, name=self._store.name).read(self._kind, [chunk])
        return next((line for line in chunks.split(data) if line.startswith(self._key)), None)
