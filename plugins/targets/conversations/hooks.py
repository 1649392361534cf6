"""The hook that this plugin adds."""

from __future__ import annotations

from datetime import datetime

from hipocampo import Sql, hookspec


@hookspec
def hipocampo_forget_captured(
    sql: Sql, session: str | None, project: str | None, before: datetime | None
) -> None:
    """Called to drop whatever a plugin keeps of conversations. Exactly one choice is given.

    :param sql: The transaction of the erase. An exception rolls it back.
    :param session: The id of a session that is being erased.
    :param project: The name of a project that is being erased, in any of its spellings.
    :param before: The time before which the retention keeps nothing.
    """
