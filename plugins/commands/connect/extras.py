"""What goes with a client's entry: the skill and the hooks, as far as the client has them."""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import Any, NamedTuple

from hipocampo import Kernel
from hipocampo.plugins.commands.connect import launching
from hipocampo.plugins.commands.connect.hook_files import AutomaticHooks, PreloadHook
from hipocampo.plugins.commands.connect.report import Report
from hipocampo.plugins.commands.connect.skill import Skill
from hipocampo.services.clients import CLIENTS, HOOK_PROGRAM, HookedEntry

Ask = Callable[[str, bool], bool]
"""Puts a question, with its default answer, to the person at the terminal."""

_CAPTURED = (
    "your prompts and the agent's final answers, with their project and time. Secrets are masked. "
    "Tool output, subagents and anything inside <private> tags are left out"
)
_CONTROL = "`hipocampo capture --help` shows how to pause this or exclude a folder."


class Wishes(NamedTuple):
    """For each extra: True adds it, False removes it, and None leaves it as it is or asks."""

    skill: bool | None
    hook: bool | None
    auto: bool | None


class Extras:
    def __init__(
        self, kernel: Kernel, name: str, env: dict[str, Any], forwarded: list[Any], report: Report
    ) -> None:
        self._client = client = kernel.registry.get(CLIENTS, name)
        self._report = report
        self._skill = Skill(client.skills()) if client.skills else None
        self._preload = self._automatic = None
        if (hooks := client.hooks) and hooks.preload:
            self._preload = PreloadHook(hooks, hooks.preload, launching.public(env))
        if hooks and os.name == "posix":  # The hooks need Unix sockets.
            handed_on = forwarded if client.forward_key else None
            entry = HookedEntry(name, env, handed_on, lasting=not launching.in_a_cache())
            self._automatic = AutomaticHooks(hooks, kernel.registry.service(HOOK_PROGRAM), entry)

    def show(self, wishes: Wishes) -> None:
        report = self._report
        if self._skill and wishes.skill:
            report.notices.append(f"The skill goes in {self._skill.path}.")
        if wishes.auto and self._automatic:
            report.data["auto_snippet"] = text = self._automatic.snippet()
            report.lines.append(text)
            report.notices += [
                f"The hooks go in {self._automatic.path}.",
                f"They keep {_CAPTURED}.",
            ]
        elif wishes.auto:
            report.notices.append(self._no_hooks())
        elif wishes.hook and self._preload:
            report.data["hook_snippet"] = text = self._preload.snippet()
            report.lines.append(text)
            report.notices.append(f"The hook goes in {self._preload.path}.")

    def add(self, wishes: Wishes, ask: Ask | None) -> bool:
        """Bring the extras in line with the wishes. Tell whether automatic memory was asked for."""
        automatic, wanted = self._automatic, wishes.auto
        is_on = bool(automatic and (automatic.present() if wanted is None else wanted))
        if self._skill:
            self._offer("skill", self._skill, wishes.skill, ask)
        if self._preload and not is_on:
            self._offer("hook", self._preload, wishes.hook, ask)
        if automatic and wanted is None and not is_on:
            question = f"Remember automatically? This keeps {_CAPTURED}."
            if ask:
                is_on = wanted = ask(question, False)
            else:
                self._report.notices.append(f"{question} Run this again with --auto.")
        if automatic and is_on:
            self._switch_on(automatic)
        elif automatic and wanted is False:
            self._switch_off(automatic)
        elif wanted:
            self._report.data["auto"] = "unsupported"
            self._report.notices.append(self._no_hooks())
        return bool(wanted)

    def remove(self) -> None:
        for part, extra in (("skill", self._skill), ("hook", self._preload)):
            if extra:
                self._report.attempt(part, extra.path, extra.remove)
        if self._automatic:
            self._switch_off(self._automatic)

    def _switch_off(self, automatic: AutomaticHooks) -> None:
        self._report.attempt("auto", automatic.path, automatic.remove)
        if self._report.data["auto"] == "removed":
            title = self._client.title
            self._report.notices.append(f"Restart {title}: an open session may keep its hooks.")

    def _switch_on(self, automatic: AutomaticHooks) -> None:
        report, by_hand = self._report, f"Add this by hand:\n{automatic.snippet()}"
        if not report.attempt("auto", automatic.path, automatic.add, by_hand):
            return
        if self._preload:  # The new hooks brief a session, and it must not be briefed twice.
            report.attempt("hook", self._preload.path, self._preload.remove)
        report.lines.append(f"From now on, Hipocampo keeps {_CAPTURED}. {_CONTROL}")
        report.notices += automatic.advice()

    def _offer(
        self, part: str, extra: Skill | PreloadHook, wanted: bool | None, ask: Ask | None
    ) -> None:
        if wanted is False:
            self._report.attempt(part, extra.path, extra.remove)
        elif wanted or extra.present() or (ask and ask(extra.question, True)):
            by_hand = "" if isinstance(extra, Skill) else f"Add this by hand:\n{extra.snippet()}"
            self._report.attempt(part, extra.path, extra.add, by_hand)
        elif not ask:
            self._report.notices.append(f"{extra.question} Run this again with --{part}.")

    def _no_hooks(self) -> str:
        where = " on Windows" if self._client.hooks else ""
        return (
            f"Hipocampo has no hooks for {self._client.title}{where}, so nothing is captured or "
            "recalled automatically there. Its agent can still search and save."
        )
