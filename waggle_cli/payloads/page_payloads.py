"""A written page as a JSON object, the same for `export-html --json` and for the MCP tools."""

from typing import TYPE_CHECKING

from waggle_cli.payloads.file_payloads import Payload

if TYPE_CHECKING:
    from abhi.studio.html_export import PageWritten


def graph_page(written: "PageWritten", tenant: str) -> Payload:
    return _page(written, tenant) | {"total_nodes": written.total, "total_edges": written.total_edges}


def window_page(written: "PageWritten", tenant: str, project: str | None) -> Payload:
    totals = {"total_context_windows": written.total, "total_context_window_edges": written.total_edges}
    return _page(written, tenant) | {"project": project or ""} | totals


def _page(written: "PageWritten", tenant: str) -> Payload:
    return {
        "output_path": written.output_path,
        "tenant_id": tenant,
        "drawn": written.drawn,
        "transcript_count": written.turn_count,
        "projects": written.projects,
        "held_back": written.held_back,
    }
