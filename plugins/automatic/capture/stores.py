"""Tells whether a hook and a server mean the same memories, and where they keep their files."""

from __future__ import annotations

import tomllib
from contextlib import suppress
from importlib.resources import files
from pathlib import Path
from typing import Any

from hipocampo import Settings, listening
from hipocampo.plugins.automatic.capture import hook
from hipocampo.services.clients import Json


def database_key(url: str) -> str:
    """A name for a database that is the same with and without its password."""
    if not url:
        return ""
    import psycopg
    from psycopg.conninfo import conninfo_to_dict

    with suppress(psycopg.Error):
        parts = {"port": "5432"} | conninfo_to_dict(url)
        url = str([parts.get(name) for name in ("service", "host", "port", "user", "dbname")])
    return hook.digest(url)


def private_folder(home: Path, name: str) -> Path:
    """Make a folder among the hooks' files, which only this user can enter."""
    return listening.private_folder(home, f"{hook.FOLDER}/{name}")


class Store:
    """The memories that this process works on."""

    def __init__(self, settings: Settings) -> None:
        self.home, self.folder = settings.home, settings.home / hook.FOLDER
        url = settings.database_url.get_secret_value() if settings.database_url else ""
        self._key = hook.digest(f"{settings.namespace}\n{database_key(url)}")
        # A hook leaves a name empty if its client's server takes that setting from plugins.toml.
        configured = _configured(settings.config)
        self._namespaces = {settings.namespace}
        if configured["namespace"] == settings.namespace:
            self._namespaces.add("")
        self._databases = {database_key(url), hook.digest(url)} - {""}
        if database_key(str(configured.get("database_url", ""))) == database_key(url):
            self._databases.add("")
        self._config = settings.config.resolve()

    def is_meant_by(self, wanted: Json) -> bool:
        config = Path(wanted.get("config") or self.home / "plugins.toml")
        return (
            wanted.get("namespace", "") in self._namespaces
            and wanted.get("database", "") in self._databases
            and config.resolve() == self._config
        )

    def file(self, kind: str, name: str) -> Path:
        """Where this store keeps a small record, such as how far a transcript was read."""
        return self.folder / kind / hook.digest(f"{self._key}\n{name}")

    def write(self, kind: str, name: str, text: str = "") -> None:
        """Write a record. Nothing is lost without one, so a failure is ignored."""
        with suppress(OSError):
            private_folder(self.home, kind)
            self.file(kind, name).write_text(text)


def _configured(config: Path) -> dict[str, Any]:
    shipped = tomllib.loads((files("hipocampo") / "plugins.toml").read_text("utf-8"))
    return shipped | tomllib.loads(config.read_text("utf-8-sig") if config.exists() else "")
