"""Codex's rollouts: one JSON Lines file for each thread, which it may later compress."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from hipocampo.plugins.transcripts.base import (
    SUBAGENT,
    Format,
    existing,
    folder_from,
    has_early_line,
)
from hipocampo.plugins.transcripts.streaming import Object, lines
from hipocampo.plugins.transcripts.turns import Turn
from hipocampo.plugins.transcripts.values import joined, mapping, moment, text, texts
from hipocampo.services.conversations import Exchange
from hipocampo.services.transcripts import Detail

_BULK = re.compile(
    r'"(payload|item)": ?\{"type": ?"(\w+_output|\w+_end|reasoning|CommandExecution|McpToolCall)"'
    r'|"type": ?"compacted"'
)
_ITEMS = ("session_meta", "event_msg", "response_item", "turn_context")
_INJECTED = re.compile(r"\s*(<(skill|[a-z]+_[a-z_]+)[ >]|# AGENTS\.md instructions)")
_UUID_LENGTH = 36


class Codex(Format):
    def history(self) -> list[Path]:
        home = folder_from("CODEX_HOME", ".codex")
        return existing(home / "sessions", home / "archived_sessions")

    def recognise(self, path: Path) -> bool:
        return has_early_line(path, _is_own)

    def details(self, path: Path, start: int = 0) -> Iterator[Detail]:
        """Read the events that the user saw. The model's own items hold injected text as well."""
        thread = _Thread(path, from_events=True)
        yield from thread.read(start)
        if not (start or thread.has_events or thread.is_subagent):  # The first releases wrote none.
            yield from (e for e in _Thread(path, False).read() if isinstance(e, Exchange))


def _is_own(record: Object) -> bool:
    has_payload = record.get("type") in _ITEMS and isinstance(record.get("payload"), dict)
    return has_payload or record == {"record_type": "state"}


class _Thread:
    def __init__(self, path: Path, from_events: bool) -> None:
        self.has_events = self.is_subagent = False
        self._path, self._from_events = path, from_events
        self._turn = Turn()
        self._blank = Exchange("codex", path.name.partition(".")[0][-_UUID_LENGTH:], "")
        self._has_header = self._is_running = False
        self._turn_id = self._used_turn_id = ""
        self._last_prompt = ("", "")

    def read(self, start: int = 0) -> Iterator[Detail]:
        for record in lines(self._path, _BULK, start):
            if not isinstance(record, dict):
                yield from self._turn.interrupted_by(record)
                continue
            payload = mapping(record.get("payload", record))
            match record.get("type"):
                case "session_meta" | None if "id" in payload and not self._has_header:
                    self._header(payload)  # A fork goes on with a copy of its parent's header.
                    if self.is_subagent:
                        yield SUBAGENT
                        return
                case "turn_context" if folder := text(payload.get("cwd")):
                    self._move_to(folder)
                case "event_msg" if self._from_events:
                    yield from self._event(record, payload)
                case _ if text(payload.get("type")).endswith("_call"):
                    self._turn.work()
                case _ if payload.get("type") == "message" and not self._from_events:
                    yield from self._model_item(record, payload)
        yield from self._turn.end()

    def _header(self, header: Object) -> None:
        self._has_header = True
        self.is_subagent = (
            bool(mapping(header.get("source")).keys() & {"subagent", "internal"})
            or header.get("thread_source") in ("subagent", "memory_consolidation")
            or bool(header.get("parent_thread_id"))
        )
        self._blank = replace(
            self._blank,
            session=text(header["id"]) or self._blank.session,
            at=moment(header.get("timestamp")),
            folder=text(header.get("cwd")),
            remote=text(mapping(header.get("git")).get("repository_url")),
        )

    def _move_to(self, folder: str) -> None:
        """A thread can be resumed elsewhere, where the header's remote does not hold."""
        is_inside = Path(folder).is_relative_to(self._blank.folder)
        self._blank = replace(self._blank, folder=folder, remote=self._blank.remote * is_inside)

    def _event(self, record: Object, event: Object) -> Iterator[Exchange]:
        item = mapping(event.get("item"))
        self._turn_id = text(event.get("turn_id")) or self._turn_id
        match event.get("type"), item.get("type"):
            case (("task_started" | "turn_started"), _):
                if self._is_running or self._turn.answered:
                    yield from self._turn.end()
                self._is_running = True
            case (("task_complete" | "turn_complete" | "turn_aborted"), _):
                self._say(record, text(event.get("last_agent_message")))
                yield from self._turn.end()
                self._is_running, self._turn_id = False, ""
            case "user_message", _ if event.get("kind") in (None, "plain"):
                yield from self._user(record, "event", text(event.get("message")), "")
            case "item_completed", "UserMessage":
                said = "".join(texts(item.get("content")))
                yield from self._user(record, "item", said, text(item.get("id")))
            case "agent_message", _:
                self._agent(record, event, text(event.get("message")))
            case "item_completed", "AgentMessage":
                self._agent(record, item, joined(item.get("content")))
            case "item_completed", "Plan":
                self._say(record, text(item.get("text")))

    def _user(self, record: Object, form: str, said: str, item_id: str) -> Iterator[Exchange]:
        self.has_events = True
        last_form, last_said = self._last_prompt
        self._last_prompt = form, said
        if self._turn.prompts and said == last_said and form != last_form:
            return  # One prompt was written in both the old form and the new.
        # A fork copies these ids but not the times. Old releases number each thread's turns anew.
        is_first, self._used_turn_id = self._turn_id != self._used_turn_id, self._turn_id
        message = self._turn_id if is_first and len(self._turn_id) >= _UUID_LENGTH else item_id
        add = self._turn.join if self._is_running else self._turn.begin
        yield from add(self._prompt(record, said, message))

    def _agent(self, record: Object, message: Object, said: str) -> None:
        if message.get("phase") != "commentary":
            self._say(record, said)

    def _say(self, record: Object, said: str) -> None:
        self._turn.say(said, at=moment(record.get("timestamp")), folder=self._blank.folder)

    def _model_item(self, record: Object, item: Object) -> Iterator[Exchange]:
        if item.get("role") == "assistant":
            self._agent(record, item, joined(item.get("content")))
        elif item.get("role") == "user":
            typed = [part for part in texts(item.get("content")) if not _INJECTED.match(part)]
            if typed:
                yield from self._turn.begin(self._prompt(record, "\n".join(typed), ""))

    def _prompt(self, record: Object, said: str, message: str) -> Exchange:
        at = moment(record.get("timestamp")) or self._blank.at
        return replace(self._blank, prompt=said, at=at, message=message)
