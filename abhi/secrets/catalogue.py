"""Kingfisher's catalogue of vendors' credentials. Only its scanner is used, which never touches the network."""

import re
from collections.abc import Iterator
from functools import cache
from typing import TYPE_CHECKING

from abhi.secrets import clues
from abhi.secrets.rules import Hit

if TYPE_CHECKING:
    from kingfisher_sdk import Scanner

RELEASE = "1.5.0"
_CLUE_BUDGET = 1 << 19  # checking this many bytes for clues takes about as long as loading the cached catalogue

# Most rules want a space or a quote after a secret. In prose it is as often punctuation, or a word in another script.
_ENDINGS = b",()[]<>*!?&|" + bytes(range(128, 256))
_TO_SPACES = bytes.maketrans(_ENDINGS, b" " * len(_ENDINGS))
_FULL_STOP = re.compile(rb'\.(?=[\s"])')


class Catalogue:
    """Scans with Kingfisher's rules.

    Loading them can take seconds, so it waits for a text that may match or is large.
    """

    def __init__(self) -> None:
        self._budget = _CLUE_BUDGET

    def expect(self, size: int) -> None:
        """Skip the clues if so much text is coming that the rules will load anyway."""
        if size > self._budget:
            self._budget = 0

    def hits(self, text: bytes) -> Iterator[Hit]:
        text = spaced(text)
        self._budget -= len(text)
        if self._budget >= 0 and not clues.may_match(text):
            return
        self._budget = 0
        for finding in scanner().scan(text):
            if is_reported(finding.rule_id, finding.visible):
                kind = finding.rule_id.removeprefix("betterleaks.").removeprefix("veles.secrets/").partition(".")[0]
                yield kind, finding.location["start_offset"], finding.location["end_offset"]


def is_reported(rule_id: str, visible: bool) -> bool:
    """Whether a rule's hits count. Hidden rules find parts such as a client id, and Waggle has a better URL rule."""
    return visible and rule_id != "betterleaks.generic-credential-uri"


def spaced(text: bytes) -> bytes:
    """The text with spaces for the punctuation that may end a secret, and one line break more."""
    return _FULL_STOP.sub(b" ", text.translate(_TO_SPACES) + b"\n")


@cache
def scanner() -> "Scanner":
    from kingfisher_sdk import Scanner

    return Scanner()
