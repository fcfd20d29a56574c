import ast
import json
import re
from pathlib import Path

import pytest

import abhi
import waggle_cli
from abhi import memory
from abhi.store import setting_keys
from abhi.store.setting_keys import DECLARED

PACKAGE = Path(abhi.__file__).parent
DECLARING = {PACKAGE / "store" / "setting.py", PACKAGE / "store" / "setting_keys.py"}
RAW_METHODS = {"get", "set", "under", "get_many", "set_many"}


def is_declared(name):
    return any(name.startswith(one.name) if one.name.endswith("/") else name == one.name for one in DECLARED)


def names_its_own_key(call):
    """Whether it is `STORE.settings.METHOD(...)`, or makes a Setting."""
    function = call.func
    if isinstance(function, ast.Name):
        return function.id in ("Setting", "SettingFamily")
    return getattr(function, "attr", "") in RAW_METHODS and getattr(function.value, "attr", "") == "settings"


def test_settings_are_reached_only_through_a_declared_key():
    adapters = Path(waggle_cli.__file__).parent.rglob("*.py")  # they have settings of other kinds too
    sources = {*PACKAGE.rglob("*.py"), *(one for one in adapters if b"store.settings" in one.read_bytes())} - DECLARING
    texts = {
        path: text for path in sources if re.search(r"\.settings\.|store\.setting\b", text := path.read_text("utf-8"))
    }
    undeclared = [
        f"{path}:{node.lineno}"
        for path, text in texts.items()
        for node in ast.walk(ast.parse(text))
        if isinstance(node, ast.Call) and names_its_own_key(node)
    ]
    assert undeclared == [], "declare the key in abhi/store/setting_keys.py"


def test_the_keys_that_migrations_write_are_declared():
    sql = "".join(path.read_text("utf-8") for path in PACKAGE.rglob("*.sql"))
    written = re.findall(r"INTO setting\b[^']*'([^']+)'", sql)
    assert written and all(map(is_declared, written))


def test_no_key_is_the_start_of_another():
    names = [one.name for one in DECLARED]
    assert [(a, b) for i, a in enumerate(names) for j, b in enumerate(names) if i != j and b.startswith(a)] == []


def all_settings(machine):
    found = machine.workspace.store.settings.under("")
    assert all(map(is_declared, found))
    return json.dumps(found)


def test_a_purged_project_name_leaves_the_settings(laptop, desktop):
    desktop.add("We ship on Fridays.", "--project", "zorblax")
    desktop.run("commit", "-o", "team.abhi", "--project", "zorblax")
    laptop.run("pull", "team.abhi")
    for machine in (laptop, desktop):
        assert "zorblax" in all_settings(machine)
        memory.purge(machine.workspace, matching="zorblax")
        assert "zorblax" not in all_settings(machine)


def test_a_purge_reaches_the_work_that_waits_for_a_transcript_s_next_turn(laptop, tmp_path):
    todo = {"type": "tool_use", "id": "t", "name": "TodoWrite", "input": {"todos": [{"content": "Call Zorblax"}]}}
    done = {"type": "tool_result", "tool_use_id": "t", "content": "ok"}
    said = [("user", "Plan the week."), ("assistant", [todo]), ("user", [done])]
    path = tmp_path / "talk.jsonl"
    with path.open("w") as stream:
        for number, (role, content) in enumerate(said):
            line = {"type": role, "uuid": f"u{number}", "sessionId": "s", "message": {"role": role, "content": content}}
            print(json.dumps(line), file=stream)
    laptop.run("import", path)
    assert "Zorblax" in all_settings(laptop)
    memory.purge(laptop.workspace, matching="Zorblax")
    assert "Zorblax" not in all_settings(laptop)
    assert setting_keys.IMPORT_POSITIONS.all(laptop.workspace.store)  # so the transcript is not read again
    laptop.run("import", path)
    assert "Zorblax" not in all_settings(laptop)


@pytest.mark.parametrize("upkeep", [memory.gc, lambda workspace: memory.purge(workspace, matching="nothing")])
def test_gc_and_purge_drop_the_caches_and_keep_the_rest(laptop, upkeep):
    store = laptop.workspace.store
    setting_keys.CACHED_SHARES.set(store, "view", {})
    setting_keys.IGNORED_TURNS.set(store, "turn", "")
    upkeep(laptop.workspace)
    assert (setting_keys.CACHED_SHARES.all(store), setting_keys.IGNORED_TURNS.all(store)) == ({}, {"turn": ""})
