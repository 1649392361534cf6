"""One person's machines."""

import json
import shutil
from datetime import UTC, datetime, timedelta

import pytest
from inspection import tables_holding
from sync_support import FACT, NOTE, Machine, contents, files, forged, plant, records, settle

from hipocampo import InvalidInput, Operation
from hipocampo.core.memory import writer as writer_module
from hipocampo.plugins.commands.exporting.run import export_file
from hipocampo.plugins.commands.sync import folder as sync_folder
from hipocampo.plugins.commands.sync.automatic import SyncCheck, SyncJob, SyncOptions
from hipocampo.plugins.importing.run import import_source
from hipocampo.plugins.saving.credentials.redacting import mask_stored
from hipocampo.services.conversations import CONVERSATIONS, Exchange

SECRET = "ghp_" + "a1B2c3D4e5" * 3 + "F6g7H8"


@pytest.fixture
def pair(machines):
    """Two machines that have one note, under different ids."""
    a, b, _ = machines
    b.delete(b.note("Something else"))
    a.note("The port is 5433")
    settle([a, b])
    return a, b


def test_every_field_and_every_earlier_text_travels_under_local_ids(machines, folder):
    a, b, _ = machines
    b.note("Takes the first id")
    old = a.note("We deploy on Fridays", project="shop", pinned=True, categories=["ops"])
    fields = {"attachments": {"code_snippet": "make ship"}, "metadata": {"user": {"n": [1, 2.5]}}}
    new = a.note("We deploy on Mondais", supersedes=[old], happened_at="2026-03-14", **fields)
    a.update(new, content="We deploy on Mondays", derived_from=[old])
    a.update(a.note("Staging deploys daily"), distinct_from=[new])
    assert a.sync()["sent"] == 3
    assert b.sync()["added"] == 3

    mine, theirs = a.get(new), b.find("We deploy on Mondays")
    local = {"key", "id", "derived_from"}
    assert theirs.model_dump(exclude=local) == mine.model_dump(exclude=local)
    retired = b.find("We deploy on Fridays")
    assert (retired.status, retired.replaced_by) == ("retired", theirs.id)
    assert theirs.derived_from == [retired.id]
    assert b.find("Staging deploys daily").distinct_from == [theirs.id]
    assert b.history(theirs.id)[0].content == "We deploy on Mondais"
    assert b.search("Mondays").hits[0].id == theirs.id


def test_a_sync_reads_and_writes_only_what_is_new(pair, folder, monkeypatch):
    a, b = pair
    before = {path: path.read_bytes() for path in files(folder)}
    opened, read = [], sync_folder.read
    monkeypatch.setattr(sync_folder, "read", lambda path: opened.append(path) or read(path))
    operations = len(b.log())
    settle(pair)
    assert (files(folder), opened, len(b.log())) == (list(before), [], operations)

    a.note("New")
    settle(pair)
    assert opened == list(set(files(folder)) - before.keys())
    assert all(path.read_bytes() == data for path, data in before.items())


def test_a_wrong_clock_decides_nothing(pair, monkeypatch):
    a, b = pair

    class Behind(datetime):
        @classmethod
        def now(cls, zone):
            return datetime.now(UTC) - timedelta(days=900)

    with monkeypatch.context() as patch:
        patch.setattr(writer_module, "datetime", Behind)
        b.update(b.find("The port is 5433").id, content="The port is 6543")
    settle(pair)
    assert (a.texts(), a.questions()) == (["The port is 6543"], [])


@pytest.mark.parametrize(
    ("choice", "left"), [("keep", ["A"]), ("both", ["A", "B"]), ("delete", ["B"])]
)
def test_concurrent_edits_both_stay_until_one_machine_decides(pair, choice, left):
    a, b = pair
    ids = [each.find("The port is 5433").id for each in pair]
    a.update(ids[0], content="A")
    b.update(ids[1], content="B", project="shop")
    settle(pair)
    for machine, id, own in zip(pair, ids, "AB", strict=True):
        assert machine.questions() == [("edit", "A", "B")]
        assert machine.get(id).content == own
        assert [each.project for each in machine.stored("live")] == ["shop", "shop"]

    operation = b.decide("A", choice).data["operation"]
    settle(pair)
    assert (a.texts(), a.questions(), b.questions()) == (left, [], [])
    b.undo(operation)
    settle(pair)
    assert a.questions() == [("edit", "A", "B")]


def test_an_edit_joins_a_pin_a_rename_and_the_same_edit_without_a_question(machines):
    a, b, c = machines
    a.note("Old", project="shop")
    settle(machines)
    for machine in (a, b):
        machine.update(machine.find("Old").id, content="New")
    c.update(c.find("Old").id, pinned=True)
    c.call("rename_project", {"project": "shop", "to": "store"})
    settle(machines)
    for machine in machines:
        assert [(e.content, e.pinned, e.project) for e in machine.stored()] == [
            ("New", True, "store")
        ]
        assert machine.questions() == []


def test_an_edit_outlives_a_delete_that_did_not_see_it(pair):
    a, b = pair
    a.delete(a.find("The port is 5433").id)
    b.update(b.find("The port is 5433").id, content="Edited")
    settle(pair)
    assert a.questions() == b.questions() == [("delete", "Edited")]
    with pytest.raises(InvalidInput, match="keep, delete"):
        a.decide("Edited", "pin")
    operation = a.decide("Edited", "keep").data["operation"]
    settle(pair)
    assert (b.texts(), b.questions()) == (["Edited"], [])
    a.undo(operation)
    assert a.questions() == [("delete", "Edited")]


def test_memories_that_superseded_each_other_both_come_back(pair):
    a, b = pair
    a.note("The port is 6543")
    settle(pair)
    texts = a.texts()
    a.supersede(*(a.find(each).id for each in texts))
    b.supersede(*(b.find(each).id for each in reversed(texts)))
    settle(pair)
    assert a.questions() == b.questions() == [("edit", *texts)]
    a.decide(texts[1], "keep")
    settle(pair)
    assert (b.texts(), b.questions()) == (texts[1:], [])


def test_the_same_save_on_two_machines_is_one_memory(machines):
    for machine, project in zip(machines, ["shop", "Shop", "blog"], strict=True):
        machine.note("Use uv", project=project)
    settle(machines)
    for machine in machines:
        assert sorted(each.project for each in machine.stored("live")) == ["blog", "shop"]


@pytest.mark.parametrize("is_repeat", [False, True])
def test_a_sync_that_added_memories_is_not_undone_since_the_others_would_lose_them(pair, is_repeat):
    a, b = pair
    for machine in pair if is_repeat else [a]:
        machine.note("Use uv")
    expected = a.texts()
    a.sync()
    operation = b.sync()["operation"]
    with pytest.raises(InvalidInput, match="on the machine where it was made"):
        b.undo(operation)
    settle(pair)
    assert a.texts() == b.texts() == expected


def test_a_delete_that_a_sync_brought_is_undone_everywhere(pair):
    a, b = pair
    a.delete(a.find("The port is 5433").id)
    a.sync()
    b.undo(b.sync()["operation"])
    settle(pair)
    assert a.texts() == b.texts() == ["The port is 5433"]


def test_a_change_is_taken_back_by_an_undo_where_it_was_made_or_by_a_restore(pair):
    a, b = pair
    a.note("A mistake")
    mistake = a.log(1)[0].id
    a.delete(a.find("The port is 5433").id)
    settle(pair)
    a.undo(mistake)
    b.call("restore_memory", {"id": b.find("The port is 5433").id})
    settle(pair)
    assert a.texts() == b.texts() == ["The port is 5433"]


def test_stores_that_shared_an_export_go_on_from_where_each_stands(machines, tmp_path):
    a, b, _ = machines
    b.delete(b.note("Takes the first id"))
    ids = [a.note(text) for text in ("Edited on A", "Deleted on B", "Erased on A", "Untouched")]
    export_file(a.memories, tmp_path / "export.jsonl", "jsonl")
    import_source(b.memories, str(tmp_path / "export.jsonl"))
    a.update(ids[0], content="Edited")
    a.erase(ids[2])
    b.delete(b.find("Deleted on B").id)
    settle([a, b])
    assert a.texts() == b.texts() == ["Edited", "Untouched"]
    assert (len(a.stored()), len(b.stored()), a.questions()) == (4, 4, [])


def test_changes_are_relayed_from_one_folder_to_another(machines, tmp_path):
    a, b, c = machines
    c.folder = tmp_path / "other"
    id = a.note("Relayed")
    for step in (a.sync, b.sync, lambda: b.sync(c.folder), c.sync):
        step()
    assert c.texts() == ["Relayed"]
    a.erase(id)
    b.sync()
    assert "Relayed" not in contents(tmp_path)
    assert (c.sync()["erased"], c.stored()) == (1, [])


def test_an_erase_reaches_every_file_and_a_machine_that_was_away(pair, folder):
    a, b = pair
    b.update(b.find("The port is 5433").id, content="The port is 5433, says B")
    b.note("Stays")
    b.sync()
    a.sync()
    [theirs] = [each for each in files(folder) if "says B" in each.read_text()]
    data = theirs.read_bytes()
    theirs.with_name("x (conflicted copy).jsonl").write_bytes(data.replace(b"\n", b"\r\n"))
    (folder / ".download.tmp").write_bytes(data[: data.index(b"says B") + 6])
    b.update(b.find("The port is 5433, says B").id, content="The port is 5433, offline")

    notices = " ".join(a.erase(a.find("The port is 5433, says B").id))
    assert "Git's history, or a drive's old versions, may still hold it" in notices
    assert "port is" not in contents(folder)
    theirs.write_bytes(data)  # The drive brings the old file back.
    a.sync()
    assert "port is" not in contents(folder)
    assert b.sync()["erased"] == 1
    assert "port is" not in contents(folder)
    assert a.texts() == b.texts() == ["Stays"]
    assert not tables_holding(b.memories, "port is")

    b.note("The port is 5433")
    settle(pair)
    assert "The port is 5433" in a.texts()


def test_an_erase_while_the_folder_is_away_is_finished_by_the_next_sync(pair, folder):
    a, _ = pair
    folder.rename(away := folder.with_name("away"))
    assert "may still hold the text" in " ".join(a.erase(a.find("The port is 5433").id))
    assert [each.status for each in SyncCheck().run(a.memories)] == ["warning"]
    away.rename(folder)
    assert "old versions" in a.sync()["notices"]
    assert "port is" not in contents(folder)


@pytest.mark.parametrize("gone", "AB")
def test_erasing_one_of_two_concurrent_versions_keeps_the_other(pair, folder, gone):
    a, b = pair
    for machine, text in zip(pair, "AB", strict=True):
        machine.update(machine.find("The port is 5433").id, content=f"Version {text}")
    b.sync()
    a.sync()
    notices = a.erase(a.find(f"Version {gone}").id)
    assert f"need an erase of their own: {a.stored('live')[0].id}." in " ".join(notices)
    settle(pair)
    assert a.texts() == b.texts() == sorted({"Version A", "Version B"} - {f"Version {gone}"})
    assert f"Version {gone}" not in contents(folder)


@pytest.mark.parametrize("mine", "AB")
def test_an_erase_covers_a_fork_that_its_machine_had_not_heard_of(pair, folder, mine):
    a, b = pair
    for machine, text in zip(pair, sorted("AB", key=mine.__ne__), strict=True):
        machine.update(machine.find("The port is 5433").id, content=f"Version {text}")
        machine.sync()
    a.erase(a.find(f"Version {mine}").id)
    assert "Version" not in contents(folder)
    assert "port is" not in contents(folder)
    settle(pair)
    assert a.texts() == b.texts() == []


def test_a_secret_from_before_masking_does_not_go_out_and_masking_it_adds_nothing(pair, folder):
    a, b = pair
    draft = a.prepare({"target": NOTE, "content": "-"}, []).replace(content=f"Token {SECRET}")
    a.write(lambda writer: writer.add([writer.new(draft)]), Operation("save"))
    settle(pair)
    assert SECRET not in contents(folder)
    mask_stored(a.memories, [a.find(draft.content).key])
    settle(pair)
    assert a.texts() == b.texts()
    assert len(a.texts()) == 2


def test_text_that_is_taken_out_of_every_version_leaves_the_folder_and_the_others(pair, folder):
    a, b = pair
    a.update(id := a.find("The port is 5433").id, content="The port is 5433 or 80")
    settle(pair)

    def blank(version):
        return version.replace(content=version.content.replace("is 5433", "is hidden"))

    a.write(lambda writer: writer.redact(writer.catalogue.get(id), blank), Operation("mask"))
    a.clear_traces([])
    assert "is 5433" not in contents(folder)
    settle(pair)
    assert b.texts() == ["The port is hidden or 80"]
    assert "is 5433" not in contents(folder)
    assert not tables_holding(b.memories, "is 5433")


def test_a_half_copied_file_is_waited_for(machines, folder):
    a, b, _ = machines
    a.note("One")
    a.note("Two")
    a.sync()
    [path] = files(folder)
    data = path.read_bytes()
    for part in (b"", data[:9], data[:-200], data[:-5], data[:300].ljust(len(data), b"\0")):
        path.write_bytes(part)
        report = b.sync()
        assert (len(report["waiting"]), report["refused"], b.texts()) == (1, 0, [])
    path.write_bytes(b"\xef\xbb\xbf" + data.replace(b"\n", b"\r\n"))
    assert (b.sync()["waiting"], b.texts()) == ([], ["One", "Two"])


def test_a_file_that_a_formatter_has_rewritten_is_read_and_scrubbed(machines, folder):
    a, b, _ = machines
    a.note("Reformatted")
    a.sync()
    [path] = files(folder)
    lines = [dict(reversed(json.loads(e).items())) for e in path.read_text().splitlines() if e]
    path.write_text("\n".join(json.dumps(each, separators=(",", ":")) for each in lines))
    b.sync()
    b.erase(b.find("Reformatted").id)
    assert "Reformatted" not in contents(folder)


def test_what_a_folder_has_lost_is_written_again_and_deletes_nothing(pair, machines, folder):
    shutil.rmtree(folder)
    assert pair[1].sync()["sent"] == 2
    assert pair[0].sync()["sent"] == 0
    machines[2].sync()
    assert [each.texts() for each in machines] == [["The port is 5433"]] * 3


def test_a_copy_of_a_store_that_shares_its_subfolder_loses_nothing(pair, kernel, folder):
    a, b = pair
    clone = Machine(kernel, folder)
    for table in ("namespaces", "memories", "passages", "versions", NOTE, "operations", "changes"):
        copy_rows(a, clone, table)
    for table in ("links", "machines", "folders", "files", "lines"):
        copy_rows(a, clone, f"sync_{table}")
    clone.reindex(rebuild=True)
    for machine, text in ((a, "A"), (clone, "C")):
        machine.note(f"Saved by {text}")
        machine.update(machine.find("The port is 5433").id, content=text)
    settle([a, clone, b])
    assert a.texts() == b.texts() == clone.texts() == ["A", "C", "Saved by A", "Saved by C"]
    assert len(list(folder.iterdir())) == 2


def copy_rows(source, copy, table):
    source.sql.run(
        f"""INSERT INTO hipocampo.{table}
            SELECT * FROM json_populate_recordset(NULL::hipocampo.{table}, %(rows)s)""",
        rows=source.sql.value(
            f"""SELECT coalesce(json_agg(t), '[]')::text FROM hipocampo.{table} t
                WHERE namespace = %(namespace)s"""
        ).replace(source.namespace, copy.namespace),
    )


def test_the_profile_and_conversations_travel_only_when_both_ends_ask(machines, kernel, folder):
    a, b, _ = machines
    a.save(FACT, "Lives in Bilbao")
    said = Exchange(client="codex", session="s", prompt="Why does it hang?", answer="A lock.")
    kernel.registry.service(CONVERSATIONS).keep(a.memories, [said])
    assert (a.sync()["sent"], files(folder)) == (0, [])
    assert a.sync(profile=True, conversations=True)["sent"] == 2
    assert "--profile" in b.sync()["notices"]
    assert b.stored() == []
    b.sync(profile=True)
    assert b.texts() == ["Lives in Bilbao"]
    b.sync(conversations=True)
    assert b.find("Why does it hang?").attachments == {"answer": "A lock."}


@pytest.mark.parametrize("synced_before", [True, False])
def test_an_erase_reaches_an_exchange_that_two_machines_imported_apart(
    machines, kernel, folder, synced_before
):
    a, b, _ = machines
    said = [
        Exchange("codex", "s", "Go on", answer, at=datetime(2026, 3, day, tzinfo=UTC))
        for day, answer in ((1, "The key is under the mat."), (2, "All tests pass."))
    ]
    for machine in (a, b):
        kernel.registry.service(CONVERSATIONS).keep(machine.memories, said)
    if synced_before:
        settle([a, b], conversations=True)
    b.erase(b.stored()[0].id)
    assert "the mat" not in contents(folder)
    settle([a, b], conversations=True)
    assert "the mat" not in contents(folder)
    for machine in (a, b):
        assert [each.attachments for each in machine.stored()] == [{"answer": "All tests pass."}]


def test_a_newer_format_and_an_unknown_target_are_kept_for_later(machines, folder):
    path = plant(folder, forged("Later"))
    path.write_text(path.read_text().replace('"version": 1', '"version": 2'))
    plant(folder, forged("Elsewhere", target="glossary"))
    for _ in range(2):
        notices = machines[0].sync()["notices"]
        assert "Upgrade" in notices
        assert "'glossary'" in notices
    assert machines[0].stored() == []


def test_a_server_syncs_the_folders_that_were_given_auto(pair, kernel, folder):
    a, b = pair
    job = SyncJob(kernel, SyncOptions())
    a.sync(auto=True)
    a.note("By itself")
    b.note("Only on request")
    assert job.run() == 60
    assert {"By itself", "Only on request"} & set(map(text_of, records(folder))) == {"By itself"}
    b.sync()
    job.run()
    assert "Only on request" in a.texts()

    folder.rename(away := folder.with_name("away"))
    job.run()
    assert not folder.exists()
    assert "not there" in next(SyncCheck().run(a.memories)).detail
    away.rename(folder)
    a.sync(auto=False)
    a.note("No longer")
    job.run()
    assert "No longer" not in contents(folder)


def text_of(record):
    return record["versions"][record["edits"][-1]]["says"]["content"]
