"""Vectors for word pieces, from paraphrase-multilingual-MiniLM-L12-v2 (Sentence Transformers, Apache 2.0).

That model puts a word near its translations, so what the classifier learns in one language carries over to
others. It is needed for training only: the shipped weights hold one score a label for each piece.
"""

from pathlib import Path

import msgspec
import numpy as np
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray
from safetensors.numpy import load_file

from abhi.recall.embedding import unit_rows

Floats = NDArray[np.float32]

REPOSITORY = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
REVISION = "e8f8c211226b894fcb81acc59f3b34ba3efd5f42"
COMMON_PIECES = 150_000  # the vocabulary is in order of frequency; past this, only single characters are kept
START, END = 0, 2
LAYERS, HEADS = 12, 12
BATCH = 256


def _piece_numbers() -> dict[str, int]:
    tokenizer = Path(hf_hub_download(REPOSITORY, "tokenizer.json", revision=REVISION))
    vocabulary = msgspec.json.decode(tokenizer.read_bytes())["model"]["vocab"]
    return {
        piece.replace("▁", " "): number
        for number, (piece, _) in enumerate(vocabulary)
        if piece == piece.lower() and (number < COMMON_PIECES or len(piece) == 1)
    }


def _weights() -> dict[str, Floats]:
    return load_file(hf_hub_download(REPOSITORY, "model.safetensors", revision=REVISION))


def input_vectors() -> tuple[list[str], Floats]:
    """The pieces, and the model's input vector for each."""
    kept = _piece_numbers()
    inputs = _weights()["embeddings.word_embeddings.weight"][list(kept.values())]
    return list(kept), unit_rows(inputs - inputs.mean(axis=0))


def piece_vectors(cache: Path) -> tuple[list[str], Floats]:
    """The pieces, and for each its input vector beside the model's reading of it alone. Takes minutes, once."""
    kept = _piece_numbers()
    if not cache.exists():
        weights = _weights()
        ids = np.array([[START, number, END] for number in kept.values()])
        inputs = weights["embeddings.word_embeddings.weight"][ids[:, 1]]
        outputs = np.vstack([encode(weights, ids[start : start + BATCH]) for start in range(0, len(ids), BATCH)])
        np.save(cache, np.hstack([unit_rows(part - part.mean(axis=0)) for part in (inputs, outputs)]))
    return list(kept), np.load(cache)


def encode(weights: dict[str, Floats], ids: NDArray[np.int64]) -> Floats:
    """BERT's forward pass with mean pooling, in numpy so that training needs no torch."""

    def linear(states: Floats, name: str) -> Floats:
        flat = states.reshape(-1, states.shape[-1]) @ weights[f"{name}.weight"].T + weights[f"{name}.bias"]
        return flat.reshape(*ids.shape, -1)

    def normalised(states: Floats, name: str) -> Floats:
        standard = (states - states.mean(axis=-1, keepdims=True)) / states.std(axis=-1, keepdims=True)
        return np.asarray(standard * weights[f"{name}.LayerNorm.weight"] + weights[f"{name}.LayerNorm.bias"])

    states = weights["embeddings.word_embeddings.weight"][ids] + weights["embeddings.token_type_embeddings.weight"][0]
    states = normalised(states + weights["embeddings.position_embeddings.weight"][: ids.shape[1]], "embeddings")
    for number in range(LAYERS):
        layer = f"encoder.layer.{number}"
        query, key, value = (
            linear(states, f"{layer}.attention.self.{part}").reshape(*ids.shape, HEADS, -1).swapaxes(1, 2)
            for part in ("query", "key", "value")
        )
        attention = softmax(query @ key.swapaxes(2, 3) / query.shape[-1] ** 0.5)
        mixed = (attention @ value).swapaxes(1, 2).reshape(states.shape)
        states = normalised(states + linear(mixed, f"{layer}.attention.output.dense"), f"{layer}.attention.output")
        hidden = linear(states, f"{layer}.intermediate.dense")
        hidden *= 0.5 * (1 + np.tanh(0.79788 * (hidden + 0.044715 * hidden * hidden * hidden)))  # GELU
        states = normalised(states + linear(hidden, f"{layer}.output.dense"), f"{layer}.output")
    return np.asarray(states.mean(axis=1))


def softmax(scores: Floats) -> Floats:
    powers = np.exp(scores - scores.max(axis=-1, keepdims=True))
    return np.asarray(powers / powers.sum(axis=-1, keepdims=True))
