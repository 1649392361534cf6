"""Claude Code's hook, and the skill."""

import ast
import io
import json
import re
import subprocess
import sys
from pathlib import Path

import yaml

from hipocampo import Kernel
from hipocampo.plugins.commands.connect import skill
from hipocampo.plugins.commands.connect.skill import SKILL
from hipocampo.services import conversations, later

SETTINGS, INSTALLED = ".claude/settings.json", ".claude/skills/hipocampo/SKILL.md"
THEIRS = """{
  "hooks": {
    "SessionStart": [
      {"hooks": [{"type": "command", "command": "date"}]}
    ]
  }
}
"""


def test_without_a_terminal_the_extras_are_only_mentioned(connect, home):
    told = connect("claude-code").out
    assert "--skill" in told and "--hook" in told
    assert not (home / ".claude").exists()
    connect("cursor", "--hook", status=2)


def test_a_terminal_is_asked(connect, home, monkeypatch):
    monkeypatch.setattr(sys, "stdin", type("Keyboard", (io.StringIO,), {})("y\nn\n"))
    for stream in (sys.stdin, sys.stdout):
        monkeypatch.setattr(stream, "isatty", lambda: True)
    connect("claude-code")
    assert (home / INSTALLED).read_bytes() == SKILL.read_bytes()
    assert not (home / SETTINGS).exists()


def test_the_extras_follow_the_entry_and_leave_with_it(connect, put, home):
    path = put(SETTINGS, THEIRS)
    connect("claude-code", "--skill", "--hook")
    path.write_text(path.read_text().replace(" || true", " --budget 900 || true"))
    connect("claude-code", "--namespace", "work")
    _, ours = json.loads(path.read_text())["hooks"]["SessionStart"]
    assert re.match("HIPOCAMPO_NAMESPACE=work .* --budget 900", ours["hooks"][0]["command"])

    connect("claude-code", "--remove")
    assert path.read_text() == THEIRS
    assert not (home / INSTALLED).parent.exists()


def test_a_skill_is_renewed_unless_it_was_edited(connect, put, home, monkeypatch):
    with monkeypatch.context() as earlier:
        earlier.setattr(skill, "SKILL", put("earlier/SKILL.md", "An earlier release's."))
        connect("claude-code", "--skill")
    connect("claude-code")
    assert (home / INSTALLED).read_bytes() == SKILL.read_bytes()

    path = put(INSTALLED, "My own advice.")
    for flag in ("--skill", "--remove"):
        assert json.loads(connect("claude-code", flag, "--json").out)["skill"] == "kept"
    assert path.read_text() == "My own advice."


def test_broken_settings_stop_only_the_hook(connect, put, home):
    path = put(SETTINGS, "{broken")
    assert "SessionStart" in connect("claude-code", "--hook", "--skill", status=1).out
    assert path.read_text() == "{broken"
    assert (home / INSTALLED).exists() and (home / ".claude.json").exists()


def test_the_hook_cannot_fail_a_session(connect, home, monkeypatch):
    monkeypatch.setattr(sys, "executable", "/gone/python")
    connect("claude-code", "--hook")
    (group,) = json.loads((home / SETTINGS).read_text())["hooks"]["SessionStart"]
    done = subprocess.run(group["hooks"][0]["command"], shell=True, capture_output=True)
    assert (done.returncode, done.stdout) == (0, b"") and b"/gone/python" in done.stderr


def test_a_project_whose_own_entry_wins_is_named(connect, put):
    projects = {"/srv/shop": {"mcpServers": {"hipocampo": {}}}, "/srv/blog": {}}
    put(".claude.json", json.dumps({"projects": projects}))
    told = connect("claude-code").out
    assert "/srv/shop" in told and "/srv/blog" not in told


def test_the_skill_names_only_real_tools_and_arguments(home):
    _, front, body = SKILL.read_text().split("---\n", 2)
    assert yaml.safe_load(front).keys() == {"name", "description"}
    assert (Path(__file__).parents[4] / "SKILL.md").read_text() == SKILL.read_text()
    with Kernel() as kernel:
        tools = {
            name: tool for name, tool in kernel.registry.all("tools").items() if tool.for_agents
        }
    arguments = {name for tool in tools.values() for name in tool.arguments.model_fields}
    marks = {later.MARKER, conversations.TYPE, f"<{conversations.INJECTION_TAG}>"}  # of replies
    quoted = [span for span in re.findall("`([^`\n]+)`", body) if span not in marks]
    spans = [ast.parse(span, mode="eval").body for span in quoted]
    assert len(spans) > 10
    for span in spans:
        if isinstance(span, ast.Name):
            assert span.id in arguments | tools.keys()
            continue
        model = tools[span.func.id].arguments
        given = {each.arg: yaml.safe_load(ast.unparse(each.value)) for each in span.keywords}
        assert given.keys() <= model.model_fields.keys()
        model.model_validate(given)
