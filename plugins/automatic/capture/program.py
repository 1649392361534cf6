"""Writes the command of a client's hooks, and reads it back for health."""

from __future__ import annotations

import json
import os
import shlex
import sys
from pathlib import Path
from typing import NamedTuple

import platformdirs

from hipocampo import Kernel, calling, replacing
from hipocampo.plugins.automatic.capture import hook
from hipocampo.plugins.automatic.capture.stores import database_key, private_folder
from hipocampo.services.clients import CLIENTS, HOOK_MARK, HookedEntry, Json

CONNECTED = "connected"
# The shell makes the status 0 even when Python or the program is gone.
_SHELL = ["/bin/sh", "-c", 'exec 2>/dev/null; "$@"; exit 0', HOOK_MARK]
# With these, neither the working directory nor a variable can supply a module.
_ISOLATED = ["-I", "-S"]
_SETTINGS = ("home", "config", "namespace", "database_url")


class Command(NamedTuple):
    python: Path
    program: Path
    settings: dict[str, str]

    def __str__(self) -> str:
        arguments = [f"{name}={value}" for name, value in self.settings.items()]
        return shlex.join([*_SHELL, str(self.python), *_ISOLATED, str(self.program), *arguments])

    @classmethod
    def parse(cls, command: str) -> Command:
        """Raises `ValueError` for a command that is not in this form."""
        words = shlex.split(command)
        python, _, _, program, *arguments = words[words.index(HOOK_MARK) + 1 :]
        return cls(Path(python), Path(program), dict(each.split("=", 1) for each in arguments))


class Program:
    def __init__(self, kernel: Kernel) -> None:
        self._kernel = kernel

    def command(self, entry: HookedEntry) -> str:
        client, variables, forwarded, lasting = entry
        hooks = self._kernel.registry.get(CLIENTS, client).hooks
        assert hooks
        fields = [hooks.session_field, hooks.transcript_field, *hooks.pointer_fields]
        named = {name: str(variables.get(_variable(name)) or "") for name in _SETTINGS}
        settings = {"client": client, "home": str(_usual_home())}
        settings |= {name: value for name, value in named.items() if value}
        # The client fills in ${NAME} for its server, so the hook does the same.
        templates = [name for name, value in named.items() if "${" in value]
        if named["database_url"] and "database_url" not in templates:
            settings["database"] = database_key(settings.pop("database_url"))
        inherited = [
            name
            for name, value in named.items()
            if not value and (forwarded is None or _variable(name) in forwarded)
        ]
        lists = {"expand": templates, "inherit": inherited, "fields": fields}
        settings |= {name: ",".join(names) for name, names in lists.items() if names}
        if lasting:
            return str(Command(Path(sys.executable), Path(hook.__file__), settings))
        return str(Command(Path(sys.executable).resolve(), _copy(variables), settings))

    def installed(self, entry: HookedEntry, file: Path) -> None:
        client, variables, _, lasting = entry
        private_folder(_home(variables), CONNECTED)
        with replacing(_record(client, variables, file)) as record:
            record.write(json.dumps({"client": client, "file": str(file)}).encode())
        if not lasting:
            library = private_folder(_home(variables), _copy(variables).stem) / "calling.py"
            for module, path in ((calling, library), (hook, _copy(variables))):
                with replacing(path) as copy:
                    copy.write(Path(str(module.__file__)).read_bytes())

    def removed(self, entry: HookedEntry, file: Path) -> None:
        _record(entry.client, entry.variables, file).unlink(missing_ok=True)


def _variable(setting: str) -> str:
    return f"HIPOCAMPO_{setting.upper()}"


def _usual_home() -> Path:
    return platformdirs.user_data_path("hipocampo")


def _home(variables: Json) -> Path:
    named = os.path.expandvars(variables.get(_variable("home")) or "")
    return Path(named or _usual_home()).expanduser().absolute()


def _record(client: str, variables: Json, file: Path) -> Path:
    return _home(variables) / hook.FOLDER / CONNECTED / hook.digest(f"{client}\n{file}")


def _copy(variables: Json) -> Path:
    """Where the program is kept for an installation that may vanish, as under uvx."""
    return _home(variables) / hook.FOLDER / f"hook-{hook.VERSION}.py"
