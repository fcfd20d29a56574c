from datetime import datetime, timedelta, timezone

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from abhi.recall.periods import periods_in

ZONE = timezone(timedelta(hours=9))
NOW = datetime(2026, 3, 11, 1, tzinfo=ZONE)  # a Wednesday, while it is Tuesday in UTC


def days(period):
    return tuple(datetime.fromtimestamp(time, ZONE).date().isoformat() for time in (period.start, period.end))


@pytest.mark.parametrize(
    ("question", "first", "after"),
    [
        ("on 7 May, 2023", "2023-05-07", "2023-05-08"),
        ("MAY 7th 2023?", "2023-05-07", "2023-05-08"),
        ("the 7th of may 2023", "2023-05-07", "2023-05-08"),
        ("2023-05-07", "2023-05-07", "2023-05-08"),
        ("在2023年5月7日做了什么", "2023-05-07", "2023-05-08"),
        ("Feb. 2024", "2024-02-01", "2024-03-01"),
        ("what did we pick in May", "2025-05-01", "2025-06-01"),
        ("in 2021", "2021-01-01", "2022-01-01"),
        ("yesterday", "2026-03-10", "2026-03-11"),
        ("last week", "2026-03-02", "2026-03-09"),
        ("last month", "2026-02-01", "2026-03-01"),
        ("three months ago", "2025-12-01", "2026-01-01"),
        ("in the last 3 days", "2026-03-08", "2026-03-12"),
        ("last Friday", "2026-03-06", "2026-03-07"),
        ("between August 11 and August 15 2023", "2023-08-11", "2023-08-16"),
        ("from January to March 2025", "2025-01-01", "2025-04-01"),
        ("in the last week of August 2023", "2023-08-01", "2023-09-01"),
    ],
)
def test_a_date_gives_its_days_in_the_askers_zone(question, first, after):
    assert days(periods_in(question, NOW)[0]) == (first, after)


@pytest.mark.parametrize(
    "question", ["may I deploy?", "ask April", "port 2049", "30 February 2023", "2023-13-01", "on Fridays", "decide"]
)
def test_other_words_and_numbers_are_not_dates(question):
    assert periods_in(question, NOW) == []


def test_since_and_before_leave_one_end_open():
    assert [periods_in(f"{lead} June 2023", NOW)[0].open_end for lead in ("since", "before", "in")] == [1, -1, 0]


def test_the_dates_of_a_pasted_log_are_ignored():
    assert periods_in("\n".join(f"2026-01-0{day} error" for day in range(1, 8)), NOW) == []


@settings(derandomize=True, max_examples=300, database=None)
@given(st.lists(st.sampled_from("between and in last 999 0 31 29 feb may 2024 1900 years days ago past -".split())))  # noqa: SIM905
def test_any_jumble_of_date_words_gives_periods_that_run_forwards(words):
    assert all(period.start < period.end for period in periods_in(" ".join(words), NOW))
