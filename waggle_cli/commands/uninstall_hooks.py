import click

from waggle_cli.clients.catalog import CLIENTS
from waggle_cli.clients.machine import Machine
from waggle_cli.clients.plan import plan_removal
from waggle_cli.clients.report import carry_out


@click.command()
@click.option("--dry-run", is_flag=True, help="Show the change as a diff and write nothing.")
def command(dry_run: bool) -> None:
    """Remove Waggle's hooks from every client. The server, other hooks and the memory stay."""
    machine = Machine.current()
    carry_out(plan_removal(machine, CLIENTS, server=False), machine, dry_run)
