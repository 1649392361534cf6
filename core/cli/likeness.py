"""Tells whether a command would find, if it ran alone, the very set-up that this server has."""

from __future__ import annotations

import os
import sys
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from hipocampo.core.assembly.settings import SHIPPED_FILE, read_config
from hipocampo.core.assembly.zones import find_zone
from hipocampo.core.cli.asking import STARTED
from hipocampo.core.kernel import Kernel

_PREFIX = "HIPOCAMPO_"
# These change no answer, so a server may have them although the caller does not.
_SERVERS_OWN = ("transport", "jobs__", "pool_size", "log_level")

Variables = Mapping[str, str]


class Likeness:
    def __init__(self, kernel: Kernel) -> None:
        self._kernel = kernel
        self._file = read_config(kernel.settings.config)
        self._defaults = read_config(Path(str(SHIPPED_FILE))) | self._file
        self._settings = self._stated(kernel.flags, os.environ)

    def fits(self, flags: Mapping[str, Any], variables: Variables, home: str, folder: str) -> bool:
        """Whether a caller in this working folder has the server's settings, zone and code."""
        stated = self._stated(flags, variables)
        config = str(stated.get("config") or Path(home, "plugins.toml"))
        if config.startswith("~") and variables.get("HOME") != os.environ.get("HOME"):
            return False
        return (
            Path(folder, Path(config).expanduser()).resolve()
            == self._kernel.settings.config.resolve()
            and (not stated.get("config") or self._kernel.settings.config.is_file())
            and self._has_settings(stated)
            and self._has_variables(variables)
            and self._has_zone(variables.get("TZ"))
            and self._is_current()
        )

    def _stated(self, flags: Mapping[str, Any], variables: Variables) -> dict[str, Any]:
        """The settings as they were written. Equal words need no parsing to be known as equal."""
        named = {
            name[len(_PREFIX) :].lower(): value
            for name, value in variables.items()
            if name.upper().startswith(_PREFIX) and (value or name == f"{_PREFIX}NAMESPACE")
        }
        return {**self._defaults, **named, **flags}

    def _has_settings(self, stated: Mapping[str, Any]) -> bool:
        # Lesser messages would be missing from the answer, and a silent server notices no warning.
        levels = stated.get("log_level"), self._kernel.settings.log_level
        if levels[0] in ("debug", "info") or (levels[1] == "error" and levels[0] != "error"):
            return False
        return all(
            stated.get(name) == self._settings.get(name)
            or (name.startswith(_SERVERS_OWN) and stated.get(name) == self._defaults.get(name))
            for name in {*stated, *self._settings} - {"home", "config"}
        )

    def _has_variables(self, theirs: Variables) -> bool:
        """Compare the variables that Python, the database's driver and the embedder read."""
        kernel, patterns = self._kernel, ["PYTHONPATH"]
        if kernel.settings.database_url:
            patterns.append("PG*")
        if kernel.embeddings.enabled:
            patterns += getattr(kernel.embeddings.embedder, "variables", ())
        return all(
            theirs.get(name) == os.environ.get(name)
            for name in {*theirs, *os.environ}
            if any(fnmatchcase(name.upper(), each.upper()) for each in patterns)
        )

    def _has_zone(self, variable: str | None) -> bool:
        zone = str(self._kernel.zone)
        if self._kernel.settings.timezone or variable == zone:
            return True
        # The system's zone may have changed since the server read it.
        return variable == os.environ.get("TZ") and str(find_zone(None)) == zone

    def _is_current(self) -> bool:
        """False once plugins.toml, an installed package or a module under development changes."""
        config, now = self._kernel.settings.config, time.time()
        for path in {str(config), str(SHIPPED_FILE), *_code()}:
            with suppress(OSError):
                if STARTED < os.stat(path).st_mtime <= now:  # noqa: PTH116 - Path is slower.
                    return False
        return read_config(config) == self._file


def _code() -> Iterator[str]:
    """The folders that packages are installed in, and the modules that were loaded elsewhere."""
    folders = [each for each in sys.path if each.endswith("-packages")]
    yield from folders
    installed = (*folders, os.path.dirname(os.__file__))  # noqa: PTH120
    for module in sys.modules.copy().values():
        file = getattr(module, "__dict__", {}).get("__file__")
        if isinstance(file, str) and not file.startswith(installed):
            yield file
