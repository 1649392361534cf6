"""What a process keeps in memory between searches. All namespaces share one budget."""

from __future__ import annotations

import threading
from collections import OrderedDict, deque
from collections.abc import Callable, Hashable
from typing import Any, NamedTuple

from hipocampo.core.jobs import Jobs
from hipocampo.core.memory.catalogue import Counters

JOB = "cache"
BUDGET = 90_000_000  # bytes
_OVERHEAD = 20_000  # Each entry counts this many bytes more, which also bounds their number.
_MOST_CHORES = 100
_IDLE = 3600.0  # seconds; a new chore wakes the job


class _Entry(NamedTuple):
    epoch: Hashable
    value: Any
    size: int


class Caches:
    """The entries of every namespace. Those that were used longest ago make room for new ones."""

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._entries: OrderedDict[Hashable, _Entry] = OrderedDict()
        self._clearings = 0
        self._chores: deque[Callable[[], Any]] = deque(maxlen=_MOST_CHORES)
        self.size = 0

    @property
    def crowded(self) -> bool:
        """Whether reading ahead would push out what searches have used."""
        return self.size > 0.8 * BUDGET

    def add_chore(self, step: Callable[[], Any]) -> None:
        """Leave work for a server's job. Each step returns the next, or None."""
        self._chores.append(step)

    def do_chores(self, jobs: Jobs) -> float:
        while self._chores and not jobs.stopping.is_set():
            jobs.wait_for_a_turn()
            if following := self._chores.popleft()():
                self._chores.append(following)
        return _IDLE

    def of(self, namespace: str, counters: Counters) -> Cache:
        return Cache(self, namespace, (counters.origin, counters.epoch, self._clearings))

    def clear(self) -> None:
        """Drop everything, and whatever the searches that are running go on to keep."""
        with self._lock:
            self._entries.clear()
            self._clearings += 1
            self.size = 0

    def get(self, key: Hashable, epoch: Hashable) -> Any:
        with self._lock:
            if (entry := self._entries.get(key)) is None or entry.epoch != epoch:
                return None
            self._entries.move_to_end(key)
            return entry.value

    def put(self, key: Hashable, epoch: Hashable, value: object, size: int) -> None:
        with self._lock:
            if old := self._entries.pop(key, None):
                self.size -= old.size
            self._entries[key] = entry = _Entry(epoch, value, size + _OVERHEAD)
            self.size += entry.size
            while self.size > BUDGET:
                self.size -= self._entries.popitem(last=False)[1].size

    def resize(self, key: Hashable, epoch: Hashable, value: object, size: int) -> None:
        with self._lock:
            if self.get(key, epoch) is value:
                self.put(key, epoch, value, size)


class Cache(NamedTuple):
    """The entries of one namespace, which last until its epoch ends or their room is needed.

    Within an epoch, a passage's id always names the same text, and a memory changes only by taking
    a higher revision. Threads share the values.
    """

    caches: Caches
    namespace: str
    epoch: Hashable

    def get(self, name: Hashable) -> Any:
        """The value that was kept under this name, or None."""
        return self.caches.get((self.namespace, name), self.epoch)

    def put(self, name: Hashable, value: object, size: int = 0) -> None:
        """Keep a value that takes about `size` bytes."""
        self.caches.put((self.namespace, name), self.epoch, value, size)

    def resize(self, name: Hashable, value: object, size: int) -> None:
        """Note the new size of a value, unless it has been dropped or replaced meanwhile."""
        self.caches.resize((self.namespace, name), self.epoch, value, size)
