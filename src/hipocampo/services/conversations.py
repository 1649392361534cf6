"""Captured conversations, for plugins that bring them in or read them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from dataclasses import KW_ONLY, dataclass
from datetime import datetime
from typing import Protocol

from hipocampo import Memories, Memory, Operation, Service

TARGET = "conversations"
"""The target of exchanges. A memory's content is the prompt, and its `source` is the client."""
TYPE = "conversation"
"""The `memory_type` of every exchange."""
ANSWER = "answer"
"""The attachment that holds the final answer, if there was one."""


@dataclass(frozen=True)
class Exchange:
    """A user's prompt with its final answer, as a client gave them: neither masked nor capped."""

    client: str
    session: str
    prompt: str
    answer: str = ""
    _: KW_ONLY
    at: datetime | None = None
    """When the prompt was sent, if that is known."""
    message: str = ""
    """The client's id for the prompt, if it has one."""
    folder: str = ""
    """The working directory, from which the project is named. It may no longer exist."""
    remote: str = ""
    """The git remote, if the transcript records it."""
    project: str = ""
    """The project to use if there is no folder."""


class ConversationStore(Protocol):
    def allows(self, memories: Memories, session: str, folder: str) -> bool:
        """Whether anything may be kept now of this session, which runs in this folder."""

    def keep(
        self, memories: Memories, exchanges: Iterable[Exchange], operation: Operation | None = None
    ) -> Counter[str]:
        """Store each exchange once, and count the outcomes, such as "added" and "present"."""

    def latest(self, memories: Memories, project: str, count: int) -> list[Memory]:
        """The last exchanges of a project, latest first."""

    def spoken(self, text: str) -> str:
        """A prompt without private parts, a client's markup and Hipocampo's own injections."""


CONVERSATIONS = Service[ConversationStore]("conversations")

INJECTION_TAG = "hipocampo-memory"
"""What a hook adds to a session stands inside this tag, so that it is never captured."""
