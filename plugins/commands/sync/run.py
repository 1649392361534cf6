"""One sync, from the choice of the folder to the report."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path

from filelock import FileLock, Timeout

from hipocampo import HipocampoError, InvalidInput, Memories, Reply, Unavailable, labels
from hipocampo.plugins.commands.sync import choosing, erasing, questions, sending, sparing
from hipocampo.plugins.commands.sync.ledger import Ledger, known_folders
from hipocampo.plugins.commands.sync.links import machine
from hipocampo.plugins.commands.sync.reading import Reader
from hipocampo.plugins.commands.sync.records import hashed
from hipocampo.plugins.commands.sync.report import Report
from hipocampo.plugins.commands.sync.scope import Scope
from hipocampo.services.projects import PROJECTS

_PATIENCE = 60  # seconds


def sync(memories: Memories, path: Path, scope: Scope, automatic: bool | None = None) -> Reply:
    """Exchange changes through a folder. `automatic` says whether servers do so from now on."""
    memories.check_writable()
    path, notices = path.expanduser().resolve(), list[str]()
    with _explained(path), _turn(memories):
        ledger = Ledger(memories.sql, path, choosing.checked(memories.sql, path, scope, notices))
        path.mkdir(exist_ok=True, mode=0o777 if ledger.scope.project else 0o700)
        machine(memories.sql)
        if ledger.row() is None:
            sparing.note_joining(ledger)
        ledger.open()
        if automatic is not None:
            ledger.set(automatic=sorted(scope.kinds) if automatic else None)
        report = exchange(memories, ledger)
    report.say(*notices)
    if automatic:
        report.say("From now on, a running server syncs this folder by itself.")
    _explain_project(memories, ledger.scope, report)
    if report.operation:
        try:
            memories.reindex(everything=False)
        except Unavailable as error:
            report.say(f"All is stored, and gets its vectors later. {error}")
    report.counts["review"] = len(questions.waiting(memories.sql, memories.catalogue))
    return report.reply()


def exchange(memories: Memories, ledger: Ledger) -> Report:
    report = Report(ledger.path)
    with _explained(ledger.path), _turn(memories):
        ledger.open()
        sending.note_changes(memories, ledger)
        Reader(memories, ledger, report).run()
        erasing.scrub(memories, ledger, report)
        sending.note_changes(memories, ledger)
        sending.send(memories, ledger, report)
        erasing.scrub(memories, ledger, report)  # An erase may have got in meanwhile.
        ledger.set(synced_at=datetime.now(UTC), failure=None)
    return report


def scrub_everywhere(memories: Memories, notices: list[str]) -> None:
    """Take what was just erased or masked out of each folder, without waiting for a sync."""
    for row in known_folders(memories.sql):
        ledger = Ledger.of_row(memories.sql, row)
        report = Report(ledger.path)
        try:
            with _explained(ledger.path), _turn(memories):
                if not ledger.path.is_dir():
                    raise InvalidInput("It is not there.")
                erasing.scrub(memories, ledger, report)
        except HipocampoError as error:
            report.say(
                f"{ledger.path} may still hold the text, until its next sync. {error} "
                f"Even then: {erasing.OLD_VERSIONS}"
            )
        if memories.operator:
            notices += report.notices
        elif report.notices:
            notices.append(f"The text had gone to a sync folder. {erasing.OLD_VERSIONS}")


def _explain_project(memories: Memories, scope: Scope, report: Report) -> None:
    if not scope.project:
        return
    namer = memories.kernel.registry.service(PROJECTS)
    current = namer.current(memories, scope.project) if namer else scope.project
    if scope.has_project(current):
        report.say(*labels.unknown(memories.sql, "project", [scope.project]))
    else:
        report.say(
            f"The project {scope.project!r} now goes by {current!r} here, and the notes under "
            "that name do not travel. Rename it back, or have everybody rename it and sync it "
            "through a new folder."
        )


@contextmanager
def _turn(memories: Memories) -> Iterator[None]:
    """The processes of one home take turns. A thread may take its own turn again."""
    locks = memories.kernel.settings.home / "sync"
    locks.mkdir(parents=True, exist_ok=True, mode=0o700)
    lock = FileLock(locks / f"{hashed(memories.namespace)}.lock", _PATIENCE, is_singleton=True)
    try:
        lock.acquire()
    except Timeout:
        raise Unavailable("Another sync is still running. Try again.") from None
    try:
        yield
    finally:
        lock.release()


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InvalidInput(
            f"Cannot sync through {error.filename or path}: {error.strerror}."
        ) from None
