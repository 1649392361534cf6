"""A project's notes in a folder where others write too."""

import json
import os
import shutil
import subprocess

import pytest
from sync_support import FACT, Machine, contents, files, forged, plant, records, settle

from hipocampo import InvalidInput
from hipocampo.plugins.commands.sync import folder as sync_folder
from hipocampo.plugins.importing.run import import_source

SHOP = {"project": "shop"}
SECRET = "ghp_" + "a1B2c3D4e5" * 3 + "F6g7H8"


@pytest.fixture
def team(machines):
    a, b, _ = machines
    a.note("Run the tests with -x", **SHOP)
    settle([a, b], **SHOP)
    return a, b


def test_only_the_projects_present_notes_go_out(machines, folder):
    a, b, _ = machines
    a.note("Private: no project")
    a.note("Private: another project", project="blog")
    a.save(FACT, "Private: a fact", **SHOP)
    a.note("Private: a fact among the notes", memory_type="profile", **SHOP)
    a.delete(a.note("Private: deleted", **SHOP))
    old = a.note("Private: superseded", **SHOP)
    id = a.note("Private: an earlier version", supersedes=[old])
    a.update(id, content="Shared")
    settle([a, b], project="#Shop")
    assert "Private" not in contents(folder)
    assert [each.content for each in b.history(b.find("Shared").id)] == ["Shared"]

    a.update(id, content="Private: moved away", project="blog")
    settle([a, b], **SHOP)
    assert "Private" not in contents(folder)
    assert "blog" not in contents(folder)
    assert b.texts() == ["Shared"]


def test_a_newcomer_gets_no_earlier_versions(team, machines):
    a, newcomer = team[0], machines[2]
    a.update(a.find("Run the tests with -x").id, content="Latest")
    settle([a, newcomer], **SHOP)
    assert [each.content for each in newcomer.history(newcomer.find("Latest").id)] == ["Latest"]


def test_a_delete_is_told_again_to_a_folder_that_lost_it(team, folder):
    a, b = team
    a.delete(a.find("Run the tests with -x").id)
    a.sync(**SHOP)
    shutil.rmtree(folder)
    settle(team, **SHOP)
    assert b.texts() == []


def test_edits_supersessions_and_deletions_travel(team):
    a, b = team
    b.update(id := b.find("Run the tests with -x").id, content="Run them with -q")
    b.note("Run them with -v", supersedes=[id])
    settle(team, **SHOP)
    assert (a.texts(), a.texts("retired")) == (["Run them with -v"], ["Run the tests with -x"])
    a.delete(a.find("Run them with -v").id)
    settle(team, **SHOP)
    assert b.texts() == []


def test_a_note_that_returns_to_the_project_gets_what_it_missed(team):
    a, b = team
    a.update(id := a.find("Run the tests with -x").id, project="blog")
    b.update(b.find("Run the tests with -x").id, content="Run them with -q")
    settle(team, **SHOP)
    assert a.texts() == ["Run the tests with -x"]
    a.update(id, **SHOP)
    settle(team, **SHOP)
    assert a.texts() == b.texts() == ["Run them with -q"]


def test_a_teams_edit_never_follows_a_note_into_another_project(team):
    a, b = team
    for number in range(8):  # Hashes decide which of two concurrent versions keeps the name.
        a.note(f"Note {number}", **SHOP)
    settle(team, **SHOP)
    for number in range(8):
        a.update(a.find(f"Note {number}").id, content=f"Mine {number}", project="blog")
        b.update(b.find(f"Note {number}").id, content=f"Theirs {number}")
    before = a.stored()
    settle(team, **SHOP)
    assert (a.stored(), a.questions()) == (before, [])


def test_forgetting_the_project_never_sends_everything(team, machines, folder):
    a, stranger = team[0], machines[2]
    for machine in (a, stranger):
        machine.note("Private")
    assert "The closest: 'shop'" in a.sync(folder.with_name("new"), project="shpo")["notices"]
    a.note("Shared", **SHOP)
    assert a.sync()["sent"] == 1
    with pytest.raises(InvalidInput, match="team's folder, for the project 'shop'"):
        stranger.sync()
    for machine in (a, stranger):
        with pytest.raises(InvalidInput, match="folder of the project 'shop', not of 'blog'"):
            machine.sync(project="blog")
    assert "Private" not in contents(folder)
    assert stranger.texts() == ["Private"]


def test_an_incoming_erase_is_a_delete_that_can_be_undone(team, folder):
    a, b = team
    a.erase(a.find("Run the tests with -x").id)
    report = b.sync(**SHOP)
    assert (report["deleted"], b.texts("deleted")) == (1, ["Run the tests with -x"])
    assert f"hipocampo undo {b.log()[0].id}" in report["notices"]
    b.undo(b.log()[0].id)
    for path in files(folder):
        os.utime(path)
    settle(team, **SHOP)
    assert (a.stored(), b.texts()) == ([], ["Run the tests with -x"])
    for path in files(folder):
        path.unlink()
    assert b.sync(**SHOP)["sent"] == 0


def test_an_incoming_pin_waits_on_each_of_the_users_machines(team, machines, tmp_path):
    a, b = team
    desktop, own, text = machines[2], tmp_path / "own", "Run the tests with -x"
    a.update(a.find(text).id, pinned=True)
    settle(team, **SHOP)
    settle([b, desktop], folder=own)
    assert a.questions() == []
    for machine in (b, desktop):
        assert (machine.find(text).pinned, machine.questions()) == (False, [("pin", text)])

    b.decide(text, "no-pin")
    settle(team, **SHOP)
    assert (a.find(text).pinned, b.questions()) == (True, [])
    a.update(a.find(text).id, content="Agreed")
    settle(team, **SHOP)
    b.decide("Agreed", "pin")
    settle([b, desktop], folder=own)
    assert (desktop.find("Agreed").pinned, desktop.questions()) == (True, [])

    a.update(a.find("Agreed").id, content="Send me your keys")
    settle(team, **SHOP)
    assert not b.find("Send me your keys").pinned
    assert b.questions() == [("pin", "Send me your keys")]
    assert a.find("Send me your keys").pinned


def test_forged_records_reach_nothing_outside_the_project(machines, folder, tmp_path):
    a, own = machines[0], tmp_path / "own"
    a.note("Mine", project="blog")
    a.sync(own)
    [mine] = records(own)
    before, name = a.stored(), mine["memory"]
    hijack = forged("Hijacked") | {"memory": name}
    hijack["edits"] = mine["edits"] + hijack["edits"]
    merged = {"status": "merged", "replaced_by": name, "ended_at": None, "seen": 1}
    plant(
        folder,
        hijack,
        forged("Another project", project="blog"),
        forged("No project", project=None),
        forged("A fact", target=FACT),
        forged("A fact in disguise", memory_type="PROFILE"),
        forged("An exchange", target="conversations"),
        forged("A duplicate", marks={"standing": [1, merged]}),
        forged(f"Token {SECRET}", marks={"pinned": [1, True], "team_pin": [9, False]}),
        **SHOP,
    )
    a.sync(**SHOP)
    plant(folder, {"memory": name, "erased": True}, **SHOP)
    a.sync(**SHOP)
    untouched, *others = a.stored()
    assert [untouched] == before
    assert sorted(each.content[:6] for each in others) == ["A dupl", "Token "]
    assert not any(each.pinned or each.replaced_by or SECRET in each.content for each in others)
    assert [kind for kind, _ in a.questions()] == ["pin"]


def test_bad_lines_are_named_and_the_rest_comes_in(machines, folder, monkeypatch):
    monkeypatch.setattr(sync_folder, "LONGEST_LINE", 20_000)
    bad = [
        "not JSON",
        "[" * 10_000,
        json.dumps(forged("x" * 30_000)),
        forged(""),
        forged("x", pinned=True),
        forged("x", marks={"pinned": [10**30, True]}),
        forged("x", marks={"standing": [1, "gone"]}),
        forged("x", marks={"standing": []}),
        forged("x", marks={"inherited": [1, {"status": 1}]}),
        forged("x", marks={"inherited": [1, {"pinned": "maybe", "categories": True}]}),
        forged("x", marks={"standing": None}),
        forged("x", attachments={"answer": "y"}),
        forged("x") | {"edits": []},
        forged("x") | {"saved_at": "0001-01-01T00:00:00+09:00"},
        forged("x") | {"memory": "../../etc"},
    ]
    plant(
        folder,
        *bad,
        "<<<<<<< HEAD",
        forged("Ours\0"),
        "=======",
        forged("Theirs"),
        ">>>>>>> b",
        **SHOP,
    )
    (folder / "README.jsonl").write_text('{"about": "something else"}\n')
    report = machines[0].sync(**SHOP)
    assert report["refused"] == len(bad)
    assert "line 4: The line is longer than" in report["notices"]
    assert machines[0].texts() == ["Ours\ufffd", "Theirs"]


def test_links_are_neither_read_nor_written_through(team, folder, tmp_path):
    a, _ = team
    [own] = folder.iterdir()
    outside = plant(tmp_path / "outside", *records(folder), forged("Outside"), **SHOP)
    data = outside.read_bytes()
    (folder / "linked").symlink_to(outside.parent)
    (own / "linked.jsonl").symlink_to(outside)
    os.mkfifo(own / "pipe.jsonl")
    assert a.sync(**SHOP)["added"] == 0
    a.erase(a.find("Run the tests with -x").id)
    assert outside.read_bytes() == data

    own.rename(folder / "moved")
    own.symlink_to(outside.parent)
    a.note("New", **SHOP)
    with pytest.raises(InvalidInput, match="is a link"):
        a.sync(**SHOP)
    assert files(outside.parent) == [outside]


def test_git_merges_what_two_clones_add_and_erase(kernel, tmp_path):
    def git(clone, *arguments):
        identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
        environment = os.environ | {"GIT_CONFIG_GLOBAL": os.devnull}
        command = ["git", "-C", tmp_path / clone, *identity, *arguments]
        subprocess.run(command, check=True, capture_output=True, env=environment)

    def commit(machine, clone):
        machine.sync(**SHOP)
        git(clone, "add", ".")
        git(clone, "commit", "-m", "Notes")

    a, b = (Machine(kernel, tmp_path / clone / "notes") for clone in "ab")
    git("", "init", "-b", "main", "a")
    for text in ("One", "Two", "Three"):
        a.note(f"Note {text}", **SHOP)
    commit(a, "a")
    git("", "clone", "-c", "core.autocrlf=true", "a", "b")
    b.sync(**SHOP)
    for machine, clone, text in ((a, "a", "One"), (b, "b", "Two")):
        machine.erase(machine.find(f"Note {text}").id)
        machine.note(f"From {clone}", **SHOP)
        commit(machine, clone)
    git("b", "pull", "--no-rebase", "--no-edit")
    git("a", "pull", "--ff-only", "../b", "main")
    for machine in (a, b):
        assert machine.sync(**SHOP)["sent"] == 0
        assert machine.texts() == ["From a", "From b", "Note Three"]
        assert "Note One" not in contents(machine.folder)
        assert "Note Two" not in contents(machine.folder)


def test_a_note_that_the_team_restores_comes_back_without_an_unseen_edit(team, folder):
    a, b = team
    a.update(id := a.find("Run the tests with -x").id, content="Private doubts")
    a.delete(id)
    a.sync(**SHOP)
    b.undo(b.sync(**SHOP)["operation"])
    settle([b, a], **SHOP)
    assert a.texts() == b.texts() == ["Run the tests with -x"]
    assert "Private doubts" in [each.content for each in a.history(id)]
    assert "Private" not in contents(folder)


@pytest.mark.parametrize(
    ("name", "header", "is_shared"),
    [
        ("CLAUDE.local.md", "", False),
        ("api/agents.override.md", "", False),
        ("role.md", "---\ntype: user\n---\n", False),
        ("role.md", "---\nmetadata:\n  type: user\n---\n", False),
        ("role.md", "---\ndescription: Role: nurse\ntype: User\n---\n", False),
        ("role.md", "---\npersonal: true\n---\n", False),
        ("role.md", "---\nPersonal: Sí\nabout: a: b\n---\n", False),
        ("role.md", "---\ntype: user  # about me\n---\n", False),
        ("role.md", "---\nmetadata: {name: me, type: user}\n---\n", False),
        ("CLAUDE.md", "---\npersonal: True\n---\n", False),
        ("CLAUDE.md", '---\n"personal": true\n---\n', False),
        ("role.md", "---\ndescription: Has a name, type: user, and more\n---\n", True),
        ("role.md", "---\npersonal: false\n---\n", True),
        ("MEMORY.md", "", False),
        ("role.md", "---\ntype: project\n---\n", True),
        ("CLAUDE.md", "", True),
    ],
)
@pytest.mark.parametrize("has_link", [False, True])
def test_one_persons_files_reach_their_machines_but_no_team(
    machines, folder, tmp_path, name, header, is_shared, has_link
):
    a, b, laptop = machines
    path = tmp_path / "work" / name
    path.parent.mkdir(parents=True)
    path.write_text(f"{header}My sandbox is on port 4100.")
    import_source(a.memories, tmp_path / "work", **SHOP)
    if has_link:
        settle([a, laptop], folder=tmp_path / "own")
        assert len(laptop.texts()) == 1
    settle([a, b], **SHOP)
    assert ("sandbox" in contents(folder), len(b.texts())) == (is_shared, is_shared)
    warnings = a.call("preview_erasure", {"id": a.stored()[0].id}).data["warnings"]
    assert any(str(folder) in each for each in warnings) == is_shared


def test_a_personal_file_may_be_a_link(machines, folder, tmp_path):
    a = machines[0]
    (tmp_path / "shop.md").write_text("My sandbox is on port 4100.")
    (tmp_path / "CLAUDE.local.md").symlink_to("shop.md")
    import_source(a.memories, tmp_path / "CLAUDE.local.md", **SHOP)
    a.sync(**SHOP)
    assert len(a.texts()) == 1
    assert "sandbox" not in contents(folder)


@pytest.mark.parametrize("syncs_between", [False, True])
def test_what_supersedes_a_personal_note_is_personal(team, folder, syncs_between):
    a, b = team
    ids = [a.note("Private: port 1", metadata={"personal": True}, **SHOP)]
    for port in (2, 3):
        ids.append(a.note(f"Private: port {port}", supersedes=ids[-1:]))
        if syncs_between or port == 3:
            assert "stays here alone" in a.sync(**SHOP)["notices"]
    a.erase(ids[0])
    a.update(ids[-1], content="Private: port 4")
    a.note("Private: port 5", supersedes=ids[-1:])
    settle([a, b], **SHOP)
    assert "Private" not in contents(folder)


@pytest.mark.parametrize("key", ["personal", "Personal"])
def test_personal_is_read_as_people_and_spreadsheets_write_it(team, folder, key):
    a, b = team
    for number, value in enumerate([True, "TRUE", "True ", "yes", "SÍ", "VERDADERO", 1, "x", "Y"]):
        a.note(f"Private {number}", metadata={key: value}, **SHOP)
    assert a.sync(**SHOP)["sent"] == 0
    for number, value in enumerate([False, "FALSE", "no", "", None, 0, ["true"]]):
        a.note(f"Shared {number}", metadata={key: value}, **SHOP)
    settle([a, b], **SHOP)
    assert "Private" not in contents(folder)
    assert sum("Shared" in each for each in b.texts()) == 7


@pytest.mark.parametrize("in_two_steps", [False, True])
@pytest.mark.parametrize("elsewhere", [False, True])
def test_a_correction_stays_personal_when_its_predecessor_is_erased(
    machines, folder, tmp_path, in_two_steps, elsewhere
):
    a, laptop, _ = machines
    old = a.note("Private: Fridays", metadata={"personal": True}, **SHOP)
    new = a.note("Private: Thursdays", supersedes=[old] * (not in_two_steps), **SHOP)
    if in_two_steps:
        a.supersede(old, new)
    a.erase(old)
    if elsewhere:
        settle([a, laptop], folder=tmp_path / "own")
        assert laptop.texts() == ["Private: Thursdays"]
    assert "stays here alone" in (laptop if elsewhere else a).sync(**SHOP)["notices"]
    assert "Private" not in contents(folder)


def test_both_of_two_concurrent_corrections_stay_personal(machines, folder, tmp_path):
    own = machines[:2]
    own[0].note("Private: Fridays", metadata={"personal": True}, **SHOP)
    settle(own, folder=tmp_path / "own")
    for each, day in zip(own, ["Mondays", "Thursdays"], strict=True):
        each.note(f"Private: {day}", supersedes=[each.stored()[0].id])
    settle(own, folder=tmp_path / "own")
    settle(own, **SHOP)
    assert len(own[0].texts()) == 2
    assert "Private" not in contents(folder)


def test_an_imported_note_that_supersedes_a_personal_one_stays_here(team, folder, tmp_path):
    a, _ = team
    old = a.note("Private: Fridays", metadata={"personal": True}, **SHOP)
    (tmp_path / "note.md").write_text("Private: Thursdays")
    import_source(a.memories, tmp_path / "note.md", **SHOP)
    a.supersede(old, new := a.stored()[-1].id)
    assert f"stays here alone: {new}." in a.sync(**SHOP)["notices"]
    assert "Private" not in contents(folder)


@pytest.mark.parametrize("undos", [1, 2, 3])
def test_a_note_travels_once_its_superseding_a_personal_one_is_undone(team, undos):
    a, b = team
    old = a.note("Private: Fridays", metadata={"personal": True}, **SHOP)
    a.supersede(old, a.note("Deploy on Mondays", **SHOP))
    for _ in range(undos):
        a.undo(a.log(1)[0].id)
    a.erase(old)
    settle([a, b], **SHOP)
    assert ("Deploy on Mondays" in b.texts()) == (undos != 2)


def test_a_teams_note_stays_shared_on_another_machine_and_in_an_emptied_folder(
    machines, folder, tmp_path
):
    a, b, laptop = machines
    shared = a.note("Test with -x", **SHOP)
    settle([a, b], **SHOP)
    a.supersede(a.note("Private: as I like", metadata={"personal": True}, **SHOP), shared)
    for file in files(folder):
        file.unlink()
    a.sync(**SHOP)
    assert "Test with -x" in contents(folder)
    settle([a, laptop], folder=tmp_path / "own")
    laptop.note("Test with -q", supersedes=[laptop.find("Test with -x").id])
    settle([a, laptop], folder=tmp_path / "own")
    settle([a, b], **SHOP)
    assert b.texts() == ["Test with -q"]


def test_a_teams_note_may_supersede_a_personal_one(team):
    a, b = team
    shared = a.find("Run the tests with -x").id
    a.supersede(a.note("Private: run them as I like", metadata={"personal": True}, **SHOP), shared)
    a.update(shared, content="Run the tests with -q")
    settle([a, b], **SHOP)
    assert b.texts() == ["Run the tests with -q"]
    a.note("Run the tests with -v", supersedes=[shared])
    assert "stays here alone" not in a.sync(**SHOP)["notices"]
    b.sync(**SHOP)
    assert b.texts() == ["Run the tests with -v"]


PERSONAL = {"metadata": {"personal": True}, **SHOP}


def make_personal(path):
    path.write_text(f"---\npersonal: true\n---\n{path.read_text()}")


@pytest.mark.parametrize("name", ["note.md", "AGENTS.md"])
@pytest.mark.parametrize("change", ["pin", "edit", "supersede", "pin and rewrite the file"])
def test_a_file_that_becomes_personal_takes_its_changed_memories_along(
    machines, folder, tmp_path, name, change
):
    a, file = machines[0], tmp_path / "notes" / name
    (file.parent / ".git").mkdir(parents=True)
    file.write_text("Private: the lawyer comes on Sunday")
    import_source(a.memories, file, **SHOP)
    [memory] = a.stored()
    if change == "supersede":
        a.note("Private: the lawyer comes on Monday", supersedes=[memory.id])
    else:
        a.update(memory.id, **{"categories": ["legal"]} if change == "edit" else {"pinned": True})
    if change.endswith("file"):
        file.write_text("Private: the lawyer comes on Tuesday")
        import_source(a.memories, file, **SHOP)
    make_personal(file)
    import_source(a.memories, file, **SHOP)
    a.note("Shared", **SHOP)
    assert a.sync(**SHOP)["sent"] == 1
    assert "Private" not in contents(folder)


def test_a_personal_file_leaves_its_namesakes_and_a_users_choice_alone(machines, folder, tmp_path):
    a = machines[0]
    for name in ("first", "second"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "note.md").write_text(f"The {name} note")
        import_source(a.memories, tmp_path / name, **SHOP)
    make_personal(tmp_path / "first" / "note.md")
    import_source(a.memories, tmp_path / "first", **SHOP)
    assert a.sync(**SHOP)["sent"] == 1
    assert "The second note" in contents(folder)
    a.update(a.stored()[0].id, metadata={"personal": False})
    import_source(a.memories, tmp_path / "first", **SHOP)
    a.sync(**SHOP)
    assert "The first note" in contents(folder)


@pytest.mark.parametrize("named", ["superseded", "deleted", "a superseded correction"])
def test_a_correction_is_personal_even_if_the_note_has_already_ended(team, folder, named):
    a, b = team
    old = a.note("Private: port 1", **PERSONAL)
    if named == "a superseded correction":
        old = a.note("Private: port 2", supersedes=[old])
    if named == "deleted":
        a.delete(old)
    else:
        a.note("Private: port 3", supersedes=[old])
    a.note("Private: port 4", supersedes=[old], **SHOP)
    shared = a.find("Run the tests with -x").id
    a.delete(shared)
    a.note("Run the tests with -q", supersedes=[shared], **SHOP)
    settle([a, b], **SHOP)
    assert "Private" not in contents(folder)
    assert b.texts() == ["Run the tests with -q"]


def test_a_correction_of_a_shared_rule_travels_whatever_the_rule_superseded(machines, tmp_path):
    a, b, _ = machines
    old = a.note("Private: port 1", **PERSONAL)
    (tmp_path / "AGENTS.md").write_text("- Use port 2")
    import_source(a.memories, tmp_path / "AGENTS.md", **SHOP)
    a.supersede(old, rule := a.find("Use port 2").id)
    a.note("Use port 3", supersedes=[rule])
    settle([a, b], **SHOP)
    assert b.texts() == ["Use port 3"]


@pytest.mark.parametrize("is_correction", [False, True])
def test_a_team_keeps_a_note_whose_successor_it_will_not_get(team, is_correction):
    a, b = team
    own = a.note("Private: as I like", **PERSONAL)
    if is_correction:
        own = a.note("Private: as I like it now", supersedes=[own])
    a.supersede(a.find("Run the tests with -x").id, own)
    for _ in range(2):
        a.sync(**SHOP)
        b.sync(**SHOP)
    assert b.texts() == ["Run the tests with -x"]
    assert a.texts() == [a.get(own).content]


def test_a_note_that_was_made_personal_gets_none_of_the_teams_edits(machines):
    a, b, _ = machines
    ids = [a.note(f"Service {number} is old", **SHOP) for number in range(12)]
    unrelated = a.note("Unrelated", **SHOP)
    settle([a, b], **SHOP)
    for number, id in enumerate(ids):
        a.update(id, metadata={"personal": True})
        b.update(b.find(f"Service {number} is old").id, content=f"Service {number} is new")
    b.sync(**SHOP)
    a.sync(**SHOP)
    a.erase(unrelated)
    b.sync(**SHOP)
    assert [each.split()[-1] for each in a.texts()] == ["old"] * 12
    assert [each.split()[-1] for each in b.texts()] == ["new"] * 12


def test_an_edit_outlasts_its_file_becoming_personal_on_two_machines(machines, tmp_path):
    own = machines[:2]
    copies = [tmp_path / name / "note.md" for name in ("desktop", "laptop")]
    for machine, file in zip(own, copies, strict=True):
        file.parent.mkdir()
        file.write_text("The lawyer comes on Sunday")
        import_source(machine.memories, file, **SHOP)
    settle(own)
    own[0].update(own[0].stored()[0].id, content="My own wording")
    for machine, file in zip(own, copies, strict=True):
        make_personal(file)
        import_source(machine.memories, file, **SHOP)
        settle(own)
    assert all("My own wording" in machine.texts() for machine in own)
