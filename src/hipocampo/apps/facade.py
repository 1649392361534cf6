"""Remembering and recalling for any number of users, with one kernel."""

from __future__ import annotations

import atexit
import hashlib
import logging
import re
from collections.abc import Mapping
from types import EllipsisType
from typing import Any, Self
from uuid import UUID

from hipocampo import GOOD_MATCH, InvalidInput, Kernel, Memories, Receipt, fields
from hipocampo.apps.recollections import Recollections, recollect
from hipocampo.apps.threads import in_thread

User = str | int | UUID

_PLAIN_NAME = re.compile(r"[\w.@+-]+")

log = logging.getLogger(__name__)


class Hipocampo:
    """An application's memory. Make one, and share it between all threads and tasks.

    It takes a kernel, or the keywords from which to make its own. Each `user` has a namespace of
    their own, and a call that names none uses the configured namespace.
    """

    def __init__(self, kernel: Kernel | None = None, /, **settings: Any) -> None:
        if kernel and settings:
            raise InvalidInput("Give either a kernel or settings, since a kernel has its own.")
        self.kernel = kernel or Kernel(**settings)
        self._owns_kernel = kernel is None
        if self._owns_kernel:
            atexit.register(self.close)

    def remember(
        self,
        /,
        text: str,
        *,
        user: User | EllipsisType = ...,
        metadata: Mapping[str, Any] | None = None,
        **details: Any,
    ) -> Receipt:
        """Save a text. `details` are `supersedes` and the fields of `Draft`."""
        target = details.pop("target", self.kernel.settings.target)
        return self.of(user).save(target, text, metadata=metadata or {}, **details)

    def recall(
        self,
        /,
        query: str = "",
        *,
        user: User | EllipsisType = ...,
        metadata: Mapping[str, Any] | None = None,
        k: int = 5,
        min_score: float = GOOD_MATCH,
        **options: Any,
    ) -> Recollections:
        """The memories that bear on a query, if any. `options` are those of `SearchRequest`."""
        memories, wanted = self.of(user), metadata or {}
        result = memories.search(query, metadata=wanted, k=k, min_score=min_score, **options)
        for step in result.steps:
            if step.status in ("failed", "unavailable"):
                log.warning("A recall had to do without the %s phase: %s", step.phase, step.reason)
        return recollect(memories, result, wanted)

    def forget(self, memory_id: int | str, *, user: User | EllipsisType = ...) -> list[str]:
        """Erase one memory for good, with those that it superseded, and return notices."""
        return self.of(user).erase(memory_id, superseded=True)

    def erase_user(self, user: User) -> int:
        """Erase all that is stored of a user for good, and count their memories."""
        notices: list[str] = []
        count = self.kernel.memories(self._namespace_of(user)).erase_namespace(notices)
        for notice in notices:
            log.warning("%s", notice)
        return count

    def of(self, user: User | EllipsisType = ...) -> Memories:
        """Every other operation on a user's memories. Nothing is read or created for this."""
        return self.kernel.memories(None if user is ... else self._namespace_of(user))

    def close(self) -> None:
        """Close the kernel, unless it was given. The program's exit does this too."""
        if self._owns_kernel:
            atexit.unregister(self.close)
            self.kernel.close()

    aremember = in_thread(remember)
    arecall = in_thread(recall)
    aforget = in_thread(forget)
    aerase_user = in_thread(erase_user)
    aclose = in_thread(close)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.aclose()

    def _namespace_of(self, user: User) -> str:
        """Stores hold these names, so the recipe never changes."""
        # A missing id must not put several people's memories in one place.
        if isinstance(user, bool) or not isinstance(user, User) or not str(user).strip():
            raise InvalidInput(f"user: must be a name, a number or a UUID, not {user!r:.40}.")
        base, name = self.kernel.settings.namespace, str(user)
        if not _PLAIN_NAME.fullmatch(name) or len(base) + len(name) >= fields.MAX_NAMESPACE:
            name = ":" + hashlib.sha256(name.encode(errors="surrogatepass")).hexdigest()[:32]
        return f"{base}/{name}"
