"""Reports when each client last captured and recalled, and the hooks that can no longer work."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from hipocampo import Finding, Memories
from hipocampo.plugins.automatic.capture import hook
from hipocampo.plugins.automatic.capture.answering import RECALLED
from hipocampo.plugins.automatic.capture.keeping import CAPTURED
from hipocampo.plugins.automatic.capture.pointers import Pointers
from hipocampo.plugins.automatic.capture.program import CONNECTED, Command
from hipocampo.plugins.automatic.capture.stores import Store
from hipocampo.services.clients import CLIENTS, HOOK_MARK

_STRING = re.compile(r'"(?:[^"\\\n]|\\.)*"')
_VERSION = re.compile(r'^VERSION = "(.*)"$', re.MULTILINE)
_OVERDUE_SECONDS = 600


class HooksCheck:
    def run(self, memories: Memories) -> Iterator[Finding]:
        kernel = memories.kernel
        # Hooks serve this machine's user, in the configured namespace.
        if not memories.operator or memories.namespace != kernel.settings.namespace:
            return
        store = Store(kernel.settings)
        commands = _installed(store)
        pointers = Pointers(store, kernel.registry).all()
        for client in kernel.registry.offers(CLIENTS):
            captured, recalled = (
                _when(memories, store.file(kind, client)) for kind in (CAPTURED, RECALLED)
            )
            if client not in commands and captured == recalled == "never":
                continue
            name = f"hooks of {client}"
            detail = f"last captured {captured}, last recalled {recalled}"
            now = datetime.now(memories.zone)
            overdue = {
                each.session
                for each in pointers
                if (each.client, each.moment) == (client, "prompt")
                and (now - each.at).total_seconds() > _OVERDUE_SECONDS
            }
            if fault := next(filter(None, map(_fault, commands.get(client, []))), None):
                remedy = f"Run `hipocampo connect {client} --auto`, then restart the client."
                yield Finding(name, "warning", f"{fault}; {detail}", remedy)
            elif overdue:
                detail = f"no server has caught up on {len(overdue):,} of its sessions; {detail}"
                remedy = "Restart the client, and check that it starts the server hipocampo."
                yield Finding(name, "warning", detail, remedy)
            else:
                yield Finding(name, "ok", detail)


def _installed(store: Store) -> dict[str, list[Command]]:
    """The commands in the files to which `connect` wrote hooks for this store."""
    found: dict[str, list[Command]] = {}
    for record in sorted((store.folder / CONNECTED).glob("*")):
        with suppress(OSError, ValueError, KeyError):
            connected = json.loads(record.read_bytes())
            strings = _STRING.findall(Path(connected["file"]).read_text("utf-8"))
            for text in dict.fromkeys(each for each in strings if f" {HOOK_MARK} " in each):
                command = Command.parse(json.loads(text))
                home = Path(command.settings["home"]).expanduser().resolve()
                if home == store.home.resolve() and store.is_meant_by(command.settings):
                    found.setdefault(connected["client"], []).append(command)
    return found


def _fault(command: Command) -> str:
    if not os.access(command.python, os.X_OK):
        return f"they run {command.python}, which is gone"
    try:
        version = _VERSION.search(command.program.read_text("utf-8"))
    except (OSError, ValueError):
        return f"they run {command.program}, which is gone"
    if not version or version[1] != hook.VERSION:
        theirs = version[1] if version else "unknown"
        return f"they are of version {theirs}, which a server of {hook.VERSION} does not answer"
    return ""


def _when(memories: Memories, file: Path) -> str:
    try:
        return f"{datetime.fromtimestamp(file.stat().st_mtime, memories.zone):%Y-%m-%d %H:%M}"
    except OSError:
        return "never"
