"""Plays a client: it runs the real hook command, and writes a transcript like Claude Code's."""

import json
import subprocess
import time
import uuid
from datetime import UTC, datetime

from hipocampo.services.clients import HOOK_PROGRAM, HookedEntry
from hipocampo.services.conversations import TARGET


def variables_of(kernel):
    settings = kernel.settings
    return {
        "HIPOCAMPO_HOME": str(settings.home),
        "HIPOCAMPO_NAMESPACE": settings.namespace,
        "HIPOCAMPO_DATABASE_URL": settings.database_url.get_secret_value(),
    }


def command_for(kernel, client, variables=None, forwarded=None):
    entry = HookedEntry(client, variables or variables_of(kernel), forwarded)
    return kernel.registry.service(HOOK_PROGRAM).command(entry)


def stored(memories):
    """Each exchange's prompt and answer, oldest first."""
    return [(each.content, each.attachments.get("answer", "")) for each in exchanges(memories)]


def exchanges(memories):
    ids = memories.sql.column(
        "SELECT id FROM hipocampo.memories WHERE namespace = %(namespace)s "
        "AND target = %(target)s AND status = 'live' ORDER BY key",
        target=TARGET,
    )
    return [memories.get(each) for each in ids]


def pointers(kernel):
    return list((kernel.settings.home / "hooks/pointers").glob("*"))


def until(condition):
    for _ in range(3000):
        if condition():
            return
        time.sleep(0.02)
    raise AssertionError("It never happened.")


class Session:
    def __init__(self, kernel, client, folder, transcript):
        self.command, self.env = command_for(kernel, client), {}
        self.id, self.folder, self.transcript, self.turn = transcript.stem, folder, transcript, ""
        folder.mkdir(exist_ok=True)

    def fire(self, event, **fields):
        """Run the hook, and return its output."""
        payload = {
            "hook_event_name": event,
            "session_id": self.id,
            "cwd": str(self.folder),
            "transcript_path": str(self.transcript),
        }
        done = subprocess.run(
            self.command,
            shell=True,
            env=self.env,
            cwd=self.folder,
            input=json.dumps(payload | fields),
            capture_output=True,
            text=True,
            timeout=30,
        )
        assert (done.returncode, done.stderr) == (0, "")
        return json.loads(done.stdout or "{}")

    def hear(self, event, **fields):
        """Run the hook, and return what it adds to the context."""
        if not (output := self.fire(event, **fields)):
            return ""
        assert output.keys() == {"hookSpecificOutput"}
        assert output["hookSpecificOutput"]["hookEventName"] == event
        return output["hookSpecificOutput"]["additionalContext"]

    def prompt(self, text):
        self.turn = str(uuid.uuid4())
        heard = self.hear("UserPromptSubmit", prompt=text, prompt_id=self.turn)
        self.record("user", text)
        return heard

    def answer(self, text):
        self.record("assistant", [{"type": "text", "text": text}])
        assert not self.fire("Stop", last_assistant_message=text, prompt_id=self.turn)

    def say(self, prompt, answer):
        self.prompt(prompt)
        self.answer(answer)

    def record(self, role, content):
        line = {
            "type": role,
            "uuid": str(uuid.uuid4()),
            "promptId": self.turn,
            "sessionId": self.id,
            "cwd": str(self.folder),
            "timestamp": datetime.now(UTC).isoformat(),
            "message": {"role": role, "content": content},
        }
        with self.transcript.open("a") as file:
            print(json.dumps(line), file=file)
