"""The one way to change memories: text, history, journal and indexes in one transaction."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable, Sequence
from datetime import UTC, datetime, tzinfo
from itertools import chain
from typing import Any

from hipocampo.core.assembly import kinds
from hipocampo.core.assembly.registry import Registry
from hipocampo.core.db.sql import Sql
from hipocampo.core.memory.catalogue import Catalogue
from hipocampo.core.memory.model import Document, Draft, Memory, Operation, Passage, public_id
from hipocampo.core.memory.passages import split
from hipocampo.core.memory.tombstones import Tombstones

# The journal notes this many transactions of an operation, to recognise a commit whose answer
# was lost. Far fewer can be in doubt at once.
_REMEMBERED = 100
_LARGE_BATCH = 200  # memories
# OFFSET keeps these two lookups in their indexes, whatever the planner knows of the table.
_WITH_FINGERPRINTS = """
    SELECT key FROM unnest(%(prints)s::bytea[]) AS given (print),
    LATERAL (SELECT key, status FROM hipocampo.memories
             WHERE namespace = %(namespace)s AND fingerprint = given.print
             UNION ALL
             SELECT key, status FROM hipocampo.memories
             WHERE namespace = %(namespace)s AND own_fingerprint = given.print OFFSET 0) same
    WHERE status = 'live'"""


def describe_status(memory: Memory) -> str:
    """A memory's status in words, such as "merged into memory 7"."""
    relation = {"merged": "merged into", "retired": "superseded by"}.get(memory.status)
    if relation and memory.replaced_by:
        return f"{relation} memory {memory.replaced_by}"
    return memory.status


class Writer:
    """A transaction that holds its namespace's lock. Get one from `Memories.write`."""

    def __init__(
        self, sql: Sql, registry: Registry, operation: Operation, zone: tzinfo = UTC
    ) -> None:
        self.sql = sql
        self.registry = registry
        self.catalogue = Catalogue(sql, registry)
        self.counters = self.catalogue.counters(lock=True)
        self.zone = zone
        self.now = datetime.now(UTC)
        self.notices: list[str] = []
        """Messages for the caller's reply."""
        self.operation_id = operation.id
        self.changed = False
        """Whether any memory, or its passages, changed."""
        self.events: dict[str, list[Memory]] = {"added": [], "retired": [], "merged": []}
        """The memories that were added, retired or merged, for plugins to hear of."""
        self._journalled = False
        self._operation = operation
        self._first_passage = self.counters.last_passage + 1

    @property
    def new_passages(self) -> range:
        return range(self._first_passage, self.counters.last_passage + 1)

    def repeats(self, drafts: Iterable[Draft]) -> dict[bytes, Memory]:
        """The live memories that these drafts repeat in every argument, by fingerprint.

        A memory that inherited fields is also repeated by the draft that it was made from.
        """
        prints = {draft.fingerprint() for draft in drafts}
        if not (keys := self.sql.prepared.column(_WITH_FINGERPRINTS, prints=list(prints))):
            return {}
        found = self.catalogue.where("key = ANY(%(keys)s) ORDER BY key DESC", keys=keys)
        known = {own: each for each in found if (own := each.own_fingerprint())}
        known |= {each.fingerprint(): each for each in found}
        return {fingerprint: known[fingerprint] for fingerprint in known.keys() & prints}

    def new(self, draft: Draft, memory_id: str | None = None, **stamps: Any) -> Memory:
        """Give a draft its key and id, ready for `add`. An importer may set a free id and times."""
        number = public_id(memory_id or "")
        self.counters.last_key += 1
        key = self.counters.last_key
        if isinstance(number, int):
            self.reserve_ids(number)
        saved_at = stamps.get("saved_at", self.now)
        return Memory.model_construct(
            **{name: getattr(draft, name) for name in Draft.model_fields},
            **{"saved_at": saved_at, "mentioned_at": saved_at, "changed_at": saved_at} | stamps,
            key=key,
            id=memory_id or self.registry.get(kinds.TARGETS, draft.target).new_id(key),
        )

    def reserve_ids(self, highest: int) -> None:
        """Make sure that no later memory draws a numeric id up to `highest`."""
        self.counters.last_key = max(self.counters.last_key, highest)

    def add(self, memories: Sequence[Memory], history: Iterable[Memory] = ()) -> None:
        """Store memories from `new`, with any earlier versions that they bring along."""
        self._change([(None, memory) for memory in memories])
        self.catalogue.store_history(history)

    def revise(self, memory: Memory, **changes: Any) -> Memory:
        """Give a memory, as read in this transaction, a new version."""
        return self.revise_all([(memory, memory.replace(**changes))])[0]

    def revise_all(self, pairs: Sequence[tuple[Memory, Memory]]) -> list[Memory]:
        """Apply pairs of (current, new) states. A new `mentioned_at` alone adds no version."""
        revised = []
        for old, new in pairs:
            stamps = {"version": old.version, "changed_at": old.changed_at}
            if not old.same_state(new):
                stamps = {"version": old.version + 1, "changed_at": self.now}
            revised.append((old, new.replace(**stamps)))
        self.catalogue.store_history(old for old, new in revised if old.version != new.version)
        self._change([(old, new) for old, new in revised if vars(old) != vars(new)])
        return [new for _, new in revised]

    def supersede(self, old_id: str, successor: Memory) -> None:
        """Retire a live memory in favour of another, and report the outcome in `notices`.

        The id of a merged duplicate stands for the memory that it was merged into.
        """
        [old] = self.catalogue.get_all([old_id], survivors=True)
        self.registry.hook.hipocampo_before_supersede(writer=self, old=old, successor=successor)
        if old.key == successor.key:
            self.notices.append(f"Memory {old_id} says the same, so it stays current.")
        elif old.status == "live":
            self.revise(old, status="retired", replaced_by=successor.id)
            self.notices.append(f"Retired memory {old.id}.")
        elif old.replaced_by != successor.id:
            self.notices.append(f"Memory {old.id} was already {describe_status(old)}.")

    def keep_apart(self, memory: Memory, others: Iterable[Memory]) -> Memory:
        """Record that a memory and each of the others both hold, unless that is known."""
        ids = [each.id for each in others if not memory.is_distinct_from(each)]
        return self.revise(memory, distinct_from=[*memory.distinct_from, *ids]) if ids else memory

    def redact(self, memory: Memory, edit: Callable[[Memory], Memory]) -> Memory:
        """Remove text from every version of a memory. No undo restores what `edit` removes."""
        self.open_operation()
        self.registry.hook.hipocampo_redact(writer=self, memory=memory)
        Tombstones(self.sql, Tombstones.REDACTED).add([memory.identity()])
        return self.amend(memory, edit)

    def amend(self, memory: Memory, edit: Callable[[Memory], Memory]) -> Memory:
        """Rewrite every version of a memory in place, with no new version and no journal entry."""
        *earlier, amended = map(edit, self.catalogue.versions(memory))
        self.catalogue.store_history(earlier)
        self._store([(memory, amended)])
        return amended

    def merge(self, survivor: Memory, duplicates: Sequence[Memory]) -> Memory:
        """Merge duplicates into `survivor`. Any filter that matched one of them now matches it."""
        ids = [each for duplicate in duplicates for each in (duplicate.id, *duplicate.merged)]
        folded = self.catalogue.where("id = ANY(%(ids)s) ORDER BY key", ids=ids)
        self.revise_all(
            [
                (old, old.replace(status="merged", replaced_by=survivor.id, merged=[]))
                for old in folded
            ]
        )
        everyone = [survivor, *duplicates]
        naming = self.sql.column(
            """SELECT id FROM hipocampo.memories WHERE namespace = %(namespace)s
               AND distinct_from <> '{}' AND distinct_from && %(ids)s::text[] ORDER BY key""",
            ids=ids,
        )
        apart = dict.fromkeys([*(id for each in everyone for id in each.distinct_from), *naming])
        return self.revise(
            survivor,
            distinct_from=[id for id in apart if id not in (survivor.id, *ids)],
            merged=[*survivor.merged, *(each.id for each in folded)],
            pinned=any(each.pinned for each in everyone),
            mentioned_at=max(each.mentioned_at for each in everyone),
        )

    def recut(self, memories: Sequence[Memory]) -> None:
        """Split these memories into passages again, as a repair. The memories do not change."""
        self.counters.live_passages -= self.catalogue.drop_passages([each.key for each in memories])
        self.counters.epoch += 1
        self.changed = True
        passages = self._cut_passages(memories)
        documents = [Document(each, passages.get(each.key, [])) for each in memories]
        for indexer in self.registry.all(kinds.INDEXERS).values():
            indexer.update(self.sql, documents)

    def record(self, owner: str, change: Any) -> None:
        """Journal a change to a plugin's own tables, as JSON that quotes no memory.

        An undo hands it back through the hook `hipocampo_revert`, latest first.
        """
        self.sql.run(
            """INSERT INTO hipocampo.plugin_changes
               SELECT %(namespace)s, %(operation)s, coalesce(max(number), 0) + 1,
                      %(owner)s, %(json)s
               FROM hipocampo.plugin_changes
               WHERE namespace = %(namespace)s AND operation = %(operation)s""",
            operation=self.open_operation(),
            owner=owner,
            json=json.dumps(change),
        )

    def join_operation(self, operation_id: int) -> None:
        """Continue an earlier operation, so that one undo reverses both. Call before any change."""
        self.operation_id = operation_id

    def open_operation(self) -> int:
        """Return the operation's id. The first call notes this transaction in the journal."""
        if self.operation_id is None:
            self.counters.last_operation += 1
            self.operation_id = self.counters.last_operation
            self.sql.prepared.run(
                "INSERT INTO hipocampo.operations "
                "VALUES (%(namespace)s, %(id)s, %(kind)s, %(summary)s, %(at)s)",
                **vars(self._operation) | {"id": self.operation_id, "at": self.now},
            )
        elif not self._journalled:
            # Citus crashes if the slice is taken of the joined arrays.
            self.sql.prepared.run(
                f"""UPDATE hipocampo.operations
                    SET continued_at = %(at)s::timestamptz || continued_at[1:{_REMEMBERED - 1}]
                    WHERE namespace = %(namespace)s AND id = %(id)s""",
                id=self.operation_id,
                at=self.now,
            )
        self._journalled = True
        return self.operation_id

    def _change(self, changes: Sequence[tuple[Memory | None, Memory]]) -> None:
        if changes:
            self._store(changes)
            self._journal(changes)
        for old, new in changes:
            if old is None:
                self.events["added"].append(new)
            elif old.status != new.status and new.status in self.events:
                self.events[new.status].append(new)

    def _store(self, changes: Sequence[tuple[Memory | None, Memory]]) -> None:
        self.changed = True
        counters, revision_before = self.counters, self.counters.last_revision
        counters.last_revision += len(changes)
        if len(changes) >= _LARGE_BATCH:
            # A foreign key's check that was planned for a tiny table reads all of it for each row.
            self.sql.script("DISCARD PLANS")
        self.catalogue.store([new for _, new in changes], revision_before + 1)
        documents = self._documents(changes)
        for name, indexer in self.registry.all(kinds.INDEXERS).items():
            # An indexer that is behind gets these too, so that search finds a new write at once.
            indexer.update(self.sql, documents)
            if counters.indexed.get(name, 0) == revision_before:
                counters.indexed[name] = counters.last_revision

    def _journal(self, changes: Sequence[tuple[Memory | None, Memory]]) -> None:
        operation = self.open_operation()
        self.sql.insert(
            "hipocampo.changes",
            (
                {
                    "operation": operation,
                    "key": new.key,
                    "version_before": old.version if old else 0,
                    "version_after": new.version,
                    "mentioned_before": old.mentioned_at if old else None,
                    "mentioned_after": new.mentioned_at,
                }
                for old, new in changes
            ),
            """ON CONFLICT (namespace, operation, key) DO UPDATE
               SET version_after = excluded.version_after,
                   mentioned_after = excluded.mentioned_after""",
        )

    def _documents(self, changes: Sequence[tuple[Memory | None, Memory]]) -> list[Document]:
        """Replace the passages of changed texts. Other passages stay, and keep their vectors."""
        kept, stale = list[int](), list[int]()
        for old, new in changes:
            was_live, is_live = old is not None and old.status == "live", new.status == "live"
            self.counters.live_memories += is_live - was_live
            if old and old.replaced_by not in (None, new.replaced_by):
                self.counters.epoch += 1  # No row now leads to the memory that had replaced it.
            if old and was_live:
                (kept if is_live and old.texts == new.texts else stale).append(new.key)
        if stale:
            self.counters.live_passages -= self.catalogue.drop_passages(stale)
        passages = self.catalogue.passages(kept) if kept else {}
        passages |= self._cut_passages([new for _, new in changes if new.key not in passages])
        return [Document(new, passages.get(new.key, []), old is None) for old, new in changes]

    def _cut_passages(self, memories: Sequence[Memory]) -> dict[int, list[Passage]]:
        counters = self.counters
        passages: dict[int, list[Passage]] = {m.key: [] for m in memories if m.status == "live"}
        for memory in (each for each in memories if each.key in passages):
            for field, text in memory.texts.items():
                for start, piece in split(text):
                    counters.last_passage += 1
                    counters.live_passages += 1
                    passage = Passage(counters.last_passage, memory.key, field, start, piece)
                    passages[memory.key].append(passage)
        self.catalogue.store_passages(chain.from_iterable(passages.values()))
        return passages
