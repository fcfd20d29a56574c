"""Times as Waggle writes and compares them: ISO 8601 text in UTC."""

from datetime import UTC, datetime

from abhi.errors import WaggleError


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="microseconds")


def parse(text: str) -> str:
    """A time that a user typed, in UTC. One without a zone is taken as UTC, so that machines agree."""
    try:
        moment = datetime.fromisoformat(text.strip().upper().replace("/", "-"))
        return moment.replace(tzinfo=moment.tzinfo or UTC).astimezone(UTC).isoformat()
    except (ValueError, OverflowError):
        raise WaggleError(
            f"cannot read {text!r} as a date", "write the year first, as in 2026-03-14 or 2026-03-14T09:30+01:00"
        ) from None


def sortable(text: str) -> str:
    """A stored time in a form that sorts as text. Text that is no time stays as it is."""
    if not text or text.endswith("+00:00"):
        return text
    try:
        return parse(text)
    except WaggleError:
        return text
