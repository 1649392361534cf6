"""Removes memories for good, with every copy that was made of their text."""

from __future__ import annotations

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

from hipocampo.core.db.sql import Sql
from hipocampo.core.errors import InvalidInput
from hipocampo.core.memory import erasing_namespaces, traces
from hipocampo.core.memory.catalogue import Catalogue
from hipocampo.core.memory.model import Memory, Operation, identity
from hipocampo.core.memory.tombstones import Tombstone, Tombstones
from hipocampo.core.memory.writer import Writer

if TYPE_CHECKING:
    from hipocampo.core.kernel import Kernel

AT_ONCE = 200  # memories
_MOST_NAMED = 20


@dataclass(frozen=True)
class Erasure:
    """What erasing one memory removes, and what it leaves."""

    memory: Memory
    copies: list[Memory]
    """The duplicates merged into it, and its deleted repeats. They always go with it."""
    superseded: list[Memory]
    """The memories that it replaced, directly or not, with their copies. They go on request."""
    same_text: list[Memory]
    """Some other memories with the same text. They stay, since they may be other events."""
    derived: list[Memory]
    """The memories that were drawn from any of these. They stay, and may repeat the text."""

    def going(self, superseded: bool) -> list[Memory]:
        return [self.memory, *self.copies, *(self.superseded if superseded else [])]

    def digest(self) -> str:
        """A hash that changes whenever what would be erased does."""
        groups = [self.memory], self.copies, self.superseded
        states = [[(each.key, each.version) for each in group] for group in groups]
        return hashlib.sha256(str(states).encode()).hexdigest()[:16]


def plan(catalogue: Catalogue, memory_id: str) -> Erasure:
    memory = catalogue.get(memory_id)
    seen = {memory.key}
    copies, superseded = relatives(catalogue, [memory], seen)
    derived = drawn_from(catalogue, [memory, *copies, *superseded])
    return Erasure(
        memory,
        copies,
        superseded,
        [each for each in _same_text(catalogue, memory) if each.key not in seen],
        [each for each in derived if each.key not in seen],
    )


def relatives(
    catalogue: Catalogue, memories: Sequence[Memory], seen: set[int]
) -> tuple[list[Memory], list[Memory]]:
    """The copies of some memories, and what they superseded. Their keys are added to `seen`."""

    def unseen(found: Iterable[Memory]) -> list[Memory]:
        fresh = [each for each in found if each.key not in seen]
        seen.update(each.key for each in fresh)
        return fresh

    def copies_of(originals: Sequence[Memory]) -> list[Memory]:
        copies: list[Memory] = []
        while originals := unseen(_copies(catalogue, originals)):
            copies += originals
        return copies

    copies, superseded = copies_of(memories), list[Memory]()
    latest = [*memories, *copies]
    while latest := unseen(_replaced_by(catalogue, latest)):
        latest += copies_of(latest)
        superseded += latest
    return copies, superseded


def drawn_from(catalogue: Catalogue, sources: Sequence[Memory]) -> list[Memory]:
    return catalogue.where(
        "derived_from && %(ids)s::text[] AND derived_from <> '{}' ORDER BY key",
        ids=[each.id for each in sources],
    )


def erase(writer: Writer, memory_id: str, superseded: bool, digest: str) -> None:
    """Carry out the plan for one memory, and tell the caller what went and what is left."""
    erasure = plan(writer.catalogue, memory_id)
    if digest and digest != erasure.digest():
        raise InvalidInput(f"Memory {memory_id} has changed since it was shown. Look at it again.")
    remove(writer, [each.key for each in erasure.going(superseded)])
    for memories, sentence in [
        (erasure.copies, "Its duplicates were erased too: {}."),
        (
            erasure.superseded,
            "What it superseded was erased too: {}."
            if superseded
            else "What it superseded is still stored, and may hold the same text: {}.",
        ),
        (erasure.same_text, "Other memories hold the same text, and are still stored: {}."),
        (erasure.derived, "Notes were drawn from it, and are still stored: {}."),
    ]:
        if memories:
            writer.notices.append(sentence.format(", ".join(each.id for each in memories)))


def remove(writer: Writer, keys: Sequence[int]) -> None:
    """Remove exactly these memories, in this order, and leave a tombstone for each."""
    writer.open_operation()
    writer.counters.epoch += 1
    identities, prints, going = list[bytes](), set[bytes](), set(keys)
    for start in range(0, len(keys), AT_ONCE):
        turn = keys[start : start + AT_ONCE]
        found, history = writer.catalogue.by_keys(turn), writer.catalogue.history(turn)
        memories = [found[key] for key in turn if key in found]
        writer.registry.hook.hipocampo_before_erase(writer=writer, erased=memories)
        for memory in memories:
            versions = [*history.get(memory.key, []), memory]
            identities.append(memory.identity())
            prints.update(each.fingerprint() for each in versions)
            _undo_merges_of(writer, versions, going)
        # This makes every indexer drop them.
        writer.revise_all([(each, each.replace(status="deleted")) for each in memories])
        # They go one by one, so that a plugin can tell which is the last to use a row of its own.
        for memory in memories:
            writer.registry.hook.hipocampo_erase(writer=writer, memory=memory)
            writer.sql.prepared.run(
                "DELETE FROM hipocampo.memories WHERE namespace = %(namespace)s AND key = %(key)s",
                key=memory.key,
            )
    # A backup may hold the same statement under another identity, as when it was imported twice.
    # So fingerprints get tombstones too, unless a memory that stays has the same one.
    staying = writer.catalogue.where("fingerprint = ANY(%(prints)s)", prints=list(prints))
    prints -= {each.fingerprint() for each in staying}
    Tombstones(writer.sql, Tombstones.MEMORY).add([*identities, *prints])
    traces.clear_unattended_tables(writer)
    writer.notices[:] = dict.fromkeys(writer.notices)


def apply_tombstones(kernel: Kernel, sql: Sql, tombstones: Iterable[Tombstone]) -> None:
    """Add tombstones to a store just loaded from a backup, and remove what they stand for.

    `sql` is the transaction that loaded it.
    """
    newer = set(tombstones) - Tombstones.everywhere(sql)
    whole = (each.digest for each in newer if each.kind == Tombstones.NAMESPACE)
    erasing_namespaces.erase_again(sql, kernel.registry, whole)
    lacking: dict[str, dict[str, list[bytes]]] = defaultdict(lambda: defaultdict(list))
    for namespace, kind, digest in newer:
        lacking[namespace][kind].append(digest)
    for namespace, digests in lacking.items():
        scoped = Sql(namespace, sql.with_connection)
        for kind in digests:
            Tombstones(scoped, kind).add(digests[kind])
        if Tombstones.MEMORY in digests and scoped.one(
            "SELECT 1 FROM hipocampo.namespaces WHERE namespace = %(namespace)s"
        ):
            writer = Writer(scoped, kernel.registry, Operation("erase", "again, after a restore"))
            _erase_again(writer, set(digests[Tombstones.MEMORY]))
            writer.catalogue.store_counters(writer.counters)
        kernel.registry.hook.hipocampo_tombstones_restored(sql=scoped, kinds=set(digests))


def _erase_again(writer: Writer, digests: set[bytes]) -> None:
    rows = writer.sql.all(
        "SELECT key, id, saved_at, fingerprint FROM hipocampo.memories "
        "WHERE namespace = %(namespace)s"
    )
    erased = writer.catalogue.by_keys(
        row.key for row in rows if digests & {identity(row.id, row.saved_at), row.fingerprint}
    )
    # A duplicate without a tombstone was unmerged after the backup was made, so it must stay.
    for duplicate in _merged_into(writer.catalogue, list(erased.values())):
        if duplicate.key not in erased:
            writer.revise(duplicate, status="live", replaced_by=None)
    if erased:
        remove(writer, list(erased))
    else:
        traces.clear_unattended_tables(writer)


def _undo_merges_of(writer: Writer, versions: Sequence[Memory], going: set[int]) -> None:
    """Take a memory's id and attachments out of every memory that it was ever merged into."""
    memory = versions[-1]
    attachments = {text for each in versions for text in each.attachments.values()}
    if not (host_ids := [each.replaced_by for each in versions if each.status == "merged"]):
        return
    hosts = writer.catalogue.where("id = ANY(%(ids)s)", ids=host_ids)
    for host in (each for each in hosts if each.key not in going):
        states = writer.catalogue.versions(host)
        merges = [each.changed_at for each in states if memory.id in each.merged]
        before = [each for each in states if not merges or each.changed_at < merges[0]]
        own = {text for each in before for text in each.attachments.values()}
        writer.redact(host, partial(_without, memory.id, attachments - own))


def _without(memory_id: str, attachments: set[str], host: Memory) -> Memory:
    return host.replace(
        merged=[each for each in host.merged if each != memory_id],
        attachments={name: t for name, t in host.attachments.items() if t not in attachments},
    )


def _merged_into(catalogue: Catalogue, memories: Sequence[Memory]) -> list[Memory]:
    ids = [id for each in memories for id in each.merged]
    return catalogue.where("id = ANY(%(ids)s) ORDER BY key", ids=ids)


def _copies(catalogue: Catalogue, memories: Sequence[Memory]) -> list[Memory]:
    deleted = catalogue.where(
        "fingerprint = ANY(%(prints)s) AND status = 'deleted' AND replaced_by IS NULL ORDER BY key",
        prints=[each.fingerprint() for each in memories],
    )
    return [*_merged_into(catalogue, memories), *deleted]


def _replaced_by(catalogue: Catalogue, memories: Sequence[Memory]) -> list[Memory]:
    return catalogue.where(
        "replaced_by = ANY(%(ids)s) AND status <> 'merged' ORDER BY key DESC",
        ids=[each.id for each in memories],
    )


def _same_text(catalogue: Catalogue, memory: Memory) -> list[Memory]:
    """Live memories that open with the same words, and exact repeats of any status."""
    found = catalogue.where(
        f"""(fingerprint = %(fingerprint)s OR key IN (
                SELECT key FROM hipocampo.passages
                WHERE namespace = %(namespace)s AND start = 0 AND starts_with(text, %(opening)s)))
            ORDER BY key DESC LIMIT {_MOST_NAMED}""",
        fingerprint=memory.fingerprint(),
        opening=memory.content[:70],
    )
    return [each for each in found if memory.content in each.content]
