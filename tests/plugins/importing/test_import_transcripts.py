import io
import json
import os
import subprocess
import sys
from dataclasses import replace
from datetime import UTC, datetime
from types import SimpleNamespace

import pytest
from transcript_samples import chatgpt, claude, claude_ai, claude_session, write, zipped

from hipocampo import HipocampoError, InvalidInput, Offer, hookimpl
from hipocampo.plugins.importing.run import import_source
from hipocampo.plugins.transcripts import streaming
from hipocampo.services.conversations import Exchange
from hipocampo.services.transcripts import HISTORY


def live(memories, target=None):
    found = memories.catalogue.where("status = 'live' ORDER BY key")
    return [each for each in found if target in (None, each.target)]


def prompts(memories):
    return [each.content for each in live(memories, "conversations")]


def reasons(report):
    return {place: each["reason"] for each in report.data["reasons"] for place in each["places"]}


@pytest.fixture
def projects(tmp_path):
    """A folder like Claude Code's, with everything that lies among its transcripts."""
    shop = tmp_path / "claude/projects/-gone-shop"
    old = write(shop / "old.jsonl", claude_session("old", ("Why is zorbl slow?", "A lock.")))
    os.utime(old, (1e9, 1e9))
    new = write(shop / "new.jsonl", claude_session("new", ("Which port?", "It is 8443.")))
    write(new, new.read_text() + '{"type":"user","message":{"cont')
    write(shop / "new/subagents/agent-1.jsonl", [claude("user", "A task", isSidechain=True)])
    write(shop / "new/tool-results/page.md", "A fetched page")
    write(shop / "memory/style.md", "Never add emoji.")
    write(shop / "memory/broken.md", b"\xff\xfe\xfa")
    write(shop / "garbled.jsonl", b"\x00\x01\xff")
    return shop.parent


def test_a_clients_folder_accounts_for_every_file(memories, projects):
    steps = []
    watched = replace(memories, progress=lambda *step: steps.append(step))
    report = import_source(watched, projects)
    assert prompts(memories) == ["Which port?", "Why is zorbl slow?"]
    [note] = live(memories, "memoria_vectorial")
    assert {each.project for each in live(memories)} == {"shop"}
    assert "Never add emoji." in note.content
    left = {place.removeprefix("-gone-shop/"): why for place, why in reasons(report).items()}
    assert left.keys() == {
        "new.jsonl line 3",
        "new/subagents/agent-1.jsonl",
        "new/tool-results/page.md",
        "memory/broken.md",
        "garbled.jsonl",
    }
    assert "half written" in left["new.jsonl line 3"]
    assert (report.data["added"], report.data["conversations"]) == (3, {"added": 2})
    vectors = "SELECT count(*) FROM hipocampo.vectors WHERE namespace = %(namespace)s"
    assert memories.sql.value(vectors) == 1  # Only the note has one yet.
    assert "vectors in the background" in report.reply().text
    total = sum(path.stat().st_size for path in projects.rglob("*.jsonl")) - 3
    assert [step for step in steps if step[0] == "Reading transcripts"][-1][1:] == (total, total)
    assert memories.get(memories.search("zorbl").hits[0].id).attachments == {"answer": "A lock."}


def test_a_dry_run_a_repeat_and_an_undo(memories, projects):
    rehearsed = import_source(memories, projects, dry_run=True)
    assert (rehearsed.data["added"], live(memories), memories.log()) == (3, [], [])
    first = import_source(memories, projects)
    again = import_source(memories, projects).data
    assert (again["added"], again["present"], again["operation"]) == (0, 3, None)
    memories.undo(first.operation)
    assert live(memories) == []
    assert import_source(memories, projects).data["added"] == 3


def test_an_interrupted_import_is_finished_as_one_operation(memories, tmp_path):
    for name in "ab":
        said = [(f"Question {name}{number}", "Yes") for number in range(210)]
        write(tmp_path / f"{name}.jsonl", claude_session(name, *said))

    def interrupt(step, done=0, total=None):
        if done > total / 1.9:
            raise KeyboardInterrupt

    with pytest.raises(HipocampoError, match="run the command again"):
        import_source(replace(memories, progress=interrupt), tmp_path)
    assert 0 < len(live(memories)) < 420
    report = import_source(memories, tmp_path)
    assert len(live(memories)) == 420
    assert [entry.id for entry in memories.log()] == [report.operation]


def test_a_stray_transcript_leaves_a_folder_of_notes_as_it_is(memories, tmp_path):
    write(tmp_path / "note.md", "The oven runs hot.")
    write(tmp_path / "stray.jsonl", claude_session("s", ("Why?", "Because.")))
    report = import_source(memories, tmp_path)
    assert (report.form, report.data["added"], prompts(memories)) == ("markdown", 1, [])
    assert "--format claude-code" in report.reply().notices[0]
    assert import_source(memories, tmp_path, form="claude-code").data["added"] == 1
    assert prompts(memories) == ["Why?"]


def test_a_transcript_with_no_prompt_is_reported_and_its_title_is_no_fact(memories, tmp_path):
    title = {"type": "summary", "summary": "A title", "leafUuid": "u"}
    for path in (
        write(tmp_path / "a.jsonl", [title]),
        write(tmp_path / "b.json", json.dumps([title])),
    ):
        report = import_source(memories, path, skip_invalid=True)
        assert (reasons(report), live(memories)) == ({path.name: "No prompt was found in it."}, [])


def test_text_that_postgresql_cannot_hold_does_not_stop_an_import(memories, tmp_path):
    said = [("Half \ud83d a pair, and \0 a NUL", "Yes \udc00"), ("Next", "Fine")]
    path = write(tmp_path / "s.jsonl", claude_session("s" * 600, *said, cwd="/gone/\0\ud83d"))
    assert import_source(memories, path).data["added"] == 2


CHATS = {
    "conversations-000.json": [chatgpt("a", ("user", "Bread?"), ("assistant", "Rye."))],
    "conversations-001.json": [chatgpt("b", ("user", "Tea?"), ("assistant", "Green."))],
    "user.json": {"id": "u"},
}


@pytest.mark.parametrize("way", ["zip", "folder", "standard input"])
def test_a_split_chatgpt_export(memories, tmp_path, monkeypatch, way):
    source = zipped(tmp_path / "export.zip", CHATS)
    if way == "folder":
        source = tmp_path / "export"
        for name, value in CHATS.items():
            write(source / name, json.dumps(value))
    elif way == "standard input":
        monkeypatch.setattr(sys, "stdin", SimpleNamespace(buffer=io.BytesIO(source.read_bytes())))
        source = "-"
    report = import_source(memories, source, project="kitchen")
    assert (report.form, report.data["skipped"]) == ("chatgpt", 1)
    assert sorted(prompts(memories)) == ["Bread?", "Tea?"]
    assert {each.project for each in live(memories)} == {"kitchen"}


def test_an_export_that_is_cut_short_keeps_its_start(memories, tmp_path):
    whole = json.dumps([claude_ai("a", "Bread?", "Rye."), claude_ai("b", "Tea?", "Green.")])
    report = import_source(memories, write(tmp_path / "conversations.json", whole[:-30]))
    assert (prompts(memories), report.data["damaged"]) == (["Bread?"], 1)
    assert "cut short" in reasons(report)["conversations.json item 2"]


def test_claude_ais_memories_become_facts_and_its_summaries_do_not(memories, tmp_path):
    page = (
        "**Work context**\n\nAna bakes bread. Ana lives in Lugo.\n\n**Top of mind**\n\nA new oven."
    )
    members = {
        "conversations.json": [claude_ai("c", "Bread?", "Rye.")],
        "memories.json": [{"conversations_memory": page, "project_memories": {"p": "Opens at 7."}}],
        "projects.json": [{"uuid": "p", "name": "Bakery", "prompt_template": "", "docs": []}],
    }
    path = zipped(tmp_path / "data.zip", members)
    import_source(memories, path, skip_invalid=True)
    assert [(each.content, each.memory_type, each.project) for each in live(memories)] == [
        ("Bread?", "conversation", None),
        ("Ana bakes bread.", "profile", None),
        ("Ana lives in Lugo.", "profile", None),
        ("A new oven.", "event", None),
        ("Opens at 7.", "event", "Bakery"),
    ]
    assert import_source(memories, path).data["added"] == 0
    plain = write(tmp_path / "conversations.json", json.dumps(members["conversations.json"]))
    with pytest.raises(InvalidInput, match="format claude-ai"):
        import_source(memories, plain, form="json", skip_invalid=True)


def test_archives_that_cannot_be_imported_name_the_cause(memories, tmp_path, monkeypatch):
    with pytest.raises(InvalidInput, match="zip archive"):
        import_source(memories, zipped(tmp_path / "a.zip", {"note.md": "Hi"}))
    monkeypatch.setattr(streaming, "ALWAYS_UNPACKED", 1_000_000)
    bomb = json.dumps(CHATS["conversations-000.json"]) + " " * 3_000_000
    with pytest.raises(InvalidInput, match="200 times its size"):
        import_source(memories, zipped(tmp_path / "b.zip", {"conversations.json": bomb}))
    assert live(memories) == []


def test_the_history_service_brings_conversations_only(memories, projects, monkeypatch):
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(projects.parent))
    service = memories.kernel.registry.service(HISTORY)
    assert service.find("no-such-client") is None
    history = service.find("claude-code")
    assert (history.paths, history.files) == ([projects], 3)
    with pytest.raises(InvalidInput, match="operator"):
        service.bring(replace(memories, operator=False), [history])
    assert service.bring(memories, [history]).data["added"] == len(live(memories)) == 2


class Diary:
    @hookimpl
    def hipocampo_transcripts(self):
        return [Offer("diary", lambda kernel, options: self)]

    def history(self):
        return []

    def recognise(self, path):
        return path.suffix == ".diary"

    def read(self, path):
        prompt, answer = path.read_text().split("|")
        yield Exchange("diary", path.stem, prompt, answer)


def test_a_third_partys_format_is_imported_although_it_fails_on_one_file(make_kernel, tmp_path):
    memories = make_kernel(extra_plugins={"diary": Diary()}).memories()
    write(tmp_path / "in/a.diary", "Why?|Because.")
    write(tmp_path / "in/b.diary", "Nonsense")
    report = import_source(memories, tmp_path / "in")
    assert (report.form, prompts(memories)) == ("diary", ["Why?"])
    assert "failed on it" in reasons(report)["b.diary"]


@pytest.fixture
def git(tmp_path, monkeypatch):
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    (tmp_path / "oven").mkdir()

    def git(*arguments, input=None):
        identity = ["-c", "user.name=A", "-c", "user.email=a@example.com"]
        command = ["git", "-C", tmp_path / "oven", *identity, *arguments]
        done = subprocess.run(command, check=True, capture_output=True, text=True, input=input)
        return done.stdout.strip()

    git("init", "-b", "main")
    return git


def test_a_log_adds_only_what_is_new_after_a_rebase_and_a_merge(memories, tmp_path, git):
    def commit(message):
        git("commit", "--allow-empty", "--date=2025-03-01T10:00:00+01:00", "-m", message)

    with pytest.raises(InvalidInput, match="no commits"):
        import_source(memories, tmp_path / "oven", form="git")
    commit("Start")
    git("switch", "-c", "side")
    commit("Raise the heat\n\nThe crust was pale.\n\nSigned-off-by: A <a@example.com>")
    assert import_source(memories, tmp_path / "oven", form="git").data["added"] == 2
    last = live(memories)[-1]
    assert (last.content, last.project) == ("Raise the heat\n\nThe crust was pale.", "oven")
    assert last.happened_at == datetime(2025, 3, 1, 9, tzinfo=UTC)
    git("switch", "main")
    commit("Add steam")
    git("rebase", "main", "side")
    git("switch", "main")
    git("merge", "--no-ff", "side", "-m", "Merge")
    data = import_source(memories, tmp_path / "oven", form="git").data
    assert [data[name] for name in ("added", "updated", "present", "skipped")] == [1, 0, 2, 1]


def test_reading_a_log_runs_nothing_that_the_repository_configures(memories, tmp_path, git):
    program = write(tmp_path / "program", f"#!/bin/sh\ntouch '{tmp_path}/ran'\n")
    program.chmod(0o755)
    person = "A <a@example.com> 1740819600 +0000"
    signature = "gpgsig -----BEGIN PGP SIGNATURE-----\n x\n -----END PGP SIGNATURE-----"
    signed = (
        f"tree {git('write-tree')}\nauthor {person}\ncommitter {person}\n{signature}\n\nSigned\n"
    )
    git("update-ref", "HEAD", git("hash-object", "-w", "-t", "commit", "--stdin", input=signed))
    git("config", "log.showSignature", "true")
    for name in ("gpg.program", "core.pager", "core.fsmonitor", "diff.external"):
        git("config", name, str(program))
    assert import_source(memories, tmp_path / "oven", form="git").data["added"] == 1
    assert not (tmp_path / "ran").exists()
    git("log")  # This shows that the configuration does run the program.
    assert (tmp_path / "ran").exists()
