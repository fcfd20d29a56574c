"""Train the judge's first stage on `training/contradictions/` and write its weights into the package.

    pip install scikit-learn
    python -m training.train_contradictions

The topics are split in five. Each part is scored by networks that never saw it, and the package gets the mean of
the five. The `.tsv` files are for `benchmarks/contradictions.py`: `development.tsv` and `check.tsv` guided the
features, the examples and the judge's thresholds. Do not read the errors on `test.tsv`.
"""

import functools
import re
import warnings
from collections.abc import Iterator

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import roc_auc_score
from sklearn.neural_network import MLPClassifier

from abhi.contradictions import roles
from abhi.contradictions.judge import CLASH, WEIGHTS, in_fixed_order, pair_features
from abhi.contradictions.network import Network
from abhi.contradictions.statement import ParsedStatement, parse
from abhi.recall.embedding import Vectors, load_embedder
from training.contradiction_pairs import pairs, plain, topics

FOLDS = 5
WORD_DIMENSIONS = 96
FALSE_RATES = (0.3, 0.05, 0.03, 0.005)  # the shares of held-out look-alikes at which the recall is printed

parsed = functools.cache(parse)


def fit(rows: Vectors, labels: np.ndarray, seed: int, *, units: int, decay: float, standardise: bool) -> Network:
    mean, spread = (rows.mean(axis=0), rows.std(axis=0) + 0.1) if standardise else (0 * rows[0], 1 + 0 * rows[0])
    model = MLPClassifier((units,), alpha=decay, max_iter=18, learning_rate_init=0.002, random_state=seed)
    model.fit((rows - mean) / spread, labels)
    hidden = model.coefs_[0] / spread[:, None]
    return Network(hidden, model.intercepts_[0] - mean @ hidden, model.coefs_[1], model.intercepts_[1])


def averaged(networks: list[Network]) -> Network:
    """One network whose scores are the mean of theirs."""
    hidden, hidden_bias, output, output_bias = zip(*networks, strict=True)
    return Network(
        np.hstack(hidden), np.hstack(hidden_bias), np.vstack(output) / len(networks), np.mean(output_bias, 0)
    )


def marked_roles(marked: str) -> Iterator[int]:
    subject, value = (parsed(" ; ".join(re.findall(part, marked))) for part in (r"\[(.*?)\]", r"\{(.*?)\}"))
    statement = parsed(plain(marked))
    for word in (statement.words[place] for place in statement.content):
        is_value, is_subject = (
            any(one.stem == word.stem or (word.quantity and one.is_content and one.lower in word.lower) for one in part)
            for part in (value.words, subject.words)
        )
        yield roles.VALUE if is_value else roles.SUBJECT if is_subject else roles.ATTRIBUTE


def train_taggers(vectors: dict[str, Vectors], basis: Vectors) -> list[Network]:
    marked = [(topic, text) for topic, cells in enumerate(topics()) for _, text in cells if "{" in text]
    marked = [(topic, text) for topic, text in marked if parsed(plain(text)).content]
    rows = np.vstack([roles.role_features(parsed(plain(text)), vectors, basis) for _, text in marked])
    folds, labels = np.array([(topic % FOLDS, role) for topic, text in marked for role in marked_roles(text)]).T
    return [
        fit(rows[folds != fold], labels[folds != fold], fold, units=40, decay=0.5, standardise=False)
        for fold in range(FOLDS)
    ]


def main() -> None:
    warnings.simplefilter("ignore", ConvergenceWarning)  # stopping early is what keeps the networks general
    examples = [pair for pair in pairs() if parsed(pair.first).content and parsed(pair.second).content]
    statements: dict[str, ParsedStatement] = {text: parsed(text) for pair in examples for text in pair[:2]}
    statements |= {plain(text): parsed(plain(text)) for cells in topics() for _, text in cells}
    words = sorted({roles.lookup_key(word) for statement in statements.values() for word in statement.words})
    embedded = load_embedder().embed([*words, *statements])
    vectors = dict(zip([*words, *statements], embedded, strict=True))
    centred = embedded[: len(words)] - embedded[: len(words)].mean(axis=0)
    basis = 3 * np.linalg.svd(centred, full_matrices=False)[2][:WORD_DIMENSIONS].T
    taggers = train_taggers(vectors, basis)

    @functools.cache
    def read(text: str, fold: int) -> roles.Reading:
        return roles.read(statements[text], vectors[text], vectors, taggers[fold], basis)

    folds = np.array([pair.topic % FOLDS for pair in examples])
    labels = np.array([pair.label for pair in examples])
    readings = [in_fixed_order(*(read(text, pair.topic % FOLDS) for text in pair[:2])) for pair in examples]
    rows = np.array([[pair_features(first, second), pair_features(second, first)] for first, second in readings])
    classifiers, scores = [], np.zeros(len(examples))
    for fold in range(FOLDS):
        seen = np.vstack(rows[folds != fold]), labels[folds != fold].repeat(2)
        classifiers.append(
            averaged([fit(*seen, fold + seed, units=32, decay=0.5, standardise=True) for seed in (0, 9, 18)])
        )
        scores[folds == fold] = classifiers[-1].probabilities(rows[folds == fold, 0])[:, CLASH]

    written = np.array([pair.is_written for pair in examples])
    clashes, others = scores[written & (labels == CLASH)], scores[written & (labels != CLASH)]
    thresholds = np.quantile(others, [1 - rate for rate in FALSE_RATES])
    print(f"{len(examples)} pairs, {written.sum()} of them written out")
    print(f"held out: AUC {roc_auc_score(labels[written] == CLASH, scores[written]):.3f}")
    for rate, threshold in zip(FALSE_RATES, thresholds, strict=True):
        print(f"from {threshold:.2f}: {np.mean(clashes >= threshold):.0%} of contradictions, {rate:.1%} of the others")
    arrays = {
        f"{name}.{field}": array.astype(np.float16)
        for name, networks in (("tagger", taggers), ("classifier", classifiers))
        for field, array in averaged(networks)._asdict().items()
    }
    np.savez_compressed(WEIGHTS, basis=basis.astype(np.float16), **arrays)


if __name__ == "__main__":
    main()
