"""Each built-in part is replaced as the docs describe, on a fresh database, and all tools work."""

from datetime import timedelta
from functools import cache
from types import SimpleNamespace as Part

import pytest
from authoring_support import ROOT, offering
from embedder_models import remembered_vectors
from recalling import PORT, WHICH_PORT, Session, logged, note
from searching import NOTES, store
from syncing import waiting_pin

from hipocampo import Kernel, Reply
from hipocampo.plugins.checkpoint import Period
from hipocampo.services.conversations import CONVERSATIONS

# Making a kernel starts neither a database nor a model.
SHIPPED = Kernel(home=ROOT / "no-such-home").registry
KINDS = ("phases", "tasks", "policies", "embedders", "scorers")
BUILT_INS = [(kind, name) for kind in KINDS for name in SHIPPED.offers(kind)]
TEXTS = ["The ferry leaves at nine.", "The ferry leaves at ten.", "Invoices are kept six years."]
VALUES = {
    "content": "The ferry now leaves at noon.",
    "summary": "My wife sails.",
    "categories": ["relationships"],
    "folder": "/srv/private",
    "days": 30,
    "session": "monday",
    "to": "harbour",
}
ALSO_NEEDED = {
    "update_hipocampo": ["content"],
    "preview_erasure_of": ["project"],
    "erase_memories_of": ["project"],
}


class Replacement:
    """A part of any of those kinds, which notes that it was used."""

    model = "another-model"
    used = False

    def run(self, *arguments):
        self.used = True
        return Reply("Done.")

    def periods(self, now, oldest):
        self.used = True
        return [Period("all", oldest, now + timedelta(days=1))]

    def load(self, progress):
        pass

    def embed(self, texts, purpose):
        self.used = True
        return vectors(texts, purpose)

    def confidence(self, search):
        self.used = True
        return 50.0

    def scores(self, search, ranked):
        return {each.key: 50.0 for each in ranked}


def settings_for(kind, name, part):
    if kind == "policies":  # They share a plugin with their task, so an option chooses another.
        mine, settings = offering(kind, "mine", part), {"tasks": {"checkpoint": {"policy": "mine"}}}
    else:
        place = SHIPPED.offers(kind)[name].after
        mine = offering(kind, name, part, after=place)
        settings = {"plugins": {SHIPPED.offered_by[kind, name]: False}}
    if kind == "embedders":
        settings["embedder"] = name
    if name != "tune":  # These are the fewest examples that it takes.
        settings.setdefault("tasks", {})["tune"] = {"examples": 60, "seconds": 600}
    return settings | {"extra_plugins": {"mine": mine}}


def vectors(texts, purpose):
    return remembered_vectors(texts)


def with_one_gate(pipeline, name):
    """All its phases, with only the named one's gate or else the first. Each doubles the tuning."""
    gated = [step.phase for step in pipeline if step.run_below is not None]
    kept = name if name in gated else gated[0]
    return [step.model_dump() if step.phase == kept else step.phase for step in pipeline]


def arguments_for(memories, tool):
    """Its required arguments, naming what is stored for this call."""

    @cache
    def saved(place):
        text = f"{TEXTS[place]} {tool.name}"
        return memories.save("memoria_vectorial", text, project=f"{tool.name}-{place}")

    if tool.name == "hipocampo_recall_feedback":
        quoted = note(memories, PORT)
        Session(memories).ask(WHICH_PORT)
        return {"recall": logged(memories)[0]["id"], "id": quoted.id}
    if tool.name == "decide_sync_question":
        return waiting_pin(memories, "Lifejackets are worn on deck.")
    makers = {
        "id": lambda: saved(0).memory.id,
        "by": lambda: saved(1).memory.id,
        "ids": lambda: [saved(0).memory.id, saved(1).memory.id],
        "operation": lambda: saved(1).operation,
        "project": lambda: saved(0).memory.project,
        "into": lambda: saved(1).memory.project,
    }
    needed = tool.schema.get("required", []) + ALSO_NEEDED.get(tool.name, [])
    return {name: makers[name]() if name in makers else VALUES[name] for name in needed}


@pytest.mark.parametrize(("kind", "name"), BUILT_INS)
def test_every_tool_works_when_a_built_in_is_replaced(
    make_kernel, new_database, caplog, kind, name
):
    part, url = Replacement(), new_database()

    def start(**settings):
        kernel = make_kernel(database_url=url, **settings_for(kind, name, part), **settings)
        if kind != "embedders":  # This spares each case a load of the model.
            local = kernel.embeddings.embedder
            local.load, local.embed = lambda progress: None, vectors
        if name != "rerank":
            reranker = Part(load=lambda progress: None, score=lambda _, texts: [0.0] * len(texts))
            kernel.registry._parts["rerankers", "cross-encoder"] = reranker
        return kernel

    kernel = start()
    memories = kernel.memories()
    memories.save_all(
        [{"target": "memoria_vectorial", "content": t, "happened_at": "2020-01-01"} for t in TEXTS]
    )
    for tool in kernel.registry.all("tools").values():
        if tool.name == "hipocampo_recall_feedback" and not kernel.registry.service(CONVERSATIONS):
            continue  # Without that plugin nothing is recalled, so there is no recall to mark.
        reply = memories.call(tool.name, arguments_for(memories, tool))
        assert reply.ok, f"{tool.name}: {reply.render()}"
    for pipeline in kernel.pipelines:
        gates = dict.fromkeys(kernel.registry.offers("phases"), 101)
        steps = memories.search("when does the fery leave", pipeline=pipeline, gates=gates).steps
        assert [step for step in steps if step.status != "ran"] == []
    if kind == "tasks":
        assert memories.call("hipocampo_maintenance", {"tasks": [name]}).ok
    assert part.used
    if kind not in ("tasks", "policies"):
        # Tuning replays searches, which use the part, and the store was too small for that.
        shipped = kernel.pipelines[kernel.settings.pipeline]
        tuned = start(pipeline="tuned", pipelines={"tuned": with_one_gate(shipped, name)})
        sibling = tuned.memories("tuned")
        store(sibling, *NOTES)
        [report] = sibling.call("hipocampo_tune").data["pipelines"]
        assert "after" in report, "Nothing was fitted."
    assert [record.message for record in caplog.records if record.levelname == "ERROR"] == []
