"""The server's log: one JSON object a line, on standard error, with no memory text."""

import logging
import traceback
from datetime import UTC, datetime
from typing import Any

import msgspec

_OURS = logging.getLogger("waggle.server")


def event(name: str, level: int = logging.INFO, **facts: object) -> None:
    """Log an event. No value in `facts` may come from a request's body."""
    _OURS.log(level, name, extra={"facts": facts})


class _Lines(logging.Formatter):
    """Formats records as JSON.

    A library's or an exception's message may quote a request, so only its location is logged.
    """

    def format(self, record: logging.LogRecord) -> str:
        time = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        line: dict[str, Any] = {"time": time, "level": record.levelname.lower()}
        if record.name == _OURS.name:
            line |= {"event": record.msg, **getattr(record, "facts", {})}
        else:
            line |= {"event": "library", "logger": record.name, "at": f"{record.module}:{record.lineno}"}
        if record.exc_info and record.exc_info[0]:
            frames = traceback.extract_tb(record.exc_info[2])
            line |= {"exception": record.exc_info[0].__name__, "stack": [f"{at.filename}:{at.lineno}" for at in frames]}
        return msgspec.json.encode(line).decode()


def start(level: str) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_Lines())
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.captureWarnings(True)
    _OURS.setLevel(level.upper())
