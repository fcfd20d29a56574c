"""Gemini in Google Takeout's My GeminiActivity: a flat list of prompts, newest first, with no conversations."""

import re
from collections.abc import Iterable, Iterator
from datetime import datetime, timedelta
from typing import IO, Any

import msgspec

from abhi.interop.readers.dialogue import Dialogue, paragraphs
from abhi.interop.readers.html_text import html_text
from abhi.interop.readers.json_stream import BrokenValueError, decode, objects
from abhi.interop.readers.records import Record, Skipped, derived_id, utc_time

SESSION_GAP = timedelta(minutes=30)

_PRODUCT = re.compile(r"gemini|\bbard\b", re.IGNORECASE)
_PROMPT_PREFIX = re.compile(r"(?:Prompted|Eingegebener Prompt:|Gav instruktionen|送信したメッセージ:)\s+")
_CHAT_LINK = re.compile(r"gemini\.google\.com/app/([\w-]+)")


class GeminiActivity(msgspec.Struct, frozen=True):
    """One entry of My GeminiActivity, from either form of the export."""

    where: str
    product: str
    title: str
    reply: str
    time: str | None
    time_as_written: str
    links: str
    zone_is_guessed: bool = False


class _Html(msgspec.Struct):
    html: str | None = None


class _Entry(msgspec.Struct, rename="camel"):
    title: str
    header: str | None = None
    products: list[str] | None = None
    time: Any = None
    title_url: Any = None
    details: Any = None
    safe_html_item: list[_Html] | None = None


def read(stream: IO[bytes], name: str) -> Iterator[Record]:
    return read_activities(_activities(stream, name))


def read_activities(activities: Iterable[GeminiActivity | Skipped]) -> Iterator[Record]:
    """Group the activities into sessions. A long pause, or a link to another chat, starts a new one."""
    session: list[GeminiActivity] = []
    for activity in activities:
        if isinstance(activity, Skipped):
            yield activity
        elif not _PRODUCT.search(activity.product):
            yield Skipped("activity of another Google product", activity.where)
        elif not (activity.reply or _PROMPT_PREFIX.match(activity.title)):
            yield Skipped("Gemini activity with no reply and no known prompt wording", activity.where)
        else:
            if session and not _same_session(session[-1], activity):
                yield from _turns(session)
                session = []
            session.append(activity)
    if session:
        yield from _turns(session)


def _activities(stream: IO[bytes], name: str) -> Iterator[GeminiActivity | Skipped]:
    for number, raw in enumerate(objects(stream), 1):
        where = f"{name}, entry {number}"
        try:
            entry = decode(raw, _Entry)
        except BrokenValueError as error:
            yield Skipped("broken entry", where, str(error))
            continue
        yield GeminiActivity(
            where=where,
            product=" ".join([entry.header or "", *(entry.products or [])]),
            title=entry.title.strip(),
            reply=paragraphs([html_text(item.html or "") for item in entry.safe_html_item or []]),
            time=utc_time(entry.time),
            time_as_written=str(entry.time),
            links=f"{entry.title_url} {entry.details}",
        )


def _same_session(one: GeminiActivity, other: GeminiActivity) -> bool:
    if one.time is None or other.time is None:
        return False
    pause = abs(datetime.fromisoformat(one.time) - datetime.fromisoformat(other.time))
    return pause <= SESSION_GAP and _CHAT_LINK.findall(one.links)[:1] == _CHAT_LINK.findall(other.links)[:1]


def _turns(session: list[GeminiActivity]) -> Iterator[Record]:
    oldest_first = session[::-1]  # so that entries of the same second end up in order too
    oldest_first.sort(key=lambda activity: activity.time or "")
    dialogue = Dialogue("gemini", derived_id("gemini", *_key(oldest_first[0])))
    for activity in oldest_first:
        dialogue.metadata = {"grouped_by": "time gap"}
        if activity.zone_is_guessed or activity.time is None:
            dialogue.metadata["time_as_written"] = activity.time_as_written
        if prompt := _prompt(activity):
            yield dialogue.add((*_key(activity), "user"), "user", prompt, activity.time)
        if activity.reply:
            yield dialogue.add((*_key(activity), "assistant"), "assistant", activity.reply, activity.time)


def _prompt(activity: GeminiActivity) -> str:
    prefix = _PROMPT_PREFIX.match(activity.title)
    return activity.title[prefix.end() :] if prefix else activity.title


def _key(activity: GeminiActivity) -> tuple[str, str]:
    """Return an activity's time in whole seconds and its prompt in single spaces, on which both export forms agree."""
    second = activity.time[: len("2000-01-01T00:00:00")] if activity.time else activity.time_as_written
    return second, " ".join(_prompt(activity).split())
