"""`doctor --fix` on a database with a page that is lost."""

import random
import shutil
from contextlib import closing

import apsw
import pytest

from abhi import memory
from abhi.model.kinds import KINDS
from abhi.verbs.start import doctor

PAGE = 4096
SOME_INDEXES = ("sqlite_autoindex_node_1", "node_private", "search_node_terms_config")


@pytest.fixture(scope="module")
def sound(tmp_path_factory):
    """A database with branches, and with uncommitted private work. Its nodes and turns fill several pages."""
    path = tmp_path_factory.mktemp("sound") / "memory.db"
    with memory.Workspace(path, recalling=memory.Recalling(model=None)) as workspace, workspace.store.writing():
        ids = [memory.add(workspace, f"Fact {number}. " * 20, session_id="s").id for number in range(20)]
        memory.link(workspace, ids[0], "relates_to", ids[1])
        memory.add(workspace, "A long text. " * 1000, private=True)
        memory.commit(workspace, "one")
        memory.switch(workspace, "side", create=True)
        memory.add(workspace, "Only on the side.")
        memory.switch(workspace, "main")
        memory.remove(workspace, ids[2])
        memory.commit(workspace, "two")
        memory.edit(workspace, ids[3], private=True)
        memory.remove(workspace, ids[4])
        memory.add(workspace, "Dear diary.", private=True)
        turns = [
            memory.NewTurn(id=f"t{n}", observed_at="2026-01-01", role="user", text=f"Turn {n}. " * 90, session_id="s")
            for n in range(9)
        ]
        memory.store_turns(workspace, turns)
    return path


def roots(path):
    with closing(apsw.Connection(str(path))) as db:
        return {"sqlite_schema": 1} | dict(db.execute("SELECT name, rootpage FROM sqlite_schema WHERE rootpage"))


def tables(path):
    with closing(apsw.Connection(str(path))) as db:
        return {"sqlite_schema", *db.execute("SELECT name FROM sqlite_schema WHERE type = 'table'").get}


def overwrite(path, page, data=bytes(PAGE)):
    with path.open("r+b") as file:
        file.seek((page - 1) * PAGE)
        file.write(data)


def records(path):
    with memory.Workspace(path) as workspace:
        return {kind: set(workspace.store.graph.all_lines(kind)) for kind in KINDS}


def examine(path, *, fix):
    with memory.Workspace(path) as workspace:
        return doctor.doctor(workspace, fix=fix, checks=[("database", doctor.database)]).findings[0]


def copy(sound, folder):
    folder.mkdir(exist_ok=True)
    return shutil.copy(sound, folder / "memory.db")


def texts_on_any_branch(workspace):
    branches = [branch.name for branch in memory.list_branches(workspace) if branch.commit_id]
    return {hit.text for branch in branches for hit in memory.grep(workspace, "FIND nodes", branch).hits}


def test_no_record_is_lost_with_any_root_page(sound, tmp_path):
    expected = records(sound)
    for name, page in roots(sound).items():
        if name not in SOME_INDEXES and (name.startswith("search_") or name not in tables(sound)):
            continue  # no index is ever read, so a few stand for all
        path = copy(sound, tmp_path / name)
        overwrite(path, page)
        damaged = path.read_bytes()
        assert "doctor --fix" in examine(path, fix=False).hint, name
        finding = examine(path, fix=True)
        assert finding.ok, (name, finding)
        assert records(path) == expected, name
        assert (path.parent / "memory.db.before-repair.bak").read_bytes()[PAGE:] == damaged[PAGE:], name
        with memory.Workspace(path) as workspace:
            assert memory.fsck(workspace).valid, name
            if name != "object":  # that one page held the only copy
                assert "Only on the side." in texts_on_any_branch(workspace), name


@pytest.mark.parametrize("seed", range(4))
def test_whatever_pages_are_garbled_the_result_is_sound_and_shows_nothing_private(sound, laptop, seed):
    path, chance = copy(sound, laptop.folder), random.Random(seed)
    for page in chance.sample(range(1, path.stat().st_size // PAGE + 1), 15):
        overwrite(path, page, chance.randbytes(PAGE))
    assert examine(path, fix=True).ok
    laptop.run("fsck")
    laptop.run("commit", "-o", "out.abhi")
    assert not [text for text in laptop.texts("out.abhi") if text.startswith(("Dear", "A long", "Fact 3.", "Fact 4."))]


def test_a_record_whose_last_edit_is_lost_returns_private_and_is_named(laptop):
    id = laptop.add("The port is 80.")
    for step in (("commit",), ("edit", id, "The port is 443."), ("edit", id, "--private"), ("add", "New.")):
        laptop.run(*step)
    overwrite(laptop.db, roots(laptop.db)["node"])
    finding = examine(laptop.db, fix=True)
    assert f"marked private: {id[:8]}" in finding.message
    assert "1 of the uncommitted records" in finding.message
    laptop.run("commit", "-o", "out.abhi")
    assert (laptop.texts(), laptop.texts("out.abhi")) == (["The port is 443."], [])


def test_a_process_that_has_the_database_open_goes_on_with_the_repaired_one(sound, laptop):
    path = copy(sound, laptop.folder)
    overwrite(path, roots(path)["place"])
    memory.add(laptop.workspace, "Before.")
    assert "before-repair.bak" in examine(path, fix=True).hint
    memory.add(laptop.workspace, "After.")
    assert {"Before.", "After."} < set(laptop.texts())
    laptop.run("fsck")


def test_a_letter_that_changed_in_a_table_is_put_right_from_history(laptop):
    laptop.add("The port is 80.", "--label", "Port")
    laptop.run("commit")
    laptop.db.write_bytes(laptop.db.read_bytes().replace(b'"content":"The port is 80', b'"content":"The port is 81'))
    assert "doctor --fix" in laptop.run("fsck", code=1).out
    assert examine(laptop.db, fix=True).ok
    assert laptop.texts() == ["The port is 80."]


def test_an_uncommitted_record_that_cannot_be_parsed_is_counted_as_lost(laptop):
    laptop.add("Kept.")
    laptop.add("Broken.")
    laptop.db.write_bytes(laptop.db.read_bytes().replace(b'"content":"Broken', b'"content"?"Broken'))
    assert "doctor --fix" in laptop.run("fsck", code=1).out
    assert "1 of the uncommitted records" in examine(laptop.db, fix=True).message
    assert laptop.texts() == ["Kept."]


def test_a_letter_that_changed_in_a_tables_definition_is_put_right(laptop):
    laptop.add("Kept.")
    laptop.db.write_bytes(laptop.db.read_bytes().replace(b"TABLE migration (name", b"TABLE migration (nane"))
    assert "doctor --fix" in laptop.run("status", code=2).err
    assert examine(laptop.db, fix=True).ok
    assert laptop.texts() == ["Kept."]


def test_a_file_that_was_never_a_database_is_left_alone(laptop):
    laptop.folder.mkdir()
    laptop.db.write_text("My shopping list.\n" * 500)
    assert "nothing in" in examine(laptop.db, fix=True).message
    assert [(path.name, path.read_text()[:5]) for path in laptop.folder.iterdir()] == [("memory.db", "My sh")]
