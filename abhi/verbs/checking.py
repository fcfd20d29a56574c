"""fsck."""

import os

from msgspec import Struct

from abhi import background
from abhi.errors import DamagedError
from abhi.file.source import Source
from abhi.snapshot.summary import Summary
from abhi.snapshot.survey import survey
from abhi.verbs.sources import Ref, opened
from abhi.verbs.workspace import Workspace

_LISTED = 5


class Checked(Struct, frozen=True, kw_only=True):
    input_path: str
    valid: bool
    errors: list[str]
    warnings: list[str] = []
    hint: str = ""  # what to do about the errors
    version: str = ""
    content_hash: str = ""
    summary: Summary = Summary()  # of the parts that are whole
    dangling_edges: list[str] = []


def fsck(workspace: Workspace, source: Ref = None) -> Checked:
    """Check hashes, structure and references. Without a source, check the database and all of its history."""
    try:
        if source is None:
            return _check_database(workspace)
        with opened(workspace) as sources:
            return _check_source(sources.open(source))
    except DamagedError as error:
        name = workspace.db if source is None else source if isinstance(source, str | os.PathLike) else "standard input"
        return Checked(input_path=os.fspath(name), valid=False, errors=[str(error)], hint=error.hint)


def _check_source(source: Source) -> Checked:
    damage = background.start(source.damage)
    try:
        snapshot = source.snapshot()
        surveyed = survey(snapshot)
    finally:
        errors = damage()
    errors += surveyed.problems
    hint = "get another copy, or write it again with `waggle commit -o FILE --overwrite`" if errors else ""
    if not errors and source.summary not in (None, surveyed.summary):
        errors.append("the manifest's counts do not match the records")
    if source.commit and source.commit.tree != snapshot.root:
        errors.append("the manifest's commit is of other records")
    if surveyed.dangling:
        errors.append(_dangling(surveyed.dangling))
        hint = hint or "pull it into the memory that holds those nodes, then write it again with `waggle commit -o`"
    return Checked(
        input_path=source.name,
        valid=not errors,
        errors=errors,
        hint=hint or ("write it again with `waggle convert`" if errors else ""),
        version=source.version,
        content_hash=source.content_hash or snapshot.content_hash,
        summary=surveyed.summary,
        dangling_edges=surveyed.dangling,
    )


def _check_database(workspace: Workspace) -> Checked:
    from abhi.history import commits, integrity

    store = workspace.store
    with store.reading():
        errors = store.damage()
        snapshot = commits.working(store)
        surveyed = survey(snapshot)
        errors += surveyed.problems or integrity.graph_damage(store, snapshot, surveyed.summary)
        errors += integrity.history_damage(store, snapshot)
    return Checked(
        input_path=store.name,
        valid=not errors,
        errors=errors,
        warnings=[f"{_dangling(surveyed.dangling)}; they stay hidden until it arrives"] if surveyed.dangling else [],
        hint="keep a copy of the database, start a new one, and `waggle pull` your latest .abhi file" if errors else "",
        content_hash=snapshot.content_hash,
        summary=surveyed.summary,
        dangling_edges=surveyed.dangling,
    )


def _dangling(ids: list[str]) -> str:
    return f"edges point at a node that is not there: {', '.join(ids[:_LISTED])}{' and more' * (len(ids) > _LISTED)}"
