"""Lists of records that a command changed or left out."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from abhi.model.kinds import NOUNS
from waggle_cli.render.text import SIGNS, one_line, paint, short

if TYPE_CHECKING:
    from abhi.workspace.mentions import Mention

_LISTED = 50


def listed(mentions: "Sequence[Mention]") -> Iterator[str]:
    for one in mentions[:_LISTED]:
        sign, colour = SIGNS[one.classification]
        yield paint(f"  {sign} {NOUNS[one.kind]} {short(one.id)}  {one_line(one.label)}", colour)
    if len(mentions) > _LISTED:
        yield f"  and {len(mentions) - _LISTED:,} more, which --json lists"
