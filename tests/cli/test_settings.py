"""The settings file and the variables, as people write them."""

from pathlib import Path

import pytest
from machines import FIXTURES

from abhi.errors import WaggleError
from waggle_cli import config


@pytest.fixture
def settings(scratch_home):
    def load(text):
        (scratch_home / ".waggle").mkdir(exist_ok=True)
        (scratch_home / ".waggle" / "config.toml").write_bytes(text.encode())
        return config.load()

    return load


def test_a_flag_wins_over_a_variable_which_wins_over_the_file(settings, monkeypatch):
    assert settings('author = "file"').author == "file"
    monkeypatch.setenv("WAGGLE_AUTHOR", "variable")
    assert config.load().author == "variable"
    assert config.load(author="flag").author == "flag"


def test_a_file_may_have_a_bom_crlf_capitals_and_lists(settings):
    found = settings('\ufeffstartup_mode = "Fast"\r\nrecipients = ["ada", "bob"]\r\nrequire_signature = "Yes"\r\n')
    assert (found.startup_mode, found.recipients, found.require_signature) == ("fast", "ada,bob", True)


def test_a_relative_path_in_the_file_does_not_follow_the_working_folder(settings, scratch_home):
    found = settings('db_path = "work.db"\nkeys_dir = "~/keys"\nexport_dir = ""')
    assert Path(found.db_path) == scratch_home / ".waggle" / "work.db"
    assert (found.keys_dir, found.export_dir) == ("~/keys", "")


def test_a_named_file_that_is_missing_is_not_taken_for_an_empty_one(laptop):
    assert "WAGGLE_CONFIG" in laptop.run("add", "Tea", code=2, WAGGLE_CONFIG="confg.toml").err
    assert not laptop.db.exists()


def test_an_imported_transcript_goes_in_the_configured_project_as_with_a_hook(laptop):
    laptop.run("import", FIXTURES / "imports" / "claude-code.jsonl", WAGGLE_PROJECT="chosen")
    assert laptop.json("show")["projects"] == ["chosen"]


@pytest.mark.parametrize(
    ("text", "cause", "hint"),
    [
        ('WAGGLE_AUTHOR = "Ada"', "'WAGGLE_AUTHOR' in", "did you mean `author`?"),
        ('db-path = "work.db"', "'db-path' in", "did you mean `db_path`?"),
        ('log_level = "loud"', "log_level in", "debug, info, warning, error"),
        ('require_signature = "maybe"', "require_signature in", "true or false"),
        ("project = 2024", "project in", "quotes"),
        ("http_port = 70000", "<= 65535", "settings.md"),
        ('db_path = "C:\\Users\\ada"', "line 1", "'C:\\memory.db'"),
    ],
)
def test_a_mistake_is_named_with_its_remedy(settings, text, cause, hint):
    with pytest.raises(WaggleError) as caught:
        settings(text)
    assert cause in str(caught.value)
    assert hint in caught.value.hint
