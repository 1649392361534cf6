"""A session in which tests ask for recalls, as a hook would."""

import math
import re
import uuid
from datetime import UTC, datetime

from hipocampo.plugins.automatic.recall.finding import warm_up
from hipocampo.services.conversations import CONVERSATIONS, Exchange
from hipocampo.services.recall import RECALL, Occasion

MARCH = datetime(2026, 3, 14, 12, tzinfo=UTC)
PORT = "Staging's PostgreSQL listens on port 5433."
WHICH_PORT = "which port does PostgreSQL listen on in staging?"


class Session:
    def __init__(self, memories, project="shop", name="", folder="", deadline=math.inf):
        self.memories = memories
        self.name = name or uuid.uuid4().hex
        self._occasion = Occasion("codex", self.name, folder, project, deadline)
        self._recaller = memories.kernel.registry.service(RECALL)

    def ask(self, prompt):
        return self._recaller.on_prompt(self.memories, self._occasion, prompt)

    def fail(self, output):
        return self._recaller.on_failure(self.memories, self._occasion, "make", output)

    def compact(self):
        self._recaller.forget_shown(self.memories, self._occasion)


def note(memories, text, **fields):
    """Saves a note, and then warms recall up as a server's job would."""
    saved = memories.save("memoria_vectorial", text, **{"project": "shop"} | fields).memory
    warm_up(memories)
    return saved


def exchange(memories, prompt, answer="", session="earlier", project="shop", at=MARCH):
    captured = Exchange("codex", session, prompt, answer, at=at, project=project)
    memories.kernel.registry.service(CONVERSATIONS).keep(memories, [captured])
    memories.reindex()
    warm_up(memories)
    return memories.catalogue.where("target = 'conversations' ORDER BY key DESC LIMIT 1")[0]


def quoted(memories, injection):
    """The ids of the memories that an injection quotes, in order."""
    ids = re.findall(r"^\S \d{4}-\d\d-\d\d(?: \S+)? id=(\S+)", injection, re.MULTILINE)
    return [memories.get(each).id for each in ids]


def logged(memories):
    return memories.call("hipocampo_recalls").data["recalls"]
