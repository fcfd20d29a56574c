import click

from waggle_cli.hooks import launch


# Any arguments are let through: click's exit code for bad usage would make Claude Code erase the user's prompt.
@click.command(context_settings={"ignore_unknown_options": True})
@click.argument("words", metavar="EVENT", nargs=-1, type=click.UNPROCESSED)
@click.pass_context
def command(context: click.Context, words: tuple[str, ...]) -> None:
    """Run a Claude Code hook. `waggle setup` installs them.

    EVENT is session-start, user-prompt-submit, stop or pre-compact, and its JSON comes on standard input.
    The exit code is always 0; `waggle doctor` shows what failed.
    """
    launch.run(" ".join(words), context.find_root().params.get("db"))
