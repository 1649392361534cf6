"""`connect --auto` writes everything once, and `--remove` takes it all back."""

import io
import json
import shlex
import subprocess
import sys

import pytest
from lexical import NO_MODEL

from hipocampo import Kernel, Offer, hookimpl
from hipocampo.plugins.automatic.capture import hook
from hipocampo.plugins.commands.connect import first_day
from hipocampo.plugins.commands.connect.extras import Wishes
from hipocampo.plugins.commands.connect.run import Connection
from hipocampo.services.clients import Client, Hooks, Trigger

RUN_AS_SERVER = first_day.run_as_server
CLAUDE, GEMINI = ".claude/settings.json", ".gemini/settings.json"
FILES = {
    "claude-code": CLAUDE,
    "codex": ".codex/hooks.json",
    "gemini-cli": GEMINI,
    "cursor": ".cursor/hooks.json",
}
THEIRS = """{
    "version": 1,
    "hooks": {
        "SessionStart": [
            {"hooks": [{"type": "command", "command": "date"}]}
        ],
        "Other": [ {"command": "true"} ],
        "SessionEnd": [
            {"hooks": [{"type": "command", "command": "sync"}]}
        ]
    },
    "mcpServers": {
        "other": {"command": "npx"}
    }
}
"""
COMMENTED = """// My settings
{
  "theme": "http://dark", /* for now */
  "mcpServers": {
    "other": {"command": "npx"} // a friend's
  },
  "model": "large" // the best
}
"""


@pytest.fixture(autouse=True)
def ran(monkeypatch):
    """The commands that would have run. The last test runs them."""
    commands = []

    def run(env, *arguments):
        commands.append(arguments)
        return subprocess.CompletedProcess(arguments, 0, "")

    monkeypatch.setattr(first_day, "run_as_server", run)
    return commands


@pytest.fixture
def typing(monkeypatch):
    def type_in(text):
        monkeypatch.setattr(sys, "stdin", type("Keyboard", (io.StringIO,), {})(text))
        for stream in (sys.stdin, sys.stdout):
            monkeypatch.setattr(stream, "isatty", lambda: True)

    return type_in


@pytest.fixture
def history(put):
    line = {"type": "user", "uuid": "u", "sessionId": "s", "cwd": "/shop"}
    line["message"] = {"role": "user", "content": "Why is the build red?"}
    return put(".claude/projects/-shop/s.jsonl", json.dumps(line) + "\n").parents[1]


def outcomes(connect, *arguments):
    return json.loads(connect(*arguments, "--json").out)


@pytest.mark.parametrize("client", FILES)
def test_print_add_repeat_and_remove(connect, put, home, client):
    printed = json.loads(outcomes(connect, client, "--auto", "--print")["auto_snippet"])
    assert not list(home.iterdir())

    path = put(FILES[client], THEIRS)
    told = connect(client, "--auto").out
    assert "your prompts and the agent's final answers" in told
    assert ("/hooks in Codex" in told) == (client == "codex")
    written = json.loads(path.read_text())["hooks"]
    assert all(written[event][-1:] == items for event, items in printed["hooks"].items())
    assert (path.parent / "skills/hipocampo/SKILL.md").exists()

    again = outcomes(connect, client, "--auto")
    assert [again[part] for part in ("server", "skill", "auto")] == ["unchanged"] * 3
    assert outcomes(connect, client, "--namespace", "work")["auto"] == "updated"
    assert path.read_text().count("namespace=work") == len(printed["hooks"])

    connect(client, "--remove")
    assert path.read_text() == THEIRS and not (path.parent / "skills/hipocampo").exists()


def test_comments_stay_beside_their_values(connect, put):
    path = put(GEMINI, COMMENTED)
    connect("gemini-cli", "--auto")
    for line in ('{"command": "npx"}, // a friend\'s\n', '"large", // the best\n'):
        assert line in path.read_text()
    connect("gemini-cli", "--remove")
    assert path.read_text() == COMMENTED


def test_a_hook_that_the_user_added_after_ours_keeps_its_layout(connect, put, home):
    connect("claude-code", "--auto")
    path, theirs = home / CLAUDE, '{"hooks": [{"type": "command", "command": "date"}]}'
    path.write_text(path.read_text().replace("}\n    ],", f"}},\n      {theirs}\n    ],", 1))
    connect("claude-code", "--remove")
    assert theirs in path.read_text() and "hipocampo" not in path.read_text()


def test_a_session_is_never_briefed_by_both_kinds_of_hook(connect, home):
    for flag in ("--hook", "--auto", "--hook"):
        connect("claude-code", flag)
        assert len(json.loads((home / CLAUDE).read_text())["hooks"]["SessionStart"]) == 1
    assert outcomes(connect, "claude-code", "--no-auto", "--hook")["auto"] == "removed"
    assert list(json.loads((home / CLAUDE).read_text())["hooks"]) == ["SessionStart"]


@pytest.mark.parametrize(("typed", "on"), [("y\n\n", False), ("y\n", False), ("y\ny\n", True)])
def test_capture_needs_a_yes(connect, home, typing, typed, on):
    typing(typed)
    connect("codex")
    assert (home / FILES["codex"]).exists() == on


def test_history_is_offered(connect, history, ran, typing):
    told = connect("codex", "--auto", "--namespace", "work").out
    assert f"hipocampo import {history} --namespace work" in told and ran == [("init",)]
    typing("y\n")
    connect("codex", "--auto")
    assert ran[-1] == ("import", str(history))


def test_a_client_without_hooks_gets_the_rest(connect, home):
    assert "nothing is captured" in connect("opencode", "--auto").out
    assert (home / ".config/opencode/skills/hipocampo/SKILL.md").exists()
    assert outcomes(connect, "claude-desktop", "--auto")["auto"] == "unsupported"


def test_hooks_outlive_an_environment_in_a_cache(connect, put, home, monkeypatch):
    monkeypatch.setattr(sys, "prefix", str(put("cache/CACHEDIR.TAG", "").parent / "archive/x"))
    monkeypatch.setenv("UV", str(uv := put("bin/uv", "")))
    uv.chmod(0o755)
    connect("cursor", "--auto", "--home", home / "data")
    command = json.loads((home / FILES["cursor"]).read_text())["hooks"]["sessionEnd"][0]["command"]
    assert hook.__file__ not in command
    subprocess.run(command, shell=True, input=b'{"conversation_id": "c"}', check=True)
    assert len(list((home / "data/hooks/pointers").iterdir())) == 1


def test_another_package_can_add_a_client(home):
    class TheirHooks(Hooks):
        triggers = (Trigger("Ask"),)

        def file(self):
            return home / "their-hooks.json"

    client = Client("Theirs", lambda: home / "theirs.json", hooks=TheirHooks())
    offers = hookimpl(lambda: [Offer("theirs", lambda kernel, options: client)])

    class Plugin:
        hipocampo_clients = staticmethod(offers)

    with Kernel(extra_plugins={"theirs": Plugin}) as kernel:
        assert Connection(kernel, "theirs", None).add(False, Wishes(None, None, True), None).ok
    assert "client=theirs" in (home / "their-hooks.json").read_text()


def test_health_names_hooks_that_cannot_work(connect, put, home, make_kernel):
    kernel = make_kernel(plugins=NO_MODEL)
    settings, check = kernel.settings, kernel.registry.get("checks", "hooks")
    assert list(check.run(kernel.memories())) == []
    url = settings.database_url.get_secret_value()
    flags = ["--home", settings.home, "--namespace", settings.namespace, "--database-url", url]
    connect("claude-code", "--auto", *flags)
    (finding,) = check.run(kernel.memories())
    assert (finding.status, finding.detail) == ("ok", "last captured never, last recalled never")
    assert list(check.run(kernel.memories(operator=False))) == []

    text, older = (home / CLAUDE).read_text(), put("hook.py", 'VERSION = "0.0.1"\n')
    for old, new, fault in [
        (sys.executable, "/gone/python", "/gone/python, which is gone"),
        (hook.__file__, "/gone/hook.py", "/gone/hook.py, which is gone"),
        (hook.__file__, str(older), "version 0.0.1"),
    ]:
        put(CLAUDE, text.replace(shlex.quote(old), new))
        (finding,) = check.run(kernel.memories())
        assert finding.status == "warning" and fault in finding.detail
        assert "hipocampo connect claude-code --auto" in finding.remedy


def test_one_command_readies_the_store_and_imports(
    database_url, connect, put, history, typing, make_kernel, monkeypatch
):
    monkeypatch.setattr(first_day, "run_as_server", RUN_AS_SERVER)
    config = put("lexical.toml", "[plugins]\n" + "".join(f"{n} = false\n" for n in NO_MODEL))
    memories = make_kernel(plugins=NO_MODEL).memories()
    typing("y\n")
    flags = ["--config", config, "--database-url", database_url, "--namespace", memories.namespace]
    assert "are ready" in connect("claude-code", "--auto", *flags).out
    assert [hit.content for hit in memories.search("build red").hits] == ["Why is the build red?"]
