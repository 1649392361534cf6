"""claude.ai's export: its conversations, and what Claude has remembered of the user."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress

from hipocampo.plugins.transcripts.base import UNREADABLE
from hipocampo.plugins.transcripts.exports import Export, Opener
from hipocampo.plugins.transcripts.facts import facts
from hipocampo.plugins.transcripts.streaming import Object, document
from hipocampo.plugins.transcripts.turns import Turn
from hipocampo.plugins.transcripts.values import blocks, joined, moment, text
from hipocampo.services.conversations import Exchange
from hipocampo.services.transcripts import Detail, Fact, LeftOut

_MEMORIES = ("conversations_memory", "project_memories", "memory_files")
_PROJECT = "It is a project's instructions and documents, which are not imported."
# These sections of the memory tell what the user once did, and not who they are.
_PASSING = re.compile(r"history|recent|earlier|top of mind", re.IGNORECASE)
_LONGEST_LABEL = 80


class ClaudeAi(Export):
    fields = ("chat_messages", *_MEMORIES, "prompt_template")

    def fits(self, record: Object) -> bool:
        return (
            isinstance(record.get("chat_messages"), list)
            or any(name in record for name in _MEMORIES[:2])
            or {"account_uuid", "memory_files"} <= record.keys()
            or {"uuid", "prompt_template", "docs"} <= record.keys()
        )

    def convert(self, record: Object, place: str, files: dict[str, Opener]) -> Iterator[Detail]:
        if "chat_messages" in record:
            yield from _conversation(record)
        elif any(name in record for name in _MEMORIES):
            yield from _memories(record, files)
        elif "prompt_template" in record:
            yield LeftOut(_PROJECT, place)
        else:
            yield LeftOut("It is not a conversation.", place, damaged=True)


def _conversation(chat: Object) -> Iterator[Exchange]:
    turn = Turn()
    for message in blocks(chat["chat_messages"]):
        content = message.get("content")
        if message.get("sender") == "human":
            prompt = Exchange(
                "claude-ai",
                text(chat.get("uuid")),
                joined(content) or text(message.get("text")),
                at=moment(message.get("created_at")) or moment(chat.get("created_at")),
                message=text(message.get("uuid")),
                title=text(chat.get("name")),
            )
            yield from turn.begin(prompt)
        elif message.get("sender") == "assistant":
            # `text` also holds the thinking, so it serves only where there are no blocks.
            parts = [part for part in blocks(content) if part.get("text") != ""]
            while parts and parts[-1].get("type") in ("tool_use", "tool_result"):
                parts.pop()  # An answer may end with an artifact.
            said = parts if blocks(content) and parts else message.get("text")
            turn.respond(said, at=moment(message.get("created_at")))
    yield from turn.end()


def _memories(record: Object, files: dict[str, Opener]) -> Iterator[Fact | LeftOut]:
    yield from _facts(record.get("conversations_memory"), "conversations_memory")
    projects = record.get("project_memories") or {}
    if not isinstance(projects, dict):
        yield LeftOut("Its shape is unknown.", "project_memories", damaged=True)
    elif projects:
        names = _project_names(files)
        for uuid, memory in projects.items():
            project = names.get(uuid) or f"claude.ai {uuid[:8]}"
            yield from _facts(memory, f"project {uuid[:8]}", project[:_LONGEST_LABEL])
    for file in blocks(record.get("memory_files")):
        place = text(file.get("path")) or "memory_files"
        is_about_user = bool(re.search(r"(profile|preferences)\.md$", place))
        yield from _facts(file.get("content", file.get("text", file)), place, profile=is_about_user)


def _facts(
    memory: object, place: str, project: str | None = None, profile: bool = True
) -> Iterator[Fact | LeftOut]:
    if memory and not isinstance(memory, str):
        yield LeftOut("Its shape is unknown.", place, damaged=True)
    for number, (heading, fact) in enumerate(facts(text(memory)), 1):
        is_profile = profile and not project and not _PASSING.search(heading)
        draft = {
            "target": "memory_items" if is_profile else "memoria_vectorial",
            "content": fact,
            "project": project,
            "categories": [heading[:_LONGEST_LABEL]] if heading else [],
            "source": "claude-ai",
        }
        yield Fact(f"{place}, fact {number}", draft)


def _project_names(files: dict[str, Opener]) -> dict[str, str]:
    names: dict[str, str] = {}
    for name, opener in files.items():
        if re.search(r"(^|/)projects(\.json|/)", name):
            with suppress(*UNREADABLE), opener() as source:
                names |= {
                    text(e.get("uuid")): text(e.get("name")).strip() for e in document(source)
                }
    return names
