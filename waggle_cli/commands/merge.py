from itertools import chain
from typing import Any

import click

from abhi.merge.strategy import Strategy
from abhi.verbs.exchange.merge import merge
from abhi.verbs.exchange.pull import pull
from abhi.workspace.sources import Ref
from waggle_cli.options.common import FINDING, SNAPSHOT, Call, merging, trusting, verb
from waggle_cli.options.exports import exporting, to_export
from waggle_cli.payloads import file_payloads
from waggle_cli.render import snapshots
from waggle_cli.render.text import one_line


@click.command()
@click.argument("left", type=SNAPSHOT)
@click.argument("right", type=SNAPSHOT, required=False)
@merging
@click.option("--fail-on-conflict", is_flag=True, help="Exit 1 if the output has open conflicts. It is still written.")
@click.option("--find-contradictions", is_flag=True, help="Load the model, and compare statements by their meaning.")
@exporting
@trusting
@verb
def command(
    call: Call,
    left: Ref,
    right: Ref,
    base: Ref,
    strategy: Strategy,
    fail_on_conflict: bool,
    find_contradictions: bool,
    **options: Any,
) -> int:
    """Merge two snapshots into a file, or a branch into this one.

    Where they disagree, both positions survive, joined by a contradicts edge.
    With one argument, a branch, it merges that into the working graph.
    """
    if right is None:
        if find_contradictions or any(value not in (None, False, ()) for value in options.values()):
            raise click.UsageError("a merge into a file needs two snapshots")
        pulled = pull(call.workspace, left, base=base, strategy=strategy, default_project=call.settings.project)
        call.report(lambda: file_payloads.pull(pulled), lambda: snapshots.pull(pulled))
        return FINDING if fail_on_conflict and pulled.conflicts else 0
    output = to_export(call, of_files=True, **options)
    merged = merge(
        call.workspace,
        left,
        right,
        output=output,
        base=base,
        strategy=strategy,
        find_contradictions=find_contradictions,
    )
    advice = f"`waggle conflicts {one_line(merged.written.output_path)}` shows them"
    call.report(
        lambda: file_payloads.merge(merged),
        lambda: chain(snapshots.written(merged.written), snapshots.conflicts_in_brief(merged.conflicts, advice)),
    )
    return FINDING if fail_on_conflict and merged.conflicts else 0
