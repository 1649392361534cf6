"""Whatever the embedder does, no save is lost and vectors of different models never meet."""

import subprocess
import sys
import threading
import time

import numpy as np
import pytest
from embedder_models import remembered_vectors
from embedder_servers import EmbeddingService, altered, each_vector, refusal

from hipocampo.core import embedding
from hipocampo.plugins.search.vector import backlog

KEY = "key-for-the-loopback-service"
NURSE = "Mi esposa Lucía es enfermera"
JOB = "what does my wife do for a living"
OTHERS = ["The staging database listens on port 5433", "Der Drucker frisst ständig Papier"]

FAULTS = {
    "outage": lambda reply: None,
    "throttled": refusal(429, headers={"Retry-After": "0"}),
    "key revoked": refusal(401),
    "every request refused": refusal(400),
    "wrong width": each_vector(lambda vector: vector[:100]),
    "only zeros": each_vector(lambda vector: [0] * len(vector)),
    "short": altered(lambda data: data[1:]),
    "malformed": lambda reply: (200, b"<html>", {}),
}


@pytest.fixture
def service(monkeypatch):
    monkeypatch.setattr(embedding, "REST_AFTER_FAILURE", 0)
    monkeypatch.setattr(backlog, "_RETRY_SECONDS", 0.05)
    remembered_vectors(["loaded before any deadline runs"])
    # Each ranks as the real model does; mixed, they would put the best match last.
    models = {"first": remembered_vectors, "second": lambda texts: -remembered_vectors(texts)}
    with EmbeddingService("nim", models, KEY) as service:
        yield service


@pytest.fixture
def connect(service, make_kernel, new_database):
    """Opens the test's own store with one of the service's models."""
    database_url = new_database()
    kernels = []

    def memories(model="first", **options):
        nim = {"base_url": service.url, "model": model, "api_key": KEY, **options}
        settings = {"embedder": "nim", "embedders": {"nim": nim}, "pipeline": "meaning"}
        settings |= {"database_url": database_url, "pipelines": {"meaning": ["vector"]}}
        kernels.append(make_kernel(**settings))
        return kernels[-1].memories()

    yield memories
    for kernel in kernels:
        kernel.close()


def save(memories, *texts):
    return [memories.save("memoria_vectorial", text) for text in texts][-1]


def fill(memories, count):
    notes = [f"Invoice {number} was paid" for number in range(count)]
    memories.save_all([{"target": "memoria_vectorial", "content": note} for note in notes])


def best(memories):
    return [hit.content for hit in memories.search(JOB).hits[:1]]


def vector_counts(memories):
    return memories.sql.column(
        "SELECT count(embedding) FROM hipocampo.vectors GROUP BY model ORDER BY 1 DESC"
    )


def eventually(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


@pytest.mark.parametrize("fault", FAULTS)
def test_a_save_survives_and_gets_its_vector_by_itself(service, connect, fault):
    memories = connect()
    save(memories, *OTHERS)
    service.fault = FAULTS[fault]
    receipt = save(memories, NURSE)
    assert memories.get(receipt.memory.id).content == NURSE
    assert any("vector later" in notice for notice in receipt.notices)
    assert vector_counts(memories) == [2]
    result = memories.search(JOB)
    assert [step.status for step in result.steps] == ["unavailable"]
    assert result.notices and KEY not in str([*receipt.notices, *result.notices])

    service.fault = None
    memories.kernel.start_background()
    eventually(lambda: vector_counts(memories) == [3])
    assert best(memories) == [NURSE]


def test_a_bad_reply_that_arrives_after_the_cache_was_cleared_is_not_kept(service, connect):
    embeddings = connect().kernel.embeddings

    def late(reply):
        embeddings.retry_now()
        return FAULTS["wrong width"](reply)

    service.fault = late
    assert embeddings.embed([JOB], "query").shape == (1, 100)
    service.fault = None
    assert embeddings.embed([JOB], "query").shape[1] > 100


def test_a_wrong_width_in_the_very_first_reply_is_not_for_ever(service, connect):
    service.fault = FAULTS["wrong width"]
    save(connect(), NURSE)
    service.fault = None
    memories = connect()
    save(memories, *OTHERS)
    memories.reindex(rebuild=True)
    assert best(memories) == [NURSE]


def test_one_rejected_text_does_not_block_the_others(service, connect):
    service.LONGEST_TEXT = 100
    memories = connect(truncate="NONE")
    texts = [OTHERS[0], "far too long " * 20, NURSE, OTHERS[1]]
    saved = memories.save_all([{"target": "memoria_vectorial", "content": t} for t in texts])
    assert len(saved) == 4
    assert vector_counts(memories) == [3]
    assert best(memories) == [NURSE]


@pytest.mark.parametrize("value", [0, np.nan])
def test_a_text_that_never_gets_a_sound_vector_does_not_block_the_others(service, connect, value):
    def model(texts):
        return np.where([[text == "???"] for text in texts], value, remembered_vectors(texts))

    service.models["first"] = model
    memories = connect()
    texts = [OTHERS[0], "???", NURSE, OTHERS[1]]
    memories.save_all([{"target": "memoria_vectorial", "content": text} for text in texts])
    assert vector_counts(memories) == [3]
    result = memories.search(JOB)
    assert (result.hits[0].content, result.notices) == (NURSE, [])


def test_after_a_change_of_model_search_answers_and_says_what_is_missing(service, connect):
    old = connect("first")
    save(old, NURSE)
    fill(old, 99)
    gate = threading.Event()

    def hold_passages(reply):
        # The job may begin with a single passage, so the size of a request does not tell.
        if any(request["input_type"] == "passage" for request in service.requests):
            gate.wait()
        return 200, reply, {}

    service.requests.clear()
    service.fault = hold_passages
    new = connect("second", passage_timeout=600)
    new.kernel.start_background()
    early = new.search(JOB)
    assert early.hits == []
    assert any("incomplete" in notice for notice in early.notices), early.notices
    gate.set()
    eventually(lambda: vector_counts(new) == [100, 100])
    assert best(new) == [NURSE]
    assert new.search(JOB).notices == []


def test_two_models_share_a_store_without_fighting(service, connect):
    first, second = connect("first"), connect("second")
    save(first, NURSE)
    save(second, *OTHERS)
    assert best(first) == best(second) == [NURSE]
    assert vector_counts(first) == [3, 3]
    service.requests.clear()
    for memories in (connect("first"), connect("second")):
        memories.reindex()
        assert best(memories) == [NURSE]
    assert [request["input_type"] for request in service.requests] == ["query", "query"]


def test_embedding_again_resumes_after_a_kill(service, connect, monkeypatch):
    memories = connect("first")
    save(memories, NURSE)
    fill(memories, 149)
    settings, stalled = memories.kernel.settings, threading.Event()
    for name, value in {
        "HIPOCAMPO_DATABASE_URL": settings.database_url.get_secret_value(),
        "HIPOCAMPO_NAMESPACE": memories.namespace,
        "HIPOCAMPO_EMBEDDER": "nim",
        "HIPOCAMPO_EMBEDDERS__NIM__BASE_URL": service.url,
        "HIPOCAMPO_EMBEDDERS__NIM__MODEL": "second",
        "NVIDIA_API_KEY": KEY,
    }.items():
        monkeypatch.setenv(name, value)
    service.next_faults += [*[None] * 4, lambda reply: stalled.set() or service.silence(reply)]
    command = [sys.executable, "-m", "hipocampo", "reindex"]
    with subprocess.Popen(command) as process:
        reached = stalled.wait(60)
        process.kill()
    assert reached and vector_counts(memories) == [150, 128]

    service.requests.clear()
    subprocess.run(command, check=True, timeout=120)
    assert sum(len(request["input"]) for request in service.requests) == 22
    assert vector_counts(memories) == [150, 150]
    assert best(connect("second")) == [NURSE]


def test_an_ambient_key_selects_nothing(make_kernel, monkeypatch):
    monkeypatch.setenv("NVIDIA_API_KEY", KEY)
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    assert make_kernel().embeddings.model.startswith("ibm-granite/")
