"""The tools that write a page to look at."""

from typing import TYPE_CHECKING, Literal

from msgspec.structs import asdict

from waggle_cli.mcp.registry import Session, tool
from waggle_cli.payloads import page_payloads
from waggle_cli.payloads.file_payloads import Payload

if TYPE_CHECKING:
    from abhi.studio.html_export import PageWritten


@tool("adds", core=False)
def export_graph_html(
    session: Session, output_path: str = "", project: str = "", include_physics: bool = True
) -> Payload:
    """Write the graph as one HTML page for a person to open. Without physics, nodes are placed in a spiral."""
    written = _write(session, "nodes", output_path, project, physics=include_physics)
    return page_payloads.graph_page(written, session.workspace.tenant)


@tool("adds", core=False)
def window_graph_viz(
    session: Session, project: str = "", output_path: str = "", include_physics: bool = True
) -> Payload:
    """Write projects and their conversations as one HTML page for a person to open."""
    written = _write(session, "windows", output_path, project, physics=include_physics)
    return page_payloads.window_page(written, session.workspace.tenant, project)


def _write(
    session: Session, of: Literal["nodes", "windows"], path: str, project: str, *, physics: bool
) -> "PageWritten":
    from abhi.studio.html_export import PageExport, export_page
    from waggle_cli.studio.page import render

    export = session.export(path or str(session.settings.new_export(".html")), project)
    return export_page(session.workspace, PageExport(of=of, physics=physics, **asdict(export)), render)
