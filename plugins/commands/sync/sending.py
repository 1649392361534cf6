"""Writes to a folder the states that it lacks."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import datetime
from functools import partial

from hipocampo import InvalidInput, Memories, Memory, Operation, Writer
from hipocampo.plugins.commands.sync import folder, records, states
from hipocampo.plugins.commands.sync.ledger import Ledger, Line, analyse_on_growth
from hipocampo.plugins.commands.sync.links import Link, Links, machine
from hipocampo.plugins.commands.sync.records import Erased, Record, Version, root_of, statement
from hipocampo.plugins.commands.sync.report import Report
from hipocampo.plugins.commands.sync.scope import Scope
from hipocampo.plugins.commands.sync.screening import screened
from hipocampo.plugins.commands.sync.withholding import (
    is_withheld,
    mark_corrections,
    mention_withheld,
    superseded_for_one,
)

BATCH = 200
_FILE_BYTES = 2**22
_REPEATED = 5  # An edit repeats so many statements, in case the files that hold them come later.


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
    serial = first = ledger.row().serial
    while rows := memories.sql.all(
        f"""SELECT key, serial FROM hipocampo.sync_links
            WHERE namespace = %(namespace)s AND serial > %(sent)s ORDER BY serial LIMIT {BATCH}""",
        sent=serial,
    ):
        memories.progress("Sending", before := report.counts["sent"])
        send_these(memories, ledger, [row.key for row in rows], report)
        analyse_on_growth(memories.sql, before, report.counts["sent"])
        ledger.set(serial=(serial := rows[-1].serial))
    mention_withheld(ledger, memories.catalogue, report, first)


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
    scope, held = ledger.scope, defaultdict(list)
    links = Links(writer).where("key = ANY(%(keys)s) ORDER BY key", keys=list(keys))
    for line in replace(ledger, sql=writer.sql).lines(root_of(each.name) for each in links):
        held[root_of(line.name)].append(line)
    if scope.project:
        mark_corrections(writer, [each for each in links if scope.covers(each.memory)])
        joined_at = replace(ledger, sql=writer.sql).row().joined_at
        kept = superseded_for_one(writer, links)
        links = [
            shown
            for each in links
            if each.memory.key not in kept
            and (shown := _for_team(writer, each, held[root_of(each.name)], joined_at))
        ]
    links = [each for each in links if _must_go(each, scope, held[root_of(each.name)])]
    edited = [each.memory.key for each in links if len(each.edits) > 1]
    history = writer.catalogue.history(edited) if edited and not scope.project else {}
    return [
        (e.memory, _record(e, scope, history.get(e.memory.key, []), held[root_of(e.name)]))
        for e in links
    ]


def _for_team(
    writer: Writer, link: Link, held: Sequence[Line], joined_at: datetime | None
) -> Link | None:
    """A team never gets back what it erased, and never reads a text that has already ended."""
    memory, edits = link.memory, link.edits
    if is_withheld(link):
        return None
    if memory.status == "live":
        return link
    if joined_at and memory.changed_at < joined_at:
        return None
    depths = [e.depth for e in held if e.name == link.name and e.continues_in(edits)]
    depth = max((each for each in depths if edits[each - 1] in link.numbers), default=0)
    if depth in (0, len(edits)):
        return link if depth else None
    known = writer.catalogue.versions(memory)[link.numbers[edits[depth - 1]] - 1]
    count, standing = link.marks["standing"]
    return replace(
        link,
        memory=known.replace(project=memory.project, mentioned_at=memory.mentioned_at),
        edits=edits[:depth],
        marks=link.marks | {"standing": [count, standing | {"seen": depth}]},
    )


def _marks(link: Link, scope: Scope) -> records.Marks:
    return states.for_team(link.marks) if scope.project else link.marks


def _must_go(link: Link, scope: Scope, held: Sequence[Line]) -> bool:
    memory, own = link.memory, {each.digest for each in held if each.name == link.name}
    return (
        scope.covers(memory)
        and records.state_digest(link.edits, _marks(link, scope), memory.mentioned_at) not in own
        and not states.erased_as(link.name, link.edits, {e.name for e in held if not e.depth})
    )


def _record(link: Link, scope: Scope, history: Sequence[Memory], held: Sequence[Line]) -> Record:
    """The link's state. Unless it is for a team, it brings the statements that the folder lacks."""
    memory, marks, edits = link.memory, _marks(link, scope), link.edits
    depth = max((e.depth for e in held if e.continues_in(edits)), default=0)
    if "redacted" in marks:  # Which of the earlier statements were masked is not known.
        depth = 0
    elif depth < len(edits):
        depth = max(depth - _REPEATED, 0)
    by_number = {} if scope.project else {each.version: each for each in (*history, memory)}
    numbers = {edit: link.numbers.get(edit, 0) for edit in edits[depth:-1]}
    earlier = {edit: by_number[number] for edit, number in numbers.items() if number in by_number}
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
