"""Captured conversations, for plugins that bring them in or read them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import KW_ONLY, dataclass
from datetime import datetime
from typing import Protocol

from hipocampo import Catalogue, Memories, Memory, Operation, Service, Sql, Writer

TARGET = "conversations"
"""The target of exchanges. A memory's content is the prompt, and its `source` is the client."""
TYPE = "conversation"
"""The `memory_type` of every exchange."""
ANSWER = "answer"
"""The attachment that holds the final answer, if there was one."""
LONGEST = 10_000
"""The most characters that are kept of a prompt, and of an answer."""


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
    other_folders: tuple[str, ...] = ()
    """The rest of a workspace that has several. Excluding any of them keeps the exchange out."""
    remote: str = ""
    """The git remote, if the transcript records it."""
    project: str = ""
    """The project to use if there is no folder."""
    title: str = ""
    """The conversation's title, if the client gives it one."""
    live: bool = False
    """True if a hook reports it as it happens, and False if it was read from a transcript.

    A hook that reports several answers to one prompt gives them the same `at` or `message`.
    """
    before: datetime | None = None
    """If `at` is unknown, a time by which it had been said, such as the file's last change."""
    after: datetime | None = None
    """If `at` is unknown, a time at which it was yet to be said, such as the session's start."""
    answered_at: datetime | None = None
    """When the answer was given, if that is known. An answer given in a pause is left out."""
    answer_folder: str = ""
    """The working directory when the answer was given. The agent may have left `folder`."""


class ConversationStore(Protocol):
    def allows(self, memories: Memories, session: str, folder: str) -> bool:
        """Whether anything may be kept now of this session, which runs in this folder."""

    def keep(
        self, memories: Memories, exchanges: Iterable[Exchange], operation: Operation | None = None
    ) -> Counter[str]:
        """Store each exchange once, and count the outcomes. Nothing is embedded meanwhile.

        Give a transcript's exchanges in order and from its start. Without an `operation`, each
        session has one of its own. The outcomes are the keys of `OUTCOMES`.
        An operation of the kind "import" adds again what only the undo of an import removed.
        """

    def rehearse(self, memories: Memories, exchanges: Iterable[Exchange]) -> Counter[str]:
        """Count what `keep` would do for an import, and write nothing."""

    def latest(self, memories: Memories, project: str, count: int) -> list[Memory]:
        """The last exchanges of a project, latest first."""

    def spoken(self, text: str) -> str:
        """A prompt without private parts, a client's markup and Hipocampo's own injections."""

    def masked(self, memories: Memories, text: str) -> str:
        """A text of any length with its secrets masked. Call this before cutting it."""

    def unreviewed(self, memories: Memories, project: str | None, count: int) -> list[Memory]:
        """The oldest exchanges that no agent has reviewed, of one project or of all."""

    def count_unreviewed(self, memories: Memories, project: str | None) -> int:
        """How many exchanges `unreviewed` could list."""

    def mark_reviewed(
        self, memories: Memories, ids: Iterable[str], operation: Operation | None = None
    ) -> int:
        """Note that these exchanges were reviewed, and count the new marks. Undo removes them.

        Unknown ids are passed over. An exchange whose answer changes is unreviewed again.
        """

    def recognise(
        self, sql: Sql, catalogue: Catalogue, exported: Sequence[Memory]
    ) -> dict[str, Memory | None]:
        """For an import of exported memories: those of the exchanges that must not be added.

        Each id maps to the stored memory that holds the same exchange, or to None if the exchange
        was erased, or if a pause, an excluded folder or the retention keeps it out.
        """

    def keys_of_session(self, sql: Sql, session: str) -> list[int]:
        """The keys of a session's exchanges, including those that it shares with a fork."""

    def forget(self, writer: Writer, session: str | None, project: str | None) -> None:
        """Note that a session or a project is being erased.

        The session is never captured again, nor is anything that was said in the project so far.
        """


CONVERSATIONS = Service[ConversationStore]("conversations")

OUTCOMES = {
    "added": "added",
    "completed": "completed with their answer",
    "present": "already stored",
    "skipped": "not said by the user, or private",
    "paused": "left out because of a pause",
    "excluded": "in an excluded folder",
    "expired": "older than the retention",
    "erased": "erased, deleted or undone earlier",
    "refused": "refused by a plugin",
}
"""What can become of an exchange, with words that may follow a count in a report."""

INJECTION_TAG = "hipocampo-memory"
"""What a hook adds to a session stands inside this tag, so that it is never captured."""
