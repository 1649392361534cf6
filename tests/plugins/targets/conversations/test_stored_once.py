"""An exchange is stored once, however and in whatever order it arrives."""

import random
import uuid
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import timedelta

import pytest
from talking import MARCH, heard, keep, pairs, said, store_of, stored

from hipocampo import Operation

PROMPTS = ["yes", "continue", "Why does the build fail?"]
WORDS = [f"word{number}" for number in range(14)]


def deliveries(chance):
    """What was really said in a session, and the calls of `keep` that report it."""
    has_ids, has_times = chance.random() < 0.5, chance.random() < 0.7
    turns = []
    for number in range(chance.randint(2, 5)):
        # Answers differ in one word or in all of them, and some prompts get none.
        words = WORDS[:9] if chance.random() < 0.3 else chance.sample(WORDS, 4)
        answer = f"Step {number}: {' '.join(words)}." if chance.random() < 0.85 else ""
        prompt = chance.choice(PROMPTS) if answer else f"Never answered {number}"
        message = str(uuid.UUID(int=chance.getrandbits(128))) if has_ids else ""
        turns.append(said(prompt, answer, minute=3 * number, message=message))
    transcript = [each if has_times else replace(each, at=None) for each in turns]
    cut = chance.randint(1, len(turns))
    lagging = [*transcript[: cut - 1], replace(transcript[cut - 1], answer="")]
    shift = timedelta(days=chance.choice([0, 2]))  # Some clients give a fork new times.
    fork = [replace(each, session="fork", at=each.at and each.at + shift) for each in transcript]
    hooks, seen_by_hooks = [], chance.choice([0, 0.7, 1, 1])
    for turn in (each for each in turns if chance.random() < seen_by_hooks):
        prompt = replace(turn, answer="", message="", at=turn.at + timedelta(seconds=1), live=True)
        answer = turn.answer and chance.choice(["", "I had a look. "]) + turn.answer
        events = [prompt, replace(prompt, answer=answer)]
        twice = chance.random() < 0.3  # Cursor runs Claude Code's hooks too.
        for event in events:
            hooks += [[event], *([[replace(event, client="cursor")]] * twice)]
    # A copy that keeps neither ids nor times can be recognised only by its answers. And only the
    # original's transcript ties a hook's report to a copy that has lost its times.
    has_lost_times = bool(shift) or not has_times
    partial = [transcript[:cut]] if has_lost_times and not has_ids else [transcript[:cut], lagging]
    calls, needs_original = hooks, bool(hooks) and has_lost_times
    for each in [transcript, *chance.sample([transcript, *partial], 2)]:
        calls.insert(chance.randint(0, len(calls)), each)
    earliest = calls.index(transcript) + 1 if needs_original else 0
    calls.insert(chance.randint(earliest, len(calls)), fork)
    return turns, calls


def check_order(memories, seed):
    turns, calls = deliveries(random.Random(seed))
    for call in calls:
        keep(memories, *call)
    found = [(prompt, answer.removeprefix("I had a look. ")) for prompt, answer in pairs(memories)]
    assert sorted(found) == sorted((each.prompt, each.answer) for each in turns), seed


def test_every_order_of_arrival_stores_each_exchange_once(kernel):
    for seed in range(25):
        check_order(kernel.memories(f"test-{uuid.uuid4().hex}"), seed)


def test_a_later_answer_completes_the_exchange_in_the_sessions_one_operation(memories):
    first, second = heard("Fix the build"), heard("And the tests")
    assert keep(memories, first) == {"added": 1}
    assert keep(memories, replace(first, answer="Let me look.")) == {"completed": 1}
    assert keep(memories, replace(first, answer="Fixed.")) == {"completed": 1}
    keep(memories, second)
    assert keep(memories, heard("And the tests", "They pass.")) == {"completed": 1}
    assert pairs(memories) == [("Fix the build", "Fixed."), ("And the tests", "They pass.")]
    assert [(each.kind, each.changed) for each in memories.log()] == [("capture", 2)]


def test_a_shorter_transcript_removes_nothing(memories):
    whole = [said("one", "First.", message="1"), said("two", "Second.", minute=1, message="2")]
    keep(memories, *whole)
    assert keep(memories, replace(whole[0], answer="I will look into all of that")) == {
        "present": 1
    }
    assert keep(memories, replace(whole[1], answer="")) == {"present": 1}
    assert pairs(memories) == [("one", "First."), ("two", "Second.")]


def test_a_backgrounded_copy_adds_only_what_is_new(memories):
    original = [said("one", "First.", message="u1"), said("two", minute=1, message="u2")]
    keep(memories, *original)
    copy = [original[0], replace(original[1], answer="Second."), said("three", minute=2)]
    outcomes = keep(memories, *(replace(each, session="background") for each in copy))
    assert outcomes == {"present": 1, "completed": 1, "added": 1}


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (
            said("KeyError: port", "Set PORT.", message="u1"),
            said("KeyError: port", "Load .env.", minute=50_000, session="s2", message="u1"),
        ),
        (said("continue", "Step 1 is done."), heard("continue", "Step 2 is done.")),
        (
            said("How do I test?", "Run pytest."),
            said("How do I test?", "Run pytest.", session="s2", project="bus"),
        ),
        (
            heard("Review it", "It is fine.", at=MARCH),
            heard("Review it", "I found a bug.", at=MARCH, session="s2", client="codex"),
        ),
        (said("yes", "Done.", message="a"), said("yes", "Done.", message="b", minute=1)),
    ],
)
def test_the_same_words_said_twice_are_two_exchanges(memories, first, second):
    assert keep(memories, first) == keep(memories, second) == {"added": 1}
    assert keep(memories, second) == keep(memories, first) == {"present": 1}


def test_a_transcript_does_not_overwrite_the_users_edit(memories):
    keep(memories, said("My name is Sam", "Hello, Sam."))
    memories.update(stored(memories)[0].id, content="My name", attachments={"answer": "Hello."})
    again = keep(memories, said("My name is Sam", "Hello, Sam. Hello."), said("bye", minute=1))
    assert again == {"present": 1, "added": 1}
    assert pairs(memories)[0] == ("My name", "Hello.")


def test_two_writers_at_once_do_not_double_it(memories):
    transcript = [said(f"prompt {number}", "Done.", minute=number) for number in range(20)]
    with ThreadPoolExecutor(3) as pool:
        outcomes = list(pool.map(lambda _: keep(memories, *transcript), range(3)))
    assert sum(each.get("added", 0) for each in outcomes) == len(stored(memories)) == 20


def test_an_import_is_one_operation_and_a_rehearsal_writes_nothing(memories):
    history = [said(f"prompt {n}", minute=n, session=f"s{n // 70}") for n in range(210)]
    assert store_of(memories).rehearse(memories, history) == {"added": 210}
    assert memories.log() == []
    operation = Operation("import")
    keep(memories, *history, operation=operation)
    assert memories.undo(operation.id)[1] == 210
    assert keep(memories, history[0]) == {"erased": 1}  # Catch-up leaves it out.
    again = [replace(each, project="bus") for each in history[:2]]
    assert keep(memories, *again, operation=Operation("import")) == {"added": 2}
    memories.delete(stored(memories)[0].id)
    assert keep(memories, *again, operation=Operation("import")) == {"erased": 1, "present": 1}
    assert [(each.content, each.project) for each in stored(memories)] == [("prompt 1", "bus")]
