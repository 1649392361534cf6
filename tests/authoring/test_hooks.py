"""For every hook, an outside plugin implements it and the product is seen to call it."""

import json
import queue
import sys
import threading
from datetime import timedelta
from types import SimpleNamespace as Part

import anyio
import click
import httpx
import numpy as np
import pytest
from authoring_support import NO_MODEL, hook_names, offering
from inspection import tables_holding
from mcp import Client

from hipocampo import (
    ConfigError,
    Finding,
    McpPrompt,
    McpResource,
    Migrations,
    Offer,
    Operation,
    Reply,
    Service,
    Tombstone,
    apply_tombstones,
    hookimpl,
    hookspec,
    tool,
)
from hipocampo.plugins.checkpoint import Period
from hipocampo.plugins.importing.api import Match, Record
from hipocampo.plugins.targets.memoria_vectorial import MemoriaVectorial
from hipocampo.services import clients
from hipocampo.services.conversations import Exchange
from hipocampo.transports.http import Caller, Route
from hipocampo.transports.tokens import Tokens

TARGET = "memoria_vectorial"


def test_every_hook_has_a_test(kernel):
    assert {name for name in hook_names(kernel) if f"test_{name}" not in globals()} == set()


def listening(**hooks):
    return Part(**{f"hipocampo_{name}": hookimpl(hook) for name, hook in hooks.items()})


@pytest.fixture
def having(make_kernel):
    def having(plugin, **settings):
        return make_kernel(extra_plugins={"mine": plugin}, plugins=NO_MODEL, **settings).memories()

    return having


def command(memories, name, *arguments):
    return memories.kernel.registry.get("commands", name).main(arguments, standalone_mode=False)


def test_phases(having):
    phase = Part(run=lambda search: search.add(1, 2.0))
    memories = having(offering("phases", "mine", phase, after="router"))
    memories.save(TARGET, "Found.")
    assert memories.search("anything").hits[0].evidence["mine"] == 2


def test_scorers(having):
    scorer = Part(
        confidence=lambda search: 77.0, scores=lambda search, ranked: {ranked[0].key: 66.0}
    )
    memories = having(offering("scorers", "mine", scorer), scorer="mine")
    memories.save(TARGET, "Found.")
    result = memories.search("found")
    assert (result.confidence, result.hits[0].score) == (77, 66)


def test_services(having):
    registry = having(offering("services", "mine", "the part")).kernel.registry
    assert registry.service(Service("mine")) == "the part"


def test_after_add(having):
    seen = []
    memories = having(listening(after_add=lambda added: seen.append([m.content for m in added])))
    memories.save(TARGET, "One.")
    memories.save_all([{"target": TARGET, "content": text} for text in ("One.", "Two.", "Three.")])
    assert seen == [["One."], ["Two.", "Three."]]


def test_after_retire(having):
    seen = []
    memories = having(listening(after_retire=lambda retired: seen.extend(retired)))
    memories.save(TARGET, "New.", supersedes=memories.save(TARGET, "Old.").memory.id)
    assert [(each.content, each.replaced_by) for each in seen] == [("Old.", "2")]


def test_after_merge(having):
    seen = []
    memories = having(listening(after_merge=lambda merged: seen.extend(merged)))
    memories.save_all([{"target": TARGET, "content": text} for text in ("Kept.", "Merged.")])
    memories.call("hipocampo_dedup", {"merge": True, "ids": [1, 2]})
    assert [(each.content, each.replaced_by) for each in seen] == [("Merged.", "1")]


def test_shutdown(having):
    seen = []
    memories = having(listening(shutdown=lambda kernel: seen.append(kernel.memories().get(1).id)))
    memories.save(TARGET, "Still readable.")
    memories.kernel.close()
    memories.kernel.close()
    assert seen == ["1"]


def test_embedders(having):
    part = Part(load=lambda progress: None, embed=lambda texts, purpose: np.eye(len(texts), 3))
    kernel = having(offering("embedders", "mine", part), embedder="mine").kernel
    assert kernel.embeddings.embed(["a"], "query").tolist() == [[1, 0, 0]]


def test_targets(having):
    memories = having(offering("targets", "mine", MemoriaVectorial()))
    assert memories.get(memories.save("mine", "Kept.").memory.id).target == "mine"


def test_enrichers(having):
    enricher = Part(enrich=lambda draft, notices: draft.replace(project="added"))
    assert having(offering("enrichers", "mine", enricher)).save(TARGET, "A.").memory.project


def test_indexers(having):
    seen = []
    indexer = Part(update=lambda sql, documents: seen.extend(documents[0].passages))
    having(offering("indexers", "mine", indexer)).save(TARGET, "Indexed.")
    assert [passage.text for passage in seen] == ["Indexed."]


def test_tasks(having):
    memories = having(offering("tasks", "mine", Part(run=lambda *_: Reply("Swept."))))
    assert "Swept." in memories.call("hipocampo_maintenance", {"tasks": "mine"}).text


def test_checks(having):
    check = Part(run=lambda memories: [Finding("mine", "error", "is on fire")])
    assert "is on fire" in having(offering("checks", "mine", check)).call("hipocampo_health").text


def test_jobs(having, new_database):
    ran = threading.Event()
    job = Part(run=lambda: ran.set() or 3600.0)
    having(offering("jobs", "mine", job), database_url=new_database()).kernel.start_background()
    assert ran.wait(60)


def test_databases(having, database_url):
    released = []
    server = Part(ensure=lambda progress: database_url, release=lambda: released.append(True))
    memories = having(offering("databases", "mine", server), database="mine", database_url="")
    memories.save(TARGET, "Stored there.")
    memories.kernel.close()
    assert released


def test_tools(having):
    @tool()
    def double(memories, number: int) -> Reply:
        return Reply(str(2 * number))

    assert having(listening(tools=lambda: [double])).call("double", {"number": "21"}).text == "42"


def test_commands(having):
    memories = having(offering("commands", "mine", click.Command("mine", callback=lambda: 42)))
    assert command(memories, "mine") == 42


def test_transports(having, monkeypatch):
    served = []
    monkeypatch.setattr("signal.signal", lambda number, handler: None)
    memories = having(offering("transports", "mine", Part(serve=lambda: served.append(True))))
    command(memories, "serve", "--transport", "mine")
    assert served


def test_requires(having):
    with pytest.raises(ConfigError, match="'mine' needs 'vector'"):
        having(listening(requires=lambda: ["vector"]))


def test_hookspecs(having):
    mine = offering("colours", "red", "#f00")
    mine.hipocampo_hookspecs = hookimpl(lambda: Part(hipocampo_colours=hookspec(lambda: None)))
    assert having(mine).kernel.registry.all("colours") == {"red": "#f00"}


def test_before_search(having):
    memories = having(listening(before_search=lambda search: setattr(search, "query", "ferry")))
    memories.save(TARGET, "The ferry.")
    assert memories.search("boat").hits


def test_after_search(having):
    memories = having(listening(after_search=lambda result: result.notices.append("Seen.")))
    assert memories.search("anything").notices == ["Seen."]


def test_after_write(having):
    written = []
    memories = having(listening(after_write=lambda passages: written.append(len(passages))))
    memories.delete(memories.save(TARGET, "Brief.").memory.id)
    assert written == [1, 0]


def test_before_save(having):
    seen = []

    def note(memories, draft):
        seen.append((draft.content, memories.catalogue.counters().live_memories))

    having(listening(before_save=note)).save(TARGET, "Not stored yet.")
    assert seen == [("Not stored yet.", 0)]


def test_after_save(having):
    memories = having(listening(after_save=lambda receipt: receipt.notices.append("Seen.")))
    assert memories.save(TARGET, "Saved.").notices == ["Seen."]


def test_after_get(having):
    opened = []
    memories = having(listening(after_get=lambda memory: opened.append(memory.content)))
    memories.call("get_hipocampo", {"id": memories.save(TARGET, "Opened.").memory.id})
    assert opened == ["Opened."]


def test_after_call(having):
    calls = []
    memories = having(listening(after_call=lambda tool, failed: calls.append((tool, failed))))
    with pytest.raises(ValueError, match="No memory"):
        memories.call("get_hipocampo", {"id": 1})
    assert calls == [("get_hipocampo", True)]


def test_reindex(having):
    asked = []
    having(listening(reindex=lambda rebuild: asked.append(rebuild))).reindex(rebuild=True)
    assert asked == [True]


def test_revert(having):
    reverted, operation = [], Operation("mine")
    memories = having(listening(revert=lambda owner, change: reverted.append((owner, change))))
    memories.write(lambda writer: writer.record("mine", {"was": 1}), operation)
    memories.undo(operation.id)
    assert reverted == [("mine", {"was": 1})]


def test_preview_erase(having):
    memories = having(listening(preview_erase=lambda keys, notices: notices.append(f"{keys} too")))
    saved = memories.save(TARGET, "Mirrored.").memory
    assert memories.call("preview_erasure", {"id": saved.id}).text.endswith(f"[{saved.key}] too")


def test_before_supersede(having):
    seen = []
    memories = having(
        listening(before_supersede=lambda old, successor: seen.append((old.status, successor.id)))
    )
    old = memories.save(TARGET, "Port 1").memory.id
    ids = [memories.save(TARGET, f"Port {n}", supersedes=[old]).memory.id for n in (2, 3)]
    assert seen == [("live", ids[0]), ("retired", ids[1])]


def test_before_erase(having):
    batches = []
    memories = having(listening(before_erase=lambda erased: batches.append(len(erased))))
    memories.save_all([{"target": TARGET, "content": text, "project": "p"} for text in "ab"])
    memories.call("erase_memories_of", {"project": "p"})
    assert batches == [2]


def test_forget_captured(having):
    seen = []
    memories = having(
        listening(forget_captured=lambda session, before: seen.append((session, bool(before))))
    )
    memories.call("erase_memories_of", {"session": "s1"})
    memories.call("set_retention", {"days": 30})
    memories.kernel.registry.get("tasks", "retention").run(memories, Operation("maintenance"))
    assert seen == [("s1", False), (None, True)]


def test_erase(having):
    erased = []
    memories = having(listening(erase=lambda memory: erased.append(memory.content)))
    memories.erase(memories.save(TARGET, "Gone.").memory.id)
    assert erased == ["Gone."]


def test_erase_namespace(having):
    stored = []

    def count(writer):
        stored.append(writer.catalogue.counters().live_memories)

    memories = having(listening(erase_namespace=count))
    memories.save(TARGET, "Gone.")
    memories.erase_namespace()
    assert stored == [1] and tables_holding(memories, "gone") == []


def test_redact(having):
    seen = []
    memories = having(listening(redact=lambda memory: seen.append(memory.content)))
    memory = memories.save(TARGET, "Locker 4711.").memory
    memories.search("locker 4711")
    memories.write(
        lambda writer: writer.redact(memory, lambda each: each.replace(content="Locker.")),
        Operation("mask"),
    )
    assert seen == ["Locker 4711."]
    assert tables_holding(memories, "locker 4711") == []


def test_after_erase(having):
    memories = having(listening(after_erase=lambda notices: notices.append("Mine too.")))
    assert memories.erase(memories.save(TARGET, "Gone.").memory.id) == ["Mine too."]


def test_tombstones_restored(having):
    seen = []
    hook = listening(tombstones_restored=lambda sql, kinds: seen.append((sql.namespace, kinds)))
    memories = having(hook)
    tombstones = [Tombstone(memories.namespace, "mine", b"gone")]
    for _ in range(2):
        apply_tombstones(memories.kernel, memories.sql, tombstones)
    assert seen == [(memories.namespace, {"mine"})]


def test_after_revoke(having):
    seen = []
    memories = having(listening(after_revoke=lambda kernel: seen.append(kernel)))
    tokens = Tokens(memories.kernel)
    tokens.revoke(tokens.create(memories.namespace))
    assert seen == [memories.kernel]


@pytest.fixture
def migrating(make_kernel, new_database, tmp_path, monkeypatch):
    """Brings a table to a store that is in use, with a plugin that has these hooks too."""
    (tmp_path / "hooked_tables/schema").mkdir(parents=True)
    (tmp_path / "hooked_tables/__init__.py").touch()
    (tmp_path / "hooked_tables/schema/0001_mine.sql").write_text("CREATE TABLE hipocampo.mine ()")
    monkeypatch.syspath_prepend(tmp_path)

    def migrating(**hooks):
        settings = {"database_url": new_database(), "plugins": NO_MODEL | {"backup": False}}
        before = make_kernel(**settings).memories().sql
        assert not has_table(before)
        mine = listening(migrations=lambda: Migrations("hooked_tables"), **hooks)
        return before, make_kernel(extra_plugins={"mine": mine}, **settings).database

    yield migrating
    sys.modules.pop("hooked_tables", None)


def has_table(sql):
    return sql.value("SELECT to_regclass('hipocampo.mine') IS NOT NULL")


def test_migrations(migrating):
    sql, database = migrating()
    database.open()
    assert has_table(sql)


def test_before_migration(migrating):
    sql, database = migrating(before_migration=lambda conninfo: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        database.open()
    assert not has_table(sql)


def test_after_migration(migrating):
    seen = []
    outside, database = migrating(
        after_migration=lambda sql: seen.extend(map(has_table, (sql, outside)))
    )
    database.open()
    assert seen == [True, False]


def test_policies(having):
    policy = Part(periods=lambda now, oldest: [Period("all of it", oldest, now + timedelta(1))])
    memories = having(
        offering("policies", "mine", policy), tasks={"checkpoint": {"policy": "mine"}}
    )
    memories.save(TARGET, "Summarised.", happened_at="2020-01-01")
    assert "all of it" in memories.call("hipocampo_checkpoint").render(as_json=True)


def test_rerankers(having):
    shortest = Part(load=lambda progress: None, score=lambda query, texts: [-len(t) for t in texts])
    mine = offering("rerankers", "mine", shortest)
    memories = having(mine, phases={"rerank": {"reranker": "mine"}})
    for text in ("A ferry.", "The night ferry, the only night ferry that runs all through winter."):
        memories.save(TARGET, text)
    assert memories.search("night ferry", pipeline="deep").hits[0].content == "A ferry."


def test_importers(having, tmp_path):
    importer = Part(
        recognise=lambda source: Match.CERTAIN if source.suffix == ".mine" else Match.NO,
        read=lambda source: [Record("line 1", {"target": TARGET, "content": source.head})],
    )
    memories = having(offering("importers", "mine", importer))
    (tmp_path / "notes.mine").write_text("Imported.")
    command(memories, "import", str(tmp_path / "notes.mine"))
    assert memories.get(1).content == "Imported."


def test_transcripts(having, tmp_path):
    reader = Part(
        history=list,
        recognise=lambda path: path.suffix == ".mine",
        read=lambda path, start=0: iter([Exchange("mine", "s1", path.read_text(), "At nine.")]),
    )
    memories = having(offering("transcripts", "mine", reader))
    (tmp_path / "chat.mine").write_text("When does the ferry leave?")
    command(memories, "import", str(tmp_path / "chat.mine"))
    [kept] = memories.catalogue.where("target = 'conversations'")
    assert kept.texts == {"content": "When does the ferry leave?", "answer": "At nine."}


def test_clients(having, tmp_path):
    client = clients.Client("Mine", lambda: tmp_path / "mine.json")
    command(having(offering("clients", "mine", client)), "connect", "mine")
    assert "hipocampo" in json.loads((tmp_path / "mine.json").read_text())["mcpServers"]


@pytest.fixture
def serving(having, new_database):
    """Serves HTTP on loopback with one more plugin, and returns a client."""
    servers = []

    def serving(plugin, **options):
        kernel = having(plugin, database_url=new_database()).kernel
        server = kernel.registry.build("transports", "http", port=0, **options)
        url, thread = server.url, threading.Thread(target=server.serve)
        client = httpx.Client(base_url=url.removesuffix("/mcp"), trust_env=False, timeout=60)
        servers.append((server, thread, client))
        thread.start()
        return client

    yield serving
    for server, thread, client in servers:
        client.close()
        server.stop()
        thread.join()


def namespace_route():
    from starlette.responses import PlainTextResponse

    return [Route("/mine", lambda request: PlainTextResponse(request.state.caller.namespace))]


def test_routes(serving):
    client = serving(offering("routes", "mine", namespace_route()))
    assert (client.get("/mine").status_code, client.get("/other").status_code) == (401, 404)


def test_authenticators(serving):
    knows = Part(identify=lambda token: Caller("mine", "theirs") if token == "sesame" else None)
    mine = offering("authenticators", "mine", knows)
    mine.hipocampo_routes = hookimpl(lambda: [Offer("mine", lambda *_: namespace_route())])
    assert serving(mine).get("/mine", headers={"Authorization": "Bearer sesame"}).text == "theirs"


def test_after_listen(serving):
    urls = queue.Queue()
    client = serving(listening(after_listen=lambda url: urls.put(url)))
    assert urls.get(timeout=60).startswith(str(client.base_url).rstrip("/"))


def test_after_request(serving):
    statuses = queue.Queue()
    serving(listening(after_request=lambda status: statuses.put(status))).get("/other")
    assert statuses.get(timeout=60) == 404


@pytest.fixture
def over_mcp(serving):
    """Serves one more plugin, and returns what `ask` gets from the official MCP client."""

    async def connected(url, ask):
        async with Client(url) as client:
            return await ask(client)

    def over_mcp(plugin, ask):
        return anyio.run(connected, str(serving(plugin, no_auth=True).base_url.join("/mcp")), ask)

    return over_mcp


def test_prompts(over_mcp):
    prompt = McpPrompt("Greets.", lambda memories, given: f"Hi, {given['who']}.", {"who": "Whom."})

    async def ask(client):
        return await client.list_prompts(), await client.get_prompt("mine", {"who": "Ana"})

    listed, got = over_mcp(offering("prompts", "mine", prompt), ask)
    [mine] = [each for each in listed.prompts if each.name == "mine"]
    assert [(each.name, each.description) for each in mine.arguments] == [("who", "Whom.")]
    assert [(each.role, each.content.text) for each in got.messages] == [("user", "Hi, Ana.")]


def test_resources(over_mcp):
    resource = McpResource("mine://{word}", "Echoes.", lambda _, given: given["word"], "text/csv")

    async def ask(client):
        return await client.list_resource_templates(), await client.read_resource("mine://a%20b")

    listed, read = over_mcp(offering("resources", "mine", resource), ask)
    assert "mine://{word}" in [each.uri_template for each in listed.resource_templates]
    assert [(each.text, each.mime_type) for each in read.contents] == [("a b", "text/csv")]


def test_instructions(over_mcp):
    async def ask(client):
        return client.instructions

    assert "\n- Be brief.\n" in over_mcp(offering("instructions", "mine", "Be brief."), ask)
