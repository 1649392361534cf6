"""The program that a client runs at each event. It hands the event to a running server.

It is run as a script by `python -I -S`, so it can import only the standard library, and it imports
little of that: the time that it takes is added to every prompt. Its arguments are NAME=VALUE.

1. It leaves a pointer, a small file that says where the transcript is and holds nothing that was
   said. A server removes the pointer once it has dealt with the event.
2. It sends a line that names its version, store and session to every server of the home. Each
   replies with one byte, which says how well it can serve.
3. It sends the event to the best, prints the reply, and confirms that with one byte.
"""

# Importing json, socket and signal would add half to the time, so this uses their C modules.
# pathlib and contextlib are left out for the same reason.
# ruff: noqa: PTH100, PTH102, PTH108, PTH111, PTH118, PTH123, PTH202, PTH208, SIM105
import _json
import _signal  # type: ignore[import-not-found]
import _socket
import os
import select
import sys
import time
import zlib

VERSION = "0.1.0"
FOLDER, SERVERS, POINTERS = "hooks", "servers", "pointers"
REFUSED, STARTING, READY, FOLLOWING = b"0", b"1", b"2", b"3"
"""A server's first reply. One that is FOLLOWING has seen this session's latest prompt."""
LARGEST_INPUT = 8 * 2**20
SECONDS = 0.85
"""How long the hook runs at most. This leaves the rest of a second for Python to start."""
_SECONDS_TO_CHOOSE = 0.05
_SECONDS_TO_PRINT = 0.05
_LONGEST_FIELD = 4096
_MOST_SERVERS = 100

Fields = dict[str, object]


def session_key(session: str) -> str:
    """How the names of a session's pointers begin."""
    return f"{zlib.crc32(session.encode(errors='replace')):08x}"


def digest(text: str) -> str:
    from hashlib import sha256

    return sha256(text.encode(errors="replace")).hexdigest()[:16]


def main(arguments: list[str]) -> None:
    deadline = time.time() + SECONDS - _SECONDS_TO_PRINT
    # If the output is closed, this takes its number, so that no socket is mistaken for it.
    os.open(os.devnull, os.O_RDONLY)
    settings = _settings(arguments)
    if not (received := _read_input()):
        return
    data, payload = received
    fields = settings["fields"].split(",")
    payload |= {name: os.environ.get(name[1:], "") for name in fields if name.startswith("$")}
    if not isinstance(session := payload.get(fields[0]), str):
        return
    hello: Fields = {
        "version": VERSION,
        "client": settings["client"],
        "store": {name: settings.get(name, "") for name in ("namespace", "database", "config")},
        "session": session[:_LONGEST_FIELD],
    }
    pointer = hello | {"at": time.time(), "size": _size(payload.get(fields[1]))}
    pointer["payload"] = {
        name: payload[name]
        for name in fields
        if name in payload and len(str(payload[name])) <= _LONGEST_FIELD
    }
    name = f"{session_key(session)}-{time.time_ns()}-{os.getpid()}"
    folder = os.path.join(settings["home"], FOLDER)
    try:
        _leave(folder, name, pointer)
    except OSError:
        pass  # A full disk need not stop a server from answering.
    # A socket's path may have only about 100 bytes, so sockets are opened by their bare names.
    os.chdir(os.path.join(folder, SERVERS))
    if server := _best_server(hello):
        request = {"name": name, "pointer": pointer, "deadline": deadline, "length": len(data)}
        server.sendall(_as_json(request).encode() + b"\n" + data)
        reply = b""
        while not reply.endswith(b"\n") and (chunk := server.recv(2**16)):
            reply += chunk
        if reply.endswith(b"}\n"):
            while reply:
                reply = reply[os.write(1, reply) :]
            server.sendall(b"1")


def _settings(arguments: list[str]) -> dict[str, str]:
    """The arguments, and the variables that the client hands to its server as well."""
    settings = {name: value for name, _, value in (each.partition("=") for each in arguments)}
    for name in settings.get("expand", "").split(","):
        if name:
            settings[name] = os.path.expandvars(settings[name])
    for name in settings.get("inherit", "").split(","):
        if value := os.environ.get(f"HIPOCAMPO_{name.upper()}"):
            settings[name] = value
    if "database_url" in settings:  # It may hold a password.
        settings["database"] = digest(settings["database_url"])
    for name in settings.keys() & {"home", "config"}:
        settings[name] = os.path.abspath(os.path.expanduser(settings[name]))
    return settings


def _read_input() -> tuple[bytes, Fields] | None:
    """The event. A client need not close the input, so this stops as soon as it is whole."""
    data = bytearray()
    while chunk := os.read(0, 2**20):
        if len(data) > LARGEST_INPUT:
            continue  # The rest is read only so that the client's write does not fail.
        data += chunk
        if chunk.rstrip().endswith(b"}") and len(data) <= LARGEST_INPUT:
            try:
                text = data.decode(errors="replace").removeprefix("\ufeff").lstrip()
                return text.encode(), dict(_json.make_scanner(_Decoding())(text, 0)[0])  # type: ignore[arg-type]
            except Exception:  # It is not whole yet, or it is not JSON.
                pass
    return None


class _Decoding:
    """The settings of `json.loads`."""

    strict = True
    object_hook = object_pairs_hook = None
    parse_int, parse_float, parse_constant = int, float, float


def _as_json(value: object) -> str:
    if isinstance(value, dict):
        return "{" + ",".join(f"{_as_json(k)}:{_as_json(v)}" for k, v in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ",".join(map(_as_json, value)) + "]"
    if isinstance(value, str):
        return _json.encode_basestring_ascii(value)
    return "null" if value is None else repr(value).lower()


def _size(transcript: object) -> int:
    try:
        return os.path.getsize(transcript) if isinstance(transcript, str) else 0
    except (OSError, ValueError):
        return 0


def _leave(folder: str, name: str, pointer: Fields) -> None:
    os.umask(0o077)
    for each in (folder, os.path.join(folder, POINTERS)):
        try:
            os.mkdir(each)
        except FileExistsError:
            pass
    with open(os.path.join(folder, POINTERS, name), "xb") as file:
        file.write(_as_json(pointer).encode())


def _best_server(hello: Fields) -> _socket.socket | None:
    """Ask all the servers at once, so that one that hangs cannot hide another."""
    waiting = [server for name in os.listdir()[:_MOST_SERVERS] if (server := _greet(name, hello))]
    best, rank, until = None, REFUSED, 0.0
    while waiting and rank != FOLLOWING:
        patience = max(until - time.monotonic(), 0) if best else None
        if not (answered := select.select(waiting, [], [], patience)[0]):
            break
        for server in answered:
            waiting.remove(server)
            try:
                offered = server.recv(1)
            except OSError:
                continue
            if offered > rank:
                best, rank, until = server, offered, time.monotonic() + _SECONDS_TO_CHOOSE
    if best:
        best.setblocking(True)
    return best


def _greet(name: str, hello: Fields) -> _socket.socket | None:
    server = _socket.socket(_socket.AF_UNIX)
    server.setblocking(False)
    try:
        if name.endswith(".sock"):
            server.connect(name)
            server.sendall(_as_json(hello).encode() + b"\n")
            return server
    except ConnectionRefusedError:  # Its server was killed. A live one would make it again.
        try:
            os.unlink(name)
        except OSError:
            pass
    except OSError:
        pass
    return None


if __name__ == "__main__":
    try:
        _signal.signal(_signal.SIGALRM, lambda *_: os._exit(0))
        _signal.setitimer(_signal.ITIMER_REAL, SECONDS)
        main(sys.argv[1:])
    finally:
        os._exit(0)
