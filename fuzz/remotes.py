"""What a remote holds or a team server answers, with every hash and checksum right."""

import io
import zlib
from functools import cache
from unittest import mock

import msgspec
import zstandard

from abhi import canonical, memory
from abhi.crypto.objects import keyed_name
from abhi.remote import http_client, transfer, wire
from abhi.verbs.sync.prune import prune_remote
from abhi.workspace.sources import opened
from fuzz import example
from fuzz.files import snapshot_of
from fuzz.mutation import mutated, one_of

_ID = "0" * 24


@cache
def _vectors() -> dict:
    """Those of each chunk of the example, as they travel."""
    with opened(memory.Workspace(), vectors=True) as sources:
        snapshot = sources.open(io.BytesIO(example.file())).snapshot()
        return {
            chunk.digest: msgspec.msgpack.decode(zstandard.decompress(packed))
            for kind in snapshot.tree
            for chunk, data in snapshot.read(kind)
            if (packed := transfer.pack_vectors(kind, data, snapshot.vectors))
        }


def folder(data: bytes) -> None:
    """A plain folder remote, written from `spec/remote.md`, with one odd part."""
    odd_part, data = one_of(("descriptor", "head", "index", "root", "pages", "vectors", "lines"), data)

    def part(name, value):
        return mutated(msgspec.to_builtins(value, builtin_types=[bytes]), data) if name == odd_part else value

    def kept(value):
        body = canonical.encode(value)
        frames[digest := canonical.digest(body)] = zstandard.compress(body)
        return digest

    def shelve(section, leading, rest=b""):
        lead = canonical.encode(leading)
        name = f"{keyed_name(b'', lead)[:32]}-{len(lead)}-{len(lead + rest)}"
        (place / f"waggle-{_ID}" / f"{section}s").mkdir(parents=True)
        (place / f"waggle-{_ID}" / f"{section}s" / f"{name}.{section}").write_bytes(lead + rest)
        return name

    snapshot = snapshot_of(example.odd_lines(data if odd_part == "lines" else b""))
    frames = dict(snapshot.fresh)
    root = kept(part("root", {kind: [kept(part("pages", page))] for kind, page in snapshot.tree.items()}))
    vectors = {key: zstandard.compress(msgspec.msgpack.encode(part("vectors", one))) for key, one in _vectors().items()}
    stored = {key: frame + vectors.get(key, b"") for key, frame in frames.items()}
    entries = [[key, len(frames[key]), len(both) - len(frames[key]), zlib.crc32(both)] for key, both in stored.items()]
    with example.scratch() as workspace:
        place = workspace.db.with_name("remote")
        pack = shelve(
            "pack", part("index", {"entries": entries, "retires": [], "nonce": ""}), b"".join(stored.values())
        )
        shelve("head", part("head", {"root": root, "packs": [pack], "nonce": ""}))
        descriptor = part("descriptor", {"format": 1, "id": _ID, "view": memory.View()})
        (place / f"waggle-{_ID}-{_ID[:16]}.key").write_bytes(canonical.encode(descriptor))
        memory.clone(workspace, str(place))
        memory.add(workspace, "From here.")
        memory.sync(workspace)
        prune_remote(workspace)


def server_answers(data: bytes) -> None:
    """A laptop clones and syncs with a server that answers oddly."""
    in_lines, data = one_of((True, False), data)
    snapshot = snapshot_of(example.odd_lines(data if in_lines else b""))
    vectors = {key: zstandard.compress(msgspec.msgpack.encode(one)) for key, one in _vectors().items()}
    payloads = {key: wire.ChunkPayload(frame, vectors.get(key, b"")) for key, frame in snapshot.fresh.items()}
    sound = {
        wire.HELLO: wire.Hello("team", ()),
        wire.FETCH: wire.FetchPage(snapshot.tree, payloads, ()),
        wire.PUSH: wire.Receipt([]),
    }
    answers = mutated(msgspec.msgpack.decode(msgspec.msgpack.encode(sound)), b"" if in_lines else data)

    def post(_url, route, *_):
        return msgspec.msgpack.encode(answers.get(route) if isinstance(answers, dict) else answers)

    with mock.patch.object(http_client, "post", post), example.scratch() as workspace:
        memory.clone(workspace, "https://memory.example.com", api_key="key")
        memory.add(workspace, "From here.")
        memory.sync(workspace)
