"""Tells what a note or a prompt says about the progress of the work."""

from __future__ import annotations

import re
from datetime import UTC, datetime
from functools import lru_cache

from hipocampo import Memory, labels, times
from hipocampo.plugins.text.salience import Salience, salience
from hipocampo.plugins.text.terms import fold, words

HANDOVER = "handover"
_DONE = re.compile(
    r"\W*(?:(?:we|i|today)\W+)*(?:\w+[^e]ed|was|did|had|went|wrote|made|built|found|sent|ran|met)\b"
    r"|\W*(?:hoy\W+)?(?:he|hemos|hice|hicimos|fui|fuimos|\w{3,}(?:ad|id)[oa]s?)\b"
)
_ACKNOWLEDGING = re.compile(
    r"""ok|okay|k|yes|yeah|yep|no|sure|right|fine|good|great|nice|cool|perfect|lgtm|thanks?|thx|you
    |a|lot|very|much|cheers|please|hi|hello|bye|go|on|ahead|continue|looks|sounds|si|vale|dale|bien
    |muy|bueno|genial|perfecto|listo|muchas|gracias|por|favor|hola|adios|adelante|sigue|continua""",
    re.VERBOSE,
)


def is_acknowledgement(prompt: str) -> bool:
    """True for "ok, thanks", which says nothing of the work. A short request is not one."""
    return all(map(_ACKNOWLEDGING.fullmatch, words(prompt[:200])))


@lru_cache(maxsize=1024)  # A briefing asks this of a thousand notes, which share a few codes.
def is_handover(code: str) -> bool:
    return bool(code) and labels.key(code) == HANDOVER


def is_done(memory: Memory, now: datetime) -> bool:
    """Whether a note was saved today, is dated today, and reads as a report."""
    today = now.date()
    if memory.time != times.stored(today, UTC):
        return False
    if times.day_of(memory.saved_at, now.tzinfo or UTC) < today:
        return False
    worded = salience(memory.content, memory.memory_type) != Salience.PLAIN
    return worded or is_handover(memory.code) or bool(_DONE.match(fold(memory.content[:80])))
