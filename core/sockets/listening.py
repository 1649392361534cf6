"""A socket on which a server takes calls. Only this user can open it."""

from __future__ import annotations

import json
import logging
import os
import secrets
import socket
import tempfile
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from hipocampo.core.sockets import calling

_LONGEST_LINE = 2**20
_MOST_CALLS = 32
_PATIENCE = 2.0  # seconds, by when the caller has gone

log = logging.getLogger(__name__)


class Call:
    """The server's side of the exchange that `calling.best_server` begins."""

    def __init__(self, connection: socket.socket) -> None:
        connection.settimeout(_PATIENCE)
        self._connection, self._input = connection, connection.makefile("rb")

    def line(self) -> dict[str, Any]:
        """The caller's next line, which is empty if it chose another server."""
        return dict(json.loads(self._input.readline(_LONGEST_LINE) or "{}"))

    def offer(self, rank: bytes) -> None:
        self._connection.sendall(rank)

    def payload(self, length: int) -> dict[str, Any]:
        return dict(json.loads(self._input.read(length)))

    def reply(self, output: Mapping[str, Any] | None) -> bool:
        """Let the caller end, and tell whether it confirmed this output with a byte."""
        with suppress(OSError):
            self._connection.sendall(json.dumps(output).encode() + b"\n" if output else b"\n")
            return bool(output and self._input.read(1))
        return False

    def close(self) -> None:
        self._input.close()
        self._connection.close()


class Listener:
    """Listens in a folder of the home, and answers each call on a thread of its own."""

    def __init__(self, home: Path, folder: str, answer: Callable[[Call], None]) -> None:
        self._home, self._folder, self._answer = home, folder, answer
        self._path = home / folder / f"{secrets.token_hex(6)}.sock"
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
            folder = private_folder(self._home, self._folder)
            # Callers remove a socket that refuses them, so it gets its name once it listens.
            new = self._path.with_suffix(".new")
            self._socket = socket.socket(socket.AF_UNIX)
            with _short_way_to(folder) as way:
                for other in calling.greet_all(str(way), b""):  # This clears away dead ones.
                    other.close()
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
            log.debug("A call broke off: %s", error)
        except Exception:
            log.exception("A call could not be answered")
        finally:
            call.close()
            self._room.release()


def private_folder(home: Path, name: str) -> Path:
    """Make a folder such as "hooks/servers" in the home. Only this user can enter any part."""
    home.mkdir(mode=0o700, parents=True, exist_ok=True)
    folder = home
    for part in Path(name).parts:
        (folder := folder / part).mkdir(mode=0o700, exist_ok=True)
        if folder.stat().st_mode & 0o077:
            folder.chmod(0o700)
    return folder


@contextmanager
def _short_way_to(folder: Path) -> Iterator[Path]:
    """The folder, or a passing link to it if a socket's path would be too long."""
    if len(os.fsencode(folder)) <= calling.LONGEST_FOLDER:
        yield folder
        return
    with tempfile.TemporaryDirectory(dir="/tmp") as scratch:  # TMPDIR can be long too.
        (link := Path(scratch, "link")).symlink_to(folder)
        yield link
