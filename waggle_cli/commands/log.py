from typing import Any

import click

from abhi.verbs.history.log import log
from waggle_cli.options.common import Call, colour, verb
from waggle_cli.payloads import history_payloads
from waggle_cli.render import history


@click.command()
@click.argument("revision", metavar="[COMMIT|NODE]", required=False)
@click.option("--node", "node_id", metavar="ID", help="Only the commits that changed this node.")
@click.option("-n", "--limit", type=click.IntRange(0), help="How many commits. By default, all.")
@click.option("--since", metavar="DATE", help="Only commits from then on (UTC).")
@click.option("--until", metavar="DATE", help="Only commits up to then.")
@click.option("--all", "all_branches", is_flag=True, help="Every branch and tag.")
@click.option("-p", "--patch", "patches", is_flag=True, help="Show each commit's changes.")
@click.option("--oneline", is_flag=True, help="One line for each commit.")
@click.option("--graph", is_flag=True, help="Draw branches and merges.")
@colour
@verb
def command(call: Call, oneline: bool, graph: bool, **filters: Any) -> None:
    """List commits, the newest first."""
    entries = log(call.workspace, **filters)
    skips_commits = any(filters[name] for name in ("node_id", "until"))
    call.report(
        lambda: history_payloads.log(entries),
        lambda: history.log(entries, oneline=oneline, graph=graph and not skips_commits),
    )
