from collections.abc import Iterator

import click

from abhi.conflicts import Conflict
from abhi.verbs.resolving import list_conflicts
from abhi.verbs.sources import Ref
from waggle_cli import payloads
from waggle_cli.options import SNAPSHOT, Call, unlocking, verb
from waggle_cli.render import records


@click.command()
@click.argument("source", metavar="[SNAPSHOT]", type=SNAPSHOT, required=False)
@click.option("--include-resolved", is_flag=True, help="List settled ones too.")
@unlocking
@verb
def command(call: Call, source: Ref, include_resolved: bool) -> None:
    """List open conflicts, with both sides."""
    found = list_conflicts(call.workspace, source, include_resolved=include_resolved)
    call.report(lambda: payloads.conflicts(found), lambda: _lines(found))


def _lines(found: list[Conflict]) -> Iterator[str]:
    for conflict in found:
        yield from records.conflict(conflict)
        yield ""
    yield "Settle one with `waggle resolve ID --keep NODE | --text TEXT | --both`." if found else "No open conflicts."
    if any(conflict.cause == "deletion" for conflict in found):
        yield "To accept a deletion, run `waggle rm NODE`."
