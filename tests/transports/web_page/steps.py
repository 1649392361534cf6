"""Short names for what the tests do again and again."""

from playwright.sync_api import expect


def save(memories, content, **fields):
    return memories.save("memoria_vectorial", content, **fields).memory.id


def save_many(memories, contents, **fields):
    drafts = [{"target": "memoria_vectorial", "content": each, **fields} for each in contents]
    return memories.save_all(drafts)


def button(page, name, within="body"):
    return page.locator(within).get_by_role("button", name=name, exact=True)


def press(page, name, within="body"):
    button(page, name, within).first.click()


def go(page, view):
    """Follow an address within the page, and wait until the view is drawn."""
    page.evaluate("address => { location.hash = address }", f"#/{view}")
    drawn(page)


def drawn(page):
    page.evaluate("new Promise(requestAnimationFrame)")
    expect(page.locator("[aria-busy], .working")).to_have_count(0)


def says(page, within, text):
    expect(page.locator(within)).to_contain_text(text)
