"""Stores what hooks have reported, and reads from transcripts what no server was there to hear."""

from __future__ import annotations

import logging
import threading
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from itertools import chain, pairwise
from pathlib import Path

from hipocampo import DatabaseError, HipocampoError, Kernel, Unavailable
from hipocampo.plugins.automatic.capture.pointers import Pointer, Pointers
from hipocampo.plugins.automatic.capture.stores import Store
from hipocampo.services.conversations import CONVERSATIONS, Exchange
from hipocampo.services.transcripts import TRANSCRIPTS

CAPTURED = "captured"
SETTLING = timedelta(seconds=2)
"""A pointer is left for this long to the server that its hook reached. Transcripts also lag."""
_RETRY = timedelta(minutes=10)
_MOST_WAITING = 200

log = logging.getLogger(__name__)


class Keeper:
    """A pointer is removed only after its exchange is stored, so a kill loses nothing."""

    def __init__(self, kernel: Kernel, store: Store, pointers: Pointers) -> None:
        self._kernel, self._memories = kernel, kernel.memories()
        self._store, self._pointers = store, pointers
        self._waiting: deque[tuple[Pointer, Exchange, threading.Event | None]] = deque()
        self._changed = threading.Condition()
        self._not_before: dict[Path, datetime] = {}

    def keep(
        self, pointer: Pointer, exchange: Exchange, after: threading.Event | None = None
    ) -> None:
        """Have an exchange stored in its turn, and not before `after` is set.

        A missing prompt is sought in the transcript.
        """
        if exchange.answer and pointer.event:
            exchange = replace(exchange, answered_at=pointer.at, answer_folder=pointer.event.folder)
        with self._changed:
            if len(self._waiting) < _MOST_WAITING:  # Catch-up brings the others.
                self._waiting.append((pointer, exchange, after))
                if len(self._waiting) == 1:
                    threading.Thread(target=self._work, daemon=True).start()

    def wait(self, seconds: float) -> bool:
        """Wait until every exchange is stored, and tell whether they are."""
        with self._changed:
            return self._changed.wait_for(lambda: not self._waiting, max(seconds, 0))

    def catch_up(self) -> None:
        """Read the transcripts of the sessions that have pointers left."""
        with self._changed:
            busy = {(each.client, each.session) for each, *_ in self._waiting}
        now, sessions = datetime.now(UTC), defaultdict(list)
        for pointer in self._pointers.all():
            young = abs(now - pointer.at) < SETTLING
            if pointer.moment in ("prompt", "answer", "end"):
                sessions[pointer.client, pointer.session].append(pointer)
                if young or now < self._not_before.get(pointer.path, now):
                    busy.add((pointer.client, pointer.session))
            elif pointer.moment not in ("start", "reset") and not young:
                pointer.remove()
        for session, pointers in reversed(sessions.items()):  # The latest matter most.
            if session in busy or self._kernel.jobs.stopping.is_set():
                continue
            if self._paused(pointers[0], now):
                return  # What was said before a pause is stored after it.
            try:
                self._read_session(pointers)
            except (Unavailable, DatabaseError):
                raise
            except Exception as error:  # One bad transcript must not hold up the others.
                self._not_before[pointers[-1].path] = now + _RETRY
                _warn(error)
            else:
                if self._paused(pointers[0], datetime.now(UTC)):
                    return  # The pause began meanwhile, so the session has to be read again.
                for pointer in pointers:
                    if pointer.moment != "prompt":
                        self._pointers.move_bookmark(pointer)
                    pointer.remove()

    def _work(self) -> None:
        while True:
            pointer, exchange, after = self._waiting[0]
            if after:
                after.wait()
            try:
                if exchange.prompt or pointer.moment == "prompt":
                    self._keep_reported(pointer, exchange)
                else:
                    self._keep_unheard(pointer, exchange)
            except Exception as error:
                _warn(error)
            with self._changed:
                self._waiting.popleft()
                if not self._waiting:
                    self._changed.notify_all()
                    return

    def _keep_reported(self, pointer: Pointer, exchange: Exchange) -> None:
        if pointer.moment == "answer" and exchange.at == pointer.at:
            exchange = replace(exchange, at=self._sent_at(pointer, exchange.prompt) or exchange.at)
        self._keep([exchange], exchange.client)
        pointer.remove()
        left = self._pointers.of_session(pointer.client, pointer.session)
        if pointer.moment == "answer" and all(each.moment in ("start", "reset") for each in left):
            self._pointers.move_bookmark(pointer)

    def _sent_at(self, pointer: Pointer, prompt: str) -> datetime | None:
        """The time of a prompt that came only with its answer. It may precede an erase."""
        registry, path = self._kernel.registry, Path(pointer.transcript)
        if pointer.client not in registry.offers(TRANSCRIPTS) or not path.is_file():
            return None
        last = deque(registry.get(TRANSCRIPTS, pointer.client).read(path), maxlen=1)
        return last[0].at if last and last[0].prompt in prompt else None

    def _keep_unheard(self, latest: Pointer, ending: Exchange) -> None:
        """Catch up on a session at once. Its pointers stay, since the transcript may still lag."""
        left = self._pointers.of_session(latest.client, latest.session)
        if not (missed := [each for each in left if each.moment in ("prompt", "answer")]):
            latest.remove()
        elif not self._paused(latest, latest.at):
            self._read_session(missed, ending)

    def _read_session(self, pointers: list[Pointer], ending: Exchange | None = None) -> None:
        allowed = [each for each in pointers if not self._paused(each, each.at)]
        if pointers[0].client in self._kernel.registry.offers(TRANSCRIPTS):
            for transcript in dict.fromkeys(each.transcript for each in allowed):
                if Path(transcript).is_file():
                    missed = self._missed(transcript, allowed, len(allowed) < len(pointers))
                    self._keep(_ended(missed, ending), pointers[0].client)

    def _missed(self, transcript: str, allowed: list[Pointer], paused: bool) -> Iterator[Exchange]:
        """The exchanges after the bookmark. Around a pause, only those known to be outside it."""
        first, last = allowed[0], allowed[-1]
        reader = self._kernel.registry.get(TRANSCRIPTS, first.client)
        folder = last.event.folder if last.event else ""
        others = tuple({name for e in allowed if e.event for name in e.event.other_folders})
        left = self._pointers.of_session(first.client, first.session)
        began = next((each.at for each in left if each.moment == "start"), None)
        messages = {each.event.message for each in allowed if each.event} - {""}
        for exchange in reader.read(Path(transcript), self._pointers.bookmark(transcript)):
            is_dated = exchange.at and exchange.at >= first.at - SETTLING
            if not paused or is_dated or exchange.message in messages:
                place = exchange.folder or folder
                yield replace(exchange, folder=place, other_folders=others, after=began)

    def _paused(self, pointer: Pointer, at: datetime) -> bool:
        """Whether a pause keeps out what was said at this time."""
        conversations = self._kernel.registry.service(CONVERSATIONS)
        trial = Exchange(pointer.client, pointer.session, "Is capture paused?", at=at)
        return bool(conversations and conversations.rehearse(self._memories, [trial])["paused"])

    def _keep(self, exchanges: Iterable[Exchange], client: str) -> None:
        if conversations := self._kernel.registry.service(CONVERSATIONS):
            outcomes = conversations.keep(self._memories, exchanges)
            if outcomes["added"] or outcomes["completed"]:
                self._store.write(CAPTURED, client)


def _with_answer_of(ending: Exchange, exchange: Exchange) -> Exchange:
    """Give an exchange the answer of a stop hook, with the time and the folder of that answer."""
    return replace(
        exchange,
        answer=ending.answer,
        answered_at=ending.answered_at,
        answer_folder=ending.answer_folder,
    )


def _ended(exchanges: Iterable[Exchange], ending: Exchange | None) -> Iterator[Exchange]:
    """Give the answer that a hook reported to the exchange with its id, or else to the last."""
    for each, following in pairwise(chain(exchanges, [None])):
        assert each
        if not ending or not ending.answer:
            yield each
        elif each.message and ending.message:
            yield _with_answer_of(ending, each) if each.message == ending.message else each
        else:
            yield each if following or each.answer else _with_answer_of(ending, each)


def _warn(error: Exception) -> None:
    log.warning("capture: %s", error, exc_info=not isinstance(error, HipocampoError | OSError))
