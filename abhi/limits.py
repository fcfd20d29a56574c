"""What Waggle refuses to store or read. `spec/format.md` states each limit."""

from abhi.errors import DamagedError, WaggleError

MIB = 1 << 20

RECORD_BYTES = 16 * MIB  # what one edit or import may bring
LINE_BYTES = 128 * MIB  # a stored record, which after a merge holds the versions of every side
NESTING = 100
ID_CHARACTERS = 1024
MANIFEST_BYTES = 64 * MIB
INDEX_BYTES = 256 * MIB
MEMBERS = 256
VECTOR_DIMENSIONS = 16_384

LARGEST_NUMBER = 2**63 - 1  # in an option or a tool's argument; SQLite holds none larger

FREE_EXPANSION = 64 * MIB
EXPANSION_RATIO = 200


def check_number(name: str, value: object) -> None:
    """Refuse an argument that is a number, but too large to work with, infinite or NaN."""
    if isinstance(value, int | float) and not abs(value) <= LARGEST_NUMBER:
        raise WaggleError(f"{name} is out of range", "give a smaller number")


def check_expansion(what: str, packed: int, unpacked: int) -> None:
    """Refuse a decompression bomb by its declared sizes. Real memory shrinks 2 to 20 times."""
    if unpacked > FREE_EXPANSION + EXPANSION_RATIO * packed:
        raise DamagedError(
            f"{what} would expand from {packed:,} to {unpacked:,} bytes, past the limit of {EXPANSION_RATIO} times"
        )
