"""Finds the best of the servers that listen in a folder, and exchanges lines of JSON with it.

Callers must start quickly, so this imports little, and nothing of Hipocampo. A script that cannot
import the package may load this file alone.
"""

# Importing json, socket, pathlib or contextlib would take longer than all the rest.
# ruff: noqa: PTH108, PTH118, PTH208
import _json
import _socket
import os
import select
import time

REFUSED, STARTING, READY = b"0", b"1", b"2"
"""A server answers the first line with one byte. The higher it is, the better it can serve."""
LONGEST_FOLDER = 80
"""The bytes of a folder's path. A socket's may have only 104 on macOS, and 108 on Linux."""
_SECONDS_TO_CHOOSE = 0.05
_MOST_SERVERS = 100


def best_server(folder: str, hello: object, enough: bytes, seconds: float) -> _socket.socket | None:
    """Ask all the servers at once, so that one that hangs cannot hide another.

    The first to offer `enough` is taken, or else the best offer within `seconds`.
    """
    line, until = as_json(hello).encode() + b"\n", time.monotonic() + seconds
    greeted = greet_all(folder, line)
    best, rank, waiting = None, REFUSED, [*greeted]
    while waiting and rank < enough:
        if not (answered := select.select(waiting, [], [], max(until - time.monotonic(), 0))[0]):
            break
        for server in answered:
            waiting.remove(server)
            try:
                offered = server.recv(1)
            except OSError:
                continue
            if offered > rank:
                best, rank, until = server, offered, time.monotonic() + _SECONDS_TO_CHOOSE
    for server in greeted:
        if server is not best:
            server.close()
    if best:
        best.setblocking(True)
    return best


def greet_all(folder: str, line: bytes) -> list[_socket.socket]:
    """Send the line to every server, and remove the sockets of those that were killed."""
    greeted = []
    for name in [each for each in os.listdir(folder) if each.endswith(".sock")][:_MOST_SERVERS]:
        server, path = _socket.socket(_socket.AF_UNIX), os.path.join(folder, name)
        server.setblocking(False)
        try:
            server.connect(path)
            server.sendall(line)
            greeted.append(server)
        except OSError as error:
            server.close()
            try:
                if isinstance(error, ConnectionRefusedError):  # A live server would make it again.
                    os.unlink(path)
            except OSError:
                pass
    return greeted


def read_reply(server: _socket.socket) -> bytes:
    """The server's line of JSON, or nothing if it had none to give or broke off."""
    reply = bytearray()
    while not reply.endswith(b"\n") and (chunk := server.recv(2**16)):
        reply += chunk
    return bytes(reply) if reply.endswith(b"}\n") else b""


def from_json(text: str) -> dict[str, object]:
    """The object with which the text begins."""
    return dict(_json.make_scanner(_Decoding())(text, 0)[0])  # type: ignore[arg-type]


class _Decoding:
    """The settings of `json.loads`."""

    strict = True
    object_hook = object_pairs_hook = None
    parse_int, parse_float, parse_constant = int, float, float


def as_json(value: object) -> str:
    if isinstance(value, dict):
        return "{" + ",".join(f"{as_json(k)}:{as_json(v)}" for k, v in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ",".join(map(as_json, value)) + "]"
    if isinstance(value, str):
        return _json.encode_basestring_ascii(value)
    return "null" if value is None else repr(value).lower()
