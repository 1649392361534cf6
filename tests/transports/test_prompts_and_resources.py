"""Prompts and resources run in the caller's namespace, with its rights and in its turn."""

import threading
import uuid
from functools import partial
from types import SimpleNamespace

import anyio
import pytest
from mcp import MCPError
from mcp_hosts import MODES, serving, stdio_client, wait_until

from hipocampo import ConfigError, McpPrompt, McpResource, Offer, hookimpl
from hipocampo.transports.shared.turns import share_of_pool

pytestmark = pytest.mark.anyio
TARGET = "memoria_vectorial"


def offering(functions):
    """Offers each function as the prompt of its name, and as the resource with its URI."""
    prompts = {uri.split(":")[0]: McpPrompt("", run, {"x": ""}) for uri, run in functions.items()}
    resources = {uri: McpResource(uri, "", run) for uri, run in functions.items()}

    def hook(parts):
        return hookimpl(lambda: [Offer(n, lambda *_, p=part: p) for n, part in parts.items()])

    return SimpleNamespace(hipocampo_prompts=hook(prompts), hipocampo_resources=hook(resources))


@pytest.fixture
def site_of(make_kernel):
    def site_of(functions, transport="http"):
        kernel = make_kernel(extra_plugins={"mine": offering(functions)})
        kernel.start_background = lambda: None
        return serving(kernel, transport)

    return site_of


async def as_prompt(client, name, x):
    return (await client.get_prompt(name, {"x": x})).messages[0].content.text


async def as_resource(client, name, x):
    result = await client.read_resource(f"{name}://{x}")
    assert result.cache_scope != "public"
    return result.contents[0].text


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("transport", ["http", "sse"])
async def test_each_token_gets_its_own_namespace_and_rights(site_of, host, tokens, transport, mode):
    ana, bob = (host.memories(uuid.uuid4().hex) for _ in range(2))
    ana.save_all([{"target": TARGET, "content": text} for text in ("Ana's first.", "Her second.")])
    bob.save(TARGET, "Bob's only.")
    functions = {
        "note://{x}": lambda memories, given: memories.get(given["x"]).content,
        "write://{x}": lambda memories, given: memories.save(TARGET, given["x"]).memory.content,
    }
    with site_of(functions, transport) as site:
        async with (
            site.client(tokens.create(ana.namespace), mode) as hers,
            site.client(tokens.create(bob.namespace, read_only=True), mode) as his,
        ):
            for read in (as_prompt, as_resource):
                assert await read(hers, "note", "1") == "Ana's first."
                assert await read(his, "note", "1") == "Bob's only."
                with pytest.raises(MCPError, match="No memory") as refusal:
                    await read(his, "note", "2")
                assert refusal.value.code == -32602
                assert await read(hers, "write", "hello") == "hello"
                with pytest.raises(MCPError, match="read-only"):
                    await read(his, "write", "hello")
            assert "save_hipocampo" not in await as_resource(his, "hipocampo", "info")


async def test_bad_requests_are_named_and_crashes_show_no_internals(site_of, token):
    functions = {
        "echo://{x}": lambda memories, given: given.get("x", "nothing"),
        "crash://{x}": lambda memories, given: {}["private detail"],
        "any://{x}": lambda memories, given: "template",
        "any://fixed": lambda memories, given: "fixed",
    }
    with site_of(functions) as site:
        async with site.client(token) as client:
            assert await as_prompt(client, "echo", " ") == "nothing"
            assert await as_resource(client, "echo", "a%00") == "a\ufffd"
            assert await as_resource(client, "any", "fixed") == "fixed"
            with pytest.raises(MCPError, match="Did you mean 'echo'"):
                await client.get_prompt("echos")
            with pytest.raises(MCPError, match="No argument is named 'y'"):
                await client.get_prompt("echo", {"y": "1"})
            for read in (as_prompt, as_resource):
                with pytest.raises(MCPError, match="unexpectedly") as failure:
                    await read(client, "crash", "1")
                assert failure.value.code == -32603 and "private" not in str(failure.value)


@pytest.mark.parametrize("uri", ["bad://{x", "bad://a{/x*}"])
def test_an_unusable_template_is_refused_at_the_start(site_of, uri):
    with pytest.raises(ConfigError, match="The resource bad://"), site_of({uri: str}):
        pass


async def test_a_burst_waits_behind_itself_only(site_of, host, tokens, token):
    entered, release, share = [], threading.Event(), share_of_pool(host)

    def hold(memories, given):
        entered.append(given["x"])
        return str(release.wait(120))

    with site_of({"hold://{x}": hold}) as site:
        async with (
            site.client(token) as busy,
            site.client(tokens.create("other")) as other,
            anyio.create_task_group() as burst,
        ):
            try:
                for number, read in enumerate([as_prompt, as_resource] * (share + 1)):
                    burst.start_soon(read, busy, "hold", str(number))
                await anyio.to_thread.run_sync(wait_until, lambda: len(entered) >= share)
                assert "Tools:" in await as_resource(other, "hipocampo", "info")
                assert len(entered) == share
            finally:
                release.set()
    assert len(entered) == 2 * (share + 1)


async def test_stdio_serves_offered_resources(own_database):
    async with stdio_client(own_database) as client:
        assert "- save_hipocampo: " in await as_resource(client, "hipocampo", "info")


@pytest.mark.parametrize("mode", MODES)
async def test_memories_and_briefings_are_resources_of_the_callers_namespace(
    host, web, tokens, mode
):
    ana, bob = (host.memories(uuid.uuid4().hex) for _ in range(2))
    old = ana.save(TARGET, "The shop runs on port 5433.", project="acme/año shop").memory
    ana.save(TARGET, "The shop runs on port 6000.", project=old.project, supersedes=[old.id])
    ana.save(TARGET, "The blog is built with Hugo.", project="blog")
    long = ana.save(TARGET, "A long log.", attachments={"code_snippet": "-" * 5000 + "end"}).memory
    fact = ana.save("memory_items", "Ana is allergic to nuts.").memory
    async with (
        web.client(tokens.create(ana.namespace, read_only=True), mode) as hers,
        web.client(tokens.create(bob.namespace), mode) as his,
    ):
        fixed = {each.uri for each in (await hers.list_resources()).resources}
        assert fixed == {"hipocampo://info", "hipocampo://memories", "hipocampo://briefing"}
        templates = (await hers.list_resource_templates()).resource_templates
        assert {each.uri_template for each in templates} == {
            "hipocampo://memories/{id}",
            "hipocampo://briefing/{+project}",
        }
        read = partial(as_resource, hers, "hipocampo")
        latest = await read("memories")
        assert f"id={fact.id} " in latest and "6000" in latest and "5433" not in latest
        assert "nuts" in await read(f"memories/{fact.id}")
        assert (await read(f"memories/{long.id}")).endswith("-" * 5000 + "end")
        outdated = await read(f"memories/{old.id}")
        assert "status: retired" in outdated and "current): The shop runs on port 6000" in outdated
        assert "Hugo" in await read("briefing")
        for project in ("acme/a%C3%B1o%20shop", "ACME%2Faño shop"):
            briefing = await read(f"briefing/{project}")
            assert "6000" in briefing and "nuts" in briefing and "Hugo" not in briefing

        for path in ("memories", "briefing", "briefing/blog"):
            text = await as_resource(his, "hipocampo", path)
            assert not any(word in text for word in ("shop", "Hugo", "nuts"))
        for memory_id in (old.id, fact.id, "nonsense", "9" * 30, "%00", ""):
            with pytest.raises(MCPError) as refusal:
                await as_resource(his, "hipocampo", f"memories/{memory_id}")
            assert refusal.value.code == -32602
