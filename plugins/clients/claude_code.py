"""Claude Code, whose hooks Cursor and VS Code can run too."""

from __future__ import annotations

from functools import partial
from pathlib import Path

from hipocampo.plugins.clients.places import folder
from hipocampo.services.clients import (
    SERVER_NAME,
    Client,
    Event,
    Hooks,
    Json,
    Preload,
    Trigger,
    text_of,
)

_folder = partial(folder, "CLAUDE_CONFIG_DIR", ".claude")
# Cursor runs these hooks unasked. It is captured through hooks of its own, or not at all.
_OF_OTHERS = ("agent_id", "cursor_version")
_ENTRYPOINT = "$CLAUDE_CODE_ENTRYPOINT"
_LIBRARIES = ("sdk-ts", "sdk-py")


class ClaudeHooks(Hooks):
    triggers = (
        Trigger("SessionStart"),
        Trigger("UserPromptSubmit"),
        Trigger("PostToolUseFailure", "Bash"),
        Trigger("Stop"),
        Trigger("SessionEnd"),
    )
    injects = ("SessionStart", "UserPromptSubmit", "PostToolUseFailure")
    pointer_fields = ("hook_event_name", "cwd", "source", "prompt_id", *_OF_OTHERS, _ENTRYPOINT)
    # A resumed session still holds what was preloaded.
    preload = Preload(
        Trigger("SessionStart", "startup|clear|compact"), '"${CLAUDE_PROJECT_DIR:-$PWD}"'
    )

    def file(self) -> Path:
        return _folder() / "settings.json"

    def translate(self, payload: Json) -> Event | None:
        if any(payload.get(field) for field in _OF_OTHERS):
            return None
        text = partial(text_of, payload)
        event = partial(
            Event,
            session=text("session_id"),
            folder=text("cwd"),
            message=text("prompt_id"),
            client="vscode" if _from_vscode(payload) else "",
        )
        if text(_ENTRYPOINT) in _LIBRARIES:
            # A program drives this session. Only the transcript says which prompts a person typed.
            return event("answer") if text("hook_event_name") == "Stop" else None
        match text("hook_event_name"):
            case "SessionStart" if text("source") in ("clear", "compact"):
                return event("reset")
            case "SessionStart" if text("source") not in ("resume", "fork"):
                return event("start")
            case "UserPromptSubmit":
                return event("prompt", prompt=text("prompt"))
            case "PostToolUseFailure" if not payload.get("is_interrupt"):
                return event("failure", command=text("tool_input", "command"), error=text("error"))
            case "Stop":
                return event("answer", answer=text("last_assistant_message"))
            case "SessionEnd":
                return event("end")
        return None

    def advice(self, content: Json) -> list[str]:
        if content.get("disableAllHooks"):
            return [f"No hook runs until you take disableAllHooks out of {self.file()}."]
        return []


def _from_vscode(payload: Json) -> bool:
    """VS Code dates its events, and keeps no transcript among Claude Code's projects."""
    transcript = Path(text_of(payload, "transcript_path"))
    return "timestamp" in payload and transcript.parent.parent.name != "projects"


def _overriding_projects(content: Json) -> list[str]:
    """Name the project folders that have their own entry, as `claude mcp add` makes by default."""
    projects = content.get("projects")
    folders = [
        name
        for name, project in (projects.items() if isinstance(projects, dict) else ())
        if isinstance(project, dict) and SERVER_NAME in (project.get("mcpServers") or ())
    ]
    if not folders:
        return []
    return [
        f"These projects have an entry of their own, which wins: {', '.join(folders)}. "
        f"`claude mcp remove {SERVER_NAME} --scope local` in each takes it out."
    ]


CLIENT = Client(
    "Claude Code",
    lambda: folder("CLAUDE_CONFIG_DIR", "") / ".claude.json",
    skills=lambda: _folder() / "skills",
    hooks=ClaudeHooks(),
    advice=_overriding_projects,
)
