"""Train the two models that say whether a clause, or a choice in a dialog, will matter in a later conversation.

    pip install safetensors scikit-learn
    python -m training.train_lasting

The examples in `training/lasting/` are model-written and model-labelled, in the form that `train_extraction` reads.
The model for clauses also learns from `training/examples/`.
"""

import random

import numpy as np
from scipy import sparse
from sklearn.linear_model import LogisticRegression

from abhi.recall.extraction.classifier import LASTING_TABLES, LASTING_WEIGHTS
from abhi.recall.extraction.features import (
    BUCKETS,
    Weighted,
    as_typed_in_haste,
    frame_features,
    is_frame_word,
    piece_features,
    spelling_features,
)
from training.piece_vectors import Floats, input_vectors
from training.train_extraction import LEVELS, filled, mistyped, read_frames

CLAUSES = {"lasting": True, "passing": False}
PLAIN_CLAUSES = {"decision": True, "preference": True, "fact": True, "none": False, "assent": False}
CHOICES = {"design": True, "session": False}
# Either kind of clause can open or close with one of these, so the model must not read anything into them.
OPENINGS = ["", "", "I think ", "also ", "yes, ", "no, ", "hmm ", "ok so ", "actually ", "just so you know, ", "note: "]
TAILS = """please, btw, in the _ _, for _, of the _, with the _ _ and the _, on _ _, to _ the _, from the _ _ _,
    like _ or _, so it is _ to _, when _ _, and _ _, _ _""".split(",")  # noqa: SIM905
SWAPPED = 0.15  # the share of a copy's topic words that give way to random ones
RUN_ON_WEIGHT = 0.4
SCALES = (1.0, 0.7, 0.5, 0.3, 0.15)  # of each of `LASTING_TABLES`
INVERSE_DECAY = 5.0

Examples = list[tuple[str, bool, float]]  # the text, whether it lasts, and its weight


def read_examples(folder: str, labels: dict[str, bool], copies: int, weight: float) -> Examples:
    """Each example as written, then copies with other topics and lengths, so that only its frame tells its label."""
    chance = random.Random(0)
    frames = [(language, label, frame) for language, label, frame in read_frames(folder) if label in labels]
    topics = [word for language, _, frame in frames if language == "en" for word in frame.split()[1:] if is_topic(word)]
    examples = []
    for language, label, frame in frames:
        texts = [filled(frame, chance) for _ in range(copies)]
        if language == "en" and label not in CHOICES:
            texts[1:] = [varied(text, topics, chance) for text in texts[1:]]
        texts[1:] = [mistyped(text, chance) for text in texts[1:]]
        examples += [(as_typed_in_haste(text), labels[label], weight / copies) for text in texts]
    return examples


def is_topic(word: str) -> bool:
    return word.isalpha() and not is_frame_word(word.lower())


def varied(text: str, topics: list[str], chance: random.Random) -> str:
    first, *others = text.split()
    words = [chance.choice(topics) if is_topic(word) and chance.random() < SWAPPED else word for word in others]
    tails = " ".join(chance.choices(TAILS, k=chance.randrange(3))).split()
    words += [chance.choice(topics) if word == "_" else word for word in tails]
    return chance.choice(OPENINGS) + " ".join([first, *words])


def run_ons() -> Examples:
    """Long sentences of nothing that lasts. Without them, length alone would make a clause look lasting."""
    chance = random.Random(0)
    passing = [(language, frame) for language, label, frame in read_frames("lasting") if label == "passing"]
    joined = []
    for language, frame in passing:
        others = chance.choices([text for other, text in passing if other == language], k=chance.randint(1, 2))
        joined.append((as_typed_in_haste(" ".join([frame, *others])), False, RUN_ON_WEIGHT))
    return joined


def matrix(rows: list[Weighted], columns: int) -> sparse.csr_array:
    cells = [(weight, row, column) for row, features in enumerate(rows) for column, weight in features]
    weights, *places = zip(*cells, strict=True)
    return sparse.csr_array((weights, np.array(places, dtype=np.int32)), shape=(len(rows), columns), dtype=np.float32)


def fit(examples: Examples, pieces: list[str], vectors: Floats) -> tuple[float, list[Floats]]:
    """The bias, and a column for each table. The piece vectors are folded into the columns."""
    vocabulary = {piece: row for row, piece in enumerate(pieces)}
    texts, labels, weights = zip(*examples, strict=True)
    views = zip(*(piece_features(text, vocabulary) for text in texts), strict=True)
    parts = [matrix(list(map(features, texts)), BUCKETS) for features in (frame_features, spelling_features)]
    parts += [sparse.csr_array(matrix(list(view), len(pieces)) @ vectors) for view in views]
    rows = sparse.hstack([scale * part for scale, part in zip(SCALES, parts, strict=True)], format="csr")
    model = LogisticRegression(C=INVERSE_DECAY, solver="liblinear", dual=True, tol=0.01, random_state=0)
    model.fit(rows, labels, sample_weight=weights)
    columns = np.split(model.coef_[0].astype(np.float32), np.cumsum([part.shape[1] for part in parts])[:-1])
    columns[2:] = [vectors @ column for column in columns[2:]]
    return model.intercept_[0], [scale * column for scale, column in zip(SCALES, columns, strict=True)]


def main() -> None:
    pieces, vectors = input_vectors()
    clauses = read_examples("lasting", CLAUSES, 4, 2.5) + read_examples("examples", PLAIN_CLAUSES, 1, 0.5) + run_ons()
    choices = read_examples("lasting", CHOICES, 2, 4)
    biases, columns = zip(*(fit(examples, pieces, vectors) for examples in (clauses, choices)), strict=True)
    tables = [np.stack(pair, axis=1) for pair in zip(*columns, strict=True)]
    steps = np.array([np.abs(table).max(axis=0) / LEVELS for table in tables])
    arrays = {
        name: np.round(table / step).astype(np.int8)
        for name, table, step in zip(LASTING_TABLES, tables, steps, strict=True)
    }
    np.savez_compressed(LASTING_WEIGHTS, allow_pickle=False, steps=steps, bias=np.array(biases), **arrays)
    print(f"wrote {LASTING_WEIGHTS.stat().st_size:,} bytes to {LASTING_WEIGHTS}")


if __name__ == "__main__":
    main()
