import json

import pytest
from mcp import MCPError
from mcp_hosts import INITIALIZE, MODES, ask, request, saved_id, serving

from hipocampo import fields
from hipocampo.transports.shared.wire import mend

pytestmark = pytest.mark.anyio


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("transport", ["http", "sse"])
async def test_the_official_client_saves_finds_and_hears_of_progress(host, token, transport, mode):
    heard = []

    async def hear(progress, total, message):
        heard.append((progress, total, message))

    with serving(host, transport) as site:
        async with site.client(token, mode) as client:
            saved = await ask(client, "save_hipocampo", content="El proxy necesita el puerto 3128")
            found = await ask(client, "search_hipocampo", query="proxy port", format="json")
            await client.call_tool("probe_steps", progress_callback=hear)
    assert str(json.loads(found)["results"][0]["id"]) == saved_id(saved)
    figures = [progress for progress, _, _ in heard]
    assert figures == sorted(set(figures)) and len(figures) < 500
    assert heard[0] == (0, 500, "Reading") and heard[-1] == (1001, 1001, "Writing")


@pytest.mark.parametrize("revision", ["2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25"])
def test_each_handshake_revision_is_spoken(web, token, revision):
    opening = INITIALIZE | {"params": INITIALIZE["params"] | {"protocolVersion": revision}}
    assert web.post(token, opening, "/mcp/").json()["result"]["protocolVersion"] == revision


async def test_agents_are_offered_their_tools_with_honest_hints(host, web, token):
    async with web.client(token) as client:
        listed = {each.name: each for each in (await client.list_tools()).tools}
    offered = host.registry.all("tools")
    assert listed.keys() == {name for name, each in offered.items() if each.for_agents}
    assert listed["search_hipocampo"].annotations.read_only_hint
    assert "required" not in listed["search_hipocampo"].input_schema
    assert listed["save_hipocampo"].input_schema["required"] == ["content"]
    assert listed["save_hipocampo"].annotations.destructive_hint is False
    assert listed["delete_hipocampo"].annotations.destructive_hint is True


@pytest.mark.parametrize("mode", MODES)
async def test_a_tool_that_is_unknown_or_not_for_agents_is_a_protocol_error(
    web, token, memories, mode
):
    memory = memories.save("memoria_vectorial", "Keep me").memory
    async with web.client(token, mode) as client:
        with pytest.raises(MCPError, match="No tool is named 'erase_memory'"):
            await client.call_tool("erase_memory", {"id": memory.id})
        with pytest.raises(MCPError, match="Did you mean 'get_hipocampo'") as refusal:
            await client.call_tool("get_hippocampo", {"id": memory.id})
    assert refusal.value.code == -32602
    assert memories.get(memory.id).status == "live"


async def test_instructions_and_the_info_resource_name_only_enabled_tools(make_kernel, token):
    kernel = make_kernel(plugins={"corrections": False})
    kernel.start_background = lambda: None
    with serving(kernel) as site:
        async with site.client(token) as client:
            info = (await client.read_resource("hipocampo://info")).contents[0].text
            with pytest.raises(MCPError, match="hipocampo://info"):
                await client.read_resource("hipocampo://other")
            texts = [client.instructions, info]
    for text in texts:
        assert text.index("search_hipocampo") < text.index("save_hipocampo")
        assert "update_hipocampo" not in text and "hipocampo_undo" not in text


def test_failures_set_is_error_and_show_no_internals(web, token, caplog):
    assert web.call(token, "save_hipocampo", content=" ") == ("content: must not be empty.", True)
    assert web.call(token, "probe_fail") == ("It went badly.", True)
    text, failed = web.call(token, "probe_crash", text="private detail")
    assert failed and "unexpectedly" in text and "private" not in text and "KeyError" not in text
    assert any(record.exc_info and record.exc_info[0] is KeyError for record in caplog.records)


def test_broken_text_does_not_lose_the_save(web, token, memories):
    body = json.dumps(
        request("save_hipocampo", content="log \ud83d cut\0 😀 BYTE \\ud800")
    ).encode()
    reply = web.post(token, body.replace(b"BYTE", b"\xff")).json()["result"]["content"][0]["text"]
    assert memories.get(saved_id(reply)).content == "log \ufffd cut\ufffd 😀 \ufffd \\ud800"


@pytest.mark.parametrize("message", [b'{"a": "\\ud800"', b"[" * 10_000 + b'"\\ud800"'], ids=len)
def test_what_cannot_be_mended_is_left_for_the_library_to_refuse(web, token, message):
    assert mend(message) == message.decode()
    assert web.post(token, message).status_code == 400


def test_the_longest_texts_fit_in_a_request_however_they_are_escaped(web, token):
    longest = "😀" * fields.MAX_TEXT
    text, failed = web.call(token, "save_hipocampo", content=longest + "x", code_snippet=longest)
    assert failed and text.startswith("content: has 1,048,577 characters")
    assert "code_snippet" not in text
