"""Two machines import the same source, each from a copy of its own."""

import os

import pytest
from sync_support import settle

from hipocampo.plugins.commands.exporting.run import export_file
from hipocampo.plugins.importing.run import import_source

ORIGIN = '[remote "origin"]\nurl = git@example.com:acme/shop.git\n'
SOURCES = {
    "boiler.md": "The boiler is serviced in {}.",
    "CLAUDE.md": "# Testing\n\n- Run the slow suite in {}, before the release.\n",
    "notes.csv": "content,date\nThe boiler is serviced in {},2026-01-05\n",
}


@pytest.fixture
def load(tmp_path):
    def load(machine, name, month="October"):
        path = tmp_path / machine.namespace / name
        (path.parent / ".git").mkdir(parents=True, exist_ok=True)
        (path.parent / ".git/config").write_text(ORIGIN)
        path.write_text(SOURCES[name].format(month))
        written = 1_700_000_000.5 + int(machine.namespace[-4:], 16) + len(month)
        os.utime(path, (written, written))  # Each clone gives a file its own time.
        return import_source(machine.memories, path).data

    return load


def months(machines):
    assert not any(each.questions() for each in machines)
    found = [
        [month for text in each.texts() for month in ("October", "May", "June") if month in text]
        for each in machines
    ]
    assert found[0] == found[1]
    return found[0]


@pytest.mark.parametrize("name", SOURCES)
@pytest.mark.parametrize("syncs_first", [False, True])
def test_a_record_that_both_import_is_one_memory(machines, load, name, syncs_first):
    a, b, _ = machines
    load(a, name)
    if syncs_first:
        settle([a, b])
    assert load(b, name)["present"] == syncs_first
    settle([a, b])
    assert months([a, b]) == ["October"]


@pytest.mark.parametrize("name", ["boiler.md", "CLAUDE.md"])
@pytest.mark.parametrize("syncs_between", [False, True])
def test_an_edit_of_the_source_is_followed_from_either_machine(machines, load, name, syncs_between):
    a, b, _ = machines
    for month, first, second in [("October", a, b), ("May", b, a), ("June", a, b)]:
        load(first, name, month)
        if syncs_between:
            settle([a, b])
        load(second, name, month)
        settle([a, b])
        assert months([a, b]) == [month]


def test_a_rule_that_came_by_sync_is_retired_when_its_file_has_changed(machines, load):
    a, b, _ = machines
    load(a, "CLAUDE.md")
    settle([a, b])
    load(b, "CLAUDE.md", "May")
    settle([a, b])
    assert months([a, b]) == ["May"]
    load(a, "CLAUDE.md", "May")
    settle([a, b])
    assert months([a, b]) == ["May"]


def test_an_export_says_when_both_stores_have_changed_a_memory(machines, tmp_path):
    a, b, _ = machines

    def carry(source, target):
        export_file(source.memories, tmp_path / source.namespace, "jsonl")
        return import_source(target.memories, tmp_path / source.namespace).reply().notices

    id = a.note("Standup at 9")
    assert carry(a, b) == []
    a.update(id, content="Standup at 10")
    b.update(id, pinned=True)
    [notice] = carry(b, a)
    assert "Both stores changed the same memory" in notice
    assert f"memory {id}" in notice
    assert carry(b, a) == []
