"""Lets a server answer the commands that `asking` sends it."""

from __future__ import annotations

import argparse
import logging
import os
import threading
from typing import Any

import click

from hipocampo.core.assembly import kinds
from hipocampo.core.cli import asking
from hipocampo.core.cli.flags import asks_only_for_help, refuse_empty, take_shared_flags
from hipocampo.core.cli.likeness import Likeness
from hipocampo.core.cli.terminal import inert
from hipocampo.core.cli.tool_commands import as_arguments, tool_command
from hipocampo.core.errors import HipocampoError
from hipocampo.core.kernel import Kernel
from hipocampo.core.sockets import calling
from hipocampo.core.sockets.listening import Call, Listener
from hipocampo.core.tools import Tool

_LOOK_EVERY = 60.0  # seconds, for a socket that has been removed

log = logging.getLogger(__name__)


class AnsweringKernel(Kernel):
    """The kernel of the `hipocampo` command. Once it serves, it also listens for commands."""

    def __init__(self, **flags: Any) -> None:
        super().__init__(**flags)
        self._listeners: list[Listener] = []
        self._listening = threading.Lock()

    def start_background(self) -> None:
        super().start_background()
        if os.name == "posix" and self._listening.acquire(blocking=False):
            self.jobs.start({"commands": self._listen})

    def close(self) -> None:
        for listener in self._listeners:
            listener.close()
        super().close()

    def _listen(self) -> float:
        self._listeners = self._listeners or [
            Listener(self.settings.home, f"{asking.FOLDER}/{name}", _Answerer(self, tool).answer)
            for tool in self.registry.all(kinds.TOOLS).values()
            if tool.served
            and tool.read_only
            and (name := tool.command)
            and name not in self.registry.offers("commands")  # That would replace the tool's.
        ]
        try:
            for listener in self._listeners:
                listener.ensure()
        except OSError as error:  # With an external database, the home may be read-only.
            log.debug("Commands will run alone: %s", error)
        return _LOOK_EVERY


class _Answerer:
    def __init__(self, kernel: Kernel, tool: Tool) -> None:
        self._kernel, self._tool = kernel, tool
        self._command, self._likeness = tool_command(kernel, tool), Likeness(kernel)

    def answer(self, call: Call) -> None:
        if not (hello := call.line()):
            return
        try:
            values = self._parse(hello)
        except (HipocampoError, click.ClickException, argparse.ArgumentError, RuntimeError):
            values = None
        if values is None:
            call.offer(calling.REFUSED)
            return
        embeddings = self._kernel.embeddings
        call.offer(
            calling.READY if embeddings.ready or not embeddings.enabled else calling.STARTING
        )
        if call.line():
            call.reply(self._run(**values))

    def _parse(self, hello: dict[str, Any]) -> dict[str, Any] | None:
        """The command's values, or None if only the caller can run it faithfully."""
        if hello.get("installation") != asking.INSTALLATION:
            return None
        flags, words = take_shared_flags(hello["arguments"], exit_on_error=False)
        refuse_empty(flags)
        if words[:1] != [self._tool.command] or asks_only_for_help(words):
            return None
        if not self._likeness.fits(flags, hello["environment"], hello["home"], hello["folder"]):
            return None
        # With no option for help, click fails on `--help` rather than printing it here.
        values = self._command.make_context(words[0], words[1:], help_option_names=[]).params
        return None if "-" in values.values() else values  # A dash is the caller's input.

    def _run(self, as_json: bool, **values: Any) -> dict[str, Any] | None:
        """The output, or None if the command alone would write an error or a warning."""
        kernel, witness = self._kernel, _Witness()
        logging.root.addHandler(witness)
        try:
            reply = kernel.memories(progress=witness.notice).call(
                self._tool.name, as_arguments(values)
            )
        except HipocampoError:
            return None
        finally:
            logging.root.removeHandler(witness)
        if witness.noticed or kernel.embeddings.failing:
            return None
        return {"output": inert(reply.render(as_json)), "ok": reply.ok}


class _Witness(logging.Handler):
    """Notices whether this thread has something to say on standard error."""

    def __init__(self) -> None:
        super().__init__(logging.WARNING)
        self._thread, self.noticed = threading.get_ident(), False

    def emit(self, record: logging.LogRecord) -> None:
        if record.thread == self._thread:
            self.noticed = True

    def notice(self, step: str, done: int = 0, total: int | None = None) -> None:
        self.noticed = True
