import io
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from abhi.errors import WaggleError
from abhi.interop.readers import json_stream

awkward = st.text('{}[]"\\,é\n', max_size=6)
values = st.recursive(awkward, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(awkward, inner, max_size=3))


class Trickle(io.BytesIO):
    def read(self, size=-1):
        return super().read(3)


@settings(derandomize=True, max_examples=80, deadline=None, database=None)
@given(st.lists(st.dictionaries(awkward, values, max_size=3), max_size=4))
def test_objects_survive_any_chunk_boundary(items):
    stream = Trickle(json.dumps(items, ensure_ascii=False).encode())
    assert [json.loads(raw) for raw in json_stream.objects(stream)] == items


def test_every_cut_of_an_array_is_noticed():
    whole = b'[{"a": ["}"]}, {"b": {}}]'
    for length in range(1, len(whole)):
        with pytest.raises(WaggleError, match="cut off"):
            list(json_stream.objects(io.BytesIO(whole[:length])))


def test_the_first_object_arrives_before_the_rest_is_read():
    stream = io.BytesIO(b"[" + b'{"a": 1},' * 1_000_000 + b"{}]")
    assert next(json_stream.objects(stream)) == b'{"a": 1}'
    assert stream.tell() <= 2**20


def test_an_oversized_value_is_refused(monkeypatch):
    monkeypatch.setattr(json_stream, "MAX_VALUE_BYTES", 2**20)
    with pytest.raises(WaggleError, match="over the limit"):
        list(json_stream.objects(io.BytesIO(b'{"a": "' + b"x" * 2**22 + b'"}')))


def test_deep_nesting_breaks_only_its_own_value():
    with pytest.raises(json_stream.BrokenValueError, match="nested too deeply"):
        json_stream.decode(b"[" * 200_000 + b"]" * 200_000, list)


def test_a_value_just_past_the_limit_is_refused_though_it_ends_in_the_same_read(monkeypatch):
    monkeypatch.setattr(json_stream, "MAX_VALUE_BYTES", 10)
    with pytest.raises(WaggleError, match="over the limit"):
        list(json_stream.objects(io.BytesIO(b'{"a": "bcdefg"}')))
