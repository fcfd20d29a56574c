"""The readers of the coding agents whose conversations hooks follow."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from abhi.errors import WaggleError
from abhi.interop.readers import claude_code, codex, copilot, cursor, gemini_cli, opencode
from abhi.interop.readers.dialogue import Dialogue
from abhi.interop.readers.transcript import LineReader, Position, Transcript

# By the agent id of their turns, which is also the client's name in `waggle setup --clients`.
READERS: dict[str, LineReader] = {
    "claude-code": claude_code.read_line,
    "codex": codex.read_line,
    "copilot": copilot.read_line,
    "cursor": cursor.read_line,
    "gemini": gemini_cli.read_line,
    "opencode": opencode.read_line,
}


@contextmanager
def open_transcript(source: Path | bytes, opening: Dialogue, start: Position | None = None) -> Iterator[Transcript]:
    """Open a transcript at a position. The cost depends on what follows it alone.

    `opening` is what is known of the conversation before its first line. Its `agent_id` chooses the reader.
    """
    try:
        stream, name = (
            (io.BytesIO(source), opening.agent_id) if isinstance(source, bytes) else (source.open("rb"), source.name)
        )
    except OSError as error:
        raise WaggleError(f"cannot read {error.filename}: {error.strerror}") from error
    with stream:
        yield Transcript(stream, name, READERS[opening.agent_id], start, opening)
