import pkgutil

import pytest

from tools.generate import generated
from waggle_cli import catalog, commands

GENERATED = generated()


@pytest.mark.parametrize("path", GENERATED, ids=lambda path: path.name)
def test_generated_files_are_current(path):
    assert path.read_text(encoding="utf-8") == GENERATED[path], "run `python -m tools.generate`"


def test_every_command_is_in_the_help():
    listed = {catalog.module(name) for names in (*catalog.SECTIONS.values(), catalog.HIDDEN) for name in names}
    assert {module.name for module in pkgutil.iter_modules(commands.__path__)} == listed
