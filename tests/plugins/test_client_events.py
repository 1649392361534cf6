"""The cases in which a client's event does not mean what it seems to."""

import json

import pytest

from hipocampo.services.clients import CLIENTS


@pytest.fixture
def translate(kernel):
    def run(client, event, **fields):
        hooks = kernel.registry.get(CLIENTS, client).hooks
        return hooks.translate({"hook_event_name": event, "session_id": "s"} | fields)

    return run


@pytest.mark.parametrize(("code", "failed"), [(2, True), (0, False), (130, False), (None, True)])
def test_codex_has_the_exit_code_in_its_transcript(translate, tmp_path, code, failed):
    records = [{"id": "call", "exit_code": code}, {"id": "other", "exit_code": 1}]
    path = tmp_path / "rollout.jsonl"
    path.write_text("".join(json.dumps({"payload": {"item": each}}) + "\n" for each in records))
    fields = {"tool_use_id": "call", "transcript_path": str(path), "tool_response": "fatal: no"}
    assert bool(translate("codex", "PostToolUse", **fields)) == failed


@pytest.mark.parametrize(
    ("result", "error"),
    [
        ("<untrusted_context>\nOutput: no such file\nExit Code: 2\nPGID: 7", "no such file"),
        ("Output: error handling is fine\nProcess Group PGID: 7", None),
        ("Output: ^C\nExit Code: 130", None),
        ("Command was cancelled by user before it could complete.", None),
    ],
)
def test_gemini_has_the_exit_code_in_its_result(translate, result, error):
    event = translate("gemini-cli", "AfterTool", tool_response={"llmContent": result})
    assert (event and event.error) == error


@pytest.mark.parametrize(("last", "answer"), [("Done.", "Done."), ("Older.", "I look.\nDone.")])
def test_geminis_final_answer_is_the_last_that_it_recorded(translate, tmp_path, last, answer):
    path = tmp_path / "session.jsonl"
    path.write_text(json.dumps({"type": "gemini", "content": last}) + '\n{"$set": {}}\n')
    fields = {"prompt_response": "I look.\nDone.", "transcript_path": str(path)}
    assert translate("gemini-cli", "AfterAgent", **fields).answer == answer


def test_what_vs_code_sends_through_claude_codes_hooks_is_its_own(translate):
    fields = {"prompt": "Hi", "timestamp": "2026-01-02T03:04:05Z"}
    assert translate("claude-code", "UserPromptSubmit", **fields).client == "vscode"
    fields["transcript_path"] = "/home/me/.claude/projects/-shop/s.jsonl"
    assert translate("claude-code", "UserPromptSubmit", **fields).client == ""


@pytest.mark.parametrize("value", [None, 7, [], {"a": None}, "\0"])
@pytest.mark.parametrize("client", ["claude-code", "codex", "cursor", "gemini-cli"])
def test_a_field_of_the_wrong_type_is_empty(kernel, translate, client, value):
    names = "cwd prompt source tool_input tool_response tool_output tool_use_id transcript_path"
    for trigger in kernel.registry.get(CLIENTS, client).hooks.triggers:
        event = translate(client, trigger.event, **dict.fromkeys(names.split(), value))
        fields = dict(vars(event)) if event else {}
        others = fields.pop("other_folders", ())
        assert all(isinstance(each, str) for each in (*fields.values(), *others))
