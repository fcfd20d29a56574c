import click
from click.shell_completion import get_completion_class

SHELLS = ("bash", "zsh", "fish")


@click.command()
@click.argument("shell", type=click.Choice(SHELLS))
@click.pass_context
def command(context: click.Context, shell: str) -> None:
    """Print the completion script for a shell."""
    click.echo(script(context.find_root().command, shell), nl=False)


def script(root: click.Command, shell: str) -> str:
    completion = get_completion_class(shell)
    assert completion
    made = completion(root, {}, "waggle", "_WAGGLE_COMPLETE")
    return (made.source_template % made.source_vars()).strip() + "\n"
