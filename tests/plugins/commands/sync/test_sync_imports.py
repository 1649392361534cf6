"""Two machines import the same source, each from a copy of its own."""

import os

import pytest
from sync_support import ORIGIN, SCOPES, contents, settle

from hipocampo.plugins.commands.exporting.run import export_file
from hipocampo.plugins.commands.sync import folders
from hipocampo.plugins.importing.run import import_source

SHOP = {"project": "shop"}
EDITED = pytest.mark.parametrize("name", ["boiler.md", "CLAUDE.md"])
SOURCES = {
    "boiler.md": "The boiler is serviced in {}.",
    "CLAUDE.md": "# Testing\n\n- Run the slow suite in {}, before the release.\n",
    "notes.csv": "content,date\nThe boiler is serviced in {},2026-01-05\n",
}


@pytest.fixture(params=[1, -1], ids=["newer clone", "older clone"])
def load(tmp_path, machines, request):
    def load(machine, name, month="October"):
        path = tmp_path / machine.namespace / name
        (path.parent / ".git").mkdir(parents=True, exist_ok=True)
        (path.parent / ".git/config").write_text(ORIGIN)
        path.write_text(SOURCES[name].format(month))
        written = 1_700_000_000.5 + request.param * 100 * machines.index(machine) + len(month)
        os.utime(path, (written, written))  # Each clone gives a file its own time.
        return import_source(machine.memories, path, project="shop").data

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


@EDITED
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


@EDITED
@SCOPES
def test_a_machine_may_skip_a_version_of_the_source(machines, load, name, scope):
    a, b, _ = machines
    load(a, name)
    load(b, name)
    for machine, month in [(a, "May"), (b, "June"), (a, "June")]:
        settle([a, b], **scope)
        load(machine, name, month)
        settle([a, b], **scope)
        assert months([a, b]) == [month]


@SCOPES
def test_a_note_that_is_behind_changes_nothing(machines, load, scope):
    a, b, _ = machines
    load(b, "boiler.md")
    for month in ("October", "May", "June"):
        load(a, "boiler.md", month)
        settle([a, b], **scope)
    assert load(b, "boiler.md", "May")["present"] == 1
    settle([a, b], **scope)
    assert months([a, b]) == ["June"]


@pytest.mark.parametrize("had_it", [False, True])
def test_an_older_checkout_leaves_one_version_of_a_rule(machines, load, had_it):
    a, b, _ = machines
    for machine in [a, b] if had_it else [a]:
        load(machine, "CLAUDE.md")
    settle([a, b])
    load(a, "CLAUDE.md", "May")
    settle([a, b])
    load(b, "CLAUDE.md")
    settle([a, b])
    assert len(months([a, b])) == 1


@EDITED
@pytest.mark.parametrize("change", [{"content": "Really in May"}, {"pinned": True}])
def test_an_import_keeps_what_a_user_did_on_another_machine(machines, load, name, change):
    a, b, _ = machines
    load(a, name)
    load(b, name)
    settle([a, b])
    changed = a.update(a.stored()[0].id, **change).memory
    settle([a, b])
    load(b, name, "June")
    assert (changed.content, changed.pinned) in [(e.content, e.pinned) for e in b.stored("live")]


@EDITED
@pytest.mark.parametrize("month", ["May", "June"])
def test_a_new_machine_may_begin_with_a_later_version(machines, load, name, month):
    a, b, _ = machines
    for each in ("October", "May", "June"):
        load(a, name, each)
        a.sync()
    load(b, name, month)
    settle([a, b])
    assert months([a, b]) == ["June"]
    for machine in [b, a] if name == "CLAUDE.md" else []:
        load(machine, name, "October")
        settle([a, b])
        assert months([a, b]) == ["October"]


def test_a_note_that_came_by_sync_and_has_changed_ends_as_one(machines, load):
    a, b, _ = machines
    load(a, "boiler.md")
    for machine in (b, a):
        settle([a, b])
        load(machine, "boiler.md", "May")
    settle([a, b])
    assert months([a, b]) == ["May"]


def test_a_note_that_two_machines_began_apart_follows_either(machines, load):
    a, b, _ = machines
    load(a, "boiler.md")
    load(a, "boiler.md", "May")
    load(b, "boiler.md", "May")
    settle([a, b])
    for machine in (b, a):
        load(machine, "boiler.md", "June")
        settle([a, b])
        assert months([a, b]) == ["June"]


@pytest.mark.parametrize("name", SOURCES)
@pytest.mark.parametrize("action", ["update", "delete", "erase"])
def test_a_late_import_brings_back_nothing_that_was_corrected(machines, load, name, action):
    a, b, _ = machines
    load(a, name)
    a.sync()
    changes = {"content": "Really in May"} if action == "update" else {}
    getattr(a, action)(a.stored()[0].id, **changes)
    settle([a, b])
    for _ in range(2):
        assert load(b, name)["added"] == 0
    settle([a, b])
    assert months([a, b]) == (["May"] if action == "update" else [])


@SCOPES
def test_a_first_import_keeps_a_rule_that_arrived_corrected(machines, load, scope):
    a, b, _ = machines
    load(a, "CLAUDE.md")
    corrected = a.update(a.stored()[0].id, content="Testing\n\nRun the slow suite in May.").memory
    settle([a, b], **scope)
    load(b, "CLAUDE.md")
    settle([a, b], **scope)
    assert a.texts() == b.texts() == [corrected.content]


@pytest.mark.parametrize("name", SOURCES)
@SCOPES
def test_an_import_that_was_undone_before_it_travelled_takes_nothing(machines, load, name, scope):
    a, b, _ = machines
    load(a, name)
    a.sync(**scope)
    b.undo(load(b, name)["operation"])
    for _ in range(2):
        settle([b, a], **scope)
        assert months([a, b]) == ["October"]
        load(b, name)


@pytest.mark.parametrize("action", ["delete", "erase", "supersede"])
def test_what_was_removed_before_joining_a_team_stays_with_the_team(
    machines, load, action, tmp_path
):
    a, b, _ = machines
    load(a, "notes.csv")
    a.sync(**SHOP)
    load(b, "notes.csv")
    b.sync(tmp_path / "own")
    successor = [b.note("My own way", project="mine")] if action == "supersede" else []
    getattr(b, action)(b.stored()[0].id, *successor)
    settle([b, a], **SHOP)
    assert (len(a.texts()), len(b.texts())) == (1, len(successor))


@pytest.mark.parametrize("has_joined", [False, True])
def test_a_team_never_reads_a_text_that_was_deleted_unseen(machines, load, folder, has_joined):
    a, b, _ = machines
    load(a, "notes.csv")
    load(b, "notes.csv")
    settle([a, b] if has_joined else [a], **SHOP)
    [own] = b.stored()
    b.update(own.id, content="Private doubts")
    b.delete(own.id)
    settle([b, a], **SHOP)
    assert "Private" not in contents(folder)
    assert [each.status for each in a.stored()] == ["deleted" if has_joined else "live"]


@SCOPES
def test_the_preview_of_an_erase_warns_of_copies_that_others_imported(machines, load, scope):
    a = machines[0]
    a.sync(**scope)
    load(a, "notes.csv")
    [warning] = a.call("preview_erasure", {"id": a.stored()[0].id}).data["warnings"]
    assert "imported the same records" in warning


@SCOPES
def test_an_erase_after_forgetting_a_folder_spares_it_for_good(machines, folder, scope):
    a, b, _ = machines
    tidied, secret = a.note("Tidied away", **SHOP), a.note("A secret", **SHOP)
    settle([a, b], **scope)
    folders.forget(a.memories, folder, None)
    a.erase(tidied)
    assert "the others keep them" in a.sync(**scope)["notices"]
    a.erase(secret)
    settle([a, b], **scope)
    assert (a.texts(), b.texts()) == ([], ["Tidied away"])
    assert "A secret" not in contents(folder)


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
