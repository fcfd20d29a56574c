"""Trees: the chunks of each kind, listed in pages under one root whose digest is the content hash.

A chunk's digest decides whether it ends a page, so two similar trees share nearly all their pages.
"""

from collections.abc import Callable, Sequence

import msgspec

from abhi import canonical
from abhi.model.kinds import KINDS, Kind
from abhi.snapshot.chunk import Chunk

Tree = dict[Kind, list[Chunk]]
ReadObjects = Callable[[Sequence[str]], list[bytes]]  # the checked bytes of roots and pages, by digest

_PAGE_CHUNKS = 64  # on average
_root = msgspec.json.Decoder(dict[Kind, list[str]])
_page = msgspec.json.Decoder(list[Chunk])


def empty() -> Tree:
    return {kind: [] for kind in KINDS}


def encode(tree: Tree) -> tuple[str, dict[str, bytes]]:
    """Return the root's digest, and the encoded root and pages by digest."""
    objects: dict[str, bytes] = {}

    def keep(value: object) -> str:
        data = canonical.encode(value)
        objects[digest := canonical.digest(data)] = data
        return digest

    root = {kind: [keep(page) for page in _pages(tree[kind])] for kind in KINDS}
    return keep(root), objects


def decode(root: str, read: ReadObjects) -> Tree:
    pages = _root.decode(read([root])[0])
    return {kind: [chunk for page in read(pages.get(kind, [])) for chunk in _page.decode(page)] for kind in KINDS}


def unseen(root: str, read: ReadObjects, seen: set[str]) -> list[Chunk]:
    """Return the tree's chunks that are not in `seen`, skipping pages that are. Add what was visited to `seen`."""
    pages = [page for listed in _root.decode(read([root])[0]).values() for page in listed if page not in seen]
    chunks = [chunk for page in read(pages) for chunk in _page.decode(page) if chunk.digest not in seen]
    seen.update([root], pages, (chunk.digest for chunk in chunks))
    return chunks


def _pages(chunks: list[Chunk]) -> list[list[Chunk]]:
    last_bytes = {f"{byte:02x}" for byte in range(0, 256, _PAGE_CHUNKS)}
    stops = [stop for stop, chunk in enumerate(chunks, start=1) if chunk.digest[-2:] in last_bytes]
    return [page for start, stop in zip([0, *stops], [*stops, None], strict=True) if (page := chunks[start:stop])]
