"""The built-ins keep the contracts, and the suites catch plugins that do not."""

import inspect
import itertools
import math
from types import SimpleNamespace

import numpy as np
import pytest
from authoring_support import NO_MODEL, offering
from embedder_models import REFERENCE, real_vectors
from embedder_servers import EmbeddingService

from hipocampo.plugins.targets.memoria_vectorial import MemoriaVectorial
from hipocampo.testing import EmbedderContract, PhaseContract, TargetContract


class TestRouter(PhaseContract):
    name = "router"


class TestVector(PhaseContract):
    name = "vector"


class TestKeyword(PhaseContract):
    name = "keyword"


class TestContext(PhaseContract):
    name = "context"


class TestLinks(PhaseContract):
    name = "links"


class TestTrigram(PhaseContract):
    name = "trigram"
    query = "biling webhok"


class TestIlike(PhaseContract):
    name = "ilike"
    query = "PAY-4812"


class TestRerank(PhaseContract):
    name = "rerank"

    @pytest.fixture
    def kernel(self, make_kernel):
        tiny = {"cross-encoder": {"model": str(REFERENCE / "tiny-reranker")}}
        return make_kernel(
            rerankers=tiny, embedder="nim", plugins=NO_MODEL | {"local": True, "nim": False}
        )


class TestLater(PhaseContract):
    name = "later"
    query = "Does the project use npm?"
    samples = (
        *PhaseContract.samples,
        {"content": "The project uses npm.", "happened_at": "2025-02-03"},
        {"content": "We moved from npm to pnpm.", "happened_at": "2025-08-04"},
    )


class TestPast(PhaseContract):
    name = "past"
    query = "Where is the shop hosted?"

    def _fill(self, memories, **fields):
        old = memories.save(self.target, "The shop is hosted on Heroku.", **fields).memory
        super()._fill(memories, **fields)
        memories.save(self.target, "Moved everything to Fly.io.", supersedes=old.id, **fields)
        live = memories.catalogue.where("status = 'live'")
        return {each.key for each in live if each.project == fields.get("project")}


class TestLocal(EmbedderContract):
    name = "local"


class TestNim(EmbedderContract):
    name = "nim"

    @pytest.fixture
    def kernel(self, make_kernel):
        real_vectors(["loaded before any deadline runs"])
        with EmbeddingService(self.name, {"real": real_vectors}, "key") as service:
            options = {"base_url": service.url, "model": "real", "api_key": "key"}
            patient = {"query_timeout": 60, "passage_timeout": 60}
            yield make_kernel(embedders={self.name: options | patient})


class TestOpenAI(TestNim):
    name = "openai"


class TestMemoriaVectorial(TargetContract):
    name = "memoria_vectorial"
    attachments = ("code_snippet",)


class TestMemoryItems(TargetContract):
    name = "memory_items"
    attachments = ("extra",)


class TestConversations(TargetContract):
    name = "conversations"
    attachments = ("answer",)


def test_no_built_in_lacks_a_suite(kernel):
    suites = {"phases": PhaseContract, "embedders": EmbedderContract, "targets": TargetContract}
    for kind, contract in suites.items():
        tested = [each for each in globals().values() if contract in getattr(each, "__mro__", ())]
        assert {each.name for each in tested if each is not contract} == set(
            kernel.registry.offers(kind)
        )


@pytest.fixture
def breach(make_kernel):
    """Runs the one test of a suite whose name holds `words`, on a part that should fail it."""

    def breach(contract, kind, part, words):
        kernel = make_kernel(extra_plugins={"bad": offering(kind, "bad", part())}, plugins=NO_MODEL)
        suite = type("Suite", (contract,), {"name": "bad"})()
        [test] = [getattr(suite, name) for name in vars(contract) if words in name]
        given = {"kernel": kernel, "store": kernel.memories(), "embedder": part()}
        with pytest.raises(AssertionError):
            test(*(given[name] for name in inspect.signature(test).parameters))

    return breach


def adding(where, weight=1.0, passage=None):
    def run(search):
        for key in search.sql.column(f"SELECT key FROM hipocampo.memories WHERE {where}"):
            search.add(key, weight, passage)

    return run


OWN = "namespace = %(namespace)s"
CALLS = itertools.count()


@pytest.mark.parametrize(
    ("run", "words"),
    [
        (lambda search: None, "acts_on"),
        (lambda search: search.add(1, 1.0), "empty_store"),
        (adding(OWN), "filters"),
        (adding(OWN), "deleted"),
        (adding("key = 2"), "namespace"),
        (adding(OWN, weight=math.nan), "any_text"),
        (adding(OWN, passage=999), "any_text"),
        (lambda search: setattr(search, "confidence", len(search.query)), "any_text"),
        (lambda search: search.memories.update(1, pinned=True), "changes_no_memory"),
        (lambda search: search.add(1, next(CALLS)), "thread"),
    ],
)
def test_the_phase_suite_fails_a_phase_that_breaks_it(breach, run, words):
    breach(PhaseContract, "phases", lambda: SimpleNamespace(run=run), words)


@pytest.mark.parametrize(
    ("embed", "words"),
    [
        (lambda texts, purpose: 2 * real_vectors(texts), "unit_row"),
        (lambda texts, purpose: real_vectors(texts).astype(np.float64), "unit_row"),
        (lambda texts, purpose: real_vectors(texts[:64]), "batch"),
        (lambda texts, purpose: real_vectors(sorted(texts)), "batch"),
        (lambda texts, purpose: real_vectors(["always this"] * len(texts)), "nearest"),
        (lambda texts, purpose: real_vectors(texts) * (len(texts[0]) > 1), "any_text"),
    ],
)
def test_the_embedder_suite_fails_an_embedder_that_breaks_it(breach, embed, words):
    breach(EmbedderContract, "embedders", lambda: SimpleNamespace(embed=embed), words)


class Trims(MemoriaVectorial):
    def write(self, sql, memories):
        super().write(sql, [each.replace(content=each.content.strip()) for each in memories])


class AcceptsAll(MemoriaVectorial):
    def check(self, draft):
        return draft


class Stamps(MemoriaVectorial):
    def check(self, draft):
        return draft.replace(content=f"Note: {draft.content}")


class CountsApart(MemoriaVectorial):
    def new_id(self, key):
        return str(key + 1000)


class NeverUpdates(MemoriaVectorial):
    def write(self, sql, memories):
        super().write(sql, [each for each in memories if each.version == 1])


class Blanks(MemoriaVectorial):
    def write(self, sql, memories):
        super().write(sql, [m if m.status == "live" else m.replace(content="") for m in memories])


class SharesRows(MemoriaVectorial):
    def __init__(self):
        self.rows = {}

    def write(self, sql, memories):
        self.rows |= {each.key: each.texts for each in memories}

    def read(self, sql, keys):
        return self.rows


class KeepsACopy(MemoriaVectorial):
    def write(self, sql, memories):
        super().write(sql, memories)
        sql.run(
            "INSERT INTO hipocampo.operations VALUES (%(namespace)s, %(id)s, '', %(text)s, now())",
            id=-memories[0].version,
            text=memories[0].content,
        )


@pytest.mark.parametrize(
    ("target", "words"),
    [
        (Trims, "exactly"),
        (AcceptsAll, "another_name"),
        (Stamps, "twice"),
        (CountsApart, "ids_are"),
        (NeverUpdates, "update"),
        (Blanks, "deleted"),
        (SharesRows, "namespaces"),
        (KeepsACopy, "erased"),
    ],
)
def test_the_target_suite_fails_a_target_that_breaks_it(breach, target, words):
    breach(TargetContract, "targets", target, words)
