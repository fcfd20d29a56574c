import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from abhi.contradictions.cross_encoder import load_cross_encoder
from abhi.contradictions.judge import Judge
from abhi.contradictions.quantities import compare, find_quantities
from abhi.contradictions.reasons import explain


@pytest.fixture(scope="module")
def judge(loader, cross_encoder_files):
    return Judge(loader.embedder, lambda: load_cross_encoder(*cross_encoder_files))


@pytest.mark.parametrize(
    ("first", "second", "verdict"),
    [
        ("Releases go out on Mondays.", "We don't release on Mondays.", "clash"),
        ("The queue holds 1,000 jobs at most.", "The job queue is capped at 5,000.", "clash"),
        ("Thumbnails live in S3.", "We keep thumbnails on local disk.", "clash"),
        ("We lint with flake8.", "We switched from flake8 to ruff.", "replaces"),
        ("Metrics are cached in Memcached.", "take the metrics cache out, it kept going stale", "replaces"),
        ("The web queue holds 1,000 jobs.", "The mail queue holds 5,000 jobs.", "compatible"),
        ("The editor imports SVG.", "The editor imports PNG.", "compatible"),
        ("Thumbnails live in S3.", "Thumbnails are kept in an S3 bucket.", "same"),
        ("Der Vertrag läuft 12 Monate.", "Der Vertrag läuft 24 Monate.", "clash"),
        ("Usamos Docker en producción.", "No usamos Docker en producción.", "clash"),
        ("Nous aimons Docker.", "Nous n'aimons plus Docker.", "clash"),
        ("The office opens at 8.", "Does the office open at 9?", "compatible"),
        ("The office opens at 8.", "Maybe the office opens at 9.", "doubtful"),
    ],
)
def test_verdicts(judge, first, second, verdict):
    assert judge.judge(first, second).verdict == verdict


def test_one_sentence_never_hides_a_text_that_says_more(judge):
    found = judge.judge("The office opens at 8. Visitors sign in at the desk.", "The office opens at 9.")
    assert (found.verdict, found.is_certain) == ("clash", False)


@pytest.mark.parametrize(
    ("first", "second", "reason"),
    [
        ("We allow 100 requests a minute.", "The limit is 500 requests a minute.", "100 against 500 requests a minute"),
        ("We lint with flake8.", "We switched from flake8 to ruff.", "ruff replaces flake8"),
        ("Thumbnails live in S3.", "We keep thumbnails on local disk.", "S3 against local disk"),
        ("We deploy on Fridays.", "We never deploy on Fridays.", "one denies what the other states: deploy on Fridays"),
    ],
)
def test_a_reason_quotes_the_difference(first, second, reason):
    assert explain(first, second) == reason


@pytest.mark.parametrize(
    ("first", "second", "agree"),
    [
        ("two weeks", "14 days", True),
        ("$50k", "fifty thousand dollars", True),
        ("1,000", "1000", True),
        ("twice a day", "every 12 hours", True),
        ("3pm", "15:00", True),
        ("june 5th", "5 june", True),
        ("2 gb", "512 mb", False),
        ("3.1", "3.10", False),
        ("1.2.3", "1.23", False),
        ("30 days", "30 mb", None),
    ],
)
def test_quantities_compare_by_value(first, second, agree):
    (ours,), (theirs,) = find_quantities(first), find_quantities(second)
    assert compare(ours, theirs) is agree


PIECES = ["not ", "from ", "instead of ", "0 times a day", "1.5", "may ", "İ", ", ", ". ", "二", "drop ", "queue ", "-"]
TEXTS = st.lists(st.sampled_from(PIECES) | st.text(max_size=4), max_size=8).map("".join)


@settings(derandomize=True, max_examples=25, deadline=None)
@given(TEXTS, TEXTS)
def test_any_texts_are_judged_alike_in_either_order(judge, first, second):
    assert judge.judge(first, first).verdict in ("same", "compatible")
    assert judge.judge(first, first + second).is_conflict == judge.judge(first + second, first).is_conflict
    assert isinstance(explain(first, second), str)
