import json
import random
import tracemalloc

import pytest
import zstandard
from transcript_samples import chatgpt, claude, claude_ai, codex, write

from hipocampo import InvalidInput
from hipocampo.plugins.transcripts import streaming
from hipocampo.services.transcripts import TRANSCRIPTS, LeftOut


def parsed(path, inner=""):
    with streaming.opened(path) as text:
        return list(streaming.document(text, inner))


def test_any_chunking_gives_the_same_values_and_cuts_only_long_strings(tmp_path, monkeypatch):
    choose = random.Random(0)
    signs = ['"', "\\", "\\\\", "\n", "é", "😀", "u", "0", "]", "},", " "]
    monkeypatch.setattr(streaming, "MAX_STRING", 200)
    for _ in range(100):
        monkeypatch.setattr(streaming, "_CHUNK", choose.randint(7, 60))
        short, long = ("".join(choose.choices(signs, k=length)) for length in (8, 500))
        record = {"a": short, "long": long, "n": 1.5e300, "z": [short]}
        whole = {"n": 123456.75, "items": [record, record], "after": short}
        path = write(tmp_path / "f.json", json.dumps(whole, ensure_ascii=choose.random() < 0.5))
        before, *items, after = parsed(path, "items")
        assert (before, after) == ({"n": 123456.75}, {"after": short})
        [line] = streaming.lines(path)
        for each in (*items, *line["items"]):
            cut = each["long"]
            assert each | {"long": long} == record
            assert len(cut) < 300 and long.startswith(cut[:-1])


def test_huge_lines_are_never_held_and_their_prompts_are_kept(kernel, tmp_path):
    huge = "x\n" * 4_000_000
    records = [
        claude("user", [{"type": "image", "data": huge}, {"type": "text", "text": "What is it?"}]),
        claude("user", [{"type": "tool_result", "content": huge}]),
        claude("assistant", "A cat"),
    ]
    path, reader = (
        write(tmp_path / "s.jsonl", records),
        kernel.registry.get(TRANSCRIPTS, "claude-code"),
    )
    tracemalloc.start()
    try:
        found = [(each.prompt, each.answer) for each in reader.read(path)]
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert found == [("What is it?", "A cat")]
    assert peak < 5_000_000


@pytest.mark.parametrize("content", ["[" * 100_000, '[{"a": 1}, {"a"', '[{"a": 1} {"a": 2}]'])
def test_a_broken_document_is_refused(tmp_path, content):
    with pytest.raises(InvalidInput, match="damaged or cut short"):
        parsed(write(tmp_path / "f.json", content))


def test_a_record_over_the_limit_is_reported_and_the_next_is_read(tmp_path, monkeypatch):
    monkeypatch.setattr(streaming, "MAX_RECORD", 100_000)
    first, second = streaming.lines(write(tmp_path / "f", [{"a": [0] * 200_000}, {"b": 1}]))
    assert (first, second) == (LeftOut(streaming.TOO_LARGE, "line 1", damaged=True), {"b": 1})


def test_unpacking_stops_at_the_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(streaming, "ALWAYS_UNPACKED", 100_000)
    [found] = streaming.lines(write(tmp_path / "f.zst", zstandard.compress(b" " * 5_000_000)))
    assert "times its size" in found.reason


def _with_another_value(value, choose):
    if isinstance(value, dict | list) and value and choose.random() < 0.8:
        copy = value.copy()
        key = choose.choice(list(value) if isinstance(value, dict) else range(len(value)))
        copy[key] = _with_another_value(value[key], choose)
        return copy
    return choose.choice([None, 7, -1e99, True, "", "x", [], [[]], {}, {"a": []}])


def test_no_reader_fails_on_a_field_of_an_unexpected_type(kernel, tmp_path):
    text = [{"type": "text", "text": "Hi"}]
    samples = {
        "claude-code": [claude("user", text, origin={"kind": "human"}), claude("assistant", text)],
        "codex": [
            codex("session_meta", id="s", cwd="/p", git={}, source="cli"),
            codex(
                "event_msg", type="item_completed", item={"type": "UserMessage", "content": text}
            ),
        ],
        "gemini-cli": [
            {"sessionId": "s", "projectHash": "h"},
            {"id": "1", "type": "user", "content": text},
            {"$set": {"messages": [{"id": "1", "type": "gemini", "content": text}]}},
        ],
        "cursor": [{"role": role, "message": {"content": text}} for role in ("user", "assistant")],
        "opencode": [
            {"info": {"id": "s"}, "messages": [{"info": {"role": "user"}, "parts": text}]}
        ],
        "chatgpt": [chatgpt("c", ("user", "Hi"), ("assistant", "Yes"))],
        "claude-ai": [
            claude_ai("c", "Hi", "Yes"),
            {"project_memories": {"p": "A."}, "memory_files": [{"path": "a", "content": "B."}]},
        ],
    }
    choose = random.Random(0)
    for name, records in samples.items():
        reader = kernel.registry.get(TRANSCRIPTS, name)
        for _ in range(150):
            path = write(tmp_path / "f.jsonl", [_with_another_value(e, choose) for e in records])
            assert reader.recognise(path) in (True, False)
            assert all(isinstance(each.prompt + each.session, str) for each in reader.read(path))
