"""Finds the memories that a briefing has quoted in full, so that recall does not repeat them."""

from __future__ import annotations

import re
from contextlib import suppress

from hipocampo import HipocampoError, Memories, Reply

_QUOTATION = re.compile(r"^[^=\n]*?\bid=(\S+) (.*)", re.MULTILINE)
_WORD = re.compile(r"\w+")


def quoted_in_full(memories: Memories, briefing: Reply) -> list[int]:
    """The keys of the memories whose every text stands on the line that has their id."""
    ids = [str(id) for section in briefing.data.get("ids", {}).values() for id in section]
    listed = memories.catalogue.where("id = ANY(%(ids)s)", ids=ids)
    names = memories.catalogue.short_ids(each.id for each in listed)
    named = {names[each.id]: each for each in listed}
    keys = []
    for name, line in _QUOTATION.findall(briefing.text):
        with suppress(HipocampoError):
            # A later statement stands under another memory's line, and is not among the ids.
            memory = named.get(name) or memories.get(name)
            quoted = _words(line)
            if all(_words(text) in quoted for text in memory.texts.values()):
                keys.append(memory.key)
    return keys


def _words(text: str) -> str:
    """Only the words are compared, because a briefing changes spaces and quotation marks."""
    return f" {' '.join(_WORD.findall(text))} "
