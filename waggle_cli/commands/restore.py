from collections.abc import Iterator

import click
from msgspec.structs import asdict

from abhi.verbs.history.restore import Restored, restore
from abhi.workspace.sources import Ref
from waggle_cli.options.common import SNAPSHOT, Call, trusting, unlocking, verb
from waggle_cli.render import mentions, snapshots
from waggle_cli.render.text import one_line


@click.command()
@click.argument("source", metavar="SNAPSHOT", type=SNAPSHOT)
@unlocking
@trusting
@verb
def command(call: Call, source: Ref) -> None:
    """Edit the working graph to read as a snapshot.

    The edits are uncommitted, and travel like any others. Records outside a file's view are left alone,
    it names what it deletes, and history keeps what was there before.
    """
    done = restore(call.workspace, source, default_project=call.settings.project)
    facts = {name: value for name, value in asdict(done).items() if name != "changes"}
    call.report(lambda: facts | asdict(done.changes), lambda: _lines(done))


def _lines(done: Restored) -> Iterator[str]:
    yield f"Restored {one_line(done.input_path)}: {done.changes.describe()}"
    yield from snapshots.other_projects(done.input_path, done.other_projects)
    if done.deleted:
        yield "It deleted these; `waggle undo` takes the restore back:"
        yield from mentions.listed(done.deleted)
