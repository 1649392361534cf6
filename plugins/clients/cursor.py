"""Cursor."""

from __future__ import annotations

import json
from contextlib import suppress
from functools import partial
from pathlib import Path
from types import MappingProxyType
from typing import Any

from hipocampo.services.clients import Client, Event, Hooks, Json, Trigger, text_of


def _folder() -> Path:
    return Path.home() / ".cursor"


class CursorHooks(Hooks):
    triggers = (
        Trigger("sessionStart"),
        Trigger("beforeSubmitPrompt"),
        Trigger("postToolUse", "Shell"),
        Trigger("postToolUseFailure", "Shell"),
        Trigger("afterAgentResponse"),
        Trigger("preCompact"),
        Trigger("sessionEnd"),
    )
    # Cursor's reference lists no context for beforeSubmitPrompt. Recent versions take it.
    injects = ("sessionStart", "beforeSubmitPrompt", "postToolUse", "postToolUseFailure")
    session_field = "conversation_id"
    pointer_fields = ("hook_event_name", "workspace_roots", "parent_conversation_id")
    preamble = MappingProxyType({"version": 1})

    def file(self) -> Path:
        return _folder() / "hooks.json"

    def item(self, trigger: Trigger, command: str, seconds: int) -> dict[str, Any]:
        hook = {"type": "command", "command": command, "timeout": seconds}
        return hook | ({"matcher": trigger.matcher} if trigger.matcher else {})

    def translate(self, payload: Json) -> Event | None:
        if payload.get("parent_conversation_id"):
            return None
        text, roots = partial(text_of, payload), payload.get("workspace_roots")
        folder, *others = map(str, roots if isinstance(roots, list) and roots else [""])
        event = partial(
            Event,
            session=text("conversation_id"),
            folder=folder,
            other_folders=tuple(others),
            message=text("generation_id"),
        )
        failure = partial(event, "failure", command=text("tool_input", "command"))
        match text("hook_event_name"):
            case "sessionStart":
                return event("start")
            case "preCompact":
                return event("reset")
            case "beforeSubmitPrompt":
                return event("prompt", prompt=text("prompt"))
            case "postToolUse" if error := _error_in(text("tool_output")):
                return failure(error=error)
            case "postToolUseFailure" if not payload.get("is_interrupt"):
                denied = text("failure_type") == "permission_denied"
                return None if denied else failure(error=text("error_message"))
            case "afterAgentResponse":
                return event("answer", answer=text("text"))
            case "sessionEnd":
                return event("end")
        return None

    def reply(self, payload: Json, text: str) -> Json:
        going_on = {"continue": True} if payload["hook_event_name"] == "beforeSubmitPrompt" else {}
        return going_on | {"additional_context": text}


def _error_in(output: str) -> str:
    """What a command printed, if it ran to its end and failed."""
    with suppress(ValueError, AttributeError):
        if (result := json.loads(output)).get("exitCode") not in (None, 0, 130):
            return "\n".join(text_of(result, key) for key in ("output", "stdout", "stderr")).strip()
    return ""


CLIENT = Client(
    "Cursor",
    lambda: _folder() / "mcp.json",
    skills=lambda: _folder() / "skills",
    hooks=CursorHooks(),
)
