"""Answers a hook with quotations, or with nothing."""

from __future__ import annotations

from collections import defaultdict

from hipocampo import Memories, times
from hipocampo.plugins.text.shortening import shorten
from hipocampo.services.conversations import INJECTION_TAG, TARGET
from hipocampo.services.recall import Occasion


class QuietRecaller:
    def __init__(self) -> None:
        self._shown: dict[tuple[str, str], set[int]] = defaultdict(set)

    def on_prompt(self, memories: Memories, occasion: Occasion, prompt: str) -> str:
        shown, lines = self._shown[memories.namespace, occasion.session], []
        for hit in memories.search(prompt[:2000], k=3, project=occasion.project, probe=True).hits:
            private = hit.target == TARGET and not hit.project
            known = hit.key in shown or hit.pinned or hit.session_id == occasion.session
            if hit.score >= 70 and not private and not known:
                shown.add(hit.key)
                text = shorten(hit.content, 400).replace("<", "‹")
                lines.append(f"{times.day_of(hit.time, memories.zone)} id={hit.id}: {text}")
        return "\n".join([f"<{INJECTION_TAG}>", *lines, f"</{INJECTION_TAG}>"]) if lines else ""

    def on_failure(self, memories: Memories, occasion: Occasion, command: str, error: str) -> str:
        return self.on_prompt(memories, occasion, error)

    def forget_shown(self, memories: Memories, occasion: Occasion) -> None:
        self._shown.pop((memories.namespace, occasion.session), None)
