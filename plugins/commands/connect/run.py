"""Adds, shows or removes one client's entry, and says what happened."""

from __future__ import annotations

import json
import shlex
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from hipocampo import Kernel, Reply
from hipocampo.plugins.commands.connect import first_day, launching, network
from hipocampo.plugins.commands.connect.entries import Existing, examine
from hipocampo.plugins.commands.connect.extras import Ask, Extras, Wishes
from hipocampo.plugins.commands.connect.files import ConfigFile, LeftAlone, snippet, write_private
from hipocampo.plugins.commands.connect.launching import DATABASE, PasswordFile, digest, public
from hipocampo.plugins.commands.connect.report import Report
from hipocampo.services.clients import CLIENTS
from hipocampo.services.clients import SERVER_NAME as NAME


class Connection:
    """One run of the command. A part that fails is reported, and the others go ahead."""

    def __init__(self, kernel: Kernel, name: str, file: Path | None) -> None:
        self._kernel, self._settings, self._name = kernel, kernel.settings, name
        self._client = kernel.registry.get(CLIENTS, name)
        self._path = (file or self._client.file()).expanduser().absolute()
        self._report = report = Report({"client": name, "file": str(self._path)})
        self._lines, self._notices, self._data = report.lines, report.notices, report.data
        self._file: ConfigFile | LeftAlone
        self._keys = (*self._client.section(self._path, {}), NAME)
        self._old: Any = None
        try:
            file_found = ConfigFile(self._path, self._client.syntax)
            self._keys = (*self._client.section(self._path, file_found.content), NAME)
            self._old, self._file = file_found.get(self._keys), file_found
        except LeftAlone as problem:
            self._file = problem
        self._existing: Existing = examine(self._old, self._client)
        self._withheld: list[str] = []
        """The network's variables that hold a secret, and so stay out of the entry."""

    def show(self, wishes: Wishes) -> Reply:
        words, env, password = self._launch()
        self._lines.append(self._snippet(words, env))
        self._notices.append(f"This goes in {self._path}.")
        self._extras(env).show(wishes)
        if password:
            self._notices.append("Only a run without --print writes the password file.")
        return self._report.reply()

    def add(self, force: bool, wishes: Wishes, ask: Ask | None) -> Reply:
        words, env, password = self._launch()
        if password and (force or self._existing.kind != "other"):
            write_private(*password)
            self._notices.append(f"The database's password is kept in {password.path}.")
        entry = {**self._existing.fields, **self._client.entry(words, env, self._forwarded())}
        if self._existing.env and not env:
            entry.pop(self._client.env_key, None)
        by_hand = f"Add this by hand:\n{self._snippet(words, env)}"
        if self._report.attempt("server", self._path, lambda: self._put(entry, force), by_hand):
            self._advise(entry, env)
        elif not (wishes.skill or wishes.hook or wishes.auto):
            return self._report.reply()
        elif wishes.auto and self._existing.kind == "other":
            return self._report.reply()  # That entry starts no server that hooks could reach.
        if self._extras(env).add(wishes, ask) and "error" not in self._data:
            first_day.prepare(env, self._report)
            first_day.offer_history(self._kernel, env, self._report, ask)
        outcomes = {self._data.get(part) for part in ("server", "skill", "hook", "auto")}
        if outcomes & {"added", "updated"}:
            self._lines.append(f"Restart {self._client.title} to use it.")
        return self._report.reply()

    def remove(self, force: bool) -> Reply:
        by_hand = f"Take out any {'.'.join(self._keys)} by hand."
        if self._report.attempt("server", self._path, lambda: self._put(None, force), by_hand):
            stem = self._stem(self._existing.env)
            for password_file in stem.parent.glob(f"{stem.name}-*.pgpass"):
                password_file.unlink()
        self._extras(self._existing.env).remove()
        if self._data["server"] == "absent":
            self._lines.insert(0, f"{self._path} has no entry named {NAME}.")
        elif self._data["server"] == "removed":
            self._lines.append("Your memories are untouched.")
        return self._report.reply()

    def _launch(self) -> tuple[list[str], dict[str, Any], PasswordFile | None]:
        """The command, its variables, and the password file that they name."""
        chosen = launching.chosen_variables(self._settings, self._kernel.flags)
        env, password = self._with_network(self._existing.env) | public(chosen), None
        # A URL in the entry with {...} in it is a template, which the client fills in.
        earlier = "" if "{" in str(env.get(DATABASE)) else env.get(DATABASE)
        if url := chosen.pop(DATABASE, earlier):
            env[DATABASE], password = launching.split_password(str(url), self._stem(env))
        if secrets := sorted(chosen.keys() - env.keys()):
            self._notices.append(
                f"Secrets stay out of the entry: {', '.join(secrets)}. "
                f"Set them in {self._settings.config} instead."
            )
        arguments = self._existing.arguments
        if self._settings.transport != "stdio" and not arguments:
            arguments = ["--transport", "stdio"]
        return [*launching.launcher(), "serve", *arguments], env, password

    def _with_network(self, env: Mapping[str, Any]) -> dict[str, Any]:
        """The entry's variables, with the proxies, certificates and hub of this shell."""
        found = network.variables()
        shown = public(found)
        self._withheld = [name for name in found if name not in shown]
        if self._withheld:
            self._notices.append(
                f"These hold a secret, and stay out of the entry: {', '.join(self._withheld)}. "
                f"Start {self._client.title} where they are set, or run `hipocampo init` here, "
                "so that it has nothing left to download."
            )
        # An address from an earlier run would hide the one that the client hands on.
        outdated = public(env).keys() & self._withheld
        return {name: value for name, value in env.items() if name not in outdated} | shown

    def _forwarded(self) -> list[Any]:
        listed = self._existing.fields.get(self._client.forward_key or "")
        listed = listed if isinstance(listed, list) else []
        return [*listed, *(name for name in self._withheld if name not in listed)]

    def _snippet(self, words: list[str], env: Mapping[str, Any]) -> str:
        self._data["entry"] = entry = self._client.entry(words, public(env), self._forwarded())
        self._data["snippet"] = text = snippet(self._keys, entry, self._client.syntax)
        return text

    def _put(self, entry: dict[str, Any] | None, force: bool) -> str:
        if isinstance(self._file, LeftAlone):
            raise self._file
        if self._existing.kind in (("other",) if entry else ("other", "original")) and not force:
            raise LeftAlone(
                self._path,
                f"its entry {NAME!r} is for a URL or another program. Rename that entry, or "
                "pass --force, which keeps a copy of it",
            )
        if self._would_lose(entry):
            text = json.dumps(self._old, indent=2, default=str)
            copy = Path(f"{self._stem({})}-{digest(text)}.json")
            write_private(copy, text)
            self._data["copy"] = str(copy)
        if not self._file.put(self._keys, entry):
            return "unchanged" if entry else "absent"
        if "copy" in self._data:
            self._notices.append(f"A copy of the old entry is in {self._data['copy']}.")
        return "removed" if not entry else "updated" if self._old else "added"

    def _would_lose(self, entry: dict[str, Any] | None) -> bool:
        existing = self._existing
        if existing.kind != "ours" or entry:
            return existing.kind in ("original", "other")
        usual = {"type", "command", "args", self._client.env_key}
        return bool(existing.fields.keys() - usual or existing.env or existing.arguments)

    def _extras(self, env: dict[str, Any]) -> Extras:
        return Extras(self._kernel, self._name, env, self._forwarded(), self._report)

    def _advise(self, entry: Mapping[str, Any], env: dict[str, Any]) -> None:
        if shown := public(env):
            pairs = [f"{name}={value}" for name, value in shown.items()]
            self._lines.append(f"It runs with {shlex.join(pairs)}")
        if self._existing.kind == "original":
            self._notices.append(_import_advice(env))
        if entry.get("enabled") is False or entry.get("disabled") is True:
            self._notices.append("The entry is switched off, as it was. Enable it in the client.")
        if isinstance(self._file, ConfigFile):
            self._notices += self._client.advice(self._file.content)
        if launching.in_a_cache():
            self._notices.append(
                "This Hipocampo runs from a cache, so the entry has uv fetch it when needed. "
                "For quicker starts, install it with `uv tool install` and connect again."
            )
        if self._settings.embedder != "local":
            self._notices.append(
                f"{self._client.title} may not hand on an API key from your shell. "
                f"If the embedder needs one, set its api_key in {self._settings.config}."
            )

    def _stem(self, env: Mapping[str, Any]) -> Path:
        """How the names of the private files that belong to this entry begin."""
        home = Path(str(env.get("HIPOCAMPO_HOME", ""))).expanduser()
        home = home if home.is_absolute() else self._settings.home
        return home / "clients" / f"{self._name}-{digest(str(self._path))}"


def _import_advice(env: dict[str, Any]) -> str:
    # The original let variables in the entry win over those in its .env.
    in_entry = env.keys() & {"DB_HOST", "DB_NAME", "DB_USER", "DB_PASSWORD"}
    source = "" if in_entry else str(env.get("ENV_PATH", ""))
    command = first_day.import_command(source or "postgresql://USER@HOST/DATABASE", env)
    return (
        "The entry ran the original Hipocampo, whose database is untouched. "
        f"Bring its memories along with `{command}`."
    )
