"""Decides whether an arrival is an exchange that is already known. All have the same prompt.

No single field settles it. Hooks use our clock and ids of their own, forks change the session and
sometimes the times, and some transcripts have neither ids nor times. So an arrival is compared
with the earlier sightings of an exchange: strictly with those from the same witness, loosely with
others from its session, and warily with those from other sessions.
"""

from __future__ import annotations

import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from enum import IntEnum

from hipocampo import Draft, Memory, labels
from hipocampo.plugins.targets.conversations.sightings import Sighting, digest
from hipocampo.services.conversations import ANSWER

_HOOK_DELAY = 10.0  # The most seconds between a client's record of a prompt and its hook.
_SAME_MOMENT = 2.0  # seconds
_UNIQUE_ID = 16  # A message id of this length is unique beyond its session.
_SHARED_WORDS = 0.7


class Match(IntEnum):
    NONE = 0
    WEAK = 1
    """Nothing speaks against it."""
    LIKELY = 2
    SURE = 3


@dataclass
class Arrival:
    draft: Draft
    seen: Sighting

    @property
    def answer(self) -> str:
        return self.draft.attachments.get(ANSWER, "")


@dataclass
class Known:
    """An exchange that is stored, or that the current batch is about to store."""

    draft: Draft
    """Its state with the current batch's changes. For a stored exchange this is a `Memory`."""
    sightings: list[Sighting]
    memory: Memory | None = None
    fresh: list[Sighting] = field(default_factory=list)
    """The sightings that the current batch has added."""

    @property
    def status(self) -> str:
        return self.draft.status if isinstance(self.draft, Memory) else "live"

    @property
    def answer(self) -> str:
        return self.draft.attachments.get(ANSWER, "")


def best(arrival: Arrival, candidates: Iterable[Known]) -> tuple[Match, Known | None]:
    """The exchange that fits best, and among equals the nearest in time."""
    fitting = [(match, each) for each in candidates if (match := compare(arrival, each))]
    return max(
        fitting,
        key=lambda pair: (pair[0], -_gap(arrival.seen, pair[1].sightings)),
        default=(Match.NONE, None),
    )


def compare(arrival: Arrival, known: Known) -> Match:
    seen = arrival.seen
    if own := [each for each in known.sightings if each.witness == seen.witness]:
        match = _from_same_witness(seen, own)
    elif any(each.session == seen.session for each in known.sightings):
        match = _from_same_session(arrival, known)
    else:
        match = _from_another_session(arrival, known)
    return Match.NONE if match and _ended_otherwise_elsewhere(arrival, known) else match


def has_better_answer(arrival: Arrival, known: Known) -> bool:
    """Whether the arrival's answer should replace the stored one."""
    seen, new, old = arrival.seen, _words(arrival.answer), _words(known.answer)
    if not seen.answer or seen.answer == digest(known.answer):
        return False
    if not known.answer:  # If one was seen before, the user has removed it.
        return not any(each.answer for each in known.sightings)
    sources = [each for each in known.sightings if each.answer == digest(known.answer)]
    if not sources or _holds(old, new):  # The user wrote the stored one, or it says more.
        return False
    if _holds(new, old):
        return True
    if any(each.final and not each.live for each in sources):  # The transcript has settled it.
        return False
    if seen.live:  # A later answer of a turn is more final than an earlier one.
        return all(each.answer != seen.answer for each in known.sightings)
    if seen.final:
        return True
    return len(new) > len(old) and not any(each.final for each in sources)


def _from_same_witness(seen: Sighting, own: Sequence[Sighting]) -> Match:
    same_answer = any(each.answer == seen.answer for each in own)
    same_time = _gap(seen, own) == 0
    if seen.message and (ids := {each.message for each in own} - {""}):
        if seen.message not in ids:
            return Match.SURE if same_time and same_answer and seen.answer else Match.NONE
        # Some clients number their messages anew when a session is resumed.
        is_reused = not seen.live and _is_apart(seen, own) and not same_answer
        return Match.NONE if is_reused else Match.SURE
    if seen.live:
        if same_time or (same_answer and seen.answer):
            return Match.SURE
        if not any(each.answer for each in own):
            return Match.LIKELY
        # A repeated prompt becomes an exchange of its own once its answer proves it to be one.
        return Match.NONE if seen.answer else Match.WEAK
    if _is_apart(seen, own):
        return Match.NONE
    same_place = any(each.repeat == seen.repeat for each in own)
    if same_answer and (seen.answer or same_place):
        return Match.SURE
    has_ended = seen.final and any(each.final for each in own)
    return Match.LIKELY if same_place and not has_ended else Match.NONE


def _from_same_session(arrival: Arrival, known: Known) -> Match:
    seen, others = arrival.seen, known.sightings
    if _has_id(seen, others) or (seen.answer and _has_answer(seen, others)):
        return Match.SURE
    if _gap(seen, others) <= _SAME_MOMENT or _alike(arrival.answer, known.answer):
        return Match.LIKELY
    if seen.final and any(each.final for each in others):
        # Both turns are over and ended differently, so only the time can still tie them.
        return Match.WEAK if _gap(seen, others) <= _HOOK_DELAY else Match.NONE
    if seen.live and seen.answer and known.answer and _gap(seen, others) > _HOOK_DELAY:
        return Match.NONE  # The words were said again after the transcript was read.
    return Match.WEAK


def _from_another_session(arrival: Arrival, known: Known) -> Match:
    seen, others = arrival.seen, known.sightings
    if _has_unique_id(seen, others):
        return Match.SURE
    if labels.key(arrival.draft.project or "") != labels.key(known.draft.project or ""):
        return Match.NONE
    peers = [each for each in others if each.live == seen.live]
    if seen.live and peers:  # One client may run another's hooks as well as its own.
        is_echo = _gap(seen, [each for each in peers if each.client != seen.client]) <= _SAME_MOMENT
        return Match.LIKELY if is_echo else Match.NONE
    if peers and all(each.client != seen.client for each in others):
        return Match.NONE  # No client copies another's transcript.
    has_other_id = bool(seen.message and any(each.message for each in peers))
    has_other_id = has_other_id and not _has_id(seen, others)
    if _has_answer(seen, others) if seen.answer else (peers and not known.answer):
        return Match.NONE if has_other_id and _is_apart(seen, peers) else Match.LIKELY
    fits = not (seen.answer and known.answer) or _alike(arrival.answer, known.answer)
    # Either side may have been read before its turn was over.
    fits = fits or (_has_id(seen, others) and not (seen.final and any(o.final for o in others)))
    is_near = _gap(seen, peers) == 0 if peers else _gap(seen, others) <= _HOOK_DELAY
    return Match.WEAK if is_near and not has_other_id and fits else Match.NONE


def _ended_otherwise_elsewhere(arrival: Arrival, known: Known) -> bool:
    """Whether it had a different answer in another session, which makes it another exchange."""
    seen = arrival.seen
    others = [each for each in known.sightings if each.session != seen.session]
    if not (seen.answer and others) or _has_id(seen, others) or _has_answer(seen, others):
        return False
    if _gap(seen, others) <= _HOOK_DELAY:  # It may be a copy, of which one side is unfinished.
        others = [each for each in others if each.final and seen.final]
    has_ended = any(each.answer or each.final for each in others)
    return has_ended and not _alike(arrival.answer, known.answer)


def _has_id(seen: Sighting, others: Iterable[Sighting]) -> bool:
    return bool(seen.message) and any(each.message == seen.message for each in others)


def _has_unique_id(seen: Sighting, others: Iterable[Sighting]) -> bool:
    return len(seen.message) >= _UNIQUE_ID and _has_id(seen, others)


def _has_answer(seen: Sighting, others: Iterable[Sighting]) -> bool:
    return any(each.answer == seen.answer for each in others)


def _gap(seen: Sighting, others: Iterable[Sighting]) -> float:
    """The seconds to the nearest of the others, or infinity if times are lacking."""
    gaps = [abs((seen.at - each.at).total_seconds()) for each in others if seen.at and each.at]
    return min(gaps, default=math.inf)


def _is_apart(seen: Sighting, others: Iterable[Sighting]) -> bool:
    return 0 < _gap(seen, others) < math.inf


def _words(text: str) -> str:
    return " ".join(re.findall(r"\w+", text.casefold()))


def _holds(words: str, part: str) -> bool:
    return f" {part} " in f" {words} "


def _alike(one: str, other: str) -> bool:
    """Whether two answers could be one answer, as two witnesses report it."""
    first, second = _words(one), _words(other)
    if not first or not second:
        return False
    if _holds(first, second) or _holds(second, first):
        return True
    ours, theirs = set(first.split()), set(second.split())
    return len(ours & theirs) >= _SHARED_WORDS * len(ours | theirs)
