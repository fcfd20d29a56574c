from pathlib import Path

import click

from waggle_cli.clients import catalog
from waggle_cli.clients.machine import Machine
from waggle_cli.clients.rules import rules_path
from waggle_cli.commands import setup


@click.command()
@click.pass_context
def command(context: click.Context) -> None:
    """Connect your assistants to Waggle, one question at a time."""
    machine = Machine.current()
    found = catalog.installed(machine)
    if not found:
        click.echo("No assistant was found. Choose any that you mean to install.")
    clients = [client for client in found or catalog.CLIENTS if click.confirm(f"Connect {client.title}?", bool(found))]
    if not clients:
        click.echo("Nothing to change.")
        return
    hooked = ", ".join(client.title for client in clients if client.hooks)
    hooks = bool(hooked) and click.confirm(f"Let hooks save and recall memory in {hooked}?", True)
    approve = setup.offer_approval(clients)
    rules_file = rules_path(Path.cwd(), machine.home)
    rules = rules_file is not None and click.confirm(f"Write memory rules into {rules_file}?", True)
    database = click.prompt("Database (Enter keeps the one in use)", default="", show_default=False).strip()

    keys = ",".join(client.key for client in clients)
    answers = {"clients": keys, "db": database or None, "no_hooks": not hooks, "project_instructions": rules}
    context.invoke(setup.command, yes=True, approve_tools=approve, **answers)
