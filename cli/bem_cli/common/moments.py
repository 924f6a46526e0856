"""A moment as users write it: so long ago, a time of day, or a date."""

import re
from datetime import date, datetime, time, timedelta

import click

UNITS_S = {"s": 1, "m": 60, "min": 60, "h": 3600, "d": 86_400, "w": 604_800}
SPAN = r"(\d+(?:\.\d+)?)\s*(min|[smhdw])\s*"
FORMS = "a duration such as 8h or 1h30m, a time such as 22:00, a date such as 2026-03-01T22:00, or now"


def span_ms(
    since: str | None, until: str | None, now: datetime | None = None
) -> tuple[int | None, int | None]:
    """The values of --since and --until, as milliseconds since 1970."""
    now = now or datetime.now().astimezone()
    start = _moment("--since", since, now) if since else None
    end = _moment("--until", until, now, start) if until else None
    if start and end and end <= start:
        raise click.BadParameter(f"it is not after --since, {start:%Y-%m-%d %H:%M:%S}", param_hint="--until")
    return round(start.timestamp() * 1000) if start else None, round(end.timestamp() * 1000) if end else None


def _moment(option: str, text: str, now: datetime, after: datetime | None = None) -> datetime:
    """Times without a zone are local. A time of day is the first past `after`, or else the latest."""
    text = text.strip()
    if text.lower() == "now":
        return now
    try:
        if re.fullmatch(f"(?:{SPAN})+", text.lower()):
            spans = re.findall(SPAN, text.lower())
            return now - timedelta(seconds=sum(float(count) * UNITS_S[unit] for count, unit in spans))
        if re.match(r"\d\d?:", text):
            clock = time.fromisoformat(re.sub(r"^\d:", r"0\g<0>", text.upper()))
            days = _around(clock, (after or now).date())
            return min(day for day in days if day > after) if after else max(d for d in days if d <= now)
        if re.match(r"\d{4}-", text):
            return datetime.fromisoformat(text.upper()).astimezone()
    except ValueError, OverflowError:
        pass
    raise click.BadParameter(f"expected {FORMS}", param_hint=option)


def _around(clock: time, day: date) -> list[datetime]:
    """Made from dates, since a day on which the clocks change has not 24 hours."""
    return [datetime.combine(day + timedelta(days=shift), clock).astimezone() for shift in range(-2, 3)]
