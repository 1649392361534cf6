"""Answers one hook: first with what the agent should see, and then by having the exchange kept."""

from __future__ import annotations

import logging
import re
import threading
import time
from collections import OrderedDict
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from hipocampo import HipocampoError, Kernel, calling, kinds, listening
from hipocampo.plugins.automatic.capture import hook
from hipocampo.plugins.automatic.capture.keeping import Keeper
from hipocampo.plugins.automatic.capture.pointers import Pointer, Pointers
from hipocampo.plugins.automatic.capture.stores import Store
from hipocampo.services.clients import Event, Json
from hipocampo.services.conversations import INJECTION_TAG, Exchange
from hipocampo.services.projects import PROJECTS
from hipocampo.services.recall import RECALL, Occasion

RECALLED = "recalled"
_BRIEFING_TOOL = "preload_context"
_OPENS_TAG = re.compile(rf"(<|&lt;)(?=[\s/]*{INJECTION_TAG})", re.IGNORECASE)
_MOST_SESSIONS = 100
_MOST_LOOKUPS = 8

log = logging.getLogger(__name__)


def enclosed(text: str) -> str:
    """Put text inside the tag, which nothing in the text can then close."""
    return f"<{INJECTION_TAG}>\n{_OPENS_TAG.sub('‹', text)}\n</{INJECTION_TAG}>"


@dataclass
class Turn:
    """A session's latest prompt. Most clients do not repeat it with the answer."""

    exchange: Exchange
    context: str
    answered: bool = False


class Responder:
    def __init__(
        self, kernel: Kernel, store: Store, pointers: Pointers, keeper: Keeper, budget: int
    ) -> None:
        self._kernel, self._memories, self._budget = kernel, kernel.memories(), budget
        self._store, self._pointers, self._keeper = store, pointers, keeper
        self._turns: OrderedDict[tuple[str, str], Turn] = OrderedDict()
        self._lock = threading.Lock()
        self._lookups = threading.Semaphore(_MOST_LOOKUPS)

    def answer(self, call: listening.Call) -> None:
        hello = call.line()
        call.offer(rank := self._rank(hello))
        if rank == calling.REFUSED or not (request := call.line()):
            return
        # A byte that is not UTF-8 has become three.
        payload = call.payload(min(request["length"], 3 * hook.LARGEST_INPUT))
        if not (pointer := self._pointers.make(request["name"], request["pointer"])):
            return
        payload |= pointer.record["payload"]  # This adds the hook's variables.
        deadline = time.monotonic() + min(request["deadline"] - time.time(), hook.SECONDS)
        event = pointer.hooks.translate(payload)
        if not event or not event.session:
            pointer.remove()
        elif event.moment == "answer":
            self._on_answer(pointer, event)
        elif event.moment == "end":
            # The client may now kill this server, so what it still holds is stored first.
            self._keeper.keep(pointer, _exchange(pointer, event))
            self._keeper.wait(deadline - time.monotonic())
        elif event.moment == "prompt":
            exchange, compacted = self._on_prompt(pointer, event)
            # The prompt takes its turn now, since its answer may follow the reply at once.
            self._keeper.keep(pointer, exchange, after=(replied := threading.Event()))
            try:
                self._inject(call, pointer, payload, event, deadline, compacted)
            finally:
                replied.set()
        else:
            if event.moment == "failure":
                pointer.remove()
            self._inject(call, pointer, payload, event, deadline)

    def warm_up(self) -> None:
        """Make a briefing that nobody reads, so that no hook waits for its imports."""
        if self._budget and _BRIEFING_TOOL in self._kernel.registry.offers(kinds.TOOLS):
            self._kernel.registry.get(kinds.TOOLS, _BRIEFING_TOOL).call(self._memories, {})

    def _rank(self, hello: dict[str, Any]) -> bytes:
        if hello.get("version") != hook.VERSION or not self._pointers.hooks_for(hello):
            return calling.REFUSED
        if (hello["client"], hello["session"]) in self._turns:
            return hook.FOLLOWING
        embeddings = self._kernel.embeddings
        return calling.READY if embeddings.ready or not embeddings.enabled else calling.STARTING

    def _on_prompt(self, pointer: Pointer, event: Event) -> tuple[Exchange, bool]:
        """Hold the prompt, and tell whether the context was compacted since the one before."""
        key, exchange = (pointer.client, pointer.session), _exchange(pointer, event)
        with self._lock:
            before = self._turns.pop(key, None)
            context = event.context or (before.context if before else "")
            self._turns[key] = Turn(exchange, context)
            while len(self._turns) > _MOST_SESSIONS:
                self._turns.popitem(last=False)
        return exchange, before is not None and before.context != context

    def _on_answer(self, pointer: Pointer, event: Event) -> None:
        """Keep the answer with its prompt. With no answer, the pointer stays for catch-up."""
        turn = self._turns.get((pointer.client, pointer.session))
        if turn and self._is_answered_by(turn, pointer, event):
            turn.answered, exchange = True, replace(turn.exchange, answer=event.answer)
        else:
            exchange = _exchange(pointer, event)
        if event.answer:
            self._keeper.keep(pointer, exchange)

    def _is_answered_by(self, turn: Turn, pointer: Pointer, event: Event) -> bool:
        held = turn.exchange
        if held.message and event.message:
            return held.message == event.message
        if event.prompt:
            return held.prompt == event.prompt
        missed = any(
            each.moment == "prompt" and held.at and each.at > held.at
            for each in self._pointers.of_session(pointer.client, pointer.session)
        )
        return not missed and not turn.answered

    def _inject(
        self,
        call: listening.Call,
        pointer: Pointer,
        payload: Json,
        event: Event,
        deadline: float,
        compacted: bool = False,
    ) -> None:
        # A session is owed a briefing for as long as the pointer to its start is there.
        left = self._pointers.of_session(pointer.client, pointer.session)
        owed = [each for each in left if each.moment in ("start", "reset")]
        reset = compacted or any(each.moment == "reset" for each in owed)
        speaks = pointer.hooks.can_inject(payload)
        briefs = speaks and event.moment != "failure" and bool(owed or compacted)
        found = {"briefing": "", "recall": ""}

        def look_up() -> None:
            occasion = self._occasion(pointer, event, deadline)
            recaller = self._kernel.registry.service(RECALL)
            if recaller and reset:
                recaller.forget_shown(self._memories, occasion)
            if briefs:
                found["briefing"] = self._briefing(event.folder)
            if recaller and speaks and event.moment == "prompt":
                found["recall"] = recaller.on_prompt(self._memories, occasion, event.prompt)
            elif recaller and speaks and event.moment == "failure":
                failure = event.command, event.error
                found["recall"] = recaller.on_failure(self._memories, occasion, *failure)

        self._run_until(deadline, look_up)
        briefing, recall = found["briefing"], found["recall"]
        claimed = [each for each in owed if each.remove()] if briefing else []
        text = "\n".join(filter(None, [briefing if claimed or compacted else "", recall]))
        if not call.reply(pointer.hooks.reply(payload, text) if text else None):
            for each in claimed:
                each.restore()
        elif recall:
            self._store.write(RECALLED, event.client or pointer.client)

    def _occasion(self, pointer: Pointer, event: Event, deadline: float) -> Occasion:
        namer, project = self._kernel.registry.service(PROJECTS), ""
        if namer:  # Nothing is remembered here, since the folder may be excluded.
            project = namer.of_folder(self._memories, event.folder, remember=False)
        client = event.client or pointer.client
        return Occasion(client, event.session, event.folder, project, deadline, event.other_folders)

    def _briefing(self, folder: str) -> str:
        if not self._budget or _BRIEFING_TOOL not in self._kernel.registry.offers(kinds.TOOLS):
            return ""
        arguments = {"project_path": folder, "budget": self._budget}
        return enclosed(self._memories.call(_BRIEFING_TOOL, arguments).text)

    def _run_until(self, deadline: float, work: Callable[[], None]) -> None:
        """Do the work on another thread, so that what it has found by the deadline is sent."""

        def run() -> None:
            try:
                work()
            except Exception as error:
                log.warning("recall: %s", error, exc_info=not isinstance(error, HipocampoError))
            finally:
                self._lookups.release()

        if self._lookups.acquire(timeout=max(deadline - time.monotonic(), 0)):
            thread = threading.Thread(target=run, daemon=True)
            thread.start()
            thread.join(max(deadline - time.monotonic(), 0))


def _exchange(pointer: Pointer, event: Event) -> Exchange:
    return Exchange(
        event.client or pointer.client,
        event.session,
        event.prompt,
        event.answer,
        at=pointer.at,
        message=event.message,
        folder=event.folder,
        other_folders=event.other_folders,
        live=True,
    )
