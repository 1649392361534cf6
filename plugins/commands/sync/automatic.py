"""The job by which a running server syncs, and the check that tells when it fails."""

from __future__ import annotations

import logging
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import Field

from hipocampo import Finding, HipocampoError, InvalidInput, Kernel, Memories, Options

log = logging.getLogger(__name__)


class SyncOptions(Options):
    every_seconds: float = Field(
        60, gt=0, le=86_400, description="How often a server syncs the folders given --auto."
    )


@dataclass
class SyncJob:
    kernel: Kernel
    options: SyncOptions

    def run(self) -> float:
        for row in self.kernel.database.autocommit().all(
            "SELECT * FROM hipocampo.sync_folders WHERE automatic IS NOT NULL"
        ):
            self.kernel.jobs.wait_for_a_turn()
            if not self.kernel.jobs.stopping.is_set():
                self._sync(row)
        return self.options.every_seconds

    def _sync(self, row: Any) -> None:
        from hipocampo.plugins.commands.sync.ledger import Ledger
        from hipocampo.plugins.commands.sync.run import exchange
        from hipocampo.plugins.commands.sync.scope import Scope

        memories = self.kernel.memories(row.namespace)
        ledger = Ledger(memories.sql, Path(row.path), Scope(frozenset(row.automatic), row.project))
        try:
            if not ledger.path.is_dir():  # The drive is not mounted, or the branch lacks it.
                raise InvalidInput("The folder is not there.")
            report = exchange(memories, ledger)
        except HipocampoError as error:
            if str(error) != row.failure:
                log.warning("sync: %s: %s", row.path, error)
                ledger.set(failure=str(error))
        else:
            if report.counts:
                log.info("sync: %s", report.reply().render())


class SyncCheck:
    def run(self, memories: Memories) -> Iterator[Finding]:
        from hipocampo.plugins.commands.sync.folders import command_for
        from hipocampo.plugins.commands.sync.ledger import known_folders

        for row in known_folders(memories.sql) if memories.operator else ():
            remedy = f"Run `{command_for(row.path)}`, or add --forget to stop using the folder."
            if row.failure:
                yield Finding("sync", "warning", f"{row.path}: {row.failure}", remedy)
            elif row.scrubbed < row.erasures:
                yield Finding("sync", "warning", f"{row.path} may still hold erased text.", remedy)
            else:
                yield Finding("sync", "ok", row.path)
