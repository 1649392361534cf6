"""The socket on which a server takes calls from hooks. Only this user can open it."""

from __future__ import annotations

import json
import logging
import os
import secrets
import socket
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from hipocampo.plugins.automatic.capture import hook
from hipocampo.plugins.automatic.capture.stores import private_folder
from hipocampo.services.clients import Json

_LONGEST_PATH = 100  # bytes; the limit is 104 on macOS and 108 on Linux
_LONGEST_LINE = 2**20
_MOST_CALLS = 32
_PATIENCE = 2.0  # seconds, by when the hook has gone

log = logging.getLogger(__name__)


class Call:
    """The server's side of the exchange that `hook` describes."""

    def __init__(self, connection: socket.socket) -> None:
        connection.settimeout(_PATIENCE)
        self._connection, self._input = connection, connection.makefile("rb")

    def line(self) -> dict[str, Any]:
        """The hook's next line, which is empty if it chose another server."""
        return dict(json.loads(self._input.readline(_LONGEST_LINE) or "{}"))

    def offer(self, rank: bytes) -> None:
        self._connection.sendall(rank)

    def payload(self, length: int) -> dict[str, Any]:
        # A byte that is not UTF-8 has become three.
        return dict(json.loads(self._input.read(min(length, 3 * hook.LARGEST_INPUT))))

    def reply(self, output: Json | None) -> bool:
        """Let the hook end, and tell whether it printed this output."""
        with suppress(OSError):
            self._connection.sendall(json.dumps(output).encode() + b"\n" if output else b"\n")
            return bool(output and self._input.read(1))
        return False

    def close(self) -> None:
        self._input.close()
        self._connection.close()


class Listener:
    def __init__(self, home: Path, answer: Callable[[Call], None]) -> None:
        self._home, self._answer = home, answer
        self._path = home / hook.FOLDER / hook.SERVERS / f"{secrets.token_hex(6)}.sock"
        self._socket: socket.socket | None = None
        self._room = threading.Semaphore(_MOST_CALLS)
        self._lock = threading.Lock()
        self._closed = False

    def ensure(self) -> None:
        """Start listening, or start again if the socket's file has been removed."""
        with self._lock:
            if self._closed or (self._socket and self._path.exists()):
                return
            self._stop()
            folder = private_folder(self._home, hook.SERVERS)
            # Hooks remove a socket that refuses them, so it gets its name once it listens.
            new = self._path.with_suffix(".new")
            self._socket = socket.socket(socket.AF_UNIX)
            with _short_way_to(folder) as way:
                self._socket.bind(str(way / new.name))
            new.chmod(0o600)
            self._socket.listen(_MOST_CALLS)
            new.replace(self._path)
            threading.Thread(target=self._accept, args=[self._socket], daemon=True).start()

    def close(self) -> None:
        with self._lock:
            self._closed = True
            self._stop()

    def _stop(self) -> None:
        if listening := self._socket:
            self._socket = None
            self._path.unlink(missing_ok=True)
            with suppress(OSError):
                listening.shutdown(socket.SHUT_RDWR)  # This wakes the thread that accepts.
            listening.close()

    def _accept(self, listening: socket.socket) -> None:
        while self._socket is listening:
            try:
                connection, _ = listening.accept()
            except OSError:
                with self._lock:  # The next `ensure` makes a new socket.
                    if self._socket is listening:
                        self._stop()
                return
            if self._room.acquire(blocking=False):
                threading.Thread(target=self._serve, args=[Call(connection)], daemon=True).start()
            else:
                connection.close()

    def _serve(self, call: Call) -> None:
        try:
            self._answer(call)
        except (OSError, ValueError) as error:
            log.debug("A hook's call broke off: %s", error)
        except Exception:
            log.exception("A hook could not be answered")
        finally:
            call.close()
            self._room.release()


@contextmanager
def _short_way_to(folder: Path) -> Iterator[Path]:
    """The folder, or a passing link to it if a socket's path would be too long."""
    if len(os.fsencode(folder)) + 20 <= _LONGEST_PATH:
        yield folder
        return
    with tempfile.TemporaryDirectory(dir="/tmp") as scratch:  # TMPDIR can be long too.
        (link := Path(scratch, "link")).symlink_to(folder)
        yield link
