"""Compares each new passage with its neighbours once it has a vector, and stores the pairs."""

from __future__ import annotations

import time
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from hipocampo import Kernel, Memories, Sql, Unavailable
from hipocampo.plugins.search.later.thresholds import NOT_FIRST, POSSIBLE
from hipocampo.services.vectors import CENTRED, PassageVectors

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    from hipocampo.plugins.search.later.pool import Remark

JOB = "later"
_BATCH = 50
_ALL = range(2**63 - 1)
_SLICE = 0.03  # The job works this many seconds at a time, and then rests as long.
_AWAITING_VECTORS, _IDLE = 20.0, 3600.0  # seconds
_RARE = 12  # passages; a topic that more of them touch does not single any out

_ON_ITS_RARE_TOPICS = f"""
    SELECT DISTINCT unnest(passages) FROM hipocampo.later_topics own,
    LATERAL (SELECT ARRAY(SELECT passage FROM hipocampo.later_topics
                          WHERE namespace = %(namespace)s AND topic = own.topic
                          ORDER BY passage LIMIT {_RARE + 1}) AS passages OFFSET 0) others
    WHERE own.namespace = %(namespace)s AND own.passage = %(id)s
      AND cardinality(passages) <= {_RARE}"""
# These commits need not wait for the disk, since a passage that is queued again is scanned again.
_STORE = """
    WITH stored AS (
        INSERT INTO hipocampo.later_pairs
        SELECT a.namespace, a.id, b.key, b.id, %(likelihood)s, %(item)s
        FROM hipocampo.passages a JOIN hipocampo.passages b USING (namespace)
        WHERE a.namespace = %(namespace)s AND a.id = %(earlier)s AND b.id = %(later)s
        ON CONFLICT (namespace, earlier, later) DO UPDATE
        SET passage = excluded.passage, likelihood = excluded.likelihood, item = excluded.item
        WHERE later_pairs.likelihood < excluded.likelihood)
    SELECT set_config('synchronous_commit', 'off', true)"""
_DONE = """
    WITH done AS (DELETE FROM hipocampo.later_queue
                  WHERE namespace = %(namespace)s AND passage = %(id)s)
    SELECT set_config('synchronous_commit', 'off', true)"""


def waiting(sql: Sql) -> int:
    """How many memories have yet to be compared."""
    count: int = sql.value(
        """SELECT count(DISTINCT p.key) FROM hipocampo.later_queue q
           JOIN hipocampo.passages p ON p.namespace = q.namespace AND p.id = q.passage
           WHERE q.namespace = %(namespace)s"""
    )
    return count


def is_short(sql: Sql) -> bool:
    """Whether the queue has some passages, but so few that a search can wait for them."""
    count: int = sql.prepared.value(
        f"""SELECT count(*) FROM (SELECT FROM hipocampo.later_queue
                                  WHERE namespace = %(namespace)s LIMIT {_BATCH + 1}) first"""
    )
    return 0 < count <= _BATCH


def scan_queue(
    memories: Memories, seconds: float, within: range = _ALL, keys: Sequence[int] | None = None
) -> range:
    """Scan the queued passages with these ids, newest first, and return the ids not reached.

    `keys` limits it to those memories. Passages without a vector stay in the queue.
    """
    deadline, vectors = time.monotonic() + seconds, memories.kernel.registry.service(CENTRED)
    if vectors is None or not memories.kernel.embeddings.enabled:
        return range(0)
    own = """AND passage = ANY(ARRAY(
                 SELECT id FROM hipocampo.passages
                 WHERE namespace = %(namespace)s AND key = ANY(%(keys)s::bigint[])))"""
    while within:
        batch = memories.sql.prepared.column(
            f"""SELECT passage FROM hipocampo.later_queue
                WHERE namespace = %(namespace)s AND passage >= %(start)s AND passage < %(stop)s
                {"" if keys is None else own} ORDER BY passage DESC LIMIT {_BATCH}""",
            start=within.start,
            stop=within.stop,
            keys=keys,
        )
        ready = vectors.of_passages(memories, batch) if len(batch) > 1 else batch
        for passage in batch:
            if passage in ready:
                _scan(memories, vectors, passage)
            within = range(within.start, passage)
            if time.monotonic() > deadline or memories.kernel.jobs.stopping.is_set():
                return within
        if len(batch) < _BATCH:
            break
    return range(0)


def _scan(memories: Memories, vectors: PassageVectors, passage: int) -> None:
    from hipocampo.plugins.search.later.judging import NEIGHBOURS
    from hipocampo.plugins.search.later.lists import items

    if not (around := vectors.around(memories, passage, NEIGHBOURS)):
        return
    on_its_topics = memories.sql.prepared.column(_ON_ITS_RARE_TOPICS, id=passage)
    further = [each for each in on_its_topics if each not in around]
    mates = vectors.of_passages(memories, further) if further else {}
    remark = _compare(memories, passage, around | mates)
    # The vector of a list is a blur of its items, so each gets one of its own for a moment.
    mates |= {each: around[each] for each in on_its_topics if each in around}
    for item in items(remark.text) if remark and not remark.captured else ():
        _compare(
            memories, passage, mates | vectors.around(memories, passage, NEIGHBOURS, item), item
        )
    memories.sql.prepared.run(_DONE, id=passage)


def _compare(
    memories: Memories, passage: int, vectors: Mapping[int, NDArray[np.float32]], item: str = ""
) -> Remark | None:
    """Store the pairs of a passage, or of one item of it, and return the passage if it exists."""
    from hipocampo.plugins.search.later.judging import pairs_with
    from hipocampo.plugins.search.later.lens import lens_of
    from hipocampo.plugins.search.later.pool import Pool, read_remarks

    remarks = {each.passage: each for each in read_remarks(memories, list(vectors))}
    if not (whole := remarks.get(passage)):
        return None
    remarks[passage] = whole._replace(text=item or whole.text)
    for pair in pairs_with(Pool(remarks.values(), vectors, lens_of(memories)), remarks[passage]):
        # One item is no reason to put a list in another memory's place, or to pass over a list.
        if (likelihood := min(pair.likelihood, NOT_FIRST if item else 1.0)) >= POSSIBLE:
            memories.sql.prepared.run(
                _STORE,
                earlier=pair.earlier.passage,
                later=pair.later.passage,
                likelihood=likelihood,
                item=item if pair.later.passage == passage else "",
            )
    return whole


class ScanJob:
    """Goes through the queues of all namespaces, a slice at a time."""

    def __init__(self, kernel: Kernel) -> None:
        self._kernel = kernel
        self._round: dict[str, range] = {}  # For each namespace, the passages that are left.

    def run(self) -> float:
        if not self._round:  # Each write wakes the job, whose statements would slow that write.
            self._kernel.jobs.wait_for_a_turn()
            self._round = dict.fromkeys(self._with_a_queue(), _ALL)
        try:
            for name, left in list(self._round.items()):
                self._kernel.jobs.wait_for_a_turn()
                self._round[name] = scan_queue(self._kernel.memories(name), _SLICE, left)
                if self._round[name]:
                    return _SLICE
                del self._round[name]
        except Unavailable:
            return _AWAITING_VECTORS
        return _AWAITING_VECTORS if self._with_a_queue() else _IDLE

    def _with_a_queue(self) -> list[str]:
        return self._kernel.database.autocommit().column(
            """SELECT namespace FROM hipocampo.namespaces n WHERE EXISTS
               (SELECT FROM hipocampo.later_queue q WHERE q.namespace = n.namespace)"""
        )
