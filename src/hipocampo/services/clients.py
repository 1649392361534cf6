"""MCP clients: where each lists its servers and its hooks, and what those hooks report."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from pathlib import Path
from types import MappingProxyType
from typing import Any, Literal, NamedTuple, Protocol

from hipocampo import Kind, Service

SERVER_NAME = "hipocampo"
"""The name of Hipocampo's entry among a client's servers."""
HOOK_MARK = "hipocampo-hook"
"""A word in the command of every hook that `connect --auto` writes."""

Json = Mapping[str, Any]
Moment = Literal["start", "reset", "prompt", "failure", "answer", "end"]


@dataclass(frozen=True)
class Event:
    """What a client's hook reported, in terms that are the same for every client."""

    moment: Moment
    """A "start" is a new session. A "reset" is a context that was compacted or cleared."""
    session: str
    folder: str
    _: KW_ONLY
    other_folders: tuple[str, ...] = ()
    """The rest of a workspace that has several. If any is excluded, nothing is captured."""
    message: str = ""
    """The client's id for the prompt of this turn, if it has one."""
    prompt: str = ""
    answer: str = ""
    command: str = ""
    error: str = ""
    context: str = ""
    """For a client that reports no compaction: a value that changes from prompt to prompt then."""
    client: str = ""
    """The client that sent the event, if it is another than the one whose hook it ran."""


class Trigger(NamedTuple):
    """One of a client's events, with the client's own filter for it."""

    event: str
    matcher: str = ""


class Preload(NamedTuple):
    """How `connect --hook` has a client run `hipocampo preload` and read its plain text."""

    trigger: Trigger
    folder: str
    """A word for the shell that gives the project's folder."""


class Hooks:
    """A client's hooks. The defaults are the layout that most clients took from Claude Code."""

    triggers: Sequence[Trigger] = ()
    injects: Sequence[str] = ()
    """The events whose reply can add text to the agent's context."""
    session_field = "session_id"
    transcript_field = "transcript_path"
    pointer_fields: Sequence[str] = ("hook_event_name", "cwd")
    """The other fields that `translate` needs to place an event. They are written to disk, so
    none may hold anything that was said. `$NAME` stands for a variable of the hook's process."""
    syntax = "json"
    preamble: Json = MappingProxyType({})
    """What the file must hold beside `hooks`."""
    preload: Preload | None = None

    def file(self) -> Path:
        """The JSON file that lists the hooks, by event, under the key `hooks`."""
        raise NotImplementedError

    def translate(self, payload: Json) -> Event | None:
        """The event in a hook's input, or None to ignore it. A pointer's input has no text."""
        raise NotImplementedError

    def item(self, trigger: Trigger, command: str, seconds: int) -> dict[str, Any]:
        """What goes in the event's list: one hook, or a group that holds it under `hooks`."""
        hook = {"type": "command", "command": command, "timeout": seconds}
        return ({"matcher": trigger.matcher} if trigger.matcher else {}) | {"hooks": [hook]}

    def can_inject(self, payload: Json) -> bool:
        return payload.get("hook_event_name") in self.injects

    def reply(self, payload: Json, text: str) -> Json:
        """The output with which a hook adds this text to the agent's context."""
        event = payload["hook_event_name"]
        return {"hookSpecificOutput": {"hookEventName": event, "additionalContext": text}}

    def advice(self, content: Json) -> Sequence[str]:
        """What the user must still do before the hooks run, given what their file holds."""
        return ()


@dataclass(frozen=True)
class Client:
    """Where a client lists its MCP servers, the format of an entry, and what else it supports."""

    title: str
    file: Callable[[], Path]
    section: Callable[[Path, Json], tuple[str, ...]] = lambda *_: ("mcpServers",)
    """The keys that lead to the servers, given the file and what it holds."""
    _: KW_ONLY
    type: str | None = "stdio"
    env_key: str = "env"
    command_is_list: bool = False
    syntax: str = "json"
    """One of "json", "jsonc" (JSON with comments) and "toml"."""
    forward_key: str | None = None
    """For a client that keeps its environment from servers: the key that lists the exceptions."""
    skills: Callable[[], Path] | None = None
    """The folder of the user's skills."""
    hooks: Hooks | None = None
    advice: Callable[[Json], Sequence[str]] = lambda content: ()
    """What could keep the entry from working, given what the file holds."""

    def entry(self, words: Sequence[str], env: Json, forwarded: Sequence[Any] = ()) -> Json:
        entry: dict[str, Any] = {"type": self.type} if self.type else {}
        if self.command_is_list:
            entry["command"] = list(words)
        else:
            entry |= {"command": words[0], "args": list(words[1:])}
        if self.forward_key and forwarded:
            entry[self.forward_key] = list(forwarded)
        return entry | ({self.env_key: dict(env)} if env else {})


CLIENTS = Kind[Client]("clients")
"""An offer's name is what users give to `hipocampo connect`, and the source of its exchanges."""


class HookedEntry(NamedTuple):
    """A client's entry, whose server the hooks must reach."""

    client: str
    variables: Json
    forwarded: Sequence[str] | None = None
    """The variables that the client hands on from its own environment. None stands for all."""
    lasting: bool = True
    """False if this installation is in a cache that may be emptied."""


class HookProgram(Protocol):
    def command(self, entry: HookedEntry) -> str:
        """The shell command for every hook of this client. It holds `HOOK_MARK`."""

    def installed(self, entry: HookedEntry, file: Path) -> None:
        """Note that this file holds the hooks, so that servers listen and health checks them."""

    def removed(self, entry: HookedEntry, file: Path) -> None:
        """Note that the hooks have left this file."""


HOOK_PROGRAM = Service[HookProgram]("hook_program")


def text_of(payload: Json, *keys: str) -> str:
    """The string that the keys lead to in a hook's input, or an empty one."""
    value: Any = payload
    for key in keys:
        value = value.get(key) if isinstance(value, Mapping) else None
    return value if isinstance(value, str) else ""
