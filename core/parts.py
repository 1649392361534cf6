"""The protocols that parts implement, and through which the kernel calls plugins."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal, Protocol

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    from hipocampo.core.db.sql import Sql
    from hipocampo.core.memory.memories import Memories
    from hipocampo.core.memory.model import Document, Draft, Memory, Operation
    from hipocampo.core.progress import Progress
    from hipocampo.core.search.state import Candidate, Search
    from hipocampo.core.tools import Reply

Purpose = Literal["query", "passage"]


class Phase(Protocol):
    def run(self, search: Search) -> None:
        """Add evidence to `search`. Raising `Unavailable` skips the phase, with a notice."""


class Scorer(Protocol):
    """Puts the evidence of a search on the scale from 0 to 100, where 40 is a good match."""

    def confidence(self, search: Search) -> float:
        """Estimate how likely it is that the best candidate so far answers the query."""

    def scores(self, search: Search, ranked: Sequence[Candidate]) -> Mapping[int, float]:
        """Score the final candidates, by key. `ranked` has the best first."""


class Embedder(Protocol):
    """Turns text into vectors.

    One that reads environment variables besides its options lists them, or patterns such as
    `*_PROXY`, in `variables`. A server answers a command only if both have the same values.
    """

    @property
    def model(self) -> str:
        """The name of the vector space. Vectors are compared only if their names are equal."""

    def load(self, progress: Progress) -> None:
        """Fetch and load what `embed` needs. Safe to call again, from any thread."""

    def embed(self, texts: Sequence[str], purpose: Purpose) -> NDArray[np.float32]:
        """One unit-length row for each text. Raises `Unavailable` or `TextRejected`."""


class Target(Protocol):
    """Stores the text of one kind of memory, in rows that cascade from `hipocampo.memories`.

    A target whose text nobody chose to save sets `captured = True`. Searches rank it behind notes.
    """

    def check(self, draft: Draft) -> Draft:
        """Fill in defaults, or raise `InvalidInput` for what this target cannot keep."""

    def new_id(self, key: int) -> str:
        """Return an id for a new memory. An id that is all digits must be `str(key)`."""

    def write(self, sql: Sql, memories: Sequence[Memory]) -> None:
        """Insert or replace these memories, whatever their status."""

    def read(self, sql: Sql, keys: Sequence[int]) -> Mapping[int, Mapping[str, str]]:
        """Return, for each key, the `Memory.texts` that were last written."""


class Enricher(Protocol):
    def enrich(self, draft: Draft, notices: list[str]) -> Draft:
        """Return the draft to store instead of this one. This runs before the transaction."""


class Indexer(Protocol):
    """Keeps derived data in step with the memories, in the transaction that changes them."""

    def update(self, sql: Sql, documents: Sequence[Document]) -> None:
        """Replace whatever the index holds for these memories."""

    def clear(self, sql: Sql) -> None:
        """Drop all that the index holds for the namespace, before a rebuild."""


class Task(Protocol):
    def run(self, memories: Memories, operation: Operation) -> Reply:
        """Do one step of maintenance, recording any change under `operation`."""


@dataclass(frozen=True)
class Finding:
    """One line of a health report."""

    name: str
    status: Literal["ok", "warning", "error"]
    detail: str
    remedy: str = ""
    repair: Callable[[], object] | None = None
    """A function that fixes the fault, if that is safe without a person watching."""


class Check(Protocol):
    def run(self, memories: Memories) -> Iterable[Finding]:
        """Inspect without changing. Report on the whole server only if `memories.operator`."""


class Job(Protocol):
    def run(self) -> float:
        """Do a little background work, and return the seconds until more is due."""


class DatabaseServer(Protocol):
    def ensure(self, progress: Progress) -> str:
        """Start the server if it is not running, and return its libpq connection string.

        This is called before the first connection and after every lost one, from any thread.
        """

    def release(self) -> None:
        """Note that this kernel no longer needs the server."""


@dataclass(frozen=True)
class McpPrompt:
    """A prompt that a user can pick in an MCP client."""

    description: str
    render: Callable[[Memories, Mapping[str, str]], str]
    """Makes the prompt's text from the arguments that the user gave."""
    arguments: Mapping[str, str] = field(default_factory=dict)
    """A description of each argument, by name. All are optional."""


@dataclass(frozen=True)
class McpResource:
    """A text that an MCP client can read by its URI."""

    uri: str
    """It may hold variables, as in `hipocampo://memories/{id}`."""
    description: str
    read: Callable[[Memories, Mapping[str, str]], str]
    """Makes the text from the values of the URI's variables."""
    mime_type: str = "text/plain"


class Transport(Protocol):
    def serve(self) -> None:
        """Answer clients until they leave or the process is told to stop."""
