"""What the fuzzer calls. A target may raise WaggleError, and nothing else."""

import io
import json
import re
import tempfile
from contextlib import suppress
from datetime import UTC, datetime
from functools import cache
from pathlib import Path

from abhi import canonical, find, grep, memory, times
from abhi.crypto import header, trust
from abhi.errors import WaggleError
from abhi.exchange.readers import reading
from abhi.file import salvage, schema3
from abhi.file.outgoing import Outgoing
from abhi.model import line as lines
from abhi.model.kinds import KINDS
from abhi.recall import durations, periods, terms
from abhi.snapshot import chunk as chunks
from abhi.snapshot.snapshot import Snapshot
from abhi.snapshot.summary import Summary, View
from abhi.verbs.sources import opened
from waggle_cli.clients import jsonc
from waggle_cli.render import diff as render_diff
from waggle_cli.render import listing
from waggle_cli.render import records as render_records

FIXTURES = Path(__file__).parents[1] / "fixtures"
ODD_VALUES = [None, True, 0, -1, 2**70, 1.5, "", "x", "\0", "2026-01-01", [], [[]], ["x"], [{}], {}, {"x": {"y": 1}}]
KEYS = ["metadata", "tags", "private", "stands_for", "resolved", "winner", "deleted", "valid_to", "waggle", "id", "x"]


def mutated(value, data: bytes):
    """A JSON value with a few of its parts replaced, as `data` says. Changing bytes would rarely leave it JSON."""
    root = [json.loads(json.dumps(value))]
    for at in range(0, min(len(data), 24) - 3, 4):
        places = list(_places(root))
        holder, key = places[int.from_bytes(data[at : at + 2]) % len(places)]
        other, other_key = places[int.from_bytes(data[at + 2 : at + 4]) % len(places)]
        new = json.loads(
            json.dumps(other[other_key] if data[at + 2] % 3 == 0 else ODD_VALUES[data[at + 3] % len(ODD_VALUES)])
        )
        if isinstance(holder[key], dict) and data[at + 2] % 2:
            holder[key][KEYS[data[at + 2] % len(KEYS)]] = new
        else:
            holder[key] = new
    return root[0]


def _places(holder):
    for key in list(holder) if isinstance(holder, dict) else range(len(holder)):
        yield holder, key
        if isinstance(holder[key], dict | list):
            yield from _places(holder[key])


@cache
def _example(format: str) -> bytes:
    """A small memory with edits, a tombstone, evidence and open conflicts."""
    out, reference = io.BytesIO(), FIXTURES / "reference"
    with tempfile.TemporaryDirectory() as folder, memory.Workspace(Path(folder, "a.db")) as workspace:
        for name, base in (("base", None), ("left", reference / "base.abhi"), ("right", reference / "base.abhi")):
            memory.pull(workspace, reference / f"{name}.abhi", base=base)
        memory.commit(workspace, output=memory.Export(out, format, session_id="la-design", embeddings=False))
    return out.getvalue()


@cache
def _example_records():
    with opened(memory.Workspace()) as sources:
        snapshot = sources.open(io.BytesIO(_example("abhi"))).snapshot()
        return [[json.loads(line) for line in snapshot.lines(kind)] for kind in KINDS]


def _use(file: bytes) -> None:
    """Every verb that reads a file."""
    with tempfile.TemporaryDirectory() as folder, memory.Workspace(Path(folder, "a.db")) as workspace:
        good = _example("abhi")
        for verb in (
            lambda: memory.fsck(workspace, io.BytesIO(file), memory.Demands(no_conflicts=True)),
            lambda: memory.grep(workspace, ".", io.BytesIO(file)),
            lambda: list(render_diff.patch(memory.diff(workspace, io.BytesIO(good), io.BytesIO(file)).diff)),
            lambda: [list(render_records.conflict(one)) for one in memory.list_conflicts(workspace, io.BytesIO(file))],
            lambda: list(listing.listing(memory.list_records(workspace, io.BytesIO(file)))),
            lambda: memory.convert(workspace, io.BytesIO(file), output=memory.Export(io.BytesIO(), "v2")),
            lambda: memory.convert(
                workspace,
                io.BytesIO(file),
                output=memory.Export(io.BytesIO(), project="lantern-app", redact=["e"], transcripts=False),
            ),
            lambda: memory.merge(
                workspace, io.BytesIO(good), io.BytesIO(file), base=io.BytesIO(good), output=memory.Export(io.BytesIO())
            ),
        ):
            with suppress(WaggleError):
                verb()
        memory.pull(workspace, io.BytesIO(good))
        with suppress(WaggleError):
            memory.pull(workspace, io.BytesIO(file))
        checked = memory.fsck(workspace)
        assert checked.valid, checked.errors
        for conflict in memory.list_conflicts(workspace):
            with suppress(WaggleError):
                memory.resolve(workspace, conflict.id, text="Settled.")


def records(data: bytes) -> None:
    """Odd records in a schema-3 file whose hashes all hold."""
    tree, frames = {}, {}
    for kind, found in zip(KINDS, _example_records(), strict=True):
        odd = mutated(found, data[1:]) if data and KINDS[data[0] % 8 % len(KINDS)] == kind else found
        run = sorted(map(canonical.encode, odd if isinstance(odd, list) else []))
        try:
            whole, rest = chunks.cut(run)
        except canonical.MALFORMED:
            return
        pieces = [*whole, *([chunks.join(rest)] if rest else [])]
        tree[kind] = [chunks.describe(piece) for piece in pieces]
        frames |= zip((chunk.digest for chunk in tree[kind]), chunks.compress(pieces), strict=True)
    file = io.BytesIO()
    outgoing = Outgoing(
        snapshot=Snapshot(tree, fresh=frames),
        summary=Summary(),
        text_keys=[],
        view=View(),
        commit=None,
        complete=True,
        weak_edges_below=0,
    )
    schema3.write(file, outgoing)
    _use(file.getvalue())


def rows(data: bytes) -> None:
    """Odd rows, as a backup and a schema-2 file hold them."""
    _use(json.dumps(mutated(json.loads(_example("backup")), data)).encode())


def container(data: bytes) -> None:
    """A file with a few bytes changed."""
    file = bytearray(_example("v2" if data[:1] > b"\xc0" else "abhi"))
    for at in range(1, len(data) - 2, 3):
        file[-1 - int.from_bytes(data[at : at + 2]) % len(file)] = data[at + 2]
    with suppress(WaggleError):
        memory.fsck(memory.Workspace(), io.BytesIO(file))
    salvage.salvage("the file", bytes(file))


def exports(data: bytes) -> None:
    """Other programs' exports, with odd values or odd bytes."""
    samples = sorted(path for path in (FIXTURES / "imports").rglob("*") if path.is_file())
    sample = samples[int.from_bytes(data[:1]) % len(samples)]
    text = sample.read_bytes()
    try:
        if sample.suffix == ".jsonl":
            odd = mutated([json.loads(line) for line in text.splitlines()], data[1:])
            text = "\n".join(map(json.dumps, odd if isinstance(odd, list) else [odd])).encode()
        else:
            text = json.dumps(mutated(json.loads(text), data[1:])).encode()
    except ValueError:
        at = int.from_bytes(data[1:3]) % len(text)
        text = text[:at] + data[3:] + text[at:]
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, sample.name)).write_bytes(text)
        list(reading.read_paths([path]))


def patterns(data: bytes) -> None:
    """grep's byte filter never hides a match."""
    pattern, _, text = data.decode(errors="ignore").partition("\n")
    if re.search(r"\{\d{3}|[*+}].*[*+{]", pattern):
        return  # slow for `re` itself
    for ignore_case in (False, True):
        compiled = grep.compile_pattern(pattern, ignore_case=ignore_case)
        if any(map(compiled.regex.search, text.split("\n"))):
            assert compiled.may_match(lines.fresh("", "id", {"content": text}))


def config_files(data: bytes) -> None:
    """What is put into JSON with comments can be read back."""
    text = jsonc.put(data.decode(errors="ignore"), ("servers", "waggle"), {"command": "x"})
    assert jsonc.get(text, ("servers", "waggle")) == {"command": "x"}
    assert jsonc.get(jsonc.drop(text, ("servers", "waggle")), ("servers", "waggle")) is None


def small_languages(data: bytes) -> None:
    text = data.decode(errors="ignore")
    periods.periods_in(text, datetime(2026, 3, 1, tzinfo=UTC))
    terms.question_terms(text)
    for parse in (
        lambda: find.parse(f"FIND nodes {text}"),
        lambda: times.parse(text),
        lambda: durations.since(text),
        lambda: durations.from_now(text),
        lambda: header.read_header(io.BytesIO(b"WGE\x01" + data)),
        lambda: trust.parse_trusted_keys(data, "the file"),
    ):
        with suppress(WaggleError):
            parse()


TARGETS = {
    target.__name__: target for target in (records, rows, container, exports, patterns, config_files, small_languages)
}


def run(name: str, data: bytes) -> None:
    with suppress(WaggleError):
        TARGETS[name](data)
