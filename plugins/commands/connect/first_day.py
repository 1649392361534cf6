"""What `--auto` does once the hooks are in place: it readies the store and offers past sessions."""

from __future__ import annotations

import os
import shlex
import subprocess
from typing import Any

from hipocampo import Kernel
from hipocampo.plugins.commands.connect import launching
from hipocampo.plugins.commands.connect.extras import Ask
from hipocampo.plugins.commands.connect.report import Report
from hipocampo.plugins.text.shortening import counted
from hipocampo.services.clients import CLIENTS
from hipocampo.services.transcripts import HISTORY, TRANSCRIPTS


def run_as_server(env: dict[str, Any], *arguments: str) -> subprocess.CompletedProcess[str]:
    """Run a command with the entry's settings, of which an earlier run may have chosen some."""
    variables = {name: os.path.expandvars(str(value)) for name, value in env.items()}
    return subprocess.run(
        [*launching.launcher(), *arguments],
        env=os.environ | variables,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        text=True,
        check=False,
    )


def prepare(env: dict[str, Any], report: Report) -> None:
    """Download the database and the model now, since a short session would not wait for them."""
    report.data["ready"] = not run_as_server(env, "init").returncode
    if report.data["ready"]:
        report.lines.append("The database and the model are ready.")
    else:
        report.notices.append(
            "The database or the model is not ready yet. "
            "The client's server tries again each time that it starts."
        )


def offer_history(kernel: Kernel, env: dict[str, Any], report: Report, ask: Ask | None) -> None:
    """Offer every client's transcripts, since what one agent found can help another."""
    registry, commands = kernel.registry, report.data.setdefault("history", [])
    if not (finder := registry.service(HISTORY)):
        return
    for history in filter(None, map(finder.find, registry.offers(TRANSCRIPTS))):
        name = history.client
        title = registry.get(CLIENTS, name).title if name in registry.offers(CLIENTS) else name
        size = f"{counted(history.files, 'file')}, {history.size / 1e6:,.1f} MB"
        found = f"{title} has past conversations here ({size})."
        paths = list(map(str, history.paths))
        if ask and ask(f"{found} Import them?", True):
            runs = {path: run_as_server(env, "import", path) for path in paths}
            report.lines += [run.stdout.strip() for run in runs.values() if run.stdout.strip()]
            paths = [path for path, run in runs.items() if run.returncode]
        if left := [import_command(path, env) for path in paths]:
            commands += left
            report.notices.append("\n  ".join([f"{found} To import them:", *left]))


def import_command(source: str, env: dict[str, Any]) -> str:
    words, shown = ["hipocampo", "import", source], launching.public(env)
    for name in launching.FLAGS:
        if value := shown.get(launching.PREFIX + name.upper()):
            words += [f"--{name.replace('_', '-')}", value]
    return shlex.join(words)
