"""status and log as JSON objects, for `--json` and the MCP tools alike."""

from msgspec.structs import asdict

from abhi.verbs.history.log import LogEntry
from abhi.verbs.history.status import Status
from waggle_cli.payloads.file_payloads import Payload, differences


def status(found: Status) -> Payload:
    facts = {name: value for name, value in asdict(found).items() if name not in ("head", "changes")}
    return facts | {"commit_id": found.head.id if found.head else None} | asdict(found.changes)


def log(entries: list[LogEntry]) -> Payload:
    return {"commits": list(map(_commit, entries))}


def _commit(entry: LogEntry) -> Payload:
    return asdict(entry.commit) | {"refs": entry.refs} | (differences(entry.patch) if entry.patch else {})
