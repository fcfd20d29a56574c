"""The tools. Importing a module registers its tools."""

from typing import Any

from waggle_cli.mcp.tools import files, graph

__all__ = ["ALIASES", "files", "graph"]

# The reference's other names: callable, never listed.
ALIASES: dict[str, tuple[str, dict[str, Any]]] = {
    "export_abhi": ("commit", {"commit_format": "abhi"}),
    "export_graph_backup": ("commit", {"commit_format": "backup"}),
    "import_abhi": ("pull", {}),
    "import_graph_backup": ("pull", {}),
    "diff_abhi": ("diff", {}),
    "merge_abhi": ("merge", {}),
    "validate_abhi": ("fsck", {}),
    "inspect_abhi": ("show", {}),
    "query_abhi": ("grep", {}),
}
