"""Takes a list apart, since each of its items is a statement of its own."""

from __future__ import annotations

import re
from functools import lru_cache

from hipocampo.plugins.text.topics import Topics, topics

_ITEM = re.compile(r"^[ \t]*(?:[-*+•]|\d{1,2}[.)])[ \t]+(?:\[.\] )?(\S+ .{3,200})$", re.MULTILINE)
_MOST_ITEMS = 30


def items(text: str) -> list[str]:
    """The short items of a bulleted or numbered list. Any other text has none."""
    found = _ITEM.findall(text) if "\n" in text else []
    return [each.strip() for each in found[:_MOST_ITEMS]] if len(found) > 1 else []


@lru_cache(maxsize=4096)
def topics_in(text: str, captured: bool) -> Topics:
    """An agent's answers are full of lists that state nothing, so those are left whole."""
    if captured or not (parts := [topics(each) for each in items(text)]):
        return topics(text)
    return Topics(*(frozenset().union(*each) for each in zip(*parts, strict=True)))
