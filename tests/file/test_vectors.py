import pytest
from machines import REFERENCE

from abhi.file import vectors
from abhi.snapshot.validate import validate
from abhi.workspace.sources import opened


@pytest.mark.parametrize("most_in_a_dict", [0, 1000])
def test_a_file_gives_the_vectors_that_went_in_and_no_others(laptop, monkeypatch, most_in_a_dict):
    monkeypatch.setattr(vectors, "_MOST_IN_A_DICT", most_in_a_dict)
    laptop.run("convert", REFERENCE / "plain.abhi", "-o", "new.abhi")
    with opened(laptop.workspace, vectors=True) as sources:
        old, new = (sources.open(path).snapshot() for path in (REFERENCE / "plain.abhi", "new.abhi"))
        (model,), held = new.vectors.models(), validate(new, text_keys=True).text_keys[::-1]
        strangers = [bytes(16), b"\xff" * 16, held[0][:8] + bytes(8)]
        assert new.vectors.get(model, held + strangers) == [*old.vectors.get(model, held), None, None, None]
        assert all(new.vectors.get(model, held))
