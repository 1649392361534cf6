import uuid

from playwright.sync_api import expect

from hipocampo.plugins.commands.sync.run import sync
from hipocampo.plugins.commands.sync.scope import Scope
from web_page.steps import drawn, press, save, says


def test_review_settles_a_concurrent_edit_and_a_teams_pin(page, visit, memories, tmp_path):
    teammate = memories.kernel.memories(f"test-{uuid.uuid4().hex}")

    def exchange():
        for each in (memories, teammate, memories):
            sync(each, tmp_path / "notes", Scope.of("shop"))

    mine = save(memories, "The port is 5433", project="shop")
    exchange()
    memories.update(mine, content="The port is 6543")
    teammate.update(1, content="The port is 7000")
    save(teammate, "Never push on Fridays", project="shop", pinned=True)
    exchange()
    visit("review")
    questions = page.locator("#synced .candidates")
    expect(questions).to_have_count(2)
    says(page, "#synced", "The port is 7000")
    page.keyboard.press("j")
    page.keyboard.press("1")
    expect(questions).to_have_count(1)
    drawn(page)
    press(page, "Pin it", "#synced")
    expect(page.locator("#synced")).to_have_text("")
    live = memories.catalogue.where("status = 'live' AND project = 'shop' ORDER BY key")
    assert [(each.content, each.pinned) for each in live] == [
        ("The port is 6543", False),
        ("Never push on Fridays", True),
    ]
