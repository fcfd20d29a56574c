import click

from abhi.verbs.checking import fsck
from abhi.verbs.sources import Ref
from waggle_cli import payloads
from waggle_cli.options import FINDING, SNAPSHOT, Call, verb
from waggle_cli.render import snapshots


@click.command()
@click.argument("sources", metavar="[FILE]...", type=SNAPSHOT, nargs=-1)
@verb
def command(call: Call, sources: tuple[Ref, ...]) -> int:
    """Check hashes, structure and references.

    Without a file it checks the database and its history. Exits 1 if anything is damaged.
    """
    results = [fsck(call.workspace, source) for source in sources or [None]]
    valid = all(checked.valid for checked in results)
    call.report(
        lambda: (
            payloads.fsck(results[0])
            if len(results) == 1
            else {"valid": valid, "files": [*map(payloads.fsck, results)]}
        ),
        lambda: (line for checked in results for line in snapshots.fsck(checked)),
    )
    return 0 if valid else FINDING
