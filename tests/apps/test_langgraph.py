"""The LangGraph store, against the real library and beside its InMemoryStore."""

import asyncio
import math
import random
from dataclasses import dataclass
from datetime import date, timedelta

import pytest
from inspection import tables_holding
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.runtime import Runtime
from langgraph.store.base import GetOp, InvalidNamespaceError, PutOp, SearchOp
from langgraph.store.memory import InMemoryStore
from lexical import NO_MODEL

from hipocampo import ConfigError, InvalidInput
from hipocampo.langgraph import HipocampoStore

ANA, BEN = ("users", "ana"), ("users", "ben")
SECRET = "Tr0ub4dor&3xyz"


@pytest.fixture
def store(memories):
    return HipocampoStore(memories)


def keys(items):
    return [each.key for each in items]


def plain(result):
    if isinstance(result, list):
        return sorted(map(plain, result))
    return repr(result and (result.namespace, result.key, result.value))


def pass_minutes(store, minutes):
    sql, table = store.memories.sql, "hipocampo.langgraph_items"
    here = "namespace = %(namespace)s AND ttl IS NOT NULL"
    for key, expires_at in sql.all(f"SELECT key, expires_at FROM {table} WHERE {here}"):
        sooner = {"key": key, "at": expires_at - timedelta(minutes=minutes)}
        sql.run(f"UPDATE {table} SET expires_at = %(at)s WHERE {here} AND key = %(key)s", **sooner)


def test_it_answers_seeded_operations_as_the_in_memory_store_does(make_kernel):
    ours, theirs = HipocampoStore(make_kernel(plugins=NO_MODEL).memories()), InMemoryStore()
    pick = (chance := random.Random(7)).choice
    labels, names = ["a", "ab", "A", "%", "ñ/\\"], ["k", "K", "", "a.b", "\0", "\\0000"]
    texts = ["red", "Red", "x\0", "x\ufffd", None]

    def path(least):
        return tuple(chance.choices(labels, [6, 2, 1, 1, 1], k=chance.randint(least, 3)))

    def value():
        fields = {"n": pick([2, 2.5, 7]), "s": pick(texts), "o": {"s": pick(texts), "l": [2, "x"]}}
        return {name: each for name, each in fields.items() if name == "n" or chance.random() < 0.7}

    def operation():
        wanted = [
            None,
            {"s": pick(texts)},
            {"s": {pick(["$eq", "$ne"]): pick(texts)}},
            {"n": {pick(["$gt", "$gte", "$lt", "$lte"]): 2.5}, "o": {"l": [2, "x"]}},
            {"o": {"s": pick(texts)}},
        ]
        return pick(
            [
                PutOp(path(1), pick(names), value(), pick([None, False, ["s"]])),
                PutOp(path(1), pick(names), pick([None, value()])),
                GetOp(path(1), pick(names)),
                SearchOp(path(0), pick(wanted), 500, 0, pick([None, None, "red"])),
            ]
        )

    answers = 0
    for _ in range(60):
        ops = [operation() for _ in range(chance.randint(1, 8))]
        expected = theirs.batch(ops)
        assert list(map(plain, ours.batch(ops))) == list(map(plain, expected)), ops
        answers += sum(map(bool, expected))
    assert answers > 25

    # InMemoryStore also lists the namespaces that were only read or emptied.
    held = InMemoryStore()
    held.batch(PutOp(e.namespace, e.key, e.value) for e in theirs.search((), limit=500))
    for _ in range(40):
        prefix, suffix = (tuple(pick([e, "*"]) for e in path(0)[:2]) for _ in range(2))
        asked = {"prefix": prefix, "suffix": suffix, "max_depth": pick([None, 1, 2])}
        asked |= {"limit": pick([3, 100]), "offset": pick([0, 0, 2])}
        assert ours.list_namespaces(**asked) == held.list_namespaces(**asked), asked
    everything = ours.search((), limit=500)
    for query in (None, "red"):
        pages = [ours.search((), query=query, limit=20, offset=at) for at in range(0, 120, 20)]
        assert plain([each for page in pages for each in page]) == plain(everything)
    assert 60 < len(everything) < 120


@pytest.mark.parametrize(
    "value",
    [
        {},
        {"z": 1, "a": 1.0, "big": 10**30, "huge": 1e100, "zero": -0.0, "odd": [math.nan, math.inf]},
        {"nul\0": "a\0b", "halves": "\ud83d\ude00 \ud800", "": " ", "sql": "'; -- %s \\u0000"},
    ],
)
def test_a_value_comes_back_exactly(store, value):
    where, key = ("日本 語", "\ud800\\0041"), "k\0\ud800" + "x" * 5000
    store.put(where, key, value)
    [found] = store.search(where[:1], query="anything")
    for item in (found, store.get(where, key)):
        assert (item.namespace, item.key, ascii(item.value)) == (where, key, ascii(value))


def test_a_value_may_be_longer_than_a_memory(store):
    value = {"title": "The ferry timetable", "scan": "page " * 220_000}
    store.put(ANA, "long", value, index=["title"])
    assert store.search(ANA, query="ferry")[0].value == value


def test_a_secret_is_kept_in_the_value_and_nowhere_else(store, memories):
    value = {"site": "the bank", "password": SECRET}
    store.put(ANA, "all", value)
    store.put(ANA, "one field", value, index=["password"])
    assert [each.value for each in store.search(ANA, filter={"password": SECRET})] == [value] * 2
    assert tables_holding(memories, SECRET) == ["langgraph_items"]


def test_equal_values_stay_apart_and_a_put_cannot_be_half_undone(store, memories):
    for key in ("a\0", "a\ufffd", "b"):
        store.put(ANA, key, {"text": "Ana likes figs."})
    assert memories.call("hipocampo_dedup", {"merge": True}).ok
    store.delete(ANA, "b")
    with pytest.raises(InvalidInput, match="LangGraph"):
        memories.undo(memories.log()[0].id)
    found = store.search(ANA, query="figs")
    assert sorted(keys(found)) == ["a\0", "a\ufffd"] and all(each.score > 0.4 for each in found)
    assert memories.call("hipocampo_health").ok


def test_a_query_ranks_within_the_prefix_and_the_filter(store, memories):
    store.put(ANA, "hidden", {"text": "Ana is allergic to shellfish."}, index=False)
    store.put(ANA, "home", {"text": "Ana lives in Bilbao.", "note": "allergy"}, index=["text"])
    store.put(ANA, "diet", {"text": "Ana is allergic to peanuts.", "sure": True})
    store.put(BEN, "diet", {"text": "Ben is allergic to milk."})
    store.put(("users", "anabel"), "diet", {"text": "She is allergic to eggs."})

    found = store.search(ANA, query="¿A qué tiene alergia?")
    assert keys(found) == ["diet", "home", "hidden"]
    assert found[0].score > 0.4 > found[1].score and found[2].score is None
    assert keys(store.search(ANA, query="Bilbao", filter={"sure": True})) == ["diet"]
    assert keys(HipocampoStore(memories, min_score=0.4).search(ANA, query="alergia")) == ["diet"]

    before = store.get(ANA, "diet")
    store.put(ANA, "diet", {"text": "Ana plays the cello."})
    after = store.get(ANA, "diet")
    assert after.created_at == before.created_at and after.updated_at > before.updated_at
    assert keys(store.search(ANA, query="musical instrument", limit=1)) == ["diet"]
    assert keys(store.search(ANA)) == ["hidden", "home", "diet"]


def test_items_expire_unless_they_are_read_and_a_sweep_erases_them(memories):
    store = HipocampoStore(memories, ttl={"default_ttl": 10})
    for key in ("read", "searched", "peeked"):
        store.put((key,), key, {"text": f"The parcel was {key}."})
    store.put(("kept",), "kept", {"text": "The parcel was kept."}, ttl=None)
    pass_minutes(store, 7)
    assert store.get(("read",), "read") and store.search(("searched",))
    assert store.get(("peeked",), "peeked", refresh_ttl=False)
    pass_minutes(store, 7)

    assert store.get(("peeked",), "peeked") is None
    assert store.list_namespaces() == [("kept",), ("read",), ("searched",)]
    assert sorted(keys(store.search((), query="parcel"))) == ["kept", "read", "searched"]
    store.delete(("searched",), "searched")
    assert store.sweep_ttl() == 2
    assert tables_holding(memories, "peeked") == tables_holding(memories, "searched") == []
    assert keys(store.search(())) == ["read", "kept"]


def test_erasing_a_prefix_leaves_nothing_of_it(store, memories):
    store.put(ANA, "diet", {"text": "Marzipan at first"})
    store.put(ANA, "diet", {"text": "Something else"})
    store.put((*ANA, "private"), "marzipan", {"text": "Marzipan again"}, index=False)
    store.put(BEN, "diet", {"text": "Nougat"})
    assert store.erase(ANA) == 2
    assert tables_holding(memories, "marzipan") == tables_holding(memories, "users/ana") == []
    assert store.list_namespaces() == [BEN]


def test_a_bad_batch_names_the_cause_and_writes_nothing(store, memories):
    for bad, error, cause in [
        (PutOp(ANA, "k", {"on": [date(2026, 3, 14)]}), InvalidInput, r"value.on\[\]: a date"),
        (PutOp(ANA, "k", {1: "one"}), InvalidInput, "must be a string"),
        (PutOp(ANA, "k", {}, ttl=-1), InvalidInput, "ttl"),
        (PutOp(("x" * 2000,), "k", {}), InvalidInput, "limit is 2,000"),
        (PutOp(("a.b",), "k", {}), InvalidNamespaceError, "periods"),
        (SearchOp(ANA, {"n": {"$near": 1}}), InvalidInput, "filter: .*near"),
    ]:
        with pytest.raises(error, match=cause):
            store.batch([PutOp(ANA, "good", {}), bad])
    assert store.list_namespaces() == []
    with pytest.raises(ConfigError, match="own model"):
        HipocampoStore(memories, index={"embed": "openai:text-embedding-3-small", "dims": 1536})


def test_an_async_graph_remembers_each_user_from_one_run_to_the_next(store):
    @dataclass
    class Context:
        user: str

    async def chat(state: MessagesState, runtime: Runtime[Context]):
        where, message = ("users", runtime.context.user), state["messages"][-1]
        found = await runtime.store.asearch(where, query=message.content, limit=1)
        await runtime.store.aput(where, message.id, {"text": message.content})
        return {"messages": [("assistant", found[0].value["text"] if found else "Tell me more.")]}

    builder = StateGraph(MessagesState, context_schema=Context)
    graph = builder.add_node(chat).add_edge(START, "chat").compile(store=store)

    async def say(user, text):
        state = await graph.ainvoke({"messages": text}, context=Context(user))
        return state["messages"][-1].content

    async def talk():
        await asyncio.gather(say("ana", "My dog is called Rufo."), say("ana", "I work at night."))
        return [await say(user, "What is my pet's name?") for user in ("ana", "ben")]

    assert asyncio.run(talk()) == ["My dog is called Rufo.", "Tell me more."]
