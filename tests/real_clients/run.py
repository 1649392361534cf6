"""Runs the real Claude Code, Codex and Gemini CLI with Hipocampo's hooks and a stand-in model.

It is no part of CI. It needs Linux, the three clients, and the downloads of `hipocampo init`:

    npm install --prefix CLIENTS @anthropic-ai/claude-code @openai/codex @google/gemini-cli
    PATH=CLIENTS/node_modules/.bin:$PATH unshare --net python tests/real_clients/run.py NEW_FOLDER

The clients get a home in that folder, made-up keys and no other variables. The script refuses to
run where there is any network but loopback.
"""

import json
import os
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import click
import platformdirs
from stand_in import StandIn

from hipocampo import Kernel
from hipocampo.services.conversations import CONVERSATIONS

COMMANDS = {
    "claude-code": ["claude", "--allowedTools", "Bash", "-p"],
    # A person would trust the hooks once, in /hooks. This flag is Codex's way for a script.
    "codex": ["codex", "exec", "--dangerously-bypass-hook-trust", "-s", "danger-full-access"],
    "gemini-cli": ["gemini", "--model", "gemini-2.5-flash", "--yolo", "-p"],
}
RULE = "Never deploy the shop on a Friday."
ERROR = "ld: cannot find -lquartzdb: No such file or directory"
FIX = "Install libquartzdb-dev and export LIBRARY_PATH=/opt/quartz/lib before linking."
NOTE = "The staging database of the shop listens on port 6543, behind pgbouncer."
QUESTION = "Which port does the staging database of the shop listen on?"
FAILING = f"echo '{ERROR}' >&2; exit 1"
WARM_UP = 12  # seconds


class World:
    def __init__(self, folder):
        self.model, self.failures = StandIn(), 0
        self.home, self.project = folder / "home", folder / "shop"
        programs = [shutil.which(each) for each in ("node", "claude", "codex", "gemini", "git")]
        if not all(programs):
            raise click.ClickException("node, claude, codex, gemini and git must be on the PATH.")
        self.env = {
            "HOME": str(self.home),
            "PATH": os.pathsep.join([*(str(Path(each).parent) for each in programs), os.defpath]),
            "HIPOCAMPO_HOME": str(folder / "memories"),
            "HIPOCAMPO_CACHE": str(platformdirs.user_cache_path("hipocampo")),
            "ANTHROPIC_BASE_URL": self.model.url,
            "GOOGLE_GEMINI_BASE_URL": self.model.url,
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        } | dict.fromkeys(("ANTHROPIC_API_KEY", "OPENAI_API_KEY", "GEMINI_API_KEY"), "made-up")
        self.project.mkdir(parents=True)
        self.run("git", "init")
        self.write(
            ".codex/config.toml",
            'model = "stand-in"\nmodel_provider = "own"\n\n[model_providers.own]\nname = "own"\n'
            f'base_url = "{self.model.url}/v1"\nenv_key = "OPENAI_API_KEY"\n',
        )
        self.write(
            ".gemini/settings.json",
            '{\n  // A made-up key.\n  "security": {"auth": {"selectedType": "gemini-api-key"}},'
            '\n  "privacy": {"usageStatisticsEnabled": false}\n}\n',
        )
        self.write(".gemini/trustedFolders.json", json.dumps({str(self.project): "TRUST_FOLDER"}))
        self.memories = Kernel(home=folder / "memories").memories()

    def write(self, name, text):
        (self.home / name).parent.mkdir(parents=True, exist_ok=True)
        (self.home / name).write_text(text)

    def run(self, *words):
        options = {
            "env": self.env,
            "cwd": self.project,
            "stdin": subprocess.DEVNULL,
            "timeout": 180,
        }
        done = subprocess.run(words, capture_output=True, text=True, **options)
        if done.returncode:
            raise click.ClickException(f"{words[0]} failed:\n{done.stdout}{done.stderr}")
        return done.stdout

    def hipocampo(self, *words):
        return self.run(sys.executable, "-m", "hipocampo", *words)

    def say(self, client, prompt, answer, command=None, seconds=0):
        """Run a session of one turn, and return the requests that reached the model."""
        self.model.script(answer, command, seconds)
        self.run(*COMMANDS[client], prompt)
        return self.model.requests

    def answers_to(self, prompt):
        """The answer of each stored exchange that has this prompt."""
        store = self.memories.kernel.registry.service(CONVERSATIONS)
        stored = store.latest(self.memories, self.project.name, 100)
        return [each.attachments.get("answer", "") for each in stored if each.content == prompt]

    def check(self, client, claim, holds):
        self.failures += not holds
        click.echo(f"{'ok    ' if holds else 'FAILED'} {client}: {claim}")

    @contextmanager
    def warm_server(self):
        """A server that has had time to start, as it has when a person types the first prompt."""
        words = [sys.executable, "-m", "hipocampo", "serve"]
        with subprocess.Popen(words, env=self.env, stdin=subprocess.PIPE) as server:
            time.sleep(WARM_UP)
            yield
            server.stdin.close()


def with_a_warm_server(world):
    world.say("codex", f"The build fails with: {ERROR}", FIX)
    time.sleep(3)
    (request,) = world.say("claude-code", f"What is this? {ERROR}", "I will look.")
    # The briefing names recent work too, so only a second block shows that it was recalled.
    world.check("claude-code", "the fix found in Codex is recalled", recalled(request, FIX))
    for client in COMMANDS:
        prompt, answer = f"{QUESTION} I ask from {client}.", f"See the notes, says {client}."
        (request,) = world.say(client, prompt, answer)
        world.check(client, "the briefing reaches the model once", request.count(RULE) == 1)
        world.check(client, "a recall reaches the model", recalled(request, NOTE))
        task = f"Please run step {len(client)}."
        before, after = world.say(client, task, "That is done.", FAILING)
        gained = recalled(after, FIX) and not recalled(before, FIX)
        world.check(client, "a failed command recalls its fix", gained)
        _, after = world.say(client, "Show me the old log.", "Here it is.", f"echo '{ERROR}'")
        world.check(client, "a command that succeeds recalls nothing", not recalled(after, FIX))
        world.check(client, "prompt and answer are stored", world.answers_to(prompt) == [answer])


def recalled(request, text):
    """Whether the text stands in an injection other than the briefing."""
    blocks = request.replace("&lt;", "<").split("<hipocampo-memory")[1:]
    blocks = [block.partition("</hipocampo-memory")[0] for block in blocks]
    return any(text in block and RULE not in block for block in blocks)


def with_only_its_own_server(world):
    """The model takes a while, as a real one does, so the client's own server gets ready."""
    for client in COMMANDS:
        prompt, answer = f"Take your time, {client}.", f"That took {client} a while."
        _, after = world.say(client, prompt, answer, FAILING, WARM_UP)
        world.check(client, "its own server recalls a fix", recalled(after, FIX))
        world.check(client, "its own server stores the turn", world.answers_to(prompt) == [answer])
    words = [*COMMANDS["claude-code"], "--verbose"]
    words += ["--input-format", "stream-json", "--output-format", "stream-json"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(words, env=world.env, cwd=world.project, **pipes) as claude:

        def send(prompt):
            world.model.script("Noted.")
            message = {"type": "user", "message": {"role": "user", "content": prompt}}
            print(json.dumps(message), file=claude.stdin, flush=True)
            next(line for line in claude.stdout if json.loads(line)["type"] == "result")
            return "".join(world.model.requests[-1:])

        time.sleep(WARM_UP)
        first, second = send(QUESTION), send(QUESTION)
        send("/compact")
        third = send(QUESTION)
        claude.stdin.close()
    world.check("claude-code", "a late server briefs the first prompt", first.count(RULE) == 1)
    same = [second.count(text) == first.count(text) for text in (RULE, NOTE)]
    world.check("claude-code", "the second prompt gets nothing again", all(same))
    again = third.count(RULE) == 1 and recalled(third, NOTE) and "is being continued" in third
    world.check("claude-code", "a compacted session is briefed and reminded again", again)


def from_a_cold_start(world):
    """A session of one turn may be over before the client's own server is ready."""
    said = {client: f"{QUESTION} This is a cold start of {client}." for client in COMMANDS}
    for client, prompt in said.items():
        (request,) = world.say(client, prompt, f"Cold answer of {client}.")
        seen = {"briefed": RULE in request, "recalled": recalled(request, NOTE)}
        click.echo(f"cold   {client}: {seen | {'stored at once': bool(world.answers_to(prompt))}}")
    return said


@click.command(help=__doc__)
@click.argument("folder", type=click.Path(resolve_path=True, path_type=Path))
def main(folder):
    if [name for _, name in socket.if_nameindex()] != ["lo"] or folder.exists():
        raise click.ClickException("Run this under `unshare --net`, with a folder that is new.")
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    world = World(folder)
    with world.memories.kernel:
        for client, (program, *_) in COMMANDS.items():
            click.echo(f"{client}: {world.run(program, '--version').strip()}")
            world.hipocampo("connect", client, "--auto")
        world.memories.call("save_hipocampo", {"content": RULE, "pinned": True})
        world.memories.call("save_hipocampo", {"content": NOTE, "project": world.project.name})
        with world.warm_server():
            with_a_warm_server(world)
        with_only_its_own_server(world)
        cold = from_a_cold_start(world)
        with world.warm_server():
            for client, prompt in cold.items():
                answers = [f"Cold answer of {client}."]
                world.check(client, "a cold session is stored", world.answers_to(prompt) == answers)
        count = world.memories.catalogue.counters().live_memories
        for history in (".claude/projects", ".codex/sessions", ".gemini/tmp"):
            world.hipocampo("import", world.home / history)
        same = world.memories.catalogue.counters().live_memories == count
        world.check("all", "importing the transcripts adds nothing", same)
        click.echo("\n".join(x for x in world.hipocampo("health").splitlines() if "hooks of" in x))
    sys.exit(bool(world.failures))


if __name__ == "__main__":
    main()
