"""Adds to a store from `stores.py` what the page's views show of a store in use.

The store's memories have not been compared with each other, so the server does that in the
background while the views are timed, as after a large import. Comparing them all first would take
far longer than the benchmark. So the lists of pairs are filled with arbitrary ones, at the rates
below.
"""

from __future__ import annotations

import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

from corpus import Corpus

from hipocampo import Kernel, Memories
from hipocampo.services.conversations import CONVERSATIONS, Exchange
from hipocampo.services.recall import RECALL, Occasion

PROJECT = "project-7"
_CONTESTED_EVERY, _CLOSE_EVERY = 10, 20
_SAME_PROJECT = 100  # Memories whose keys are this far apart share a project.
_LOGGED_SEARCHES = 5000
_CHAINS = 20


def furnish(home: Path, corpus: Corpus) -> list[str]:
    """Returns the ids of some memories that have a chain, a history and related memories."""
    with Kernel(home=home) as kernel:
        memories = kernel.memories()
        _add_pairs(memories)
        ids = _add_history(memories, corpus)
        _add_conversations(memories, corpus)
        _fill_the_query_log(memories, corpus)
        memories.call("hipocampo_checkpoint", {"dry_run": False})
        memories.sql.script("ANALYZE hipocampo.later_pairs, hipocampo.dedup_pairs")
    return ids


def _add_pairs(memories: Memories) -> None:
    memories.sql.run(
        f"""INSERT INTO hipocampo.later_pairs
            SELECT a.namespace, a.id, b.key, b.id, 0.3 + a.key %% 691 / 1000.0
            FROM hipocampo.passages a JOIN hipocampo.passages b
              ON b.namespace = a.namespace AND b.key = a.key + {_SAME_PROJECT}
            WHERE a.namespace = %(namespace)s AND a.key %% {_CONTESTED_EVERY} = 3
            ON CONFLICT DO NOTHING"""
    )
    memories.sql.run(
        f"""INSERT INTO hipocampo.dedup_pairs
            SELECT a.namespace, b.key, a.key, 0.95 + a.key %% 491 / 10000.0,
                   ARRAY[least(a.wording, b.wording), greatest(a.wording, b.wording)]
            FROM hipocampo.dedup_texts a JOIN hipocampo.dedup_texts b
              ON b.namespace = a.namespace AND b.key = a.key + {_SAME_PROJECT}
            WHERE a.namespace = %(namespace)s AND a.key %% {_CLOSE_EVERY} = 5"""
    )


def _add_history(memories: Memories, corpus: Corpus) -> list[str]:
    """Profile facts, repeats, and memories that were pinned, deleted, edited and superseded."""
    facts = corpus.queries[500:600]
    memories.save_all([{"target": "memory_items", "content": each} for each in facts])
    ids = []
    for number in range(_CHAINS):
        first = 1 + number * _SAME_PROJECT
        memories.update(first, pinned=True)
        memories.delete(first + 1)
        repeated = memories.get(first + 3)
        memories.save(repeated.target, repeated.content, project=repeated.project, code="again")
        change = f"The relay RELAY-{number} listens on port"
        memories.save("memoria_vectorial", f"RELAY-{number} belongs to the platform team")
        successor = memories.save("memoria_vectorial", f"{change} 25", supersedes=[first + 5])
        memories.update(successor.memory.id, content=f"{change} 587")
        ids.append(successor.memory.id)
    return ids


def _add_conversations(memories: Memories, corpus: Corpus) -> None:
    now, registry, texts = datetime.now(UTC), memories.kernel.registry, corpus.queries
    exchanges = (
        Exchange(
            "codex",
            f"talk-{n // 20}",
            *texts[n : n + 2],
            at=now - timedelta(hours=n),
            project=PROJECT,
        )
        for n in range(500)
    )
    registry.service(CONVERSATIONS).keep(memories, exchanges)
    for number in range(30):
        occasion = Occasion("codex", "now", "", PROJECT, time.monotonic() + 60)
        registry.service(RECALL).on_prompt(memories, occasion, corpus.text(number * 100 + 7))


def _fill_the_query_log(memories: Memories, corpus: Corpus) -> None:
    """Log one search, and repeat its row until the log is as long as it gets."""
    memories.sql.run("DELETE FROM hipocampo.query_log WHERE namespace = %(namespace)s")
    memories.search(corpus.queries[600])
    memories.sql.run(
        f"""INSERT INTO hipocampo.query_log
            SELECT namespace, at - n * interval '10 minutes', query, filters, pipeline, confidence,
                   milliseconds, phases, degraded, hits
            FROM hipocampo.query_log, generate_series(1, {_LOGGED_SEARCHES - 1}) n
            WHERE namespace = %(namespace)s"""
    )
