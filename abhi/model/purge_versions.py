"""The versions that a purge writes. Their ids have a fixed prefix, by which other machines recognise the purge.

Later versions list such an id among those that they replace, so every later copy of the record shows that it was
purged.
"""

import re

from msgspec.structs import replace

from abhi.model import line as lines
from abhi.model.record import Stamp, new_stamp

START = b"purg".hex()
IN_LINE = f'"{START}'.encode()
_PURGE_ID = re.compile(START + "[0-9a-f]{24}")


def purge_stamp(author: str) -> Stamp:
    stamp = new_stamp(author)
    return replace(stamp, id=START + stamp.id)


def is_purge_id(version_id: str) -> bool:
    return _PURGE_ID.fullmatch(version_id) is not None


def purge_ids(line: bytes | None) -> set[str]:
    """Return the ids of the purge versions that a record has or replaces."""
    return set(filter(is_purge_id, lines.decode(line).known)) if line and IN_LINE in line else set()
