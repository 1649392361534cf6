"""Measures storing conversations: a bulk load, then a hook's write, the listings and an erase.

The text is generated, with a Zipf vocabulary. Reading transcripts is not part of it.
Run: python benchmarks/capture.py [EXCHANGES]
"""

import random
import resource
import statistics
import sys
import tempfile
import time
import uuid
from collections.abc import Callable, Iterator
from datetime import UTC, datetime, timedelta
from itertools import accumulate
from pathlib import Path

from hipocampo import Kernel, Memories, Operation
from hipocampo.services.conversations import CONVERSATIONS, Exchange

RANDOM = random.Random(0)
SYLLABLES = [a + b for a in "bcdfghjklmnprstvwz" for b in ("a", "e", "i", "o", "u", "en", "or")]
WORDS = ["".join(RANDOM.choices(SYLLABLES, k=2 + (rank > 300))) for rank in range(50_000)]
WEIGHTS = list(accumulate(1 / rank for rank in range(1, len(WORDS) + 1)))
START = datetime(2025, 1, 1, 9, 30, tzinfo=UTC)


def text(words: int) -> str:
    return " ".join(RANDOM.choices(WORDS, cum_weights=WEIGHTS, k=words))


def history(count: int) -> Iterator[Exchange]:
    """Exchanges of about 2 kB, in sessions of 20 and in ten projects."""
    for number in range(count):
        yield Exchange(
            "claude-code",
            f"session-{number // 20}",
            text(50) if number % 7 else "continue",
            f"{text(280)} in src/{text(1)}.py, with the token from the {text(1)} setting.",
            at=START + timedelta(minutes=number),
            message=str(uuid.uuid4()),
            project=f"project-{number // 20 % 10}",
        )


def timed(name: str, work: Callable[[], object], runs: int = 1) -> None:
    seconds, cpu = [], time.process_time()
    for _ in range(runs):
        started = time.perf_counter()
        work()
        seconds.append(time.perf_counter() - started)
    cpu = (time.process_time() - cpu) / runs
    print(f"{name}: {statistics.median(seconds):.3f} s, with {cpu:.3f} s of CPU in Python")


def measure(memories: Memories, count: int) -> None:
    store = memories.kernel.registry.service(CONVERSATIONS)
    assert store is not None
    timed(f"keep {count:,}", lambda: store.keep(memories, history(count), Operation("import")))
    print(f"peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024} MB")
    memories.sql.script("ANALYZE")

    def hook() -> None:
        exchange = Exchange("codex", "now", text(50), at=datetime.now(UTC), live=True)
        store.keep(memories, [exchange])

    timed("keep one prompt", hook, 20)
    timed("list sessions", lambda: memories.call("list_sessions"), 5)
    timed("search during the backlog", lambda: memories.search(text(8)), 20)
    erase = {"project": "project-0"}
    timed(f"erase {count // 10:,}", lambda: memories.call("erase_memories_of", erase))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home, Kernel(home=Path(home)) as kernel:
        kernel.memories().catalogue.counters()  # This starts the database.
        measure(kernel.memories(), int(sys.argv[1]) if sys.argv[1:] else 20_000)
