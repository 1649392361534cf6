import uuid
from datetime import timedelta
from pathlib import Path

import pytest
from capture_support import Session
from lexical import NO_MODEL

from hipocampo import calling
from hipocampo.plugins.automatic.capture import hook, keeping
from hipocampo.plugins.automatic.capture.job import Capture


@pytest.fixture
def kernel(make_kernel):
    """A kernel with no model, in a home whose path is too long for a socket."""
    return make_kernel(plugins=NO_MODEL)


@pytest.fixture
def make_kernel(make_kernel, tmp_path):
    home = tmp_path / f"it's a {'long ' * 20}home"
    return lambda **settings: make_kernel(**{"home": home} | settings)


@pytest.fixture
def memories(kernel):
    return kernel.memories()


@pytest.fixture
def serve(kernel, monkeypatch):
    """Starts listening as a server does. Catch-up runs only then, and when a test calls `run`."""
    monkeypatch.setattr(keeping, "SETTLING", timedelta(0))
    started = []

    def start(kernel=kernel):
        kernel.database.open()
        started.append(capture := Capture(kernel, 3800))
        capture.run()
        return capture

    yield start
    for capture in started:
        capture.close()


@pytest.fixture
def patience(tmp_path, monkeypatch):
    """Gives the hook and the server 20 seconds, so that a busy machine fails no test."""
    source = Path(hook.__file__).read_text()
    patient = source.replace(f"\nSECONDS = {hook.SECONDS}\n", "\nSECONDS = 20\n")
    assert patient != source
    (tmp_path / "hook.py").write_text(patient)
    (tmp_path / "hook").symlink_to(Path(calling.__file__).parent)
    with monkeypatch.context() as patch:
        patch.setattr(hook, "__file__", str(tmp_path / "hook.py"))
        patch.setattr(hook, "SECONDS", 20)
        yield patch


@pytest.fixture
def session(kernel, tmp_path, patience):
    """Makes sessions of a client whose entry names the kernel's store."""
    kernel.settings.home.mkdir(exist_ok=True)

    def make(client="claude-code", project="shop"):
        return Session(kernel, client, tmp_path / project, tmp_path / f"{uuid.uuid4()}.jsonl")

    return make
