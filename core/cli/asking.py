"""Asks a running server to answer a command, which saves loading the plugins and the model.

A server prints nothing and decides nothing for the caller. Whenever anything is in doubt or goes
wrong, the command runs alone, and so reports its own errors and help.
"""

# Importing pathlib would take longer than all the rest.
# ruff: noqa: PTH100, PTH109, PTH111, PTH116, PTH118
import os
import sys
import time

from hipocampo.core.sockets import calling

FOLDER = "commands"
"""The folder of the home that has a folder of sockets for each command that servers answer."""
STARTED = time.time()
INSTALLATION = [sys.prefix, __file__]
_SECONDS_TO_OFFER = 0.5
_SECONDS_TO_ANSWER = 3.0


def ask_a_server(arguments: list[str]) -> int | None:
    """Print a server's answer and return the exit status, or None if the command must run alone."""
    command, home = _command_and_home(arguments)
    if os.name != "posix" or not command.replace("-", "").isalnum():
        return None
    try:
        home = os.path.abspath(os.path.expanduser(home or _usual_home()))
        if not (answer := _ask(home, command, arguments)):
            return None
        output = f"{answer['output']}\n".encode()
        while output:
            output = output[os.write(1, output) :]
    except (OSError, ValueError):
        return None
    except KeyboardInterrupt:
        sys.exit("\nAborted!")  # as click says
    return 0 if answer["ok"] else 1


def _command_and_home(arguments: list[str]) -> tuple[str, str]:
    """A quick reading, which the server checks. Only shared flags can stand before a command."""
    command, home, words = "", os.environ.get("HIPOCAMPO_HOME", ""), iter(arguments)
    while (word := next(words, "--")) != "--":
        flag, equals, value = word.partition("=")
        if flag == "--home":
            home = value if equals else next(words, "")
        elif not command and not word.startswith("-"):
            command = word
        elif not command and not equals:
            next(words, "")
    return command, home


def _usual_home() -> str:
    import platformdirs

    return platformdirs.user_data_dir("hipocampo")


def _ask(home: str, command: str, arguments: list[str]) -> dict[str, object] | None:
    folder, here = os.path.join(home, FOLDER, command), os.getcwd()
    found = os.stat(folder)
    is_private = found.st_uid == os.geteuid() and not found.st_mode & 0o077
    if not is_private or getattr(sys.stdout, "encoding", "").lower() != "utf-8":
        return None
    hello = {
        "installation": INSTALLATION,
        "home": home,
        "arguments": arguments,
        "environment": dict(os.environ),
        "folder": here,
    }
    if len(os.fsencode(folder)) <= calling.LONGEST_FOLDER:
        server = calling.best_server(folder, hello, calling.READY, _SECONDS_TO_OFFER)
    else:
        os.chdir(here)  # If the way back is barred, this fails before anything has changed.
        os.chdir(folder)
        try:
            server = calling.best_server(".", hello, calling.READY, _SECONDS_TO_OFFER)
        finally:
            os.chdir(here)
    if not server:
        return None
    try:
        server.settimeout(_SECONDS_TO_ANSWER)
        server.sendall(b'{"chosen":true}\n')
        reply = calling.read_reply(server)
    finally:
        server.close()
    return calling.from_json(reply.decode()) if reply else None
