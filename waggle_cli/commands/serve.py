import click

from abhi.errors import WaggleError
from waggle_cli.options import load_settings


@click.command()
@click.option("--db", metavar="PATH", help="The database.")
def command(db: str | None) -> None:
    """Serve memory to an assistant, over MCP on stdio."""
    settings = load_settings(db)
    if settings.transport != "stdio":
        raise WaggleError("this Waggle serves MCP on stdio only", "unset WAGGLE_TRANSPORT")
    from waggle_cli.mcp.server import serve

    serve(settings)
