"""The union of versions, beside a second statement of the merge rule that is as small as it goes."""

import json
from itertools import product
from typing import NamedTuple

from hypothesis import given, settings
from hypothesis import strategies as st

from abhi.model import line as lines
from abhi.model import sides
from abhi.model.record import Cell, Record, Stamp, supersede, tombstone, union, visible_cells

FIELDS = ("label", "content")


class Plain(NamedTuple):
    id: str
    replaces: frozenset
    cells: frozenset  # of (field, value, writer); empty in a tombstone


def plain_merge(left, right):
    replaced = {id for version in left | right for id in version.replaces}
    return {version for version in left | right if version.id not in replaced}


def plain_visible(record):
    live = [version for version in record if version.cells]
    cells = {cell for version in live for cell in version.cells}
    kept = {cell for cell in cells if not any(cell[2] in one.replaces and cell not in one.cells for one in live)}
    return kept | {cell for cell in cells if all(other[0] != cell[0] for other in kept)}


def as_plain(record):
    def cells(version):
        return frozenset((name[0], cell.value, cell.writer.id) for name, cell in version.cells)

    return {Plain(version.stamp.id, frozenset(version.replaces), cells(version)) for version in record.versions}


@st.composite
def histories(draw):
    """Every state that one record goes through as machines edit, delete and merge it, with clocks that disagree."""
    states = [lines.decode(lines.fresh("2026", "n", {"label": "a", "content": "a"}))]
    for number in range(draw(st.integers(2, 12))):
        record = draw(st.sampled_from(states))
        stamp = Stamp(str(draw(st.integers(2025, 2028))), f"v{number}", "somebody")
        step = draw(st.sampled_from(["edit", "edit", "merge", "merge", "delete"]))
        if step == "merge":
            states.append(union(record, draw(st.sampled_from(states))))
        elif step == "delete":
            states.append(tombstone(record, stamp))
        else:
            held = {name: cells[0] for name, cells in visible_cells(record).items()}
            changed = draw(st.sets(st.sampled_from(FIELDS), min_size=1)) if held else FIELDS
            values = {(field,): json.dumps(draw(st.sampled_from("abc"))).encode() for field in sorted(changed)}
            states.append(supersede(record, stamp, held | {name: Cell(stamp, value) for name, value in values.items()}))
    return states


@given(histories())
def test_union_is_symmetric_associative_and_repeatable(states):
    for a, b, c in product(states[-4:], repeat=3):
        assert union(a, b) == union(b, a)
        assert union(union(a, b), c) == union(a, union(b, c))
        assert union(union(a, b), b) == union(a, b)


@given(histories())
@settings(max_examples=settings().max_examples * 3)
def test_union_and_what_is_visible_agree_with_the_plain_rule(states):
    for a, b in product(states, repeat=2):
        merged = union(a, b)
        assert as_plain(merged) == plain_merge(as_plain(a), as_plain(b))
        shown = {
            (name[0], cell.value, cell.writer.id) for name, cells in visible_cells(merged).items() for cell in cells
        }
        assert shown == plain_visible(as_plain(merged))


@given(histories())
def test_every_visible_value_is_on_some_side(states):
    for a, b in product(states, repeat=2):
        merged = union(a, b)
        on_sides = {
            (name, cell.value) for side in sides.read("nodes", merged).sides for name, cell in side.cells.items()
        }
        seen = {(name, cell.value) for name, cells in visible_cells(merged).items() for cell in cells}
        only_repeats_its_text = {
            (("label",), cell.value)
            for cell in visible_cells(merged).get(("label",), ())
            if sides.follows_text(cell, visible_cells(merged)["content",])
        }
        assert seen - only_repeats_its_text <= on_sides <= seen


@given(histories())
def test_a_record_survives_its_byte_form(states):
    for a, b in product(states[-4:], repeat=2):
        merged = union(a, b)
        assert lines.decode(lines.encode(merged)) == merged


def test_forged_versions_that_replace_each_other_are_both_kept():
    empty = Record("n", "2026", ())
    one, two = (supersede(empty, Stamp("", own, ""), {}, [other]) for own, other in ("ab", "ba"))
    assert union(one, two).heads == {"a", "b"}


@settings(max_examples=50)
@given(histories())
def test_the_heads_say_that_a_line_supersedes_another_only_if_their_union_is_that_line(states):
    for later, earlier in product(states, repeat=2):
        if lines.supersedes(lines.encode(later), lines.encode(earlier)):
            assert union(later, earlier) == later
