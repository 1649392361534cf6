"""An erase leaves no trace of a source, and no import brings the memory back."""

import json
import os

import pytest
from moving_support import counts, exported, imported, stored, tables_with, texts

from hipocampo import Operation

TECHNICAL = "memoria_vectorial"
NOTE, BODY = "Ana has tuberculosis.md", "Treatment starts in May."
INVOICES = "content,date,customer,amount\nInvoice paid,2025-03-02,Acme,12\n"


def traces(memories):
    return tables_with(memories, "tuberculosis")


def summaries(memories):
    return [entry.summary for entry in memories.log() if entry.kind == "import"]


def kept_out(report):
    return [p for each in report["reasons"] if "erased" in each["reason"] for p in each["places"]]


@pytest.mark.parametrize("undos", [0, 1, 2, 3])
@pytest.mark.parametrize("header", ["", "---\nresource_id: mine\n---\n"], ids=["plain", "own id"])
def test_a_notes_title_is_in_no_table_after_an_erase(memories, write, undos, header):
    operation = imported(memories, write(NOTE, header + BODY))["operation"]
    for _ in range(undos):
        operation = memories.undo(operation)[0].id
    assert {"operations", "plugin_changes" if undos else "resources"} <= set(traces(memories))
    memories.erase(1)
    assert traces(memories) == []


def test_a_source_keeps_its_name_while_a_memory_of_any_status_comes_from_it(memories, write):
    folder = write("tuberculosis/Rifampicin.md", "Twice a day").parent
    write("tuberculosis/Visit.md", "On Monday")
    imported(memories, folder)
    memories.delete(2)
    memories.erase(1)
    assert tables_with(memories, "Rifampicin") == []
    assert traces(memories) == ["operations", "resources"]
    memories.erase(2)
    assert traces(memories) == []


def test_the_source_of_an_earlier_version_goes_too(memories, write):
    file = write(f"vault/{NOTE}", BODY)
    imported(memories, file)
    file.write_text("Treatment starts in June.")
    write("vault/Other.md", "This one stays")
    assert counts(imported(memories, file.parent)) == {"added": 1, "updated": 1}
    memories.erase(1)
    assert (traces(memories), summaries(memories)) == ([], ["vault (markdown)", ""])


def test_an_unfinished_import_and_what_it_superseded_keep_no_name(memories, write):
    memories.save(TECHNICAL, "She is well")
    imported(memories, write("tuberculosis.jsonl", '{"content": "She is ill", "supersedes": [1]}'))
    memories.sql.run("INSERT INTO hipocampo.unfinished_imports VALUES (%(namespace)s, 'clinic', 2)")
    memories.erase(2)
    assert traces(memories) == tables_with(memories, "clinic") == []


def erase_as_the_first_release_did(memories, key):
    for statement in (
        "UPDATE hipocampo.imported SET origin = NULL, version = -1 WHERE id = %(key)s::text",
        "DELETE FROM hipocampo.memories WHERE key = %(key)s",
    ):
        memories.sql.run(f"{statement} AND namespace = %(namespace)s", key=key)


def test_the_first_releases_erasures_hold_and_the_next_erase_clears_their_names(memories, write):
    file = write(NOTE, BODY)
    imported(memories, file)
    memories.delete(1)
    erase_as_the_first_release_did(memories, 1)
    assert kept_out(imported(memories, file)) == [NOTE]
    assert traces(memories) == ["operations", "resources"]
    memories.erase(memories.save(TECHNICAL, "Anything").memory.id)
    assert traces(memories) == []


def test_a_note_stays_out_in_any_version_under_any_name(memories, write):
    def note(text, modified="2025-01-01"):
        return f"---\npatient: Ana\nmodified: {modified}\n---\n{text}"

    file = write(NOTE, note(BODY))
    imported(memories, file)
    imported(memories, write(NOTE, note("Treatment starts in June.")), project="clinic")
    memories.erase(1)
    os.utime(file, (0, 0))
    assert kept_out(imported(memories, file)) == [NOTE]
    write("vault/Renamed.md", note(BODY))
    write("vault/Treatment.md", note("Treatment starts\r\nin June.\r\n", "2026-02-02"))
    folder = write("vault/Luis.md", note(BODY).replace("Ana", "Luis")).parent
    for dry_run in (True, False):
        report = imported(memories, folder, project="other", dry_run=dry_run)
        assert kept_out(report) == ["Renamed.md", "Treatment.md"]
    assert texts(memories) == [f"Luis\n\n{BODY}\n\npatient: Luis"]


def test_a_note_with_a_masked_secret_stays_out_when_renamed(memories, write):
    text = "The token is ghp_" + "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7bC0eF3hI6"
    imported(memories, write("Deploy.md", text))
    memories.erase(1)
    assert kept_out(imported(memories, write("Release.md", text))) == ["Release.md"]


def test_a_row_stays_out_of_any_file_and_other_events_come_in(memories, write):
    imported(memories, write("a.csv", INVOICES))
    memories.erase(1)
    row = {"text": "Invoice paid", "Customer": "Acme", "Amount": 12, "happened_at": "2025-03-02"}
    others = [{"Customer": "Globex"}, {"happened_at": "2025-06-15"}, {"file": "b.pdf"}]
    lines = "\n".join(json.dumps(row | change) for change in [{}, *others])
    report = imported(memories, write("b.jsonl", lines))
    assert (report["added"], kept_out(report)) == (3, ["line 1"])


def test_a_twin_that_was_not_erased_comes_back_after_an_undo(memories, write):
    write("vault/Ana.md", BODY)
    folder = write("vault/Luis.md", BODY).parent
    operation = imported(memories, folder)["operation"]
    memories.erase(1)
    memories.undo(operation)
    assert kept_out(imported(memories, folder)) == ["Ana.md"]
    assert texts(memories) == [f"Luis\n\n{BODY}"]


@pytest.mark.parametrize("form", ["jsonl", "markdown"])
@pytest.mark.parametrize("first_saved", ["here", "elsewhere"])
def test_an_earlier_export_brings_back_all_but_the_erased(
    memories, elsewhere, write, form, first_saved
):
    source = memories if first_saved == "here" else elsewhere
    source.save(TECHNICAL, "Ana has tuberculosis\n```\n## 9: event, 2025-01-01\r\n\x1b")
    source.save(TECHNICAL, "The port is 5433")
    earlier = write("earlier.md" if form == "markdown" else "earlier.jsonl", exported(source, form))
    source.update(1, content="Ana had tuberculosis")
    if source is elsewhere:
        memories.save(TECHNICAL, "This takes the first id")
        imported(memories, write("moved.jsonl", exported(elsewhere)))
    [erased] = [each for each in stored(memories) if "Ana" in each.content]
    memories.erase(erased.id)
    assert len(kept_out(imported(memories, earlier))) == 1
    assert traces(memories) == [] and "5433" in texts(memories)[-1]


@pytest.mark.parametrize("form", ["jsonl", "markdown"])
def test_an_export_of_erased_memories_alone_leaves_nothing(memories, write, form):
    imported(memories, write(NOTE, BODY))
    earlier = write(f"tuberculosis.{form}", exported(memories, form))
    memories.erase(1)
    report = imported(memories, earlier)
    assert (counts(report), report["operation"], traces(memories)) == ({"skipped": 1}, None, [])


def test_another_stores_import_of_the_note_stays_out_with_its_source(memories, elsewhere, write):
    imported(memories, write(NOTE, BODY))
    memories.erase(1)
    theirs = write(f"theirs/Old {NOTE}", BODY)
    os.utime(theirs, (10**9, 10**9))
    imported(elsewhere, theirs)
    assert counts(imported(memories, write("all.jsonl", exported(elsewhere)))) == {"skipped": 1}
    assert traces(memories) == []


def test_a_memory_saved_anew_survives_an_export_and_an_import(memories, elsewhere, write):
    memories.erase(memories.save(TECHNICAL, BODY).memory.id)
    memories.save(TECHNICAL, BODY)
    assert counts(imported(memories, write("a.jsonl", exported(memories)))) == {"present": 1}
    assert counts(imported(memories, write("a.md", exported(memories, "markdown")))) == {"added": 1}
    elsewhere.save(TECHNICAL, BODY)
    assert counts(imported(memories, write("b.jsonl", exported(elsewhere)))) == {"added": 1}


def merge_with_snippet(memories):
    memories.save(TECHNICAL, "Use the pool")
    memories.save(TECHNICAL, "Use the pool!", attachments={"code_snippet": "tuberculosis()"})

    def merge(writer):
        kept, duplicate = map(writer.catalogue.get, "12")
        writer.merge(writer.revise(kept, attachments=duplicate.attachments), [duplicate])

    memories.write(merge, Operation("merge"))


def test_an_export_does_not_bring_back_what_an_erased_duplicate_gave(memories, elsewhere, write):
    merge_with_snippet(elsewhere)
    file = write("all.jsonl", exported(elsewhere))
    imported(memories, file)
    memories.erase(2)
    assert counts(imported(memories, file)) == {"present": 1, "skipped": 1}
    # This is the store after a restore of a backup from before the import.
    for table in ("memories", "imported"):
        memories.sql.run(f"DELETE FROM hipocampo.{table} WHERE namespace = %(namespace)s")
    assert counts(imported(memories, file)) == {"added": 1, "skipped": 1}
    assert traces(memories) == []


def test_a_duplicate_that_was_merged_into_an_erased_memory_stays_out(memories, elsewhere, write):
    elsewhere.save(TECHNICAL, "Use the pool")
    imported(memories, write("earlier.jsonl", exported(elsewhere)))
    memories.erase(1)
    merge_with_snippet(elsewhere)
    assert counts(imported(memories, write("later.jsonl", exported(elsewhere)))) == {"skipped": 2}


def test_an_export_names_no_erased_memory(memories, elsewhere, write):
    merge_with_snippet(memories)
    memories.undo(memories.log()[0].id)
    memories.save(TECHNICAL, "The port is 5433")
    memories.save(TECHNICAL, "The port is 6543", supersedes=[3])
    for memory_id in (1, 4):
        memories.erase(memory_id)
    first = exported(memories)
    records = [each for each in map(json.loads, first.splitlines()) if each["record"] == "memory"]
    states = [state for each in records for state in (each, *each["history"])]
    assert {"merged", "retired"} <= {each["status"] for each in states}
    assert not any(each["replaced_by"] or each["merged"] for each in states)
    assert counts(imported(elsewhere, write("all.jsonl", first))) == {"added": 2}
    assert exported(elsewhere) == first


def test_a_record_stays_out_after_an_erase_with_importing_switched_off(
    memories, write, make_kernel
):
    file = write("invoices.csv", INVOICES + "Invoice sent,2025-03-01,Acme,12\n")
    imported(memories, file)
    make_kernel(plugins={"importing": False}).memories(memories.namespace).erase(1)
    report = imported(memories, file)
    assert (kept_out(report), texts(memories)) == (["line 2"], ["Invoice sent"])
