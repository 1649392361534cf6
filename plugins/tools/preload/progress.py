"""Tells the notes that report on work from those that announce something."""

from __future__ import annotations

import re
from datetime import UTC, datetime

from hipocampo import Memory, labels, times
from hipocampo.plugins.text.salience import Salience, salience
from hipocampo.plugins.text.terms import fold

HANDOVER = "handover"
_DONE = re.compile(
    r"\W*(?:(?:we|i|today)\W+)*(?:\w+[^e]ed|was|did|had|went|wrote|made|built|found|sent|ran|met)\b"
    r"|\W*(?:hoy\W+)?(?:he|hemos|hice|hicimos|fui|fuimos|\w{3,}(?:ad|id)[oa]s?)\b"
)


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
