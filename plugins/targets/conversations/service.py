"""The service through which other plugins store and read conversations."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cache, partial

from hipocampo import Catalogue, Memories, Memory, Operation, Sql, Writer, fields, labels
from hipocampo.plugins.targets.conversations import (
    drafting,
    erased_projects,
    removals,
    reviews,
    sightings,
    speech,
)
from hipocampo.plugins.targets.conversations.controls import Controls
from hipocampo.plugins.targets.conversations.keeping import Keeper
from hipocampo.plugins.targets.conversations.matching import Arrival, Match
from hipocampo.plugins.targets.conversations.planning import Plan
from hipocampo.services.conversations import TARGET, Exchange


class Store:
    def allows(self, memories: Memories, session: str, folder: str) -> bool:
        controls = Controls.read(memories.sql)
        return not (
            controls.paused_since
            or controls.excludes(folder)
            or removals.is_session_erased(memories.sql, session.strip())
        )

    def keep(
        self, memories: Memories, exchanges: Iterable[Exchange], operation: Operation | None = None
    ) -> Counter[str]:
        return Keeper(memories, operation).run(exchanges)

    def rehearse(self, memories: Memories, exchanges: Iterable[Exchange]) -> Counter[str]:
        return Keeper(memories, None, dry=True).run(exchanges)

    def latest(self, memories: Memories, project: str, count: int) -> list[Memory]:
        condition = f"""target = '{TARGET}' AND status = 'live'
            AND {labels.same("project", "project")} ORDER BY time DESC, key DESC LIMIT %(count)s"""
        return memories.read(lambda each: each.where(condition, project=project, count=count))

    def spoken(self, text: str) -> str:
        return speech.spoken(text)

    def masked(self, memories: Memories, text: str) -> str:
        return drafting.masked(memories, text)

    def unreviewed(self, memories: Memories, project: str | None, count: int) -> list[Memory]:
        return reviews.unreviewed(memories, project, count)

    def count_unreviewed(self, memories: Memories, project: str | None) -> int:
        return reviews.count_unreviewed(memories, project)

    def mark_reviewed(
        self, memories: Memories, ids: Iterable[str], operation: Operation | None = None
    ) -> int:
        work = partial(reviews.mark, ids=[fields.parse_id(each) for each in ids])
        return memories.write(work, operation or Operation("review", "conversations"))

    def recognise(
        self, sql: Sql, catalogue: Catalogue, exported: Sequence[Memory]
    ) -> dict[str, Memory | None]:
        arrivals = {
            each.id: Arrival(each, sightings.Sighting.of(each))
            for each in exported
            if each.target == TARGET
        }
        if not arrivals:
            return {}
        controls, plan = Controls.read(sql), Plan(sql, catalogue, list(arrivals.values()))
        is_excluded = cache(controls.excludes)
        found: dict[str, Memory | None] = {}
        for memory in (each for each in exported if each.id in arrivals):
            match, known = plan.find(arrivals[memory.id])
            if known and match > Match.WEAK:
                found[memory.id] = known.memory
            elif (
                plan.refusal(arrivals[memory.id])
                or controls.refusal(memory.time, None, None)
                or erased_projects.covers_memory(controls.erased_projects, memory)
                or is_excluded(str(memory.metadata.get("folder", "")))
            ):
                found[memory.id] = None
        return found

    def keys_of_session(self, sql: Sql, session: str) -> list[int]:
        return sightings.keys_of_session(sql, session)

    def forget(self, writer: Writer, session: str | None, project: str | None) -> None:
        if session:
            removals.note_session_erased(writer.sql, session)
        if project:
            erased_projects.note(writer, project)
        writer.registry.hook.hipocampo_forget_captured(
            sql=writer.sql, session=session, project=project, before=None
        )
