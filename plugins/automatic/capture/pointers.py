"""The files that hooks leave, one for each event that no server has finished with."""

from __future__ import annotations

import json
import time
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from hipocampo import Registry
from hipocampo.plugins.automatic.capture import hook
from hipocampo.plugins.automatic.capture.stores import Store
from hipocampo.services.clients import CLIENTS, Event, Hooks, text_of

BOOKMARKS = "bookmarks"
_KEPT_SECONDS = 30 * 24 * 3600  # Most clients delete a transcript after as long.


@dataclass(frozen=True)
class Pointer:
    path: Path
    record: dict[str, Any]
    hooks: Hooks
    event: Event | None
    """The event without its text."""

    @property
    def client(self) -> str:
        return str(self.record["client"])

    @property
    def session(self) -> str:
        return str(self.record["session"])

    @property
    def moment(self) -> str:
        return self.event.moment if self.event else ""

    @property
    def at(self) -> datetime:
        return datetime.fromtimestamp(self.record["at"], UTC)

    @property
    def transcript(self) -> str:
        return text_of(self.record, "payload", self.hooks.transcript_field)

    @property
    def size(self) -> int:
        """The length that the transcript had then, in bytes."""
        return int(self.record["size"])

    def remove(self) -> bool:
        """Remove the file, and tell whether it was there. Of two servers, only one is told so."""
        try:
            self.path.unlink()
        except OSError:
            return False
        return True

    def restore(self) -> None:
        with suppress(OSError):
            self.path.touch(mode=0o600)
            self.path.write_text(json.dumps(self.record))


class Pointers:
    def __init__(self, store: Store, registry: Registry) -> None:
        self._store, self._registry = store, registry
        self._folder = store.folder / hook.POINTERS
        self._known: dict[str, Pointer | None] = {}

    def hooks_for(self, hello: dict[str, Any]) -> Hooks | None:
        """The client's hooks, if it is known here and its entry means this store."""
        known = hello["client"] in self._registry.offers(CLIENTS)
        if known and self._store.is_meant_by(hello["store"]):
            return self._registry.get(CLIENTS, hello["client"]).hooks
        return None

    def make(self, name: str, record: dict[str, Any]) -> Pointer | None:
        if not (hooks := self.hooks_for(record)):
            return None
        path, event = self._folder / Path(name).name, hooks.translate(record["payload"])
        pointer = Pointer(path, record, hooks, event)
        pointer.at, pointer.size, pointer.session  # noqa: B018 - A damaged file fails here.
        return pointer

    def all(self) -> list[Pointer]:
        """This store's pointers, oldest first. Each file is read only once."""
        self._known = found = self._read("*")
        return _in_order(found)

    def of_session(self, client: str, session: str) -> list[Pointer]:
        found = _in_order(self._read(f"{hook.session_key(session)}-*"))
        return [each for each in found if (each.client, each.session) == (client, session)]

    def bookmark(self, transcript: str) -> int:
        """The offset in a transcript before which everything has been dealt with."""
        with suppress(OSError, ValueError):
            offset = int(self._store.file(BOOKMARKS, transcript).read_text())
            # A pointer promises something new, so a file that has not grown was written anew.
            return offset if offset < Path(transcript).stat().st_size else 0
        return 0

    def move_bookmark(self, pointer: Pointer) -> None:
        if pointer.size:
            self._store.write(BOOKMARKS, pointer.transcript, str(pointer.size))

    def expire(self) -> None:
        """Remove old files of any store, such as those for which no server will ever run."""
        for path in [*self._folder.glob("*"), *(self._store.folder / BOOKMARKS).glob("*")]:
            with suppress(OSError):
                if path.stat().st_mtime < time.time() - _KEPT_SECONDS:
                    path.unlink()

    def _read(self, pattern: str) -> dict[str, Pointer | None]:
        known, found = self._known, {}
        for path in self._folder.glob(pattern):
            if path.name in known:
                found[path.name] = known[path.name]
                continue
            # The file may be gone, or still being written, or damaged by a crash.
            with suppress(OSError, ValueError, LookupError, TypeError, AttributeError):
                found[path.name] = self.make(path.name, json.loads(path.read_bytes()))
        return found


def _in_order(found: dict[str, Pointer | None]) -> list[Pointer]:
    return sorted(filter(None, found.values()), key=lambda each: each.at)
