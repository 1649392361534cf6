"""A forgotten flag or a mistyped folder."""

import shutil

import pytest
from sync_support import contents, files, forged, plant

from hipocampo import InvalidInput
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
