"""Bringing the search index and the vectors up to date. Writes leave both for later, so they never wait."""

import time
from collections.abc import Callable

from msgspec import Struct

from abhi.recall.embedding import Embedder
from abhi.snapshot.vectors import Model, quantise, text_key
from abhi.verbs.workspace import Patience, Workspace

_TEXTS_AT_ONCE = 32


class Readiness(Struct, frozen=True):
    embedder: Embedder | None
    complete: bool  # nothing waits to be indexed, or embedded by that model
    note: str  # what a search now lacks, for its reader


def catch_up(workspace: Workspace, patience: Patience | None = None) -> Readiness:
    """Do as much as `patience` allows, which defaults to the workspace's. Call it outside a transaction."""
    patience = patience or workspace.recalling.patience
    indexing = workspace.store.indexing
    workspace.model.wait(0)  # it loads while the index catches up
    indexed = indexing.catch_up(patience.index)
    embedder = workspace.model.wait(patience.model)
    embedded = True
    if embedder and indexed:
        embedded = embed_missing(workspace, embedder, patience.vectors)
        indexed = indexing.catch_up(patience.index)
    notes = {
        f"keyword search only: {workspace.model.why_absent()}": embedder is None,
        "some memories are not indexed yet, and cannot be found until they are": not indexed,
        "some memories have no vector yet, and are found by keyword only": not embedded,
    }
    return Readiness(embedder, indexed and embedded, "; ".join(note for note, holds in notes.items() if holds))


def embed_missing(
    workspace: Workspace,
    embedder: Embedder,
    seconds: float | None = None,
    progress: Callable[[int], object] = lambda _: None,
) -> bool:
    """Embed the texts that have no vector of this model, and say whether none is left."""
    indexing, model, started = workspace.store.indexing, Model(embedder.model, embedder.dim), time.monotonic()
    budget_spent, done = False, 0
    while backlog := indexing.backlog(model, _TEXTS_AT_ONCE):
        if budget_spent and backlog.texts:
            return False
        vectors = quantise(embedder.embed(backlog.texts)) if backlog.texts else []
        indexing.settle(model, backlog, dict(zip(map(text_key, backlog.texts), vectors, strict=True)))
        progress(len(backlog.seqs))
        done += len(backlog.seqs)
        budget_spent = seconds is not None and done >= _TEXTS_AT_ONCE and time.monotonic() - started >= seconds
    return True
