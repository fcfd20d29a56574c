"""Three machines at random, checked against an independent oracle. `RUNS=2000` makes the long run."""

import os

import pytest
from simulation import random_steps, simulate

# The shortest forms of runs that have found a fault. A step is its name, its machine and its two random numbers.
FOUND = {
    "undoing a resolution and its pull loses the pulled side": [
        ("edit_on_two_machines", 1, 19, 26),
        ("resolve", 1, 39, 35),
        ("undo_past_a_pull", 1, 35, 115),
    ],
    "undoing the deletion of one side and its pull loses the other": [
        ("edit_on_two_machines", 0, 89, 62),
        ("delete", 0, 61, 62),
        ("undo_past_a_pull", 0, 38, 71),
    ],
    "undoing a resolution after a purge of one side deletes the other": [
        ("edit_on_two_machines", 0, 55, 14),
        ("sync", 0, 0, 0),
        ("sync", 1, 0, 0),
        ("resolve", 1, 6, 106),
        ("purge", 1, 3, 0),
        ("undo", 1, 0, 0),
        ("undo", 1, 0, 0),
    ],
    "deleting one side of a private conflict deletes the other for its author": [
        ("edit_on_two_machines", 1, 116, 67),
        ("make_private", 1, 86, 0),
        ("delete", 1, 70, 0),
    ],
    "an edit that was undone on a branch joins a pull on main": [
        ("edit", 2, 98, 0),
        ("switch", 2, 0, 0),
        ("switch", 0, 0, 0),
        ("edit_on_two_machines", 0, 26, 39),
        ("edit", 0, 94, 0),
        ("undo_past_a_pull", 0, 0, 0),
    ],
    "a side that was split off elsewhere brings a purged quote back": [
        ("edit_on_two_machines", 1, 89, 19),
        ("purge", 0, 95, 0),
        ("resolve", 1, 37, 84),
        ("undo", 1, 0, 0),
    ],
    "purging a private node's old text sends its new text": [
        ("make_private", 0, 10, 77),
        ("edit", 0, 92, 82),
        ("purge", 0, 72, 27),
    ],
}


@pytest.mark.parametrize("seed", range(int(os.environ.get("RUNS", 12))))
def test_no_word_is_lost_brought_back_or_leaked(tmp_path, seed):
    simulate(tmp_path, random_steps(seed))


@pytest.mark.parametrize("fault", FOUND)
def test_a_fault_that_was_found_stays_fixed(tmp_path, fault):
    simulate(tmp_path, FOUND[fault])
