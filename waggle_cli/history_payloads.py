"""status and log as JSON objects, for `--json` and the MCP tools alike."""

from msgspec.structs import asdict

from abhi.verbs.logs import Entry, Status
from waggle_cli.payloads import Payload, differences


def status(found: Status) -> Payload:
    facts = {name: value for name, value in asdict(found).items() if name not in ("head", "changes")}
    return facts | {"commit_id": found.head.id if found.head else None} | asdict(found.changes)


def log(entries: list[Entry]) -> Payload:
    return {"commits": list(map(_commit, entries))}


def _commit(entry: Entry) -> Payload:
    return asdict(entry.commit) | {"refs": entry.refs} | (differences(entry.patch) if entry.patch else {})
