import click

from abhi.errors import WaggleError


@click.command(hidden=True, context_settings={"ignore_unknown_options": True})
@click.argument("arguments", nargs=-1, type=click.UNPROCESSED)
def command(arguments: tuple[str, ...]) -> None:
    """Replaced by `waggle remote add-recipient`."""
    raise WaggleError(
        "Waggle makes no public Google Drive links",
        "share the remote's folder and run `waggle remote add-recipient KEY`, "
        "or send a file from `waggle commit -o FILE --recipient KEY`",
    )
