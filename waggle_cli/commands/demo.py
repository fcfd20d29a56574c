import click

from waggle_cli.demo import play


@click.command()
def command() -> None:
    """Watch two machines diverge and merge.

    It runs in a scratch folder, needs no network, and leaves your memory alone.
    """
    play()
