"""Each exchange is stored once, whether a server hears of it or catches up."""

import json
import re
import subprocess
import sys
import threading
from datetime import UTC, datetime

import pytest
from capture_support import exchanges, pointers, stored, until, variables_of
from lexical import NO_MODEL

from hipocampo import Operation
from hipocampo.core.sockets.listening import Call
from hipocampo.services.conversations import CONVERSATIONS
from hipocampo.services.transcripts import TRANSCRIPTS

FIRST = ("Why is the build red?", "The linker was too old.")
SECOND = ("And the tests?", "They need a database.")
THIRD = ("Can we release?", "Yes, tomorrow.")


def test_a_turn_is_stored_from_its_hooks_alone(session, serve, kernel, memories):
    servers, client = [serve(), serve()], session()
    client.hear("UserPromptSubmit", prompt=FIRST[0])
    client.fire("Stop", last_assistant_message=FIRST[1])
    client.hear("UserPromptSubmit", prompt="Never answered")
    assert client.fire("SessionEnd") == {}
    until(lambda: not pointers(kernel))
    assert all(each.keeper.wait(30) for each in servers)
    assert stored(memories) == [FIRST, ("Never answered", "")]
    for each in exchanges(memories):
        assert (each.source, each.session_id) == ("claude-code", client.id)
    (finding,) = kernel.registry.get("checks", "hooks").run(memories)
    assert re.fullmatch(r"last captured 20[\d :-]+, last recalled never", finding.detail)


def test_each_event_names_its_own_project(session, serve, memories):
    server = serve()
    session(project="shop").say(*FIRST)
    session(project="blog").say(*SECOND)
    assert server.keeper.wait(30)
    assert [each.project for each in exchanges(memories)] == ["shop", "blog"]


def test_catch_up_reads_only_what_was_missed(session, serve, kernel, memories, monkeypatch):
    server, client = serve(), session()
    client.say(*FIRST)
    server.close()
    heard = client.transcript.stat().st_size
    client.say(*SECOND)
    client.say(*THIRD)
    reader, starts = kernel.registry.get(TRANSCRIPTS, "claude-code"), []
    read = reader.read
    monkeypatch.setattr(
        reader, "read", lambda path, start: starts.append(start) or read(path, start)
    )
    serve().run()
    assert stored(memories) == [FIRST, SECOND, THIRD]
    assert starts == [heard] and not pointers(kernel)


def test_a_late_server_joins_the_hooks_answer_to_the_transcripts_prompt(session, serve, memories):
    client = session()
    client.prompt(FIRST[0])
    server = serve()
    client.fire("Stop", last_assistant_message=FIRST[1], prompt_id=client.turn)
    assert server.keeper.wait(30) and stored(memories) == [FIRST]


def test_an_answer_never_joins_an_earlier_prompt(session, serve, kernel, memories):
    server, client = serve(), session()
    client.prompt(FIRST[0])
    next((kernel.settings.home / "hooks/servers").iterdir()).unlink()
    client.prompt(SECOND[0])
    server.listener.ensure()
    client.turn = ""  # As in a version of the client that has no id for a prompt.
    client.answer(SECOND[1])
    client.fire("SessionEnd")
    assert server.keeper.wait(30) and stored(memories) == [(FIRST[0], ""), SECOND]


def test_catch_up_honours_a_pause_and_waits_for_its_end(session, serve, kernel, memories):
    client = session()
    client.say(*FIRST)
    memories.call("pause_capture")
    client.say(*SECOND)
    server = serve()
    server.listener.close()
    assert stored(memories) == []
    memories.call("resume_capture")
    client.say(*THIRD)
    server.run()
    assert stored(memories) == [FIRST, THIRD] and not pointers(kernel)


@pytest.mark.parametrize("answered", ["before the pause", "in the pause"])
def test_a_pause_that_overtakes_the_server_costs_nothing_said_before_it(
    session, serve, kernel, memories, monkeypatch, answered
):
    server, client, paused = serve(), session(), threading.Event()
    store = kernel.registry.service(CONVERSATIONS)
    keep = store.keep
    monkeypatch.setattr(store, "keep", lambda *given: paused.wait(30) and keep(*given))
    client.prompt(FIRST[0])
    if answered == "before the pause":
        client.answer(FIRST[1])
    memories.call("pause_capture")
    paused.set()
    if answered == "in the pause":
        client.answer(FIRST[1])
    client.say(*SECOND)
    assert server.keeper.wait(30)
    memories.call("resume_capture")
    expected = [FIRST if answered == "before the pause" else (FIRST[0], "")]
    assert stored(memories) == expected
    assert import_transcript(memories, client) == {"present": 1, "paused": 1}
    assert stored(memories) == expected


def test_a_pause_that_begins_during_catch_up_only_puts_it_off(
    session, serve, kernel, memories, monkeypatch
):
    session().say(*FIRST)
    reader = kernel.registry.get(TRANSCRIPTS, "claude-code")
    read = reader.read
    with monkeypatch.context() as patch:
        patch.setattr(
            reader, "read", lambda *given: memories.call("pause_capture") and read(*given)
        )
        server = serve()
    assert stored(memories) == []
    memories.call("resume_capture")
    server.run()
    assert stored(memories) == [FIRST]


def test_a_prompt_has_its_turn_before_its_hook_ends(session, serve, memories, monkeypatch):
    server, release, reply = serve(), threading.Event(), Call.reply
    monkeypatch.setattr(Call, "reply", lambda *given: (reply(*given), release.wait(30))[0])
    session().prompt(FIRST[0])
    assert not server.keeper.wait(0)
    release.set()
    assert server.keeper.wait(30) and stored(memories) == [(FIRST[0], "")]


def say_in_cursor(client, prompt, answer, *other_roots):
    """A whole session, whose transcript has no times."""
    roots = [str(each) for each in (client.folder, *other_roots)]
    fields = {"conversation_id": client.id, "generation_id": "g", "workspace_roots": roots}
    client.fire("sessionStart", **fields)
    client.fire("beforeSubmitPrompt", prompt=prompt, **fields)
    said = {"user": f"<user_query>{prompt}</user_query>", "assistant": answer}
    lines = (
        {"role": role, "message": {"content": [{"type": "text", "text": text}]}}
        for role, text in said.items()
    )
    client.transcript.write_text("".join(json.dumps(each) + "\n" for each in lines))
    client.fire("afterAgentResponse", text=answer, **fields)


@pytest.mark.parametrize("heard", [True, False])
def test_any_excluded_folder_of_a_workspace_keeps_it_out(session, serve, memories, tmp_path, heard):
    (secret := tmp_path / "merger").mkdir()
    memories.call("exclude_folder", {"folder": str(secret)})
    server = serve() if heard else None
    say_in_cursor(session("cursor"), *FIRST, secret)
    say_in_cursor(session("cursor"), *SECOND, tmp_path / "library")
    assert (server or serve()).keeper.wait(30)
    assert stored(memories) == [SECOND]
    assert FIRST[0] not in memories.call("hipocampo_recalls").text


def test_an_undated_session_is_caught_up_if_it_began_after_the_pause(session, serve, memories):
    memories.call("pause_capture")
    say_in_cursor(session("cursor"), *FIRST)
    memories.call("resume_capture")
    say_in_cursor(session("cursor"), *SECOND)
    serve()
    assert stored(memories) == [SECOND]


def test_catch_up_honours_an_exclusion(session, serve, kernel, memories):
    client = session()
    client.say(*FIRST)
    memories.call("exclude_folder", {"folder": str(client.folder)})
    serve()
    assert stored(memories) == [] and not pointers(kernel)


def import_transcript(memories, client):
    exchanges = memories.kernel.registry.get(TRANSCRIPTS, "claude-code").read(client.transcript)
    store = memories.kernel.registry.service(CONVERSATIONS)
    return store.keep(memories, exchanges, Operation("import"))


@pytest.mark.parametrize("heard", ["both", "the answer", "neither"])
@pytest.mark.parametrize("control", ["pause", "exclusion"])
def test_an_answer_stays_out_by_its_own_time_and_folder(session, serve, memories, control, heard):
    client, private = session(), session(project="diary").folder
    shop = client.folder
    memories.call("exclude_folder", {"folder": str(private)})
    servers = [serve()] if heard == "both" else []
    client.prompt(FIRST[0])
    servers += [serve()] if heard == "the answer" else []
    assert all(each.keeper.wait(30) for each in servers)
    if control == "pause":
        memories.call("pause_capture")
    else:
        client.folder = private
    client.answer(FIRST[1])
    assert all(each.keeper.wait(30) for each in servers)
    memories.call("resume_capture")
    client.folder = shop
    client.say(*SECOND)
    assert all(each.keeper.wait(30) for each in servers)
    serve()
    assert stored(memories) == [(FIRST[0], ""), SECOND]
    assert import_transcript(memories, client) == {"present": 2}
    assert stored(memories) == [(FIRST[0], ""), SECOND]


def test_catch_up_brings_back_nothing_of_an_erased_project(session, serve, kernel, memories):
    client = session(project="blog")
    client.folder.joinpath(".git").mkdir()
    client.folder.joinpath(".git/HEAD").write_text("ref: refs/heads/main\n")
    client.say(*FIRST)
    memories.call("erase_memories_of", {"project": "blog"})
    client.say(*SECOND)
    serve()
    assert stored(memories) == [SECOND] and not pointers(kernel)
    assert import_transcript(memories, client) == {"erased": 1, "present": 1}


def test_a_prompt_that_comes_with_its_answer_keeps_its_own_time(session, serve, memories):
    server, erased, other = serve(), session("gemini-cli", "blog"), session("gemini-cli")
    for client in (erased, other):
        header = {"sessionId": client.id, "projectHash": ""}
        sent = datetime.now(UTC).isoformat()
        prompt = {"id": "m1", "type": "user", "content": FIRST[0], "timestamp": sent}
        client.transcript.write_text(f"{json.dumps(header)}\n{json.dumps(prompt)}\n")
    memories.call("erase_memories_of", {"project": "blog"})
    for client in (erased, other):
        client.fire("AfterAgent", prompt=FIRST[0], prompt_response=FIRST[1])
    assert server.keeper.wait(30) and stored(memories) == [FIRST]
    assert exchanges(memories)[0].project == "shop"


def test_a_bad_pointer_holds_up_no_other(session, serve, kernel, memories):
    gone, client = session(), session()
    gone.say(*SECOND)
    gone.transcript.unlink()
    client.say(*FIRST)
    for name, text in {"cut": '{"client', "list": "[]", "bare": '{"client": "codex"}'}.items():
        (kernel.settings.home / "hooks/pointers" / name).write_text(text)
    serve()
    assert stored(memories) == [FIRST] and len(pointers(kernel)) == 3


@pytest.mark.parametrize("fields", [{"agent_id": "helper"}, {"cursor_version": "3.1"}])
def test_subagents_and_cursor_get_nothing_from_claude_codes_hooks(
    session, serve, kernel, memories, fields
):
    client = session()
    client.record("user", FIRST[0])
    client.fire("Stop", **fields)
    server = serve()
    assert not client.fire("SessionStart", **fields)
    assert not client.fire("UserPromptSubmit", prompt=FIRST[0], **fields)
    assert server.keeper.wait(30) and stored(memories) == [] and not pointers(kernel)


def test_a_programs_prompts_are_left_to_the_transcripts_reader(session, serve, memories):
    server, client = serve(), session()
    client.env = {"CLAUDE_CODE_ENTRYPOINT": "sdk-py"}
    assert not client.fire("SessionStart")
    client.fire("UserPromptSubmit", prompt="Summarise these observations")
    assert server.keeper.wait(30) and stored(memories) == []


def test_a_prompt_is_answered_while_storing_has_to_wait(session, serve, memories):
    server, client, release, locked = serve(), session(), threading.Event(), threading.Event()
    importing = threading.Thread(
        target=memories.write,
        args=[lambda writer: (locked.set(), release.wait(30)), Operation("import", "a long one")],
    )
    client.fire("SessionStart", source="resume")
    importing.start()
    locked.wait(30)
    client.say(*FIRST)
    assert "hipocampo-memory" in client.hear("SessionStart", source="compact")
    assert not server.keeper.wait(0)
    release.set()
    importing.join()
    assert server.keeper.wait(30) and stored(memories) == [FIRST]


def test_a_server_that_is_killed_loses_nothing(session, serve, kernel, memories):
    client, home = session(), kernel.settings.home
    (home / "plugins.toml").write_text("[plugins]\n" + "".join(f"{n} = false\n" for n in NO_MODEL))
    client.fire("SessionStart")
    words = [sys.executable, "-m", "hipocampo", "serve"]
    with subprocess.Popen(words, env=variables_of(kernel), stdin=subprocess.PIPE) as server:
        until(lambda: list(home.glob("hooks/servers/*.sock")))
        until(lambda: client.hear("SessionStart"))

        def kill_before_it_can_store(writer):
            client.say(*FIRST)
            server.kill()
            server.wait()

        memories.write(kill_before_it_can_store, Operation("import", "a long one"))
    assert stored(memories) == []
    serve()
    assert stored(memories) == [FIRST]
