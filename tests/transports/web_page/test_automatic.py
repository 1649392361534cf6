"""The views of what was captured and recalled, of projects, and of facts through time."""

import time
from datetime import UTC, datetime

from playwright.sync_api import expect

from hipocampo.plugins.automatic import capture
from hipocampo.services.conversations import CONVERSATIONS, Exchange
from hipocampo.services.recall import RECALL, Occasion
from web_page.steps import button, drawn, go, press, save, says


def test_a_conversation_is_opened_kept_as_a_note_and_erased(page, visit, memories):
    at = datetime(2026, 3, 10, 18, tzinfo=UTC)
    store = memories.kernel.registry.service(CONVERSATIONS)
    store.keep(
        memories,
        [
            Exchange("codex", "one", "Why does the build fail?", "Node is too old.", at=at),
            Exchange("cursor", "two", "What is for lunch today?", "Soup, and bread.", at=at),
        ],
    )
    visit("conversations")
    press(page, "Pause capture")
    says(page, "main .notice", "paused")
    assert not store.allows(memories, "three", "")
    go(page, "recalled")
    says(page, "main .notice", "paused")
    go(page, "conversations")
    press(page, "Resume capture")
    expect(button(page, "Pause capture")).to_be_focused()
    page.get_by_label("Client").select_option("codex")
    expect(page.locator("main .card")).to_have_count(1)
    page.get_by_role("link", name="Why does the build fail?").click()
    press(page, "Keep as a note")
    page.get_by_role("textbox", name="Note").fill("The build needs a newer Node")
    press(page, "Keep", "dialog")
    says(page, "#toast", "Kept as note")
    [note] = memories.catalogue.where("derived_from <> '{}'")
    assert memories.get(note.derived_from[0]).attachments == {"answer": "Node is too old."}

    press(page, "Erase session…")
    says(page, "dialog", "The build needs a newer Node")
    press(page, "Erase", "dialog")
    expect(page.locator("main .card")).to_have_text(
        ["cursorMar 10, 20261 exchangeWhat is for lunch today?"]
    )
    assert memories.get(note.id).status == "live"


def test_not_useful_keeps_a_memory_from_being_recalled(page, visit, memories, meanings):
    save(memories, "The payment webhook ran twice on retry. We now store the event id.")
    recaller, prompt = (
        memories.kernel.registry.service(RECALL),
        "Why did the payment webhook run twice on retry?",
    )

    def recalled(session, prompt):
        occasion = Occasion("codex", session, "", "shop", time.monotonic() + 60)
        return recaller.on_prompt(memories, occasion, prompt)

    assert "event id" in recalled("one", prompt)
    assert not recalled("one", "Write a short poem about the autumn rain")
    visit("recalled")
    says(page, "section:has-text('autumn rain')", "Nothing was recalled.")
    says(page, "section:has-text('Why did') .card", "event id")
    press(page, "Not useful")
    expect(button(page, "Allow it again")).to_be_focused()
    assert not recalled("two", prompt)
    go(page, "journal?kind=feedback")
    says(page, "main .card", "memory #1 was not useful")


def test_a_fact_is_settled_by_keyboard_and_followed_through_time(page, visit, memories, meanings):
    for day, port in [("2026-01-10", 25), ("2026-03-10", 587)]:
        save(memories, f"The mail relay MAIL-7 listens on port {port}", happened_at=day)
    save(memories, "MAIL-7 is owned by the platform team", happened_at="2026-03-11")
    visit("search?query=which port does the mail relay listen on")
    says(page, "#results .card:has-text('port 25') .card", "port 587")

    go(page, "memory?id=1")
    says(page, "#later", "port 587")
    go(page, "review")
    expect(page.locator("#contested .candidates mark")).to_have_text(["25", "587"])
    expect(page.locator(".candidates")).to_have_count(1)
    page.keyboard.press("j")
    page.keyboard.press("2")
    expect(page.locator(".candidates")).to_have_count(0)
    assert memories.get(1).replaced_by == "2"
    expect(page.locator("#toast span")).to_have_text("Superseded.")

    go(page, "memory?id=2")
    spans = page.locator("#chain strong")
    expect(spans).to_have_text(["Jan 10, 2026 – Mar 10, 2026", "Since Mar 10, 2026"])
    says(page, "#related", "platform team")
    go(page, "search?query=mail relay port")
    page.get_by_label("As of").fill("2026-02-01")
    for words in ("port 25", "superseded", "until Mar 10, 2026"):
        says(page, "#results .card >> nth=0", words)
    expect(page.locator("#results")).not_to_contain_text("port 587")


def test_a_changed_fact_is_flagged_in_the_profile_and_settled_there(
    page, visit, memories, meanings
):
    for day, city in [("2024-02-01", "Madrid"), ("2026-02-01", "Lisboa")]:
        memories.save("memory_items", f"Vivo en {city}", happened_at=day)
    visit("review")
    expect(page.locator("#contested mark")).to_have_text(["Madrid", "Lisboa"])
    go(page, "profile")
    facts = page.locator("section:has(h2:text-is('Personal')) .fact")
    expect(facts).to_have_text(["Vivo en Lisboa", "Vivo en Madrid Feb 1, 2024, may be outdated"])
    facts.last.click()
    expect(page.get_by_text("Vivo en Lisboa")).to_have_count(1)
    press(page, "Both are true")
    expect(page.locator("#later")).to_have_count(0)
    press(page, "Undo", "#toast")
    press(page, "This supersedes it")
    says(page, "main .notice", "Superseded by")
    go(page, "profile")
    expect(facts).to_have_text(["Vivo en Lisboa"])


def test_the_keyboard_reaches_every_contested_pair(page, visit, memories, meanings):
    for number in range(16):
        for day, port in [("2026-01-10", 25), ("2026-03-10", 587)]:
            text = f"The relay MAIL-{number} listens on port {port}"
            save(memories, text, happened_at=day, project=f"site {number}")
    for code in "ab":
        save(memories, "Run the tests first", code=code)
    visit("review")
    drawn(page)
    says(page, "#contested", "16 pairs")
    pairs = page.locator("#contested .candidates")
    for position in range(16):
        page.keyboard.press("j")
        expect(pairs.nth(position)).to_be_focused()
    expect(pairs.last).to_be_in_viewport()
    expect(page.locator("#contested")).not_to_contain_text("100%")
    page.keyboard.press("j")
    says(page, "#duplicates .candidates:focus", "Run the tests first")


def test_projects_are_renamed_merged_and_briefed(page, visit, memories, monkeypatch):
    save(memories, "Never deploy on Fridays", project="shop", pinned=True)
    save(memories, "The cart is cached", project="web-shop")
    visit("projects")
    press(page, "Rename", ".card:has(h2:text-is('shop'))")
    page.get_by_label("New name").fill("store")
    press(page, "Rename", "dialog")
    expect(page.get_by_role("heading", name="store")).to_be_visible()
    drawn(page)
    press(page, "Merge…", ".card:has(h2:text-is('web-shop'))")
    page.get_by_label("Into").select_option("store")
    press(page, "Merge", "dialog")
    says(page, ".card:has(h2:text-is('store'))", "2 notes")
    page.locator(".card:has(h2:text-is('store'))").get_by_role("link", name="Briefing").click()
    briefing = page.locator("#briefing").text_content()
    assert "Never deploy on Fridays" in briefing
    assert briefing == memories.call("preload_context", {"project": "store"}).text

    monkeypatch.setattr(memories.kernel.registry.part(capture.JOB), "briefing", 200)
    page.reload()
    shorter = memories.call("preload_context", {"project": "store", "budget": 200}).text
    assert briefing != page.locator("#briefing").text_content() == shorter
