from functools import partial

import click

from abhi.verbs.read.diff import diff
from abhi.workspace.sources import Ref
from waggle_cli.options.common import FINDING, SNAPSHOT, Call, colour, unlocking, verb
from waggle_cli.payloads import file_payloads
from waggle_cli.render import access, markdown
from waggle_cli.render import diff as render


@click.command()
@click.argument("old", metavar="[A", type=SNAPSHOT, required=False)
@click.argument("new", metavar="[B]]", type=SNAPSHOT, required=False)
@click.option("--stat", is_flag=True, help="Only count the changes.")
@click.option("--exit-code", is_flag=True, help="Exit 1 if there are any.")
@click.option(
    "--format", type=click.Choice(["text", "markdown"]), default="text", help="`markdown` suits a pull request."
)
@colour
@unlocking
@verb
def command(call: Call, old: Ref, new: Ref, stat: bool, exit_code: bool, format: str) -> int:
    """Show what changed between two snapshots.

    A is by default the last commit, and B the working graph. Beside a file with a view, that is the same view of it.
    Between two files, it also shows how their view, readers and signer differ.
    """
    compared = diff(call.workspace, old, new)
    header = partial(access.changes, compared.access_a, compared.access_b)
    if format == "markdown":
        call.report(
            lambda: file_payloads.diff(compared), lambda: markdown.comment(compared.diff, header(), details=not stat)
        )
    else:
        body = render.stat if stat else render.patch
        call.report(lambda: file_payloads.diff(compared), lambda: [*header(), *body(compared.diff)])
    return FINDING if exit_code and any(compared.diff.differences.values()) else 0
