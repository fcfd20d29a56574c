"""Find the stretches of time that a question names. Dates are English or year-first, and days are the asker's."""

import calendar
import re
from collections.abc import Iterator
from datetime import date, datetime, time, timedelta

import msgspec

DAY = 86_400.0
YEARS_BACK = 10  # how many years a date without one may lie in the past
MAX_DATES = 4  # a text with more is a pasted log, not a question about those days

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_COUNTS = {"a": 1, "one": 1, "two": 2, "three": 3, "four": 4, "five": 5, "six": 6, "seven": 7, "eight": 8}
_COUNTS |= {"nine": 9, "ten": 10, "eleven": 11, "twelve": 12, "couple of": 2, "few": 3}
_UNIT_DAYS = {"day": 1, "week": 7, "month": 31, "year": 366}

MONTH = (
    "jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?|oct(?:ober)?"
    "|nov(?:ember)?|dec(?:ember)?"
)
WEEKDAY = "|".join(_WEEKDAYS)
_YEAR = r"(?:19|20)\d\d"
_COUNT = rf"\d{{1,3}}|{'|'.join(_COUNTS)}"
_UNIT = "|".join(_UNIT_DAYS)
_DATE = re.compile(
    rf"""(?<![a-z0-9])
    (?:(?P<lead>in|during|on|of|last|this|early|mid|late|since|after|before|until|between|from|and|to)[\s-]+)?
    (?:
        (?P<iso_year>{_YEAR})[-/年](?P<iso_month>\d\d?)(?:[-/月](?P<iso_day>\d\d?))?
      | (?:(?:the\s+)?(?P<day_first>\d\d?)(?:st|nd|rd|th)?\s+(?:of\s+)?)?
        (?P<month>{MONTH})\b\.?
        (?:\s+(?P<day_last>\d\d?)(?:st|nd|rd|th)?\b)?
        (?:,?\s*(?:of\s+)?(?P<year>{_YEAR}))?
      | (?P<lone_year>{_YEAR})
      | (?P<near>today|yesterday)
      | (?P<ago>{_COUNT})\s+(?P<ago_unit>{_UNIT})s?\s+ago
      | (?:the\s+)?(?:past|last)\s+(?P<span>{_COUNT})\s+(?P<span_unit>{_UNIT})s
      | (?P<which>last|this|past)\s+(?P<unit>week|month|year)(?!\s+(?:of|before)\b)
      | (?P<weekday>{WEEKDAY})(?!\s+(?:of|before)\b)
    )(?![a-z0-9])""",
    re.IGNORECASE | re.VERBOSE | re.ASCII,
)
_LEADS_TO_A_DATE = {"in", "during", "of", "last", "this", "early", "mid", "late", "since", "after", "before", "until"}
_OPEN_ENDS = {"since": 1, "after": 1, "before": -1, "until": -1}

_Days = tuple[date, date]  # the first day, and the day after the last


class Period(msgspec.Struct, frozen=True):
    """Seconds since the epoch. `open_end` is 1 for "since" and -1 for "before"."""

    start: float
    end: float
    open_end: int = 0


def periods_in(question: str, now: datetime) -> list[Period]:
    """Every reading of the question's dates. `now` gives the time zone and anchors words such as "yesterday"."""
    dates: list[tuple[str, list[_Days]]] = []
    for match in _DATE.finditer(question):
        lead = (match["lead"] or "").lower()
        readings = list(_readings(match, lead, now.date()))
        if readings and lead in ("and", "to") and dates and dates[-1][0] in ("between", "from"):
            dates.append(("", _spans(dates.pop()[1], readings)))
        elif readings:
            dates.append((lead, readings))
    if len(dates) > MAX_DATES:
        return []

    def midnight(day: date) -> float:
        return datetime.combine(day, time(), now.tzinfo).timestamp()

    return [
        Period(midnight(first), midnight(after), _OPEN_ENDS.get(lead, 0) if nth == 0 else 0)
        for lead, readings in dates
        for nth, (first, after) in enumerate(readings)
    ]


def _spans(starts: list[_Days], ends: list[_Days]) -> list[_Days]:
    """Join each reading of a range's end to the last start before it."""
    spans = []
    for _, after in ends:
        earlier = [first for first, _ in starts if first < after]
        if earlier:
            spans.append((max(earlier), after))
    return spans or starts + ends


def _readings(match: re.Match[str], lead: str, today: date) -> Iterator[_Days]:
    """The latest reading comes first."""
    if match["iso_year"]:
        yield from _calendar_days(int(match["iso_year"]), int(match["iso_month"]), int(match["iso_day"] or 0))
    elif match["month"]:
        month = _MONTHS.index(match["month"][:3].lower()) + 1
        day = int(match["day_first"] or match["day_last"] or 0)
        if match["year"]:
            yield from _calendar_days(int(match["year"]), month, day)
        elif day or lead in _LEADS_TO_A_DATE or lead in ("between", "and", "from", "to"):  # else a verb or a person
            for year in range(today.year, today.year - YEARS_BACK, -1):
                yield from (days for days in _calendar_days(year, month, day) if days[0] <= today)
    elif match["lone_year"]:
        if lead in _LEADS_TO_A_DATE:  # else a port or a size
            yield _unit_around(date(int(match["lone_year"]), 1, 1), "year")
    else:
        yield from _relative_days(match, lead, today)


def _calendar_days(year: int, month: int, day: int) -> Iterator[_Days]:
    if 1 <= month <= 12 and day <= calendar.monthrange(year, month)[1]:
        yield _unit_around(date(year, month, day or 1), "day" if day else "month")


def _relative_days(match: re.Match[str], lead: str, today: date) -> Iterator[_Days]:
    tomorrow = today + timedelta(1)
    if match["near"]:
        yield _units_ago(today, int(match["near"].lower() == "yesterday"), "day")
    elif match["ago"]:
        yield _units_ago(today, _count(match["ago"]), match["ago_unit"].lower())
    elif match["span"]:
        yield today - timedelta(_count(match["span"]) * _UNIT_DAYS[match["span_unit"].lower()]), tomorrow
    elif match["which"] and match["which"].lower() == "past":
        yield today - timedelta(_UNIT_DAYS[match["unit"].lower()]), tomorrow
    elif match["which"]:
        yield _units_ago(today, int(match["which"].lower() == "last"), match["unit"].lower())
    elif lead in ("last", "on", "since"):
        days_back = (today.weekday() - _WEEKDAYS.index(match["weekday"].lower())) % 7 or 7
        yield _units_ago(today, days_back, "day")


def _count(word: str) -> int:
    return _COUNTS.get(word.lower()) or int(word)


def _units_ago(today: date, count: int, unit: str) -> _Days:
    if unit in ("day", "week"):
        return _unit_around(today - timedelta(count * _UNIT_DAYS[unit]), unit)
    year, month = divmod(today.year * 12 + today.month - 1 - count * (12 if unit == "year" else 1), 12)
    return _unit_around(date(year, month + 1, 1), unit)


def _unit_around(day: date, unit: str) -> _Days:
    """The calendar day, week, month or year that holds a day."""
    if unit == "year":
        return date(day.year, 1, 1), date(day.year + 1, 1, 1)
    if unit == "month":
        first = day.replace(day=1)
        return first, first + timedelta(calendar.monthrange(day.year, day.month)[1])
    first = day - timedelta(day.weekday() if unit == "week" else 0)
    return first, first + timedelta(_UNIT_DAYS[unit])
