import pytest

from abhi.verbs.reading import query


@pytest.mark.parametrize(
    ("text", "spans"),
    [("CAFÉ", [(4, 8)]), ("c++", [(21, 24)]), ("wr.t+en", [(12, 19)]), ("(?<=in )", []), (r"(\w+\s*)+!", [])],
)
def test_a_tool_s_pattern_is_plain_text_or_a_regex_that_ends(laptop, text, spans):
    laptop.add("The café is written: C++ in every one of its many rather long and winding source files", "--label", "x")
    found = [span for hit in query(laptop.workspace, text).hits for span in hit.spans]
    assert found == spans
