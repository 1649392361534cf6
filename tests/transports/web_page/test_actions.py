"""An action hits only what the user saw, shows that it is working, and loses no typed text."""

from playwright.sync_api import expect

from hipocampo.transports.tokens import Tokens
from web_page.steps import button, drawn, go, press, save, save_many, says

HOLD_LONG_TIMERS = """() => {
    const real = setTimeout;
    window.setTimeout = (work, delay) => {
        if (delay > 5000) window.endLastTimer = work;
        return real(work, delay);
    };
}"""


def test_an_edit_of_a_memory_that_changed_shows_both_texts(page, visit, memories, agent):
    save(memories, "Deploy on Mondays")
    visit("memory?id=1")
    press(page, "Edit")
    page.get_by_label("Text").fill("Deploy on Mondays at noon")
    agent("update_hipocampo", id=1, content="Deploy on Fridays", project="shop")
    press(page, "Save")
    says(page, "dialog .conflict", "Deploy on Fridays")
    expect(page.get_by_label("Text")).to_have_value("Deploy on Mondays at noon")
    expect(page.get_by_label("Project")).to_have_value("shop")
    assert memories.get(1).content == "Deploy on Fridays"
    press(page, "Save mine anyway")
    says(page, "#memory", "at noon")

    agent("update_hipocampo", id=1, content="Never deploy")
    press(page, "Delete")
    says(page, "dialog .conflict", "Never deploy")
    press(page, "Close", "dialog")
    says(page, "#memory", "Never deploy")
    assert memories.get(1).status == "live"


def test_supersede_erase_and_review_refuse_what_the_user_never_saw(page, visit, memories, agent):
    for code in "abc":
        save(memories, "Run the tests first", code=code)
    visit("memory?id=1")
    press(page, "Erase…")
    expect(button(page, "Erase", "dialog")).to_be_visible()
    agent("hipocampo_dedup", merge=True, ids=[1, 3])
    press(page, "Erase", "dialog")
    says(page, "dialog .conflict", "Merged into it: none #3")
    expect(button(page, "Erase", "dialog")).to_be_hidden()
    press(page, "Cancel")

    go(page, "review")
    decisions = ("Merge into this", "This supersedes the other", "Dismiss: they differ")
    for number, decision in enumerate(decisions):
        code = f"change-{number}"  # No button says this, so it shows when the view is redrawn.
        expect(button(page, decision).first).to_be_visible()
        agent("update_hipocampo", id=2, code=code)
        press(page, decision)
        says(page, "dialog .conflict", code)
        press(page, "Close", "dialog")
        says(page, ".candidates .card >> nth=0", code)
    assert [(memories.get(id).status, memories.get(id).distinct_from) for id in "12"] == [
        ("live", [])
    ] * 2

    go(page, "memory?id=1")
    press(page, "Supersede")
    page.get_by_label("What is true now").fill("Run the linter first")
    agent("save_hipocampo", content="Run nothing", supersedes=[1])
    press(page, "Supersede", "dialog")
    says(page, "dialog .conflict", "Status: current superseded")
    says(page, "dialog .conflict .card", "Run nothing")
    press(page, "Cancel")
    press(page, "Your unsaved text")
    expect(page.get_by_label("What is true now")).to_have_value("Run the linter first")
    expect(button(page, "Supersede", "dialog")).to_have_count(0)
    assert memories.get(memories.get(1).replaced_by).content == "Run nothing"
    assert "linter" not in memories.call("list_memories").text


def test_a_sent_change_shows_its_work_and_offers_no_cancel(page, visit, memories, slow_writes):
    save(memories, "A secret")
    visit("memory?id=1")
    press(page, "Erase…")
    expect(button(page, "Cancel")).to_be_visible()
    with slow_writes():
        press(page, "Erase", "dialog")
        expect(page.locator("dialog .working")).to_be_visible()
        expect(button(page, "Cancel")).to_be_hidden()
        for _ in range(2):
            page.keyboard.press("Escape")
        expect(page.locator("dialog .working")).to_be_visible()
    says(page, "#toast", "Erased.")


def test_a_late_answer_is_not_shown_to_the_next_sign_in(page, visit, memories, slow_writes, url):
    save(memories, "Mine")
    other = Tokens(memories.kernel).create(f"{memories.namespace}-other")
    visit("memory?id=1")
    with page.expect_response("**/delete_hipocampo") as answer, slow_writes():
        press(page, "Delete")
        says(page, "#toast", "Deleting…")
        page.goto(f"{url}/#token={other}")
        says(page, "#who", "-other")
    answer.value.finished()
    go(page, "profile")
    expect(page.locator("#toast")).to_be_empty()
    assert memories.get(1).status == "deleted"


def test_typed_text_outlives_escape_a_reload_and_a_lost_sign_in(page, visit, memories, url):
    save(memories, "Deploy on Mondays")
    tokens, token = Tokens(memories.kernel), visit("memory?id=1")
    press(page, "Edit")
    text = page.get_by_label("Text")
    text.fill("Deploy on Tuesdays")
    page.keyboard.press("Escape")
    says(page, "#toast", "kept as a draft")
    press(page, "Edit")
    page.reload()
    expect(text).to_have_value("Deploy on Tuesdays")

    tokens.revoke(token)  # A restart of `hipocampo ui` does the same to its token.
    press(page, "Save")
    says(page, "main", "What you typed is kept")
    page.goto(f"{url}/#token={tokens.create(memories.namespace)}")
    expect(text).to_have_value("Deploy on Tuesdays")
    press(page, "Save")
    says(page, "#memory", "Tuesdays")
    assert "Tuesdays" not in page.evaluate("JSON.stringify(sessionStorage)")


def test_undo_is_one_key_away_and_the_journal_stays_true(page, visit, memories):
    save(memories, "Deploy on Mondays")
    visit("memory?id=1")
    page.evaluate(HOLD_LONG_TIMERS)
    press(page, "Pin")
    expect(button(page, "Unpin")).to_be_focused()
    press(page, "Delete")
    for said, offered in [("Deleted.", "Undo"), ("Undone.", "Redo"), ("Redone.", "Undo")]:
        says(page, "#toast", said)
        button(page, offered, "#toast").dispatch_event("click", {"detail": 2})  # a double click
        page.keyboard.press("u")
    says(page, "#toast", "Undone.")
    page.mouse.move(0, 0)
    page.evaluate("endLastTimer()")
    expect(page.locator("#toast")).to_be_empty()

    page.get_by_role("link", name="In the journal").click()
    rows = page.locator("main .card")
    expect(rows).to_have_count(6)
    expect(rows.nth(4)).to_contain_text("pinned: Deploy on Mondays")
    page.get_by_label("Kind").select_option("Deleted")
    expect(rows).to_have_count(1)
    expect(rows).to_contain_text("undone by")
    press(page, "Redo", "main")
    expect(button(page, "Undo", "main")).to_be_focused()
    go(page, "memory?id=1")
    press(page, "Restore")
    expect(button(page, "Edit")).to_be_visible()
    assert (memories.get(1).status, memories.get(1).pinned) == ("live", True)


def test_a_merge_that_was_undone_three_times_is_left_by_maintenance(page, visit, memories):
    for session in "ab":
        save(memories, "Run the tests first", session_id=session)
    visit("review")
    press(page, "Merge into this")
    for offered in ("Undo", "Redo", "Undo"):
        press(page, offered, "#toast")
    says(page, "#toast", "Undone.")
    memories.call("hipocampo_maintenance")
    assert [memories.get(id).status for id in "12"] == ["live", "live"]


def test_the_undo_of_many_memories_asks_first(page, visit, memories):
    save_many(memories, [f"Note {number}" for number in range(12)])
    visit("journal?id=1")
    press(page, "Undo", "main")
    says(page, "dialog", "12 memories")
    assert memories.get(1).status == "live"
    press(page, "Undo", "dialog")
    says(page, "main", "undone by")
    drawn(page)
    assert memories.get(1).status == "deleted"
