"""Checks everything that the store depends on, and says what to do about each fault."""

from __future__ import annotations

from contextlib import suppress

from pydantic import Field

from hipocampo import (
    Check,
    Finding,
    Memories,
    Offer,
    Operation,
    Options,
    Reply,
    Search,
    SearchResult,
    Task,
    Tool,
    Unavailable,
    hookimpl,
    kinds,
    tool,
)
from hipocampo.plugins.maintenance.health.catalogue import CatalogueCheck
from hipocampo.plugins.maintenance.health.parts import EmbedderCheck, PhasesCheck, PluginsCheck
from hipocampo.plugins.maintenance.health.schema import SchemaCheck
from hipocampo.plugins.maintenance.health.server import DiskCheck, ServerCheck, reach_database
from hipocampo.services.health import (
    HEALTH,
    cause,
    describe,
    finding_data,
    remedy,
    unchecked,
    verdict,
)


class DiskOptions(Options):
    warn_below_mb: int = Field(1000, ge=0, description="Free space under which health warns.")
    fail_below_mb: int = Field(100, ge=0, description="Free space under which health fails.")


class PhasesOptions(Options):
    unprobed: list[str] = Field(
        ["rerank"], description="Phases that health never runs, since they fetch a model."
    )


NEED_DATABASE: list[Offer[Check]] = [
    Offer("server", lambda kernel, options: ServerCheck()),
    Offer("schema", lambda kernel, options: SchemaCheck(kernel)),
    Offer("catalogue", lambda kernel, options: CatalogueCheck()),
]
NEED_NO_DATABASE: list[Offer[Check]] = [
    Offer("embedder", lambda kernel, options: EmbedderCheck()),
    Offer("disk", lambda kernel, options: DiskCheck(**vars(options)), DiskOptions),
    Offer("plugins", lambda kernel, options: PluginsCheck()),
]
PHASES = Offer("phases", lambda kernel, options: PhasesCheck(options.unprobed), PhasesOptions)


_QUICK = {"server", "schema", *(each.name for each in NEED_NO_DATABASE)}
_CATCH_UP_SECONDS = 5.0


def examine(memories: Memories, quick: bool = False) -> list[Finding]:
    """Run every check. The findings come in the order in which to repair them.

    With `quick`, run only the checks whose time does not grow with the store.
    """
    registry, basic = memories.kernel.registry, NEED_DATABASE + NEED_NO_DATABASE
    # The phases are checked last, because a search repairs some faults without reporting them.
    offers = sorted(
        registry.offers(kinds.CHECKS).values(), key=lambda each: (each is PHASES, each not in basic)
    )
    offers = [each for each in offers if not quick or each.name in _QUICK]
    findings = [reach_database(memories)]
    for done, offer in enumerate(offers):
        if findings[0].status == "error" and offer not in NEED_NO_DATABASE:
            continue
        memories.progress("Checking", done, len(offers))
        try:
            for finding in registry.get(kinds.CHECKS, offer.name).run(memories):
                findings.append(finding)  # This keeps what a check found before it failed.
        except Exception as error:
            plugin = registry.offered_by[kinds.CHECKS, offer.name]
            advice = f"Mend any other fault first; if this stays, report it to plugin {plugin!r}."
            detail = f"the check failed: {cause(memories, error)}"
            findings.append(Finding(offer.name, "error", detail, remedy(memories, advice)))
            if isinstance(error, Unavailable):
                findings[0] = reach_database(memories)
    memories.progress("Checking", len(offers), len(offers))
    return findings


@tool(command="health", read_only=True, terse="Find faults.")
def hipocampo_health(memories: Memories) -> Reply:
    """Check the database, indexes, embedder and plugins. Each fault comes with its remedy."""
    findings = examine(memories)
    if verdict(findings) == "warning" and any(f.name.startswith("indexer ") for f in findings):
        # An upgrade may bring an indexer. Searches fill it by themselves, so it needs the user
        # only if that fails or takes long.
        with suppress(Exception):  # The warning then stands, and its remedy names the cause.
            memories.catch_up(_CATCH_UP_SECONDS)
            findings = examine(memories)
    status = verdict(findings)
    headline = {"ok": "Healthy.", "warning": "Healthy, with warnings.", "error": "Not healthy."}
    return Reply(
        "\n".join([headline[status], *map(describe, findings)]),
        {"status": status, "findings": [finding_data(each) for each in findings]},
        unchecked(memories),
        ok=status != "error",
    )


@tool(for_agents=False, read_only=True)
def check_server(memories: Memories) -> Reply:
    """Run the quick part of hipocampo_health, which reads no memory."""
    findings = examine(memories, quick=True)
    data = {"findings": [finding_data(each) for each in findings]}
    return Reply("\n".join(map(describe, findings)), data, unchecked(memories))


class HealthTask:
    def run(self, memories: Memories, operation: Operation) -> Reply:
        return memories.call(hipocampo_health.name)


@hookimpl
def hipocampo_checks() -> list[Offer[Check]]:
    return [*NEED_DATABASE, *NEED_NO_DATABASE, PHASES]


@hookimpl
def hipocampo_services() -> list[Offer[object]]:
    return [HEALTH.offer(lambda kernel, options: examine)]


@hookimpl
def hipocampo_after_search(search: Search, result: SearchResult) -> None:
    if not search.request.probe:
        check = search.memories.kernel.registry.part(PHASES)
        check.record(search.memories.namespace, result.steps)


@hookimpl
def hipocampo_tools() -> list[Offer[Tool]]:
    return [hipocampo_health, check_server]


@hookimpl
def hipocampo_tasks() -> list[Offer[Task]]:
    return [Offer("health", lambda kernel, options: HealthTask())]
