"""Gemini CLI."""

from __future__ import annotations

import json
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from hipocampo.plugins.clients.places import ending, folder
from hipocampo.services.clients import SERVER_NAME, Client, Event, Hooks, Json, Trigger, text_of

_INTERRUPTED = "130"
_NO_ANSWER = "[no response text]"
# Gemini CLI records this reply after the summary that replaces a compressed history.
_AFTER_SUMMARY = b'"Got it. Thanks for the additional context!"'
_LAST_RECORDS = 8 * 2**20  # bytes
_LAST_ANSWER = 2**18  # bytes


def _folder() -> Path:
    return folder("GEMINI_CLI_HOME", "") / ".gemini"


class GeminiHooks(Hooks):
    triggers = (
        Trigger("SessionStart"),
        Trigger("BeforeAgent"),
        Trigger("AfterTool", "run_shell_command"),
        Trigger("AfterAgent"),
        # The trigger "auto" fires before every request, whether or not anything is compressed.
        Trigger("PreCompress", "manual"),
        Trigger("SessionEnd"),
    )
    injects = ("SessionStart", "BeforeAgent", "AfterTool")
    pointer_fields = ("hook_event_name", "cwd", "source")
    syntax = "jsonc"

    def file(self) -> Path:
        return _folder() / "settings.json"

    def item(self, trigger: Trigger, command: str, seconds: int) -> dict[str, Any]:
        """Gemini CLI counts milliseconds, and shows a hook's name in place of its command."""
        group = super().item(trigger, command, seconds * 1000)
        return group | {"hooks": [{"name": SERVER_NAME} | hook for hook in group["hooks"]]}

    def translate(self, payload: Json) -> Event | None:
        text = partial(text_of, payload)
        transcript = text("transcript_path")
        if Path(transcript).parent.parent.name == "chats":  # A subagent's is a folder deeper.
            return None
        event = partial(Event, session=text("session_id"), folder=text("cwd"))
        match text("hook_event_name"):
            case "SessionStart" if text("source") != "resume":
                return event("reset" if text("source") == "clear" else "start")
            case "PreCompress":
                return event("reset")
            case "BeforeAgent":
                context = _last_compression(transcript) if "prompt" in payload else ""
                return event("prompt", prompt=text("prompt"), context=context)
            case "AfterTool" if error := _error_in(text("tool_response", "llmContent")):
                return event("failure", command=text("tool_input", "command"), error=error)
            case "AfterAgent":
                answer = _final(text("prompt_response").removeprefix(_NO_ANSWER), transcript)
                return event("answer", prompt=text("prompt"), answer=answer)
            case "SessionEnd":
                return event("end")
        return None

    def advice(self, content: Json) -> list[str]:
        switches = content.get("hooksConfig")
        if isinstance(switches, dict) and switches.get("enabled") is False:
            return [f"No hook runs until you switch hooksConfig.enabled on in {self.file()}."]
        return ["Gemini CLI runs servers and hooks only in the folders that you trust."]


def _error_in(result: str) -> str:
    """What a command printed, if its result ends with the exit code of a failure."""
    before, found, after = result.rpartition("\nExit Code: ")
    code = after.partition("\n")[0]
    if not found or not code.isdecimal() or code in ("0", _INTERRUPTED):
        return ""
    return before.split("Output: ", 1)[-1]


def _final(said: str, transcript: str) -> str:
    """The hook has all that was said in a turn. The transcript shows where the answer begins."""
    for line in reversed(ending(transcript, _LAST_ANSWER).splitlines() if said else []):
        with suppress(ValueError, AttributeError):
            if (record := json.loads(line)).get("type") == "gemini":
                last = text_of(record, "content").strip()
                return last if last and said.rstrip().endswith(last) else said
    return said


def _last_compression(transcript: str) -> str:
    """The start of the record, with its id, that the latest automatic compression wrote."""
    records = ending(transcript, _LAST_RECORDS)
    if (at := records.rfind(_AFTER_SUMMARY)) < 0:
        return ""
    start = max(records.rfind(b'{"id":', 0, at), 0)
    return records[start : start + 44].decode(errors="replace")


CLIENT = Client(
    "Gemini CLI",
    lambda: _folder() / "settings.json",
    type=None,
    syntax="jsonc",
    skills=lambda: _folder() / "skills",
    hooks=GeminiHooks(),
)
