"""Keep SQLite's search index in step with the records. Any number of processes may do so at once."""

import hashlib
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import Any, NamedTuple

import apsw
import msgspec

from abhi.recall.cues import describe_node, describe_turn
from abhi.recall.index import Kind

Fields = Callable[[Kind, bytes], Mapping[str, Any]]  # from a row's `line` to its record's fields

KINDS: tuple[Kind, ...] = ("node", "turn")
_BATCH_ROWS = 1_000
_BATCH_BYTES = 2_000_000
_COLUMNS = {
    "node": "coalesce(nullif(valid_from, ''), created_at), valid_to, updated_at, 0",
    "turn": "observed_at, NULL, observed_at, turn_index",
}
_SIGN_DIGITS = bytes(b"01"[0 < byte < 128] for byte in range(256))


class _Entry(NamedTuple):
    """A row of search_entry."""

    kind: Kind
    seq: int
    project: str
    agent_id: str
    session_id: str
    begins: float
    ends: float | None
    updated: float
    position: int
    text_key: bytes | None
    traits: bytes


def scope_term(column: str, value: str) -> str:
    """A term that marks a record's project, agent or session, so that FTS5 itself can filter on them."""
    return "¶" + hashlib.blake2b(f"{column}:{value}".encode(), digest_size=10).hexdigest()


def sign_bits(vector: bytes) -> bytes:
    """One bit for each int8, set if it is positive."""
    return int(b"0" + vector.translate(_SIGN_DIGITS), 2).to_bytes((len(vector) + 7) // 8)


def catch_up(db: apsw.Connection, fields: Fields, seconds: float | None = None) -> bool:
    """Index what has changed, and say whether that is done. With nothing to do, no write lock is taken.

    With `seconds`, stop after the batch in which they run out.
    """
    started = time.monotonic()
    while any([_refresh_stale(db), *(_index_new(db, kind, fields) for kind in KINDS)]):
        if seconds is not None and time.monotonic() - started >= seconds:
            return is_current(db)
    return True


def is_current(db: apsw.Connection) -> bool:
    behind = (f"SELECT 1 FROM {kind} WHERE seq > {_indexed_up_to(db, kind)}" for kind in KINDS)
    return not db.execute(f"SELECT EXISTS (SELECT 1 FROM search_stale UNION ALL {' UNION ALL '.join(behind)})").get


def erase_deleted(db: apsw.Connection) -> None:
    """Drop every trace of deleted records: FTS5 keeps their terms until its segments are merged.

    The freed pages still hold them, so a purge goes on to VACUUM and to truncate the write-ahead log.
    """
    while _refresh_stale(db):
        pass
    with _writing(db):
        for kind in KINDS:
            db.execute(f"INSERT INTO search_{kind}_terms (search_{kind}_terms) VALUES ('optimize')")


def reset(db: apsw.Connection) -> None:
    """Empty the index, so that `catch_up` builds it anew."""
    with _writing(db):
        for kind in KINDS:
            db.execute(f"INSERT INTO search_{kind}_terms (search_{kind}_terms) VALUES ('delete-all')")
        db.execute("DELETE FROM search_entry; DELETE FROM search_sketch; DELETE FROM search_stale")
        db.execute("UPDATE search_progress SET seq = 0")


@contextmanager
def _writing(db: apsw.Connection) -> Iterator[None]:
    """An immediate transaction, or the caller's if one is open."""
    if db.in_transaction:
        yield
        return
    db.execute("BEGIN IMMEDIATE")
    try:
        yield
        db.execute("COMMIT")
    finally:
        if db.in_transaction:
            db.execute("ROLLBACK")


def _indexed_up_to(db: apsw.Connection, kind: Kind) -> int:
    return int(db.execute("SELECT seq FROM search_progress WHERE kind = ?", (kind,)).get)


def _is_live(db: apsw.Connection, kind: Kind, seq: int) -> bool:
    return bool(db.execute(f"SELECT live FROM {kind} WHERE seq = ?", (seq,)).get)


def _index_new(db: apsw.Connection, kind: Kind, fields: Fields) -> bool:
    """Index one batch, if there is one. Its text is cut into terms before the write lock is taken."""
    start = _indexed_up_to(db, kind)
    rows = _rows_after(db, kind, start)
    if not rows:
        return False
    prepared = [_prepare(kind, fields, row) for live, *row in rows if live]
    with _writing(db):
        if _indexed_up_to(db, kind) != start:
            return True  # another process got there first
        prepared = [(entry, terms) for entry, terms in prepared if _is_live(db, kind, entry.seq)]
        db.executemany("INSERT INTO search_entry VALUES (?,?,?,?,?,?,?,?,?,?,?)", (entry for entry, _ in prepared))
        _sketch(db, [(kind, entry.seq) for entry, _ in prepared])
        db.executemany(
            f"INSERT INTO search_{kind}_terms (rowid, terms) VALUES (?, ?)",
            ((entry.seq, terms) for entry, terms in prepared),
        )
        db.execute("UPDATE search_progress SET seq = ? WHERE kind = ?", (rows[-1][1], kind))
    return True


def _rows_after(db: apsw.Connection, kind: Kind, seq: int) -> list[Any]:
    cursor = db.execute(
        f"""SELECT live, seq, line, project, agent_id, session_id, text_key, {_COLUMNS[kind]}
        FROM {kind} WHERE seq > ? ORDER BY seq LIMIT {_BATCH_ROWS}""",
        (seq,),
    )
    rows: list[Any] = []
    size = 0
    for row in cursor:
        rows.append(row)
        size += len(row[2] or b"")
        if size > _BATCH_BYTES:
            break
    cursor.close()
    return rows


def _prepare(kind: Kind, fields: Fields, row: list[Any]) -> tuple[_Entry, str]:
    seq, line, project, agent_id, session_id, text_key, begins, ends, updated, position = row
    terms, traits = (describe_node if kind == "node" else describe_turn)(fields(kind, line))
    scope = {"project": project or "", "agent_id": agent_id or "", "session_id": session_id or ""}
    terms += [scope_term(column, value) for column, value in scope.items()]
    began = _seconds(begins) or 0.0
    entry = _Entry(
        kind=kind,
        seq=seq,
        **scope,
        begins=began,
        ends=_seconds(ends),
        updated=_seconds(updated) or began,
        position=position or 0,
        text_key=text_key,
        traits=msgspec.msgpack.encode(traits),
    )
    return entry, " ".join(terms)


def _seconds(text: str | None) -> float | None:
    """None for a missing or unreadable time: one odd record must not stop all indexing."""
    try:
        moment = datetime.fromisoformat(text or "")
    except ValueError:
        return None
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()


def _sketch(db: apsw.Connection, records: list[Any]) -> None:
    rows: list[Any] = db.executemany(
        """SELECT data, model, kind, project, seq, ends, begins, agent_id, session_id
        FROM search_entry CROSS JOIN vector ON vector.key = text_key WHERE kind = ? AND seq = ?""",
        records,
    ).fetchall()
    db.executemany(
        """INSERT INTO search_sketch (bits, model, kind, project, seq, ends, begins, agent_id, session_id)
        VALUES (?,?,?,?,?,?,?,?,?)""",
        ((sign_bits(data), *rest) for data, *rest in rows),
    )


def _refresh_stale(db: apsw.Connection) -> bool:
    """Handle one batch of deletions and changed vectors, if there is one."""
    if not db.execute("SELECT EXISTS (SELECT 1 FROM search_stale)").get:
        return False
    with _writing(db):
        taken: list[Any] = db.execute(
            f"""DELETE FROM search_stale WHERE rowid IN (SELECT rowid FROM search_stale LIMIT {_BATCH_ROWS})
            RETURNING kind, seq"""
        ).fetchall()
        stale = sorted(set(taken))
        db.executemany("DELETE FROM search_sketch WHERE kind = ? AND seq = ?", stale)
        for kind, seq in stale:
            if not _is_live(db, kind, seq):
                db.execute("DELETE FROM search_entry WHERE kind = ? AND seq = ?", (kind, seq))
                db.execute(f"DELETE FROM search_{kind}_terms WHERE rowid = ?", (seq,))
        _sketch(db, stale)
    return True
