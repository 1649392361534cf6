import os
from types import SimpleNamespace

import pytest

from hipocampo.core.cli.main import main

_CLIENTS = ("CLAUDE_", "CODEX_", "COPILOT_", "CURSOR_", "GEMINI_", "OPENCODE_")
_PLACES = ("HIPOCAMPO_", "XDG_", "ENV_PATH", "HF_", "SSL_CERT_", *_CLIENTS)


@pytest.fixture
def home(tmp_path, monkeypatch):
    """A user's folder of the test's own, so that no real client's file is in reach."""
    for name in list(os.environ):
        if name.startswith(_PLACES) or name.upper().endswith("_PROXY"):
            monkeypatch.delenv(name)
    folder = tmp_path / "user"
    folder.mkdir()
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(folder))
    monkeypatch.chdir(tmp_path)
    return folder


@pytest.fixture
def connect(home, capsys):
    """Runs the command in this process, and checks its exit status."""

    def run(*arguments, status=0):
        with pytest.raises(SystemExit) as stop:
            main(["connect", *map(str, arguments)])
        out, err = capsys.readouterr()
        assert stop.value.code == status, out + err
        return SimpleNamespace(out=out, err=err, text=out + err)

    return run


@pytest.fixture
def put(home):
    """Writes a file under the user's folder."""

    def write(name, content):
        path = home / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write
