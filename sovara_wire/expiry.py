"""A lesson's `expires_at`: reading it as people write it, and telling whether it has come.

It is stored as a second in UTC, in a form whose text order is its time order.
"""

import re
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta, timezone
from typing import Literal

from sovara_wire.errors import Invalid

SOON_DAYS = 14
_NEVER = ("", "never")
_SPAN = re.compile(r"\+?([0-9]{1,5}) ?(h|d|w|hours?|days?|weeks?)", re.IGNORECASE)
_HOURS_IN = {"h": 1, "d": 24, "w": 7 * 24}
_DAY_AND_TIME = re.compile(
    r"(?P<day>.+?)(?:(?:T|,? )(?P<hour>[0-9]{1,2}):(?P<minute>[0-9]{2})"
    r"(?::(?P<second>[0-9]{2})(?:[.,][0-9]+)?)?(?: ?(?P<half>[AP]M))?"
    r"(?: ?(?:Z|UTC|GMT|(?P<sign>[+-])(?P<hours>[0-9]{1,2})(?::?(?P<minutes>[0-5][0-9]))?))?)?",
    re.IGNORECASE,
)
_BETWEEN_PARTS_OF_A_DAY = re.compile(r"[-/., ]+")
_DAY_FORMATS = ("%Y %m %d", "%d %m %Y", "%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y")
_LONGEST = 60
_END_OF_DAY = time(23, 59, 59, tzinfo=UTC)


def stored(text: str | None, field: str = "expires_at") -> str | None:
    """A bare date holds to the end of that day in UTC, and a time without a zone is in UTC.

    A span such as 90d is refused, since it would mean another time whenever a file is read.
    """
    text = " ".join((text or "").split())
    if text.lower() in _NEVER:
        return None
    if _SPAN.fullmatch(text):
        day = str(counted_from_now(text))[:10]
        why = f"which would move each time it is read; write a date, such as {day}"
        raise _invalid(field, text, why)
    if len(text) <= _LONGEST and (written := _DAY_AND_TIME.fullmatch(text)):
        days = _readings(written["day"])
        if len(days) > 1:
            raise _invalid(field, text, f"which could be either day; write {days[0]} or {days[1]}")
        if days:
            with suppress(ValueError, OverflowError):
                return as_text(datetime.combine(days[0], _time_of_day(written)))
    raise _invalid(
        field, text, "which is not a date; write one as 2030-03-31 or 2030-03-31T17:00+02:00"
    )


def counted_from_now(text: str | None) -> str | None:
    """For an edit, which happens once: a span such as 90d becomes a time. Other text is kept."""
    if span := _SPAN.fullmatch((text or "").strip()):
        hours = int(span[1]) * _HOURS_IN[span[2][0].lower()]
        return as_text(datetime.now(UTC) + timedelta(hours=hours))
    return text


def moment(timestamp: str) -> float:
    """In seconds since the epoch."""
    return datetime.fromisoformat(timestamp).timestamp()


def state(expires_at: str | None, now: float) -> Literal["expired", "soon"] | None:
    if expires_at is None:
        return None
    left = timedelta(seconds=moment(expires_at) - now)
    if left <= timedelta():
        return "expired"
    return "soon" if left <= timedelta(days=SOON_DAYS) else None


def shown(expires_at: str) -> str:
    return f"{expires_at[:10]} at {expires_at[11:16]} UTC"


def _readings(day: str) -> list[date]:
    parts, found = _BETWEEN_PARTS_OF_A_DAY.sub(" ", day), set()
    # With dots, the day always comes before the month.
    for form in _DAY_FORMATS if "." in day else (*_DAY_FORMATS, "%m %d %Y"):
        with suppress(ValueError):
            found.add(datetime.strptime(parts, form).replace(tzinfo=UTC).date())
    return sorted(found)


def _time_of_day(written: re.Match[str]) -> time:
    if written["hour"] is None:
        return _END_OF_DAY
    hour = int(written["hour"])
    if written["half"] and hour <= 12:
        hour = hour % 12 + (12 if written["half"].upper() == "PM" else 0)
    offset = timedelta(hours=int(written["hours"] or 0), minutes=int(written["minutes"] or 0))
    zone = timezone(-offset if written["sign"] == "-" else offset)
    return time(hour, int(written["minute"]), int(written["second"] or 0), tzinfo=zone)


def as_text(when: datetime) -> str:
    return when.astimezone(UTC).isoformat(timespec="seconds").replace("+00:00", "Z")


def _invalid(field: str, text: str, why: str) -> Invalid:
    return Invalid(f"{field} is {text[:_LONGEST]!r}, {why}.", field=field)
