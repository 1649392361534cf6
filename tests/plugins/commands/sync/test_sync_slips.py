"""A forgotten flag or a mistyped folder."""

import shutil

import pytest
from sync_support import contents, files, forged, plant, settle

from hipocampo import InvalidInput, Kernel
from hipocampo.plugins.commands.sync import folders

SHOP = {"project": "shop"}


def test_a_folder_that_got_every_project_does_not_pass_for_a_teams(machines, folder):
    a, b, _ = machines
    a.note("Private")
    a.note("Shared", **SHOP)
    assert "gets every project's notes" in a.sync()["notices"]
    for machine in (a, b):
        with pytest.raises(InvalidInput, match="from a sync without --project"):
            machine.sync(**SHOP)
    shutil.rmtree(folder)
    folders.forget(a.memories, folder, None)
    assert (a.sync(**SHOP)["sent"], a.sync()["sent"]) == (1, 0)

    plant(folder, forged("From a private folder"))
    assert "belongs to a private folder" in b.sync(**SHOP)["notices"]
    assert b.texts() == ["Shared"]


def test_a_folder_that_turns_out_to_be_a_teams_gets_nothing_more(machines, folder):
    a = machines[0]
    a.sync()
    plant(folder, forged("Pulled"), **SHOP)
    a.note("Private")
    with pytest.raises(InvalidInput, match="is a team's folder"):
        a.sync()
    assert "Private" not in contents(folder)


@pytest.mark.parametrize("slip", [".", ".hipocamp", "src/.hipocampo", ".hipocampo/notes"])
def test_every_project_never_goes_into_a_teams_repository(machines, tmp_path, slip):
    a, newcomer, _ = machines
    for name in (".git", "src"):
        (tmp_path / name).mkdir()
    a.note("Shared", **SHOP)
    a.sync(tmp_path / ".hipocampo", **SHOP)
    for machine in (a, newcomer):
        machine.note("Private")
        with pytest.raises(InvalidInput, match=r"the team of \S+hipocampo can read it"):
            machine.sync(tmp_path / slip)
    assert "Private" not in contents(tmp_path)


def test_a_mistyped_path_is_refused_or_said_to_be_new(machines, folder, tmp_path):
    a, b, _ = machines
    a.note("One")
    with pytest.raises(InvalidInput, match="There is no folder"):
        a.sync(tmp_path / "Dropbx" / "memory")
    assert not files(tmp_path)
    a.sync()
    (folder / "unrelated.jsonl").touch()
    assert b.sync()["notices"] == ""
    assert "This folder is new" in b.sync(tmp_path / "shraed")["notices"]


def test_a_folder_that_has_gone_or_is_half_copied_is_not_taken_for_what_it_was(machines, folder):
    a, b, _ = machines
    a.note("One")
    a.sync()
    [file] = files(folder)
    file.write_bytes(file.read_bytes()[:-5])
    assert "is new" not in b.sync()["notices"]
    shutil.rmtree(folder)
    assert "was missing" in a.sync()["notices"]


def test_a_folder_that_another_project_took_meanwhile_gets_nothing(machines, folder):
    a = machines[0]
    a.sync(project="blog")
    a.note("Shared", **SHOP)
    a.sync(**SHOP)
    a.note("A private draft", project="blog")
    for _ in range(2):
        with pytest.raises(InvalidInput, match="is the folder of the project 'shop'"):
            a.sync(project="blog")
    assert "draft" not in contents(folder)


def test_a_second_namespace_is_refused_the_folder_of_the_first(machines, folder):
    a, b, _ = machines
    a.sync()
    b.note("Of the other namespace")

    def run(machine):
        own = {"namespace": machine.namespace, "config": None}
        with Kernel(**machine.kernel.settings.model_dump() | own) as kernel:
            kernel.registry.get("commands", "sync").main([str(folder)], standalone_mode=False)

    run(a)
    with pytest.raises(InvalidInput, match=f"The namespace '{a.namespace}' syncs through"):
        run(b)
    assert not files(folder)


@pytest.mark.parametrize(("scope", "losers"), [({}, "other machines"), (SHOP, "team of 'shop'")])
def test_the_preview_of_an_erase_says_who_else_would_lose_the_memories(machines, scope, losers):
    a = machines[0]
    sent = a.note("Sent", **SHOP)
    a.sync(**scope)
    unsent = a.note("Not sent yet", **SHOP)
    for preview in (a.call("preview_erasure_of", SHOP), a.call("preview_erasure", {"id": sent})):
        [warning] = preview.data["warnings"]
        assert all(each in warning for each in ("1 memory", losers, "--forget"))
        assert warning in preview.text
    assert a.call("preview_erasure", {"id": unsent}).data["warnings"] == []


def test_a_sync_says_that_a_note_which_the_team_erased_stays_here(machines):
    a, b, _ = machines
    id = a.note("Shared", **SHOP)
    settle([a, b], **SHOP)
    a.erase(id)
    deleting = b.sync(**SHOP)
    assert "stays here alone" not in deleting["notices"]
    b.undo(deleting["operation"])
    assert "stays here alone" in b.sync(**SHOP)["notices"]
    assert b.sync(**SHOP)["notices"] == ""


def test_an_erase_that_arrives_gives_no_advice_on_what_it_has_erased(machines):
    a, b, _ = machines
    id = a.note("Said twice")
    b.note("Said twice")
    settle([a, b])
    a.erase(id)
    report = b.sync()
    assert (report["erased"], "merged" in report["notices"]) == (2, False)
