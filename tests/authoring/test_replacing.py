import re
import tomllib
from types import SimpleNamespace

import numpy as np
import pytest
from authoring_support import NO_MODEL, ROOT, offering
from embedder_models import REFERENCE, real_vectors
from embedder_servers import EmbeddingService

from hipocampo import ConfigError, hookimpl
from hipocampo.plugins.targets.memoria_vectorial import MemoriaVectorial, save_hipocampo

BUILT_INS = list(tomllib.loads((ROOT / "plugins.toml").read_text())["plugins"])
FERRY = "The ferry leaves at nine."


@pytest.mark.parametrize("name", BUILT_INS)
def test_each_built_in_can_be_switched_off(make_kernel, name):
    """Start-up works, or names the plugin that must go too; what is left saves and finds."""
    off = [name]
    while True:
        try:
            kernel = make_kernel(plugins=dict.fromkeys(off, False))
            break
        except ConfigError as error:
            needy, needed = re.match(r"Plugin '(\w+)' needs '(\w+)'", str(error)).groups()
            assert needed in off
            off.append(needy)
    for kind in ("tools", "commands", "tasks", "checks", "jobs"):
        kernel.registry.all(kind)
    kernel.embeddings.embed = lambda texts, purpose: real_vectors(texts)  # spares a model's load
    memories = kernel.memories()
    saved = memories.save(next(iter(kernel.registry.offers("targets"))), FERRY).memory
    result = memories.search("When does the ferry leave?")
    assert [hit.id for hit in result.hits] == [saved.id]
    assert not [step for step in result.steps if step.status == "failed"]


def test_a_phase_is_replaced_in_every_pipeline(make_kernel):
    phase = SimpleNamespace(run=lambda search: search.add(2, 7.0))
    memories = make_kernel(
        plugins=NO_MODEL, extra_plugins={"mine": offering("phases", "vector", phase)}
    ).memories()
    for text in (FERRY, "Unrelated."):
        memories.save("memoria_vectorial", text)
    for pipeline in ("ssc", "classic"):
        assert memories.search("ferry", pipeline=pipeline).hits[0].evidence["vector"] == 7


def test_a_target_is_replaced_behind_its_tool(make_kernel):
    class InProcess(MemoriaVectorial):
        def write(self, sql, memories):
            rows.update({each.key: each.texts for each in memories})

        def read(self, sql, keys):
            return rows

    rows, mine = {}, offering("targets", "memoria_vectorial", InProcess())
    mine.hipocampo_tools = hookimpl(lambda: [save_hipocampo])
    off = NO_MODEL | {"memoria_vectorial": False}
    memories = make_kernel(plugins=off, extra_plugins={"mine": mine}).memories()
    memories.call("save_hipocampo", {"content": FERRY})
    assert rows == {1: {"content": FERRY}}
    assert memories.search("ferry").hits[0].content == FERRY


def test_an_embedder_is_replaced(make_kernel):
    def backwards(texts, purpose):
        return np.ascontiguousarray(real_vectors(texts)[:, ::-1])

    embedder = SimpleNamespace(model="backwards", load=lambda progress: None, embed=backwards)
    memories = make_kernel(
        plugins={"local": False}, extra_plugins={"mine": offering("embedders", "local", embedder)}
    ).memories()
    for text in (FERRY, "Invoices are kept for six years."):
        memories.save("memoria_vectorial", text)
    assert memories.search("¿A qué hora sale el barco?").hits[0].content == FERRY
    assert memories.kernel.embeddings.model == "backwards"


def test_a_phase_that_raises_is_reported_while_the_others_answer(make_kernel):
    flaky = offering("phases", "flaky", SimpleNamespace(run=lambda search: 1 / 0), after="router")
    memories = make_kernel(plugins=NO_MODEL, extra_plugins={"theirs": flaky}).memories()
    memories.save("memoria_vectorial", FERRY)

    reply = memories.call("search_hipocampo", {"query": "ferry"})
    assert reply.ok and FERRY in reply.text and "flaky" not in reply.data["phases"]
    assert "The flaky phase failed: ZeroDivisionError" in reply.render()

    health = memories.call("hipocampo_health")
    assert not health.ok and "ZeroDivisionError" in health.text
    assert "plugins disable theirs" in health.text


def test_the_lexical_example_needs_no_model(make_kernel, tmp_path):
    kernel = make_kernel(config=ROOT / "examples/lexical.toml", cache=tmp_path / "cache")
    memories = kernel.memories()
    for tool, argument in [("save_hipocampo", "content"), ("profile_hipocampo", "summary")]:
        assert memories.call(tool, {argument: f"{FERRY} Says {argument}."}).notices == []
    for query in ("ferries leaving", "feery"):
        result = memories.search(query)
        assert (len(result.hits), result.notices) == (2, [])
    assert memories.call("hipocampo_health").ok
    assert not (tmp_path / "cache").exists()


def test_the_nim_example_embeds_remotely_and_reranks(make_kernel):
    real_vectors(["loaded before any deadline runs"])
    with EmbeddingService("nim", {"nvidia/nv-embedqa-e5-v5": real_vectors}, "key") as service:
        patient = {"query_timeout": 60, "passage_timeout": 60}
        memories = make_kernel(
            config=ROOT / "examples/nim-rerank.toml",
            embedders={"nim": {"base_url": service.url, "api_key": "key", **patient}},
            rerankers={"cross-encoder": {"model": str(REFERENCE / "tiny-reranker")}},
        ).memories()
        for text in (FERRY, "Invoices are kept for six years."):
            memories.save("memoria_vectorial", text)
        result = memories.search("boat timetable")
    assert (result.pipeline, result.notices) == ("careful", [])
    assert result.hits[0].evidence.keys() >= {"vector", "rerank"}
    assert ["boat timetable"] in [each["input"] for each in service.requests]
