import json
import re

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from abhi.errors import WaggleError
from waggle_cli.clients import jsonc

gaps = st.sampled_from(["", " ", "\n", "\n\t", "\r\n  ", ' /* note, "}" */ ', " // note ]\n", "\n// note\n  "])
scalars = st.sampled_from([1, True, "http://x/*y*/", 'a "quoted" \\ é', [], {"n": [1]}])
quick = settings(
    derandomize=True,
    max_examples=200,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)


@st.composite
def documents(draw):
    data = draw(st.dictionaries(st.sampled_from("abc"), scalars))
    members = [
        f'{draw(gaps)}"{key}":{draw(st.sampled_from(["", " "]))}{json.dumps(value)}{draw(gaps)}'
        for key, value in data.items()
    ]
    trailing = draw(st.sampled_from(["", ","])) if members else ""
    return data, f"{draw(gaps)}{{{','.join(members)}{trailing}{draw(gaps)}}}{draw(gaps)}"


def comments(text):
    return re.findall(r"/[/*] note", text)


@quick
@given(documents(), st.sampled_from("abz"), scalars)
def test_put_and_drop_change_one_value_and_keep_every_comment(document, key, value):
    data, text = document
    changed = jsonc.put(text, (key,), value)
    assert jsonc.get(changed, ()) == {**data, key: value}
    dropped = jsonc.drop(changed, (key,))
    assert jsonc.get(dropped, ()) == {name: kept for name, kept in data.items() if name != key}
    assert comments(text) == comments(changed) == comments(dropped)


def test_an_addition_follows_the_files_own_layout():
    text = '{\n\t"a": 1 // one\n}\n'
    assert jsonc.put(text, ("b", "c"), [2]) == '{\n\t"a": 1, // one\n\t"b": {\n\t\t"c": [\n\t\t\t2\n\t\t]\n\t}\n}\n'


@pytest.mark.parametrize("text", ["", "// nothing yet", '{"a": null}'])
def test_an_empty_file_or_a_null_is_filled_in(text):
    assert jsonc.get(jsonc.put(text, ("a", "b"), 1), ()) == {"a": {"b": 1}}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{\n"a": 1\n"b": 2}', "line 3: expected , or }"),
        ('{"a": "C:\\Users"}', "expected a value"),
        ("{a: 1}", "double quotes"),
        ("{} {}", "end of the file"),
        ("{ /* open", "line 1"),
        ("[]", "top level is not an object"),
        ('{"a": []}', "a is not an object"),
        ('{"a": {}, "a": {}}', "twice"),
        ("[" * 5000, "nested more than"),
    ],
    ids=range(9),
)
def test_what_cannot_be_edited_is_refused_with_its_cause(text, cause):
    with pytest.raises(WaggleError, match=cause):
        jsonc.put(text, ("a", "b"), 1)
