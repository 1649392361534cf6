"""Keeps the postings, the vocabulary and their counts in step with the passages."""

from __future__ import annotations

import json
import threading
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from hipocampo import Document, Sql
from hipocampo.plugins.text.terms import terms

DROPPED = 0
"""The key of a passage that has left its memory, while its postings await removal."""

# Characters of terms. A write handles this much of each memory, and `backlog` does the rest.
_AT_ONCE = 30_000
_COUNTED_AT_ONCE = 10 * _AT_ONCE
_K1 = 0.6
_B = 0.75
_LONGEST = 3.0  # times the average: a long note among short ones must still be found
_USUAL_LENGTH = 25  # impacts only order postings, and must not move with the store's average

_POSTINGS = """(SELECT unnest(string_to_array(terms, ' ')) AS term, impact, passage, key
                FROM json_to_recordset(%(postings)s)
                AS grouped (terms text, impact smallint, passage bigint, key bigint)) given"""


class Entry(NamedTuple):
    passage: int
    key: int
    terms: str

    @classmethod
    def of(cls, passage: int, key: int, text: str) -> Entry:
        return cls(passage, key, " ".join(terms(text)))


def saturation(count: int, relative_length: float) -> float:
    """BM25's term-frequency factor. It is 1 for one mention in a passage of average length."""
    return count * (_K1 + 1) / (count + _K1 * (1 - _B + _B * min(relative_length, _LONGEST)))


class KeywordIndex:
    def __init__(self) -> None:
        self._thread = threading.local()

    def update(self, sql: Sql, documents: Sequence[Document]) -> None:
        held = _held(sql, [each.memory.key for each in documents if not each.new])
        removed, dropped, added = list[Entry](), list[Entry](), list[Entry]()
        for document in documents:
            entries = {entry.passage: entry for entry in held.get(document.memory.key, [])}
            fresh = [each for each in document.passages if entries.pop(each.id, None) is None]
            stale = list(entries.values())
            going = next(_portions(stale), [])
            coming = next(_portions(Entry.of(each.id, each.key, each.text) for each in fresh), [])
            removed += going
            dropped += stale[len(going) :]
            added += coming
            if len(going) + len(coming) < len(stale) + len(fresh):
                self._thread.left_work = True
        _remove(sql, removed)
        _drop(sql, dropped)
        add(sql.prepared, added)

    def clear(self, sql: Sql) -> None:
        for table in ("passages", "postings", "terms", "totals"):
            sql.run(f"DELETE FROM hipocampo.keyword_{table} WHERE namespace = %(namespace)s")

    def left_work(self) -> bool:
        """Whether this thread's writes have left any work since it last asked."""
        return bool(vars(self._thread).pop("left_work", False))


def add(sql: Sql, entries: Sequence[Entry]) -> None:
    for portion in _portions(entries):
        sql.run(
            """INSERT INTO hipocampo.keyword_passages (namespace, passage, key, terms)
               SELECT %(namespace)s, passage, key, terms FROM json_to_recordset(%(entries)s)
               AS given (passage bigint, key bigint, terms text)""",
            entries=_json([entry._asdict() for entry in portion]),
        )
        sql.run(
            f"""INSERT INTO hipocampo.keyword_postings (namespace, term, impact, passage, key)
                SELECT %(namespace)s, term, impact, passage, key FROM {_POSTINGS}""",
            postings=_postings(portion),
        )
    # Passages share most of their words, so counting many at once updates far fewer rows.
    for portion in _portions(entries, _COUNTED_AT_ONCE):
        _count_terms(sql, portion, +1)
    _count_passages(sql, entries, +1)


def remove_memory(sql: Sql, key: int) -> None:
    """Remove all that is held of one memory, however long it is."""
    _remove(sql, _held(sql, [key]).get(key, []))


def purge(sql: Sql, entries: Sequence[Entry]) -> None:
    """Remove passages that the totals no longer count."""
    for portion in _portions(entries):
        sql.run(
            """DELETE FROM hipocampo.keyword_passages
               WHERE namespace = %(namespace)s AND passage = ANY(%(passages)s::bigint[])""",
            passages=[entry.passage for entry in portion],
        )
        sql.run(
            f"""DELETE FROM hipocampo.keyword_postings p USING {_POSTINGS}
                WHERE p.namespace = %(namespace)s AND p.term = given.term
                  AND p.impact = given.impact AND p.passage = given.passage""",
            postings=_postings(portion),
        )
        sql.run(
            """DELETE FROM hipocampo.keyword_terms
               WHERE namespace = %(namespace)s AND passages <= 0
                 AND term = ANY(string_to_array(%(terms)s, ' '))""",
            terms=" ".join(_count_terms(sql, portion, -1)),
        )


def _held(sql: Sql, keys: Sequence[int]) -> dict[int, list[Entry]]:
    held = defaultdict(list)
    if keys:
        for row in sql.all(
            """SELECT passage, key, terms FROM hipocampo.keyword_passages
               WHERE namespace = %(namespace)s AND key = ANY(%(keys)s::bigint[])""",
            keys=keys,
        ):
            held[row.key].append(Entry(*row))
    return held


def _remove(sql: Sql, entries: Sequence[Entry]) -> None:
    purge(sql, entries)
    _count_passages(sql, entries, -1)


def _drop(sql: Sql, entries: Sequence[Entry]) -> None:
    """Take passages out of search now, and leave their postings for `backlog` to purge."""
    if entries:
        sql.run(
            f"""UPDATE hipocampo.keyword_passages SET key = {DROPPED}
                WHERE namespace = %(namespace)s AND passage = ANY(%(passages)s::bigint[])""",
            passages=[entry.passage for entry in entries],
        )
    _count_passages(sql, entries, -1)


def _portions(entries: Iterable[Entry], limit: int = 0) -> Iterator[list[Entry]]:
    """Split the work, so that no statement takes much memory or blocks other threads."""
    portion, size = list[Entry](), 0
    for entry in entries:
        portion.append(entry)
        if (size := size + len(entry.terms)) >= (limit or _AT_ONCE):
            yield portion
            portion, size = [], 0
    if portion:
        yield portion


def _postings(entries: Sequence[Entry]) -> str:
    """The terms of each passage, in one group for each number of mentions."""
    groups = []
    for passage, key, joined in entries:
        counts, by_count = Counter(joined.split()), defaultdict(list)
        length = counts.total() / _USUAL_LENGTH
        for term, count in counts.items():
            by_count[count].append(term)
        groups += [
            {
                "terms": " ".join(group),
                "impact": round(50 * saturation(count, length)),
                "passage": passage,
                "key": key,
            }
            for count, group in by_count.items()
        ]
    return _json(groups)


def _count_terms(sql: Sql, entries: Sequence[Entry], sign: int) -> list[str]:
    """Raise or lower the vocabulary's counts by these passages, and return the terms that moved."""
    passages = Counter[str]()
    for entry in entries:
        passages.update(set(entry.terms.split()))
    sql.run(
        """INSERT INTO hipocampo.keyword_terms AS t (namespace, term, passages)
           SELECT %(namespace)s, key, value::bigint * %(sign)s FROM json_each_text(%(changes)s)
           ON CONFLICT (namespace, term) DO UPDATE SET passages = t.passages + excluded.passages""",
        changes=_json(passages),
        sign=sign,
    )
    return list(passages)


def _count_passages(sql: Sql, entries: Sequence[Entry], sign: int) -> None:
    if entries:
        sql.run(
            """INSERT INTO hipocampo.keyword_totals AS t
               VALUES (%(namespace)s, %(count)s, %(length)s) ON CONFLICT (namespace) DO UPDATE
               SET passages = t.passages + excluded.passages,
                   length = t.length + excluded.length""",
            count=sign * len(entries),
            length=sign * sum(entry.terms.count(" ") + 1 for entry in entries if entry.terms),
        )


def _json(value: object) -> str:
    """Python writes JSON many times faster than psycopg writes arrays."""
    return json.dumps(value, ensure_ascii=False)
