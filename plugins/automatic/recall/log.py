"""Writes the log of recalls, limits its size, and removes from it whatever is erased."""

from __future__ import annotations

import uuid
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from enum import Enum
from itertools import chain
from typing import TYPE_CHECKING

from hipocampo import Memories, Memory, Sql, Writer, labels
from hipocampo.services.recall import Occasion

if TYPE_CHECKING:
    from hipocampo.plugins.automatic.recall.framing import Quotation
    from hipocampo.plugins.automatic.recall.judging import Match

_DELETE = "DELETE FROM hipocampo.recalls r WHERE namespace = %(namespace)s"


class Silence(Enum):
    """Why nothing was injected. The log keeps the name, and shows the sentence."""

    NO_SUBJECT = "It names no subject to look for."
    NO_ERROR = "The output names no particular error."
    NO_MATCH = "No memory matched it well enough."
    KNOWN = "The agent already had what matched it."
    NOT_USEFUL = "What matched it was marked as not useful."
    OUTDATED = "What matched it has a later statement that could not be shown beside it."
    TOO_LATE = "The hook had stopped waiting."


@dataclass
class Outcome:
    silence: Silence | None = None
    nearest: Match | None = None
    quotations: list[Quotation] = field(default_factory=list)
    text: str = ""


def write(
    memories: Memories, occasion: Occasion, kind: str, prompt: str, outcome: Outcome, keep: int
) -> None:
    """Log one recall, and drop the oldest beyond `keep`. The texts must be masked."""
    recall, nearest = uuid.uuid4(), outcome.nearest

    def work(sql: Sql) -> None:
        # A hook waits for this commit, which need not wait for the disk.
        sql.prepared.run("SELECT set_config('synchronous_commit', 'off', true)")
        row = {
            "id": recall,
            "at": datetime.now(UTC),
            "client": occasion.client,
            "session": occasion.session,
            "project": occasion.project,
            "kind": kind,
            "prompt": prompt,
            "silence": outcome.silence.name if outcome.silence else "",
            "nearest": nearest and nearest.key,
            "nearest_score": nearest and nearest.score,
        }
        sql.insert("hipocampo.recalls", [row], "ON CONFLICT DO NOTHING")
        quoted = [
            {
                "recall": recall,
                "key": each.memory.key,
                "place": place,
                "quotation": each.text,
                "score": each.match.score if each.match else 0.0,
                "later": each.replaces is not None,
            }
            for place, each in enumerate(outcome.quotations)
        ]
        sql.insert("hipocampo.recall_quotations", quoted, "ON CONFLICT DO NOTHING")
        prune(sql, keep)

    memories.kernel.database.transact(work, memories.namespace)


def prune(sql: Sql, keep: int) -> None:
    sql.prepared.run(
        f"""{_DELETE} AND at <= (SELECT at FROM hipocampo.recalls WHERE namespace = %(namespace)s
                                 ORDER BY at DESC OFFSET %(keep)s LIMIT 1)""",
        keep=keep,
    )


def purge(writer: Writer, memories: Sequence[Memory]) -> None:
    """Drop every recall that injected one of these memories, or whose prompt quotes one."""
    from hipocampo.plugins.text.quoting import Quotations

    sql = writer.sql
    rows = sql.all("SELECT id, prompt FROM hipocampo.recalls WHERE namespace = %(namespace)s")
    if not rows:
        return
    keys = [each.key for each in memories]
    quotations = Quotations(chain(memories, *writer.catalogue.history(keys).values()))
    sql.run(
        f"""{_DELETE} AND (id = ANY(%(quoting)s::uuid[]) OR id IN (
                SELECT recall FROM hipocampo.recall_quotations
                WHERE namespace = %(namespace)s AND key = ANY(%(keys)s::bigint[])))""",
        quoting=[row.id for row in rows if quotations.has(row.prompt)],
        keys=keys,
    )


def forget(sql: Sql, session: str | None, project: str | None, before: datetime | None) -> None:
    """Drop the recalls of a session or of a project, or those before a time."""
    if session:
        sql.run(f"{_DELETE} AND session = %(session)s", session=session.strip())
    if before:
        sql.run(f"{_DELETE} AND at < %(before)s", before=before)
    if project:
        # A name that no memory has may be one that this project had before it was renamed.
        sql.run(
            f"""{_DELETE} AND ({labels.same("r.project", "project")} OR NOT EXISTS (
                    SELECT FROM hipocampo.memories m WHERE m.namespace = %(namespace)s
                    AND hipocampo.label_key(m.project) = hipocampo.label_key(r.project)))""",
            project=project,
        )


def clear(sql: Sql) -> None:
    sql.run(_DELETE)
