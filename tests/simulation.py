"""Three machines that do random things to a shared memory, checked against `oracle` after every step."""

import io
import json
import random
import re
import shutil
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import NamedTuple
from unittest import mock

from leaks import in_database, unzipped
from oracle import Act, Knowledge, Oracle, Secrets

from abhi import memory
from abhi.verbs.exports.context_bundle import export_bundle
from abhi.verbs.exports.graphml import export_graphml
from abhi.verbs.exports.markdown_vault import export_vault
from abhi.verbs.history.undo import list_operations
from abhi.verbs.imports.markdown_vault import import_vault
from abhi.verbs.read.salvage import salvage
from abhi.verbs.remember.canonicalize import canonicalize

PROJECT, IGNORED_LABEL = "shop", "Diary"
SKEWS = (timedelta(0), timedelta(hours=2), timedelta(days=1), timedelta(days=-40))
WEIGHTS = {
    "add": 3, "say": 3, "edit": 4, "tag": 1, "edit_on_two_machines": 3, "delete": 3, "resolve": 4, "fold": 2,
    "make_private": 2, "make_public": 1, "ignore": 1, "purge": 2, "edit_in_vault": 2,
    "switch": 3, "merge_branch": 1, "undo": 3, "undo_past_a_pull": 2, "gc": 1, "skew_clock": 1,
    "hand_over": 5, "pull_old_file": 2, "sync": 5, "salvage": 1, "export": 2,
}  # fmt: skip


def words_in(value):
    text = value.decode("latin-1") if isinstance(value, bytes) else json.dumps(value)
    return set(re.findall(r"zq\d+qz", text))


def words_in_files(*paths):
    files = [file for path in paths for file in (path, *path.rglob("*")) if file.is_file()]
    return words_in(b"\n".join(piece for file in files for piece in (bytes(file), *unzipped(file.read_bytes()))))


def pick(items, number):
    return items[number % len(items)] if items else None


class Shown(NamedTuple):
    """A node as its user sees it."""

    content: list[str]
    words: set[str]  # in its content, tags and aliases
    id: str
    record: str  # the sides of a conflict share it
    label: str
    in_conflict: bool
    all_words: set[str]  # in its evidence too

    @property
    def word(self):
        return self.content[0]


class Machine:
    def __init__(self, folder):
        self.folder, self.db, self.name = folder, folder / "memory.db", folder.name
        self.workspace = memory.Workspace(self.db, author=self.name, recalling=memory.Recalling(model=None))
        self.workspace.store.db.run("PRAGMA synchronous = OFF")
        self.branch, self.branches, self.secrets = "main", {"main": Knowledge()}, Secrets()
        self.before = {}  # by operation: the branch and knowledge before it, and the act that it was
        self.undone = []  # each undo's act, with the act that it took back, its branch, and the acts behind it
        self.private_records, self.ignores, self.skew = set(), False, SKEWS[0]
        self.nodes, self.turn_words, self.ever_shown = [], set(), set()

    @property
    def knowledge(self):
        return self.branches[self.branch]

    def learn(self, knowledge):
        self.branches[self.branch] |= knowledge
        for undo, act, branch, behind in self.undone:  # an undo still counts when what it took back arrives again
            is_sure = act in self.knowledge.sure and branch == self.branch
            self.branches[self.branch] |= undo.as_knowledge() if is_sure else undo.as_knowledge().in_doubt()
            self.branches[self.branch] |= Knowledge(possible=behind if branch == self.branch else frozenset())

    def learn_everywhere(self, news):
        """On every branch, and in every state that an undo can return to."""
        self.branches = {name: knowledge | news for name, knowledge in self.branches.items()}
        self.before = {seq: (branch, knowledge | news, act) for seq, (branch, knowledge, act) in self.before.items()}


class Simulation:
    """Each step is a method that takes a machine and two random numbers."""

    def __init__(self, folder):
        self.folder, self.oracle, self.log = folder, Oracle(), []
        self.machines = [Machine(folder / name) for name in "abc"]
        self.active, self.files, self.on_remote = self.machines[0], [], Knowledge()
        self.source_turn, self.lost_sides, self.remote_words = {}, {}, set()

    def run(self, steps):
        with mock.patch("abhi.times.now", self._now):
            try:
                self._start()
                for name, who, first, second in steps:
                    self._step(name, self.machines[who], first, second)
                self._finish()
            except Exception as error:
                error.add_note("\n".join(self.log))
                raise
            finally:
                for machine in self.machines:
                    machine.workspace.close()

    def _now(self):
        return (datetime.now(UTC) + self.active.skew).isoformat(timespec="microseconds")

    def _start(self):
        first, *others = self.machines
        memory.init_remote(first.workspace, str(self.folder / "remote"), encrypt=False)
        for name in ("add", "say", "sync"):
            self._step(name, first, 0, 0)
        for machine in others:
            memory.clone(machine.workspace, str(self.folder / "remote"))
            machine.learn(self.on_remote)
            self._check(machine)

    def _finish(self):
        for machine in self.machines:
            if machine.branch != "main":
                self._step("switch", machine, 0, 0)
        for machine in self.machines * 3:
            self._step("sync", machine, 0, 0)
        for machine in self.machines:
            assert memory.fsck(machine.workspace).errors == []
            self._write_file(machine)
        if not any(machine.secrets.ever_kept_back or machine.secrets.purged for machine in self.machines):
            assert len({memory.show(machine.workspace).content_hash for machine in self.machines}) == 1

    def _step(self, name, machine, first, second):
        """Run one step, note what each of its operations would be undone to, and check the machine."""
        self.active, start = machine, (machine.branch, machine.knowledge)
        self.log.append(f"{machine.name} on {machine.branch}: {name}")
        known = {operation.seq for operation in list_operations(machine.workspace, 10)}
        act = getattr(self, name)(machine, first, second)
        if act:
            machine.learn(act.as_knowledge())
        for operation in list_operations(machine.workspace, 3):
            if operation.seq not in known and not name.startswith("undo"):
                machine.before.setdefault(operation.seq, (*start, act))
        self._check(machine)

    def _say(self, text):
        self.log[-1] += f" {text}"

    def _check(self, machine):
        self._look(machine)
        oracle, in_nodes = self.oracle, {word for node in machine.nodes for word in node.words}
        held = in_nodes | (machine.turn_words & oracle.said)
        self._say(f"-> {[sorted(node.words) for node in machine.nodes]}")
        assert not (lost := oracle.must_hold(machine.knowledge) - held), f"lost: {lost}"
        assert not (returned := held - oracle.may_hold(machine.knowledge)), f"returned: {returned}"
        assert not (purged := (held & machine.secrets.purged) - oracle.copied), f"purged, and back: {purged}"

    def _look(self, machine):
        """Read the graph as its user would, and extend the user's wishes to the words that they cover."""
        machine.nodes, machine.turn_words, secrets = [], set(), machine.secrets
        for record in memory.list_records(machine.workspace):
            fields = record.fields
            self.oracle.saw_together(words_in(fields))
            if record.kind == "transcripts":
                machine.turn_words |= words_in(fields)
            elif record.kind == "nodes":
                content = sorted(words_in(record.text))
                assert content, f"the node {record.id} has no text"
                words = words_in([record.text, fields.get("tags"), fields.get("aliases")])
                label = fields["label"]
                machine.nodes.append(
                    Shown(content, words, record.id, record.record, label, bool(record.conflict), words_in(fields))
                )
        machine.nodes.sort(key=lambda node: (node.content, sorted(node.words), node.in_conflict))
        for node in machine.nodes:
            machine.ever_shown |= node.words
            covered = node.all_words | {self.source_turn[word] for word in node.all_words & self.source_turn.keys()}
            if node.record in machine.private_records:
                if node.record not in self.lost_sides and any(node.word in lost for lost in self.lost_sides.values()):
                    self._copy(machine, node.all_words - {node.word})  # a losing side shares these with the winner
                secrets.private |= covered | self.lost_sides.get(node.record, set())
            if machine.ignores and node.label == IGNORED_LABEL:
                secrets.ignored |= covered
        secrets.ever_kept_back |= secrets.private | secrets.ignored

    def _check_output(self, machine, words, *, for_other_people=False):
        forbidden = self.oracle.must_not_leave(machine.secrets, for_other_people=for_other_people)
        assert not (leaked := words & forbidden), f"leaked: {leaked}"

    def _act(self, machine, subject, **effects):
        self._say(f"{subject} {effects}")
        return Act(subject, machine.knowledge.sure, **effects)

    def _change(self, machine, node, adds=(), removes=()):
        """A person's change to a node. A word that another node shows too may stay."""
        elsewhere = {word for other in machine.nodes if other is not node for word in other.words}
        self.oracle.unreviewed -= self.oracle.family(node.word)
        # Changing one side of a conflict makes each side a record of its own.
        sides = [side for side in machine.nodes if node.in_conflict and side.record == node.record]
        self._copy(machine, *(side.all_words for side in sides))
        effects = {"adds": set(adds), "removes": set(removes) - elsewhere, "may_remove": set(removes)}
        is_kept_back = node.word in machine.secrets.private  # then no side of it may vanish for others
        return self._act(machine, node.word, moves=set() if is_kept_back else {side.word for side in sides}, **effects)

    def _copy(self, machine, *groups):
        words = set().union(*groups)
        words |= {self.source_turn[word] for word in words & self.source_turn.keys()}
        self.oracle.copied |= words - machine.secrets.private - machine.secrets.ignored

    def _other(self, machine, number):
        return pick([other for other in self.machines if other is not machine], number)

    # Edits

    def add(self, machine, label, kind):
        word, private = self.oracle.new_word(), kind % 8 == 7
        details = {"label": pick(["Plans", IGNORED_LABEL], label), "node_type": pick(["fact", "decision"], kind)}
        node = memory.add(machine.workspace, f"About {word}", project=PROJECT, private=private, **details)
        if private:
            machine.private_records.add(node.id)
        return self._act(machine, word, adds={word})

    def say(self, machine, label, _):
        """An assistant stores a turn, and a node that quotes it."""
        word = self.oracle.new_word()
        chat = self.source_turn[word] = self.oracle.new_word(beside=word)
        node = memory.ReadyNode(f"About {word}", label=pick(["Plans", IGNORED_LABEL], label))
        text = f"```\n{node.content}\n{chat}\n```"  # the extractor leaves code alone
        memory.observe(machine.workspace, text, nodes=[node], project=PROJECT, session_id=f"s{len(self.log)}")
        self.oracle.said.add(chat)
        self.oracle.unreviewed.add(word)
        return self._act(machine, word, adds={word, chat})

    def edit(self, machine, which, _):
        if node := pick(machine.nodes, which):
            word = self.oracle.new_word(beside=node.word)
            memory.edit(machine.workspace, node.id, content=f"About {word}")
            return self._change(machine, node, adds=[word], removes=node.content)
        return None

    def tag(self, machine, which, _):
        if node := pick(machine.nodes, which):
            word = self.oracle.new_word(beside=node.word)
            memory.edit(machine.workspace, node.id, add_tags=[word])
            self.oracle.attached.add(word)
            return self._change(machine, node, adds=[word])
        return None

    def edit_on_two_machines(self, machine, which, how):
        """Conflicts would be rare if they were left to chance."""
        other = self._other(machine, how)
        theirs = [node.id for node in other.nodes]
        if node := pick([node for node in machine.nodes if node.id in theirs], which):
            self._step("edit", machine, machine.nodes.index(node), 0)
            self._step(pick(["edit", "edit", "delete"], how // 2), other, theirs.index(node.id), 0)
            self._step("hand_over", machine, how, 0)

    def delete(self, machine, which, _):
        if node := pick(machine.nodes, which):
            memory.remove(machine.workspace, node.id)
            return self._change(machine, node, removes=node.words)
        return None

    def resolve(self, machine, which, how):
        def sides(conflict):
            return [node for node in machine.nodes if node.id in {side.id for side in conflict.sides}]

        conflicts = sorted(filter(sides, memory.list_conflicts(machine.workspace)), key=lambda one: sides(one)[0][0])
        if not (conflict := pick(conflicts, which)):
            return None
        nodes, how, added = sides(conflict), pick(["first", "last", "text", "both"], how), set()
        self.oracle.relate(*(node.word for node in nodes))
        if how == "text":
            added = {self.oracle.new_word(beside=nodes[0].word)}
            memory.resolve(machine.workspace, conflict.id, text=f"About {min(added)}")
        else:
            choice = {"both": True} if how == "both" else {"keep": nodes[0 if how == "first" else -1].id}
            memory.resolve(machine.workspace, conflict.id, **choice)
        if conflict.cause == "edit" and how != "both":
            self.lost_sides.setdefault(nodes[0].record, set()).update(node.word for node in nodes)
        else:
            records = {node.record for node in nodes}
            self._copy(machine, *(node.all_words for node in machine.nodes if node.record in records))
        self.oracle.unreviewed -= self.oracle.family(nodes[0].word)
        self._say(how)
        return self._act(machine, nodes[0].word, adds=added, moves={node.word for node in nodes})

    def fold(self, machine, first, second):
        kept, folded = pick(machine.nodes, first), pick(machine.nodes, second)
        with suppress(memory.WaggleError):  # it refuses what would leak
            if kept:
                canonicalize(machine.workspace, kept.id, [folded.id])
                self.oracle.relate(kept.word, folded.word)
                self._copy(machine, folded.all_words)
                self.oracle.attached |= folded.words
                self._say(f"{folded.word} into")
                return replace(self._change(machine, kept), moves=folded.words)
        return None

    def edit_in_vault(self, machine, which, how):
        """Export a vault and import it with one note changed. Its node may have been edited meanwhile."""
        vault, node = machine.folder / f"vault{len(self.log)}", pick(machine.nodes, which)
        export_vault(machine.workspace, memory.Export(vault))
        self._check_output(machine, words_in_files(vault))
        notes = [path for path in vault.rglob("*.md") if node and f"\nid: {node.id}\n" in path.read_text()]
        if not notes or node.in_conflict:
            return None
        if how % 3 == 0:
            notes[0].write_text(notes[0].read_text().replace("\nid: ", "\nprivate: true\nid: ", 1))
            import_vault(machine.workspace, vault)
            machine.private_records.add(node.record)
            return self._marked(machine, self._change(machine, node))
        word, act = self.oracle.new_word(beside=node.word), None
        notes[0].write_text(notes[0].read_text().replace(f"About {node.word}", f"About {word}", 1))
        if how % 3 == 1:
            self._step("edit", machine, which, 0)
            act = self._act(machine, node.word, adds={word})
        import_vault(machine.workspace, vault)
        return act or self._change(machine, node, adds=[word], removes=node.content)

    # Keeping back

    def make_private(self, machine, which, _):
        if node := pick(machine.nodes, which):
            memory.edit(machine.workspace, node.id, private=True)
            machine.private_records.add(node.record if not node.in_conflict else node.id)
            if node.in_conflict:
                machine.secrets.private |= {side.word for side in machine.nodes if side.record == node.record}
            self.oracle.unreviewed -= self.oracle.family(node.word)
            return self._marked(machine, self._act(machine, node.word))
        return None

    def _marked(self, machine, act):
        """A private mark outlasts a switch or an undo, as an edit that can cross a deletion."""
        machine.learn_everywhere(act.as_knowledge().in_doubt())
        return act

    def make_public(self, machine, which, _):
        if node := pick([node for node in machine.nodes if node.word in machine.secrets.private], which):
            memory.edit(machine.workspace, node.id, private=False)
            family = self.oracle.family(node.word)
            machine.private_records -= {one.record for one in machine.nodes if one.word in family}
            machine.secrets.private -= family
            self.oracle.copied |= family  # its turn may stay private, and it then travels as a stand-in
            return self._change(machine, node)
        return None

    def ignore(self, machine, *_):
        (machine.folder / ".abhiignore").write_text(f"*/*/{IGNORED_LABEL}\n")
        machine.ignores = True

    def purge(self, machine, which, _):
        word = pick(sorted(machine.ever_shown), which)
        if not memory.purge(machine.workspace, matching=word).records:
            return
        assert word not in words_in(in_database(machine))
        machine.secrets.purged.add(word)
        act, family = self._act(machine, word, purges=word), self.oracle.family(word)
        # A purge rewrites every commit, and may put a record's newest form in any of them.
        past = [*machine.branches.values(), *(knowledge for _, knowledge, _ in machine.before.values())]
        rewritten = frozenset(one for knowledge in past for one in knowledge.possible if one.subject in family)
        machine.learn_everywhere(act.as_knowledge() | Knowledge(possible=rewritten))

    # History

    def switch(self, machine, *_):
        target = "trial" if machine.branch == "main" else "main"
        if target not in machine.branches:
            memory.commit(machine.workspace)  # or the work would move to the new branch
        memory.switch(machine.workspace, target, create=target not in machine.branches)
        machine.branches.setdefault(target, machine.knowledge)
        machine.branch = target

    def merge_branch(self, machine, *_):
        other = "trial" if machine.branch == "main" else "main"
        if other in machine.branches:
            memory.pull(machine.workspace, other)
            machine.learn(machine.branches[other])

    def undo(self, machine, *_):
        operation = pick(list_operations(machine.workspace, 1), 0)
        if not operation or operation.seq not in machine.before or operation.name == "switch":
            return None
        branch, knowledge, act = machine.before[operation.seq]
        memory.undo(machine.workspace)
        self._say(operation.name)
        if operation.effect == "reset":
            machine.branches[branch] = knowledge
            machine.learn(Knowledge())
        if operation.effect != "edit" or not act:
            return None
        if self.oracle.family(act.subject) & machine.secrets.purged:  # a purge forgets how to undo
            undo = self._act(machine, act.subject, may_add=act.may_remove, may_remove=act.adds)
        else:
            undo = self._act(machine, act.subject, adds=act.may_remove, removes=act.adds, moves=act.moves)
        # Its version may replace the sides that an undone pull had brought, and those then return with it.
        behind = frozenset(one for one in machine.knowledge.possible if one.subject in self.oracle.family(act.subject))
        machine.undone.append((undo, act, branch, behind))
        return undo

    def undo_past_a_pull(self, machine, *_):
        for _ in range(4):
            operation = pick(list_operations(machine.workspace, 1), 0)
            self._step("undo", machine, 0, 0)
            if not operation or operation.name == "pull":
                break

    def gc(self, machine, *_):
        memory.gc(machine.workspace)

    def skew_clock(self, machine, which, _):
        machine.skew = pick(SKEWS, which)

    # Exchange

    def _write_file(self, machine):
        self.active, stream = machine, io.BytesIO()
        start = machine.branch, machine.knowledge, None
        memory.commit(machine.workspace, output=memory.Export(stream))
        for operation in list_operations(machine.workspace, 1):
            if operation.name == "commit":
                machine.before.setdefault(operation.seq, start)
        self._check_output(machine, words_in(b"\n".join(unzipped(stream.getvalue()))))
        self.files.append((stream.getvalue(), self.oracle.sent(machine.knowledge, machine.secrets)))

    def hand_over(self, machine, which, _):
        self._say(f"from {self._other(machine, which).name}")
        self._write_file(self._other(machine, which))
        self.active = machine
        self.pull_old_file(machine, -1, 0)

    def pull_old_file(self, machine, which, _):
        if file := pick(self.files, which):
            memory.pull(machine.workspace, io.BytesIO(file[0]))
            machine.learn(file[1])

    def sync(self, machine, *_):
        if machine.branch == "main":
            memory.sync(machine.workspace)
            machine.learn(self.on_remote)
            self._look(machine)
            words = words_in_files(self.folder / "remote")
            self._check_output(machine, words - self.remote_words)
            self.remote_words |= words
            self.on_remote |= self.oracle.sent(machine.knowledge, machine.secrets)

    def salvage(self, machine, which, _):
        """Salvage the database as if it were a file, then pull what is left of another machine's file."""
        damaged, saved = self.folder / "damaged.abhi", self.folder / f"saved{len(self.log)}.abhi"
        with suppress(memory.WaggleError):
            salvage(machine.workspace, machine.db, output=saved)
            self._check_output(machine, words_in_files(saved))
            saved.unlink()
        if file := pick(self.files, which):
            damaged.write_bytes(file[0][:-40])
            with suppress(memory.WaggleError):  # an empty file has nothing to save
                salvage(machine.workspace, damaged, output=saved)
            if saved.exists():
                memory.pull(machine.workspace, saved)
                machine.learn(file[1])

    def export(self, machine, how, _):
        folder = self.folder / f"out{len(self.log)}"
        in_git = how % 2 == 0
        (folder / ".git" if in_git else folder).mkdir(parents=True)
        writer, name = pick(
            [
                (lambda workspace, export: memory.commit(workspace, output=export), "memory.abhi"),
                (lambda workspace, export: memory.commit(workspace, output=export), "backup.json"),
                (export_vault, "vault"),
                (export_graphml, "memory.graphml"),
                (export_bundle, "bundle.md"),
            ],
            how // 2,
        )
        self._say(name + " in git" * in_git)
        writer(machine.workspace, memory.Export(folder / name, project=PROJECT))
        self._check_output(machine, words_in_files(folder), for_other_people=in_git)
        shutil.rmtree(folder)


def random_steps(seed, length=30):
    """Each run leaves some kinds of step out, so that the others meet more often."""
    dice = random.Random(seed)
    weights = [weight * (dice.random() < 0.7) for weight in WEIGHTS.values()]
    names = dice.choices(list(WEIGHTS), weights, k=length)
    return [(name, dice.choice([0, 0, 1, 1, 2]), dice.randrange(120), dice.randrange(120)) for name in names]


def simulate(folder, steps):
    Simulation(Path(folder)).run(steps)
