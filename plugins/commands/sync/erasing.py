"""Carries an erase to the folders, and from them to this store."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from functools import partial

from hipocampo import (
    BulkErasure,
    InvalidInput,
    Memories,
    Memory,
    Operation,
    Writer,
)
from hipocampo.plugins.commands.sync import (
    erasures,
    folder,
    mending,
    records,
    sending,
    sparing,
    states,
    twins,
)
from hipocampo.plugins.commands.sync.erasures import erased_here
from hipocampo.plugins.commands.sync.ledger import Ledger, note_erasure
from hipocampo.plugins.commands.sync.links import Link, Links, first_name, stored
from hipocampo.plugins.commands.sync.receiving import Receiver
from hipocampo.plugins.commands.sync.records import Dropped, Erased, Record, root_of
from hipocampo.plugins.commands.sync.report import Report
from hipocampo.plugins.commands.sync.scope import Scope

OLD_VERSIONS = "Git's history, or a drive's old versions, may still hold it."


def note_erased(writer: Writer, erased: Sequence[Memory]) -> None:
    """Keep the names of these memories. Another store may have one that was never synced."""
    sql, keys = writer.sql, [each.key for each in erased]
    links = stored(sql, writer.catalogue, "key = ANY(%(keys)s)", keys=keys)
    unlinked = set(keys) - {each.memory.key for each in links}
    history = writer.catalogue.history(unlinked)
    names = {first_name(history.get(e.key, [e])[0]) for e in erased if e.key in unlinked}
    roots = {root_of(each.name) for each in links}
    related = Links(writer).named([*roots, *names])
    staying = {name: memory for name, memory in related.items() if memory.key not in keys}
    contested, known = {*map(root_of, staying)}, erased_here(sql, roots)
    names -= contested  # A twin that stays may go by the same name.
    # An erase that a sync has brought reaches no further than its sender meant.
    for link in (e for e in links if not states.erased_as(e.name, e.edits, known)):
        is_alone = link.name == root_of(link.name) and link.name not in contested
        names.update([link.name] if is_alone else states.branch_names(link.name, link.edits))
    if rivals := [memory.id for name, memory in staying.items() if root_of(name) in roots]:
        writer.notices.append(
            "Versions from a concurrent edit share its earlier text, and need an erase of their "
            f"own: {', '.join(rivals)}."
        )
    erasures.add(sql, names)
    twins.note_erased(writer, erased)
    note_erasure(sql)


def note_masked(writer: Writer, memory: Memory) -> None:
    if links := stored(writer.sql, writer.catalogue, "key = %(key)s", key=memory.key):
        states.put(links[0].marks, "redacted", True)
        Links(writer).save(links)
        note_erasure(writer.sql)


def take_erasures(memories: Memories, scope: Scope, names: Sequence[str], report: Report) -> None:
    """Erase what the user erased on another machine. What a team erased is only deleted."""
    found, operation = dict[int, str](), Operation("delete", "erased by the team")
    for turn in _turns(names):
        work = partial(_withdraw, scope, turn) if scope.project else partial(_find, turn)
        links = memories.write(work, operation)
        found |= {each.memory.key: each.name for each in links}
    if (keys := list(found)) and not scope.project:
        notices = BulkErasure(keys, [], [], "").carry_out(memories, Operation("erase", "by a sync"))
        report.counts["erased"] += len(keys)
        report.say(*notices)
        for turn in _turns(list(found.values())):
            memories.write(partial(_release_duplicates, scope, turn), Operation("sync"))
    elif keys:
        report.counts["deleted"] += len(keys)
        report.operation = operation.id
        report.say(
            "What the team erased is only deleted here. "
            f"`hipocampo undo {operation.id}` brings it back, for you alone."
        )


def _turns(names: Sequence[str]) -> list[Sequence[str]]:
    return [names[at : at + sending.BATCH] for at in range(0, len(names), sending.BATCH)]


def _covered(writer: Writer, names: Collection[str]) -> list[Link]:
    links = Links(writer).of_roots(map(root_of, names))
    return [each for each in links if states.erased_as(each.name, each.edits, names)]


def _find(names: Sequence[str], writer: Writer) -> list[Link]:
    if fresh := set(names) - erased_here(writer.sql, map(root_of, names)):
        erasures.add(writer.sql, fresh)
        note_erasure(writer.sql)
    return _covered(writer, set(names))


def _withdraw(scope: Scope, names: Sequence[str], writer: Writer) -> list[Link]:
    links = [
        link
        for link in _covered(writer, set(names))
        if scope.covers(link.memory) and not states.value(link.marks, "withdrawn")
    ]
    for link in links:
        states.put(link.marks, "withdrawn", True)
    if links:  # A file that was written here may hold the text too.
        note_erasure(writer.sql)
    Links(writer).save(links)
    going = [each for each in links if each.memory.status in ("live", "retired")]
    writer.revise_all([(each.memory, each.memory.replace(status="deleted")) for each in going])
    return going


def _release_duplicates(scope: Scope, names: Sequence[str], writer: Writer) -> None:
    receiver = Receiver(writer, scope)
    receiver.resolve_again(names)
    mending.mend(writer, receiver.outcome)


def is_outdated(record: Record, masked: Iterable[Link]) -> bool:
    """Whether a record holds a statement of one of these memories from before it was masked."""
    return any(
        states.count(record.marks, "redacted") < states.count(link.marks, "redacted")
        and record.edits == link.edits[: len(record.edits)]
        for link in masked
    )


def masked_links(memories: Memories, roots: list[str] | None = None) -> dict[str, list[Link]]:
    chosen = "true" if roots is None else "root = ANY(%(roots)s)"
    condition = f"{chosen} AND state -> 'marks' -> 'redacted' IS NOT NULL"
    by_root: dict[str, list[Link]] = {}
    for link in stored(memories.sql, memories.catalogue, condition, roots=roots):
        by_root.setdefault(root_of(link.name), []).append(link)
    return by_root


def scrub(memories: Memories, ledger: Ledger, report: Report) -> None:
    """Take erased and masked text out of every file in the folder, whoever wrote it."""
    row = ledger.row()
    if row.scrubbed >= row.erasures:
        return
    erasures.add(memories.sql, twins.erased_in(memories.sql, ledger.path))
    own, masked = erased_here(memories.sql), masked_links(memories)
    own -= sparing.spared_among(ledger, own)
    marked = set(ledger.erased())
    erased, found, again = own | marked, set[str](), set[int]()
    roots = {*map(root_of, erased), *masked}

    def replacement(name: str, text: bytes) -> bytes | None:
        if root_of(name) not in roots:
            return None
        try:
            record = folder.parsed(text)
        except InvalidInput:  # It was cut short, so nothing tells which version it holds.
            return records.line(Erased(memory=name) if name in erased else Dropped(memory=name))
        if not isinstance(record, Record):
            return None
        if covering := states.erased_as(name, record.edits, erased):
            found.add(covering)
            return records.line(Erased(memory=covering))
        if is_outdated(record, links := masked.get(root_of(name), [])):
            again.update(each.memory.key for each in links)
            return records.line(Dropped(memory=name))
        return None

    rewritten = failed = False
    for path in folder.every_copy(ledger.path):
        try:
            rewritten |= folder.rewrite(path, replacement)
        except FileNotFoundError:
            continue
        except OSError as error:
            failed = True
            report.say(f"{path} may still hold erased text: {error.strerror}.")
    # A drive may bring a file's old version back, so the erase also gets a file of its own.
    sending.send_erased(ledger, found - marked)
    if again:
        sending.send_these(memories, ledger, sorted(again), report)
    if rewritten:
        report.say(f"The text was removed from the files in {ledger.path}. {OLD_VERSIONS}")
    if not failed:
        ledger.set(scrubbed=row.erasures)
