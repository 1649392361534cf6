import gc
import os
import subprocess
import sys
import uuid

import pytest
from hypothesis import HealthCheck, settings

from hipocampo import Kernel

pytest_plugins = ["hipocampo.testing"]

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=50,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    """The modules and tests last for the whole run, so the garbage collector can pass them by."""
    gc.disable()
    try:
        return (yield)
    finally:
        gc.freeze()
        gc.enable()


@pytest.fixture(scope="session")
def kernel(database_url, tmp_path_factory):
    """One kernel in the shipped assembly, so that the model loads once."""
    with Kernel(home=tmp_path_factory.mktemp("shared"), database_url=database_url) as shared:
        yield shared


@pytest.fixture
def memories(kernel):
    return kernel.memories(f"test-{uuid.uuid4().hex}")


@pytest.fixture
def environment(database_url, memories, tmp_path):
    """For a child process that works in the same namespace as `memories`."""
    return os.environ | {
        "HIPOCAMPO_HOME": str(tmp_path / "home"),
        "HIPOCAMPO_DATABASE_URL": database_url,
        "HIPOCAMPO_NAMESPACE": memories.namespace,
    }


@pytest.fixture
def cli(environment):
    """Runs the real command; keyword arguments other than `input` and `check` are variables."""

    def run(*arguments, input="", check=True, **variables):
        done = subprocess.run(
            [sys.executable, "-m", "hipocampo", *map(str, arguments)],
            env=environment | {name: str(value) for name, value in variables.items()},
            input=input,
            capture_output=True,
            text=True,
            timeout=300,
        )
        assert not check or done.returncode == 0, done.stdout + done.stderr
        return done

    return run
