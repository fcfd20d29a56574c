"""Numbers, units, dates and times in a statement, in a form that can be compared."""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple


class Quantity(NamedTuple):
    kind: str  # a dimension such as "duration", a part of the calendar such as "weekday", or "count"
    value: float
    start: int
    end: int
    digits: str = ""  # of a bare number with dots, which may be a version: 3.10 is not 3.1


def _table(text: str) -> dict[str, float]:
    """From lines such as "minute min=60"."""
    entries = (entry.split("=") for entry in text.split(","))
    return {name: float(value) for names, value in entries for name in names.split()}


def _numbered(text: str) -> dict[str, float]:
    return {name: number for number, names in enumerate(text.split(","), 1) for name in names.split()}


_NUMBERS = _numbered(
    """one, two dos zwei deux, three tres drei trois, four cuatro vier quatre, five cinco fünf cinq, six seis sechs,
    seven siete sieben, eight ocho acht huit, nine nueve neun, ten diez zehn dix, eleven, twelve, thirteen, fourteen,
    fifteen, sixteen, seventeen, eighteen, nineteen""",
) | _table("zero=0, twenty=20, thirty=30, forty=40, fifty=50, sixty=60, seventy=70, eighty=80, ninety=90")
_HAN_DIGITS = _numbered("一, 二 两, 三, 四, 五, 六, 七, 八, 九, 十")
_MULTIPLIERS = _table("dozen=12, hundred=100, thousand k grand=1e3, million=1e6, billion bn=1e9")
_ORDINALS = _numbered("first, second, third, fourth, fifth, sixth, seventh, eighth, ninth, tenth")
_UNITS = {
    "duration": _table(
        """ms millisecond=0.001, s sec second segundo sekunden seconde=1, min minute minuto minuten=60,
        h hr hour hora stunden heure=3600, d day night día dia tage jour=86400, wk week semana wochen semaine=604800,
        fortnight=1209600, mo month meses monate moi=2592000, quarter=7776000, yr year año jahre=31104000,
        decade=311040000, century=3110400000""",
    ),
    "size": _table("byte=1, kb kib kilobyte=1e3, mb mib megabyte meg=1e6, gb gib gigabyte gig=1e9, tb terabyte=1e12"),
    "mass": _table("mcg=1e-6, mg milligram=0.001, g gram=1, kg kilo kilogram=1000, lb=453.6, oz ounce=28.35"),
    "length": _table(
        """mm=0.001, cm=0.01, metre meter=1, km kilometre kilometer=1000, mile=1609, ft foot feet=0.3048,
        inch inche=0.0254""",
    ),
    "volume": _table("ml=0.001, l litre liter=1"),
    "money": _table("dollar usd buck euro eur € pound gbp quid yen=1, cent=0.01"),
    "share": _table("% percent=1"),
    "temperature": _table("degree ° °c °f celsius fahrenheit=1"),
    "pixels": _table("px pixel=1"),
}
_UNIT = {name: (kind, size) for kind, units in _UNITS.items() for name, size in units.items()}
_PERIODS = _table("hourly=3600, daily nightly=86400, weekly=604800, biweekly fortnightly=1209600, monthly=2592000")
_PERIODS |= _table("quarterly=7776000, yearly annually=31104000")
_TIMES = _table("once=1, twice=2")
_WEEKDAYS = _numbered(
    """monday mon lunes montag lundi, tuesday tue tues martes dienstag mardi, wednesday wed miércoles mittwoch mercredi,
    thursday thu thur thurs jueves donnerstag jeudi, friday fri viernes freitag vendredi,
    saturday sábado samstag samedi, sunday domingo sonntag dimanche""",
)
_MONTHS = _numbered(
    """january jan, february feb, march, april apr, may, june jun, july jul, august aug, september sep sept,
    october oct, november nov, december dec""",
)
CALENDAR = ("weekday", "month", "day", "year", "clock")


def _one_of(names: dict[str, float] | dict[str, tuple[str, float]]) -> str:
    return "|".join(sorted(map(re.escape, names), key=len, reverse=True))


_WORD = rf"(?:{_one_of(_NUMBERS)})(?:[ -](?:{_one_of(_NUMBERS)})\b)?"
_NUMBER = rf"(?:(?<![a-z\d_.#/])-?\d{{1,15}}(?:[.,]\d{{1,9}}){{0,4}}|\b{_WORD}\b|[{''.join(_HAN_DIGITS)}])"
_DURATION, _MONTH = _one_of(_UNITS["duration"]), _one_of(_MONTHS)


def _number(text: str) -> float:
    if not text[-1].isdigit():
        return sum((_NUMBERS | _HAN_DIGITS)[word] for word in re.split("[ -]", text))
    whole, *parts = re.split("[.,]", re.sub(r",(?=\d{3}\b)|(?<=[1-9])\.(?=000\b)", "", text))
    return float(f"{whole}.{''.join(parts)}")


def _amount(found: re.Match[str]) -> tuple[str, float]:
    value = _number(found["number"]) * _MULTIPLIERS.get(found["times"] or "", 1)
    if found["currency"]:
        return "money", value
    if found["unit"]:
        kind, size = _UNIT[found["unit"]]
        return kind, value * size
    return "year" if re.fullmatch(r"(?:1[5-9]|20)\d\d", found[0]) else "count", value


def _clock(found: re.Match[str]) -> tuple[str, float]:
    """Hours count to twelve, since "at 3" seldom says which half of the day it means."""
    return "clock", _number(found["hour"]) % 12 + int(found["minute"] or 0) / 60


def _frequency(found: re.Match[str]) -> tuple[str, float]:
    period = _PERIODS.get(found["period"]) or _UNITS["duration"][found["unit"]]
    return "duration", period / (_TIMES.get(found["word"]) or _number(found["number"]) or 1)


# The first pattern that covers a stretch of text reads it.
_READERS: list[tuple[str, Callable[[re.Match[str]], tuple[str, float]]]] = [
    (r"\b\d{4}-\d\d-\d\d\b", lambda found: ("day", float(found[0].replace("-", "")))),
    (rf"\b(?P<hour>\d\d?|{_WORD})(?:[:.](?P<minute>\d\d))? ?(?:[ap]\.?m\b|o'clock|uhr\b)", _clock),
    (r"\b(?P<hour>\d\d?):(?P<minute>\d\d)\b", _clock),
    (r"\b(?:noon|midday|midnight)\b", lambda _: ("clock", 0)),
    (
        rf"(?:\b(?P<word>once|twice)|(?P<number>{_NUMBER}) ?(?:times|x)) "
        rf"(?:(?:a|an|per|every|each) (?P<unit>{_DURATION})|(?P<period>{_one_of(_PERIODS)}))\b",
        _frequency,
    ),
    (rf"\bevery other ({_DURATION})\b", lambda found: ("duration", 2 * _UNITS["duration"][found[1]])),
    (rf"\bhalf an? ({_DURATION})\b", lambda found: ("duration", _UNITS["duration"][found[1]] / 2)),
    (rf"\b(?:{_MONTH}) (?:the )?(\d\d?)(?:st|nd|rd|th)?\b(?![:,.]\d)", lambda found: _date(found[0], found[1])),
    (rf"\b(\d\d?)(?:st|nd|rd|th)? (?:of )?(?:{_MONTH})\b", lambda found: _date(found[0], found[1])),
    (r"\b(\d{1,3})(?:st|nd|rd|th)\b", lambda found: ("count", float(found[1]))),
    (
        rf"(?P<currency>[$€£¥] ?)?(?P<number>{_NUMBER})(?: ?(?P<times>{_one_of(_MULTIPLIERS)})\b)?"
        rf"(?:[ -]?(?P<unit>{_one_of(_UNIT)})s?(?![a-z]))?",
        _amount,
    ),
    (rf"\b(?:an?|every|each|per) ({_DURATION})\b", lambda found: ("duration", _UNITS["duration"][found[1]])),
    (rf"\b(?:{_one_of(_PERIODS)})\b", lambda found: ("duration", _PERIODS[found[0]])),
    (rf"\ba ({_one_of(_MULTIPLIERS)})\b", lambda found: ("count", _MULTIPLIERS[found[1]])),
    (rf"\b(?:{_one_of(_TIMES)})\b(?! (?:they|it|we|the|a)\b)", lambda found: ("count", _TIMES[found[0]])),
    (rf"\b(?:{_one_of(_ORDINALS)})\b", lambda found: ("count", _ORDINALS[found[0]])),
    (rf"\b({_one_of(_WEEKDAYS)})s?\b", lambda found: ("weekday", _WEEKDAYS[found[1]])),
    (rf"\b(?:{_MONTH})\b(?<!may)|(?<=\b(?:in|to|by|of) )may\b", lambda found: ("month", _MONTHS[found[0]])),
]
_PATTERNS = [(re.compile(pattern), read) for pattern, read in _READERS]


def _date(text: str, day: str) -> tuple[str, float]:
    return "day", 100 * next(_MONTHS[word] for word in text.split() if word in _MONTHS) + int(day)


def find_quantities(text: str) -> list[Quantity]:
    """The quantities of a lower-case text, in order."""
    return sorted(_read(text), key=lambda quantity: quantity.start)


def _read(text: str) -> Iterator[Quantity]:
    for pattern, read in _PATTERNS:
        for found in pattern.finditer(text):
            digits = found[0] if re.fullmatch(r"\d+(?:\.\d{1,2})+", found[0]) else ""
            yield Quantity(*read(found), *found.span(), digits)
            text = text[: found.start()] + "\0" * len(found[0]) + text[found.end() :]


def compare(first: Quantity, second: Quantity) -> bool | None:
    """Whether two quantities agree, or None if they measure different things."""
    low, high = sorted((first, second))
    if low.digits and high.digits:
        return low.digits == high.digits
    if low.kind == high.kind:
        # Months and years have no fixed length, and a gigabyte has two.
        slack = 0.03 if low.kind in ("duration", "size") else 0
        return abs(low.value - high.value) <= slack * abs(high.value) + 1e-9
    if (low.kind, high.kind) == ("day", "month"):
        return low.value // 100 % 100 == high.value
    if (low.kind, high.kind) == ("clock", "count"):
        return low.value == high.value % 12 if high.value <= 24 else None
    if "count" in (low.kind, high.kind) and {low.kind, high.kind} & {"money", "share", "temperature", "pixels", "year"}:
        return low.value == high.value
    return None
