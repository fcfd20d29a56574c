"""Databases as sources: this workspace's commits and working graph, and another database file."""

from collections.abc import Callable
from contextlib import ExitStack, closing
from functools import cache, partial
from pathlib import Path

from msgspec.structs import replace

from abhi.file.formats import FileOpener
from abhi.file.source import Source, not_a_memory_file
from abhi.history import commits, ignored_turns, revisions
from abhi.model.kinds import NODES
from abhi.model.visible import visible_records
from abhi.snapshot import patch
from abhi.snapshot.snapshot import Snapshot
from abhi.snapshot.summary import Commit, View
from abhi.store.database import Database
from abhi.store.protocol import Store
from abhi.store.sqlite import SqliteStore
from abhi.views import view_rule


def open_local(store: Store, revision: str | None) -> Source | None:
    """Return a commit as a source, or with None the working graph. None if there is no such commit."""
    if revision is None:
        return replace(working_source(cache(partial(commits.working, store))), vector_count=store.vectors.count)
    commit = revisions.find(store, revision)
    if commit is None:
        return None
    return Source(
        name=revision,
        format="commit",
        content_hash=f"sha256:{commit.tree}",
        commit=commit,
        vector_count=store.vectors.count,
        snapshot=cache(partial(commits.snapshot_of, store, commit)),
    )


def working_source(snapshot: Callable[[], Snapshot], commit: Commit | None = None) -> Source:
    return Source(name="the working graph", format="working", snapshot=snapshot, commit=commit)


def shareable(store: Store, working: Snapshot) -> Snapshot:
    """The working graph without what never leaves this machine."""
    return patch.apply(working, store.graph.withheld())


def count_private(store: Store, view: View) -> int:
    """The private nodes in the view's scope."""
    scope = replace(view, for_others=False)
    private = (line for line, _ in store.graph.withheld()[NODES].values() if line and visible_records(NODES, line))
    return sum(view_rule.holds(scope, NODES, line) for line in private)


def open_database(path: Path, tenant: str, reader: FileOpener, stack: ExitStack) -> Source:
    """Read a database of Waggle or of the reference, without changing it."""
    db = stack.enter_context(closing(Database(path, read_only=True)))
    stack.enter_context(db.transaction(write=False))
    tables = db.tables()
    if "schema_migrations" in tables:
        from abhi.file.legacy.importer import Importer
        from abhi.store import legacy_db

        chosen = legacy_db.chosen_tenant(db, tenant)
        importer = Importer(str(path), reader.pool, vectors=reader.vectors)
        return Source(
            name=str(path),
            format="database",
            version=str(legacy_db.SCHEMA_VERSION),
            snapshot=cache(partial(legacy_db.read, db, chosen, importer)),
            vector_count=importer.vector_count,
        )
    if "migration" not in tables:
        raise not_a_memory_file(str(path))
    db.unapplied()  # refuses a newer database
    store = SqliteStore(db)
    return Source(
        name=str(path),
        format="database",
        snapshot=cache(partial(_without_private, store)),
        private_count=partial(count_private, store),
        ignored_turns=partial(ignored_turns.marked, store),
        vector_count=store.vectors.count,
    )


def _without_private(store: Store) -> Snapshot:
    """Return the shareable graph, less the windows that only private records need: their ids name a project."""
    from abhi.views.private import private_in
    from abhi.views.restrict import restrict

    shared, private = shareable(store, commits.working(store)), private_in(store.graph.withheld())
    return restrict(shared, View(), private).snapshot if private.in_conversations else shared
