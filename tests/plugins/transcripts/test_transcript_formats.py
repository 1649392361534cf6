import hashlib
import json
import sqlite3
from contextlib import closing
from datetime import UTC, datetime

import pytest
import zstandard
from transcript_samples import AT, chatgpt, claude, claude_ai, codex, write

from hipocampo.plugins.transcripts.facts import facts
from hipocampo.services.transcripts import TRANSCRIPTS, LeftOut

MARCH = datetime(2026, 3, 2, 10, tzinfo=UTC)
CALL = {"type": "tool_use", "name": "Bash", "input": {}}
RESULT = [{"type": "tool_result", "tool_use_id": "t", "content": "output " * 500}]


def text(said):
    return {"type": "text", "text": said}


@pytest.fixture
def formats(kernel):
    return kernel.registry.all(TRANSCRIPTS)


@pytest.fixture
def read(formats):
    def read(name, path):
        assert [each for each in formats if formats[each].recognise(path)] == [name]
        return list(formats[name].read(path))

    return read


def pairs(exchanges):
    return [(each.prompt, each.answer) for each in exchanges]


def test_claude_code_keeps_prompts_and_final_answers_only(read, tmp_path):
    records = [
        {"type": "file-history-snapshot", "snapshot": {}},
        {"type": "not-invented-yet"},
        claude(
            "user", [text("<ide_opened_file>a.py</ide_opened_file>"), text("Why?")], promptId="p"
        ),
        claude("assistant", [text("Let me look."), CALL]),
        claude("user", RESULT),
        claude("user", "The skill's text", isMeta=True),
        claude("user", "A subagent's task", isSidechain=True),
        claude("user", "The summary", isCompactSummary=True),
        claude("assistant", [{"type": "thinking", "thinking": "Hmm"}, text("The port.")]),
        claude("user", "Unanswered"),
        claude("assistant", [text("I will start."), CALL]),
        claude("user", [text("[Request interrupted by user for tool use]")]),
        claude("assistant", "No response requested.", model="<synthetic>"),
        claude("user", "<command-name>/review</command-name>"),
        claude("assistant", "The command's answer"),
        claude("user", "Refused"),
        claude("assistant", "API Error: 529", isApiErrorMessage=True),
        claude("user", "A peer's message", origin={"kind": "peer"}),
        claude("assistant", "The peer's answer"),
        claude("user", "You are an observer.", entrypoint="sdk-ts"),
        claude("user", "From the command line", entrypoint="sdk-cli", turnOrigin="sdk"),
    ]
    found = read("claude-code", write(tmp_path / "s.jsonl", records))
    assert pairs(found) == [
        ("Why?", "The port."),
        ("Unanswered", ""),
        ("Refused", ""),
        ("From the command line", ""),
    ]
    first = found[0]
    assert (first.session, first.message, first.at, first.folder) == (
        "s1",
        "p",
        MARCH,
        "/gone/shop",
    )


def test_claude_code_keeps_a_command_that_is_a_prompt(read, tmp_path):
    typed = (
        "<command-message>debug</command-message>\n<command-name>/debug</command-name>\n"
        "<command-args>the job hangs</command-args>"
    )
    records = [
        claude("user", typed),
        claude("user", "The skill's text", isMeta=True),
        claude("assistant", "It waited for a lock."),
    ]
    found = read("claude-code", write(tmp_path / "s.jsonl", records))
    assert pairs(found) == [(typed, "It waited for a lock.")]


def queue(operation, **fields):
    return {"type": "queue-operation", "operation": operation, "sessionId": "s1", **fields}


def queued(prompt, **fields):
    return {
        "type": "attachment",
        "attachment": {"type": "queued_command", "prompt": prompt} | fields,
    }


@pytest.mark.parametrize(
    ("middle", "prompts"),
    [
        ([queued("Also this")], ["Fix it", "Also this"]),
        ([queue("enqueue", content="Also this"), queue("remove")], ["Fix it", "Also this"]),
        ([queue("enqueue", content="Also"), queue("remove"), queued("Also")], ["Fix it", "Also"]),
        ([queue("enqueue", content="Taken back"), queue("popAll")], ["Fix it"]),
        ([queued("Done", commandMode="task-notification")], ["Fix it"]),
        (
            [
                queue("enqueue", content="Hi"),
                queue("remove"),
                queued("Hi", origin={"kind": "peer"}),
            ],
            ["Fix it"],
        ),
    ],
)
def test_a_prompt_queued_during_a_turn_shares_its_answer(read, tmp_path, middle, prompts):
    records = [claude("user", "Fix it"), claude("assistant", [CALL]), *middle]
    path = write(tmp_path / "s.jsonl", [*records, claude("assistant", "Fixed")])
    assert pairs(read("claude-code", path)) == [(each, "Fixed") for each in prompts]


def test_an_answer_never_crosses_a_damaged_line(formats, tmp_path):
    lines = [claude("user", "One"), claude("assistant", "First"), claude("user", "Two")]
    lines = [json.dumps(each) for each in [*lines, claude("assistant", "Second")]]
    lines[2] = lines[2][:50]
    path = write(tmp_path / "s.jsonl", "\n".join(lines))
    assert pairs(formats["claude-code"].read(path)) == [("One", "First")]
    left = [each for each in formats["claude-code"].details(path) if isinstance(each, LeftOut)]
    assert [(each.place, each.damaged) for each in left] == [("line 3", True)]


def test_reading_from_an_offset_keeps_the_header(formats, tmp_path):
    early = [
        codex("session_meta", id="s", cwd="/p"),
        codex("event_msg", type="user_message", message="A"),
    ]
    offset = write(tmp_path / "r.jsonl", early).stat().st_size
    path = write(
        tmp_path / "r.jsonl", [*early, codex("event_msg", type="user_message", message="B")]
    )
    for start in (offset, offset - 20):
        found = formats["codex"].read(path, start)
        assert [(each.session, each.folder, each.prompt) for each in found] == [("s", "/p", "B")]


def item(kind, said, **fields):
    done = {"type": kind, "id": said, "content": [{"type": "Text", "text": said}], **fields}
    return codex("event_msg", type="item_completed", item=done)


def model_item(role, said):
    return codex("response_item", type="message", role=role, content=[text(said)])


TURN = "0" * 36
CODEX = {
    "old events": [
        model_item("user", "Fix it"),
        codex("event_msg", type="user_message", message="Fix it"),
        codex("event_msg", type="agent_message", message="Looking"),
        codex("response_item", type="function_call"),
        codex("event_msg", type="agent_message", message="Done"),
    ],
    "new events": [
        codex("event_msg", type="task_started", turn_id=TURN),
        item("UserMessage", "Fix it"),
        item("HookPrompt", "Go on"),
        item("AgentMessage", "Done", phase="final_answer"),
        item("AgentMessage", "An aside", phase="commentary"),
    ],
    "no events": [model_item("user", "Fix it"), model_item("assistant", "Done")],
}


@pytest.mark.parametrize("packed", [False, True])
@pytest.mark.parametrize("era", CODEX)
def test_codex(read, tmp_path, era, packed):
    header = codex("session_meta", id="s", cwd="/p", git={"repository_url": "git@host:a/b.git"})
    injected = model_item("user", "<environment_context>\n</environment_context>")
    parent = codex("session_meta", id="parent")
    path = write(tmp_path / "r.jsonl", [header, parent, injected, *CODEX[era]])
    if packed:
        path = write(tmp_path / "r.jsonl.zst", zstandard.compress(path.read_bytes()))
    [found] = read("codex", path)
    assert (found.prompt, found.answer, found.session, found.at) == ("Fix it", "Done", "s", MARCH)
    assert (found.folder, found.remote) == ("/p", "git@host:a/b.git")
    assert found.message == (TURN if era == "new events" else "")


def test_a_codex_subagent_is_left_out(read, tmp_path):
    header = codex("session_meta", id="s", source={"subagent": "review"})
    assert read("codex", write(tmp_path / "r.jsonl", [header, *CODEX["old events"]])) == []


GEMINI = {"sessionId": "s", "projectHash": hashlib.sha256(b"/p").hexdigest(), "startTime": AT}


def gemini(id, kind, content, **fields):
    return {"id": id, "timestamp": AT, "type": kind, "content": content, **fields}


def test_gemini_is_replayed_and_keeps_what_compression_dropped(read, tmp_path):
    hook = {"text": "<hook_context>Injected</hook_context>"}
    summary = gemini("c1", "user", [{"text": "<state_snapshot>All</state_snapshot>"}])
    thanks = gemini("c2", "gemini", [{"text": "Got it. Thanks for the additional context!"}])
    records = [
        GEMINI,
        gemini("0", "user", [{"text": "<session_context>Setup</session_context>"}]),
        gemini("1", "user", [hook, {"text": "Fix it"}, hook]),
        gemini("2", "gemini", "Looking", toolCalls=[{}]),
        gemini("3", "user", [{"functionResponse": {}}]),
        gemini("4", "gemini", "Draft"),
        gemini("4", "gemini", "Done"),
        gemini("5", "user", "Taken back"),
        {"$rewindTo": "5"},
        gemini("6", "user", "/stats"),
        gemini("7", "info", "Ten tokens"),
        gemini("8", "user", "/etc/hosts is wrong"),
        {"$set": {"messages": [summary, thanks, gemini("new", "user", "/etc/hosts is wrong")]}},
        gemini("9", "gemini", [{"text": "Hmm", "thought": True}, {"text": "Mended"}]),
    ]
    write(tmp_path / "shop/.project_root", "/p")
    found = read("gemini-cli", write(tmp_path / "shop/chats/session-1.jsonl", records))
    assert pairs(found) == [("Fix it", "Done"), ("/etc/hosts is wrong", "Mended")]
    assert (found[0].folder, found[0].message, found[0].at) == ("/p", "1", MARCH)


def test_gemini_keeps_a_prompt_that_begins_with_a_route(read, tmp_path):
    records = [
        GEMINI,
        gemini("1", "user", "/chat save monday"),
        gemini("2", "user", "/cart returns 500"),
        gemini("3", "gemini", "Mended"),
        gemini("4", "user", "/quit"),
    ]
    found = read("gemini-cli", write(tmp_path / "shop/chats/session-1.jsonl", records))
    assert pairs(found) == [("/cart returns 500", "Mended")]


@pytest.mark.parametrize("indent", [None, 2])
def test_geminis_older_layout(read, tmp_path, indent):
    chat = GEMINI | {"messages": [gemini("1", "user", "Fix it"), gemini("2", "gemini", "Done")]}
    write(tmp_path / "projects.json", '{"projects": {"/q": "q", "/p": "p"}}')
    path = tmp_path / "tmp" / GEMINI["projectHash"] / "chats/session-1.json"
    [found] = read("gemini-cli", write(path, json.dumps(chat, indent=indent)))
    assert (found.prompt, found.answer, found.folder) == ("Fix it", "Done", "/p")
    assert not read(
        "gemini-cli", write(path, json.dumps(chat | {"kind": "subagent"}, indent=indent))
    )


def test_cursor_takes_its_time_from_the_text_and_its_folder_from_the_disk(read, tmp_path):
    folder = tmp_path / "my-shop.v2"
    folder.mkdir()
    stamp = "<timestamp>Monday, Mar 2, 2026, 3:30 PM (UTC+5:30)</timestamp>\n"
    said = [
        ("user", [text(f"{stamp}<user_query>\nFix it\n</user_query>")]),
        ("assistant", [text("Looking"), CALL]),
        ("assistant", [text("Done\n\n[REDACTED]")]),
        ("user", [text(f"{stamp}<system_notification>A task ended</system_notification>")]),
        ("assistant", [text("Noted")]),
    ]
    slug = str(folder.resolve()).strip("/").replace("/", "-").replace(".", "-")
    path = tmp_path / "projects" / slug / "agent-transcripts/c1/c1.jsonl"
    [found] = read("cursor", write(path, [{"role": r, "message": {"content": c}} for r, c in said]))
    assert (found.prompt, found.answer, found.at, found.session) == ("Fix it", "Done", MARCH, "c1")
    assert found.folder == str(folder.resolve())


CREATED = {"time": {"created": 1772445600000}}
OPENCODE = [
    ({"role": "user"}, [text("Fix it"), text("A file's text") | {"synthetic": True}]),
    ({"role": "assistant"}, [text("Looking"), {"type": "tool", "state": {"output": "x"}}]),
    ({"role": "assistant"}, [{"type": "reasoning", "text": "Hmm"}, text("Done")]),
    ({"role": "user"}, [{"type": "compaction"}]),
    ({"role": "assistant", "summary": True}, [text("The summary")]),
]


@pytest.mark.parametrize("order", [list, reversed])
def test_opencodes_export(read, tmp_path, order):
    messages = [{"info": info | CREATED, "parts": parts} for info, parts in OPENCODE]
    export = {"info": {"id": "ses_1", "directory": "/p"}, "messages": messages}
    [found] = read("opencode", write(tmp_path / "e.json", json.dumps(dict(order(export.items())))))
    assert (found.prompt, found.answer, found.folder, found.at) == ("Fix it", "Done", "/p", MARCH)


def test_opencodes_database_is_read_while_it_is_open_and_a_migrated_session_once(read, tmp_path):
    path = tmp_path / "open code?.db"
    with closing(sqlite3.connect(path)) as database:
        database.executescript(
            """PRAGMA journal_mode = WAL;
               CREATE TABLE session (id, directory, parent_id);
               CREATE TABLE message (id, session_id, time_created, data);
               CREATE TABLE part (id, message_id, data);
               CREATE TABLE session_v2 (id, directory);
               CREATE TABLE session_message (id, session_id, seq, type, data);
               INSERT INTO session VALUES ('a', '/p', NULL), ('b', '/p', NULL), ('c', '/p', 'a');
               INSERT INTO session_v2 VALUES ('b', '/q')"""
        )

        def insert(table, *values):
            *plain, data = values
            marks = ", ".join("?" * len(values))
            row = [*plain, json.dumps(data, separators=(",", ":"))]
            database.execute(f"INSERT INTO {table} VALUES ({marks})", row)

        for session in "abc":
            for number, (info, parts) in enumerate(OPENCODE):
                insert("message", f"{session}{number}", session, number, info | CREATED)
                for position, part in enumerate(parts):
                    insert("part", position, f"{session}{number}", part)
        insert("session_message", "m2", "b", 2, "assistant", {"content": [text("Newer")]})
        insert("session_message", "m1", "b", 1, "user", {"text": "Fix it"} | CREATED)
        database.commit()
        found = read("opencode", path)
    assert (read("opencode", path), list(tmp_path.iterdir())) == (found, [path])
    assert [(e.session, e.message, e.folder, e.answer, e.at) for e in found] == [
        ("a", "a0", "/p", "Done", MARCH),
        ("b", "m1", "/q", "Newer", MARCH),
    ]


def test_chatgpt_follows_the_branch_that_the_user_saw(read, tmp_path):
    chat = chatgpt(
        "c",
        ("user", "Custom", {"metadata": {"is_visually_hidden_from_conversation": True}}),
        ("user", "Bread?"),
        ("tool", "Results"),
        ("assistant", "Rye. \ue200cite\ue202turn0search1\ue201"),
        ("assistant", "Bakes", {"recipient": "bio"}),
    )
    chat["mapping"]["edited"] = chat["mapping"]["c1"] | {"parent": "c0"}
    chat["mapping"]["root"]["parent"] = "c4"  # A cycle must not hang the reader.
    [found] = read("chatgpt", write(tmp_path / "conversations.json", json.dumps([chat])))
    assert (found.prompt, found.answer, found.at, found.message) == ("Bread?", "Rye.", MARCH, "c1")


def test_claude_ai_leaves_out_thinking(read, tmp_path):
    path = write(tmp_path / "conversations.json", json.dumps([claude_ai("c", "Bread?", "Rye.")]))
    assert pairs(read("claude-ai", path)) == [("Bread?", "Rye.")]


def test_a_page_is_split_into_facts():
    page = (
        "**Work context**\n\nAna bakes with Dr. Ruiz in the U.S. Navy. She uses v2.1 of\nthe oven. "
        "It is slow.\n\n### Home\n- Has a cat. Calls it Miso.\n- Cycles\n  daily\n"
    )
    assert list(facts(page)) == [
        ("Work context", "Ana bakes with Dr. Ruiz in the U.S. Navy."),
        ("Work context", "She uses v2.1 of the oven. It is slow."),
        ("Home", "Has a cat. Calls it Miso."),
        ("Home", "Cycles daily"),
    ]


@pytest.mark.parametrize(
    "content",
    [
        '{"content": "A note", "type": "user", "role": "user", "message": "Hi"}',
        '[{"content": "A note", "mapping": {"a": "b"}, "metadata": {"chat_messages": []}}]',
        '{"memories": [{"content": "A note", "sessionId": "s"}]}',
    ],
)
def test_ordinary_records_are_no_transcript(formats, tmp_path, content):
    path = write(tmp_path / "notes.json", content)
    assert not any(each.recognise(path) for each in formats.values())


@pytest.mark.parametrize(
    ("client", "variable", "default", "moved"),
    [
        ("claude-code", "CLAUDE_CONFIG_DIR", ".claude/projects", "projects"),
        ("codex", "CODEX_HOME", ".codex/sessions", "archived_sessions"),
        ("gemini-cli", "GEMINI_CLI_HOME", ".gemini/tmp/p/chats", ".gemini/tmp/p/chats"),
        (
            "cursor",
            "CURSOR_DATA_DIR",
            ".cursor/projects/p/agent-transcripts",
            "projects/p/agent-transcripts",
        ),
        ("opencode", "XDG_DATA_HOME", ".local/share/opencode/opencode.db", "opencode/opencode.db"),
    ],
)
def test_history_follows_each_clients_variable(
    formats, tmp_path, monkeypatch, client, variable, default, moved
):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv(variable, raising=False)
    monkeypatch.delenv("OPENCODE_DB", raising=False)
    assert formats[client].history() == []
    for each in (tmp_path / default, tmp_path / "moved" / moved):
        each.mkdir(parents=True)
    assert formats[client].history() == [tmp_path / default]
    monkeypatch.setenv(variable, str(tmp_path / "moved"))
    assert formats[client].history() == [tmp_path / "moved" / moved]
