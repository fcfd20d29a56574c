"""The test vectors, recomputed from spec/format.md and spec/merge.md with the standard library and zstandard alone."""

import hashlib
import io
import json
import struct
import zipfile
import zlib
from decimal import Decimal
from itertools import accumulate, pairwise
from pathlib import Path

import pytest
import zstandard

VECTORS = Path(__file__).parents[2] / "fixtures" / "vectors"
KINDS = ("nodes", "edges", "transcripts", "context_windows", "context_window_edges", "repos")


def each(pattern):
    return pytest.mark.parametrize("path", sorted(VECTORS.glob(pattern)), ids=lambda path: path.stem)


def canonical(value):
    if isinstance(value, dict):
        return "{" + ",".join(f"{canonical(key)}:{canonical(value[key])}" for key in sorted(value)) + "}"
    if isinstance(value, list | tuple):
        return "[" + ",".join(map(canonical, value)) + "]"
    if not isinstance(value, float):
        return json.dumps(value, ensure_ascii=False)
    shortest = Decimal(repr(value))
    if value == 0 or 1e-5 <= abs(value) < 1e16:
        return f"{shortest:f}"
    return f"{shortest:e}".replace("+", "")


def digest(data):
    return hashlib.sha256(data.encode() if isinstance(data, str) else data).hexdigest()


def derived_id(*parts):
    digits = digest(canonical(parts))
    return f"{digits[:8]}-{digits[8:12]}-8{digits[13:16]}-8{digits[17:20]}-{digits[20:32]}"


def cut(items, ends):
    runs = [[]]
    for item in items:
        runs[-1].append(item)
        if ends(runs[-1]):
            runs.append([])
    return [run for run in runs if run]


def chunk_ends(run):
    return zlib.crc32(json.loads(run[-1])[1].encode()) % 64 == 0 or sum(map(len, run)) >= 1 << 20


def page_ends(run):
    return run[-1][0].endswith(("00", "40", "80", "c0"))


@each("canonical-*.json")
def test_the_canonical_form(path):
    for text, expected in json.loads(path.read_bytes()).items():
        assert canonical(json.loads(text)) == expected


@each("*.abhi")
def test_a_files_members_chunks_and_content_hash(path):
    data = path.read_bytes()
    assert data[:4] == b"WGL\x01"
    archive = zipfile.ZipFile(io.BytesIO(data[4:]))
    members = {name: archive.read(name) for name in archive.namelist()}
    manifest = json.loads(members.pop("manifest.json"))
    assert manifest["members"] == {name: {"sha256": digest(body), "size": len(body)} for name, body in members.items()}

    index, root = json.loads(zstandard.decompress(members["index.json.zst"])), {}
    for kind in KINDS:
        places = pairwise(accumulate(index["frames"][kind], initial=0))
        text = b"".join(zstandard.decompress(members[f"{kind}.jsonl.zst"][start:stop]) for start, stop in places)
        lines = sorted(f"{canonical(json.loads(line))}\n".encode() for line in text.split(b"\n")[:-1])
        entries = [
            [digest(b"".join(run)), canonical(json.loads(run[0])[:2])[:-1], sum(map(len, run))]
            for run in cut(lines, chunk_ends)
        ]
        assert (b"".join(lines), entries) == (text, index["chunks"][kind])
        root[kind] = [digest(canonical(page)) for page in cut(entries, page_ends)]
    assert manifest["content_hash"] == f"sha256:{digest(canonical(root))}"
    assert manifest["commit"]["tree"] == digest(canonical(root))


def test_a_vector_is_keyed_by_its_text_and_scaled_to_127():
    archive = zipfile.ZipFile(VECTORS / "conflict-tombstone-hidden-edge-and-vector.abhi")
    assert archive.read("vectors/0.keys").hex() == digest("y")[:32]
    assert list(struct.unpack("4b", archive.read("vectors/0.int8"))) == [round(x * 127) for x in (0.5, -1, 0, 0.25)]


class Version:
    def __init__(self, created, id, fields, head):
        self.pair = [fields, head]
        head = head or {"id": digest(canonical(["version", id, fields]))[:24], "at": fields.get("updated_at", "")}
        self.stamp = head.get("at", created), head["id"], head.get("by", "")
        self.replaces, self.live = head.get("replaces", []), not head.get("deleted")
        writers = {
            tuple(name): (old.get("at", ""), old["id"], old.get("by", ""))
            for old in head.get("kept", [])
            for name in old["wrote"]
        }
        values = {(name,): value for name, value in fields.items() if name != "tags"}
        values |= {("tags", tag): tag for tag in fields.get("tags", [])}
        self.cells = {name: (writers.get(name, self.stamp), value) for name, value in values.items()}


def visible(live, name):
    def successors(cell):
        return {version.cells.get(name) for version in live if cell[0][1] in version.replaces} - {cell}

    cells = sorted({version.cells[name] for version in live if name in version.cells})
    return [cell for cell in cells if not successors(cell)] or [cell for cell in cells if None not in successors(cell)]


def as_fields(values):
    tags = sorted(value for name, value in values.items() if name[0] == "tags")
    return {name[0]: value for name, value in values.items() if len(name) == 1} | ({"tags": tags} if tags else {})


@each("merge-*.json")
def test_a_merge_and_what_readers_see_of_it(path):
    case, versions = json.loads(path.read_bytes()), {}
    for created, id, fields, head, others in map(json.loads, (case["left"], case["right"])):
        versions |= {(version := Version(created, id, *pair)).stamp: version for pair in [(fields, head), *others]}
    replaced = {old for version in versions.values() for old in version.replaces}
    kept = [versions[stamp] for stamp in sorted(versions) if stamp[1] not in replaced]
    assert canonical([created, id, *kept[0].pair, [version.pair for version in kept[1:]]]) == case["merged"]

    live, heads = [version for version in kept if version.live], sorted(version.stamp[1] for version in kept)
    shown = {name: cells for version in live for name in version.cells if (cells := visible(live, name))}
    disputed = [
        name for name, cells in shown.items() if len({value for _, value in cells}) > 1 and name != ("updated_at",)
    ]
    agreed = {name: max(value for _, value in cells) for name, cells in shown.items() if name not in disputed}
    seen = [
        {
            "kind": "nodes",
            "id": derived_id("side", id, heads, number) if number else id,
            "fields": as_fields(agreed | {name: version.cells[name][1] for name in disputed}),
        }
        for number, version in enumerate(live if disputed else live[:1])
    ]
    conflict = derived_id("conflict", id, heads, 1) if disputed or 0 < len(live) < len(kept) else ""
    if disputed:
        metadata = {"origin": "merge", "fields": [".".join(name) for name in disputed]}
        edge = {"source_id": id, "target_id": seen[1]["id"], "relationship": "contradicts", "metadata": metadata}
        seen.append({"kind": "edges", "id": conflict, "fields": edge})
    assert (seen, conflict) == (case["readers_see"], case["conflict"])
