"""A PostgreSQL connection that sees one schema: transactions, migrations, and errors in plain words.

Every statement runs in a transaction that selects the schema for itself. Nothing depends on the state of the
connection, because a pooler may give each transaction another one, which other tenants use too.
"""

import hashlib
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import Any

import psycopg
from psycopg import errors
from psycopg.abc import Buffer
from psycopg.adapt import Dumper, Loader
from psycopg.conninfo import conninfo_to_dict
from psycopg.pq import TransactionStatus
from psycopg.sql import Identifier, Literal

from abhi.errors import WaggleError
from abhi.store.engine import BUSY_SECONDS, DuplicateError, Engine, UnavailableError, Values
from abhi.store.postgres import dialect

_OWN_MIGRATIONS = Path(__file__).with_name("migrations")  # each takes the place of the shared one of its name
_LONGEST_NAME = 63  # bytes; PostgreSQL cuts a longer one, so two tenants could meet
_CONNECT_SECONDS = 5
_ROWS_AT_ONCE = 1000
_URL = re.compile(r"postgres(ql)?://([^@/]*@)?[^@]*")
_SETTINGS = {
    "lock_timeout": f"{BUSY_SECONDS}s",
    "jit": "off",
    # Every query is written for an index. A plan is then made once, and stays good when an empty table fills up.
    "plan_cache_mode": "force_generic_plan",
    "enable_seqscan": "off",
    "enable_mergejoin": "off",
    "enable_hashjoin": "off",
    "join_collapse_limit": "1",
}


class _TextDumper(Dumper):
    def dump(self, obj: str) -> bytes:
        return dialect.escaped(obj)


class _TextLoader(Loader):
    def load(self, data: Buffer) -> str:
        return dialect.unescaped(bytes(data))


class Connection(Engine):
    """The PostgreSQL `Engine`."""

    def __init__(self, url: str, schema: str) -> None:
        if len(schema.encode()) > _LONGEST_NAME or not schema.isprintable():
            raise WaggleError(f"{schema!r} cannot be the name of a PostgreSQL schema", "choose a shorter tenant id")
        self.schema = schema
        given = _parsed(url)
        self._name = f"{schema} in postgresql://{given.get('host', '')}/{given.get('dbname', '')}"
        self._lock = int.from_bytes(hashlib.sha256(schema.encode()).digest()[:8], signed=True)
        settings = [f"SET LOCAL {name} = {Literal(value).as_string()}" for name, value in _SETTINGS.items()]
        self._set_up = "; ".join([*settings, f"SET LOCAL search_path = {Identifier(schema).as_string()}"])
        self._cursors = count()
        self._options: dict[str, Any] = {"connect_timeout": _CONNECT_SECONDS, "application_name": "waggle"} | given
        self._options["client_encoding"] = "UTF8"
        self._in_transaction = False
        with self._translating():
            self._connection = self._connect()

    def _connect(self) -> psycopg.Connection[Any]:
        connection = psycopg.connect(autocommit=True, cursor_factory=psycopg.RawCursor, **self._options)
        connection.server_cursor_factory = psycopg.RawServerCursor
        connection.adapters.register_dumper(str, _TextDumper)
        connection.adapters.register_loader("text", _TextLoader)
        # A pooler reports a process id of its own. Behind one, a prepared statement would be on another connection.
        if connection.execute("SELECT pg_backend_pid()").fetchone() != (connection.info.backend_pid,):
            connection.prepare_threshold = None
        return connection

    def _send(self, sql: str) -> None:
        """Send statements as they are. A broken connection is replaced, but never in the middle of a transaction."""
        with self._translating():
            if self._connection.broken and not self._in_transaction:
                self._connection = self._connect()
            self._connection.execute(sql, prepare=False)

    @property
    def name(self) -> str:
        return self._name

    def all(self, sql: str, values: Values = ()) -> list[Any]:
        with self._transaction("READ COMMITTED"), self._translating():
            cursor = self._connection.execute(*_bound(sql, values))
            return cursor.fetchall() if cursor.rownumber is not None else []

    def each(self, sql: str, values: Values = ()) -> Iterator[Any]:
        if not self._in_transaction or "LIMIT" in sql:  # a cursor on the server lives no longer than a transaction
            yield from self.all(sql, values)
            return
        with self._translating(), self._connection.cursor(f"rows_{next(self._cursors)}") as cursor:
            cursor.itersize = _ROWS_AT_ONCE
            yield from cursor.execute(*_bound(sql, values))

    def among(self, sql: str, members: Iterable[Any], *values: Any) -> list[Any]:
        listed = list(members)
        return self.all(sql, (*values, listed)) if listed else []

    def run(self, sql: str, values: Values = ()) -> None:
        with self.transaction(write=True):
            self.all(sql, values)

    def run_many(self, sql: str, rows: Iterable[Sequence[Any]]) -> None:
        listed = list(rows)  # making them may take a query, which cannot run in the middle of this one
        if len(listed) == 1:
            self.run(sql, listed[0])
        elif listed:
            with self.transaction(write=True), self._translating():
                self._connection.cursor().executemany(dialect.statement(sql)[0], listed)

    def run_script(self, script: Path) -> None:
        own = _OWN_MIGRATIONS / script.name
        self.run_plain(dialect.definitions((own if own.exists() else script).read_text(encoding="utf-8")))

    def run_plain(self, sql: str) -> None:
        """Run statements that are in PostgreSQL's own words and take no values."""
        with self._transaction("READ COMMITTED"):
            self._send(sql)

    def vacuum(self) -> None:
        """Rewrite every table. VACUUM cannot run in a transaction, so each name carries the schema."""
        tables = [Identifier(self.schema, table).as_string() for table in sorted(self.tables())]
        for table in tables:  # VACUUM has no lock_timeout, so first wait with one for long readers such as a dump
            self.run_plain(f"LOCK TABLE {table}")
        self._send(f"VACUUM (FULL, ANALYZE) {', '.join(tables)}")

    def prepare(self) -> None:
        if not self.value("SELECT 1 FROM pg_namespace WHERE nspname = ?", (self.schema,)):
            self.run_plain(f"CREATE SCHEMA {Identifier(self.schema).as_string()}")
        super().prepare()

    def tables(self) -> set[str]:
        return set(self.column("SELECT tablename::text FROM pg_tables WHERE schemaname = ?", (self.schema,)))

    def transaction(self, *, write: bool) -> AbstractContextManager[None]:
        """Start a transaction. Writers take turns, so that rows appear in `seq` order, as the search index needs."""
        if write:  # a writer must see all that was written before its turn
            return self._transaction("READ COMMITTED", f"SELECT pg_advisory_xact_lock({self._lock})")
        return self._transaction("REPEATABLE READ")

    @contextmanager
    def _transaction(self, isolation: str, first_statement: str = "") -> Iterator[None]:
        if self._in_transaction:
            yield
            return
        try:
            self._send(f"BEGIN ISOLATION LEVEL {isolation}; {self._set_up}; {first_statement}")
            self._in_transaction = True
            yield
            if self._connection.info.transaction_status != TransactionStatus.INTRANS:  # COMMIT would quietly roll back
                raise UnavailableError(f"a statement failed in {self.name}, so nothing was written", "try again")
            self._send("COMMIT")
        finally:
            self._in_transaction = False
            if self._connection.info.transaction_status in (TransactionStatus.INTRANS, TransactionStatus.INERROR):
                with suppress(UnavailableError):
                    self._send("ROLLBACK")

    def close(self) -> None:
        self._connection.close()

    @contextmanager
    def _translating(self) -> Iterator[None]:
        """Turn errors into WaggleErrors, with only the first line of the server's message: the rest may quote a row."""
        try:
            yield
        except errors.UniqueViolation:
            raise DuplicateError from None
        except errors.ProgramLimitExceeded:
            raise WaggleError(
                "an id or a name is too long for PostgreSQL to index",
                "keep a record's id, project, agent and session under 2,000 bytes together",
            ) from None
        except psycopg.Error as error:
            cause = error.diag.message_primary or " ".join(str(error).partition("\n")[0].split())
            if isinstance(error, psycopg.OperationalError):
                raise UnavailableError(
                    f"cannot use {self.name}: {cause}", "check the database and WAGGLE_DB_URL, then try again"
                ) from None
            raise WaggleError(f"PostgreSQL refused a statement on {self.name}: {cause}") from None
        except UnicodeEncodeError:
            raise WaggleError("the text is not valid Unicode") from None


def _bound(sql: str, values: Values) -> tuple[str, Sequence[Any]]:
    text, names = dialect.statement(sql)
    return text, [values[name] for name in names] if isinstance(values, Mapping) else values


def _parsed(url: str) -> dict[str, Any]:
    """Parse a URL after checking it: libpq quotes a bad one, and reads part of a password with @ or / as the host."""
    with suppress(psycopg.Error, UnicodeError):
        if _URL.fullmatch(url):
            return dict(conninfo_to_dict(url))
    raise WaggleError(
        "the database URL is not valid",
        "write it as postgresql://USER:PASSWORD@HOST/DATABASE, with %40 for @, %2F for / and %25 for % in the password",
    )
