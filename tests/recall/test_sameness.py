import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from abhi.recall.sameness import says_the_same


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("We use PostgreSQL.", "we  use postgresql"),
        ("OK, we’re using Vite", "We use Vite"),
        ("I can't eat gluten", "I cannot eat gluten!"),
        ("The cache expires hourly", "cache expires hourly"),
        ("For search, we use Solr", "We use Solr for search"),
        ("Le caf\u00e9 ferme tôt", "le cafe\u0301 ferme tôt."),
        ("日志用Loki。", "日志用 Loki"),
    ],
)
def test_harmless_differences_are_the_same_statement(first, second):
    assert says_the_same(first, second, 0.95)
    assert says_the_same(second, first, 0.95)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("deploy on Fridays", "never deploy on Fridays"),
        ("No deploys on Friday", "No, deploys on Friday"),
        ("Et yiyorum", "Et yemiyorum"),
        ("肉を食べます", "肉を食べません"),
        ("यह काम है", "यह कम है"),
        ("retry 1.5 seconds later", "retry 15 seconds later"),
        ("allow 10² rows", "allow 102 rows"),
        ("the link carries 10 Mb", "the link carries 10 MB"),
        ("keep load < 5", "keep load > 5"),
        ("pass -r to it", "pass -R to it"),
        ("logs go to /srv/App", "logs go to /srv/app"),
        ("ask william", "ask williams"),
        ("Our office is in the US", "Our office is in us"),
        ("Ask Minh The", "Ask Minh"),
        ("Well water is unsafe", "Water is unsafe"),
        ("choose A over B", "choose B over A"),
        ("the flag is on", "the flag is off"),
        ("we use Redis", "we used Redis"),
        ("we use Redis", "we use Redis?"),
        ("we use Redis", "we use Redis and Kafka"),
    ],
)
def test_a_difference_in_meaning_keeps_both_however_similar(first, second):
    assert not says_the_same(first, second, 1.0, threshold=0.0)


def test_similarity_must_reach_the_threshold():
    assert not says_the_same("We use Vite", "we use vite", 0.87)
    assert says_the_same("We use Vite", "we use vite", 0.87, threshold=0.8)


@settings(derandomize=True, max_examples=200)
@given(st.text(st.characters(categories=["Lo", "Nd"]), min_size=1), st.integers(0, 5))
def test_an_added_word_or_number_in_any_script_keeps_both(word, place):
    words = ["we", "ship", "builds", "every", "week"]
    assert not says_the_same(" ".join(words), " ".join([*words[:place], word, *words[place:]]), 1.0)
