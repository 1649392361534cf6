"""Favours what the user said over what the agent answered."""

from __future__ import annotations

from hipocampo import Search
from hipocampo.services.conversations import ANSWER

# An answer repeats its prompt's words at length, and many of its passages match by chance.
_ANSWER_COST = 0.4


def favour_prompts(search: Search) -> None:
    """Take some evidence from each passage of an answer that was found."""
    answers = search.sql.prepared.all(
        """SELECT key, id FROM hipocampo.passages
           WHERE namespace = %(namespace)s AND id = ANY(%(ids)s::bigint[])
             AND field = %(answer)s""",
        ids=[passage for each in search.candidates.values() for passage in each.passages],
        answer=ANSWER,
    )
    search.add_passages((key, passage, -_ANSWER_COST) for key, passage in answers)
