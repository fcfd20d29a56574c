"""Linear models that say what kind of thing a clause is, and whether it will matter in a later conversation.

`training/train_extraction.py` and `training/train_lasting.py` write their weights.
They use no embedding model, so a turn gives the same statements under every model and never waits for one.
The scores of word pieces derive from paraphrase-multilingual-MiniLM-L12-v2 (Sentence Transformers, Apache 2.0).
"""

from __future__ import annotations

import functools
import math
import re
from pathlib import Path
from typing import TYPE_CHECKING

from abhi.recall.extraction.features import (
    Weighted,
    as_typed_in_haste,
    frame_features,
    piece_features,
    spelling_features,
)

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

LABELS = ("decision", "preference", "fact", "reason", "question", "note", "assent", "proposal", "none")
TABLES = ("spelling", "pieces", "opening", "close")
WEIGHTS = Path(__file__).with_name("weights.npz")
LASTING_TABLES = ("frame", *TABLES)
LASTING_WEIGHTS = Path(__file__).with_name("lasting.npz")  # a column for clauses, and one for choices
_CODE = re.compile(r"`[^`]{1,200}`|(?<![!-~])[!-~]*(?:/|\w_\w|\w\.\w\w)[!-~]*", re.ASCII)  # names and paths say nothing


def classify(text: str) -> dict[str, float]:
    """The probability of each of `LABELS`."""
    import numpy as np

    scores = _scores(WEIGHTS, TABLES, _views(as_typed_in_haste(text)))
    powers = np.exp(scores - scores.max())
    return dict(zip(LABELS, (powers / powers.sum()).tolist(), strict=True))


def chance_of_lasting(clause: str) -> float:
    """The probability that a clause is a rule, a design choice or a fact, and not an order or a passing remark."""
    return _lasting_chances(clause)[0]


def chance_of_design(choice: str) -> float:
    """The probability that a question with its answer is about the product, and not about how the session goes on."""
    return _lasting_chances(choice)[1]


@functools.lru_cache(maxsize=256)
def _lasting_chances(text: str) -> list[float]:
    plain = as_typed_in_haste(_CODE.sub("x", text))
    scores = _scores(LASTING_WEIGHTS, LASTING_TABLES, (frame_features(plain), *_views(plain)))
    return [(1 + math.tanh(score / 2)) / 2 for score in scores.tolist()]


@functools.lru_cache(maxsize=16)
def _views(plain: str) -> tuple[Weighted, ...]:
    return spelling_features(plain), *piece_features(plain, _vocabulary())


def _scores(path: Path, tables: tuple[str, ...], views: tuple[Weighted, ...]) -> NDArray[np.float32]:
    import numpy as np

    arrays = _arrays(path)
    scores = arrays["bias"].copy()
    for table, step, features in zip(tables, arrays["steps"], views, strict=True):
        rows = arrays[table][[row for row, _ in features]]
        scores += step * (np.array([weight for _, weight in features]) @ rows)
    return scores


@functools.cache
def _arrays(path: Path) -> dict[str, NDArray[np.float32]]:
    import numpy as np

    with np.load(path) as file:
        return dict(file)


@functools.cache
def _vocabulary() -> dict[str, int]:
    pieces = _arrays(WEIGHTS)["vocabulary"].tobytes().decode().split("\n")
    return {piece: row for row, piece in enumerate(pieces)}
