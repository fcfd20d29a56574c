from collections.abc import Iterator

import click

from abhi.verbs.history.revert import Reverted, revert
from waggle_cli.options.common import Call, verb
from waggle_cli.render.text import count, short


@click.command()
@click.argument("commit")
@verb
def command(call: Call, commit: str) -> None:
    """Take back one commit's change, in a new commit.

    It travels like any edit: reverting a pull deletes what it brought on every machine. `undo` does not.
    """
    done = revert(call.workspace, commit)
    call.report(lambda: done, lambda: _lines(done))


def _lines(done: Reverted) -> Iterator[str]:
    if done.commit is None:
        yield f"Nothing of {short(done.reverted.id)} is left to take back."
        return
    yield f"Reverted {short(done.reverted.id)} in {short(done.commit.id)}: {done.changes.describe()}"
    if done.open_conflicts:
        yield f"{count(done.open_conflicts, 'open conflict')}; `waggle conflicts` shows both sides."
