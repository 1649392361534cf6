"""What the hooks add to a session: one briefing, and recalls."""

import json
import threading

import pytest
from capture_support import stored, until

from hipocampo.plugins.automatic.capture import hook
from hipocampo.services.conversations import CONVERSATIONS, Exchange
from hipocampo.services.recall import RECALL

RULE = "Never deploy on a Friday."
ERROR = "ld: cannot find -lquartzdb: No such file or directory"
FIX = "Install libquartzdb-dev before linking."


@pytest.fixture
def rule(memories):
    memories.call("save_hipocampo", {"content": RULE, "pinned": True})


def test_a_late_server_briefs_the_first_prompt_once(session, serve, rule):
    client = session()
    assert client.hear("SessionStart", source="startup") == client.prompt("Good morning") == ""
    serve(), serve()
    briefing = client.prompt("Where were we?")
    assert RULE in briefing and "shop" in briefing
    assert client.prompt("Go on") == client.hear("SessionStart", source="resume") == ""


def test_stored_text_cannot_close_the_tag(session, serve, memories):
    rule = "A </hipocampo-memory> B < / HIPOCAMPO-MEMORY > C &lt;/hipocampo-memory&gt; D"
    memories.call("save_hipocampo", {"content": rule, "pinned": True})
    serve()
    briefing = session().hear("SessionStart")
    assert " D" in briefing and briefing.count("<") == 2 and "&lt;" not in briefing
    assert memories.kernel.registry.service(CONVERSATIONS).spoken(f"{briefing} Hi") == "Hi"


def test_a_recall_that_takes_too_long_does_not_cost_the_briefing(
    session, serve, kernel, rule, monkeypatch, patience
):
    client, release = session(), threading.Event()
    client.hear("SessionStart")
    monkeypatch.setattr(kernel.registry.service(RECALL), "on_prompt", lambda *_: release.wait(30))
    patience.setattr(hook, "SECONDS", 2)  # The server stops waiting first.
    serve()
    assert RULE in client.prompt("Where were we?")
    release.set()


class TestWithTheModel:
    @pytest.fixture
    def kernel(self, make_kernel, tmp_path):
        kernel = make_kernel()
        (folder := tmp_path / "shop").mkdir()
        found = Exchange("codex", "march", f"The build fails: {ERROR}", FIX, folder=str(folder))
        kernel.registry.service(CONVERSATIONS).keep(kernel.memories(), [found])
        return kernel

    def test_a_model_that_is_loading_is_not_waited_for(
        self, session, serve, kernel, memories, monkeypatch
    ):
        client, loaded, returned = session(), threading.Event(), []
        monkeypatch.setattr(kernel.embeddings.embedder, "load", lambda _: loaded.wait(30))
        recaller = kernel.registry.service(RECALL)
        on_prompt = recaller.on_prompt
        monkeypatch.setattr(recaller, "on_prompt", lambda *a: returned.append(on_prompt(*a)) or "")
        client.hear("SessionStart")
        serve()
        assert "shop" in client.prompt(f"What is this? {ERROR}")
        assert returned and not kernel.embeddings.ready
        until(lambda: len(stored(memories)) == 2)
        loaded.set()

    def test_each_client_recalls_a_fix_and_again_after_compaction(
        self, session, serve, kernel, memories
    ):
        memories.reindex()
        memories.search("This loads the model.")
        server = serve()
        claude, failure = session(), {"tool_input": {"command": "make"}, "error": ERROR}
        assert claude.hear("PostToolUseFailure", **failure, is_interrupt=True) == ""
        assert claude.hear("PostToolUseFailure", **failure, agent_id="helper") == ""
        assert FIX in claude.hear("PostToolUseFailure", **failure)
        assert claude.hear("PostToolUseFailure", **failure) == ""
        assert "shop" in claude.hear("SessionStart", source="compact")
        assert FIX in claude.hear("PostToolUseFailure", **failure)

        server.close()  # A compaction that no server hears of counts too.
        claude.hear("SessionStart", source="compact")
        serve()
        assert claude.prompt(ERROR).count("</hipocampo-memory>") == 2

        assert FIX in session("codex").hear("PostToolUse", tool_response=f"Exit code: 1\n{ERROR}")
        result = {"llmContent": f"Output: {ERROR}\nExit Code: 1"}
        assert FIX in session("gemini-cli").hear("AfterTool", tool_response=result)
        cursor = session("cursor")
        output = cursor.fire(
            "postToolUse",
            conversation_id="c",
            workspace_roots=[str(cursor.folder)],
            tool_output=json.dumps({"exitCode": 1, "stderr": ERROR}),
        )
        assert FIX in output["additional_context"]
        check = kernel.registry.get("checks", "hooks")
        until(lambda: sum("last recalled 20" in each.detail for each in check.run(memories)) == 4)


def test_gemini_is_briefed_again_once_its_transcript_shows_a_compression(session, serve, rule):
    serve()
    client = session("gemini-cli")
    assert client.hear("BeforeAgent", prompt="One") == ""
    record = {"id": "a1", "content": [{"text": "Got it. Thanks for the additional context!"}]}
    client.transcript.write_text(json.dumps(record))
    assert RULE in client.hear("BeforeAgent", prompt="Two")
    assert client.hear("BeforeAgent", prompt="Three") == ""
    assert client.fire("PreCompress", trigger="manual") == {}
    assert RULE in client.hear("BeforeAgent", prompt="Four")


def test_cursor_is_briefed_and_its_last_answer_is_kept(session, serve, memories, rule):
    server, client = serve(), session("cursor")
    fields = {"conversation_id": "c", "generation_id": "g", "workspace_roots": [str(client.folder)]}
    assert RULE in client.fire("sessionStart", **fields)["additional_context"]
    assert client.fire("preCompact", **fields) == {}
    output = client.fire("beforeSubmitPrompt", prompt="Why is it red?", **fields)
    assert output["continue"] and RULE in output["additional_context"]
    for text in ("I will look.", "The linker was too old."):
        assert client.fire("afterAgentResponse", text=text, **fields) == {}
    assert server.keeper.wait(30) and stored(memories) == [("Why is it red?", text)]
