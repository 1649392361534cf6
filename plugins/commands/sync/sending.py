"""Writes to a folder the states that it lacks."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial

from hipocampo import InvalidInput, Memories, Memory, Operation, Writer
from hipocampo.plugins.commands.sync import folder, records, states
from hipocampo.plugins.commands.sync.ledger import Ledger, Line
from hipocampo.plugins.commands.sync.links import Link, Links, machine
from hipocampo.plugins.commands.sync.records import Erased, Record, Version, root_of, statement
from hipocampo.plugins.commands.sync.report import Report
from hipocampo.plugins.commands.sync.screening import screened

BATCH = 200
_FILE_BYTES = 2**22


def note_changes(memories: Memories, ledger: Ledger) -> None:
    """Give a link to each memory that may travel, and bring the links up to date."""

    def batch(writer: Writer) -> bool:
        own = replace(ledger, sql=writer.sql)
        rows = writer.sql.all(
            f"""SELECT key, revision FROM hipocampo.memories
                WHERE namespace = %(namespace)s AND revision > %(seen)s AND {own.scope.condition}
                ORDER BY revision LIMIT {BATCH}""",
            seen=own.row().revision,
            kinds=list(own.scope.kinds),
            project=own.scope.project,
        )
        links = Links(writer).of_keys([row.key for row in rows])
        own.read_again([root_of(each.name) for each in links])
        more = len(rows) == BATCH
        own.set(revision=rows[-1].revision if more else writer.counters.last_revision)
        return more

    while (seen := ledger.row().revision) < (last := memories.catalogue.counters().last_revision):
        memories.progress("Looking for changes", seen, last)
        if not memories.write(batch, Operation("sync")):
            break


def send(memories: Memories, ledger: Ledger, report: Report) -> None:
    serial = ledger.row().serial
    while rows := memories.sql.all(
        f"""SELECT key, serial FROM hipocampo.sync_links
            WHERE namespace = %(namespace)s AND serial > %(sent)s ORDER BY serial LIMIT {BATCH}""",
        sent=serial,
    ):
        memories.progress("Sending", report.counts["sent"])
        send_these(memories, ledger, [row.key for row in rows], report)
        ledger.set(serial=(serial := rows[-1].serial))


def send_these(memories: Memories, ledger: Ledger, keys: Sequence[int], report: Report) -> None:
    def masked(found: Iterable[tuple[Memory, Record]]) -> Iterator[tuple[Line, bytes]]:
        for memory, record in found:
            try:
                line = _within_limit(screened(memories, record, []))
            except InvalidInput as error:
                report.refuse(f"memory {memory.id}", error)
                continue
            report.counts["sent"] += 1
            yield Line.of(record), line

    _write(ledger, masked(memories.write(partial(_lacking, ledger, keys), Operation("sync"))))


def send_erased(ledger: Ledger, names: Iterable[str]) -> None:
    marks = (Erased(memory=name) for name in sorted(names))
    _write(ledger, ((Line.of(each), records.line(each)) for each in marks))


def _lacking(ledger: Ledger, keys: Sequence[int], writer: Writer) -> list[tuple[Memory, Record]]:
    scope, lacking = ledger.scope, []
    links = Links(writer).where("key = ANY(%(keys)s) ORDER BY key", keys=list(keys))
    held = replace(ledger, sql=writer.sql).lines(root_of(each.name) for each in links)
    digests, erased = {(e.name, e.digest) for e in held}, {e.name for e in held if not e.depth}
    depths = defaultdict(int, {e.name: e.depth for e in sorted(held, key=lambda e: e.depth)})
    for link in links:
        memory, marks = link.memory, states.for_team(link.marks) if scope.project else link.marks
        if not (
            not scope.covers(memory.target, memory.memory_type, memory.project)
            or (link.name, records.state_digest(link.edits, marks, memory.mentioned_at)) in digests
            or states.erased_as(link.name, link.edits, erased)
            or (scope.project and _is_kept_from_team(link, depths[link.name]))
        ):
            lacking.append((link, marks))
    edited = [link.memory.key for link, _ in lacking if len(link.edits) > 1]
    history = writer.catalogue.history(edited) if edited and not scope.project else {}
    found = []
    for link, marks in lacking:
        versions = [] if scope.project else [*history.get(link.memory.key, []), link.memory]
        found.append((link.memory, _record(link, marks, versions, depths[link.name])))
    return found


def _is_kept_from_team(link: Link, depth: int) -> bool:
    """A team never gets back what it erased, nor hears of what ended before it got there."""
    is_past = link.memory.status != "live" and not depth
    return bool(states.value(link.marks, "withdrawn") or is_past)


def _record(link: Link, marks: records.Marks, versions: Sequence[Memory], depth: int) -> Record:
    """The link's state, with the earlier statements that follow the first `depth` edits."""
    memory = link.memory
    by_number = {each.version: each for each in versions}
    # Which of the earlier statements a masking changed is not known, so all of them go again.
    edits = link.edits[0 if "redacted" in marks else depth : -1]
    earlier = {edit: found for edit in edits if (found := by_number.get(link.numbers.get(edit, 0)))}
    return Record.model_construct(
        memory=link.name,
        target=memory.target,
        saved_at=memory.saved_at,
        mentioned_at=memory.mentioned_at,
        edits=link.edits,
        marks=marks,
        versions={
            edit: Version(at=version.changed_at, says=statement(version))
            for edit, version in (earlier | {link.edits[-1]: memory}).items()
        },
    )


def _within_limit(record: Record) -> bytes:
    """The record's line, without its oldest statements if it would be too long with them."""
    while len(line := records.line(record)) >= records.LONGEST_LINE:
        if len(record.versions) == 1:
            raise InvalidInput(f"It takes more than {records.LONGEST_LINE:,} bytes.")
        for edit in list(record.versions)[: len(record.versions) // 2]:
            del record.versions[edit]
    return line


def _write(ledger: Ledger, lines: Iterable[tuple[Line, bytes]]) -> None:
    held, texts, size = list[Line](), list[bytes](), 0

    def finish() -> None:
        path = folder.add(ledger.path, machine(ledger.sql), ledger.scope.project, texts)
        stamp = folder.stamp(path)
        ledger.add_lines(path, held)
        ledger.taken_in({path: stamp})

    for line, text in lines:
        held.append(line)
        texts.append(text)
        if (size := size + len(text)) > _FILE_BYTES:
            finish()
            held, texts, size = [], [], 0
    if held:
        finish()
