"""Three machines work apart, and pull each other's files in any order: late, stale and repeated."""

import io
import tempfile
from itertools import count, permutations
from pathlib import Path
from typing import NamedTuple

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule

from abhi import memory
from abhi.model import line as lines
from abhi.model.visible import visible_records

WHO = st.integers(0, 2)
PICK = st.integers(0, 5)


class Act(NamedTuple):
    """One acknowledged change, with the acts that its machine had heard of."""

    seen: frozenset[int]
    touched: set[str]
    deleted: set[str]
    settled: set[str]


class Peer:
    def __init__(self, path):
        self.workspace = memory.Workspace(path, author=path.stem, recalling=memory.Recalling(model=None))
        self.workspace.store.db.run("PRAGMA synchronous = OFF")
        self.heard = set()

    def lines(self):
        graph = self.workspace.store.graph
        return {lines.key(line).id: line for kind in ("nodes", "edges") for line in graph.all_lines(kind)}

    def nodes(self):
        found = sorted(self.workspace.store.graph.all_lines("nodes"))
        return {
            record.id: record for line in found for record in visible_records("nodes", line) if record.kind == "nodes"
        }

    def export(self):
        stream = io.BytesIO()
        memory.commit(self.workspace, output=memory.Export(stream))
        return stream.getvalue(), frozenset(self.heard)

    @property
    def hash(self):
        return memory.show(self.workspace).content_hash


def words(record):
    return {record.text, *record.fields.get("tags", ())}


def pick(items, number):
    return items[number % len(items)] if items else None


class ThreeMachines(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.folder = tempfile.TemporaryDirectory()
        self.peers = [Peer(Path(self.folder.name, f"{name}.db")) for name in "abc"]
        self.files, self.acts, self.numbers = [], [], count()
        self.written, self.given_up = set(), set()

    def word(self):
        self.written.add(word := f"word {next(self.numbers)}")
        return word

    def act(self, peer, change, *, gives_up=False, deleted=(), settled=()):
        lines_before, nodes_before = peer.lines(), peer.nodes()
        change()
        touched = {id for id, line in peer.lines().items() if lines_before.get(id) != line}
        nodes = peer.nodes()
        for id, record in nodes_before.items() if gives_up else ():
            self.given_up |= words(record) - (words(nodes[id]) if id in nodes else set())
        self.acts.append(Act(frozenset(peer.heard), touched, set(deleted), set(settled)))
        peer.heard.add(len(self.acts) - 1)

    def take(self, peer, file):
        data, heard = file
        stale, before = heard <= peer.heard, peer.hash
        pulled = memory.pull(peer.workspace, io.BytesIO(data))
        peer.heard |= heard
        if stale:
            assert (peer.hash, pulled.commit, pulled.conflicts) == (before, None, [])
        elif pulled.commit:  # a pull may add edges of its own
            self.act(peer, tuple)

    @initialize()
    def start_from_one_node(self):
        self.add(0, "fact")
        self.sync(1, 0)
        self.sync(2, 0)

    @rule(who=WHO, node_type=st.sampled_from(["fact", "decision"]))
    def add(self, who, node_type):
        peer = self.peers[who]
        self.act(peer, lambda: memory.add(peer.workspace, self.word(), node_type=node_type, label="Topic"))

    @rule(who=WHO, which=PICK, tag=st.booleans())
    def edit(self, who, which, tag):
        peer = self.peers[who]
        if id := pick(list(peer.nodes()), which):
            change = {"add_tags": [self.word()]} if tag else {"content": self.word()}
            self.act(peer, lambda: memory.edit(peer.workspace, id, **change), gives_up=True)

    @rule(who=WHO, which=PICK)
    def edit_at_once_and_pull(self, who, which):
        """Conflicts would be rare if they were left to chance."""
        other = (who + 1) % 3
        self.edit(who, which, tag=False)
        self.edit(other, which, tag=False)
        self.sync(who, other)

    @rule(who=WHO, which=PICK)
    def supersede(self, who, which):
        peer = self.peers[who]
        if old := pick(list(peer.nodes()), which):
            self.act(
                peer, lambda: memory.link(peer.workspace, memory.add(peer.workspace, self.word()).id, "updates", old)
            )

    @rule(who=WHO, which=PICK)
    def delete(self, who, which):
        peer = self.peers[who]
        if id := pick(list(peer.nodes()), which):
            self.act(peer, lambda: memory.remove(peer.workspace, id), gives_up=True, deleted=[id])

    @rule(who=WHO, which=PICK, how=st.sampled_from(["first", "last", "text", "both"]))
    def resolve(self, who, which, how):
        peer = self.peers[who]
        if conflict := pick(memory.list_conflicts(peer.workspace), which):
            ids = [side.id for side in conflict.sides if side.id]
            choice = {"both": True} if how == "both" else {"keep": ids[0 if how == "first" else -1]}
            if how == "text" and conflict.source_node:
                choice = {"text": self.word()}
            self.act(peer, lambda: memory.resolve(peer.workspace, conflict.id, **choice), settled=[conflict.id])

    @rule(who=WHO, which=st.integers(0, 30))
    def restore(self, who, which):
        peer, (data, _) = self.peers[who], pick(self.files, which)
        self.act(peer, lambda: memory.restore(peer.workspace, io.BytesIO(data)), gives_up=True)
        assert not any(
            memory.diff(peer.workspace, io.BytesIO(data)).diff.ids("nodes", how) for how in ("added", "removed")
        )
        restored = peer.hash
        memory.restore(peer.workspace, io.BytesIO(data))
        assert peer.hash == restored

    @rule(who=WHO)
    def commit(self, who):
        self.files.append(self.peers[who].export())

    @rule(who=WHO, which=st.integers(0, 30))
    def pull_any_file(self, who, which):
        self.take(self.peers[who], pick(self.files, which))

    @rule(who=WHO, other=WHO)
    def sync(self, who, other):
        self.commit(other)
        self.take(self.peers[who], self.files[-1])

    @invariant()
    def nothing_deleted_returns_and_nothing_settled_reopens_unasked(self):
        for peer in self.peers:
            nodes, conflicts = peer.nodes(), {conflict.id for conflict in memory.list_conflicts(peer.workspace)}
            for number in peer.heard:
                act = self.acts[number]
                unforeseen = [self.acts[other] for other in peer.heard - act.seen - {number}]
                asked = {id for other in unforeseen for id in other.touched - other.deleted}
                assert (act.deleted - asked).isdisjoint(nodes)
                assert (act.settled - asked).isdisjoint(conflicts)

    def teardown(self):
        try:
            self.check_that_swapping_sides_gives_the_same_bytes()
            for _ in range(2):
                for who, other in permutations(range(3), 2):
                    self.sync(who, other)
            assert len({peer.hash for peer in self.peers}) == 1
            peer = self.peers[0]
            assert self.written - self.given_up <= {word for record in peer.nodes().values() for word in words(record)}
            checked, in_file = memory.fsck(peer.workspace), io.BytesIO(peer.export()[0])
            assert checked.errors == checked.warnings == []
            conflicts = memory.list_conflicts(peer.workspace)
            assert conflicts == memory.list_conflicts(peer.workspace, in_file)
            assert len(conflicts) == checked.summary.conflict_count
        finally:
            for peer in self.peers:
                peer.workspace.close()
            self.folder.cleanup()

    def check_that_swapping_sides_gives_the_same_bytes(self):
        outputs = []
        for pair in permutations(peer.export()[0] for peer in self.peers[:2]):
            outputs.append(io.BytesIO())
            memory.merge(self.peers[2].workspace, *map(io.BytesIO, pair), output=memory.Export(outputs[-1]))
        assert outputs[0].getvalue() == outputs[1].getvalue()


TestThreeMachines = ThreeMachines.TestCase
TestThreeMachines.settings = settings(max_examples=settings().max_examples // 2, stateful_step_count=30)
