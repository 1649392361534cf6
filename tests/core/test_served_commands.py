"""A running server answers `hipocampo search` exactly as the command would alone, or not at all."""

import logging
import os
import socket
import subprocess
import sys
import threading
import time
from types import SimpleNamespace

import pytest

from hipocampo import hookimpl
from hipocampo.core.cli import asking, likeness
from hipocampo.core.cli.answering import AnsweringKernel
from hipocampo.core.cli.flags import take_shared_flags
from hipocampo.core.cli.main import main

pytestmark = pytest.mark.skipif(os.name != "posix", reason="It needs Unix sockets.")

NO_MODEL = "[plugins]\nlocal = false\nvector = false\n"
NOTE = "The staging database listens on port 5433. ¿Qué tal? \x1b[31m"
# A busy machine must not send the command off to run alone.
PATIENT = """
import atexit, sys
from hipocampo.core.cli import asking, entry
asking._SECONDS_TO_OFFER = asking._SECONDS_TO_ANSWER = 60
atexit.register(lambda: print(*sys.modules, file=sys.stderr))
entry.run()
"""


@pytest.fixture
def home(environment, tmp_path, monkeypatch):
    home = tmp_path / ("a-home-whose-path-is-too-long-for-a-socket" * 2)
    home.mkdir()
    (home / "plugins.toml").write_text(NO_MODEL)
    for name in ("HIPOCAMPO_DATABASE_URL", "HIPOCAMPO_NAMESPACE"):
        monkeypatch.setenv(name, environment[name])
    monkeypatch.setenv("HIPOCAMPO_HOME", str(home))
    monkeypatch.delenv("TZ", raising=False)
    monkeypatch.setattr(likeness, "STARTED", time.time() + 3600)
    monkeypatch.setattr(asking, "_SECONDS_TO_OFFER", 60)
    monkeypatch.setattr(asking, "_SECONDS_TO_ANSWER", 60)
    return home


@pytest.fixture
def serve(home):
    kernels = []

    def start(**flags):
        kernels.append(AnsweringKernel(**flags))
        kernels[-1]._listen()
        return kernels[-1]

    yield start
    for kernel in kernels:
        kernel.close()
    assert not list(home.rglob("*.sock"))


def test_a_real_server_answers_before_anything_slow_is_imported(memories, environment, tmp_path):
    memories.save("memoria_vectorial", NOTE)
    command = [sys.executable, "-m", "hipocampo", "serve"]
    with subprocess.Popen(command, env=environment, stdin=subprocess.PIPE) as server:
        while not list(tmp_path.glob("home/commands/search/*.sock")):
            assert server.poll() is None
            time.sleep(0.05)
        command = [sys.executable, "-c", PATIENT, "search", "which port?"]
        done = subprocess.run(command, env=environment, capture_output=True, text=True, check=True)
    assert "port 5433" in done.stdout
    assert not {"click", "pydantic", "psycopg", "hipocampo.exports"} & set(done.stderr.split())
    assert not list(tmp_path.rglob("*.sock"))


def test_the_output_is_the_same_as_alone(memories, serve, home, capfd, monkeypatch):
    memories.save("memoria_vectorial", NOTE, categories=["ops"])
    serve()
    monkeypatch.chdir(home.parent)
    for arguments in (
        ["search", "port"],
        ["--home", home.name, "search", "-k", "1", "--json", "--categories", "ops", "--", "-port"],
        ["search", f"--namespace={memories.namespace}", "--created-after", "2001-01-01"],
    ):
        assert asking.ask_a_server(arguments) == 0
        served = capfd.readouterr()
        with pytest.raises(SystemExit, match="0"):
            main(arguments)
        assert served == capfd.readouterr() and "5433" in served.out and "\x1b" not in served.out


def test_help_errors_input_and_other_stores_are_left_to_the_command(serve, capfd):
    serve()
    for arguments in (
        ["search", "--help"],
        ["search", "port", "--json", "-h"],
        ["search", "--nonsense"],
        ["search", "port", "-k", "900"],
        ["search", "-"],
        ["search", "port", "--embedder"],
        ["search", "port", "--namespace="],
        ["search", "port", "--namespace", "other"],
        ["search", "port", "--config", "missing.toml"],
        ["--json", "port", "search"],
        ["save", "port"],
        [],
    ):
        assert asking.ask_a_server(arguments) is None, arguments
    assert capfd.readouterr() == ("", "")


def test_only_variables_that_can_change_the_answer_count(serve, home, monkeypatch):
    monkeypatch.setenv("HIPOCAMPO_TRANSPORTS__HTTP__PORT", "9")
    monkeypatch.setenv("MY_KEY", "one")
    (home / "plugins.toml").write_text('embedder = "nim"\n[embedders.nim]\napi_key_env = "MY_KEY"')
    kernel = serve(namespace="work")
    server = likeness.Likeness(kernel)

    def fits(flags="--namespace work", **changes):
        given, _ = take_shared_flags(flags.split())
        return server.fits(given, os.environ | changes, str(home), "/")

    assert fits(COLUMNS="20", NO_COLOR="1", HIPOCAMPO_TRANSPORTS__HTTP__PORT="")
    assert fits("--embedder nim", HIPOCAMPO_NAMESPACE="work", TZ=str(kernel.zone))
    for name, value in {
        "HIPOCAMPO_PIPELINE": "classic",
        "hipocampo_timezone": "Asia/Kathmandu",
        "HIPOCAMPO_PLUGINS__KEYWORD": "false",
        "HIPOCAMPO_TRANSPORTS__HTTP__PORT": "not a number",
        "HIPOCAMPO_LOG_LEVEL": "debug",
        "HIPOCAMPO_DATABASE_URL": "",
        "TZ": "Asia/Kathmandu",
        "PGDATABASE": "other",
        "PYTHONPATH": "/other",
        "MY_KEY": "two",
    }.items():
        assert not fits(**{name: value}), name


@pytest.mark.parametrize("change", ["edit", "remove", "code", "installation"])
def test_a_server_that_is_out_of_date_is_not_used(serve, home, monkeypatch, change):
    serve()
    assert asking.ask_a_server(["search", "port"]) == 0
    if change == "edit":
        (home / "plugins.toml").write_text(f"{NO_MODEL}keyword = false\n")
    elif change == "remove":
        (home / "plugins.toml").unlink()
    elif change == "code":
        os.utime(home / "plugins.toml", (1, 1))
        monkeypatch.setattr(likeness, "STARTED", os.path.getmtime(likeness.__file__) - 1)  # noqa: PTH204
    else:
        monkeypatch.setattr(asking, "INSTALLATION", ("another", "type"))
    assert asking.ask_a_server(["search", "port"]) is None


def test_a_search_that_warns_or_hangs_runs_alone(serve, monkeypatch, capfd):
    released = threading.Event()

    def before_search(search):
        if search.query == "warn":
            logging.getLogger("hipocampo.mine").warning("Something is amiss.")
        else:
            released.wait(60)
            raise ValueError("The caller has gone.")

    kernel = serve()
    plugin = SimpleNamespace(hipocampo_before_search=hookimpl(before_search))
    kernel.registry._manager.register(plugin)
    assert asking.ask_a_server(["search", "warn"]) is None
    monkeypatch.setattr(asking, "_SECONDS_TO_ANSWER", 0.05)
    assert asking.ask_a_server(["search", "hang"]) is None
    released.set()
    assert capfd.readouterr().out == ""


def test_dead_and_stopped_servers_hide_no_live_one(serve, home, monkeypatch):
    kernel = serve()
    monkeypatch.chdir(folder := home / "commands/search")
    with socket.socket(socket.AF_UNIX) as dead, socket.socket(socket.AF_UNIX) as stopped:
        dead.bind("dead.sock")
        stopped.bind("stopped.sock")
        stopped.listen()
        assert asking.ask_a_server(["search", "port"]) == 0
        assert not (folder / "dead.sock").exists()
        kernel.close()
        monkeypatch.setattr(asking, "_SECONDS_TO_OFFER", 0.05)
        assert asking.ask_a_server(["search", "port"]) is None
    assert asking.ask_a_server(["search", "port"]) is None


def test_a_folder_that_others_can_enter_is_told_nothing(serve, home):
    serve()
    (home / "commands/search").chmod(0o777)
    assert asking.ask_a_server(["search", "port"]) is None
