"""Train the extraction classifier on `training/examples/` and write its weights into the package.

    pip install safetensors
    python -m training.train_extraction [--validate] [--cache FILE]

The examples are model-written and model-labelled. A file holds `[language]` headings and lines of the form
`label: example | example`. Slots such as `{tool}` are filled at random, so that the frame is learnt, not the topic.
"""

import argparse
import random
import re
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from abhi.recall.extraction.classifier import LABELS, TABLES, WEIGHTS
from abhi.recall.extraction.features import BUCKETS, as_typed_in_haste, piece_features, spelling_features
from training.piece_vectors import Floats, piece_vectors, softmax

SLOTS = {
    "tool": """Postgres MySQL Redis Kafka React Vue Docker Rust Go Java AWS Nginx pytest Notion Slack Terraform
        MongoDB Jira Vim GraphQL pnpm Celery S3 Rails TypeScript Python Excel Linux Heroku Tailwind Oracle Prisma
        Kubernetes Webpack FastAPI DynamoDB Grafana Shopify Zoom Angular""",
    "name": "Anna Raj Marco Yuki Sam Fatima Lars Chen Maria Tom Aisha Ben",
    "city": "Paris Austin Lagos Berlin Lima Osaka Toronto Madrid",
    "number": "3 12 40 250 8080 5000 16 90",
}
COPIES = 3  # of each example: the first clean, the others with a typo
RUN_ONS = 500
VIEW_SCALES = (0.9, 0.35, 0.25)  # of all pieces, the opening and the close, against 1 for spelling
DECAY = 2e-5
STEPS = 500
LEVELS = 31  # weights are rounded to this many steps either side of zero, which compresses well
FOLDS = 5


class Example(NamedTuple):
    text: str
    label: int
    language: str
    number: int  # shared by the copies of one example, which must fall in one fold


def read_frames(folder: str) -> Iterator[tuple[str, str, str]]:
    """The language, the label and the unfilled text of each example in a folder."""
    language = ""
    for path in sorted(Path(__file__).with_name(folder).glob("*.txt")):
        for line in path.read_text(encoding="utf-8").splitlines():
            if line.startswith("["):
                language = line.strip("[]")
                continue
            label, _, frames = line.partition(": ")
            yield from ((language, label, frame) for frame in frames.split(" | "))


def filled(frame: str, chance: random.Random) -> str:
    return re.sub(r"{(\w+)}", lambda slot: chance.choice(SLOTS[slot[1]].split()), frame)


def read_examples() -> list[Example]:
    chance = random.Random(0)
    examples: list[Example] = []
    for number, (language, label, frame) in enumerate(read_frames("examples")):
        for copy in range(COPIES):
            text = filled(frame, chance)
            plain = as_typed_in_haste(mistyped(text, chance) if copy else text)
            examples.append(Example(plain, LABELS.index(label), language, number))
    return examples + run_on(examples, chance)


def run_on(examples: list[Example], chance: random.Random) -> list[Example]:
    """Long sentences of nothing to remember. Without them, length alone would make a clause look like a memory."""
    nothing = [one for one in examples[::COPIES] if LABELS[one.label] == "none"]
    joined = []
    for first in chance.sample(nothing, RUN_ONS):
        others = chance.choices([one for one in nothing if one.language == first.language], k=chance.randint(1, 3))
        joined.append(first._replace(text=" ".join(one.text for one in (first, *others))))
    return joined


def mistyped(text: str, chance: random.Random) -> str:
    if len(text) < 16:
        return text
    place = chance.randrange(len(text) - 1)
    first, second = text[place], text[place + 1]
    return text[:place] + chance.choice([second + first, second, first + first + second]) + text[place + 2 :]


def design(examples: list[Example], pieces: list[str], vectors: Floats) -> tuple[list[int], Floats]:
    """The spelling buckets in use, and a row for each example: those buckets, then its three views of pieces."""
    vocabulary = {piece: row for row, piece in enumerate(pieces)}
    spellings = [spelling_features(example.text) for example in examples]
    buckets = sorted({bucket for spelling in spellings for bucket, _ in spelling})
    columns = {bucket: column for column, bucket in enumerate(buckets)}
    rows = np.zeros((len(examples), len(buckets) + len(VIEW_SCALES) * vectors.shape[1]), dtype=np.float32)
    for row, example, spelling in zip(rows, examples, spellings, strict=True):
        for bucket, weight in spelling:
            row[columns[bucket]] = weight
        views = row[len(buckets) :].reshape(len(VIEW_SCALES), -1)
        for view, scale, features in zip(views, VIEW_SCALES, piece_features(example.text, vocabulary), strict=True):
            for piece, weight in features:
                view += scale * weight * vectors[piece]
    return buckets, rows


def fit(gram: Floats, labels: list[int]) -> Floats:
    """Logistic regression in its dual form, by accelerated gradient descent: one coefficient an example and label.

    `gram` holds the rows' dot products plus 1, which stands for the bias.
    """
    targets = np.eye(len(LABELS), dtype=np.float32)[labels]
    rate = 2 / gram.mean()
    coefficients = ahead = np.zeros_like(targets)
    for step in range(STEPS):
        gradient = (softmax(gram @ ahead) - targets) / len(labels) + DECAY * ahead
        moved = ahead - rate * gradient
        coefficients, ahead = moved, moved + step / (step + 3) * (moved - coefficients)
    return coefficients


def validate(examples: list[Example], gram: Floats) -> None:
    """Print cross-validated accuracy, and what each threshold for keeping a clause would give."""
    labels = np.array([example.label for example in examples])
    folds = np.array([example.number % FOLDS for example in examples])
    english = np.array([example.language == "en" for example in examples])
    odds = np.zeros((len(examples), len(LABELS)))
    for fold in range(FOLDS):
        seen = folds != fold
        odds[~seen] = softmax(gram[~seen][:, seen] @ fit(gram[seen][:, seen], labels[seen].tolist()))
    right = odds.argmax(axis=1) == labels
    print(f"accuracy: English {right[english].mean():.3f}, other languages {right[~english].mean():.3f}")
    memories = LABELS.index("assent")
    for threshold in (0.5, 0.6, 0.7, 0.8, 0.9):
        kept = odds[:, :memories].sum(axis=1) >= threshold
        recall, noise = kept[labels < memories].mean(), kept[labels >= memories].mean()
        print(f"threshold {threshold}: keeps {recall:.3f} of memories and {noise:.3f} of the rest")


def save(coefficients: Floats, buckets: list[int], rows: Floats, pieces: list[str], vectors: Floats) -> None:
    """Fold the piece vectors into the weights, so that they need not ship."""
    weights = rows.T @ coefficients
    spelling = np.zeros((BUCKETS, len(LABELS)), dtype=np.float32)
    spelling[buckets] = weights[: len(buckets)]
    views = np.split(weights[len(buckets) :], len(VIEW_SCALES))
    tables = [spelling, *(scale * (vectors @ view) for scale, view in zip(VIEW_SCALES, views, strict=True))]
    steps = np.array([np.abs(table).max() / LEVELS for table in tables])
    arrays = {
        name: np.round(table / step).astype(np.int8) for name, table, step in zip(TABLES, tables, steps, strict=True)
    }
    vocabulary = np.frombuffer("\n".join(pieces).encode(), dtype=np.uint8)
    bias = coefficients.sum(axis=0)
    np.savez_compressed(WEIGHTS, allow_pickle=False, vocabulary=vocabulary, steps=steps, bias=bias, **arrays)


def main() -> None:
    parser = argparse.ArgumentParser(description="Train the extraction classifier.")
    parser.add_argument("--validate", action="store_true", help="cross-validate, and write nothing")
    parser.add_argument("--cache", type=Path, default=Path(tempfile.gettempdir()) / "waggle-piece-vectors.npy")
    arguments = parser.parse_args()
    examples = read_examples()
    pieces, vectors = piece_vectors(arguments.cache)
    buckets, rows = design(examples, pieces, vectors)
    gram = rows @ rows.T + 1
    if arguments.validate:
        validate(examples, gram)
    else:
        save(fit(gram, [example.label for example in examples]), buckets, rows, pieces, vectors)
        print(f"{(len(examples) - RUN_ONS) // COPIES} examples; wrote {WEIGHTS.stat().st_size:,} bytes to {WEIGHTS}")


if __name__ == "__main__":
    main()
