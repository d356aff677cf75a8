"""Hours of the week, such as `mon-fri 22:00-06:00`."""

import re
from datetime import datetime
from functools import cache
from typing import NamedTuple

DAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
DAY_MINUTES = 24 * 60
_SPAN = re.compile(r"(?P<days>[a-z, -]*?)(?: ?(\d\d?)[:.](\d\d)-(\d\d?)[:.](\d\d))?")


class WeeklySpan(NamedTuple):
    days: frozenset[int]
    """Those on which it starts. Monday is 0."""
    start_minute: int
    minutes: int

    def contains(self, clock: datetime) -> bool:
        """By the clock on the wall, so a span keeps its hours when the clocks change."""
        days_back, minute = divmod(clock.hour * 60 + clock.minute - self.start_minute, DAY_MINUTES)
        return minute < self.minutes and (clock.weekday() + days_back) % 7 in self.days


@cache
def span(text: str) -> WeeklySpan:
    plain = re.sub(" ?([-,]) ?", r"\1", " ".join(text.lower().replace("\N{EN DASH}", "-").split()))
    if not plain or not (match := _SPAN.fullmatch(plain)):
        raise ValueError(f"{text!r} is not like 'mon-fri 22:00-06:00', 'sat,sun' or '08:00-17:30'")
    days = frozenset(day for part in re.split("[, ]", match["days"]) if part for day in _days(part))
    start, end = (_minute(*match.group(2, 3)), _minute(*match.group(4, 5))) if match[2] else (0, 0)
    if start == DAY_MINUTES:
        raise ValueError(f"{text!r} cannot start at 24:00: write 00:00, with the next day")
    return WeeklySpan(days or frozenset(range(7)), start, (end - start) % DAY_MINUTES or DAY_MINUTES)


def _days(text: str) -> list[int]:
    start, dash, end = text.partition("-")
    first, last = _day(start), _day(end if dash else start)
    return [(first + step) % 7 for step in range((last - first) % 7 + 1)]


def _day(name: str) -> int:
    for number, day in enumerate(DAYS):
        if len(name) >= 2 and day.startswith(name):
            return number
    raise ValueError(f"{name!r} is not a day of the week")


def _minute(hours: str, minutes: str) -> int:
    if int(minutes) >= 60 or (minute := int(hours) * 60 + int(minutes)) > DAY_MINUTES:
        raise ValueError(f"{hours}:{minutes} is not a time of day")
    return minute
