"""The findings of all health checks, and helpers for writing and reporting findings."""

from __future__ import annotations

import logging
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from hipocampo import Finding, HipocampoError, Memories, Service, kinds

REPAIR = "Run `hipocampo repair`."
RESTORE = (
    "Bring back a backup with `hipocampo restore`. "
    "With none, `hipocampo repair --accept-loss` goes on without what is lost."
)
ASK_OPERATOR = "Ask the server's operator to run `hipocampo health`."

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Loss(Finding):
    """Stored data is gone. Only a person may call `accept`, which goes on without the data."""

    accept: Callable[[], object] | None = None


class Examiner(Protocol):
    def __call__(self, memories: Memories) -> list[Finding]:
        """Run every check. The findings come in the order in which to repair them."""


HEALTH = Service[Examiner]("health")


def examine(memories: Memories) -> list[Finding]:
    """Ask the service for the findings. If no plugin offers it, run each check in turn."""
    registry = memories.kernel.registry
    if examiner := registry.service(HEALTH):
        return examiner(memories)
    return [each for check in registry.all(kinds.CHECKS).values() for each in check.run(memories)]


def cause(memories: Memories, problem: Exception | str) -> str:
    """Say why something failed. Only the operator is told, since it may name hosts or paths."""
    if isinstance(problem, Exception) and not isinstance(problem, HipocampoError):
        log.debug("A plugin failed", exc_info=problem)
        problem = f"{type(problem).__name__}: {problem}"
    return " ".join(str(problem).split())[:500] if memories.operator else "an error on the server"


def remedy(memories: Memories, for_operator: str) -> str:
    return for_operator if memories.operator else ASK_OPERATOR


def unchecked(memories: Memories) -> list[str]:
    """A notice of what the checks leave out for this caller, if they leave out anything."""
    left_out = "The database's tables and indexes, the disk and the plugins were not checked"
    return [] if memories.operator else [f"{left_out}, since all share them. {ASK_OPERATOR}"]


def first_few(names: Sequence[str], total: int | None = None) -> str:
    more = (total or len(names)) - len(names[:8])
    return ", ".join(names[:8]) + (f" and {more:,} more" if more else "")


def verdict(findings: Iterable[Finding]) -> str:
    return max(
        (each.status for each in findings), key=("ok", "warning", "error").index, default="ok"
    )


def describe(finding: Finding) -> str:
    if finding.status == "ok":
        return f"ok {finding.name}: {finding.detail}"
    detail = finding.detail.rstrip(".")
    return f"{finding.status.upper()} {finding.name}: {detail}. {finding.remedy}".strip()


def finding_data(finding: Finding) -> dict[str, Any]:
    return {
        "name": finding.name,
        "status": finding.status,
        "detail": finding.detail,
        "remedy": finding.remedy,
        "repairable": finding.status != "ok" and finding.repair is not None,
    }
