"""What a Markdown note says beside its text, and notes that are renamed."""

from datetime import UTC, datetime

import pytest
from moving_support import counts, imported, stored, tables_with, texts

PLAN = "The launch of the new shop has its deadline on 3 March, and Ana signs it off."


def test_properties_are_found_and_shown(memories, write):
    front = 'director: "[[Marta Quiroga]]"\ncast: [Ana, Luis]\naliases: [El faro]\npermalink: x/y'
    write("v/Lighthouse.md", f"---\n{front}\n---\nA slow film.")
    write("v/Plumber.md", "---\ncontact:\n  phone: 600123456\n---\n")
    folder = write("v/style.md", "---\ndescription: Never add emoji\n---\nAsked twice.").parent
    imported(memories, folder)
    assert texts(memories)[:2] == [
        "Lighthouse (El faro)\n\nA slow film.\n\ndirector: [[Marta Quiroga]]\ncast: Ana, Luis",
        "Plumber\n\ncontact.phone: 600123456",
    ]
    for number, query in enumerate(["Marta Quiroga", "600123456", "never add emoji"], 1):
        assert memories.search(query).hits[0].id == str(number)
    assert "600123456" in memories.call("get_hipocampo", {"id": 2}).text


def test_a_secret_among_the_properties_is_masked_in_the_text_too(memories, write):
    imported(memories, write("Router.md", "---\npassword: Zq7 horse Xv9staple\n---\nIn the hall."))
    assert "password: " in texts(memories)[0] and tables_with(memories, "Xv9staple", "Zq7") == []


TAGS = {
    '["[[Movies]]", "#ops", "db,web", "C#"]': ["Movies", "ops", "db", "web", "C#"],
    "[[Movies]]": ["Movies"],
    '"[[Smith, John]], [[Movies|Films]]"': ["Smith, John", "Movies"],
    "\n  - [[Movies]]\n  - #ops": ["Movies", "ops"],
    "#ops #db": ["ops", "db"],
    "machine learning": ["machine learning"],
}


def test_tags_lose_their_markup(memories, write, tmp_path):
    for number, written in enumerate(TAGS):
        write(f"v/{number}.md", f"---\ntags: {written}\n---\nText")
    assert imported(memories, tmp_path / "v")["notices"] == []
    assert [each.categories for each in stored(memories)] == list(TAGS.values())


DATED = {
    "2025-03-14.md": ("Went well.", "2025-03-14"),
    "2025_03_15.md": ("Went well.", "2025-03-15"),
    "202503161430 Idea.md": ("An idea.", "2025-03-16"),
    "Standup 2025-03-17.md": ("Short.", "2025-03-17"),
    "0001-use-postgres.md": ("# 1. Use it\n\nDate: 2016-02-12\n\n## Status\nDone", "2016-02-12"),
    "0002.md": ("# Cache\n\n* Status: accepted\n* **Date:** March 5, 2020", "2020-03-05"),
    "2025-01-01 header wins.md": ("---\ndate: 2024-06-01\n---\nDate: 2023-01-01", "2024-06-01"),
    "log.md": ("Date: 2020-01-01\nOne\n\nDate: 2020-02-02\nTwo", None),
    "mail.md": ("# Headers\n\n```\nDate: 2020-01-01\n```", None),
    "unclear.md": ("Date: 03/04/2025", None),
    "Order 20251399.md": ("No such day.", None),
}


def test_a_note_is_dated_by_its_date_line_or_its_name(memories, write, tmp_path):
    for name, (text, _) in DATED.items():
        write(f"v/{name}", text)
    [notice] = imported(memories, tmp_path / "v")["notices"]
    assert "--date-order" in notice and "unclear.md" in notice
    assert {each.metadata["file"]: each.happened_at for each in stored(memories)} == {
        name: day and datetime.fromisoformat(day).replace(tzinfo=UTC)
        for name, (_, day) in DATED.items()
    }


def test_notions_id_is_not_part_of_the_title(memories, write):
    write(f"v/Roadmap {'1a' * 16}.md", "# Roadmap\n\nShip in May.")
    imported(memories, write(f"v/Team {'2b' * 16}.md", "Ana and Luis.").parent)
    assert texts(memories) == ["# Roadmap\n\nShip in May.", "Team\n\nAna and Luis."]


@pytest.mark.parametrize("text", [PLAN, PLAN.replace("3 March", "10 April")])
def test_a_renamed_note_keeps_its_memory(memories, write, text):
    file = write("v/Plan.md", PLAN)
    write("v/Other.md", "Water the plants.")
    imported(memories, file.parent)
    file.unlink()
    write("v/2025/Roadmap.md", text)
    assert counts(imported(memories, file.parent, dry_run=True)) == {"updated": 1, "present": 1}
    operation = imported(memories, file.parent)["operation"]
    assert texts(memories) == ["Other\n\nWater the plants.", f"Roadmap\n\n{text}"]
    memories.undo(operation)
    assert counts(imported(memories, file.parent)) == {"updated": 1, "present": 1}
    write("v/Plan.md", "Another plan altogether.")
    assert counts(imported(memories, file.parent)) == {"added": 1, "present": 2}


def test_a_note_is_not_taken_for_another_that_only_looks_like_it(memories, write, tmp_path):
    form = "Attendees, agenda, decisions and action items of the weekly meeting: "
    for name, topic in [("a", "hiring"), ("b", "budget"), ("c", "offsite"), ("d", "legal review")]:
        write(f"v/{name}x.md", form + topic)
    write("v/2025-03-14.md", "Ran five kilometres by the river.")
    write("v/Kept.md", PLAN)
    imported(memories, tmp_path / "v")
    for name in ("dx.md", "2025-03-14.md"):
        (tmp_path / "v" / name).unlink()
    write("v/ex.md", form + "office move, new desks")
    write("v/2025-03-15.md", "Ran five kilometres by the river.")
    write("v/Copy.md", PLAN + " Maybe.")
    assert counts(imported(memories, tmp_path / "v")) == {"added": 3, "present": 4}


def test_a_renamed_note_whose_memory_was_deleted_stays_deleted(memories, write):
    file = write("v/Plan.md", PLAN)
    imported(memories, file.parent)
    memories.delete(1)
    file.rename(file.with_name("Roadmap.md"))
    assert counts(imported(memories, file.parent)) == {"present": 1}


def test_an_erased_daily_note_stays_out_under_a_name_with_no_date(memories, write):
    text = "---\nmood: low\n---\nSaw the doctor."
    imported(memories, write("2025-03-14.md", text))
    memories.erase(1)
    assert counts(imported(memories, write("Visit.md", text))) == {"skipped": 1}
