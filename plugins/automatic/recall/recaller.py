"""Answers a hook with quotations or with nothing, and logs which it was."""

from __future__ import annotations

import logging
import time
from functools import partial

from hipocampo import HipocampoError, Memories, fields
from hipocampo.plugins.automatic.recall import NAME, log
from hipocampo.plugins.automatic.recall.asking import Ask, read_failure, read_prompt
from hipocampo.plugins.automatic.recall.choosing import choose
from hipocampo.plugins.automatic.recall.finding import Finding
from hipocampo.plugins.automatic.recall.framing import frame
from hipocampo.plugins.automatic.recall.log import Outcome, Silence
from hipocampo.plugins.automatic.recall.sessions import Context
from hipocampo.services.conversations import ConversationStore
from hipocampo.services.recall import Occasion

_TO_REPLY = 0.02  # Seconds that logging and the way back to the hook may still take.

logger = logging.getLogger(__name__)


class QuietRecaller:
    """It is silent without the plugin for conversations, which tells what is private."""

    def __init__(self, keep: int, conversations: ConversationStore | None) -> None:
        self.keep = keep
        self._conversations = conversations

    def on_prompt(self, memories: Memories, occasion: Occasion, prompt: str) -> str:
        if not self._conversations or not (said := self._conversations.spoken(prompt)):
            return ""
        ask = read_prompt(said, partial(self._conversations.masked, memories))
        return self._answer(memories, occasion, "prompt", ask)

    def on_failure(self, memories: Memories, occasion: Occasion, command: str, error: str) -> str:
        if not self._conversations or not (said := self._conversations.spoken(error)):
            return ""
        ask = read_failure(said, partial(self._conversations.masked, memories))
        return self._answer(memories, occasion, "failure", ask)

    def forget_shown(self, memories: Memories, occasion: Occasion) -> None:
        Context(memories.sql, occasion.session).empty()

    def _answer(self, memories: Memories, occasion: Occasion, kind: str, ask: Ask) -> str:
        if ask.is_empty:
            outcome = Outcome(Silence.NO_SUBJECT if kind == "prompt" else Silence.NO_ERROR)
        else:
            outcome = _recall(memories, occasion, ask)
        try:
            self._log(memories, occasion, kind, ask.query, outcome)
        except HipocampoError as error:
            logger.warning("The recall was not logged. %s", error)
        return outcome.text

    def _log(
        self, memories: Memories, occasion: Occasion, kind: str, prompt: str, outcome: Outcome
    ) -> None:
        store, session = self._conversations, fields.storable(occasion.session.strip())
        folders = occasion.folder, *occasion.other_folders
        if self.keep and store and all(store.allows(memories, session, each) for each in folders):
            named = occasion._replace(session=session)
            log.write(memories, named, kind, prompt, outcome, self.keep)


def _recall(memories: Memories, occasion: Occasion, ask: Ask) -> Outcome:
    context = Context(memories.sql, occasion.session)
    finding = Finding(memories, occasion.project, ask, context.has)
    if not finding.used_vectors:
        memories.kernel.jobs.wake(NAME)
    outcome = choose(memories, occasion.project, ask.query, finding, context)
    if not outcome.quotations:
        return outcome
    outcome.text = frame(memories, outcome.quotations, finding.judge.shares)
    if time.monotonic() + _TO_REPLY > occasion.deadline:
        return Outcome(Silence.TOO_LATE, outcome.quotations[0].match)
    if not context.claim([each.memory.key for each in outcome.quotations]):
        return Outcome(Silence.KNOWN, outcome.quotations[0].match)
    return outcome
