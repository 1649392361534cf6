"""Prompts with which the user's own agent turns conversations into notes."""

from __future__ import annotations

from hipocampo import McpPrompt, Offer, hookimpl
from hipocampo.plugins.automatic.consolidation import conflicts, handover, review

_PROMPTS = {
    "review_conversations": McpPrompt(
        "Turn the next unreviewed conversations into notes that name their sources.",
        review.render,
        {"project": "Only this project's conversations"},
    ),
    "settle_conflicts": McpPrompt(
        "Decide which of two memories that may contradict each other still holds.",
        conflicts.render,
        {"project": "Only this project's memories"},
    ),
    "hand_over": McpPrompt(
        "Write down where the work stands, for the next session's briefing.",
        handover.render,
        {"project": "The project; by default, the one that the agent is working in"},
    ),
}


def _offer(name: str) -> Offer[McpPrompt]:
    return Offer(name, lambda kernel, options: _PROMPTS[name])


@hookimpl
def hipocampo_prompts() -> list[Offer[McpPrompt]]:
    return [_offer(name) for name in _PROMPTS]
