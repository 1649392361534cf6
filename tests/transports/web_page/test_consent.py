"""OAuth from end to end, with the MCP library's own client and a browser."""

import queue
from html import escape

import httpx
import httpx2
import pytest
from mcp import Client
from mcp.client.oauth import BrowserAuth
from mcp.client.streamable_http import streamable_http_client
from mcp_hosts import ask
from oauth_apps import App
from playwright.sync_api import expect

from hipocampo.transports.tokens import Tokens

NAME = '<img src=x onerror="document.title=1"> & Co'


@pytest.fixture
def window(browser):
    with browser.new_context() as context:
        yield context.new_page()


def test_the_librarys_client_signs_in_renews_and_signs_out(window, portal, site, memories):
    token, links = Tokens(memories.kernel).create(memories.namespace), queue.Queue()

    async def open_url(link):
        links.put(link)

    auth, url = BrowserAuth(NAME, open_url=open_url), f"{site.url}/mcp"

    async def call(tool, **arguments):
        async with (
            httpx2.AsyncClient(auth=auth, timeout=120) as http,
            Client(streamable_http_client(url, http_client=http)) as client,
        ):
            return await ask(client, tool, **arguments)

    saving = portal.start_task_soon(lambda: call("save_hipocampo", content="Signed in"))
    window.goto(links.get(timeout=120))
    expect(window.locator("#client")).to_have_text(NAME)
    expect(window.locator("#destination")).to_contain_text("127.0.0.1:")
    expect(window.locator("main")).to_have_css("max-width", "480px")
    window.get_by_label("Your Hipocampo token").fill("mistyped")
    window.get_by_role("button", name="Allow").click()
    expect(window.get_by_role("alert")).to_contain_text("unknown or revoked")
    window.get_by_label("Your Hipocampo token").fill(token)
    window.keyboard.press("Enter")
    saving.result(120)
    assert memories.get(1).content == "Signed in"

    session = auth.for_server(url)
    first, second = portal.call(session.get_tokens), portal.call(session.refresh)
    assert first.refresh_token != second.refresh_token
    assert "Signed in" in portal.call(lambda: call("get_hipocampo", id=1))
    access = portal.call(session.get_access_token)
    assert site.post(access).status_code == 200
    portal.call(session.delete_tokens)
    assert site.post(access).status_code == 401

    refused = portal.start_task_soon(session.authorize)
    window.goto(links.get(timeout=120))
    window.get_by_role("button", name="Deny").click()
    assert refused.exception(120).error_code == "access_denied"


def test_another_page_can_neither_frame_nor_send_the_form(window, site, memories):
    app = App(site, redirect_uris=[f"{site.url}/back"])
    token = Tokens(memories.kernel).create(memories.namespace)
    link = str(httpx.URL(f"{site.url}/authorize", params=app.query()))
    window.goto(site.url.replace("127.0.0.1", "localhost") + "/elsewhere")
    with window.expect_console_message(lambda message: "frame-ancestors" in message.text):
        window.set_content(
            f'<iframe src="{escape(link)}"></iframe><form method="post" action="{escape(link)}">'
            f'<input name="token" value="{token}"><button>Send</button></form>'
        )
    with window.expect_response(lambda reply: reply.request.method == "POST") as sent:
        window.get_by_role("button", name="Send").click()
    assert sent.value.status == 403
