"""Four people, real git and a hosting site without the driver. Each work tree recalls what it has checked out.

`REPO_ROUNDS=100 pytest tests/verbs/repo/test_four_clones.py` is the long run.
"""

import os
import random
import re
import subprocess
from collections import Counter
from pathlib import Path

from abhi import memory
from waggle_cli import git_setup

ROUNDS = int(os.environ.get("REPO_ROUNDS", "4"))
SEED = int(os.environ.get("REPO_SEED", "18"))
WORD = re.compile(r"zq\d+x")  # each text has one, which no other text has


def git(folder, *arguments, check=True):
    identity = ("-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "core.editor=true")
    done = subprocess.run(["git", *identity, *arguments], cwd=folder, capture_output=True, encoding="utf-8")
    assert not (check and done.returncode), done
    return None if done.returncode else done.stdout


class Person:
    def __init__(self, team, name, *, has_driver):
        self.team, self.top = team, team.folder / name / "shop"
        git(team.folder, "clone", "-q", "shop.git", self.top)
        if has_driver:
            git_setup.install_for_notes(str(self.top / ".waggle"))
        recalling = memory.Recalling(model=None)
        self.workspace = memory.Workspace(
            self.top.parent / "memory.db", author=name, folder=self.top, recalling=recalling
        )
        self.own_words, self.branches = set(), {}  # for each open branch, whether it only adds

    def git(self, *arguments, check=True):
        found = git(self.top, *arguments, check=check)
        self.check()
        return found

    def files(self):
        return sorted((self.top / ".waggle" / "memory").glob("*.md"))

    def check(self):
        """What it recalls, against the words in its files. The links' names are no part of a node's text."""
        texts = (file.read_text().partition("## Relations")[0] for file in self.files())
        expected = Counter(word for text in texts for word in set(WORD.findall(text)))
        listed = memory.list_nodes(self.workspace, limit=10_000).nodes
        assert Counter(word for node in listed for word in WORD.findall(node.content)) == expected
        for word in self.team.chance.sample(self.team.words, min(3, len(self.team.words))):
            found = memory.search(self.workspace, word, memory.Where(project="shop"), depth=0).nodes
            assert any(word in node.content for node in found) == (word in expected)
        self.team.done["check"] += 1

    def change(self):
        """Add, edit or delete a node, and say whether it was an addition."""
        chance, (word, text) = self.team.chance, self.team.new_text()
        held = [node.id for node in memory.list_nodes(self.workspace, limit=10_000).nodes]
        action = chance.choice(["add", "add", "write", "edit", "edit", "tag", "delete"] if held else ["add"])
        target = chance.choice(sorted(held)[:3]) if held else None  # a few, so that edits collide
        if action == "add":
            self.own_words.add(word)
            node = memory.add(self.workspace, text, project=memory.project_of(self.workspace, self.top, record=True))
            for own in memory.repo_status(self.workspace).missing[:1] + self.moved(held)[:1]:
                with memory.Workspace(self.workspace.db) as outside:  # an edge from an older node to the new one
                    memory.link(outside, getattr(own, "node_id", own), "depends_on", node.id)
            memory.repo_add(self.workspace, node.id)
        elif action == "write":
            (self.top / ".waggle" / "memory").mkdir(exist_ok=True)
            (self.top / ".waggle" / "memory" / f"by-hand-{len(self.team.words)}.md").write_text(text)
        elif action == "edit":
            memory.edit(self.workspace, target, content=text)
        elif action == "tag":
            memory.edit(self.workspace, target, add_tags=[f"tag{len(self.team.words)}"])
        else:
            memory.remove(self.workspace, target)
        self.check()
        self.commit()
        self.team.done[action] += 1
        return action in ("add", "write")

    def moved(self, ids):
        return sorted(self.workspace.store.graph.visible("nodes", ids))

    def commit(self):
        git(self.top, "add", "-A")
        git(self.top, "commit", "-q", "--allow-empty", "-m", "work")

    def through_conflicts(self, command, *arguments):
        """Run a merge, rebase or revert to its end, and settle what it leaves. Say whether there was a conflict."""
        is_clean = is_done = self.git(command, *arguments, check=False) is not None
        while not is_done:
            self.settle()
            git(self.top, "add", "-A")
            step = ("rebase", "--continue") if command == "rebase" else ("commit", "--allow-empty", "-m", "settled")
            is_done = self.git(*step, check=False) is not None
        if self.settle():
            self.commit()
            is_clean = False
        return not is_clean

    def settle(self):
        """Keep the first side of each conflict, as a person does in an editor."""
        marked = [file for file in self.files() if "<<<<<<<" in file.read_text()]
        for file in marked:
            file.write_text(re.sub(r"(?ms)^<{7}.*?\n(.*?)^={7}\n.*?^>{7}.*?\n", r"\1", file.read_text()))
            self.team.done["markers"] += 1
        self.check()
        return bool(marked)


class Team:
    def __init__(self, folder):
        self.folder, self.chance, self.words, self.done = folder, random.Random(SEED), [], Counter()
        git(folder, "init", "-q", "--bare", "-b", "main", "shop.git")
        self.site = folder / "site"
        git(folder, "clone", "-q", "shop.git", self.site)
        git(self.site, "switch", "-qC", "main")
        with memory.Workspace(folder / "founder.db", folder=self.site) as founder:
            memory.repo_init(founder)
        (self.site / ".waggle" / ".gitattributes").write_text(git_setup.NOTE_ATTRIBUTES + "\n")
        git(self.site, "add", "-A")
        git(self.site, "commit", "-qm", "start")
        git(self.site, "push", "-q", "origin", "main")
        self.people = [Person(self, name, has_driver=name < "c") for name in ("ann", "bob", "cat", "dan")]

    def new_text(self):
        self.words.append(f"zq{len(self.words)}x")
        return self.words[-1], f"The service {self.words[-1]} is ours."

    def play(self, round):
        """One person opens a branch, and another deals with one of theirs."""
        author = self.chance.choice(self.people)
        author.git("fetch", "-q")
        author.git("switch", "-qc", branch := f"b{round}", self.chance.choice(["origin/main", "origin/main", "main"]))
        were_additions = [author.change() for _ in range(self.chance.randint(1, 3))]
        author.branches[branch] = all(were_additions)
        if sum(len(person.branches) for person in self.people) > min(4, ROUNDS // 4):
            self.finish(self.chance.choice([person for person in self.people if person.branches]))
        if self.chance.random() < 0.25:
            self.revert(self.chance.choice(self.people))
        for person in self.people:
            if self.chance.random() < 0.4:
                person.git("switch", "-q", "main")
                person.git("pull", "-q", "--ff-only")
            person.check()

    def finish(self, person):
        branch = self.chance.choice(sorted(person.branches))
        only_adds, fate = person.branches.pop(branch), self.chance.choice(["merge", "squash", "rebase", "reject"])
        person.git("switch", "-q", branch)
        self.done[fate] += 1
        if fate == "reject":
            person.git("switch", "-q", "main")
            person.git("branch", "-qD", branch)
            return
        if fate == "rebase" or not self.merge_on_site(person, branch, squash=fate == "squash"):
            assert fate == "rebase" or not only_adds
            person.git("fetch", "-q")
            had_conflict = person.through_conflicts("rebase" if fate == "rebase" else "merge", "origin/main")
            assert not (only_adds and had_conflict)
            self.done["conflict"] += had_conflict
            assert self.merge_on_site(person, branch, squash=fate == "squash")
        self.done["only adds"] += only_adds

    def merge_on_site(self, person, branch, *, squash):
        git(person.top, "push", "-qf", "origin", branch)
        git(self.site, "pull", "-q", "--ff-only")
        is_clean = (
            git(self.site, "merge", "--squash" if squash else "--no-ff", f"origin/{branch}", check=False) is not None
        )
        if not is_clean:
            git(self.site, "reset", "-q", "--hard")
            return False
        if squash:
            git(self.site, "commit", "-q", "--allow-empty", "-m", branch)
        git(self.site, "push", "-q", "origin", "main")
        return True

    def revert(self, person):
        person.git("switch", "-q", "main")
        person.git("pull", "-q", "--ff-only")
        if commits := git(person.top, "log", "--first-parent", "--min-parents=1", "-4", "--format=%H").split():
            person.through_conflicts("revert", "-m", "1", self.chance.choice(commits))
            git(person.top, "push", "-q", "origin", "main")
            self.done["revert"] += 1


def test_every_work_tree_recalls_exactly_what_it_has_checked_out(tmp_path):
    team = Team(Path(tmp_path))
    for round in range(ROUNDS):
        team.play(round)
    print(dict(team.done))
    for person in team.people:
        person.workspace.close()
        with memory.Workspace(person.workspace.db) as outside:
            own = memory.list_nodes(outside, include_ended=True, limit=10_000).nodes
            assert {word for node in own for word in WORD.findall(node.content)} == person.own_words
            assert memory.list_nodes(outside).nodes == []
