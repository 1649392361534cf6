"""Codex."""

from __future__ import annotations

import json
import re
from contextlib import suppress
from functools import partial
from pathlib import Path

from hipocampo.plugins.clients.places import ending, folder
from hipocampo.services.clients import Client, Event, Hooks, Json, Trigger, text_of

_folder = partial(folder, "CODEX_HOME", ".codex")
_LAST_RECORDS = 2 * 2**20  # bytes
_INTERRUPTED = 130
_EXIT_CODE = re.compile(r"^(?:Exit code:|Process exited with code) (-?\d{1,9})$", re.MULTILINE)
_TROUBLE = re.compile(r"error|exception|fatal|failed|cannot|not found|denied|refused", re.I)


class CodexHooks(Hooks):
    triggers = (
        Trigger("SessionStart"),
        Trigger("UserPromptSubmit"),
        Trigger("PostToolUse", "Bash"),
        Trigger("Stop"),
        Trigger("SessionEnd"),
    )
    injects = ("SessionStart", "UserPromptSubmit", "PostToolUse")
    pointer_fields = ("hook_event_name", "cwd", "source", "turn_id", "agent_id")

    def file(self) -> Path:
        return _folder() / "hooks.json"

    def translate(self, payload: Json) -> Event | None:
        if payload.get("agent_id"):
            return None
        text = partial(text_of, payload)
        event = partial(
            Event, session=text("session_id"), folder=text("cwd"), message=text("turn_id")
        )
        match text("hook_event_name"):
            case "SessionStart" if text("source") in ("clear", "compact"):
                return event("reset")
            case "SessionStart" if text("source") not in ("resume", "fork"):
                return event("start")
            case "UserPromptSubmit":
                return event("prompt", prompt=text("prompt"))
            case "PostToolUse" if _failed(payload):
                command = text("tool_input", "command")
                return event("failure", command=command, error=text("tool_response"))
            case "Stop":
                return event("answer", answer=text("last_assistant_message"))
            case "SessionEnd":
                return event("end")
        return None

    def advice(self, content: Json) -> list[str]:
        return ["Codex skips a new or changed hook until you trust it: type /hooks in Codex."]


def _failed(payload: Json) -> bool:
    """Codex gives a hook the output of a command, but only its transcript has the exit code."""
    output, code = text_of(payload, "tool_response"), _recorded_exit_code(payload)
    if code is None and (stated := _EXIT_CODE.search(output[:500])):
        code = int(stated[1])
    if code is None:  # A session can run without a transcript.
        return bool(_TROUBLE.search(output[-2000:]))
    return code not in (0, _INTERRUPTED)


def _recorded_exit_code(payload: Json) -> int | None:
    if not (call := text_of(payload, "tool_use_id")):
        return None
    quoted = json.dumps(call).encode()
    for line in reversed(ending(text_of(payload, "transcript_path"), _LAST_RECORDS).splitlines()):
        if quoted in line:
            with suppress(ValueError, LookupError, TypeError, AttributeError):
                record = json.loads(line)["payload"]
                return int(record.get("item", record)["exit_code"])
    return None


CLIENT = Client(
    "Codex",
    lambda: _folder() / "config.toml",
    lambda *_: ("mcp_servers",),
    type=None,
    syntax="toml",
    forward_key="env_vars",
    skills=lambda: _folder() / "skills",
    hooks=CodexHooks(),
)
