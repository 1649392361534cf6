"""An index of the memories whose wording makes them worth a briefing at any age."""

from __future__ import annotations

from collections.abc import Sequence

from hipocampo import Document, Memory, Sql
from hipocampo.plugins.text.salience import Salience, salience
from hipocampo.plugins.tools.preload import vital
from hipocampo.services.conversations import TARGET

MARKED = """key = ANY(ARRAY(
    SELECT key FROM hipocampo.briefing_marks WHERE namespace = %(namespace)s))"""
"""The SQL condition for those memories."""


class Marks:
    def update(self, sql: Sql, documents: Sequence[Document]) -> None:
        if changed := [each.memory.key for each in documents if not each.new]:
            sql.run(
                """DELETE FROM hipocampo.briefing_marks
                   WHERE namespace = %(namespace)s AND key = ANY(%(keys)s)""",
                keys=changed,
            )
        marked = [{"key": each.memory.key} for each in documents if _is_marked(each.memory)]
        sql.insert("hipocampo.briefing_marks", marked)

    def clear(self, sql: Sql) -> None:
        sql.run("DELETE FROM hipocampo.briefing_marks WHERE namespace = %(namespace)s")


def _is_marked(memory: Memory) -> bool:
    if memory.status != "live" or memory.target == TARGET or memory.memory_type == "decision":
        return False
    if memory.memory_type == "profile":
        return vital.worth(memory.content, None) >= vital.CENTRAL
    return salience(memory.content) >= Salience.CONVENTION
