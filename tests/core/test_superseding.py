"""Inheritance, relations between memories, version checks and id prefixes."""

import uuid

import pytest

from hipocampo import Draft, InvalidInput, NotFound, Operation, VersionConflict, kinds
from hipocampo.transports.shared.arguments import ArgumentReader

NOTES, PROFILE = "memoria_vectorial", "memory_items"
RULE = {"pinned": True, "project": "shop", "memory_type": "decision", "categories": ["deploy"]}
NEW = "Deploy only on Tuesdays"


def traits(memory):
    return {name: getattr(memory, name) for name in RULE}


def as_agent(memories, name, **given):
    tool = memories.kernel.registry.get(kinds.TOOLS, name)
    return memories.call(name, tool.from_agent(memories, ArgumentReader(tool).read(given, []), []))


def note(memories, content=NEW, **fields):
    return memories.save(NOTES, content, **fields).memory.id


@pytest.fixture
def rule(memories):
    return note(memories, "Deploy only on Mondays", **RULE)


FACES = {
    "save": lambda m, old: m.call("save_hipocampo", {"content": NEW, "supersedes": [old]}),
    "placeholders": lambda m, old: as_agent(
        m,
        "save_hipocampo",
        **{"content": NEW, "supersedes": [old], "memory_type": "event", "pinned": False},
        **{"project": "", "categories": [], "derived_from": [0]},
    ),
    "update": lambda m, old: as_agent(
        m, "update_hipocampo", id=note(m), supersedes=[old], pinned=False, version=0
    ),
    "review": lambda m, old: m.call("supersede_memory", {"id": old, "by": note(m)}),
}


@pytest.mark.parametrize("face", FACES)
def test_a_successor_inherits_and_says_so_and_one_undo_reverses_it(memories, rule, face):
    reply = FACES[face](memories, rule)
    heir = memories.get(reply.data["id"])
    assert traits(heir) == reply.data["inherited"] == RULE
    assert "Inherited: the pin; project shop; type decision; categories deploy." in reply.notices
    assert memories.get(rule).replaced_by == heir.id

    memories.undo(reply.data["operation"])
    live = memories.catalogue.where("status = 'live' AND pinned")
    assert [each.id for each in live] == [rule]


def test_what_the_call_gives_is_kept(memories, rule):
    given = {"pinned": False, "project": "blog", "memory_type": "event", "categories": ["ops"]}
    reply = memories.call("save_hipocampo", {"content": NEW, "supersedes": [rule], **given})
    assert traits(memories.get(reply.data["id"])) == given
    assert any(f"The pin of memory {rule} ended" in each for each in reply.notices)


def test_the_same_save_never_adds_a_second_memory(memories, rule):
    first = note(memories)
    for supersedes in ([rule], [rule], []):
        receipt = memories.save(NOTES, NEW, supersedes=supersedes)
        assert (receipt.memory.id, receipt.repeated, traits(receipt.memory)) == (first, True, RULE)
    drafts = [{"target": NOTES, "content": NEW, **fields} for fields in ({}, RULE)]
    assert [each.id for each in memories.save_all(drafts)] == [first, first]


def test_the_same_words_replace_a_rule_in_each_of_two_projects(memories, rule):
    other = note(memories, "Deploy on any day", project="blog")
    heirs = [memories.get(note(memories, supersedes=old)) for old in (rule, other)]
    assert [each.project for each in heirs] == ["shop", "blog"]


def test_what_replaces_memories_of_two_projects_gets_neither(memories, rule):
    other = note(memories, "Deploy on any day", project="blog", categories=["ops"])
    heir = memories.get(note(memories, supersedes=[rule, other]))
    assert traits(heir) == RULE | {"project": None, "categories": ["deploy", "ops"]}


def test_automatic_categories_give_way_but_the_family_rule_does_not(memories):
    arguments = {"summary": "I work at Glovo", "categories": ["goals"], "pinned": True}
    old = memories.call("profile_hipocampo", arguments | {"memory_type": "event"}).data["id"]
    heir = memories.save(PROFILE, "I work at Cabify", supersedes=old).memory
    assert (heir.categories, heir.pinned, heir.memory_type) == (["goals"], True, "event")
    last = memories.save(PROFILE, "I work for my sister", supersedes=heir.id)
    assert last.memory.categories == ["goals", "relationships"]
    assert (last.memory.memory_type, last.inherited) == ("profile", ["pinned", "categories"])


def test_both_hold_is_recorded_once_and_changes_nothing_else(memories, rule):
    before = memories.get(note(memories))
    reply = memories.call("update_hipocampo", {"id": before.id, "distinct_from": [rule]})
    after = memories.get(before.id)
    assert after.distinct_from == [rule]
    assert memories.get(rule).is_distinct_from(after)
    assert (after.fingerprint(), after.mentioned_at) == (before.fingerprint(), before.mentioned_at)
    assert memories.update(rule, distinct_from=[after.id]).operation is None
    assert memories.save(NOTES, NEW).memory.distinct_from == [rule]

    redo, _ = memories.undo(reply.data["operation"])
    assert memories.get(before.id).distinct_from == []
    memories.undo(redo.id)
    memories.erase(rule)
    assert memories.update(before.id, code="x").memory.code == "x"


@pytest.mark.parametrize("copy_is_older", [True, False])
def test_a_dismissal_outlives_a_new_copy_and_a_merge(memories, copy_is_older):
    texts = ["The staging database listens on port 5433", "The staging database uses port 5433"]
    ids = [note(memories, text) for text in texts]
    assert memories.call("hipocampo_dedup").data["similar"]
    memories.call("dismiss_duplicates", {"ids": ids})
    copy = note(memories, texts[not copy_is_older], session_id="later")
    assert not memories.call("hipocampo_dedup").data["similar"]
    assert memories.call("hipocampo_dedup", {"merge": True}).data["merged"] == 1
    assert memories.get(copy).distinct_from == [ids[copy_is_older]]


def test_a_bad_relation_is_refused_and_nothing_changes(memories, rule):
    new, other = note(memories, supersedes=rule), note(memories, "Lunch is at one")
    journal = memories.log()
    for memory_id, arguments, message in [
        (new, {"supersedes": [new]}, "itself"),
        (new, {"distinct_from": [new]}, "itself"),
        (rule, {"supersedes": [new]}, "cannot supersede that one in turn"),
        (new, {"supersedes": [other], "distinct_from": [other]}, "in both"),
        (new, {"content": "Changed", "supersedes": [other, 99]}, "No memory has id=99"),
        (new, {"derived_from": [99]}, "No memory has id=99"),
    ]:
        with pytest.raises(InvalidInput, match=message):
            memories.update(memory_id, **arguments)
    with pytest.raises(NotFound):
        memories.call("profile_hipocampo", {"summary": "Likes tea", "derived_from": [99]})
    assert memories.log() == journal


def test_a_stale_version_is_refused_with_the_current_memory(memories, rule):
    other = note(memories)
    current = memories.update(rule, code="ops", version=1).memory
    for tool, arguments in [
        ("update_hipocampo", {"id": rule, "version": 1, "code": "other"}),
        ("update_hipocampo", {"id": rule, "version": 1}),
        ("delete_hipocampo", {"id": rule, "version": 1}),
        ("supersede_memory", {"id": rule, "by": other, "version": 1}),
        ("supersede_memory", {"id": other, "by": rule, "by_version": 1}),
    ]:
        with pytest.raises(VersionConflict, match="at version 2, not 1") as raised:
            memories.call(tool, arguments)
        assert raised.value.memory == current
    assert memories.delete(rule, version=2).memory.status == "deleted"


def test_a_prefix_stands_for_the_one_uuid_that_it_fits(memories):
    starts = ["abcdef01-1", "abcdef01-2", "12345678-9", "0badc0de-0"]
    ids = [start + str(uuid.UUID(int=0))[len(start) :] for start in starts]
    memories.write(
        lambda writer: writer.add([writer.new(Draft(target=PROFILE, content=i), i) for i in ids]),
        Operation("save"),
    )
    short = memories.catalogue.short_ids([*ids, "7"])
    assert list(short.values()) == ["abcdef01-1", "abcdef01-2", "12345678-9", "0badc0de", "7"]
    assert [memories.get(short[id]).id for id in ids] == ids
    assert memories.get("id=0BADC0DE").id == ids[3]
    with pytest.raises(InvalidInput, match=f"fits several memories: {ids[0]}, {ids[1]}"):
        memories.get("abcdef01")
    for unfit in ("0badc0d", "12345678"):
        with pytest.raises(NotFound):
            memories.get(unfit)
    heir = memories.save(NOTES, NEW, supersedes="0badc0de", derived_from=["abcdef01-2"]).memory
    assert (memories.get(ids[3]).replaced_by, heir.derived_from) == (heir.id, [ids[1]])


def test_captured_text_takes_no_pin_and_gives_no_project_to_the_profile(memories, rule):
    def captured(prompt):
        return memories.save("conversations", prompt, project="blog", session_id="s").memory.id

    receipt = memories.update(captured("From now on we deploy on Tuesdays"), supersedes=[rule])
    assert (receipt.memory.pinned, receipt.memory.memory_type) == (False, "conversation")
    assert any(f"The pin of memory {rule} ended" in each for each in receipt.notices)
    heir = memories.get(note(memories, supersedes=receipt.memory.id))
    assert (heir.memory_type, heir.project) == ("event", "blog")
    fact = memories.save(PROFILE, "Lives in Lisbon", supersedes=captured("I live in Porto")).memory
    assert (fact.memory_type, fact.project) == ("profile", None)
