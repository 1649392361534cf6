"""What is kept of an exchange, and how it behaves among other memories."""

import pytest
from inspection import tables_holding
from talking import keep, pairs, said, store_of, stored

from hipocampo import InvalidInput
from hipocampo.services.conversations import ANSWER, INJECTION_TAG, LONGEST, TARGET
from hipocampo.testing import TargetContract

KEY = "ghp_" + "a1B2c3D4e5F6" * 3


class TestConversations(TargetContract):
    name = TARGET
    attachments = (ANSWER,)


@pytest.mark.parametrize(
    ("prompt", "left"),
    [
        ("a <private>x</private> b", "a  b"),
        ("a <PRIVATE why='x'>x <private>y</private> z</Private> b", "a  b"),
        ("a <private>x <private>y</private> z", "a"),
        ("<system-reminder>Use <private> tags.</system-reminder>Fix it", "Fix it"),
        ("What is a <system-reminder> tag?", "What is a <system-reminder> tag?"),
        ("<div>Why is <b>this</b> red?</div>", "<div>Why is <b>this</b> red?</div>"),
        (f"<{INJECTION_TAG}>Old news</{INJECTION_TAG}>\nFix it", "Fix it"),
        (f"Fix it\n<hook_context>&lt;{INJECTION_TAG}&gt;Old news</hook_context>", "Fix it"),
        ("<ide_selection>x = 1</ide_selection> Rename it", "Rename it"),
        ("\x1b[31merror:\x1b[39m no entry point", "error: no entry point"),
        ("<timestamp>Monday</timestamp>\n<user_query>\nFix it\n</user_query>", "Fix it"),
        ("# Context from my IDE setup:\n## Open tabs:\n## My request for Codex:\nFix", "Fix"),
        (
            "<command-message>review</command-message>\n<command-name>/review</command-name>\n"
            "<command-args>the parser</command-args>",
            "/review the parser",
        ),
        ("<command-name>/clear</command-name><command-args></command-args>", ""),
        ("<local-command-stdout>Done</local-command-stdout>", ""),
        ("Results:\nid=5 failed", "Results:\nid=5 failed"),
        ("/model opus", ""),
        ("/login fails with Google, fix it", "/login fails with Google, fix it"),
        ("/status/health returns 500", "/status/health returns 500"),
    ],
)
def test_only_the_users_words_count_as_spoken(memories, prompt, left):
    assert store_of(memories).spoken(prompt) == left


def test_injections_and_briefings_are_not_recaptured(memories):
    memories.save("memoria_vectorial", "Always run the numbat.", pinned=True)
    memories.save("memoria_vectorial", "We chose numbat.", project="ferry", memory_type="decision")
    keep(memories, said("Is it a numbat?", "Yes, a numbat."))
    briefing = memories.call("preload_context", {"project_path": "ferry"}).text
    assert briefing.count("numbat") >= 3
    injection = f"<{INJECTION_TAG}>numbat</{INJECTION_TAG}>"
    outcomes = keep(
        memories,
        said(briefing, minute=1),
        said(f"{injection}Go on\n\n{briefing}", f"{briefing}\n\nI see.{injection}", minute=2),
    )
    assert outcomes == {"skipped": 1, "added": 1}
    assert pairs(memories)[1] == ("Go on", "I see.")


@pytest.mark.parametrize(
    "prompt",
    [
        "This session is being continued from a previous conversation that ran out of context.",
        "Another language model started to solve this problem and produced a summary of it.",
        "Hello memory agent, you are continuing to observe the primary Claude session.",
        "<task-notification>The build ended.</task-notification>",
        "<private>All of it.</private>",
    ],
)
def test_summaries_and_prompts_by_programs_are_skipped_with_their_answers(memories, prompt):
    assert keep(memories, said(prompt, "We decided on PostgreSQL.")) == {"skipped": 1}


def test_secrets_and_private_parts_reach_no_table(memories):
    details = {name: f"{name} {KEY}" for name in ("title", "session", "message", "client")}
    answer = f"Use {KEY}. <private>bilby</private>"
    keep(memories, said(f"My key is {KEY} <private>bilby", answer, folder=f"/{KEY}", **details))
    memories.call("exclude_folder", {"folder": f"/other/{KEY}"})
    assert len(stored(memories)) == 1
    assert tables_holding(memories, KEY[4:]) == tables_holding(memories, "bilby") == []


def test_a_cut_keeps_both_ends_and_exposes_no_part_of_a_secret(memories):
    armour = "-----{} RSA PRIVATE KEY-----"
    body = "\n".join(["MIIEowIBAAKCAQEA7bq1x9Zk3LmNoPqRsTuVwXyZ0123456789abcdefGHIJKLmn"] * 40)
    key = f"{armour.format('BEGIN')}\n{body}\n{armour.format('END')}"
    paste = f"Start. {'log line ' * 150_000}\n{key}\n{'log line ' * 350}The end?"
    keep(memories, said(paste, paste))
    for text in pairs(memories)[0]:
        assert text.startswith("Start.") and text.endswith("The end?")
        assert LONGEST - 100 < len(text) <= LONGEST
        assert "MIIEow" not in text and "GHIJKL" not in text


def test_awkward_text_is_stored(memories):
    awkward = said("a\0b\ud800", "\0", session="s" * 900, message="\0" * 900, title="t\ud800" * 900)
    assert keep(memories, awkward) == {"added": 1}
    assert keep(memories, awkward) == {"present": 1}


def test_a_conversation_is_neither_pinned_nor_profile_nor_merged(memories):
    words = "My daughter is allergic to nuts."
    keep(memories, said(words, message="a"), said(words, message="b", minute=1))
    first, _ = stored(memories)
    assert (first.memory_type, first.categories, first.source) == (
        "conversation",
        [],
        "claude-code",
    )
    for change in ({"pinned": True}, {"memory_type": "profile"}):
        with pytest.raises(InvalidInput):
            memories.update(first.id, **change)
    assert memories.call("hipocampo_dedup").data["exact"] == []
    assert memories.call("hipocampo_stats").data["memories"]["by_table"] == {TARGET: 2}
    memories.call("hipocampo_checkpoint", {"force": True})
    assert memories.call("list_checkpoints").data["checkpoints"] == []
