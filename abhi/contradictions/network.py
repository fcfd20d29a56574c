"""A small feed-forward network, run with numpy."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from abhi.recall.embedding import Vectors


class Network(NamedTuple):
    """One hidden layer of rectified units, and a softmax."""

    hidden: Vectors
    hidden_bias: Vectors
    output: Vectors
    output_bias: Vectors

    @classmethod
    def load(cls, arrays: Mapping[str, Vectors], name: str) -> "Network":
        return cls(*(arrays[f"{name}.{field}"].astype(np.float32) for field in cls._fields))

    def probabilities(self, rows: Vectors) -> Vectors:
        scores = np.maximum(rows @ self.hidden + self.hidden_bias, 0) @ self.output + self.output_bias
        odds = np.exp(scores - scores.max(axis=1, keepdims=True))
        return np.asarray(odds / odds.sum(axis=1, keepdims=True), dtype=np.float32)
