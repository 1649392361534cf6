"""The HTTP embedders, against a loopback service. The hosted services are never called."""

import multiprocessing
import select
import threading
import time
import traceback
from email.utils import formatdate

import pytest
from embedder_models import TEXTS, lowest_cosine, real_vectors
from embedder_servers import EmbeddingService, SocksProxy, altered, each_vector, refusal, set_proxy
from pydantic import ValidationError

from hipocampo import ConfigError, TextRejected, Unavailable
from hipocampo.embedders.nim import NimEmbedder, NimOptions
from hipocampo.embedders.openai import OpenAIEmbedder, OpenAIOptions

KEY = "key-for-the-loopback-service"
MODEL = "nvidia/nv-embedqa-e5-v5"
PAIR = TEXTS[:2]

nim_only = pytest.mark.parametrize("service", ["nim"], indirect=True)
openai_only = pytest.mark.parametrize("service", ["openai"], indirect=True)


@pytest.fixture(params=["nim", "openai"])
def service(request, monkeypatch):
    for name in ("NVIDIA_API_KEY", "OPENAI_API_KEY"):
        monkeypatch.delenv(name, raising=False)
    real_vectors(["loaded before any deadline runs"])
    with EmbeddingService(request.param, {MODEL: real_vectors}, KEY) as service:
        yield service


def client(service, **options):
    options = {"base_url": f"{service.url}/v1", "model": MODEL, "api_key": KEY} | options
    if service.dialect == "nim":
        return NimEmbedder(NimOptions(**options))
    return OpenAIEmbedder(OpenAIOptions(**options))


def works(embedder, purpose="passage"):
    return lowest_cosine(embedder.embed(PAIR, purpose), real_vectors(PAIR)) > 0.999


def test_batches_come_back_in_order_and_at_unit_length(service):
    found = client(service, batch_size=6).embed(TEXTS[:15], "passage")
    assert (found * real_vectors(TEXTS[:15])).sum(axis=1) == pytest.approx(1, abs=1e-3)
    assert [len(request["input"]) for request in service.requests] == [6, 6, 3]


@nim_only
def test_nim_says_what_each_text_is_for(service):
    assert works(client(service), "query") and works(client(service), "passage")
    sent = [(request["input_type"], request["truncate"]) for request in service.requests]
    assert sent == [("query", "END"), ("passage", "END")]


@openai_only
def test_openai_adds_prefixes(service):
    embedder = client(service, query_prefix="q: ", passage_prefix="p: ")
    embedder.embed(["one"], "query")
    embedder.embed(["two"], "passage")
    assert [request["input"] for request in service.requests] == [["q: one"], ["p: two"]]


def test_odd_text_is_made_fit_to_send(service):
    embedder = client(service, max_characters=10)
    assert len(embedder.embed([], "passage")) == 0
    embedder.embed(["cut \ud83d", "x" * 1_000_000], "passage")
    assert [request["input"] for request in service.requests] == [["cut ?", "x" * 10]]


def test_dimensions_are_asked_for_and_enforced(service):
    embedder = client(service, dimensions=128)
    assert embedder.embed(PAIR, "query").shape == (2, 128)
    service.fault = each_vector(lambda vector: vector * 2)
    with pytest.raises(Unavailable, match="256 dimensions where 128"):
        embedder.embed(PAIR, "query")


def test_whatever_changes_the_vectors_changes_the_name(service):
    changes = [{}, {"model": "other"}, {"dimensions": 128}]
    if service.dialect == "openai":
        changes += [{"passage_prefix": "p: "}, {"base_url": f"{service.url}/other/v1"}]
    assert len({client(service, **change).model for change in changes}) == len(changes)
    assert client(service, api_key="new", batch_size=1).model == client(service).model
    assert service.requests == []


@nim_only
def test_passing_trouble_is_retried(service):
    service.next_faults += [refusal(503), lambda reply: None, refusal(429)]
    assert works(client(service))
    service.next_faults.append(service.silence)
    assert works(client(service, passage_timeout=3))


@nim_only
def test_a_short_retry_after_is_waited_for(service):
    service.next_faults.append(refusal(429, headers={"Retry-After": "1"}))
    started = time.monotonic()
    assert works(client(service))
    assert time.monotonic() - started >= 1


@nim_only
@pytest.mark.parametrize("form", [str, lambda wait: formatdate(time.time() + wait, usegmt=True)])
def test_a_long_retry_after_fails_at_once_and_is_still_obeyed(service, form):
    service.next_faults.append(refusal(429, "slow down", {"Retry-After": form(120)}))
    embedder = client(service)
    for cause in ("HTTP 429: slow down", "asked for a pause"):
        with pytest.raises(Unavailable, match=cause):
            embedder.embed(PAIR, "passage")
    assert len(service.requests) == 1


@nim_only
def test_a_query_gives_up_on_a_silent_or_trickling_service(service):
    def trickle(http):
        http.wfile.write(b"HTTP/1.1 200 OK\r\nX-Endless: ")
        while not service.closing.wait(0.02):
            http.wfile.write(b".")

    embedder = client(service, query_timeout=0.3, passage_timeout=600)
    for answer in (service.silence, trickle):
        service.answer = answer
        with pytest.raises(Unavailable, match="no reply in time"):
            embedder.embed(PAIR, "query")


@nim_only
def test_a_slow_service_gets_smaller_batches_until_it_recovers(service):
    embedder = client(service, batch_size=8, passage_timeout=1)
    service.fault = service.silence
    with pytest.raises(Unavailable):
        embedder.embed(["ok"] * 8, "passage")
    service.fault = None
    service.requests.clear()
    assert len(embedder.embed(["ok"] * 100, "passage")) == 100
    sizes = [len(request["input"]) for request in service.requests]
    assert (sizes[0], max(sizes)) == (4, 8)


WRONG_REPLIES = {
    "1 vectors for 2": altered(lambda data: data[:1]),
    "4 vectors for 2": altered(lambda data: data * 2),
    "from 0 to 1": altered(lambda data: [data[0], data[0]]),
    "384 dimensions where 1 ": altered(lambda data: [data[0], {"index": 0, "embedding": [1]}]),
    "all zeros": each_vector(lambda vector: [0] * len(vector)),
    "not made of numbers": each_vector(lambda vector: [float("nan"), *vector[1:]]),
    "is not made": each_vector(lambda vector: [1e300, *vector[1:]]),
    "embedding.0": each_vector(lambda vector: [None, *vector[1:]]),
    "valid array": each_vector(lambda vector: "AAAA"),
    "at least 1": each_vector(lambda vector: []),
    "data: Field required": lambda reply: (200, {"error": "busy"}, {}),
    "Invalid JSON": lambda reply: (200, b"<html>Sign in to the network</html>", {}),
    "HTTP 307": refusal(307, headers={"Location": "/elsewhere"}),
}


@nim_only
@pytest.mark.parametrize("cause", WRONG_REPLIES)
def test_a_wrong_reply_gives_no_vectors_and_leaves_no_mark(service, cause):
    embedder = client(service)
    service.next_faults.append(WRONG_REPLIES[cause])
    with pytest.raises(Unavailable, match=cause):
        embedder.embed(PAIR, "passage")
    assert works(embedder)


def test_only_a_fault_of_the_text_rejects_it(service):
    strict = {"truncate": "NONE"} if service.dialect == "nim" else {}
    with pytest.raises(TextRejected, match="HTTP 400: input too long"):
        client(service, **strict).embed(["fine", "long " * 1000], "passage")
    with pytest.raises(Unavailable, match=rf"bad dimensions.*\[embedders.{service.dialect}\]"):
        client(service, dimensions=4000).embed(PAIR, "passage")


@nim_only
def test_a_text_that_crashes_the_service_is_told_from_an_outage(service, monkeypatch):
    monkeypatch.setattr("hipocampo.embedders.remote.service._FIRST_PAUSE", 0)
    embedder, crash = client(service), refusal(500, "unsupported value: NaN")
    service.next_faults += [crash] * 4
    assert works(embedder)
    service.fault = crash
    with pytest.raises(Unavailable, match="NaN"):
        embedder.embed(PAIR, "passage")
    service.fault = lambda reply: crash(reply) if len(reply["data"]) == 2 else (200, reply, {})
    for purpose in ("passage", "query"):
        with pytest.raises(TextRejected, match="NaN"):
            embedder.embed(PAIR, purpose)
    service.fault = None
    service.next_faults.append(refusal(500, "input is too large to process"))
    assert works(embedder)  # The service's wording decides nothing.


def test_a_key_given_as_the_name_of_its_variable_is_refused_without_being_shown():
    with pytest.raises(ValidationError, match="must name an environment variable") as raised:
        NimOptions(api_key_env=KEY)
    assert KEY not in str(raised.value)


@nim_only
def test_a_retired_model_names_its_successor(service):
    service.fault = refusal(410, "end of life")
    with pytest.raises(Unavailable, match=f'retired {MODEL}.*"nvidia/nemotron-3-embed-1b"'):
        client(service).embed(PAIR, "query")
    assert len(service.requests) == 1


def test_no_error_shows_the_key(service):
    service.fault = refusal(404, f"nothing for {KEY}\x1b[2J")
    for key, cause in [(KEY, "nothing for"), (f"{KEY}-old", "api_key"), (f"{KEY}\né", "accent")]:
        with pytest.raises((Unavailable, ConfigError), match=cause) as raised:
            client(service, api_key=key).embed(PAIR, "query")
        shown = "".join(traceback.format_exception(raised.value))
        assert KEY not in shown and "\x1b" not in shown


def test_an_ambient_key_goes_only_where_it_belongs(service, monkeypatch):
    service.key = None
    monkeypatch.setenv("NVIDIA_API_KEY", "nvidia")
    monkeypatch.setenv("OPENAI_API_KEY", "openai")
    assert works(client(service, api_key=None))
    assert works(client(service, api_key=None, api_key_env="OPENAI_API_KEY"))
    unasked = "Bearer nvidia" if service.dialect == "nim" else None
    assert service.authorizations == [unasked, "Bearer openai"]


def test_a_named_key_that_is_missing_is_reported(service):
    with pytest.raises(ConfigError, match=r"needs a key\. Set NO_SUCH_KEY"):
        client(service, api_key=None, api_key_env="NO_SUCH_KEY").load()


@nim_only
def test_text_for_this_machine_passes_no_proxy(service, monkeypatch):
    with EmbeddingService("nim", {}) as proxy:
        for name in ("no_proxy", "NO_PROXY"):
            monkeypatch.delenv(name, raising=False)
        monkeypatch.setenv("http_proxy", proxy.url)
        assert works(client(service))
        assert proxy.requests == []


@nim_only
@pytest.mark.parametrize("ending", ["", "/", "/v1/", "/v1/embeddings"])
def test_the_usual_ways_to_write_the_address_work(service, ending):
    assert works(client(service, base_url=service.url + ending))


@pytest.mark.parametrize(
    "address",
    [
        "localhost:8000",
        "http://me:hunter2@localhost",
        "http://localhost/v1?key=hunter2",
        "http://localhost/v1?api-version=1&key=hunter2",
    ],
)
def test_a_bad_address_is_refused_without_being_shown(address):
    with pytest.raises(ValidationError, match="base_url") as raised:
        NimOptions(base_url=address)
    assert "hunter2" not in str(raised.value)


@openai_only
def test_a_first_vector_may_come_without_its_index(service):
    service.fault = altered(lambda data: [{k: v for k, v in each.items() if v} for each in data])
    assert works(client(service))


@openai_only
@pytest.mark.parametrize("ending", ["", "/embeddings"])
def test_azure_gets_its_api_version_and_its_key_header(service, ending):
    service.path = "/openai/deployments/mine/embeddings?api-version=2024-10-21"
    service.key_header, service.key_form = "api-key", "{}"
    address = f"{service.url}/openai/deployments/mine{ending}?api-version="
    embedder = client(service, base_url=address + "2024-10-21")
    assert works(embedder)
    assert service.authorizations == [None]
    assert client(service, base_url=address + "2025-04-01-preview").model == embedder.model


@openai_only
def test_a_service_that_is_loading_its_model_is_not_hung_up_on(service):
    connections, answer, loaded = [], service.answer, threading.Event()

    def load_first(http):
        connections.append(http.connection)
        reply = answer(http)
        loaded.wait()
        return reply

    def hung_up(connection, patience):
        return bool(select.select([connection], [], [], patience)[0])

    service.answer = load_first
    embedder = client(service, query_timeout=0.3)
    try:
        for _ in range(3):
            with pytest.raises(Unavailable, match="no reply in time"):
                embedder.embed(PAIR, "query")
        assert all(hung_up(each, 30) for each in connections[2:]) and connections[2:]
        assert not hung_up(connections[0], 0)
    finally:
        loaded.set()


@openai_only
@pytest.mark.parametrize("usable", [True, False])
def test_a_service_is_reached_through_socks(service, monkeypatch, usable):
    with SocksProxy(service) as proxy:
        embedder = client(service, base_url="http://embeddings.invalid/v1")
        if usable:
            set_proxy(monkeypatch, proxy.url)
            assert works(embedder) and proxy.hosts == {"embeddings.invalid"}
        else:
            set_proxy(monkeypatch, proxy.url.replace("socks5://", "socks://me:hunter2@"))
            with pytest.raises(ConfigError, match=r"ALL_PROXY.*socks5://") as raised:
                embedder.load()
            assert "hunter2" not in "".join(traceback.format_exception(raised.value, limit=0))


@openai_only
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_worker_has_a_connection_of_its_own(service, monkeypatch):
    monkeypatch.setattr(service.RequestHandlerClass, "protocol_version", "HTTP/1.1")  # keep-alive
    answer, ports = service.answer, []
    service.answer = lambda http: ports.append(http.client_address[1]) or answer(http)
    embedder = client(service)
    assert works(embedder)
    worker = multiprocessing.get_context("fork").Process(
        target=embedder.embed, args=[PAIR, "passage"], daemon=True
    )
    worker.start()
    worker.join(60)
    assert worker.exitcode == 0 and works(embedder)
    assert ports[0] == ports[2] != ports[1]
