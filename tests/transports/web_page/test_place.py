"""A view keeps its place, its focus and its address, and a list goes on after a change."""

from playwright.sync_api import expect

from web_page.steps import button, drawn, go, press, save, save_many, says


def test_back_and_reload_return_to_the_same_card(page, visit, memories):
    save_many(memories, [f"Note {number}" for number in range(70)], project="shop")
    visit("timeline?project=shop")
    press(page, "Show more")
    link = page.get_by_role("link", name="#25", exact=True)
    link.scroll_into_view_if_needed()
    top = link.bounding_box()["y"]
    link.click()
    press(page, "Edit")
    for back in (page.go_back, page.reload):
        back()
        expect(link).to_be_focused()
        assert abs(link.bounding_box()["y"] - top) < 2
    expect(page.locator("dialog")).to_have_count(0)


def test_lists_go_on_after_their_last_card_is_moved_or_erased(page, visit, memories, agent):
    save_many(memories, [f"Note {number}" for number in range(65)], project="shop")
    visit("timeline?project=shop")
    cards = page.locator("main .card")
    expect(cards).to_have_count(30)
    agent("update_hipocampo", id=36, happened_at="1999-01-01")
    press(page, "Show more")
    expect(cards).to_have_count(60)
    memories.erase(6)
    press(page, "Show more")
    expect(cards).to_have_count(65)

    go(page, "search?project=shop")
    expect(cards).to_have_count(10)
    memories.erase(56)
    press(page, "Show more")
    expect(page.get_by_role("link", name="#55", exact=True)).to_be_visible()


def test_review_is_worked_through_by_keyboard_without_losing_the_place(page, visit, memories):
    for code in "ab":
        save_many(memories, [f"Rule {number}" for number in range(12)], code=code)
    visit("review")
    press(page, "Show more")
    groups = page.locator(".candidates")
    expect(groups.nth(8)).to_be_focused()
    page.keyboard.press("j")
    for key, rule, left in [("m", 2, 11), ("b", 1, 10)]:
        says(page, ".candidates:focus", f"Rule {rule}")
        page.keyboard.press(key)
        expect(groups).to_have_count(left)
        drawn(page)
    expect(page.locator(".candidates:focus", has_text="Rule 0")).to_be_in_viewport()
    assert page.evaluate("scrollY") > 500
    assert (memories.get(3).status, memories.get(14).is_distinct_from(memories.get(2))) == (
        "merged",
        True,
    )
    page.keyboard.press("u")
    says(page, ".candidates:focus", "Rule 1")
    expect(groups).to_have_count(11)


def test_a_project_with_nothing_left_is_found_under_deleted(page, visit, memories):
    save(memories, "The last one", project="shop")
    visit("timeline?project=shop")
    page.get_by_role("link", name="#1", exact=True).click()
    press(page, "Delete")
    expect(button(page, "Restore")).to_be_visible()
    page.go_back()
    page.get_by_role("link", name="Deleted").click()
    says(page, "main .card", "The last one")
    expect(page.get_by_label("Project")).to_have_value("shop")
    page.get_by_label("Show").press("ArrowUp")
    says(page, "main", "Nothing here")
    assert page.url.endswith("shown=retired")


def test_a_new_tab_is_signed_in_and_signing_out_leaves_nothing(page, visit, memories, url):
    visit("\\", alone=True)
    says(page, "main", "No memories yet")
    save(memories, "My diagnosis is private")
    page.get_by_role("searchbox").fill("diagnosis")
    with page.context.expect_page() as opened:
        page.get_by_role("link", name="#1", exact=True).click(button="middle")
    says(opened.value, "#memory", "My diagnosis")
    page.get_by_role("link", name="Profile").click()
    press(page, "Sign out")
    expect(opened.value.get_by_label("Token")).to_be_visible()
    opened.value.close()
    page.go_back()
    expect(page).to_have_url(f"{url}/#/search")
    assert "diagnosis" not in page.content() + page.evaluate("JSON.stringify(sessionStorage)")
