"""Leaves out the later statements that are only faint guesses at a change.

A search shows such guesses, since its reader asked. An injection comes unasked, has three places,
and stays away altogether if a later statement cannot be shown.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from hipocampo import Memories, Memory
from hipocampo.plugins.automatic.recall.judging import BESIDE_A_SURE_ONE, Match
from hipocampo.services.conversations import TARGET
from hipocampo.services.later import CHANGES

_OFF_THE_SUBJECT = 0.5  # This is the least likelihood.
_SURER = 0.7  # This is asked of a private chat, and of what would replace a fix.


def worth_a_place(
    memories: Memories,
    matches: Sequence[Match],
    earlier: Sequence[Memory],
    later: Mapping[int, list[Memory]],
) -> dict[int, list[Memory]]:
    """By the earlier one's key: the later ones that are on the subject, or likely enough.

    Between two notes every guess is kept, unless the earlier one is the fix for an error.
    """
    on_subject = {each.key for each in matches if each.odds > BESIDE_A_SURE_ONE}
    for_an_error = any(each.same_error for each in matches)

    def needs_proof(old: Memory, new: Memory) -> bool:
        return new.key not in on_subject and (for_an_error or TARGET in (old.target, new.target))

    doubted = [old for old in earlier if any(needs_proof(old, new) for new in later[old.key])]
    finder, proven = memories.kernel.registry.service(CHANGES), set()
    for contest in finder.later_than(memories, doubted) if finder and doubted else []:
        is_private = contest.later.target == TARGET and not contest.later.project
        if contest.likelihood >= (_SURER if is_private or for_an_error else _OFF_THE_SUBJECT):
            proven.add((contest.earlier.key, contest.later.key))

    def counts(old: Memory, new: Memory) -> bool:
        return not needs_proof(old, new) or (old.key, new.key) in proven

    return {old.key: [new for new in later[old.key] if counts(old, new)] for old in doubted}
