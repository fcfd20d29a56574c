"""What the classifier sees of a clause. Training and extraction share it, so a change here needs new weights."""

import re
import unicodedata
import zlib
from collections.abc import Mapping
from itertools import groupby

from abhi.recall.terms import is_function_word

BUCKETS = 1 << 16
_LONGEST_PIECE = 16
_EDGE_WEIGHTS = (1.0, 0.7, 0.4)
_FIRST_IDEOGRAPH = "\u2e80"
_FRAME_WORDS = frozenset(
    """^ $ all always default dont each every instead just lets must need never now only please prefer shouldnt still
    think use want""".split()  # noqa: SIM905
)

Weighted = list[tuple[int, float]]


def as_typed_in_haste(text: str) -> str:
    """Drop the case and punctuation that people often leave out, so that the classifier cannot lean on them."""
    lower = re.sub("['’]", "", unicodedata.normalize("NFKC", text).lower())
    spaced = "".join(" " if unicodedata.category(character)[0] in "PSC" else character for character in lower)
    return " ".join(spaced.split())


def spelling_features(plain: str) -> Weighted:
    """Hashed character n-grams, words and word pairs: they survive typos and catch the frame of a sentence."""
    padded = f" {plain} "
    words = ["^", *plain.split(), "$"]
    grams = {padded[start : start + size] for size in (2, 3, 4, 5) for start in range(len(padded))}
    grams.update(character for character in plain if character >= _FIRST_IDEOGRAPH)
    grams.update("|".join(words[start : start + size]) + "|" for size in (1, 2) for start in range(len(words)))
    for size in (2, 3, 4, 6):
        grams.update((f"^{padded[:size]}", f"{padded[-size:]}$"))
    grams.add(f"#{len(plain.encode()).bit_length()}")
    return _hashed(grams)


def frame_features(plain: str) -> Weighted:
    """Words, word pairs, and the sentence with its topic blanked out: "the _ should _ by _"."""
    words = ["^", *plain.split(), "$"]
    blanked = [word if is_frame_word(word) else "_" for word in words]
    frame = [word for word, _ in groupby(blanked)]
    grams = {" ".join(words[start : start + size]) for size in (1, 2) for start in range(len(words))}
    grams.update("~" + " ".join(frame[start : start + size]) for size in (2, 3, 4) for start in range(len(frame)))
    return _hashed(grams)


def is_frame_word(word: str) -> bool:
    return is_function_word(word) or word in _FRAME_WORDS


def _hashed(grams: set[str]) -> Weighted:
    buckets = sorted({zlib.crc32(gram.encode()) % BUCKETS for gram in grams})
    return [(bucket, len(buckets) ** -0.5) for bucket in buckets]


def piece_features(plain: str, vocabulary: Mapping[str, int]) -> tuple[Weighted, Weighted, Weighted]:
    """Word pieces in three views: all of them, the opening and the close, where most languages mark intent."""
    pieces = _pieces(f" {plain}", vocabulary)
    return (
        [(piece, len(pieces) ** -0.5) for piece in pieces],
        list(zip(pieces, _EDGE_WEIGHTS, strict=False)),
        list(zip(reversed(pieces), _EDGE_WEIGHTS, strict=False)),
    )


def _pieces(text: str, vocabulary: Mapping[str, int]) -> list[int]:
    """Take the longest known piece again and again, and pass over unknown characters."""
    pieces = []
    start = 0
    while start < len(text):
        end = min(len(text), start + _LONGEST_PIECE)
        while end > start + 1 and text[start:end] not in vocabulary:
            end -= 1
        if text[start:end] in vocabulary:
            pieces.append(vocabulary[text[start:end]])
        start = end
    return pieces
