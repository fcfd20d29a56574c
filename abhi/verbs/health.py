"""doctor: a list of checks, each of which may repair what it finds."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager

from msgspec import Struct

from abhi.errors import WaggleError
from abhi.snapshot.vectors import Model
from abhi.verbs.catching_up import embed_missing
from abhi.verbs.workspace import Workspace

Advance = Callable[[int], object]
Progress = Callable[[str, int], AbstractContextManager[Advance]]  # given what is being done, and how much of it
_RUN_FIX = "run `waggle doctor --fix`"


@contextmanager
def _silently(_what: str, _total: int) -> Iterator[Advance]:
    yield lambda _: None


class Visit(Struct, frozen=True):
    """What a check is given."""

    workspace: Workspace
    fix: bool
    progress: Progress


class Finding(Struct, frozen=True):
    check: str
    ok: bool
    message: str
    hint: str = ""  # how to fix it


class Health(Struct, frozen=True):
    ok: bool
    findings: list[Finding]


# A check returns what is well, or raises a WaggleError whose hint names the fix.
Check = Callable[[Visit], str]


def database(visit: Visit) -> str:
    workspace = visit.workspace
    if not workspace.has_store:
        return f"{workspace.db} is made at the first write"
    if damage := workspace.store.damage():
        raise WaggleError(f"{workspace.store.name} is damaged: {damage[0]}", "run `waggle fsck`")
    return f"{workspace.store.name} is sound"


def model(visit: Visit) -> str:
    loader = visit.workspace.model
    if embedder := loader.wait():
        return f"{embedder.model} loads"
    if loader.error:
        raise loader.error
    return "turned off, so search uses keywords alone"


def vectors(visit: Visit) -> str:
    workspace, embedder = visit.workspace, visit.workspace.model.wait()
    if embedder is None or not workspace.has_store:
        return "not checked without a model" if embedder is None else "there is nothing to embed"
    indexing, wanted = workspace.store.indexing, Model(embedder.model, embedder.dim)
    missing = indexing.unembedded(wanted)
    if not missing:
        return "every node and turn has one"
    if not visit.fix:
        raise WaggleError(f"missing or stale for {missing:,} of the nodes and turns", _RUN_FIX)
    indexing.reopen_backlog(wanted)
    with visit.progress("Embedding", missing) as advance:
        embed_missing(workspace, embedder, progress=advance)
    return f"embedded {missing:,} of the nodes and turns"


def index(visit: Visit) -> str:
    if not visit.workspace.has_store:
        return "there is nothing to index"
    indexing = visit.workspace.store.indexing
    if visit.fix:
        indexing.catch_up()
    return "up to date" if indexing.is_current() else "the next search brings it up to date"


CHECKS: dict[str, Check] = {"database": database, "model": model, "vectors": vectors, "index": index}


def doctor(
    workspace: Workspace,
    *,
    fix: bool = False,
    checks: Iterable[tuple[str, Check]] = CHECKS.items(),
    progress: Progress = _silently,
) -> Health:
    """Run each check in turn. One that fails does not stop the others."""
    visit, findings = Visit(workspace, fix, progress), []
    for name, check in checks:
        try:
            findings.append(Finding(name, True, check(visit)))
        except WaggleError as error:
            findings.append(Finding(name, False, str(error), error.hint))
    return Health(all(finding.ok for finding in findings), findings)
