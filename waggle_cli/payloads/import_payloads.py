"""The results of imports and exports for programs: what --json prints and the MCP tools return."""

from typing import TYPE_CHECKING

from msgspec import to_builtins
from msgspec.structs import asdict

from waggle_cli.payloads import file_payloads
from waggle_cli.payloads.file_payloads import Payload

if TYPE_CHECKING:
    from abhi.verbs.imports.import_paths import Imported
    from abhi.verbs.imports.transcript_handoff import HandedOff


def imported(done: "Imported") -> Payload:
    return asdict(done) | {"skipped": to_builtins(done.skipped), "pulled": list(map(file_payloads.pull, done.pulled))}


def handoff(done: "HandedOff") -> Payload:
    written, bundle = done.checkpoint, done.bundle
    return asdict(done) | {
        "checkpoint": written and file_payloads.written(written),
        "bundle": to_builtins(bundle),
        "checkpoint_path": written and written.output_path,
        "markdown_path": bundle and bundle.markdown_path,
        "json_path": bundle and bundle.json_path,
    }
