"""The log of recalls, what is kept out of it, and the verdict "not useful"."""

import pytest
from lexical import NO_MODEL
from recalling import PORT, WHICH_PORT, Session, exchange, logged, note

from hipocampo import NotFound, Operation

KEY = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"


@pytest.fixture
def memories(make_kernel):
    return make_kernel(plugins=NO_MODEL, services={"recall": {"keep": 5}}).memories()


def prompts(memories):
    return [each["prompt"] for each in logged(memories)]


def test_it_says_what_was_injected_or_why_nothing_was(memories):
    saved, session = note(memories, PORT), Session(memories)
    for prompt in (WHICH_PORT, WHICH_PORT, "ok", "is the staging blog slow on phones?"):
        session.ask(prompt)
    session.fail("Exit code 1")
    failure, miss, filler, repeat, recalled = logged(memories)
    assert [(each["id"], each["quotation"]) for each in recalled["memories"]] == [
        (int(saved.id), f"note: «{PORT}»")
    ]
    assert (recalled["reason"], recalled["project"], recalled["client"]) == ("", "shop", "codex")
    assert "already had" in repeat["reason"]
    assert "no subject" in filler["reason"]
    assert miss["nearest"]["id"] == int(saved.id)
    assert miss["nearest"]["score"] < 50
    assert (failure["kind"], failure["memories"]) == ("failure", [])
    first = memories.call("hipocampo_recalls", {"limit": 3})
    rest = memories.call("hipocampo_recalls", {"before": first.data["next"]})
    assert (rest.data["recalls"], rest.data["next"]) == ([repeat, recalled], None)
    assert f"id={saved.id} note: «{PORT}»" in rest.text


def test_it_is_bounded_shortened_and_masked(memories):
    for number in range(7):
        Session(memories).ask(f"rotate token {number}, {KEY} {'and the others ' * 500} {KEY}")
    Session(memories).fail(f"fatal: authentication failed for token {KEY}")
    assert len(prompts(memories)) == 5
    assert prompts(memories)[-1].startswith("rotate token 3")
    assert all(len(each) <= 320 and KEY[4:14] not in each for each in prompts(memories))


def test_nothing_is_logged_while_capture_is_paused_or_in_an_excluded_folder(memories, tmp_path):
    note(memories, PORT)
    memories.call("exclude_folder", {"folder": str(tmp_path)})
    assert Session(memories, folder=str(tmp_path / "src")).ask(WHICH_PORT)
    memories.call("pause_capture")
    assert Session(memories).ask(WHICH_PORT)
    assert logged(memories) == []


def test_every_kind_of_erase_reaches_it(memories):
    saved = note(memories, PORT)
    said = exchange(memories, "My landlord is Ximena Quiroga.", project="home")
    note(memories, "Tomatoes need sun.", project="garden")
    Session(memories).ask(WHICH_PORT)
    Session(memories, "garden").ask("draft a letter to my landlord, is Ximena Quiroga in?")
    Session(memories, "garden", name="secret").ask("plan a surprise party")
    Session(memories, "Garden").ask("when do I prune roses?")
    memories.erase(saved.id)
    assert len(prompts(memories)) == 3
    memories.erase(said.id)
    assert prompts(memories) == ["when do I prune roses?", "plan a surprise party"]
    memories.call("erase_memories_of", {"session": "secret"})
    Session(memories, "garden", name="secret").ask("invite her friends")
    assert prompts(memories) == ["when do I prune roses?"]
    memories.call("rename_project", {"project": "garden", "to": "yard"})
    memories.call("erase_memories_of", {"project": "yard"})
    assert prompts(memories) == []


def test_the_retention_applies_to_it(memories):
    Session(memories).ask("plan a surprise party")
    memories.sql.run(
        "UPDATE hipocampo.recalls SET at = now() - interval '40 days' "
        "WHERE namespace = %(namespace)s"
    )
    Session(memories).ask("when do I prune roses?")
    memories.call("set_retention", {"days": 30})
    memories.kernel.registry.get("tasks", "retention").run(memories, Operation("retention"))
    assert prompts(memories) == ["when do I prune roses?"]


def test_it_is_left_out_of_exports(memories, cli):
    note(memories, PORT)
    Session(memories).ask("plan a surprise party")
    exported = cli("export", "-").stdout
    assert PORT in exported
    assert "surprise" not in exported


def test_not_useful_holds_for_such_prompts_until_it_is_taken_back(memories):
    saved = note(memories, f"{PORT} The analytics replica took the usual one.")
    Session(memories).ask(WHICH_PORT)
    verdict = {"recall": logged(memories)[0]["id"], "id": saved.id}
    marked = memories.call("hipocampo_recall_feedback", verdict)
    assert logged(memories)[0]["memories"][0]["not_useful"]
    assert Session(memories).ask("what is the staging PostgreSQL port?") == ""
    assert "not useful" in logged(memories)[0]["reason"]
    assert Session(memories).ask("what did the analytics replica take?")
    memories.undo(marked.data["operation"])
    assert Session(memories).ask(WHICH_PORT)
    memories.call("hipocampo_recall_feedback", verdict)
    memories.call("hipocampo_recall_feedback", verdict | {"useful": True})
    assert Session(memories).ask(WHICH_PORT)
    with pytest.raises(NotFound, match="no recall"):
        memories.call("hipocampo_recall_feedback", verdict | {"id": note(memories, "Other.").id})
