"""Gives a namespace a question that a sync has left open."""

import tempfile
import uuid
from pathlib import Path

from hipocampo.plugins.commands.sync import folders
from hipocampo.plugins.commands.sync.run import sync
from hipocampo.plugins.commands.sync.scope import Scope


def waiting_pin(memories, text):
    """A teammate pins a note. Returns the arguments that accept the pin."""
    teammate = memories.kernel.memories(f"teammate-{uuid.uuid4().hex}")
    teammate.save("memoria_vectorial", text, project="crew", pinned=True)
    with tempfile.TemporaryDirectory() as folder:
        for each in (teammate, memories):
            sync(each, Path(folder), Scope.of("crew"))
            folders.forget(each, Path(folder), None)
    *_, question = memories.call("list_sync_questions").data["questions"]
    return {"id": question["memories"][0]["id"], "choice": "pin"}
