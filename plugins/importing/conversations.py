"""Streams transcripts into the store of conversations, and reports what became of them."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from hipocampo import InvalidInput, Memories, Operation
from hipocampo.plugins.importing.api import Item, Record
from hipocampo.plugins.importing.finding import Transcript
from hipocampo.plugins.importing.report import Report
from hipocampo.services.conversations import CONVERSATIONS, OUTCOMES, Exchange
from hipocampo.services.transcripts import (
    TRANSCRIPTS,
    Detail,
    DetailedFormat,
    Fact,
    LeftOut,
    Position,
)

MAX_FACTS = 10_000
_STEP = "Reading transcripts"
_AS_IN_OTHER_IMPORTS = {"added": "added", "completed": "updated", "present": "present"}
_VECTORS = (
    "The conversations can be searched by their words now. A running server makes their vectors "
    "in the background, newest first. To make them at once, run `hipocampo reindex`."
)


class Conversations:
    """One pass over some transcripts, newest first. One bad file does not stop the others."""

    def __init__(
        self,
        memories: Memories,
        transcripts: Sequence[Transcript],
        report: Report,
        project: str | None,
    ) -> None:
        store = memories.kernel.registry.service(CONVERSATIONS)
        if store is None:
            raise InvalidInput("Enable the plugin conversations, which stores transcripts.")
        self._memories, self._store, self._report = memories, store, report
        self._transcripts = sorted(transcripts, key=lambda each: (-each.modified, each.place))
        self._project = project or ""
        self._damage: list[str] = []
        self._has_exchanges = False
        self.facts: list[Item] = []
        """What the clients had remembered. The caller imports these as records."""
        self.folders: dict[Path, str] = {}
        """For each folder of transcripts, the working directory in which one of them began."""

    def rehearse(self) -> None:
        self._count(self._store.rehearse(self._memories, self._exchanges(lambda: None)))

    def keep(self, operation: Operation, meanwhile: Callable[[], None]) -> None:
        """Store the exchanges, and call `meanwhile` between them and after the last."""
        try:
            self._count(self._store.keep(self._memories, self._exchanges(meanwhile), operation))
        finally:  # A batch that was under way at an interruption is still stored.
            meanwhile()
        if self._report.conversations["added"]:
            self._report.advice.append(_VECTORS)

    def _count(self, outcomes: dict[str, int]) -> None:
        if self._damage and not (self._has_exchanges or self.facts) and self._report.files == 1:
            raise InvalidInput(f"Nothing could be read. {self._damage[0]}")
        self._report.conversations.update(outcomes)
        for outcome, count in outcomes.items():
            if name := _AS_IN_OTHER_IMPORTS.get(outcome):
                self._report.outcomes[name] += count
            else:
                reason = f"Such exchanges were {OUTCOMES.get(outcome, outcome)}."
                self._report.skipped.add(reason, count=count)

    def _exchanges(self, meanwhile: Callable[[], None]) -> Iterator[Exchange]:
        progress = self._memories.progress
        total, done = sum(each.size for each in self._transcripts), 0
        progress(_STEP, 0, total)
        for transcript in self._transcripts:
            self._report.files += 1
            is_accounted_for = False
            for detail in self._details(transcript):
                is_accounted_for |= not isinstance(detail, Position)
                match detail:
                    case Exchange():
                        self._has_exchanges = True
                        if detail.folder:
                            self.folders.setdefault(transcript.path.parent, detail.folder)
                        yield replace(detail, project=detail.project or self._project)
                        meanwhile()
                    case Position():
                        progress(_STEP, done + min(detail.offset, transcript.size - 1), total)
                    case Fact() if len(self.facts) < MAX_FACTS:
                        self.facts.append(Record(detail.place, detail.draft))
                    case Fact():
                        reason = f"An import takes at most {MAX_FACTS:,} of a client's memories."
                        self._report.skipped.add(reason, detail.place)
                    case LeftOut():
                        self._leave_out(transcript, detail)
            if not is_accounted_for:
                self._report.skipped.add("No prompt was found in it.", transcript.place)
            done += transcript.size
            progress(_STEP, done, total)

    def _details(self, transcript: Transcript) -> Iterable[Detail]:
        form = self._memories.kernel.registry.get(TRANSCRIPTS, transcript.form)
        read = form.details if isinstance(form, DetailedFormat) else form.read
        try:
            yield from read(transcript.path)
        except InvalidInput as error:
            yield LeftOut(str(error), damaged=True)
        except OSError as error:
            yield LeftOut(f"It cannot be read: {error.strerror or error}.", damaged=True)
        except Exception as error:  # Clients change their formats without notice.
            problem = f"The reader of {transcript.form} failed on it with {type(error).__name__}."
            yield LeftOut(problem, damaged=True)

    def _leave_out(self, transcript: Transcript, left: LeftOut) -> None:
        place = f"{transcript.place} {left.place}".strip()
        self._report.skipped.add(left.reason, place, left.count)
        if left.damaged:
            self._report.damaged += left.count
            self._damage = self._damage or [f"{place}: {left.reason}"]
