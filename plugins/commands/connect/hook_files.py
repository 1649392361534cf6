"""Adds our hooks to a client's file and takes them out, without touching the user's own."""

from __future__ import annotations

import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from hipocampo import InvalidInput
from hipocampo.plugins.commands.connect import launching
from hipocampo.plugins.commands.connect.files import ConfigFile, LeftAlone, snippet
from hipocampo.services.clients import HOOK_MARK, HookedEntry, HookProgram, Hooks, Preload, Trigger

_KEY = "hooks"
_PRELOAD_MARK = "# hipocampo connect"
_PRELOAD = " hipocampo preload "
_REFERENCE = re.compile(r"(\$\{\w+(?::-[\w./:@-]*)?\})")


class HookSet:
    """One command that runs at some of a client's events."""

    mark: str
    seconds = 3
    """The client's own limit for the hook. Codex allows no more at the end of a session."""

    def __init__(self, hooks: Hooks, triggers: Sequence[Trigger]) -> None:
        self._hooks, self._triggers = hooks, triggers
        self.path: Path = hooks.file().absolute()

    def command(self, earlier: str = "") -> str:
        raise NotImplementedError

    def owns(self, command: str) -> bool:
        return self.mark in command

    def present(self) -> bool:
        return self.path.is_file() and self.mark.encode() in self.path.read_bytes()

    def snippet(self) -> str:
        items = {each.event: [self._item(each)] for each in self._triggers}
        return snippet([_KEY], items, beside=self._hooks.preamble)

    def add(self) -> str:
        file, present = ConfigFile(self.path, self._hooks.syntax), self.present()
        for name, value in self._hooks.preamble.items():
            file.change([name], file.content.get(name, value))
        self._take_out(file, but=[each.event for each in self._triggers])
        for trigger in self._triggers:
            items = self._items(file, trigger.event)
            wanted = [self._refreshed(item) for item in items]
            if not any(self._is_ours(hook) for item in items for hook in _hooks_in(item)):
                wanted.append(self._item(trigger))
            file.change([_KEY, trigger.event], wanted)
        return "unchanged" if not file.save() else "updated" if present else "added"

    def remove(self) -> str:
        if not self.present():
            return "absent"
        file = ConfigFile(self.path, self._hooks.syntax)
        self._take_out(file)
        return "removed" if file.save() else "absent"

    def _take_out(self, file: ConfigFile, but: Sequence[str] = ()) -> None:
        events = file.get([_KEY])
        for event, items in events.items() if isinstance(events, dict) else ():
            if event not in but and isinstance(items, list):
                kept = [rest for item in items for rest in self._without_ours(item)]
                if kept != items and (kept or len(file.get([_KEY])) > 1):
                    file.change([_KEY, event], kept or None)
                elif kept != items:
                    file.change([_KEY], None)

    def _item(self, trigger: Trigger) -> dict[str, Any]:
        return self._hooks.item(trigger, self.command(), self.seconds)

    def _items(self, file: ConfigFile, event: str) -> list[Any]:
        if not isinstance(items := file.get([_KEY, event]) or [], list):
            raise LeftAlone(self.path, f"its {_KEY}.{event} is not a list")
        return items

    def _is_ours(self, hook: Any) -> bool:
        return isinstance(hook, dict) and self.owns(str(hook.get("command")))

    def _refreshed(self, item: Any) -> Any:
        """The item with our command up to date. What else the user has changed in it stays."""
        if self._is_ours(item):
            return item | {"command": self.command(item["command"])}
        if any(map(self._is_ours, _hooks_in(item))):
            return item | {_KEY: [self._refreshed(hook) for hook in item[_KEY]]}
        return item

    def _without_ours(self, item: Any) -> Iterator[Any]:
        others = [hook for hook in _hooks_in(item) if not self._is_ours(hook)]
        if others == _hooks_in(item):
            yield item
        elif others:
            yield item | {_KEY: others}


class PreloadHook(HookSet):
    """Runs `hipocampo preload` as a session starts, and captures nothing."""

    question = "Load the project's memories at the start of each session?"
    mark = _PRELOAD_MARK
    seconds = 10

    def __init__(self, hooks: Hooks, preload: Preload, variables: Mapping[str, str]) -> None:
        super().__init__(hooks, [preload.trigger])
        self._settings = [
            f"{name}={_quoted(value)}"
            for name, value in variables.items()
            if re.fullmatch(r"\w+", name, re.ASCII)
        ]
        self._arguments = f"{preload.folder} || true {_PRELOAD_MARK}"

    def command(self, earlier: str = "") -> str:
        """What follows `preload` is kept, since the user may have added flags."""
        start = " ".join([*self._settings, shlex.join(launching.launcher()[:-1])])
        return start + _PRELOAD + (earlier.rpartition(_PRELOAD)[2] or self._arguments)

    def owns(self, command: str) -> bool:
        return command.endswith(_PRELOAD_MARK) and _PRELOAD in command


class AutomaticHooks(HookSet):
    """Capture conversations, brief each session and recall."""

    mark = f" {HOOK_MARK} "

    def __init__(self, hooks: Hooks, program: HookProgram | None, entry: HookedEntry) -> None:
        super().__init__(hooks, hooks.triggers)
        self._program, self._entry = program, entry

    def command(self, earlier: str = "") -> str:
        if not self._program:
            raise InvalidInput(
                "No enabled plugin answers hooks. Run `hipocampo plugins enable capture` first."
            )
        return self._program.command(self._entry)

    def add(self) -> str:
        outcome = super().add()
        if self._program:
            self._program.installed(self._entry, self.path)
        return outcome

    def remove(self) -> str:
        outcome = super().remove()
        if self._program:
            self._program.removed(self._entry, self.path)
        return outcome

    def advice(self) -> Sequence[str]:
        return self._hooks.advice(ConfigFile(self.path, self._hooks.syntax).content)


def _hooks_in(item: Any) -> list[Any]:
    """The hooks of a group, or the item itself where a client has no groups."""
    grouped = item.get(_KEY) if isinstance(item, dict) else None
    return grouped if isinstance(grouped, list) else [item]


def _quoted(value: str) -> str:
    """Quote a value for the shell, except for ${NAME}, which the client also expands."""
    parts = filter(None, _REFERENCE.split(value))
    return "".join(f'"{part}"' if _REFERENCE.match(part) else shlex.quote(part) for part in parts)
