"""Words are for people, dates are in the stated zone, and a view says all that it should."""

import re
from datetime import datetime, time

from playwright.sync_api import expect

from hipocampo.plugins.maintenance.dedup import review
from web_page.steps import button, drawn, go, press, save, save_many, says


def test_dates_are_read_and_shown_in_the_servers_zone(page, visit, memories):
    for when in ("09T23:30", "10T00:30", "11", "12T23:30", "13T00:30"):
        save(memories, f"At {when}", happened_at=f"2026-03-{when}")
    visit("search?created_after=2026-03-10&created_before=2026-03-12")
    says(page, "footer", "America/Mexico City")
    days = [re.compile(f"Mar {day}, 2026") for day in (12, 11, 10)]
    expect(page.locator("#results .card")).to_have_text(days)

    go(page, "memory?id=4")
    press(page, "Edit")
    expect(page.get_by_label("Time of day")).to_have_value("23:30")
    page.get_by_label("Date").fill("2026-03-14")
    page.get_by_label("Time of day").fill("")
    press(page, "Save")
    expect(page.locator("#memory dd").first).to_have_text("Mar 14, 2026")
    press(page, "Edit")
    page.get_by_label("Date").fill("")
    press(page, "Save")
    expect(page.locator("#memory")).not_to_contain_text("Mar 14")
    assert memories.get(4).happened_at is None
    saved_on = memories.get(4).saved_at.astimezone(memories.zone).date()
    press(page, "Edit")
    page.get_by_label("Time of day").fill("23:15")
    press(page, "Save")
    says(page, "#memory dd >> nth=0", "11:15")
    assert memories.get(4).happened_at == datetime.combine(saved_on, time(23, 15), memories.zone)

    go(page, "memory?id=3")
    press(page, "Erase…")
    says(page, "dialog pre", "(Mar 11, 2026)")


def test_the_profile_holds_every_fact_and_moves_them_by_title(page, visit, memories):
    save(memories, "I am allergic to nuts", memory_type="profile")
    fact = memories.save("memory_items", "My wife runs our shop", categories=["goals"]).memory.id
    visit("profile")
    says(page, "section:has(h2:text-is('Other'))", "allergic to nuts")
    page.get_by_role("link", name="My wife").first.click()
    press(page, "Edit")
    page.get_by_label("Text").fill(" ")
    press(page, "Save")
    expect(page.locator("dialog .failure")).to_have_text("Text must not be empty.")
    page.get_by_label("Text").fill("My wife runs our shop")
    for title in ("Goals", "Relationships"):
        page.get_by_label(title).uncheck()
    page.get_by_label("Other categories").fill("Work")
    press(page, "Save")
    says(page, "#toast", "under Relationships, because facts about family always are")
    assert "Changed:" not in page.locator("#toast").inner_text()
    assert memories.get(fact).categories == ["work_life", "relationships"]


def test_a_whole_group_is_merged_and_a_fact_stays_in_the_profile(page, visit, memories):
    fact = memories.save("memory_items", "I drink tea", attachments={"extra": "Green"}).memory.id
    for code in "abcdef":
        save(memories, "I drink tea", code=code)
    visit("review")
    page.get_by_text("3 more copies").click()
    expect(page.locator(".candidates .card")).to_have_count(7)
    expect(button(page, "Merge into this")).to_have_count(1)
    press(page, "Merge into this")
    says(page, "#toast", "Merged.")
    says(page, "#duplicates", "No duplicates among those compared")
    says(page, "#duplicates .notice", re.compile("not (been )?compared"))
    assert (len(memories.get(fact).merged), memories.get(fact).attachments) == (
        6,
        {"extra": "Green"},
    )


def test_review_reaches_old_pairs_and_a_dismissal_lasts(
    page, visit, memories, meanings, agent, monkeypatch
):
    monkeypatch.setattr(review, "_SECONDS", 0)  # The page has to ask for each batch.
    pair = [
        f"Remember to {verb} the staging database every night" for verb in ("back up", "backup")
    ]
    save_many(memories, pair, project="shop")
    # The agent's listing stops short of the pair. Projects of their own keep these from pairing.
    memories.save_all(
        [{"target": "memoria_vectorial", "content": "ok", "project": f"p{n}"} for n in range(520)]
    )
    memories.reindex()
    visit("review")
    drawn(page)
    [group] = memories.call("review_duplicates").data["groups"]
    assert [each["id"] for each in group["memories"]] == [2, 1]
    page.locator(".candidates").get_by_role("button", name=re.compile("differ|Both")).click()
    says(page, "#toast", "kept apart")
    agent("save_hipocampo", content=pair[0], project="shop", session_id="later")
    memories.call("hipocampo_maintenance", {"tasks": ["dedup"]})
    page.reload()
    says(page, "#duplicates .empty", "No duplicates")
    drawn(page)
    expect(page.locator(".candidates")).to_have_count(0)


def test_only_what_differs_or_matches_is_marked(page, visit, memories):
    words = [f"word{number}" for number in range(2600)]
    save(memories, " ".join(words))
    words[3], words[-3] = "very early on", "late"
    memories.update(1, content=" ".join(words))
    save(memories, "Fixed PAY-481 in the webhook")
    visit("memory?id=1")
    expect(page.locator("#history ins")).to_have_text(["very early on", "late"])
    memories.update(2, content="Fixed PAY-481 in the webhook today")
    go(page, "journal?kind=update")
    expect(page.locator("main ins")).to_have_text(["today", "very early on"])
    expect(page.locator("main del")).to_have_text(["word3"])
    for query, marked in [("PAY-9999", "PAY"), ("webhoko", "webhook")]:
        go(page, f"search?query={query}")
        expect(page.locator("#results mark")).to_have_text([marked])


def test_no_words_for_agents_and_no_links_to_erased_memories(page, visit, memories, meanings):
    memories.save("memory_items", "I live in Madrid")
    old, new = save(memories, "Old news"), save(memories, "Fresh news")
    memories.supersede(old, new)
    note = save(memories, "A summary", derived_from=[new])
    memories.erase(new)
    visit("profile")
    press(page, "Add a fact")
    page.get_by_label("One fact").fill("I live in Lisbon")
    press(page, "Save")
    says(page, "#toast", "Saved under Personal")
    says(page, "#toast", re.compile("#[0-9a-f-]{8,20}: I live in Madrid"))
    assert not re.search("[=`_]", page.locator("#toast").inner_text())
    for view in (f"memory?id={old}", f"memory?id={note}", "journal", "status", "recalled"):
        go(page, view)
        assert page.locator(f"main a[href$='memory?id={new}']").count() == 0, view
        assert "`" not in page.locator("main").inner_text(), view


def test_the_journal_finds_every_supersession_and_says_what_changed(page, visit, memories, agent):
    opening = "The release notes begin with a long preamble. " * 8
    save(memories, f"{opening}They ship on Mondays", project="shop")
    memories.update(1, content=f"{opening}They ship on Fridays")
    agent("save_hipocampo", content="Nothing ships", supersedes=[1])
    memories.call("rename_project", {"project": "shop", "to": "store"})
    visit("journal?id=1")
    says(page, "main .card >> nth=0", "moved from shop to store")
    expect(page.locator("main ins")).to_have_text(["Fridays"])
    go(page, "journal?kind=supersede")
    expect(page.locator("main .card")).to_have_text([re.compile("#1 superseded.*Nothing ships")])


def test_an_id_as_the_page_writes_it_leads_to_its_memory(page, visit, memories):
    fact = memories.save("memory_items", "I drink tea").memory.id
    visit(f"memory?id={fact}")
    written = page.locator("h1 .id").inner_text()
    go(page, "search")
    page.get_by_role("searchbox").fill(written)
    says(page, ".card:has-text('Has this id')", "I drink tea")
    # Eight digits would be read as the number of a note.
    shorten = "id => import('./static/words.js').then(words => words.shortId(id))"
    assert page.evaluate(shorten, "12345678-9abc-4def-8000-000000000000") == "#12345678-9a"
