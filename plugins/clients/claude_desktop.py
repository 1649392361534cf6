"""Claude Desktop, which has no hooks and reads no skills from disk."""

from __future__ import annotations

import sys
from pathlib import Path

from hipocampo.plugins.clients.places import application_folder, folder
from hipocampo.services.clients import Client


def _file() -> Path:
    own = application_folder("Claude")
    if sys.platform == "win32":  # The Store's build sees a private copy of %APPDATA%.
        packages = folder("LOCALAPPDATA", "AppData/Local") / "Packages"
        own = next(packages.glob("Claude_*/LocalCache/Roaming/Claude"), own)
    return own / "claude_desktop_config.json"


CLIENT = Client("Claude Desktop", _file, type=None)
