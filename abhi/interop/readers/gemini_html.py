"""My GeminiActivity as a web page, which is what Takeout gives by default: one card for each entry."""

import codecs
import re
from collections.abc import Iterator
from functools import cache
from typing import IO, TYPE_CHECKING

from abhi.errors import WaggleError
from abhi.interop.readers.gemini import GeminiActivity, read_activities
from abhi.interop.readers.html_text import html_text
from abhi.interop.readers.records import Record, Skipped, utc_time

if TYPE_CHECKING:
    from dateparser.date import DateDataParser

MAX_CARD_CHARACTERS = 64 * 2**20
_CHUNK_CHARACTERS = 2**20

CARD = re.compile(r"<div\s(?=[^<>]*\bouter-cell\b)[^<>]*>", re.IGNORECASE)
_CELL = re.compile(r"<div\s(?=[^<>]*\bcontent-cell\b)[^<>]*>", re.IGNORECASE)
_BREAK = re.compile(r"<br\s*/?>", re.IGNORECASE)
_REPLY_MARKUP = re.compile(r"<(?:p|h\d|ul|ol|pre|table|div)\b", re.IGNORECASE)
_DATE = re.compile(r"(?=.{12,70}$).*\b20\d\d(?!\d).*\d[:.]\d\d[:.]\d\d\b.*")
_AMBIGUOUS_ZONES = (" CST", " IST")  # Chicago or China; India, Ireland or Israel
_CHINESE_DATE = re.compile(r"(\d+)年(\d+)月(\d+)日")
_ATTACHMENTS = re.compile(r"\nAttached \d+ \w+\.(?:\n.*)*$")


def read(stream: IO[bytes], name: str) -> Iterator[Record]:
    cards = enumerate(_cards(stream), 1)
    return read_activities(_activity(card, f"{name}, entry {number}") for number, card in cards)


def _cards(stream: IO[bytes]) -> Iterator[str]:
    page = codecs.getreader("utf-8-sig")(stream)
    rest, past_preamble = "", False
    while chunk := page.read(max(_CHUNK_CHARACTERS, len(rest))):
        *finished, rest = CARD.split(rest + chunk)
        yield from finished if past_preamble else finished[1:]
        past_preamble |= bool(finished)
        if len(rest) > MAX_CARD_CHARACTERS:
            raise WaggleError(f"one entry is over the limit of {MAX_CARD_CHARACTERS // 2**20} MiB")
    if past_preamble:
        yield rest


def _activity(card: str, where: str) -> GeminiActivity | Skipped:
    header, *cells = _CELL.split(card)
    lines = _BREAK.split(cells[0]) if cells else []
    date_line = _date_line(lines)
    if date_line is None:
        return Skipped("broken entry", where, "it has no date line")
    written = " ".join(html_text(lines[date_line]).split())
    return GeminiActivity(
        where=where,
        product=html_text(header),
        title=_ATTACHMENTS.sub("", html_text("<br>".join(lines[:date_line]))),
        reply=html_text("<br>".join(lines[date_line + 1 :])),
        time=_time(written),
        time_as_written=written,
        links=" ".join(cells[1:]),
        zone_is_guessed=written.endswith(_AMBIGUOUS_ZONES),
    )


def _date_line(lines: list[str]) -> int | None:
    """The last date before the reply's markup begins: the prompt may quote dates of its own."""
    found = None
    for index, line in enumerate(lines[1:], 1):
        if _REPLY_MARKUP.search(line):
            break
        if _DATE.fullmatch(" ".join(html_text(line).split())):
            found = index
    return found


def _time(written: str) -> str | None:
    if _CHINESE_DATE.match(written):
        written = _CHINESE_DATE.sub(r"\1/\2/\3", written).replace(" CST", " GMT+8")
    written = written.replace(" IST", " GMT+05:30")
    # Takeout spells the month out wherever it comes first, so digits alone begin with the day or the year.
    year_first = written[:4].isdigit()
    moment = _date_parser(year_first).get_date_data(written).date_obj
    return utc_time(moment.isoformat()) if moment else None


@cache
def _date_parser(year_first: bool) -> "DateDataParser":
    from dateparser.date import DateDataParser

    return DateDataParser(
        try_previous_locales=True,
        settings={"DATE_ORDER": "YMD" if year_first else "DMY", "PARSERS": ["absolute-time"], "STRICT_PARSING": True},
    )
