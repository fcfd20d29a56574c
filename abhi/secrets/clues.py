"""Fast path for the scan: a proof that no rule of the catalogue can match a text, which saves loading the rules.

`tools/make_secret_clues.py` derives from each rule some things that every match of it must contain.
"""

import base64
import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path

import msgspec

PATH = Path(__file__).with_name("clues.jsonl")
FIELD_BREAK = b"\x1f"
_FIELD_GAP = FIELD_BREAK * 100  # puts the hash in one field out of reach of a keyword in another
_BASE64 = re.compile(rb"[A-Za-z0-9+/_-]{24,}")


class Need(msgspec.Struct, frozen=True, array_like=True):
    """A pattern that must occur between two offsets from the keyword, or anywhere if there is no `reach`."""

    pattern: str
    reach: tuple[int, int] | None


class Clue(msgspec.Struct, frozen=True, array_like=True):
    """In lower case, each match of a rule holds one of the keywords and meets every need."""

    keywords: list[str]
    needs: list[Need]

    def fits(self, text: str) -> bool:
        offsets = [at for keyword in self.keywords for at in _occurrences(text, keyword)]
        for need in self.needs:
            if not offsets:
                break
            search = re.compile(need.pattern).search
            if need.reach:
                start, end = need.reach
                offsets = [at for at in offsets if search(text, max(0, at + start), max(0, at + end))]
            elif not search(text):
                return False
        return bool(offsets)


def _occurrences(text: str, keyword: str) -> Iterator[int]:
    at = text.find(keyword)
    while at >= 0:
        yield at
        at = text.find(keyword, at + 1)


def may_match(data: bytes) -> bool:
    """False only if the catalogue would find nothing, within a field of the data or in base64 there."""
    text = b"\n".join([data.replace(FIELD_BREAK, _FIELD_GAP), *_decoded(data)]).lower().decode("latin-1")
    return any(clue.fits(text) for clue in _clues())


def _decoded(data: bytes) -> Iterator[bytes]:
    for encoded in _BASE64.findall(data):
        whole = encoded[:-1] if len(encoded) % 4 == 1 else encoded
        decoded = base64.urlsafe_b64decode(whole + b"==")
        if decoded.isascii():  # the catalogue skips the rest
            yield decoded


@cache
def _clues() -> list[Clue]:
    return msgspec.json.Decoder(Clue).decode_lines(PATH.read_bytes())
