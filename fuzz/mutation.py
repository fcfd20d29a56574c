"""Turning the fuzzer's bytes into small changes to valid input. Changing its bytes would rarely get past a checksum."""

from copy import deepcopy
from hashlib import sha256

EDIT_COUNTS = (1, 1, 1, 1, 2, 2, 3, 6)  # with many, the first check refuses nearly every input
ODD_VALUES = [
    *(None, True, 0, -1, 2**31, 2**63 - 1, 2**64 - 1, 1.5, 1e308),
    *("", " ", "x", "x" * 2000, "\0", "\u2028", "../x", "*", "0" * 64),
    *("2026-01-01", "0001-01-01T00:00:00+23:59", "9999-12-31T23:59:59-23:59"),
    *([], [[]], ["x"], [{}], {}, {"x": {"y": 1}}),
]
KEYS = ["metadata", "tags", "private", "stands_for", "resolved", "winner", "deleted", "valid_to", "waggle", "id", "x"]


def one_of(choices, data: bytes):
    """The choice that the first byte makes, and the other bytes."""
    return choices[int.from_bytes(data[:1]) % len(choices)], data[1:]


def mutated(value, data: bytes):
    """A JSON value with a few of its parts replaced, added or removed. Four bytes make an edit, and the rest a text."""
    edits, data = one_of(EDIT_COUNTS, data)
    root, text = [deepcopy(value)], as_text(data[4 * edits :])
    data += data and sha256(data).digest()  # the fuzzer shortens its inputs, and each should still make its edits
    for at in range(0, min(len(data), 4 * edits), 4):
        places = list(_places(root))
        holder, key = places[int.from_bytes(data[at : at + 2]) % len(places)]
        action, choice = data[at + 2] % 8, data[at + 3]
        other, other_key = places[int.from_bytes(data[at + 2 : at + 4]) % len(places)]
        new = deepcopy({0: other[other_key], 1: text}.get(action, ODD_VALUES[choice % len(ODD_VALUES)]))
        if action == 2 and holder is not root:
            del holder[key]
        elif action == 3 and isinstance(holder[key], str):
            holder[key] = holder[key][:choice] + text + holder[key][choice:]
        elif action in (3, 4) and isinstance(holder[key], dict):
            holder[key][KEYS[data[at + 2] % len(KEYS)]] = new
        else:
            holder[key] = new
    return root[0]


def _places(holder):
    for key in list(holder) if isinstance(holder, dict) else range(len(holder)):
        yield holder, key
        if isinstance(holder[key], dict | list):
            yield from _places(holder[key])


def members(value) -> list:
    """What a list that was mutated holds, even if it is a list no more."""
    return value if isinstance(value, list) else [value]


def spliced(original: bytes, data: bytes) -> bytes:
    """The bytes with a stretch replaced."""
    start = int.from_bytes(data[:2]) % (len(original) + 1)
    return original[:start] + data[3:] + original[start + int.from_bytes(data[2:3]) :]


def as_text(data: bytes) -> str:
    return data.decode(errors="ignore")


def overwritten(original: bytes, data: bytes) -> bytes:
    """The bytes with a few of them changed in place, counting from the end."""
    changed = bytearray(original)
    edits, data = one_of(EDIT_COUNTS, data)
    for at in range(0, min(len(data), 3 * edits) - 2, 3):
        changed[-1 - int.from_bytes(data[at : at + 2]) % len(changed)] = data[at + 2]
    return bytes(changed)
