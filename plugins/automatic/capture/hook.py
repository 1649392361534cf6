"""The program that a client runs at each event. It hands the event to a running server.

It is run as a script by `python -I -S`, so it can import only the standard library and the file
`calling.py`. The time that it takes is added to every prompt. Its arguments are NAME=VALUE.

1. It leaves a pointer, a small file that says where the transcript is and holds nothing that was
   said. A server removes the pointer once it has dealt with the event.
2. It sends a line that names its version, store and session to every server of the home. Each
   replies with one byte, which says how well it can serve.
3. It sends the event to the best, prints the reply, and confirms that with one byte.
"""

# Importing signal would add much to the time, so this uses its C module.
# pathlib and contextlib are left out for the same reason.
# ruff: noqa: PTH100, PTH102, PTH111, PTH112, PTH118, PTH120, PTH123, PTH202, SIM105
import _signal  # type: ignore[import-not-found]
import os
import sys
import time
import zlib

if __name__ != "__main__":
    from hipocampo import calling
else:  # A copy of this program has a folder of its own name for that file.
    if not os.path.isdir(_library := __file__.removesuffix(".py")):
        _library = os.path.join(os.path.dirname(__file__), "../../../core/sockets")
    sys.path.append(_library)
    import calling  # type: ignore[import-not-found, no-redef]

VERSION = "0.1.0"
FOLDER, SERVERS, POINTERS = "hooks", "servers", "pointers"
FOLLOWING = b"3"
"""The first reply of a server that has seen this session's latest prompt."""
LARGEST_INPUT = 8 * 2**20
SECONDS = 0.85
"""How long the hook runs at most. This leaves the rest of a second for Python to start."""
_SECONDS_TO_PRINT = 0.05
_LONGEST_FIELD = 4096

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
    if server := calling.best_server(".", hello, FOLLOWING, SECONDS):
        request = {"name": name, "pointer": pointer, "deadline": deadline, "length": len(data)}
        server.sendall(calling.as_json(request).encode() + b"\n" + data)
        if reply := calling.read_reply(server):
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
                return text.encode(), calling.from_json(text)
            except Exception:  # It is not whole yet, or it is not JSON.
                pass
    return None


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
        file.write(calling.as_json(pointer).encode())


if __name__ == "__main__":
    try:
        _signal.signal(_signal.SIGALRM, lambda *_: os._exit(0))
        _signal.setitimer(_signal.ITIMER_REAL, SECONDS)
        main(sys.argv[1:])
    finally:
        os._exit(0)
