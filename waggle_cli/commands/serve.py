import click

from abhi.errors import WaggleError
from waggle_cli.legacy.retention_variables import refuse_retention_variables
from waggle_cli.options.common import database, load_settings


@click.command()
@click.option("--http", is_flag=True, help="Serve a team over HTTP. Every call needs an API key.")
@click.option("--host", help="With --http, the address to listen on. By default, 127.0.0.1.")
@click.option("--port", type=click.IntRange(0, 65535), help="With --http, the port. By default, 8080.")
@database
def command(http: bool, host: str | None, port: int | None, db: str | None) -> None:
    """Serve memory to assistants, over MCP on stdio or HTTP."""
    flags = {"transport": "http" if http else "", "http_host": host, "http_port": "" if port is None else str(port)}
    settings = load_settings(db, **flags)
    try:
        refuse_retention_variables()
    except WaggleError as error:
        if settings.transport == "http":
            raise
        # An assistant must not lose its memory over it.
        click.echo(f"warning: {error}, so nothing is deleted", err=True)
    if settings.transport == "http":
        from waggle_cli.http.run import serve
    elif host or port is not None:
        raise WaggleError("--host and --port are for a server on HTTP", "give --http too")
    else:
        from waggle_cli.mcp.server import serve

    serve(settings)
