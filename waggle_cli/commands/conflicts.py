from collections.abc import Iterator

import click

from abhi.conflicts import Conflict
from abhi.verbs.exchange.conflicts import list_conflicts
from abhi.verbs.exchange.suggestions import Suggestion, list_suggestions
from abhi.workspace.sources import Ref
from waggle_cli.options.common import SNAPSHOT, Call, unlocking, verb
from waggle_cli.payloads import file_payloads
from waggle_cli.render import records


@click.command()
@click.argument("source", metavar="[SNAPSHOT]", type=SNAPSHOT, required=False)
@click.option("--include-resolved", is_flag=True, help="List settled ones too.")
@click.option("--suggested", is_flag=True, help="List the pairs that may contradict each other, instead.")
@unlocking
@verb
def command(call: Call, source: Ref, include_resolved: bool, suggested: bool) -> None:
    """List open conflicts, with both sides."""
    if suggested:
        if source is not None or include_resolved:
            raise click.UsageError("--suggested lists the working graph's open suggestions, and takes nothing else")
        doubted = list_suggestions(call.workspace)
        call.report(lambda: {"total": len(doubted), "suggestions": doubted}, lambda: _suggestion_lines(doubted))
        return
    found = list_conflicts(call.workspace, source, include_resolved=include_resolved)
    call.report(lambda: file_payloads.conflicts(found), lambda: _lines(found))


def _suggestion_lines(found: list[Suggestion]) -> Iterator[str]:
    for suggestion in found:
        yield from records.suggestion(suggestion)
        yield ""
    yield (
        "Settle one with `waggle resolve ID --keep NODE`, or dismiss it with `--both`." if found else "No suggestions."
    )


def _lines(found: list[Conflict]) -> Iterator[str]:
    for conflict in found:
        yield from records.conflict(conflict)
        yield ""
    yield "Settle one with `waggle resolve ID --keep NODE | --text TEXT | --both`." if found else "No open conflicts."
    if any(conflict.cause == "deletion" for conflict in found):
        yield "To accept a deletion, run `waggle rm NODE`."
