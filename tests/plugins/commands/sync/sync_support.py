"""A machine is a namespace of its own, with its copy of the folder."""

import json
import uuid

import pytest

from hipocampo.plugins.commands.sync.run import sync
from hipocampo.plugins.commands.sync.scope import Scope

NOTE, FACT = "memoria_vectorial", "memory_items"
ORIGIN = '[remote "origin"]\nurl = git@example.com:acme/shop.git\n'
SCOPES = pytest.mark.parametrize("scope", [{}, {"project": "shop"}], ids=["personal", "team"])


class Machine:
    def __init__(self, kernel, folder):
        self.memories, self.folder = kernel.memories(f"test-{uuid.uuid4().hex}"), folder

    def __getattr__(self, name):
        return getattr(self.memories, name)

    def sync(self, folder=None, auto=None, **scope):
        reply = sync(self.memories, folder or self.folder, Scope.of(**scope), auto)
        return reply.data | {"notices": " ".join(reply.notices)}

    def note(self, content, **fields):
        return self.memories.save(NOTE, content, **fields).memory.id

    def stored(self, status=None):
        return [e for e in self.catalogue.where("true ORDER BY key") if status in (None, e.status)]

    def texts(self, status="live"):
        return sorted(each.content for each in self.stored(status))

    def find(self, content):
        [memory] = [e for e in self.stored() if e.content == content and e.status != "merged"]
        return memory

    def questions(self):
        found = self.call("list_sync_questions").data["questions"]
        return [(each["kind"], *sorted(m["content"] for m in each["memories"])) for each in found]

    def decide(self, content, choice):
        return self.call("decide_sync_question", {"id": self.find(content).id, "choice": choice})


def settle(machines, **scope):
    """Sync in turns until nobody has anything more to say."""
    for _ in range(6):
        reports = [each.sync(**scope) for each in machines]
        if not any(report["sent"] or report["erased"] or report["operation"] for report in reports):
            return
    raise AssertionError("The machines never fall silent.")


def files(folder):
    return sorted(each for each in folder.rglob("*") if each.is_file() and ".git" not in each.parts)


def contents(folder):
    return "".join(each.read_text(errors="replace") for each in files(folder))


def records(folder):
    lines = [json.loads(each) for each in contents(folder).splitlines() if each]
    return [each for each in lines if "versions" in each]


def plant(folder, *lines, project=None):
    """Write a file as somebody else might."""
    header = {"format": "hipocampo-sync", "project": project, "version": 1}
    path = folder / "stranger" / f"{uuid.uuid4().hex}.jsonl"
    path.parent.mkdir(parents=True, exist_ok=True)
    texts = (e if isinstance(e, str) else json.dumps(e) for e in (header, *lines, {"end": True}))
    path.write_text("\n".join(texts) + "\n")
    return path


def forged(content, project="shop", target=NOTE, marks=(), **says):
    edit, at = uuid.uuid4().hex[:16], "2026-03-14T09:30:00Z"
    return {
        "memory": uuid.uuid4().hex,
        "target": target,
        "saved_at": at,
        "mentioned_at": at,
        "edits": [edit],
        "marks": {"project": [1, project], **dict(marks)},
        "versions": {edit: {"at": at, "says": {"content": content, **says}}},
    }
