"""Answers the hooks of a client, from within the server that the client runs."""

from __future__ import annotations

from typing import TYPE_CHECKING

from pydantic import Field

from hipocampo import (
    Check,
    Job,
    Kernel,
    Memories,
    Offer,
    Options,
    Reply,
    Tool,
    fields,
    hookimpl,
    tool,
)
from hipocampo.services.clients import HOOK_PROGRAM, HookProgram

if TYPE_CHECKING:
    from hipocampo.plugins.automatic.capture.job import Capture

_EVERY = 1.0  # seconds


class CaptureOptions(Options):
    # With a recall, this stays under the 10,000 characters that clients take from a hook.
    briefing: int = Field(
        3800, ge=0, le=8000, description="The characters of a session's briefing, or 0 for none."
    )


class CaptureJob:
    """Does nothing, and opens no socket, in a home for which no hooks were ever set up."""

    def __init__(self, kernel: Kernel, options: CaptureOptions) -> None:
        self._kernel, self.briefing = kernel, options.briefing
        self.capture: Capture | None = None

    def run(self) -> float:
        if (self._kernel.settings.home / "hooks").is_dir():
            from hipocampo.plugins.automatic.capture.job import Capture

            self.capture = self.capture or Capture(self._kernel, self.briefing)
            self.capture.run()
        return _EVERY


def _program(kernel: Kernel, options: Options) -> HookProgram:
    from hipocampo.plugins.automatic.capture.program import Program

    return Program(kernel)


def _check(kernel: Kernel, options: Options) -> Check:
    from hipocampo.plugins.automatic.capture.check import HooksCheck

    return HooksCheck()


JOB = Offer("capture", CaptureJob, CaptureOptions)


@tool(for_agents=False, read_only=True)
def show_briefing(memories: Memories, project: fields.Label) -> Reply:
    """Give a project's briefing at the length that hooks send, or else at the default one."""
    budget = memories.kernel.registry.part(JOB).briefing
    length = {"budget": budget} if budget else {}
    reply = memories.call("preload_context", {"project": project, **length})
    return Reply(reply.text, reply.data | {"automatic": bool(budget)}, reply.notices)


@hookimpl
def hipocampo_tools() -> list[Offer[Tool]]:
    return [show_briefing]


@hookimpl
def hipocampo_jobs() -> list[Offer[Job]]:
    return [JOB]


@hookimpl
def hipocampo_services() -> list[Offer[object]]:
    return [HOOK_PROGRAM.offer(_program)]


@hookimpl
def hipocampo_checks() -> list[Offer[Check]]:
    return [Offer("hooks", _check)]


@hookimpl
def hipocampo_shutdown(kernel: Kernel) -> None:
    if kernel.serving and (capture := kernel.registry.part(JOB).capture):
        capture.close()
