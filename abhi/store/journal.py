"""The journal of operations: its protocol, and its tables."""

from collections.abc import Iterable, Iterator
from typing import Literal, Protocol

from msgspec import Struct

from abhi.model.kinds import Kind
from abhi.snapshot.changes import Changes
from abhi.store.engine import Engine

# edit: wrote versions. commit: moved the head over the same graph. reset: replaced the graph with a commit's.
# name: made, moved or removed the branch or tag whose setting is `branch`.
Effect = Literal["edit", "commit", "reset", "name"]


class Operation(Struct, frozen=True):
    seq: int
    name: str  # never memory text
    time: str
    effect: Effect
    branch: str  # before the operation
    head: str | None
    undoes: int | None = None
    undone: bool = False


class Journal(Protocol):
    def append(self, operation: Operation) -> int:
        """Store it under a new, higher `seq`, and return that."""

    def remember(self, seq: int, changes: Changes) -> None:
        """Keep each record's line from before the operation first wrote it."""

    def newest_first(self) -> Iterator[Operation]: ...

    def old_lines(self, seq: int | None = None) -> Iterator[tuple[Kind, str, bytes | None]]:
        """Of one operation, or of all."""

    def mark(self, seq: int, *, undone: bool) -> None: ...

    def repoint(self, heads: dict[str, str]) -> None:
        """Follow commits that were rewritten."""

    def forget_records(self, kind: Kind, ids: Iterable[str]) -> None: ...

    def forget_before(self, time: str) -> int: ...


class SqlJournal:
    def __init__(self, db: Engine) -> None:
        self._db = db

    def append(self, operation: Operation) -> int:
        columns = ("name", "time", "effect", "branch", "head", "undoes")
        sql = f"INSERT INTO operation ({', '.join(columns)}) VALUES (?, ?, ?, ?, ?, ?) RETURNING seq"
        return int(self._db.value(sql, [getattr(operation, column) for column in columns]))

    def remember(self, seq: int, changes: Changes) -> None:
        rows = ((seq, kind, id, change.old) for kind, by_id in changes.items() for id, change in by_id.items())
        self._db.run_many("INSERT OR IGNORE INTO operation_change VALUES (?, ?, ?, ?)", rows)

    def newest_first(self) -> Iterator[Operation]:
        before = 2**62
        while rows := self._db.all("SELECT * FROM operation WHERE seq < ? ORDER BY seq DESC LIMIT 256", (before,)):
            yield from (Operation(*row[:-1], undone=bool(row[-1])) for row in rows)  # type: ignore[misc]
            before = rows[-1][0]

    def old_lines(self, seq: int | None = None) -> Iterator[tuple[Kind, str, bytes | None]]:
        sql = "SELECT kind, id, old FROM operation_change"
        return self._db.each(sql) if seq is None else self._db.each(f"{sql} WHERE operation = ?", (seq,))

    def mark(self, seq: int, *, undone: bool) -> None:
        self._db.run("UPDATE operation SET undone = ? WHERE seq = ?", (undone, seq))

    def repoint(self, heads: dict[str, str]) -> None:
        rows = self._db.all("SELECT seq, head FROM operation")
        moved = [(heads[head], seq) for seq, head in rows if head in heads]
        self._db.run_many("UPDATE operation SET head = ? WHERE seq = ?", moved)

    def forget_records(self, kind: Kind, ids: Iterable[str]) -> None:
        self._db.among("DELETE FROM operation_change WHERE kind = ? AND id IN ()", ids, kind)

    def forget_before(self, time: str) -> int:
        gone = self._db.column("DELETE FROM operation WHERE time < ? RETURNING seq", (time,))
        self._db.among("DELETE FROM operation_change WHERE operation IN ()", gone)
        return len(gone)
