"""Every command and flag of waggle-mcp 0.0.1 is understood, or refused with what replaces it."""

import json

import pytest
from machines import REFERENCE

COMMANDS = json.loads((REFERENCE / "cli.json").read_text())["subcommands"]


@pytest.mark.parametrize("name", COMMANDS)
def test_a_command_of_the_reference_is_known_with_all_its_flags(laptop, name):
    given = [[]]
    for flag in COMMANDS[name]["flags"]:
        value = [flag.get("choices", ["1"])[0]] if flag["action"] in ("store", "append") else []
        given += [[spelling, *value] for spelling in flag["names"]]
    for arguments in given:
        outcome = laptop.run(name, "--help", *arguments, code=None)
        assert outcome.code == 0 or ("hint: " in outcome.err and "--help`" not in outcome.err), (arguments, outcome.err)
        assert "no command called" not in outcome.err
