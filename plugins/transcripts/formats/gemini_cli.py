"""Gemini CLI's chats: a JSON Lines log of changes, or in older releases one JSON object."""

from __future__ import annotations

import hashlib
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from hipocampo.plugins.transcripts.base import (
    SUBAGENT,
    Format,
    existing,
    folder_from,
    start_of,
)
from hipocampo.plugins.transcripts.streaming import Object, lines, objects
from hipocampo.plugins.transcripts.turns import Turn
from hipocampo.plugins.transcripts.values import blocks, mapping, moment, text, texts
from hipocampo.services.conversations import Exchange
from hipocampo.services.transcripts import Detail, LeftOut, Position

_HEADER = re.compile(r'[\s\[]*\{(?=.*"sessionId"\s*:)(?=.*"projectHash"\s*:)', re.DOTALL)
_ADDED = re.compile(r"<hook_context>|<session_context>|--- Content from referenced files ---")
_LEADING_CONTEXT = re.compile(r"(\s*<hook_context>.*?</hook_context>)+", re.DOTALL)
_COMMAND = re.compile(r"\?$|/[\w:-]+(\s|$)")  # A path such as /etc/hosts is no command.
_SHELL = "I ran the following shell command:"
_NUDGES = ("Please continue.", "System: Please continue.")
_SUMMARY = "<state_snapshot>"
_AFTER_SUMMARY = "Got it. Thanks for the additional context!"


class GeminiCli(Format):
    def history(self) -> list[Path]:
        projects = folder_from("GEMINI_CLI_HOME") / ".gemini" / "tmp"
        return existing(*sorted(projects.glob("*/chats")))

    def recognise(self, path: Path) -> bool:
        return bool(_HEADER.match(start_of(path)))

    def details(self, path: Path, start: int = 0) -> Iterator[Detail]:
        chat = _Chat()
        for record in _records(path):
            if isinstance(record, dict):
                chat.replay(record)
            else:
                yield record
        if chat.header.get("kind") == "subagent":
            yield SUBAGENT
            return
        session = text(chat.header.get("sessionId")) or path.stem
        folder = _folder(path, text(chat.header.get("projectHash")))
        turn = Turn()
        following = [*list(chat.messages.values())[1:], _Message("other")]
        for (message_id, message), reply in zip(chat.messages.items(), following, strict=False):
            if message.role == "prompt":
                # The model never sees a command, so "/login fails" with a reply is a prompt.
                is_command = _COMMAND.match(message.text) and reply.role not in ("answer", "work")
                at = message.at or moment(chat.header.get("startTime"))
                yield from turn.begin(
                    Exchange(
                        "gemini-cli",
                        session,
                        "" if is_command else message.text,
                        at=at,
                        message=message_id,
                        folder=folder,
                    )
                )
            elif message.role == "answer":
                turn.say(message.text, at=message.at)
            elif message.role == "work":
                turn.work()
        yield from turn.end()


def _records(path: Path) -> Iterator[Object | LeftOut | Position]:
    first_line = start_of(path).partition("\n")[0]
    is_log = '"sessionId"' in first_line and '"messages"' not in first_line
    return lines(path) if is_log else objects(path, "messages")


@dataclass(frozen=True)
class _Message:
    """The little that is needed of a message. The tool output in it is not held."""

    role: str
    text: str = ""
    at: datetime | None = None


class _Chat:
    def __init__(self) -> None:
        self.header: Object = {}
        self.messages: dict[str, _Message] = {}

    def replay(self, record: Object) -> None:
        if "$rewindTo" in record:
            while self.messages and self.messages.popitem()[0] != record["$rewindTo"]:
                pass
        elif message_id := text(record.get("id")):
            self.messages[message_id] = _message(record)
        else:
            changes = dict(mapping(record.get("$set", record)))
            if isinstance(messages := changes.pop("messages", None), list):
                self._replace({text(each.get("id")): _message(each) for each in blocks(messages)})
            self.header |= changes

    def _replace(self, messages: dict[str, _Message]) -> None:
        """Compression puts a summary in place of the early messages, which we still want."""
        if all(each.role != "summary" for each in messages.values()):
            self.messages = messages
            return
        # The messages that survive a compression may come back under new ids.
        known = {(each.role, each.text) for each in self.messages.values()}
        for message_id, message in messages.items():
            if (message.role, message.text) not in known:
                self.messages.setdefault(message_id, message)


def _message(record: Object) -> _Message:
    parts = [part for part in blocks(record.get("content")) if not part.get("thought")]
    if any("functionCall" in part or "functionResponse" in part for part in parts):
        return _Message("work")
    if record.get("type") == "gemini":
        said = "".join(text(part.get("text")) for part in parts)
        if record.get("toolCalls"):
            return _Message("work")
        if said == _AFTER_SUMMARY:
            return _Message("other")
        return _Message("answer", said, moment(record.get("timestamp")))
    if record.get("type") != "user":
        return _Message("other")
    said = "\n".join(texts(record.get("displayContent") or parts)).strip()
    if _SUMMARY in said and "</state_snapshot>" in said:
        return _Message("summary")
    said = _typed(said)
    if not said or said in _NUDGES:
        return _Message("other")
    typed = "" if said.startswith(_SHELL) else said
    return _Message("prompt", typed, moment(record.get("timestamp")))


def _typed(said: str) -> str:
    """What the user typed, without the context that hooks and `@file` put around it."""
    said = said[found.end() :] if (found := _LEADING_CONTEXT.match(said)) else said
    return _ADDED.split(said, 1)[0].strip()


def _folder(path: Path, project_hash: str) -> str:
    """A chat names its project only by the hash of its folder. Two files give the folder."""
    project = path.resolve().parent.parent
    with suppress(OSError, ValueError):
        return (project / ".project_root").read_text(encoding="utf-8").strip()
    with suppress(OSError, ValueError):
        registry = json.loads((project.parent.parent / "projects.json").read_bytes())
        for folder, name in mapping(mapping(registry).get("projects")).items():
            if name == project.name or hashlib.sha256(folder.encode()).hexdigest() == project_hash:
                return folder
    return ""
