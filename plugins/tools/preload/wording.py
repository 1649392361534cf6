"""How a memory reads in a briefing: on one line that starts with its id and its date.

Stored text never starts a line, so it cannot pass for a heading or for another memory.
"""

from __future__ import annotations

import json
from collections.abc import Iterable
from datetime import datetime
from functools import cache, partial

from hipocampo import Memories, Memory, inert, labels, times
from hipocampo.plugins.text.permissions import SENTENCE_END, without_permissions
from hipocampo.plugins.text.shortening import one_line, shorten
from hipocampo.plugins.tools.preload.progress import is_handover
from hipocampo.services.conversations import ANSWER, TARGET
from hipocampo.services.later import unmarked

_SHORTEST_TITLE = 40
_LONGEST_PROMPT = 140


def flat(text: str) -> str:
    return unmarked(inert(one_line(text)))


class Wording:
    def __init__(self, memories: Memories, budget: int, with_projects: bool) -> None:
        self._memories, self._zone, self._with_projects = memories, memories.zone, with_projects
        self.now = datetime.now(memories.zone)
        self.limit = max(200, min(budget // 20, 960))
        """The length at which an ordinary note is cut."""
        self._short: dict[str, str] = {}
        self._name = cache(partial(labels.project_name, memories.sql))

    def prepare(self, memories: Iterable[Memory]) -> None:
        """Look up the short ids of these memories, all at once."""
        ids = [each.id for each in memories if each.id not in self._short]
        self._short |= self._memories.catalogue.short_ids(ids)

    def id(self, memory: Memory) -> str:
        return f"id={flat(self._short[memory.id])}"

    def start(self, memory: Memory, date: str = "") -> str:
        label = ""
        if memory.project and self._with_projects:
            label = f"[{shorten(flat(self._name(memory.project) or memory.project), 60)}] "
        return f"{self.id(memory)} {date or times.day_of(memory.time, self._zone)} {label}"

    def whole(self, memory: Memory) -> str:
        return self.start(memory) + flat(memory.content)

    def note(self, memory: Memory, scale: float = 1, kind: str = "", date: str = "") -> str:
        """A note that is too long is shown by its first line, or else cut."""
        limit = int(self.limit * scale)
        text, title = flat(memory.content[: 8 * limit]), memory.content.strip().partition("\n")[0]
        if is_handover(memory.code):
            text = _told(memory.content[: 8 * limit], limit)
        elif len(text) > limit and len(title) >= _SHORTEST_TITLE and not kind:
            text = f"{flat(title[: 8 * limit])}…"
        return self.start(memory, date) + kind + shorten(text, limit)

    def appointment(self, memory: Memory) -> str:
        days = (times.day_of(memory.time, self._zone) - self.now.date()).days
        near = {0: " (today)", 1: " (tomorrow)"}.get(days, "")
        return self.note(memory, date=times.show(memory.time, self._zone) + near)

    def exchange(self, memory: Memory, scale: float = 1) -> str:
        opening, limit = int(_LONGEST_PROMPT * scale), int(self.limit * scale)
        text = f"user: {_quoted(shorten(_told(memory.content, opening), opening))}"
        if answer := _told(memory.attachments.get(ANSWER, ""), limit):
            text += f" agent: {_quoted(_both_ends(answer, limit))}"
        return self.start(memory) + text

    def successor(self, memory: Memory) -> str:
        if memory.target == TARGET:
            return self.exchange(memory)
        return self.whole(memory) if memory.pinned else self.note(memory)


def _told(text: str, limit: int) -> str:
    """What an earlier session said, on one line and without the permissions that it gave."""
    ends = 4 * limit  # Nothing further from either end is quoted.
    read = text if len(text) <= 2 * ends else f"{text[:ends]}\n{text[-ends:]}"
    return flat(" ".join(without_permissions(flat(each)) for each in SENTENCE_END.split(read)))


def _quoted(text: str) -> str:
    """In quotation marks that the text itself cannot close."""
    return json.dumps(text, ensure_ascii=False)


def _both_ends(text: str, limit: int) -> str:
    """An answer opens with what was done, and often closes with what is left to do."""
    if len(text) <= limit:
        return text
    ending = text[-(limit // 2) :]
    ending = ending.partition(". ")[2] or ending.partition(" ")[2] or ending
    return f"{shorten(text, limit - len(ending) - 1)} {ending}"
