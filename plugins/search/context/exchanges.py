"""Favours what the user said over what the agent answered."""

from __future__ import annotations

from hipocampo import Search
from hipocampo.services.conversations import ANSWER

# An answer repeats its prompt's words at length, and many of its passages match by chance.
_ANSWER_COST = 0.4
_FIELDS = f"""SELECT id, key, field = '{ANSWER}' AS is_answer FROM hipocampo.passages
              WHERE namespace = %(namespace)s AND id = ANY(%(ids)s::bigint[])"""


def favour_prompts(search: Search) -> None:
    """Take some evidence from each passage of an answer that was found."""
    found = [passage for each in search.candidates.values() for passage in each.passages]
    rows = search.look_up(_FIELDS, found).values()
    search.add_passages((row.key, row.id, -_ANSWER_COST) for row in rows if row.is_answer)
