"""Runs the repairs that the health checks offer, and reports the faults that remain."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace

import click

from hipocampo import (
    Finding,
    Kernel,
    Memories,
    Offer,
    Operation,
    Options,
    Reply,
    Task,
    Tool,
    echo,
    hookimpl,
    json_option,
    no_progress,
    print_reply,
    tool,
)
from hipocampo.services.health import (
    ASK_OPERATOR,
    Loss,
    cause,
    describe,
    examine,
    finding_data,
    unchecked,
    verdict,
)

_ROUNDS = 6  # One repair may uncover another fault: an extension, its table, then an index.


@tool(command="repair", idempotent=True, terse="Mend faults.")
def hipocampo_auto_repair(memories: Memories) -> Reply:
    """Mend the faults that hipocampo_health finds, where possible. No memory is changed."""
    return repair(memories)


def repair(memories: Memories, accepted: Sequence[str] = ()) -> Reply:
    """Repair and check again until nothing changes. `accepted` names losses to go on without."""
    memories.check_writable()
    tried: dict[str, Finding] = {}
    refusals: dict[str, str] = {}
    faults = _faults(memories)
    for _ in range(_ROUNDS):
        mends = [(fault, mend) for fault in faults if (mend := _mend(fault, accepted))]
        for fault, mend in mends:
            memories.progress(f"Repairing: {fault.name}")
            tried.setdefault(fault.name, fault)
            refusals.pop(fault.name, None)
            try:
                mend()
            except Exception as error:
                refusals[fault.name] = cause(memories, error)
        before, faults = faults, _faults(memories) if mends else faults
        # A failed repair may hide its fault, as when a table was created but not refilled.
        seen = {fault.name for fault in faults}
        faults += [tried[name] for name in refusals if name not in seen]
        if {fault.name for fault in before} == {fault.name for fault in faults}:
            break
    if any(fault.name == "database" for fault in faults):
        tried.clear()  # Without the database, no repair can be confirmed.
    remaining = {fault.name for fault in faults}
    mended = [fault for name, fault in tried.items() if name not in remaining]
    return replace(_report(mended, faults, refusals), notices=unchecked(memories))


def _faults(memories: Memories) -> list[Finding]:
    return [finding for finding in examine(memories) if finding.status != "ok"]


def _mend(fault: Finding, accepted: Sequence[str]) -> Callable[[], object] | None:
    return fault.accept if isinstance(fault, Loss) and fault.name in accepted else fault.repair


def _report(mended: list[Finding], faults: list[Finding], refusals: dict[str, str]) -> Reply:
    headline = f"Mended {len(mended)}; {len(faults) or 'none'} left."
    lines = [headline if mended or faults else "Nothing needed repair."]
    for fault in mended:
        outcome = "went on without" if isinstance(fault, Loss) else "mended"
        lines.append(f"{outcome} {fault.name} ({fault.detail})")
    for fault in faults:
        refusal = refusals.get(fault.name)
        lines.append(describe(fault) + (f" The repair failed: {refusal}" if refusal else ""))
    status = verdict(faults)
    data = {
        "status": status,
        "mended": [{"name": fault.name, "detail": fault.detail} for fault in mended],
        "remaining": [finding_data(f) | {"failure": refusals.get(f.name)} for f in faults],
    }
    return Reply("\n".join(lines), data, ok=status != "error")


class RepairTask:
    def run(self, memories: Memories, operation: Operation) -> Reply:
        own = repair(memories)
        if memories.operator:
            return own
        # A token's cycle can count as the daily one, so it repairs the server too, without details.
        server = repair(replace(memories, operator=True, progress=no_progress))
        if not own.ok and server.data["mended"]:
            own = repair(memories)
        if own.ok and not server.ok:
            return Reply(f"{own.text}\nThe server has a fault. {ASK_OPERATOR}", own.data, ok=False)
        return own


def _command(kernel: Kernel, options: Options) -> click.Command:
    @click.command(help=hipocampo_auto_repair.factory(kernel, options).description)
    @click.option(
        "--accept-loss",
        is_flag=True,
        help="Go on without data that is lost, rather than restore a backup. Asks first.",
    )
    @json_option
    def command(accept_loss: bool, as_json: bool) -> None:
        memories, accepted = kernel.memories(progress=kernel.progress), []
        for loss in _faults(memories) if accept_loss else ():
            if isinstance(loss, Loss):
                echo(f"{loss.name}: {loss.detail}", err=True)
                if click.confirm("Go on without it? This cannot be undone.", err=True):
                    accepted.append(loss.name)
        print_reply(repair(memories, accepted), as_json)

    return command


@hookimpl
def hipocampo_tools() -> list[Offer[Tool]]:
    return [hipocampo_auto_repair]


@hookimpl
def hipocampo_commands() -> list[Offer[click.Command]]:
    return [Offer("repair", _command)]


@hookimpl
def hipocampo_tasks() -> list[Offer[Task]]:
    return [Offer("repair", lambda kernel, options: RepairTask())]


@hookimpl
def hipocampo_requires() -> list[str]:
    return ["health"]
