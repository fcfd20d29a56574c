import click

from abhi.verbs.history.gc import KEEP_DAYS, gc
from waggle_cli.options.common import Call, verb
from waggle_cli.render.text import count


@click.command()
@click.option(
    "--keep-days", type=float, default=KEEP_DAYS, show_default=True, help="How far back undo must still reach."
)
@verb
def command(call: Call, keep_days: float) -> None:
    """Free the space that nothing needs.

    Every commit that a branch or tag reaches stays. Older operations can no longer be undone, and the commits
    that only they reached go, as do the vectors of replaced text.
    """
    done = gc(call.workspace, keep_days=keep_days)
    dropped = f"Dropped {count(done.operations, 'operation')} and {count(done.commits, 'commit')}"
    call.report(
        lambda: done, lambda: [f"{dropped}: {done.bytes_before / 1e6:,.1f} MB to {done.bytes_after / 1e6:,.1f} MB"]
    )
