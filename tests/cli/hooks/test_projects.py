"""Hooks in two folders of one name, and their checkpoints."""

import shutil

from abhi import memory


def converse(home, folder, session, text):
    home.project = home.path / folder
    home.project.mkdir(parents=True, exist_ok=True)
    context = home.hook("session-start", session)
    home.say(session, text, "Noted.")
    home.hook("pre-compact", session)
    return context


def test_namesakes_share_neither_memory_nor_checkpoints(home, new_home):
    converse(home, "north/backend", "one", "Let's use Oracle for the orders database.")
    assert "Oracle" not in converse(home, "south/backend", "two", "Let's use Redis for the job queue.")

    other = new_home("other")
    shutil.copytree(home.db.with_name("checkpoints"), other.db.with_name("checkpoints"))
    context = converse(other, "south/backend", "three", "Hello.")
    assert "Redis" in context
    assert not [text for text in other.turns() if "Oracle" in text]


def test_a_conversation_follows_a_rename_of_its_project(home):
    converse(home, "shop", "one", "Let's use Oracle for the orders database.")
    with memory.Workspace(home.db) as workspace:
        memory.rename_project(workspace, "shop", "store")
        converse(home, "shop", "one", "Let's use Redis for the job queue.")
        assert [(project.name, project.turns) for project in memory.list_projects(workspace)] == [("store", 4)]
