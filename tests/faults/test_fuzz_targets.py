"""The fuzzer's targets on seeded input, so that they keep working, and on each input that once broke one."""

import random

import pytest

from fuzz import targets

FINDINGS = {
    "readers": [bytes.fromhex("2e5bb533ff94efe8d29f70c5616263")],  # a ZIP of a version that zipfile does not know
}


@pytest.mark.parametrize("name", targets.TARGETS)
def test_odd_input_raises_nothing_but_a_clear_error(name):
    seeded = random.Random(name)
    for data in (b"", *FINDINGS.get(name, ()), seeded.randbytes(12)):
        assert targets.run(name, data) is None
