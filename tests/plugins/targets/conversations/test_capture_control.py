"""Pauses, excluded folders, the retention, and erasing sessions and projects."""

import subprocess
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import pytest
from click.testing import CliRunner
from inspection import tables_holding
from talking import heard, keep, pairs, said, store_of, stored

from hipocampo import InvalidInput, Operation, kinds
from hipocampo.core.memory import erasing
from hipocampo.plugins.tools.corrections.erasing import erase_command


def now(**ago):
    return datetime.now(UTC) - timedelta(**ago)


def test_what_was_said_in_a_pause_never_comes_in(memories):
    memories.call("pause_capture")
    during = now()
    assert not store_of(memories).allows(memories, "s1", "")
    assert keep(memories, heard("my diagnosis", "Sorry.", folder="/clinic")) == {"paused": 1}
    assert memories.call("capture_status").data["paused_since"] <= during
    memories.call("resume_capture")
    assert store_of(memories).allows(memories, "s1", "")
    assert keep(
        memories,
        said("no hook saw this", "Right.", at=during, session="s2"),
        said("my diagnosis", "Sorry."),  # The transcript's clock is wrong.
        said("it has no time", "Right.", at=None, before=now(), session="s3"),
    ) == {"paused": 3}
    assert tables_holding(memories, "diagnosis") == tables_holding(memories, "clinic") == []
    assert keep(
        memories,
        said("before", session="s2"),
        said("after", at=now(), session="s2"),
        said("it has no time", at=None, before=now(days=1), session="s4"),
        heard("my diagnosis", "On the record."),
    ) == {"added": 4}


def test_an_undated_answer_stays_out_if_it_may_have_come_in_a_pause(memories):
    memories.call("pause_capture")
    memories.call("resume_capture")
    keep(
        memories,
        said("long before", "Kept.", at=now(hours=2), before=now()),
        said("just before", "Hidden.", at=now(hours=1), before=now()),
        said("after", "Kept.", at=now(), before=now()),
    )
    assert pairs(memories) == [("long before", "Kept."), ("just before", ""), ("after", "Kept.")]


def test_a_pause_stops_an_import_that_is_under_way(memories):
    def transcript():
        yield said("first")
        memories.call("pause_capture")
        yield said("second", minute=1)

    assert store_of(memories).keep(memories, transcript()) == {"paused": 2}


def test_an_exclusion_covers_subfolders_worktrees_and_links(memories, tmp_path):
    repository, link = tmp_path / "client", tmp_path / "link"
    (repository / "src").mkdir(parents=True)
    link.symlink_to(repository)

    def git(*arguments):
        identity = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
        subprocess.run(["git", *identity, *map(str, arguments)], cwd=repository, check=True)

    git("init", "-q")
    git("commit", "-q", "--allow-empty", "-m", "Start")
    git("worktree", "add", "-q", tmp_path / "removed")
    keep(memories, said("stored earlier", folder=str(repository / "src")))
    reply = memories.call("exclude_folder", {"folder": str(link)})
    assert "hipocampo erase --project client" in reply.text
    git("worktree", "remove", tmp_path / "removed")
    git("worktree", "add", "-q", tmp_path / "later")
    for folder in ("client", "client/src/gone", "link/src", "removed", "later/src"):
        assert keep(memories, said("hush", folder=str(tmp_path / folder))) == {"excluded": 1}
        assert not store_of(memories).allows(memories, "s1", str(tmp_path / folder))
    assert keep(memories, said("neighbour", folder=str(tmp_path / "client2"))) == {"added": 1}
    with pytest.raises(InvalidInput, match="as part of"):
        memories.call("include_folder", {"folder": str(repository / "src")})
    assert memories.call("include_folder", {"folder": str(repository)}).data["excluded"] == []
    assert keep(memories, said("hush", folder=str(tmp_path / "later"))) == {"added": 1}


def test_the_retention_erases_old_conversations_alone(memories):
    task = memories.kernel.registry.get(kinds.TASKS, "retention")
    note = memories.save("memoria_vectorial", "An old note.", happened_at="2020-01-01").memory
    keep(memories, said("ancient", at=now(days=40)), said("recent", at=now(days=20)))
    assert task.run(memories, Operation("maintenance")).data == {"erased": 0}
    assert memories.call("set_retention", {"days": 30}).data["due"] == 1
    assert keep(memories, said("imported", at=now(days=31))) == {"expired": 1}
    assert task.run(memories, Operation("maintenance")).data == {"erased": 1}
    assert pairs(memories) == [("recent", "")]
    assert memories.get(note.id).status == "live"
    assert memories.call("set_retention", {"days": "none"}).data["retention_days"] is None
    for bad in (-1, "soon", True, 10**9):
        with pytest.raises(InvalidInput, match="days"):
            memories.call("set_retention", {"days": bad})


@pytest.mark.parametrize("removal", ["erase", "delete", "undo"])
def test_what_was_removed_is_not_captured_again(memories, removal):
    keep(memories, heard("Why does the ferry sink?", "The hull has a hole.", at=said("").at))
    if removal == "undo":
        memories.undo(memories.log()[0].id)
    else:
        getattr(memories, removal)(stored(memories)[0].id)
    for details in (
        {"answer": "It has a hole in its hull, I think.", "minute": 9},
        {"answer": "The hull has a hole.", "session": "fork", "minute": 500},
        {"answer": "The hull has one hole.", "session": "copy"},
    ):
        assert keep(memories, said("Why does the ferry sink?", **details)) == {"erased": 1}
    assert keep(memories, heard("Why does the ferry sink?", "Rain.", session="s9")) == {"added": 1}


def test_erasing_a_session_takes_what_it_shares_with_a_fork(memories):
    shared = {"prompt": "Why quokka?", "answer": "Because.", "message": "m1"}
    keep(memories, said(**shared, session="fork"), said("kept", minute=5, session="fork"))
    keep(memories, said(**shared), said("More quokka", "Yes.", minute=1))
    source = stored(memories)[0].id
    drawn = memories.save("memoria_vectorial", "A lesson.", derived_from=[source]).memory
    assert [
        each["id"] for each in memories.call("preview_erasure", {"id": source}).data["derived"]
    ] == [int(drawn.id)]
    preview = memories.call("preview_erasure_of", {"session": "s1"})
    assert preview.data["count"] == 2
    assert "A lesson." in preview.text
    reply = memories.call("erase_memories_of", {"session": "s1", "digest": preview.data["digest"]})
    assert reply.data["derived"] == [drawn.id]
    assert pairs(memories) == [("kept", "")]
    assert tables_holding(memories, "quokka") == []
    assert keep(memories, said("the hook missed this", minute=2)) == {"erased": 1}
    assert not store_of(memories).allows(memories, "s1", "")


def test_erasing_one_exchange_names_the_notes_drawn_from_it(memories):
    keep(memories, said("Why?", "Because."))
    source = stored(memories)[0].id
    drawn = memories.save("memoria_vectorial", "A lesson.", derived_from=[source]).memory
    assert f"Notes were drawn from it, and are still stored: {drawn.id}." in memories.erase(source)


def test_the_command_previews_a_project_and_erases_it_alone(memories, monkeypatch):
    monkeypatch.setattr(erasing, "AT_ONCE", 4)

    def erase(*arguments, answer=""):
        kernel = SimpleNamespace(memories=lambda **access: memories, progress=None)
        return CliRunner().invoke(erase_command(kernel, None), arguments, input=answer)

    old = memories.save("memoria_vectorial", "Fares are 4 euros.").memory
    memories.save("memoria_vectorial", "Fares are 5 euros.", project="Ferry", supersedes=[old.id])
    history = [said(f"wombat {number}", minute=number) for number in range(10)]
    keep(memories, *history, said("other", project="bus", session="s2"))
    declined = erase("--project", "ferry", answer="n\n")
    assert "10 exchanges and 1 note will be erased" in declined.output
    assert len(stored(memories)) == 11
    assert erase("--project", "ferry", "--session", "s1").exit_code == 2
    assert "Erased 11 memories" in erase("--project", "FERRY", "--yes").output
    assert pairs(memories) == [("other", "")]
    assert memories.get(old.id).status == "retired"
    assert tables_holding(memories, "wombat") == []
    assert keep(memories, *history) == {"erased": 10}
    mistyped = memories.call("erase_memories_of", {"project": "buss"})
    assert mistyped.data["erased"] == 0 and "The closest: 'bus'" in mistyped.text


@pytest.mark.parametrize("state", ["never stored", "stored", "renamed", "renamed afterwards"])
@pytest.mark.parametrize("remote", ["", "git@example.com:acme/blog.git"])
def test_nothing_said_before_a_project_was_erased_comes_in(memories, tmp_path, state, remote):
    blog, name = {"folder": str(tmp_path / "blog"), "remote": remote}, "blog"
    if state in ("stored", "renamed"):
        keep(memories, said("stored", **blog))
    if state == "renamed":
        name = memories.call("rename_project", {"project": name, "to": "diary"}).data["project"]
    memories.call("erase_memories_of", {"project": name})
    earlier = [
        said("never imported", "Right.", session="s2", **blog),
        said("in a subfolder", session="s3", folder=f"{blog['folder']}/posts", remote=remote),
        said("it has no time", session="s4", at=None, before=now(), **blog),
        said("it has no folder", session="s5", project=name.upper()),
    ]
    assert keep(memories, *earlier) == {"erased": 4}
    assert tables_holding(memories, "blog") == []
    assert keep(memories, heard("afterwards", **blog)) == {"added": 1}
    if state == "renamed afterwards":
        memories.call("rename_project", {"project": "blog", "to": "journal"})
    neighbour = said("neighbour", session="s6", folder=str(tmp_path / "shop"))
    assert keep(memories, *earlier, neighbour) == {"erased": 4, "added": 1}


def test_erasing_a_project_stops_an_import_that_is_under_way(memories, tmp_path):
    def transcript():
        yield said("first", folder=str(tmp_path / "blog"))
        memories.call("erase_memories_of", {"project": "blog"})
        yield said("second", minute=1, folder=str(tmp_path / "blog"))

    assert store_of(memories).keep(memories, transcript()) == {"erased": 2}


def test_an_erase_is_refused_if_the_session_grew_since_its_preview(memories):
    keep(memories, said("first"))
    digest = memories.call("preview_erasure_of", {"session": "s1"}).data["digest"]
    keep(memories, said("second", minute=1))
    with pytest.raises(InvalidInput, match="has changed"):
        memories.call("erase_memories_of", {"session": "s1", "digest": digest})
    assert keep(memories, said("third", minute=2)) == {"added": 1}


def test_sessions_and_exchanges_are_listed_in_pages(memories):
    for minute, session in enumerate("abcabca"):
        client = "codex" if session == "b" else "cursor"
        keep(memories, said(f"prompt {minute}", minute=minute, session=session, client=client))
    first = memories.call("list_sessions", {"limit": 2}).data
    second = memories.call("list_sessions", {"limit": 2, "cursor": first["next"]}).data
    listed = [
        (s["session"], s["count"], s["opening"]) for s in first["sessions"] + second["sessions"]
    ]
    assert listed == [("a", 3, "prompt 0"), ("c", 2, "prompt 2"), ("b", 2, "prompt 1")]
    assert (first["clients"], second["next"]) == (["codex", "cursor"], None)
    assert len(memories.call("list_sessions", {"client": "codex"}).data["sessions"]) == 1
    page = memories.call("list_exchanges", {"session": "a", "limit": 2}).data
    rest = memories.call("list_exchanges", {"session": "a", "cursor": page["next"]}).data
    contents = [each["content"] for each in page["exchanges"] + rest["exchanges"]]
    assert contents == ["prompt 0", "prompt 3", "prompt 6"]
    with pytest.raises(InvalidInput, match="cursor"):
        memories.call("list_sessions", {"cursor": "nonsense"})


def test_reviews_are_recorded_until_undone_or_the_answer_changes(memories):
    store, operation = store_of(memories), Operation("review")
    keep(memories, said("one", "Done."), said("two", minute=1))
    ids = [each.id for each in store.unreviewed(memories, "Ferry", 5)]
    assert store.mark_reviewed(memories, [*ids, "404"], operation) == 2
    assert store.count_unreviewed(memories, None) == 0
    keep(memories, said("two", "Late.", minute=1))
    assert [each.content for each in store.unreviewed(memories, None, 5)] == ["two"]
    memories.undo(operation.id)
    assert store.count_unreviewed(memories, None) == 2
