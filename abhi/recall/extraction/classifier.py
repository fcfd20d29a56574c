"""What kind of thing a clause says: a linear model whose weights `training/train_extraction.py` writes.

It uses no embedding model, so a turn gives the same statements under every model and never waits for one.
The scores of word pieces derive from paraphrase-multilingual-MiniLM-L12-v2 (Sentence Transformers, Apache 2.0).
"""

from __future__ import annotations

import functools
from pathlib import Path
from typing import TYPE_CHECKING

from abhi.recall.extraction.features import as_typed_in_haste, piece_features, spelling_features

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

LABELS = ("decision", "preference", "fact", "reason", "question", "note", "assent", "proposal", "none")
TABLES = ("spelling", "pieces", "opening", "close")
WEIGHTS = Path(__file__).with_name("weights.npz")


def classify(text: str) -> dict[str, float]:
    """The probability of each of `LABELS`."""
    import numpy as np

    vocabulary, arrays = _model()
    plain = as_typed_in_haste(text)
    views = (spelling_features(plain), *piece_features(plain, vocabulary))
    scores = arrays["bias"].copy()
    for table, step, features in zip(TABLES, arrays["steps"], views, strict=True):
        rows = arrays[table][[row for row, _ in features]]
        scores += step * (np.array([weight for _, weight in features]) @ rows)
    powers = np.exp(scores - scores.max())
    return dict(zip(LABELS, (powers / powers.sum()).tolist(), strict=True))


@functools.cache
def _model() -> tuple[dict[str, int], dict[str, NDArray[np.float32]]]:
    import numpy as np

    with np.load(WEIGHTS) as file:
        arrays = dict(file)
    pieces = arrays.pop("vocabulary").tobytes().decode().split("\n")
    return {piece: row for row, piece in enumerate(pieces)}, arrays
