"""The results of imports and exports for programs: what --json prints and the MCP tools return."""

from typing import TYPE_CHECKING

from msgspec import to_builtins
from msgspec.structs import asdict

from waggle_cli import payloads
from waggle_cli.payloads import Payload

if TYPE_CHECKING:
    from abhi.verbs.handoffs import HandedOff
    from abhi.verbs.importing import Imported


def imported(done: "Imported") -> Payload:
    return asdict(done) | {"skipped": to_builtins(done.skipped), "pulled": list(map(payloads.pull, done.pulled))}


def handoff(done: "HandedOff") -> Payload:
    written, bundle = done.checkpoint, done.bundle
    return asdict(done) | {
        "checkpoint": written and payloads.written(written),
        "bundle": to_builtins(bundle),
        "checkpoint_path": written and written.output_path,
        "markdown_path": bundle and bundle.markdown_path,
        "json_path": bundle and bundle.json_path,
    }
