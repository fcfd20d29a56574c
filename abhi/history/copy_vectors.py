"""Caching the vectors that arrive with pulled records."""

from abhi.batches import batched
from abhi.model.kinds import TEXT_FIELD
from abhi.model.visible import visible_records
from abhi.snapshot.changes import Changes
from abhi.snapshot.vectors import Vectors, text_key
from abhi.store.protocol import Store

_VECTORS_AT_ONCE = 4096


def copy_vectors(store: Store, vectors: Vectors, found: Changes) -> None:
    """Keep the vectors that came with these changes, so that their texts need no embedding."""
    if vectors is store.vectors or not vectors.models():
        return
    shown = (
        record for kind in TEXT_FIELD for change in found[kind].values() for record in visible_records(kind, change.new)
    )
    keys = [text_key(record.text) for record in shown if record.kind in TEXT_FIELD]
    for model in vectors.models():
        for part in batched(keys, _VECTORS_AT_ONCE):
            store.vectors.put(
                model, {key: data for key, data in zip(part, vectors.get(model, part), strict=True) if data}
            )
