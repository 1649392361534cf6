"""Tells what is still to come from a note's words, in English and Spanish."""

from __future__ import annotations

import re
from collections.abc import Iterator
from datetime import date, datetime, timedelta, tzinfo

from hipocampo import Memory, phrases, times

_READ = 200  # A line shows at least this much, so the reader sees the date too.
_MOST_PHRASES = 4
_LONGEST = timedelta(days=32)  # "Next year" and "in 2027" are no appointments.
_SENTENCE_END = re.compile(r"(?<=[.!?;])\s+(?=\D)|\n")
_PLANNED = re.compile(
    r"""\b(?:will|\w+'ll|going\sto|due|deadline|scheduled|planned|booked|postponed|appointment
    |expires?|remind\w*|(?:voy|vamos|va|van)\sa|cita|vence|caduca|plazo|previst[oa]|programad[oa]
    |aplaz\w+|retrasa\w+|sera|habra)\b""",
    re.VERBOSE,
)
_PUT_OFF_TO = re.compile(
    r"\b(?:moved|changed|pushed|put|rescheduled|slipped|brought|delayed)\b"
    r".* (?:to|until) (?:the )?$"
)
_PAST = re.compile(
    r"""\b(?:was|were|had|did|went|came|met|ran|sent|made|took|got|began|\w{2,}[^e\W]ed
    |fue|fui|fuimos|fueron|era|hubo|tuv\w+|estuv\w+|hice|hicimos|\w{2,}(?:aron|ieron))\b""",
    re.VERBOSE,
)


def days_ahead(memory: Memory, zone: tzinfo) -> list[tuple[date, date]]:
    """The first and last day of each time that a note names after its own day."""
    noted = times.local(memory.time, zone)
    return [
        (phrase.start.date(), (phrase.end - times.TICK).date())
        for sentence in _SENTENCE_END.split(memory.content[:_READ])
        for phrase in _phrases_ahead(sentence, noted)
    ]


def _phrases_ahead(sentence: str, noted: datetime) -> Iterator[phrases.Phrase]:
    rest = sentence
    for _ in range(_MOST_PHRASES):
        if not (ahead := phrases.find_phrase(rest, noted, ahead=True)) or ahead.bare:
            return
        if ahead.end - ahead.start > _LONGEST:
            # "Moved from 1 May to 9 July" reads as a range, so its ends are read one by one.
            opening, _, ends = ahead.words.partition(" ")
            is_range = opening in ("from", "between", "de", "del", "desde", "entre")
            rest = f"{ends} {ahead.rest}" if is_range else ahead.rest
            continue
        if ahead.start.date() > noted.date() and _is_meant(ahead, rest, sentence, noted):
            yield ahead
        rest = ahead.rest


def _is_meant(ahead: phrases.Phrase, rest: str, sentence: str, noted: datetime) -> bool:
    """A phrase such as "on Monday" or "3 May" can also lie in the past, so the wording decides."""
    behind = phrases.find_phrase(rest, noted)
    if behind and behind.start == ahead.start:
        return True
    text = phrases.plain(sentence)
    if _PUT_OFF_TO.search(text.partition(ahead.words)[0]):
        return True
    if _PAST.search(_PLANNED.sub("", text)):
        return False
    if _PLANNED.search(text):
        return True
    # With no sign either way, a day of the year is the nearer one, and a weekday is no plan.
    if not behind or not ahead.point or ahead.start - behind.start <= _LONGEST:
        return False
    return ahead.start - noted < noted - behind.start
