"""The views as a user first meets them, and the guards around their data."""

import subprocess
import sys
import time
from datetime import UTC, datetime, timedelta

import httpx
from mcp_hosts import serving
from playwright.sync_api import expect

from hipocampo.services.conversations import CONVERSATIONS, Exchange
from hipocampo.services.recall import RECALL, Occasion
from hipocampo.transports.tokens import Tokens
from web_page.steps import drawn, go, press, save, says

HOSTILE = '<img src=x onerror="window.hit=1"><script>window.hit=1</script><b>bold</b> payload'


def test_search_edit_and_undo(page, visit, memories, meanings):
    save(memories, "The staging database listens on port 5433", project="shop")
    save(memories, "Los martes hay reunión de equipo")
    visit("search")
    expect(page.get_by_role("searchbox")).to_be_focused()
    page.keyboard.type("which port does staging use")
    first = page.locator("#results .card").first
    expect(first.locator("mark")).to_have_text(["staging", "port"])
    expect(page.locator(".pipeline tr", has_text="vector")).to_contain_text("ms")
    expect(page.locator(".pipeline .scale span")).to_have_text(["70", "40"])
    page.get_by_label("Compare with").select_option("classic")
    expect(page.locator(".pipeline figcaption strong")).to_have_text(["ssc", "classic"])
    assert memories.call("hipocampo_stats").data["searches"]["count"] == 0

    first.get_by_role("link").click()
    press(page, "Edit")
    page.get_by_label("Text").fill("The staging database listens on port 6543")
    press(page, "Save")
    expect(page.locator("#history del")).to_have_text(["5433"])
    expect(page.locator("#history ins")).to_have_text(["6543"])
    assert (memories.get(1).project, memories.get(1).happened_at) == ("shop", None)
    press(page, "Undo", "#toast")
    expect(page.locator("#memory")).to_contain_text("5433")
    assert memories.get(1).content.endswith("5433")


def test_pin_supersede_delete_and_erase(page, visit, memories):
    save(memories, "Deploy on Mondays", project="shop")
    visit("memory?id=1")
    press(page, "Pin")
    expect(page.locator("#memory")).to_contain_text("pinned")
    press(page, "Supersede")
    page.get_by_label("What is true now").fill("Deploy on Tuesdays")
    press(page, "Supersede", "dialog")
    expect(page.locator("#memory")).to_contain_text("Tuesdays")
    successor = memories.get(memories.get(1).replaced_by)
    assert (successor.project, successor.pinned) == ("shop", True)
    press(page, "Delete")
    says(page, "main .notice", "Deleted")
    press(page, "Erase…")
    press(page, "Erase", "dialog")
    expect(page.get_by_role("heading", name="Timeline")).to_be_visible()
    assert [each.id for each in memories.catalogue.where("project = 'shop'")] == ["1"]


def test_html_and_script_stay_inert_in_every_view_and_fit_a_phone(page, visit, memories):
    labels = {"project": HOSTILE, "code": HOSTILE, "categories": [HOSTILE], "session_id": HOSTILE}
    old = datetime.now(UTC) - timedelta(days=100)
    for text in (HOSTILE, HOSTILE + ".", "x" * 300):
        save(memories, text, happened_at=old, attachments={"code_snippet": HOSTILE}, **labels)
    memories.update(3, content=HOSTILE + " " + "y" * 300)
    memories.save("memory_items", HOSTILE)
    said = Exchange("codex", "talk", HOSTILE, HOSTILE + "z" * 300, project=HOSTILE)
    memories.kernel.registry.service(CONVERSATIONS).keep(memories, [said])
    occasion = Occasion("codex", "other", "", HOSTILE, time.monotonic() + 60)
    memories.kernel.registry.service(RECALL).on_prompt(memories, occasion, HOSTILE)
    memories.call("hipocampo_checkpoint", {"dry_run": False})
    page.set_viewport_size({"width": 360, "height": 700})
    visit("timeline")
    assert page.locator("main .card").first.bounding_box()["y"] < 500
    page.locator(".checkpoint summary").click()
    expect(page.locator(".checkpoint .card")).to_have_count(3)
    views = ["search?query=payload", "profile", "review", "memory?id=3", "journal", "projects"]
    for view in ["timeline", *views, "conversations", "conversations?session=talk", "recalled"]:
        go(page, view)
        expect(page.locator("main .text", has_text=HOSTILE).first).to_be_visible()
        assert page.locator("main img, main script, main b").count() == 0
        assert page.evaluate("window.hit") is None
        assert page.evaluate("document.documentElement.scrollWidth") <= 360, view


def test_signing_in_and_a_read_only_token(page, url, memories):
    save(memories, "Look, do not touch")
    page.goto(f"{url}/#/memory?id=1")
    drawn(page)
    page.get_by_label("Token").fill("wrong")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("unknown or revoked")
    page.get_by_label("Token").fill(
        Tokens(memories.kernel).create(memories.namespace, read_only=True)
    )
    page.keyboard.press("Enter")
    expect(page.locator("#memory")).to_contain_text("Look, do not touch")
    expect(page.locator("main button")).to_have_count(0)
    page.goto(f"{url}/#/memory?id=9")
    expect(page.get_by_role("alert")).to_contain_text("No memory has id 9")


def test_data_calls_need_a_token_and_keep_to_its_rights(url, kernel, memories):
    save(memories, "Private")
    tokens = Tokens(kernel)

    def status(tool, token, base=url, **headers):
        headers |= {"Authorization": f"Bearer {token}"} if token else {}
        return httpx.post(f"{base}/api/{tool}", json={"id": 1}, headers=headers).status_code

    own = tokens.create(memories.namespace)
    assert "script-src 'self'" in httpx.get(url).headers["content-security-policy"]
    assert status("get_hipocampo", own) == 200
    assert status("get_hipocampo", None) == 401
    assert status("get_hipocampo", tokens.create("somebody-else")) == 404
    assert status("erase_memory", tokens.create(memories.namespace, read_only=True)) == 400
    assert status("erase_memory", own, Origin="https://elsewhere.example") == 403
    with serving(kernel, no_auth=True) as open_site:
        assert status("list_memories", None, open_site.url) == 401
    assert httpx.get(f"{url}/static/..%2Froutes.py").status_code == 404
    assert memories.get(1).status == "live"


def test_the_ui_command_opens_a_private_file_that_signs_in(page, environment, tmp_path, own_url):
    opener = tmp_path / "browser"
    opener.write_text(
        f'#!/bin/sh\necho "$1" > {tmp_path}/link; mv {tmp_path}/link {tmp_path}/opened\n'
    )
    opener.chmod(0o755)
    own = {"BROWSER": str(opener), "HIPOCAMPO_DATABASE_URL": own_url}
    command = [sys.executable, "-m", "hipocampo", "ui"]
    with subprocess.Popen(command, env=environment | own, stdout=subprocess.PIPE, text=True) as ui:
        try:
            link = ui.stdout.readline().strip()
            page.goto(link)
            expect(page.get_by_text("No memories yet")).to_be_visible()
            assert "token" not in page.url
            loaded = page.evaluate("performance.getEntriesByType('resource').map(e => e.name)")
            assert {httpx.URL(each).host for each in loaded} == {"127.0.0.1"}
            page.get_by_role("link", name="Status").click()
            expect(page.get_by_text("Plugins in use")).to_be_visible()
            opened = (tmp_path / "opened").read_text().strip()
            assert link.partition("#token=")[2] not in opened
            with open(opened.removeprefix("file://")) as door:  # noqa: PTH123
                assert link in door.read()
        finally:
            ui.terminate()
    assert ui.returncode == 0
