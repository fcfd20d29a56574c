from typing import Any

import click
from msgspec.structs import asdict

from abhi.studio.html_export import PageExport, export_page
from waggle_cli.options.common import Call, verb
from waggle_cli.options.exports import choosing, redacting, to_export
from waggle_cli.payloads.page_payloads import graph_page, window_page
from waggle_cli.render import exchange
from waggle_cli.studio.page import render


@click.command()
@click.option("-o", "--output", type=click.Path(allow_dash=True), help="The file to write, or - for standard output.")
@click.option("--windows", is_flag=True, help="Draw projects and their conversations, in place of nodes.")
@choosing
@redacting
@verb
def command(call: Call, output: str | None, windows: bool, **options: Any) -> None:
    """Write the graph as one HTML page that works offline.

    A page is not encrypted, and has no conversation turns unless you ask. Writing over a page keeps its view.
    """
    export = to_export(call, output or str(call.settings.new_export(".html")), **options)
    done = export_page(call.workspace, PageExport(of="windows" if windows else "nodes", **asdict(export)), render)
    tenant = call.workspace.tenant
    call.report(
        lambda: window_page(done, tenant, export.project) if windows else graph_page(done, tenant),
        lambda: exchange.page_written(done, "context window" if windows else "node"),
    )
