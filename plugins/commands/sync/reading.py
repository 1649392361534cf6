"""Reads the files that are new to this store, and takes in their records."""

from __future__ import annotations

import pickle
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing
from functools import partial
from pathlib import Path

from hipocampo import InvalidInput, Memories, Operation, Writer
from hipocampo.plugins.commands.sync import (
    choosing,
    erasing,
    folder,
    mending,
    sparing,
    states,
    twins,
)
from hipocampo.plugins.commands.sync.erasures import erased_here
from hipocampo.plugins.commands.sync.ledger import Ledger, Line, analyse_on_growth
from hipocampo.plugins.commands.sync.receiving import Outcome, Receiver
from hipocampo.plugins.commands.sync.records import Erased, Record, root_of
from hipocampo.plugins.commands.sync.report import Report
from hipocampo.plugins.commands.sync.scope import kind_of
from hipocampo.plugins.commands.sync.screening import screened
from hipocampo.plugins.commands.sync.sending import BATCH

_BATCH_BYTES = 2**22
_UNREADABLE = {
    "damaged": "Its first line is damaged.",
    "newer": "A newer Hipocampo wrote it. Upgrade to read it.",
}


class Reader:
    """Records wait in a temporary database, so that those of one memory are taken in together."""

    def __init__(self, memories: Memories, ledger: Ledger, report: Report) -> None:
        self._memories, self._ledger, self._report = memories, ledger, report
        self._scope = ledger.scope
        self._erased, self._has_met_strangers = set[str](), False
        self._stage = sqlite3.connect("")
        self._stage.execute("CREATE TABLE records (root TEXT, saved REAL, place TEXT, record BLOB)")

    def run(self) -> None:
        listed, done = folder.listing(self._ledger.path), dict[Path, str | None]()
        with closing(self._stage):
            unread = self._ledger.unread(listed)
            for number, path in enumerate(unread):
                self._memories.progress("Reading", number, len(unread))
                try:
                    if self._read(path):
                        done[path] = listed[path]
                except OSError as error:
                    self._report.refuse(self._place(path), error.strerror)
            erasing.take_erasures(self._memories, self._scope, sorted(self._erased), self._report)
            operation = Operation("sync", self._ledger.path.name)
            for batch in self._batches():
                self._memories.progress("Receiving", before := self._report.counts["added"])
                self._take(batch, operation)
                analyse_on_growth(self._memories.sql, before, self._report.counts["added"])
            self._report.operation = operation.id or self._report.operation
        self._ledger.taken_in(done)
        if self._report.counts["masked"]:
            self._memories.clear_traces([])

    def _place(self, path: Path) -> str:
        return ascii(str(path.relative_to(self._ledger.path)))[1:-1]

    def _read(self, path: Path) -> bool:
        """Stage a file's records. Return False if it must be looked at again next time."""
        heading, place, lines = folder.heading(path), self._place(path), list[Line]()
        if heading.state == "unfinished":
            self._report.waiting.append(place)
            return False
        if heading.state in _UNREADABLE:
            self._report.refuse(place, _UNREADABLE[heading.state])
            return False
        is_done = True
        for number, record in folder.read(path) if self._belongs(heading, place) else ():
            if isinstance(record, InvalidInput):
                self._report.refuse(f"{place}, line {number}", record)
                continue
            if isinstance(record, Erased):
                self._erased.add(record.memory)
            elif record.target not in self._memories.kernel.registry.offers("targets"):
                self._report.refuse(place, f"No plugin offers the target {record.target[:80]!r}.")
                is_done = False
            else:
                self._stage.execute(
                    "INSERT INTO records VALUES (?, ?, ?, ?)",
                    [
                        root_of(record.memory),
                        record.saved_at.timestamp(),
                        f"{place}, line {number}",
                        pickle.dumps(record),
                    ],
                )
            lines.append(Line.of(record))
            if len(lines) == 5 * BATCH:
                self._ledger.add_lines(path, lines)
                lines = []
        self._ledger.add_lines(path, lines)
        return is_done

    def _belongs(self, heading: folder.Heading, place: str) -> bool:
        if heading.project and not self._scope.project:  # As after a pull, or on another branch.
            raise choosing.teams_folder(self._ledger.path, heading.project)
        if heading.state == "foreign":
            return False
        if not (belongs := self._scope.has_project(heading.project)):
            if not self._has_met_strangers:
                choosing.check_still_the_teams(self._ledger.path, self._scope)
                self._has_met_strangers = True
            owner = f"the project {heading.project!r}" if heading.project else "a private folder"
            self._report.refuse(place, f"It belongs to {owner}.")
        return belongs

    def _batches(self) -> Iterator[list[tuple[str, Record]]]:
        batch, size, last = list[tuple[str, Record]](), 0, ""
        for root, place, stored in self._stage.execute(
            "SELECT root, place, record FROM records ORDER BY saved, root, rowid"
        ):
            is_full = len(batch) >= BATCH or size > _BATCH_BYTES
            if (is_full and root != last) or size > 8 * _BATCH_BYTES:
                yield batch
                batch, size = [], 0
            batch.append((place, pickle.loads(stored)))
            size, last = size + len(stored), root
        if batch:
            yield batch

    def _take(self, batch: Sequence[tuple[str, Record]], operation: Operation) -> None:
        memories, ledger, notices = self._memories, self._ledger, list[str]()
        roots = list({root_of(record.memory) for _, record in batch})
        marked = {line.name for line in ledger.lines(roots) if not line.depth}
        erased = marked | erased_here(memories.sql, roots)
        records = []
        for place, record in batch:
            try:
                if not states.erased_as(record.memory, record.edits, erased):
                    records += self._admitted(record, notices)
            except InvalidInput as error:
                self._report.refuse(place, error)
        outcome = memories.write(partial(self._store, records, marked), operation, notices)
        self._report.counts += outcome.counts
        self._report.say(*notices)
        if outcome.passed:
            ledger.pass_over(outcome.passed)
        spared = sparing.spared_among(ledger, erased - marked)
        if any(states.erased_as(record.memory, record.edits, spared) for _, record in batch):
            self._report.say(sparing.NOTICE)
        masked = erasing.masked_links(memories, roots)
        if twins.erased_among(memories.sql, (record for _, record in batch)) or any(
            states.erased_as(record.memory, record.edits, erased)
            or erasing.is_outdated(record, masked.get(root_of(record.memory), []))
            for _, record in batch
        ):
            ledger.set(erasures=ledger.row().erasures + 1)

    def _admitted(self, record: Record, notices: list[str]) -> list[Record]:
        if not self._scope.has_project(states.value(record.marks, "project")):
            return []
        if self._scope.project:
            marks, last = states.from_team(record.marks), record.edits[-1]
            latest = {last: record.versions[last]}
            record = record.model_copy(update={"marks": marks, "versions": latest})
        # It is asked twice, since the target and the enrichers have the last word on the type.
        if self._travels(record) and self._travels(
            record := screened(self._memories, record, notices)
        ):
            return [record]
        return []

    def _travels(self, record: Record) -> bool:
        kind = kind_of(record.target, record.says.get("memory_type", ""))
        if kind not in self._scope.kinds:
            self._report.leave_out(kind)
        return kind in self._scope.kinds

    def _store(self, records: list[Record], marked: set[str], writer: Writer) -> Outcome:
        # An erase may have got in since the records were screened.
        erased = marked | erased_here(writer.sql, {root_of(e.memory) for e in records})
        receiver = Receiver(writer, self._scope)
        receiver.take(
            [e for e in records if not states.erased_as(e.memory, e.edits, erased)], erased
        )
        mending.mend(writer, receiver.outcome)
        return receiver.outcome
