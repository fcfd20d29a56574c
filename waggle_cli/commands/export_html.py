from typing import Any

import click

from abhi.verbs.studio.pages import PageExport, PageWritten, export_page
from waggle_cli.options import Call, verb
from waggle_cli.render.text import one_line
from waggle_cli.studio.page import render
from waggle_cli.studio.payloads import graph_page, window_page


@click.command()
@click.option("-o", "--output", type=click.Path(), help="The page to write. By default a new one in `export_dir`.")
@click.option("--windows", is_flag=True, help="Draw projects and their conversations, in place of nodes.")
@click.option("--project", help="Only this project.")
@click.option("--agent-id", help="Only this agent's records.")
@click.option("--session-id", help="Only this conversation.")
@click.option("--since-date", "since", metavar="DATE", help="Only records changed since then (UTC).")
@click.option("--scope", type=click.Choice(["all"]), help="Every project, even in a git work tree or over a page.")
@click.option("--transcripts/--no-transcripts", default=None, help="Whether conversation turns go in. By default not.")
@click.option("--redact", metavar="REGEX", multiple=True, help="Take matching text out of every field.")
@click.option("--force", is_flag=True, help="Write it even with secrets in it.")
@verb
def command(call: Call, output: str | None, windows: bool, scope: str | None, **options: Any) -> None:
    """Write the graph as one HTML page that works offline.

    A page is not encrypted. Private and ignored records stay out, and writing over a page keeps its view.
    """
    export = PageExport(
        to=output or call.settings.new_export(".html"),
        of="windows" if windows else "nodes",
        everything=scope == "all",
        **{name: value for name, value in options.items() if value != ""},
    )
    written = export_page(call.workspace, export, render)
    tenant = call.workspace.tenant
    call.report(
        lambda: window_page(written, tenant, export.project) if windows else graph_page(written, tenant),
        lambda: _lines(written, "context windows" if windows else "nodes"),
    )


def _lines(written: PageWritten, noun: str) -> list[str]:
    held = f"{written.total:,}" if written.drawn == written.total else f"newest {written.drawn:,} of {written.total:,}"
    projects = ", ".join(name or "(no project)" for name in written.projects) or "none"
    return [
        one_line(f"Wrote {written.output_path}"),
        one_line(f"{noun}: {held}; turns: {written.turn_count:,}; projects: {projects}"),
    ]
