"""The stores and prompts on which recall is fitted and measured."""

from __future__ import annotations

import math
import re
import tomllib
import uuid
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from pathlib import Path

from hipocampo import Kernel, Memories, Memory
from hipocampo.plugins.automatic.recall.finding import warm_up
from hipocampo.plugins.commands.evaluation.labelled import Entry, LabelledSet, Question
from hipocampo.services.conversations import CONVERSATIONS, Exchange
from hipocampo.services.recall import RECALL, Occasion

FILLERS = (
    *("ok", "yes", "go ahead", "continue", "thanks", "sounds good", "try again", "do it"),
    *("commit and push", "run the tests", "dale", "sigue"),
)
SMALL = tomllib.loads(Path(__file__).with_name("recall_notes.toml").read_text("utf-8"))
_RUN = 6  # words


@dataclass
class Project:
    """One project's memories, in a store."""

    name: str
    memories: Memories
    questions: list[Question] = field(default_factory=list)
    messages: dict[str, Entry] = field(default_factory=dict)
    ids: dict[str, str] = field(default_factory=dict)
    """For a small project, the id of the memory that has each name."""

    def recall(self, text: str, failed: bool = False, session: str = "") -> str:
        """What a prompt, or a failed command's output, gets. By default its session is new."""
        recaller = self.memories.kernel.registry.service(RECALL)
        occasion = Occasion("benchmark", session or uuid.uuid4().hex, "", self.name, math.inf)
        if failed:
            return recaller.on_failure(self.memories, occasion, "make", text)
        return recaller.on_prompt(self.memories, occasion, text)

    def own_runs(self, question: Question) -> set[tuple[str, ...]]:
        """The runs of six words that only the question's labelled messages hold."""
        own = {run for id in question.relevant for run in self._runs[id]}
        return own.difference(*(e for id, e in self._runs.items() if id not in question.relevant))

    def holders(self, question: Question) -> set[str]:
        """The ids of the exchanges that hold the question's labelled messages."""
        order = list(self.messages)
        by_prompt = {each.metadata.get("message"): each.id for each in self._stored}
        return {
            by_prompt.get(id) or by_prompt.get(order[order.index(id) - 1], "")
            for id in question.relevant
        }

    @cached_property
    def keys(self) -> dict[int, str]:
        """The id of the memory that has each key."""
        return {each.key: each.id for each in self._stored}

    @cached_property
    def _stored(self) -> list[Memory]:
        return self.memories.catalogue.where("project = %(name)s", name=self.name)

    @cached_property
    def _runs(self) -> dict[str, set[tuple[str, ...]]]:
        return {id: runs(said(each)) for id, each in self.messages.items()}


def runs(text: str) -> set[tuple[str, ...]]:
    words = re.findall(r"\w+", text.casefold())
    return {tuple(words[at : at + _RUN]) for at in range(len(words) - _RUN + 1)}


def is_factual(question: Question) -> bool:
    return question.kind not in ("instruction-following", "preference-following")


def said(message: Entry) -> str:
    return message.content.partition(": ")[2]


def histories(kernel: Kernel, labelled: LabelledSet, together: bool) -> list[Project]:
    """Each history as the exchanges of one project, in a namespace of its own or all in one."""
    projects = []
    for space, messages in labelled.spaces.items():
        name = str(space)
        memories = kernel.memories("together" if together else f"alone-{name}")
        _keep(memories, list(_exchanges(name, list(messages.values()))))
        questions = [each for each in labelled.questions if each.space == space]
        projects.append(Project(name, memories, questions, messages))
    return _ready(projects)


def small_projects(kernel: Kernel) -> list[Project]:
    projects = []
    for name, written in SMALL.items():
        memories = kernel.memories(f"small-{name}")
        notes = written["notes"]
        saved = memories.save_all(
            [{"target": "memoria_vectorial", "content": e, "project": name} for e in notes.values()]
        )
        pairs = written["exchanges"]
        _keep(memories, [Exchange("benchmark", key, *pairs[key], project=name) for key in pairs])
        ids = {e.session_id: e.id for e in memories.catalogue.where("session_id IS NOT NULL")}
        ids |= {key: memory.id for key, memory in zip(notes, saved, strict=True)}
        projects.append(Project(name, memories, ids=ids))
    return _ready(projects)


def _exchanges(project: str, messages: Sequence[Entry]) -> Iterator[Exchange]:
    for message, following in pairwise([*messages, None]):
        if message and message.content.startswith("user: "):
            is_answered = following and following.content.startswith("assistant: ")
            yield Exchange(
                "benchmark",
                message.session_id or project,
                said(message),
                said(following) if is_answered else "",
                at=message.happened_at,
                message=message.id,
                project=project,
            )


def _keep(memories: Memories, exchanges: Sequence[Exchange]) -> None:
    memories.kernel.registry.service(CONVERSATIONS).keep(memories, exchanges)


def _ready(projects: list[Project]) -> list[Project]:
    """Finish the vectors and warm up, as a running server would have."""
    for memories in {each.memories.namespace: each.memories for each in projects}.values():
        memories.reindex()
        warm_up(memories)
    return projects
