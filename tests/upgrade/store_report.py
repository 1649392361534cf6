"""What a store holds, as plain data. The release and today's code both run this."""

import json
import subprocess
import sys
import zipfile

from pydantic_core import to_jsonable_python

from hipocampo import InvalidInput
from hipocampo.transports.tokens.store import Tokens

# Each pipeline has one index to go by, so neither can stand in for the other.
PIPELINES = {"words": ["keyword"], "meaning": ["vector"]}


def versions(memories):
    """Every version of every memory, by id."""
    stored = memories.catalogue.where("true ORDER BY key")
    apart = {"distinct_from"}  # The release kept dismissals outside the memories.
    return {
        each.id: [v.model_dump(mode="json", exclude=apart) for v in memories.history(each.id)]
        for each in stored
    }


def fingerprints(memories):
    return {each.id: each.fingerprint().hex() for each in memories.catalogue.where("true")}


def journal(memories):
    return to_jsonable_python(memories.log(limit=1000))


def checkpoints(memories):
    found = {}
    for each in memories.call("list_checkpoints").data["checkpoints"]:
        sources = memories.call("list_checkpoints", {"id": each["id"]}).data["sources"]
        found[each["id"]] = {
            "project": each["project"],
            "scale": each["scale"],
            "quotes": each["quotes"],
            "sources": sorted(str(source["id"]) for source in sources),
        }
    return found


def tokens(kernel):
    return to_jsonable_python(Tokens(kernel).all())


def token_holder(kernel, token):
    return to_jsonable_python(Tokens(kernel).identify(token))


def best_hit(memories, search):
    hits = memories.search(**search).hits
    return hits[0].id if hits else None


def undo(memories, operation):
    """Undo an operation, and tell what became of the memories and the checkpoints."""
    before = versions(memories)
    try:
        memories.undo(operation)
    except InvalidInput:
        return {"refused": True}
    changed = {id: now[-1] for id, now in versions(memories).items() if now != before[id]}
    for memory in changed.values():
        del memory["changed_at"]
    return {"refused": False, "memories": changed, "checkpoints": sorted(checkpoints(memories))}


def migrations(backup):
    with zipfile.ZipFile(backup) as archive:
        return json.loads(archive.read("manifest.json"))["migrations"]


def command(kernel, *arguments, input=""):
    """Run the command line on a kernel's store, and return what it prints."""
    flags = ["--home", kernel.settings.home, "--namespace", kernel.settings.namespace]
    if url := kernel.flags.get("database_url"):
        flags += ["--database-url", url]
    done = subprocess.run(
        [sys.executable, "-m", "hipocampo", *map(str, [*flags, *arguments])],
        input=input,
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout
