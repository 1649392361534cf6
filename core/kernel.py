"""One running Hipocampo: its settings, its plugins, and the database and model that they share."""

from __future__ import annotations

import threading
from collections.abc import Callable, Mapping
from datetime import tzinfo
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, Self
from weakref import WeakValueDictionary

from hipocampo.core.assembly import kinds
from hipocampo.core.assembly.registry import Registry
from hipocampo.core.assembly.settings import load_settings
from hipocampo.core.assembly.zones import find_zone
from hipocampo.core.jobs import Jobs
from hipocampo.core.memory import indexing
from hipocampo.core.memory.memories import Memories
from hipocampo.core.progress import Progress, no_progress
from hipocampo.core.search import cache
from hipocampo.core.search.pipelines import assemble_pipelines

if TYPE_CHECKING:
    from hipocampo.core.db.database import Database
    from hipocampo.core.embedding import Embeddings


class Kernel:
    """Creating a kernel checks the configuration. The database and model start on first use.

    Keyword arguments are settings or option tables, and override every other source.
    `extra_plugins` enables modules that are not installed as entry points.
    """

    def __init__(self, *, extra_plugins: Mapping[str, object] = {}, **settings: Any) -> None:
        self.settings = load_settings(**settings)
        self.flags: Mapping[str, Any] = settings
        """The settings that were passed as flags or keywords."""
        self.progress: Progress = no_progress
        """Receives the progress of downloads on first use."""
        self.serving = False
        self.jobs = Jobs()
        self.caches = cache.Caches()
        self._lock = threading.RLock()
        self._database: Database | None = None
        self._embeddings: Embeddings | None = None
        self._write_turns: WeakValueDictionary[str, threading.Semaphore] = WeakValueDictionary()
        self.extra_plugins = extra_plugins
        self.registry = Registry(self, extra_plugins)
        self.pipelines = assemble_pipelines(self.settings, self.registry)
        if self.settings.embedder not in self.registry.switched_off:
            self.registry.require("embedders", self.settings.embedder)
        if self.settings.scorer not in self.registry.switched_off:
            self.registry.require("scorers", self.settings.scorer)
        if not self.settings.database_url:
            self.registry.require("databases", self.settings.database)

    @cached_property
    def zone(self) -> tzinfo:
        """The time zone in which times that name none are read, and all times are shown."""
        return find_zone(self.settings.timezone)

    @property
    def database(self) -> Database:
        with self._lock:
            if self._database is None:
                from hipocampo.core.db.database import Database

                self._database = Database(self)
            return self._database

    @property
    def embeddings(self) -> Embeddings:
        with self._lock:
            if self._embeddings is None:
                from hipocampo.core.embedding import Embeddings

                self._embeddings = Embeddings(self)
            return self._embeddings

    def memories(self, namespace: str | None = None, **access: Any) -> Memories:
        """The operations on one namespace, by default the configured one."""
        return Memories(self, self.settings.namespace if namespace is None else namespace, **access)

    def write_turns(self, namespace: str) -> threading.Semaphore:
        """The semaphore that keeps one namespace's writes to half of the connections."""
        with self._lock:
            turns = threading.Semaphore(self.settings.pool_size // 2)
            return self._write_turns.setdefault(namespace, turns)

    def namespaces(self) -> list[str]:
        """Every namespace that has been written to."""
        return self.database.autocommit().column(
            "SELECT namespace FROM hipocampo.namespaces ORDER BY namespace"
        )

    def start_background(self) -> None:
        """Start loading the model and running the jobs, without waiting. Transports call this."""
        with self._lock:
            if self.serving:
                return
            self.serving = True
        jobs: dict[str, Callable[[], float | None]] = {
            "model": self._load_model,
            indexing.JOB: partial(indexing.catch_up_everywhere, self),
            cache.JOB: partial(self.caches.do_chores, self.jobs),
        }
        for name in self.registry.offers("jobs"):
            jobs[name] = partial(self._run_job, name)
        self.jobs.start(jobs)

    def close(self) -> None:
        was_open = not self.jobs.stopping.is_set()
        self.jobs.stop()
        if was_open:
            self.registry.announce("shutdown", kernel=self)
        if self._database:
            self._database.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _load_model(self) -> None:
        if self.embeddings.enabled:
            self.embeddings.load()

    def _run_job(self, name: str) -> float:
        return self.registry.get(kinds.JOBS, name).run()
