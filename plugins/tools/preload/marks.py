"""An index of the memories whose wording makes them worth a briefing, whatever their age."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import tzinfo

from hipocampo import Document, Memory, Sql
from hipocampo.plugins.text.salience import Salience, salience
from hipocampo.plugins.tools.preload import vital
from hipocampo.services.conversations import TARGET

MARKED = """key = ANY(ARRAY(
    SELECT key FROM hipocampo.briefing_marks WHERE namespace = %(namespace)s))"""
"""The SQL condition for those memories."""

PLANNED = """key = ANY(ARRAY(SELECT key FROM hipocampo.briefing_plans
    WHERE namespace = %(namespace)s AND last_day >= %(yesterday)s))"""
"""The SQL condition for the memories whose text names a day from `yesterday` on."""

_TABLES = ("hipocampo.briefing_marks", "hipocampo.briefing_plans")


class Marks:
    def __init__(self, zone: tzinfo) -> None:
        self._zone = zone

    def update(self, sql: Sql, documents: Sequence[Document]) -> None:
        from hipocampo.plugins.tools.preload import plans  # Its patterns are slow to compile.

        if changed := [each.memory.key for each in documents if not each.new]:
            for table in _TABLES:
                sql.run(
                    f"DELETE FROM {table} WHERE namespace = %(namespace)s AND key = ANY(%(keys)s)",
                    keys=changed,
                )
        memories = (each.memory for each in documents)
        notes = [each for each in memories if each.status == "live" and each.target != TARGET]
        marked = [{"key": each.key} for each in notes if _is_marked(each)]
        sql.insert("hipocampo.briefing_marks", marked)
        planned = [
            {"key": each.key, "last_day": max(last for _, last in days)}
            for each in notes
            if (days := plans.days_ahead(each, self._zone))
        ]
        sql.insert("hipocampo.briefing_plans", planned)

    def clear(self, sql: Sql) -> None:
        for table in _TABLES:
            sql.run(f"DELETE FROM {table} WHERE namespace = %(namespace)s")


def _is_marked(memory: Memory) -> bool:
    if memory.memory_type == "decision":
        return False
    if memory.memory_type == "profile":
        return vital.worth(memory.content, None) >= vital.CENTRAL
    return salience(memory.content) >= Salience.CONVENTION
