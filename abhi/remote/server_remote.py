"""A team server as a remote. It sends the chunks that this machine lacks, and is sent the lines that changed."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from abhi import limits
from abhi.errors import DamagedError, WaggleError
from abhi.history import senders
from abhi.model.kinds import KINDS, Kind
from abhi.remote import http_client, registry, transfer, wire
from abhi.remote.protocol import FetchResult, Progress, Traffic
from abhi.remote.registry import Remote
from abhi.snapshot import changes
from abhi.snapshot import chunk as chunks
from abhi.snapshot import tree as trees
from abhi.snapshot.changes import Changes
from abhi.snapshot.snapshot import Snapshot
from abhi.store.protocol import Store

if TYPE_CHECKING:
    from abhi.sharing.clearance import Cleared

_KNOWN = "chunks"  # the name under which the digests of the last exchange are kept
_LISTED = 5


def greet(url: str, key: str) -> wire.Hello:
    """Check the API key with the server, and return the tenant and projects that it opens."""
    if not (key and key.isascii() and key.isprintable()):
        raise WaggleError(
            f"{url} needs an API key", "put it in WAGGLE_API_KEY, or in a file that WAGGLE_API_KEY_FILE names"
        )
    return wire.decode(http_client.post(url, wire.HELLO, key, None, Traffic()), wire.Hello)


class ServerRemote:
    def __init__(self, store: Store, remote: Remote, progress: Progress, *, dry_run: bool = False) -> None:
        self.traffic = Traffic()
        self._store, self._remote, self._progress, self._dry_run = store, remote, progress, dry_run
        self._key = registry.key_of(store, remote).decode()
        self._sink = transfer.ChunkSink(store, dry_run=dry_run)
        self._fetched = Snapshot()

    def check(self) -> None:
        greet(self._remote.url, self._key)

    def fetch(self) -> FetchResult:
        store, name = self._store, f"the server {self._remote.url}"
        known = registry.indexes(store, self._remote).get(_KNOWN, "").split()
        held = {*known, *self._sink.frames} - set(store.objects.missing(set(known) - self._sink.frames.keys()))
        while True:  # each page comes with the tree as it is then, so the last one gives a whole state
            asked = wire.Fetch(sorted(held), self._remote.view.embeddings, self._remote.view.project)
            page = wire.decode(self._post(wire.FETCH, asked), wire.FetchPage)
            tree = trees.empty() | page.tree
            arrived = self._take(tree, {digest: one for digest, one in page.parcels.items() if digest not in held})
            held |= arrived
            if not self._dry_run:
                senders.save(store, page.senders)
            wanted = _digests(tree)
            self._remember(wanted & held)
            self._progress("Receiving", len(wanted & held), len(wanted))
            if wanted <= held:
                break
            if not arrived:
                raise DamagedError(f"{name} lists chunks that it does not send", "run `waggle fsck` there")
        self._fetched = self._sink.snapshot(tree, name)
        return FetchResult(self._fetched, projects=page.projects)

    def publish(self, cleared: "Cleared[Any]") -> None:
        snapshot = cleared.snapshot
        found = changes.between(self._fetched, snapshot)
        dropped = {kind: [id for id, change in by_id.items() if not change.new] for kind, by_id in found.items()}
        batches, refused = list(_batches(found)), []
        for number, batch in enumerate(batches, start=1):
            push = wire.Push({kind: chunks.join(run) for kind, run in batch.items()}, dropped)
            refused += wire.decode(self._post(wire.PUSH, push), wire.Receipt).refused
            self._progress("Sending", number, len(batches))
        self._keep(snapshot)
        if refused:
            raise WaggleError(
                f"{self._remote.url} took all but {len(refused)} records, which lie outside this key's projects there: "
                + ", ".join(refused[:_LISTED]),
                "they stay on this machine; a key for their project can send them",
            )

    def _post(self, route: str, message: object) -> bytes:
        return http_client.post(self._remote.url, route, self._key, message, self.traffic)

    def _take(self, tree: trees.Tree, payloads: dict[str, wire.ChunkPayload]) -> set[str]:
        """Store the received chunks that the tree lists, and return their digests."""
        new = [(kind, one, payloads[one.digest]) for kind in KINDS for one in tree[kind] if one.digest in payloads]
        packed = sum(len(payload.frame) for payload in payloads.values())
        limits.check_expansion(self._remote.url, packed, sum(chunk.size for _, chunk, _ in new))
        self._sink.take(self._remote.url, new)
        return {chunk.digest for _, chunk, _ in new}

    def _keep(self, snapshot: Snapshot) -> None:
        """Store the pushed chunks locally.

        Unless others pushed too, the server has the same, so none is fetched back.
        """
        transfer.keep_chunks(self._store, snapshot, set(self._store.objects.missing(_digests(snapshot.tree))))
        self._remember(_digests(snapshot.tree))

    def _remember(self, digests: set[str]) -> None:
        if not self._dry_run:
            registry.keep_indexes(self._store, self._remote, {_KNOWN: " ".join(sorted(digests))})


def _digests(tree: trees.Tree) -> set[str]:
    return {chunk.digest for listed in tree.values() for chunk in listed}


def _batches(found: Changes) -> Iterator[dict[Kind, list[bytes]]]:
    """Split a push into requests. Nodes go before their edges, so a push that breaks off leaves none dangling."""
    batch: dict[Kind, list[bytes]] = {}
    size = 0
    for kind in KINDS:
        for line in filter(None, (change.new for change in found[kind].values())):
            if size >= wire.PUSH_BYTES:
                yield batch
                batch, size = {}, 0
            batch.setdefault(kind, []).append(line)
            size += len(line)
    yield batch
