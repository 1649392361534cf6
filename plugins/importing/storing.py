"""Carries out the plans for one batch, inside its transaction."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from datetime import timedelta
from typing import Any

from hipocampo import InvalidInput, Kernel, Memory, Sql, Writer
from hipocampo.plugins.importing import NAME
from hipocampo.plugins.importing.entries import Batch, Earlier
from hipocampo.plugins.importing.ledger import note, note_retirement, rename_origins
from hipocampo.plugins.importing.matching import Matcher, Plan
from hipocampo.plugins.importing.personal import mark_earlier
from hipocampo.services.export_jsonl import renumbered
from hipocampo.services.rows import ROW_STORE, ROWS, Row, RowStore


def store_batch(writer: Writer, batch: Batch, highest_id: int) -> list[Plan]:
    matcher = Matcher(writer.sql, writer.catalogue, batch)
    plans = [matcher.plan(entry) for entry in batch.entries]
    referenced = [matcher.plan(entry) for entry in batch.referenced]
    to_come = [plan for plan in referenced if plan.memory is None and plan.outcome == "added"]
    new = [plan for plan in plans if plan.memory is None and plan.outcome == "added"]
    changed = [plan for plan in plans if plan.memory and plan.outcome != "present"]
    if new or to_come:  # No other save may draw an id that a later batch brings along.
        writer.reserve_ids(highest_id)
    for position, plan in enumerate(new):
        saved_at = plan.entry.saved_at or writer.now + timedelta(microseconds=position)
        plan.memory = writer.new(plan.entry.draft, plan.id, saved_at=saved_at)
        plan.id = plan.memory.id
    for plan in to_come:
        plan.id = plan.id or writer.new(plan.entry.draft).id
    # A reference to a record that the source lacks is dropped if its id is in use here.
    ids: dict[str, str | None] = dict.fromkeys(matcher.taken)
    ids |= {plan.entry.id: plan.id for plan in reversed([*plans, *referenced]) if plan.entry.id}
    _add(writer, new, ids)
    _revise(writer, changed, ids)
    for plan in (*new, *changed):
        assert plan.memory is not None
        for old_id in plan.entry.supersedes:
            writer.supersede(old_id, plan.memory)
    note(writer.sql, [plan for plan in (*plans, *to_come) if not plan.noted])
    rename_origins(writer.sql, matcher.renamed)
    mark_earlier(writer, matcher, plans)
    _retire(writer, batch.leaving)
    return plans


def _retire(writer: Writer, leaving: Sequence[Earlier]) -> None:
    """Retire the parts that left their file, except those that changed since they were read."""
    by_id = {each.id: each for each in leaving}
    found = writer.catalogue.where("id = ANY(%(ids)s)", ids=list(by_id)) if leaving else []
    unchanged = [each for each in found if each.version == by_id[each.id].version]
    retired = writer.revise_all([(each, each.replace(status="retired")) for each in unchanged])
    note_retirement(writer.sql, [by_id[each.id]._replace(version=each.version) for each in retired])


def _add(writer: Writer, plans: Sequence[Plan], ids: Mapping[str, str | None]) -> None:
    history: list[Memory] = []
    for plan in plans:
        if plan.entry.status != "live" or plan.entry.versions:
            *earlier, plan.memory = _states(plan, ids)
            history += earlier
    writer.add([plan.memory for plan in plans if plan.memory], history)


def _revise(writer: Writer, plans: Sequence[Plan], ids: Mapping[str, str | None]) -> None:
    """Apply the versions that each memory lacks, in rounds of one version for every memory."""
    waiting = [(plan, _states(plan, ids)[plan.shared_versions :]) for plan in plans]
    while waiting:
        pairs = [(plan.memory, states[0]) for plan, states in waiting if plan.memory]
        for (plan, _), revised in zip(waiting, writer.revise_all(pairs), strict=True):
            plan.memory = revised
        waiting = [(plan, states[1:]) for plan, states in waiting if states[1:]]


def _states(plan: Plan, ids: Mapping[str, str | None]) -> list[Memory]:
    """The entry's versions, under the key and the ids that they have here."""
    memory, entry = plan.memory, plan.entry
    assert memory is not None
    if not entry.versions:
        standing = {"status": entry.status, "replaced_by": ids.get(entry.replaced_by)}
        return [memory.replace(**vars(entry.draft), **standing)]
    states = [
        renumbered(each, ids).replace(key=memory.key, id=memory.id) for each in entry.versions
    ]
    return [_with_relations(each, memory) for each in states] if plan.keeps_relations else states


def _with_relations(state: Memory, stored: Memory) -> Memory:
    return state.replace(
        merged=list(dict.fromkeys([*stored.merged, *state.merged])),
        distinct_from=list(dict.fromkeys([*stored.distinct_from, *state.distinct_from])),
    )


def missing_rows(store: RowStore, sql: Sql, rows: Sequence[Row]) -> Iterator[Row]:
    for kind, model in ROWS.items():
        if own := [row for row in rows if row.kind == kind]:
            stored = {row.id for row in store.find(sql, model, [row.id for row in own])}
            yield from (row for row in own if row.id not in stored)


def store_rows(writer: Writer, rows: Sequence[Row]) -> Counter[str]:
    """Add the missing categories and resources, and journal that so that an undo removes them."""
    store = row_store(writer)
    added = list(missing_rows(store, writer.sql, rows))
    for row in added:
        store.add(writer.sql, row)
    for kind in ROWS:
        if ids := [row.id for row in added if row.kind == kind]:
            writer.record(NAME, {"kind": kind, "added": ids})
    return Counter(row.kind for row in added)


def revert_rows(writer: Writer, change: Mapping[str, Any]) -> None:
    model, store = ROWS[change["kind"]], row_store(writer)
    if "removed" in change:
        store_rows(writer, [model(**row) for row in change["removed"]])
        return
    unused = set(change["added"]) - store.in_use(writer.sql, model, change["added"])
    if removed := store.remove(writer.sql, model, unused):
        rows = [row.model_dump(mode="json") for row in removed]
        writer.record(NAME, {"kind": model.kind, "removed": rows})


def row_store(holder: Kernel | Writer) -> RowStore:
    if store := holder.registry.service(ROW_STORE):
        return store
    raise InvalidInput("Enable the plugin memory_items, which keeps resources and categories.")
