"""Merge strategies that let one side win a conflict. The default, `contradict`, keeps both sides."""

from typing import Literal

from abhi import canonical
from abhi.model import sides
from abhi.model.kinds import Kind
from abhi.model.record import Cell, Record, Stamp, supersede, tombstone, visible_cells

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
    if not winner.live:
        return tombstone(merged, stamp)
    held, won = visible_cells(winner), {}
    for name in reading.disputed:
        values = {side.cells[name].value for side in reading.sides} & {cell.value for cell in held.get(name, ())}
        if len(values) != 1:
            return merged  # the winner takes no one position here: an input brought this conflict along
        won[name] = Cell(stamp, values.pop())
    return supersede(merged, stamp, reading.sides[-1].cells | won)
