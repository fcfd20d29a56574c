"""The merge driver on files that waggle-mcp 0.0.1 wrote."""

import shutil

import pytest
from machines import REFERENCE

from abhi.verbs.exchange.git_driver import merge_for_git


@pytest.mark.parametrize(("ours", "theirs"), [("left", "right"), ("right", "left")])
def test_it_shows_what_a_merge_with_that_base_does(laptop, ours, theirs):
    base, ours, theirs = (REFERENCE / f"{name}.abhi" for name in ("base", ours, theirs))
    laptop.run("merge", ours, theirs, "--base", base, "-o", "expected.abhi")
    laptop.run("merge", ours, theirs, "-o", "union.abhi")
    merge_for_git(laptop.workspace, base, shutil.copyfile(ours, "merged.abhi"), theirs, "memory.abhi")
    assert laptop.texts("merged.abhi") == laptop.texts("expected.abhi") != laptop.texts("union.abhi")
