"""The target that stores the text of exchanges."""

from __future__ import annotations

import uuid
from collections.abc import Sequence

from hipocampo import Draft, InvalidInput, Memory, Sql
from hipocampo.plugins.targets.conversations import removals, sightings
from hipocampo.services.conversations import ANSWER, TARGET, TYPE


class Conversations:
    captured = True

    def check(self, draft: Draft) -> Draft:
        if draft.pinned:
            raise InvalidInput(
                "pinned: a captured conversation cannot be pinned. Save the rule as a note."
            )
        if draft.memory_type.lower() not in ("", TYPE):
            raise InvalidInput(f"memory_type: a memory in {TARGET} always has the type {TYPE}.")
        for name in draft.attachments.keys() - {ANSWER}:
            raise InvalidInput(f"{name}: a memory in {TARGET} has none; it has {ANSWER}.")
        return draft.replace(memory_type=TYPE)

    def new_id(self, key: int) -> str:
        return str(uuid.uuid4())

    def write(self, sql: Sql, memories: Sequence[Memory]) -> None:
        sql.insert(
            "hipocampo.conversations",
            (
                {"key": m.key, "prompt": m.content, "answer": m.attachments.get(ANSWER, "")}
                for m in memories
            ),
            """ON CONFLICT (namespace, key) DO UPDATE
               SET prompt = excluded.prompt, answer = excluded.answer""",
        )
        sightings.store_first(sql, memories)
        # The deleted memory keeps its exchange out by itself, but a restored backup may lack it.
        if deleted := [each.key for each in memories if each.status == "deleted"]:
            removals.note_removed(sql, sightings.of_keys(sql, deleted).values(), erased=False)

    def read(self, sql: Sql, keys: Sequence[int]) -> dict[int, dict[str, str]]:
        rows = sql.all(
            """SELECT key, prompt, answer FROM hipocampo.conversations
               WHERE namespace = %(namespace)s AND key = ANY(%(keys)s)""",
            keys=list(keys),
        )
        return {
            key: {"content": prompt} | ({ANSWER: answer} if answer else {})
            for key, prompt, answer in rows
        }
