"""Letting one side win a conflict, which happens only on request."""

from typing import Literal

from abhi import canonical
from abhi.model import sides
from abhi.model.kinds import Kind
from abhi.model.record import Cell, Record, Stamp, bury, succeed

Strategy = Literal["contradict", "prefer_left", "prefer_right", "last_write_wins"]


def settle(kind: Kind, merged: Record, left: Record, right: Record, strategy: Strategy) -> Record:
    """Give each disputed field to the winner. Edits that do not collide stay, whoever made them."""
    reading = sides.read(kind, merged)
    if not (reading.disputed or reading.deleter) or merged in (left, right):
        return merged
    if strategy == "last_write_wins":
        winner = max(left, right, key=lambda record: record.versions[::-1])
    else:
        winner = left if strategy == "prefer_left" else right
    newest = winner.versions[-1].stamp
    stamp = Stamp(newest.at, canonical.fingerprint("settle", sorted(merged.heads), sorted(winner.heads)), newest.by)
    shown = sides.read(kind, winner).sides
    if not shown:
        return bury(merged, stamp)
    won = {name: Cell(stamp, cell.value) for name, cell in shown[-1].cells.items() if name in reading.disputed}
    return succeed(merged, stamp, reading.sides[-1].cells | won)
