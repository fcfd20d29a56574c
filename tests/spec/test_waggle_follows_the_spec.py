import json
import zipfile
from pathlib import Path

import jsonschema
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from machines import FIXTURES, REFERENCE

from abhi import canonical
from fixtures.vectors import make
from tests.spec import test_vectors_by_the_spec as by_the_spec

SCHEMA = json.loads((Path(__file__).parents[2] / "spec" / "manifest.schema.json").read_bytes())


def manifest(path):
    with zipfile.ZipFile(path) as archive:
        return json.loads(archive.read("manifest.json"))


def test_it_still_writes_the_vectors_and_reads_them(laptop, tmp_path, monkeypatch):
    monkeypatch.setattr(make, "HERE", tmp_path)
    make.main()
    stored = FIXTURES / "vectors"
    assert {path.name: path.read_bytes() for path in tmp_path.glob("*.json")} == {
        path.name: path.read_bytes() for path in stored.glob("*.json")
    }
    assert {path.name: manifest(path)["content_hash"] for path in tmp_path.glob("*.abhi")} == {
        path.name: laptop.json("fsck", path)["content_hash"] for path in stored.glob("*.abhi")
    }


@given(st.floats(allow_nan=False, allow_infinity=False) | st.dictionaries(st.text(), st.text() | st.integers()))
@settings(max_examples=settings().max_examples * 6)
def test_any_value_has_the_canonical_form_of_the_spec(value):
    assert canonical.encode(value).decode() == by_the_spec.canonical(value)


@pytest.mark.parametrize("options", [[], ["--project", "tidepool", "--no-transcripts"], ["--project", "nothing"]])
def test_its_manifests_fit_the_json_schema(laptop, options):
    laptop.run("pull", REFERENCE / "plain.abhi")
    laptop.run("commit", "-o", "out.abhi", *options)
    written = manifest("out.abhi")
    jsonschema.validate(written, SCHEMA)
    assert written.keys() == SCHEMA["properties"].keys()
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(written | {"members": {}}, SCHEMA)
