"""The cross-encoder's tokenizer. The `tokenizers` library takes half a second to load it, which a hook cannot spare."""

import functools
from pathlib import Path

import msgspec

_START, _SEPARATOR, _UNKNOWN = 1, 2, 3
_LONGEST_PIECE = 32
_UNKNOWN_SCORE = -100.0


class _Model(msgspec.Struct):
    vocab: list[tuple[str, float]]


class _File(msgspec.Struct):
    model: _Model


class Unigram:
    """Cuts each word into the pieces whose scores have the highest sum. Texts must be in Unicode's form NFKC."""

    def __init__(self, path: Path) -> None:
        self._pieces = msgspec.json.decode(path.read_bytes(), type=_File).model.vocab
        self._ids = {piece: id for id, (piece, _) in enumerate(self._pieces) if id > _UNKNOWN}
        self._cut = functools.lru_cache(20_000)(self._best_pieces)

    def encode(self, first: str, second: str) -> list[int]:
        ours, theirs = ([id for word in text.split() for id in self._cut(f"▁{word}")] for text in (first, second))
        return [_START, *ours, _SEPARATOR, *theirs, _SEPARATOR]

    def _best_pieces(self, word: str) -> tuple[int, ...]:
        best: list[tuple[float, tuple[int, ...]]] = [(0, ())]  # for each prefix, its score and its pieces
        for end in range(1, len(word) + 1):
            score, ids = best[-1]
            ways = [(score + _UNKNOWN_SCORE, ids if ids[-1:] == (_UNKNOWN,) else (*ids, _UNKNOWN))]
            for start in range(max(end - _LONGEST_PIECE, 0), end):
                if id := self._ids.get(word[start:end]):
                    ways.append((best[start][0] + self._pieces[id][1], (*best[start][1], id)))
            best.append(max(ways))
        return best[-1][1]
