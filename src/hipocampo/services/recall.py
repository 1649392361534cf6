"""What to add to an agent's context unasked, for plugins that answer a client's hooks."""

from __future__ import annotations

from typing import NamedTuple, Protocol

from hipocampo import Memories, Service


class Occasion(NamedTuple):
    """The session in which something is recalled."""

    client: str
    session: str
    folder: str
    project: str
    deadline: float
    """The `time.monotonic()` after which the hook has given up, and nothing counts as shown."""
    other_folders: tuple[str, ...] = ()


class Recaller(Protocol):
    def on_prompt(self, memories: Memories, occasion: Occasion, prompt: str) -> str:
        """The text to inject for a prompt, or an empty string."""

    def on_failure(self, memories: Memories, occasion: Occasion, command: str, error: str) -> str:
        """The text to inject for a command that failed, or an empty string."""

    def forget_shown(self, memories: Memories, occasion: Occasion) -> None:
        """Note that the session's context was compacted or cleared, so recalls may repeat."""


RECALL = Service[Recaller]("recall")
