"""Provides connections and transactions, and retries while the database restarts."""

from __future__ import annotations

import logging
import os
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar

import psycopg
from psycopg.conninfo import make_conninfo
from psycopg.pq import PGconn, Ping
from psycopg.rows import namedtuple_row
from psycopg_pool import ConnectionPool, PoolClosed, PoolTimeout

from hipocampo.core.assembly import kinds
from hipocampo.core.db import extensions, migrations
from hipocampo.core.db.external import ExternalServer
from hipocampo.core.db.indexes import Indexes
from hipocampo.core.db.refusals import refusal
from hipocampo.core.db.sql import Sql
from hipocampo.core.errors import ConfigError, DatabaseDown, DatabaseError, Unavailable
from hipocampo.core.parts import DatabaseServer
from hipocampo.core.progress import no_progress

if TYPE_CHECKING:
    from hipocampo.core.kernel import Kernel

T = TypeVar("T")
Connection = psycopg.Connection[Any]

PATIENCE = 30.0  # Seconds to wait for a database that has gone away.
FIRST_CONTACT_PATIENCE = 3.0  # Seconds that a command waits for a server that never answered.
# A suspended process loses its transaction, and so its namespace's lock; it retries on waking.
_STALLED_MILLISECONDS = 20_000
_CONNECTION: dict[str, Any] = {
    "autocommit": True,
    "row_factory": namedtuple_row,
    "prepare_threshold": None,
    "connect_timeout": 10,
    "client_encoding": "UTF8",
    "application_name": "hipocampo client",  # The first release used "hipocampo": see extensions.
}
_SHUTTING_DOWN = ("08", "57P01", "57P02", "57P03")
_COLLIDED = ("40001", "40P01")

log = logging.getLogger(__name__)


def _notice_hangup(connection: Connection) -> None:
    """Raise if the server closed this connection while it was idle. It takes no round trip."""
    connection.pgconn.consume_input()  # This reads the server's farewell, if there is one.
    connection.pgconn.consume_input()  # This meets the end of the stream.


class Database:
    """A kernel's connection pool. It connects and migrates on first use."""

    def __init__(self, kernel: Kernel) -> None:
        self._kernel = kernel
        self._lock = threading.Lock()
        self._pinned = threading.local()
        self._pool: ConnectionPool[Connection] | None = None
        self._process = os.getpid()
        self._inherited: list[ConnectionPool[Connection] | None] = []
        self._closed = False
        self._session_setup = ""
        self._behind_pooler = False
        self.indexes = Indexes(kernel)
        self.migrations: dict[str, migrations.Migrations] = {
            "kernel": migrations.Migrations("hipocampo.core"),
            **dict(kernel.registry.answers("migrations")),
        }

    @cached_property
    def server(self) -> DatabaseServer:
        settings = self._kernel.settings
        if settings.database_url:
            return ExternalServer(settings.database_url.get_secret_value())
        return self._kernel.registry.get(kinds.DATABASES, settings.database)

    def open(self) -> None:
        """Start, connect and migrate now."""
        self._with_retries(lambda connection: None)

    def autocommit(self, namespace: str = "") -> Sql:
        """Return an `Sql` whose statements each commit alone, and hold no connection between.

        If the connection is lost, a read is sent again. A write may have been committed, so it
        raises `Unavailable` instead. Use `Memories.write` to retry and commit exactly once.
        """

        def with_connection(work: Callable[[Connection], Any]) -> Any:
            in_doubt = False

            def attempt(connection: Connection) -> Any:
                nonlocal in_doubt
                if in_doubt:
                    return self._repeat_if_read(connection, work)
                _notice_hangup(connection)
                try:
                    if self._behind_pooler:
                        with self._transaction(connection):
                            return work(connection)
                    return work(connection)
                finally:
                    in_doubt = connection.broken

            return self._with_retries(attempt)

        return Sql(namespace, with_connection)

    def transact(self, work: Callable[[Sql], T], namespace: str = "", snapshot: bool = False) -> T:
        """Run `work` in a transaction, and again from the start if the connection is lost.

        With `snapshot` it only reads, and sees one instant throughout.
        """

        def in_transaction(connection: Connection) -> T:
            with self._transaction(connection, snapshot):
                return work(Sql.on(connection, namespace))

        return self._with_retries(in_transaction)

    @contextmanager
    def using(self, connection: Connection) -> Iterator[None]:
        """Run this thread's statements on a connection that is in the middle of a migration.

        Hooks that are called then can use the kernel as usual. On any other connection they would
        wait for the migration's locks, and so for themselves.
        """
        self._pinned.connection = connection
        try:
            yield
        finally:
            del self._pinned.connection

    @property
    def migrating(self) -> bool:
        """Whether this thread is inside `using`, and so must not wait for another's statements."""
        return hasattr(self._pinned, "connection")

    def connect(self) -> Connection:
        """Open a connection outside the pool, in autocommit, for VACUUM and the like."""
        self.open()
        connection = psycopg.connect(self.server.ensure(no_progress), **_CONNECTION)
        self._configure(connection)
        return connection

    @contextmanager
    def own_connection(self) -> Iterator[Connection]:
        """As `connect`, but it is closed afterwards, and failures become Hipocampo's errors."""
        try:
            with self.connect() as connection:
                yield connection
        except psycopg.Error as error:
            raise refusal(error) from error

    def create_extension(self, name: str) -> None:
        """Create a PostgreSQL extension, in the schema that a migration would choose."""
        self.transact(lambda sql: extensions.create(sql, name))

    def close(self) -> None:
        self._closed = True
        self._notice_fork()
        self._discard(self._pool)
        if "server" in vars(self):
            self.server.release()

    def _notice_fork(self) -> None:
        """Leave a parent process its connections, or each would read the other's rows."""
        if self._process == os.getpid():
            return
        with self._lock:
            if self._process != os.getpid():
                self._inherited.append(self._pool)  # Closing it would end the parent's sessions.
                self._pool = None
                vars(self).pop("server", None)  # The claim on it is the parent's too.
                self._process = os.getpid()

    @contextmanager
    def _transaction(self, connection: Connection, snapshot: bool = False) -> Iterator[None]:
        with connection.transaction() as transaction:
            if self._behind_pooler:
                connection.execute(self._session_setup.replace("SET ", "SET LOCAL "))
            if snapshot and not transaction.savepoint_name:
                # A snapshot blocks no write, so an export may hold one for as long as it needs.
                connection.execute(
                    "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY; "
                    "SET LOCAL idle_in_transaction_session_timeout = 0"
                )
            yield

    def _repeat_if_read(self, connection: Connection, work: Callable[[Connection], T]) -> T:
        try:
            with self._transaction(connection, snapshot=True):
                return work(connection)
        except (psycopg.errors.ReadOnlySqlTransaction, psycopg.errors.ActiveSqlTransaction):
            raise Unavailable(
                "The connection to the database was lost during a change, which may or may not "
                "have been made."
            ) from None

    def _with_retries(self, work: Callable[[Connection], T]) -> T:
        if pinned := getattr(self._pinned, "connection", None):
            return work(pinned)
        self._notice_fork()
        failing_since = None
        while True:
            pool, connection, working = self._pool, None, False
            try:
                pool = pool or self._start()
                connection = pool.getconn(timeout=2)
                working = True
                return work(connection)
            except PoolTimeout:
                problem = "every connection is busy"
                if pool and pool.pop_stats().get("connections_errors"):
                    self._discard(pool)
            except PoolClosed:
                problem = "the connection was lost"
            except Unavailable as error:
                if working or self._closed:
                    raise
                problem = str(error)
            except psycopg.Error as error:
                problem, state = error.diag.message_primary or str(error), error.sqlstate or ""
                dropped = connection.broken if connection else not state
                if dropped or state.startswith(_SHUTTING_DOWN):
                    self._discard(pool)
                elif state not in _COLLIDED:
                    raise refusal(error) from error
            finally:
                if pool and connection:
                    pool.putconn(connection)
            failing_since = failing_since or time.monotonic()
            external = isinstance(self.server, ExternalServer)
            expected_back = self._session_setup or self._kernel.serving or not external
            patience = PATIENCE if expected_back else FIRST_CONTACT_PATIENCE
            if time.monotonic() - failing_since > patience:
                raise DatabaseDown(
                    f"The database does not answer ({' '.join(problem.split())}). "
                    "Check that it is running, then try again."
                )
            time.sleep(0.1)

    def _start(self) -> ConnectionPool[Connection]:
        with self._lock:
            if self._closed:
                raise Unavailable("This Hipocampo is shutting down.")
            if self._pool is None:
                conninfo = self.server.ensure(self._kernel.progress)
                with self._first_connection(conninfo) as connection:
                    self._prepare(connection, conninfo)
                self._pool = ConnectionPool(
                    conninfo,
                    kwargs=_CONNECTION,
                    configure=self._configure,
                    min_size=1,
                    max_size=self._kernel.settings.pool_size,
                    max_idle=60,
                    num_workers=1,
                    open=True,
                )
            return self._pool

    def _first_connection(self, conninfo: str) -> Connection:
        try:
            return psycopg.connect(conninfo, **_CONNECTION)
        except psycopg.OperationalError as error:
            # A server that let us in before may only be full, and is worth waiting for.
            if self._session_setup or isinstance(error, psycopg.errors.ConnectionTimeout):
                raise
            # A failure to connect has no SQLSTATE, and its text is in the server's language.
            if PGconn.ping(make_conninfo(conninfo, connect_timeout=2).encode()) != Ping.OK:
                raise
        try:  # The server is up, though perhaps only since that attempt.
            return psycopg.connect(conninfo, **_CONNECTION)
        except psycopg.OperationalError as error:
            problem = " ".join(str(error).split())
            raise DatabaseError(f"The database refused us: {problem}") from None

    def _prepare(self, connection: Connection, conninfo: str) -> None:
        sql, hook = Sql.on(connection), self._kernel.registry.hook
        if sql.value("SHOW server_encoding") != "UTF8":
            raise ConfigError("The database must be created with ENCODING 'UTF8'.")
        if migrations.pending(sql, self.migrations):
            with connection.transaction(), self.using(connection):
                if migrations.migrate(
                    sql,
                    self.migrations,
                    lambda: hook.hipocampo_before_migration(kernel=self._kernel, conninfo=conninfo),
                ):
                    hook.hipocampo_after_migration(kernel=self._kernel, sql=sql)
        self._share_extensions(connection)
        # A pooler invents the process id that it reports, and shares sessions between clients.
        self._behind_pooler = sql.value("SELECT pg_backend_pid()") != connection.info.backend_pid
        self._session_setup = (
            f"SET search_path = {migrations.search_path(sql)}; SET TimeZone = 'UTC'; "
            "SET DateStyle = ISO; SET jit = off; "
            f"SET idle_in_transaction_session_timeout = {_STALLED_MILLISECONDS}"
        )

    def _share_extensions(self, connection: Connection) -> None:
        """Move extensions out of the schema `hipocampo`, where the first release put them."""
        sql = Sql.on(connection)
        names = {name for owner in self.migrations.values() for name in owner.extensions}
        for name in extensions.movable(sql, names):
            try:
                extensions.share(sql, name)
            except psycopg.DatabaseError as error:
                if connection.broken:
                    raise
                log.info("The extension %s stays in the schema hipocampo: %s", name, error)

    def _configure(self, connection: Connection) -> None:
        if not self._behind_pooler:
            connection.execute(self._session_setup)
            connection.prepare_threshold = sys.maxsize  # Only `Sql.prepared` prepares statements.

    def _discard(self, pool: ConnectionPool[Connection] | None) -> None:
        if pool is None:
            return
        with self._lock:
            if pool is not self._pool:
                return
            self._pool = None
        self._kernel.caches.clear()  # The server that comes back may be a replica that is behind.
        pool.close(timeout=1)
