"""Leaves out the later exchanges that are only faint guesses at a change.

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
_FROM_A_PRIVATE_CHAT = 0.7


def worth_a_place(
    memories: Memories,
    matches: Sequence[Match],
    earlier: Sequence[Memory],
    later: Mapping[int, list[Memory]],
) -> dict[int, list[Memory]]:
    """By the earlier one's key: the notes, and the exchanges that are likely or on the subject."""
    on_subject = {each.key for each in matches if each.odds > BESIDE_A_SURE_ONE}

    def needs_proof(memory: Memory) -> bool:
        return memory.target == TARGET and memory.key not in on_subject

    doubted = [each for each in earlier if any(map(needs_proof, later[each.key]))]
    finder, proven = memories.kernel.registry.service(CHANGES), set()
    for contest in finder.later_than(memories, doubted) if finder and doubted else []:
        least = _OFF_THE_SUBJECT if contest.later.project else _FROM_A_PRIVATE_CHAT
        if contest.likelihood >= least:
            proven.add((contest.earlier.key, contest.later.key))
    return {
        old.key: [e for e in later[old.key] if not needs_proof(e) or (old.key, e.key) in proven]
        for old in doubted
    }
