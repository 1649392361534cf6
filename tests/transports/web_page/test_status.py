"""Status says what is wrong, and what it could not check."""

from datetime import UTC, datetime

import psycopg
from playwright.sync_api import expect
from psycopg.conninfo import conninfo_to_dict

from hipocampo.transports.http import Caller
from web_page.steps import drawn, press, save, says


def test_a_token_is_told_what_was_not_checked(page, visit, memories, meanings):
    save(memories, "Something to find")
    memories.search("something")
    memories.sql.run("DELETE FROM hipocampo.vectors WHERE namespace = %(namespace)s")
    visit("status", alone=True)
    expect(page.locator("#health .tag.error")).to_have_count(1)
    says(page, "#health .notice", "indexes, the disk and the plugins were not checked")
    press(page, "Repair")
    says(page, "#toast", "Mended: vectors")
    says(page, "#toast", "were not checked")
    says(page, ".finding:has(strong:text-is('vectors'))", "ok")
    expect(page.get_by_text("Plugins in use")).to_have_count(0)


def test_a_dropped_index_is_never_passed_as_healthy(page, visit, memories, meanings, site):
    exists = "SELECT to_regclass('hipocampo.memories_pinned') IS NOT NULL"
    memories.sql.script("DROP INDEX hipocampo.memories_pinned")
    visit("status", alone=True)
    press(page, "Repair")
    says(page, "#toast", "indexes, the disk and the plugins were not checked")
    assert not memories.sql.value(exists)

    token = site.server.admit(Caller("ui", memories.namespace, operator=True))
    page.goto(f"{site.url}/#token={token}")
    page.get_by_role("link", name="Status").click()
    says(page, ".finding:has(.error)", "memories_pinned")
    press(page, "Repair")
    says(page, "#toast", "Mended: index memories_pinned")
    assert memories.sql.value(exists)


def test_a_failing_embedder_and_large_figures_are_legible_on_a_phone(page, visit, memories):
    save(memories, "Something to find")
    memories.search("something")
    memories.sql.run(
        "UPDATE hipocampo.query_log SET milliseconds = 123456, at = %(at)s "
        "WHERE namespace = %(namespace)s",
        at=datetime(2026, 3, 10, 3, tzinfo=UTC),
    )
    page.set_viewport_size({"width": 360, "height": 700})
    visit("status")
    says(page, ".figures", "searches logged since Mar 9, 2026")
    plot = page.get_by_role("img", name="Search latency over time")
    label = plot.get_by_text("135802 ms")
    assert label.bounding_box()["x"] >= plot.bounding_box()["x"]
    expect(page.locator(".working")).to_have_count(0)
    row = page.locator(".finding:has(.error)", has_text="embedder").first
    row.locator("strong").evaluate("name => name.append('_of_a_very_long_name'.repeat(4))")
    assert row.locator(".text").bounding_box()["width"] > 250


def test_a_lost_database_is_named_at_once_and_health_recovers(page, visit, database_url, own_url):
    visit("profile", alone=True)
    drawn(page)
    name = conninfo_to_dict(own_url)["dbname"]
    with psycopg.connect(database_url, autocommit=True) as admin:
        admin.execute(f"ALTER DATABASE {name} ALLOW_CONNECTIONS false")
        try:
            admin.execute(
                "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = %s", [name]
            )
            page.get_by_role("link", name="Status").click()
            says(page, "#waiting", "The database does not answer")
            expect(page.get_by_role("heading", name="Status")).to_be_visible()
        finally:
            admin.execute(f"ALTER DATABASE {name} ALLOW_CONNECTIONS true")
    expect(page.locator("#waiting")).to_be_empty()
    says(page, ".finding:has(strong:text-is('database'))", "ok")
