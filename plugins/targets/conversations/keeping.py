"""Stores a stream of exchanges in batches, each of which is one transaction."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from functools import lru_cache, partial
from itertools import chain, pairwise

from hipocampo import (
    Catalogue,
    Draft,
    InvalidInput,
    Memories,
    Memory,
    Operation,
    Sql,
    Writer,
    labels,
)
from hipocampo.plugins.targets.conversations import drafting, removals, reviews, sightings
from hipocampo.plugins.targets.conversations.controls import Controls
from hipocampo.plugins.targets.conversations.erased_projects import ErasedProjects
from hipocampo.plugins.targets.conversations.matching import Arrival
from hipocampo.plugins.targets.conversations.planning import Plan
from hipocampo.plugins.targets.conversations.sightings import Sighting
from hipocampo.services.conversations import TARGET, Exchange
from hipocampo.services.projects import PROJECTS

CAPTURE = "capture"
"""The kind of the operations that hooks make."""

# A batch holds the namespace's lock, so its size bounds how long a save or a hook waits.
_BATCH_EXCHANGES = 200
_BATCH_CHARACTERS = 200_000
_CACHED_FOLDERS = 1024
_ROUNDING = timedelta(minutes=1)  # Some transcripts give times without seconds.
_PLANNED = (
    "hipocampo.memories, hipocampo.passages (namespace, key), hipocampo.conversation_sightings"
)


@dataclass
class Offered(Arrival):
    exchange: Exchange
    next_at: datetime | None
    """When the session's next prompt was sent, if that is known."""

    def was_answered_in_a_pause(self, controls: Controls) -> bool:
        """An answer without a time may have come at any moment until the next prompt."""
        if given := drafting.in_utc(self.exchange.answered_at):
            return controls.was_paused(given, given)
        latest = self.next_at + _ROUNDING if self.next_at else drafting.in_utc(self.exchange.before)
        earliest = self.seen.at or drafting.in_utc(self.exchange.after)
        return latest is not None and controls.was_paused(earliest, latest)

    def without_answer(self) -> Offered:
        draft, seen = (
            self.draft.replace(attachments={}),
            self.seen._replace(answer=b"", final=False),
        )
        return Offered(draft, seen, self.exchange, self.next_at)


class Keeper:
    """One call of `keep`, or of `rehearse` if `dry` is set."""

    def __init__(self, memories: Memories, operation: Operation | None, dry: bool = False) -> None:
        self._memories, self._operation, self._dry = memories, operation, dry
        memories.check_writable()
        self._controls = Controls.read(memories.sql)
        self._is_excluded = lru_cache(_CACHED_FOLDERS)(self._controls.excludes)
        self._erased = ErasedProjects(memories, self._controls.erased_projects)
        self._project = lru_cache(_CACHED_FOLDERS)(self._name_project)
        self._left_out = Counter[str]()
        self._added, self._analyse_at = 0, _BATCH_EXCHANGES

    def run(self, exchanges: Iterable[Exchange]) -> Counter[str]:
        """While the database stores one batch, the next is read and masked."""
        stored = Counter[str]()
        with ThreadPoolExecutor(1) as writer:
            writing: Future[Counter[str]] | None = None
            for batch in self._batches(self._arrivals(exchanges)):
                stored += writing.result() if writing else Counter()
                writing = writer.submit(self._write, batch)
            stored += writing.result() if writing else Counter()
        return stored + self._left_out

    def _write(self, batch: Sequence[Offered]) -> Counter[str]:
        memories = self._memories
        if self._dry:
            return self._plan(memories.sql, memories.catalogue, batch).outcomes
        summary = f"a session of {batch[0].seen.client or 'a client'}"
        outcomes = memories.write(
            partial(self._store, batch), self._operation or Operation(CAPTURE, summary)
        )
        self._added += outcomes["added"]
        if self._added >= self._analyse_at:
            # PostgreSQL keeps the plans that it made for small tables, and they slow every insert.
            memories.sql.script(f"ANALYZE (SKIP_LOCKED) {_PLANNED}")
            self._analyse_at = 4 * self._added
        return outcomes

    def _arrivals(self, exchanges: Iterable[Exchange]) -> Iterator[Offered]:
        repeats = Counter[bytes]()
        for exchange, following in pairwise(chain(exchanges, [None])):
            assert exchange is not None
            goes_on = following is not None and following.session == exchange.session
            if draft := self._draft(exchange):
                seen = Sighting.of(draft)._replace(at=drafting.in_utc(exchange.at))
                if not seen.live:
                    seen = seen._replace(repeat=repeats[seen.prompt], final=goes_on)
                    repeats[seen.prompt] += 1
                next_at = following.at if following and goes_on else None
                yield Offered(draft, seen, exchange, drafting.in_utc(next_at))
            if not goes_on:
                repeats.clear()

    def _draft(self, exchange: Exchange) -> Draft | None:
        """The exchange as a draft, or None once the reason why it has none is counted."""
        if any(map(self._is_excluded, _folders(exchange))):
            reason = "excluded"
        elif self._erased.covers(exchange, _said_at(exchange)):
            reason = "erased"
        else:
            try:
                if draft := drafting.draft_of(self._memories, exchange, self._project_of(exchange)):
                    return draft
                reason = "skipped"
            except InvalidInput:
                reason = "refused"
        self._left_out[reason] += 1
        return None

    def _project_of(self, exchange: Exchange) -> str:
        """The project's name. What will not be kept must leave no record of its folder."""
        if not exchange.folder or _refusal(self._controls, exchange):
            return exchange.project
        return self._project(exchange.folder, exchange.remote) or exchange.project

    def _name_project(self, folder: str, remote: str) -> str:
        namer = self._memories.kernel.registry.service(PROJECTS)
        return namer.of_folder(self._memories, folder, remote, not self._dry) if namer else ""

    def _batches(self, arrivals: Iterable[Offered]) -> Iterator[list[Offered]]:
        batch, size = list[Offered](), 0
        for arrival in arrivals:
            is_full = len(batch) >= _BATCH_EXCHANGES or size >= _BATCH_CHARACTERS
            is_other = bool(batch) and batch[0].seen.session != arrival.seen.session
            if is_full or (is_other and not self._operation and not self._dry):
                yield batch
                batch, size = [], 0
            batch.append(arrival)
            size += len(arrival.draft.content) + len(arrival.answer)
        if batch:
            yield batch

    def _plan(self, sql: Sql, catalogue: Catalogue, batch: Sequence[Offered]) -> Plan:
        """Read the controls again, because they may have changed while the batch was made."""
        controls, allowed, refused = Controls.read(sql), list[Offered](), Counter[str]()
        is_excluded = self._is_excluded
        if controls.excluded != self._controls.excluded:
            is_excluded = lru_cache(_CACHED_FOLDERS)(controls.excludes)
        lately = controls.erased_projects - self._controls.erased_projects
        erased = ErasedProjects(self._memories, lately)
        for each in batch:
            reason = "excluded" if any(map(is_excluded, _folders(each.exchange))) else ""
            if erased.covers(each.exchange, _said_at(each.exchange)):
                reason = "erased"
            if reason := reason or _refusal(controls, each.exchange) or self._refused_before(each):
                refused[reason] += 1
            elif is_excluded(each.exchange.answer_folder) or each.was_answered_in_a_pause(controls):
                allowed.append(each.without_answer())
            else:
                allowed.append(each)
        if (since := controls.paused_since) and not self._dry:
            heard = [each.seen for each in batch if each.seen.live]
            removals.note_paused(sql, [each for each in heard if not each.at or each.at >= since])
        importing = self._operation.kind == "import" if self._operation else self._dry
        plan = Plan(sql, catalogue, allowed, importing)
        plan.place_all(allowed)
        plan.outcomes += refused
        return plan

    def _refused_before(self, arrival: Offered) -> str:
        """What the controls refused at the start has no project, so it stays refused."""
        return _refusal(self._controls, arrival.exchange)

    def _store(self, batch: Sequence[Offered], writer: Writer) -> Counter[str]:
        plan = self._plan(writer.sql, writer.catalogue, batch)
        completed = [
            (known.memory, known.draft)
            for known in plan.stored
            if known.memory and isinstance(known.draft, Memory) and known.draft is not known.memory
        ]
        if plan.new or completed:
            self._choose_operation(writer, batch[0].seen.session)
        names = {
            project: labels.project_name(writer.sql, project) or project
            for project in {known.draft.project for known in plan.new}
            if project
        }
        added = [
            writer.new(
                known.draft.replace(project=names.get(known.draft.project or "")),
                saved_at=writer.now + timedelta(microseconds=position),  # This keeps the order.
            )
            for position, known in enumerate(plan.new)
        ]
        writer.add(added)
        if completed:
            reviews.reopen(writer.sql, [each.key for each in writer.revise_all(completed)])
        pairs = zip(added, plan.new, strict=True)
        sightings.replace(writer.sql, [(m.key, each) for m, known in pairs for each in known.fresh])
        sightings.store(
            writer.sql, [(k.memory.key, each) for k in plan.stored if k.memory for each in k.fresh]
        )
        return plan.outcomes

    def _choose_operation(self, writer: Writer, session: str) -> None:
        """Continue the session's operation, so that capture does not flood the journal."""
        if self._operation is None:
            if begun := _operation_of(writer.sql, session):
                writer.join_operation(begun)
        elif writer.operation_id and writer.sql.value(
            "SELECT undone_by FROM hipocampo.operations "
            "WHERE namespace = %(namespace)s AND id = %(id)s",
            id=writer.operation_id,
        ):
            raise InvalidInput("The import was undone while it ran, so it has stopped.")


def _folders(exchange: Exchange) -> tuple[str, ...]:
    return exchange.folder, *exchange.other_folders


def _said_at(exchange: Exchange) -> datetime | None:
    return drafting.in_utc(exchange.at) or (datetime.now(UTC) if exchange.live else None)


def _refusal(controls: Controls, exchange: Exchange) -> str:
    if exchange.live and not exchange.at:
        return "paused" if controls.paused_since else ""
    reported = drafting.in_utc(exchange.answered_at if exchange.answer else exchange.at)
    if exchange.live and reported and controls.paused_since and reported < controls.paused_since:
        controls = replace(controls, paused_since=None)  # It was already on its way.
    return controls.refusal(*map(drafting.in_utc, (exchange.at, exchange.after, exchange.before)))


def _operation_of(sql: Sql, session: str) -> int | None:
    """The operation that captured the session's latest exchange, unless it has been undone."""
    begun: int | None = sql.value(
        f"""SELECT max(o.id) FROM hipocampo.changes c JOIN hipocampo.operations o
                ON o.namespace = c.namespace AND o.id = c.operation
            WHERE c.namespace = %(namespace)s AND o.kind = '{CAPTURE}' AND o.undone_by IS NULL
              AND c.key = (SELECT max(key) FROM hipocampo.memories
                           WHERE namespace = %(namespace)s AND session_id = %(session)s
                             AND target = '{TARGET}')""",
        session=session,
    )
    return begun
