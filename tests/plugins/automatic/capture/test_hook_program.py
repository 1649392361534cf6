"""Whatever happens, the hook exits with 0, prints nothing wrong and keeps nothing that was said."""

import json
import shlex
import socket
import subprocess
import sys
from importlib.metadata import version

import pytest
from capture_support import command_for, pointers, stored, until, variables_of
from lexical import NO_MODEL

from hipocampo.plugins.automatic.capture import hook

FIRST = ("Why is the build red?", "The linker was too old.")


def test_the_hook_has_the_version_of_the_package():
    assert version("hipocampo") == hook.VERSION


@pytest.mark.parametrize(
    "data",
    [b"", b"\xff\xfe}", b"[1]", b'{"session_id": {}}', b'{"a":' * 50_000 + b"}", b"x" * 20_000_000],
    ids=["empty", "binary", "list", "wrong type", "deep", "huge"],
)
def test_junk_is_ignored(session, kernel, data):
    done = subprocess.run(session().command, shell=True, input=data, capture_output=True)
    assert (done.returncode, done.stdout, done.stderr, pointers(kernel)) == (0, b"", b"", [])


@pytest.mark.parametrize("moved", ["python", "package"])
def test_a_moved_installation_blocks_nothing(session, moved):
    client, gone = session(), sys.executable if moved == "python" else hook.__file__
    client.command = client.command.replace(shlex.quote(gone), "/gone")
    assert "/gone" in client.command and client.fire("Stop") == {}


@pytest.mark.parametrize("whole", [True, False])
def test_input_that_never_closes(session, kernel, patience, whole):
    if not whole:
        patience.undo()
    with subprocess.Popen(session().command, shell=True, stdin=subprocess.PIPE) as process:
        process.stdin.write(b'{"session_id": "s"' + b"}" * whole)
        process.stdin.flush()
        assert process.wait(15) == 0
    assert len(pointers(kernel)) == whole


def test_a_briefing_that_could_not_be_printed_is_still_owed(session, serve, kernel):
    serve()
    client = session()
    payload = json.dumps({"hook_event_name": "SessionStart", "session_id": client.id})
    subprocess.run(f"{client.command} >&-", shell=True, input=payload, text=True, check=True)
    until(lambda: pointers(kernel))
    assert "hipocampo-memory" in client.prompt("Hello there")


def test_it_runs_nothing_of_the_project_and_starts_nothing(session, kernel, tmp_path):
    client = session()
    for name in ("_json.py", "select.py", "zlib.py", "sitecustomize.py", "hipocampo.py"):
        (client.folder / name).write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    client.env = {"PYTHONPATH": str(client.folder), "PYTHONHOME": str(client.folder)}
    client.say("My passphrase is tangerine", "I heard tangerine")
    assert not (tmp_path / "ran").exists()
    left = [each for each in kernel.settings.home.rglob("*") if each.is_file()]
    assert sorted(left) == sorted(pointers(kernel)) and len(left) == 2
    for path in left:
        assert "tangerine" not in path.read_text() and path.stat().st_mode & 0o777 == 0o600

    words = shlex.split(client.command)
    words = [sys.executable, "-X", "importtime", *words[words.index("-I") :]]
    log = subprocess.run(words, input='{"session_id": "s"}', capture_output=True, text=True).stderr
    imported = {line.rpartition("|")[2].strip() for line in log.splitlines()}
    assert "os" in imported and not imported & {"hipocampo", "subprocess", "site", "re", "enum"}


def test_dead_and_hung_servers_hide_no_live_one(
    session, serve, kernel, memories, monkeypatch, patience
):
    server, client = serve(), session()
    monkeypatch.chdir(folder := kernel.settings.home / "hooks/servers")
    with socket.socket(socket.AF_UNIX) as dead, socket.socket(socket.AF_UNIX) as hung:
        dead.bind("dead.sock")
        hung.bind("hung.sock")
        hung.listen()
        client.say(*FIRST)
        assert server.keeper.wait(30) and stored(memories) == [FIRST]
        assert not (folder / "dead.sock").exists()
        server.close()
        patience.undo()
        assert session().prompt("Is anybody there?") == ""


def test_only_the_user_can_open_the_socket_and_it_is_made_again(serve, kernel):
    server = serve()
    (path,) = (folder := kernel.settings.home / "hooks/servers").iterdir()
    path.unlink()
    folder.chmod(0o755)
    server.run()
    assert [each.stat().st_mode & 0o777 for each in (folder, path)] == [0o700, 0o600]
    server.close()
    assert not path.exists()


def test_a_home_without_hooks_has_no_socket(kernel):
    kernel.registry.get("jobs", "capture").run()
    assert not (kernel.settings.home / "hooks").exists()


def test_a_server_of_another_version_is_not_used(session, serve, kernel, memories, monkeypatch):
    server, client = serve(), session()
    monkeypatch.setattr(hook, "VERSION", "0.0.1")
    assert client.hear("SessionStart") == ""
    client.say(*FIRST)
    assert server.keeper.wait(30) and stored(memories) == [] and len(pointers(kernel)) == 3


@pytest.mark.parametrize(
    "other",
    [
        {"HIPOCAMPO_NAMESPACE": "work"},
        {"HIPOCAMPO_NAMESPACE": ""},
        {"HIPOCAMPO_DATABASE_URL": "dbname=another"},
        {"HIPOCAMPO_DATABASE_URL": ""},
    ],
)
def test_another_stores_server_neither_answers_nor_catches_up(
    session, serve, kernel, memories, other
):
    server, client = serve(), session()
    client.command = command_for(kernel, "claude-code", variables_of(kernel) | other)
    assert client.hear("SessionStart") == ""
    client.say(*FIRST)
    server.run()
    assert stored(memories) == [] and len(pointers(kernel)) == 3


def test_the_hook_follows_the_variables_that_its_server_gets(session, serve, kernel):
    serve()
    client, variables = session(), variables_of(kernel)
    client.env = variables | {"STORE": kernel.settings.namespace, "TMPDIR": "/nowhere"}
    at_home = {"HIPOCAMPO_HOME": variables["HIPOCAMPO_HOME"]}

    def is_answered(entry, forwarded=None):
        client.command = command_for(kernel, "claude-code", entry, forwarded)
        return bool(client.hear("SessionStart"))

    assert is_answered(at_home)
    assert not is_answered(at_home, forwarded=[])
    assert is_answered(variables | {"HIPOCAMPO_NAMESPACE": "${STORE}"}, forwarded=[])
    client.env = dict.fromkeys(variables, "elsewhere")
    assert is_answered(variables)
    assert not any(variables["HIPOCAMPO_DATABASE_URL"] in p.read_text() for p in pointers(kernel))


def test_settings_from_the_configuration_need_no_new_hooks(session, serve, kernel, make_kernel):
    client, home = session(), kernel.settings.home
    client.command = command_for(kernel, "claude-code", {"HIPOCAMPO_HOME": str(home)})
    url = json.dumps(kernel.settings.database_url.get_secret_value())
    (home / "plugins.toml").write_text(
        f'namespace = "{kernel.settings.namespace}"\ndatabase_url = {url}'
    )
    serve(make_kernel(plugins=NO_MODEL))
    assert client.hear("SessionStart")
