"""Bringing the search index, the vectors and the contradictions up to date. Writes leave all three for later."""

import time
from collections.abc import Callable

from msgspec import Struct

from abhi.recall.embedding import DEFAULT_MODEL, Embedder, model_name
from abhi.snapshot.vectors import Model, quantise, text_key
from abhi.workspace.workspace import SearchTimeouts, Workspace

_TEXTS_AT_ONCE = 32


class IndexStatus(Struct, frozen=True):
    embedder: Embedder | None
    complete: bool  # nothing waits to be indexed, or embedded or judged with that model
    note: str  # what a search now lacks, for its reader


def catch_up(workspace: Workspace, patience: SearchTimeouts | None = None) -> IndexStatus:
    """Do as much as `patience` allows, which defaults to the workspace's. Call it outside a transaction."""
    patience = patience or workspace.recalling.patience
    indexing = workspace.store.indexing
    workspace.model.wait(0)  # it loads while the index catches up
    indexed = indexing.catch_up(patience.index)
    embedder = workspace.model.wait(patience.model)
    embedded = judged = True
    if embedder and indexed:
        embedded = embed_missing(workspace, embedder, patience.vectors)
        indexed = indexing.catch_up(patience.index)
        judged = _judge(workspace, embedder, patience.vectors)
    notes = {
        f"keyword search only: {workspace.model.why_absent()}": embedder is None,
        "some memories are not indexed yet, and cannot be found until they are": not indexed,
        "some memories have no vector yet, and are found by keyword only": not embedded,
    }
    note = "; ".join(note for note, holds in notes.items() if holds)
    return IndexStatus(embedder, indexed and embedded and judged, note)


def find_contradictions(workspace: Workspace, patience: SearchTimeouts | None = None) -> None:
    """Compare the new nodes with the others. Call it outside a transaction. With none, it loads no model.

    A caller that can wait any time for the model waits for all of the work. Others get one round of it.
    """
    patience = patience or workspace.recalling.patience
    if not _has_nodes_to_judge(workspace) or (embedder := workspace.model.wait(patience.model)) is None:
        return
    if patience.model is None:
        indexing, model = workspace.store.indexing, Model(embedder.model, embedder.dim)
        while (backlog := indexing.backlog(model, 1)) and backlog.kind == "node":  # turns can wait
            embed_missing(workspace, embedder, 0)
        indexing.catch_up(of=("node",))
        _judge(workspace, embedder, None)
    else:
        catch_up(workspace, patience)


def can_judge(workspace: Workspace) -> bool:
    """The judge was trained with the default model's vectors, and can read no others."""
    return workspace.judges and model_name(workspace.model.name or "") == DEFAULT_MODEL


def _has_nodes_to_judge(workspace: Workspace) -> bool:
    return can_judge(workspace) and not workspace.store.judging.is_current()


def _judge(workspace: Workspace, embedder: Embedder, seconds: float | None) -> bool:
    """Say whether every node has been judged."""
    if _has_nodes_to_judge(workspace):
        from abhi.workspace.find_contradictions import judge_new

        judge_new(workspace, embedder, seconds)
    return not _has_nodes_to_judge(workspace)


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
