"""What an export left out, and how to send it."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from waggle_cli.render.text import count

if TYPE_CHECKING:
    from abhi.sharing.options import HeldBack


def held_back(left: "HeldBack") -> Iterator[str]:
    if left.unreviewed:
        how = "`waggle review --accept` with ids or --project sends them next time"
        yield f"  held back {count(left.unreviewed, 'unreviewed node')}; {how}"
    amounts = [count(left.turns, "conversation turn")] if left.turns else []
    amounts += [f"{count(left.notes_of_work, 'note')} of work"] if left.notes_of_work else []
    if amounts:
        yield f"  held back {' and '.join(amounts)}; if only you read this, --for me sends them"
    if left.private:
        yield f"  held back {private_nodes(left.private)}"
    if left.ignored:
        yield f"  ignored   {count(left.ignored, 'record')}, by .abhiignore"


def private_nodes(number: int) -> str:
    return f"{count(number, 'private node')}; `waggle backup create` and `backup restore` move those too"
