"""Backups of the whole store: on request, daily, and before a migration or a restore."""

from __future__ import annotations

from click import Command

from hipocampo import Check, HipocampoError, Kernel, Memories, Offer, Task, hookimpl
from hipocampo.plugins.database.backup.commands import backup_command, restore_command
from hipocampo.plugins.database.backup.daily import TASK, BackupCheck
from hipocampo.plugins.database.backup.shelf import Shelf

_MIGRATION_BACKUPS = 3


@hookimpl
def hipocampo_tasks() -> list[Offer[Task]]:
    return [TASK]


@hookimpl
def hipocampo_checks() -> list[Offer[Check]]:
    return [Offer("backup", lambda kernel, options: BackupCheck())]


@hookimpl
def hipocampo_commands() -> list[Offer[Command]]:
    return [Offer("backup", backup_command), Offer("restore", restore_command)]


@hookimpl
def hipocampo_before_migration(kernel: Kernel, conninfo: str) -> None:
    if kernel.settings.database_url:
        return
    from hipocampo.plugins.database.backup.dump import back_up

    try:
        shelf = Shelf(kernel.settings.home)
        back_up(conninfo, shelf.new_path("migration"), kernel.progress)
    except (HipocampoError, OSError) as error:
        raise HipocampoError(
            f"The store must be backed up before it is upgraded. {error} "
            "To upgrade without a backup, run `hipocampo plugins disable backup`."
        ) from error
    shelf.keep_last("migration", _MIGRATION_BACKUPS)


@hookimpl
def hipocampo_after_erase(memories: Memories, notices: list[str]) -> None:
    from hipocampo.plugins.database.backup.erasures import rewrite_backups

    shelf = Shelf(memories.kernel.settings.home)
    try:
        if not memories.catalogue.counters().last_operation:  # The whole namespace has gone.
            shelf.drop_tombstones(memories.namespace)
        failures = rewrite_backups(memories.kernel)
    except (HipocampoError, OSError) as error:
        failures = [f"The backups may still hold the text; maintenance will try again. {error}"]
    if not memories.operator:
        if failures:
            notices.append("A backup may still hold the text. Tell the server's operator.")
        return
    notices += failures
    if shelf.files("manual"):
        notices.append(
            "The backups that you made yourself still hold the text, though a restore leaves it "
            "out. `hipocampo backup --list` shows those in the home."
        )


@hookimpl(optionalhook=True)
def hipocampo_after_revoke(kernel: Kernel) -> None:
    from hipocampo.plugins.database.backup.erasures import record_tombstones

    record_tombstones(kernel)
