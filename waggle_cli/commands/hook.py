import click

from waggle_cli.hooks import launch


# Any arguments are let through: click's exit code for bad usage would make a client erase the user's prompt.
@click.command(context_settings={"ignore_unknown_options": True})
@click.argument("words", metavar="EVENT", nargs=-1, type=click.UNPROCESSED)
@click.pass_context
def command(context: click.Context, words: tuple[str, ...]) -> None:
    """Run one of a client's hooks. `waggle setup` installs them.

    EVENT is session-start, subagent-start, user-prompt-submit, stop, interrupt, pre-compact or session-end, and its
    JSON comes on standard input. After it, `--client NAME` names the client (by default claude-code), and each
    `--set WAGGLE_NAME=VALUE` gives a setting. The exit code is always 0; `waggle doctor` shows what failed.
    """
    launch.run(words, context.find_root().params.get("db"))
