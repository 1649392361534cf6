"""The maintenance task that erases the conversations which are older than the retention."""

from __future__ import annotations

from datetime import datetime

from hipocampo import BulkErasure, Memories, Operation, Reply, Sql, Writer
from hipocampo.plugins.targets.conversations.controls import Controls
from hipocampo.plugins.text.shortening import counted
from hipocampo.services.conversations import TARGET


class Retention:
    def run(self, memories: Memories, operation: Operation) -> Reply:
        if not (oldest := Controls.read(memories.sql).oldest):
            return Reply("No retention is set.", {"erased": 0})

        def forget(writer: Writer) -> None:
            writer.registry.hook.hipocampo_forget_captured(
                sql=writer.sql, session=None, project=None, before=oldest
            )

        # An erase cannot be undone, so it stays out of the cycle's own operation.
        own = Operation("erase", "by the retention")
        memories.write(forget, own)
        keys = expired(memories.sql, oldest)
        erasure = memories.read(lambda catalogue: BulkErasure.plan(catalogue, keys))
        notices = erasure.carry_out(memories, own)
        count = len(erasure.going)
        return Reply(f"Erased {counted(count, 'old exchange')}.", {"erased": count}, notices)


def expired(sql: Sql, oldest: datetime | None) -> list[int]:
    return sql.column(
        f"""SELECT key FROM hipocampo.memories
            WHERE namespace = %(namespace)s AND target = '{TARGET}' AND time < %(oldest)s""",
        oldest=oldest,
    )
