"""Finds a phrase that names a time, in Spanish or English, and works out which days it covers."""

from __future__ import annotations

import calendar
import re
import unicodedata
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from typing import NamedTuple

from hipocampo.core.memory import times
from hipocampo.core.memory.time_words import (
    CUES,
    MONTHS,
    NAMED_DAYS,
    NUMBERS,
    PHRASES,
    UNITS,
    WEEKDAYS,
)

_DAY = timedelta(days=1)
_SINCE = re.compile(r"\b(?:since|desde)(?: el| the)? $")
_ACCENTS = re.compile("[\u0300-\u036f]")
_RANGE = re.compile(
    r"""\b(?:from|between|del?|desde|entre)\s(?=(?P<start>(?:\S+\s){1,6}?)
        (?:to|until|till|through|and|al?|hasta|y)\s(?P<tail>.+))""",
    re.VERBOSE,
)
_LEAD_IN = re.compile(r"(?:in )?(?:the |el )?")
_YEAR = re.compile(r"\b\d{4}\b")
_WORD = re.compile(r"[a-z]+|\d{4}")


class Phrase(NamedTuple):
    """A phrase that names a time. `end` lies just outside what it covers."""

    start: datetime
    end: datetime
    point: date | datetime | None
    """The one day or instant that it stands for. "In May" has none."""
    words: str
    rest: str
    """The text around it, as `plain` gives it."""
    bare: bool
    """True for a weekday alone, which in a longer text may well be part of a name."""


class _Span(NamedTuple):
    start: date | datetime
    end: date | datetime
    point: date | datetime | None = None


def plain(text: str) -> str:
    """A text in lower case, without accents, and with single spaces."""
    text = " ".join(text.casefold().split())
    if text.isascii():
        return text
    # Without its accent, the verb of "¿quién está mañana?" would turn it into "this morning".
    text = re.sub(r"\bestá\b", "es", unicodedata.normalize("NFC", text)).replace("’", "'")
    return _ACCENTS.sub("", unicodedata.normalize("NFKD", text))


def find_phrase(text: str, now: datetime, ahead: bool = False) -> Phrase | None:
    """The first phrase in a text, read in the zone of `now`.

    One that leaves its direction open, such as "15 January" or "on Friday", is the latest such
    day, or with `ahead` the next. A range such as "from March to May" is one phrase.
    """
    text = plain(text)
    words = _WORD.findall(text)
    if CUES.isdisjoint(words) and not any(map(str.isdigit, words)):
        return None
    ranges = (_range(text, match, now, ahead) for match in _RANGE.finditer(text))
    return next(filter(None, ranges), None) or _first_phrase(text, now, ahead)


def _range(text: str, match: re.Match[str], now: datetime, ahead: bool) -> Phrase | None:
    start = match["start"].strip()
    if not (last := _opening_phrase(match["tail"], now, ahead)):
        return None
    if day := re.fullmatch(r"(?:the |el )?(\d\d?)(?:st|nd|rd|th)?", start):  # from 3 to 10 March
        start = f"{last.start:%Y-%m}-{day[1]:0>2}" if _names_month(last.words) else ""
    # A date without its year takes that of the other end.
    first = _opening_phrase(start, last.start if _lacks_year(start) else now, False)
    if not first or first.rest:
        return None
    if _lacks_year(last.words) and not _lacks_year(start):
        last = _opening_phrase(match["tail"], first.start, True) or last
    if first.start >= last.start or (last.words.isdigit() and last.start > now):
        return None  # "From 2000 to 2048" is more likely a size than a time.
    words = text[match.start() : len(text) - len(last.rest)].strip()
    rest = f"{text[: match.start()]} {last.rest}".strip()
    return Phrase(first.start, last.end, None, words, rest, False)


def _opening_phrase(text: str, now: datetime, ahead: bool) -> Phrase | None:
    """The phrase with which a text begins, even a bare month or year, and what follows it."""
    text = f"in {text}"
    if not (phrase := _first_phrase(text, now, ahead)) or phrase.bare:
        return None
    before, words, after = text.partition(phrase.words)
    if not _LEAD_IN.fullmatch(before):
        return None
    return phrase._replace(words=words.removeprefix("in "), rest=after.strip())


def _names_month(words: str) -> bool:
    return not MONTHS.keys().isdisjoint(_WORD.findall(words))


def _lacks_year(words: str) -> bool:
    return _names_month(words) and not _YEAR.search(words)


def _first_phrase(text: str, now: datetime, ahead: bool) -> Phrase | None:
    found = [
        (kind == "bare", match.start(), rank, kind, match)
        for rank, (kind, pattern) in enumerate(PHRASES)
        if (match := pattern.search(text))
    ]
    for bare, _, _, kind, match in sorted(found, key=lambda each: each[:3]):
        since = match[0].startswith(("since", "desde")) or _SINCE.search(text, 0, match.start())
        with suppress(ValueError, OverflowError):  # There is no such day, as with 31 February.
            if span := _READERS[kind](match.groupdict(), now, ahead and not since):
                start, end = (
                    each if isinstance(each, datetime) else times.day_start(each, now.tzinfo)
                    for each in span[:2]
                )
                if since:
                    end = max(end, times.day_start(now.date() + _DAY, now.tzinfo))
                rest = f"{text[: match.start()]} {text[match.end() :]}".strip()
                point = None if since else span.point
                return Phrase(start, end, point, match[0], rest, bare and not since)
        if kind == "date":  # What is left of a wrong date, such as its month, was not meant.
            return None
    return None


def numeric_days(first: int, second: int, year: int) -> list[date]:
    """The days that a date such as 03/04/2026 can mean: none, one or two."""
    days = set()
    for day, month in ((first, second), (second, first)):
        with suppress(ValueError):
            days.add(date(year, month, day))
    return sorted(days)


def _one_day(day: date) -> _Span:
    return _Span(day, day + _DAY, day)


def _shift(day: date, unit: str, count: int) -> date:
    if unit in ("day", "week"):
        return day + timedelta(days=count * (7 if unit == "week" else 1))
    year, month = divmod(day.year * 12 + day.month - 1 + count * (12 if unit == "year" else 1), 12)
    return date(year, month + 1, min(day.day, calendar.monthrange(year, month + 1)[1]))


def _whole(day: date, unit: str) -> _Span:
    """The calendar's day, week, month or year that holds a day. Weeks begin on Monday."""
    start = {
        "day": day,
        "week": day - day.weekday() * _DAY,
        "month": day.replace(day=1),
        "year": day.replace(month=1, day=1),
    }[unit]
    return _Span(start, _shift(start, unit, 1), day)


def _away(parts: dict[str, str], now: datetime, sign: int) -> _Span:
    count = sign * (NUMBERS.get(parts["count"]) or int(parts["count"]))
    if (unit := UNITS[parts["unit"]]) in ("hour", "minute"):
        gap = timedelta(minutes=count * (60 if unit == "hour" else 1))
        moment = (now.astimezone(UTC) + gap).astimezone(now.tzinfo)
        return _one_day(moment.date())._replace(point=moment)
    return _whole(_shift(now.date(), unit, count), unit)


def _step(parts: dict[str, str]) -> int | None:
    """-1 for "last", 0 for "this", 1 for "next", and None if the phrase has none of them."""
    if parts.get("last") or parts.get("gone"):
        return -1
    if parts.get("next") or parts.get("coming"):
        return 1
    return 0 if parts.get("this") else None


def _date(parts: dict[str, str], now: datetime, ahead: bool) -> _Span | None:
    """A day, a month or a year of the calendar."""
    today, step = now.date(), _step(parts)
    if not (name := parts.get("month")):
        return _whole(date(int(parts["year"]), 1, 1), "year")._replace(point=None)
    month = int(name) if name.isdigit() else MONTHS[name]
    day, unit = (int(parts["day"]), "day") if parts.get("day") else (1, "month")
    if parts.get("year") or step == 0:
        found = date(int(parts.get("year") or today.year), month, day)
    else:
        sign, current = step or (1 if ahead else -1), _whole(today, unit).start
        days = []
        for year in range(today.year, today.year + 9 * sign, sign):  # far enough for 29 February
            with suppress(ValueError):
                days.append(date(year, month, day))
        days = [each for each in days if (each - current).days * sign >= bool(step)]
        if not days:
            return None
        found = days[0]
    return _whole(found, unit)._replace(point=found if unit == "day" else None)


def _numeric(parts: dict[str, str], now: datetime, ahead: bool) -> _Span | None:
    days = numeric_days(int(parts["first"]), int(parts["second"]), int(parts["year"]))
    return _one_day(days[0]) if len(days) == 1 else None


def _last_few(parts: dict[str, str], now: datetime, ahead: bool) -> _Span:
    span = _away(parts, now, -1)
    return _Span(span.point if isinstance(span.point, datetime) else span.start, now.date() + _DAY)


def _next_few(parts: dict[str, str], now: datetime, ahead: bool) -> _Span:
    span = _away(parts, now, 1)
    return _Span(now, span.point) if isinstance(span.point, datetime) else _Span(now, span.end)


def _unit(parts: dict[str, str], now: datetime, ahead: bool) -> _Span | None:
    if (step := _step(parts)) is None:
        return None
    unit = UNITS[parts["unit"]]
    return _whole(_shift(now.date(), unit, step), unit)


def _weekday(parts: dict[str, str], now: datetime, ahead: bool) -> _Span:
    gap, step = WEEKDAYS[parts["weekday"]] - now.weekday(), _step(parts)
    if parts.get("week"):  # as in "on Friday next week"
        gap += 7 * (step or 0)
    elif step != 0 or gap < 0:
        gap = (gap % 7 or 7) if step == 1 or (ahead and step != -1) else -(-gap % 7 or 7)
    return _one_day(now.date() + gap * _DAY)


def _weekend(parts: dict[str, str], now: datetime, ahead: bool) -> _Span:
    saturday, step = now.date() + (5 - now.weekday()) * _DAY, _step(parts)
    begun = saturday <= now.date()
    if step == -1 or (step is None and not ahead and not begun):
        saturday -= 7 * _DAY
    elif step == 1 and begun:
        saturday += 7 * _DAY
    return _Span(saturday, saturday + 2 * _DAY, saturday)


_READERS: dict[str, Callable[[dict[str, str], datetime, bool], _Span | None]] = {
    "date": _date,
    "numeric": _numeric,
    "last few": _last_few,
    "next few": _next_few,
    "ago": lambda parts, now, ahead: _away(parts, now, -1),
    "hence": lambda parts, now, ahead: _away(parts, now, 1),
    # Without a sign of the future, "in three days" is how long something took.
    "in": lambda parts, now, ahead: _away(parts, now, 1) if ahead else None,
    "unit": _unit,
    "weekday": _weekday,
    "bare": _weekday,
    "weekend": _weekend,
    "named": lambda parts, now, ahead: _one_day(now.date() + NAMED_DAYS[parts["name"]] * _DAY),
}
