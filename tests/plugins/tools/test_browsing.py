import pytest

from hipocampo import InvalidInput
from hipocampo.plugins.text.highlighting import words_to_mark


def listed(memories, **arguments):
    data = memories.call("list_memories", arguments).data
    return [row["id"] for row in data["memories"]], data["next"]


def test_memories_are_listed_latest_first_in_pages_and_by_filter(memories):
    for number, day in enumerate(["2026-01-02", "2026-01-01", "2026-01-02", "2026-01-03"]):
        fields = {"project": "shop" if number % 2 else None, "pinned": number == 0}
        memories.save("memoria_vectorial", f"Note {number}", happened_at=day, **fields)
    first, following = listed(memories, limit=2)
    assert first == [4, 3]
    assert listed(memories, limit=2, after=following) == ([1, 2], None)
    assert listed(memories, limit=2, after="3") == ([1, 2], None)
    assert listed(memories, project="shop")[0] == [4, 2]
    assert listed(memories, pinned=True)[0] == [1]
    memories.call("supersede_memory", {"id": 2, "by": 4})
    assert listed(memories, status="retired")[0] == [2]
    assert memories.call("describe_store").data["projects"] == [{"name": "shop", "count": 1}]


def test_undos_of_undos_take_turns_at_reversing_the_first_operation(memories):
    memories.save("memoria_vectorial", "Deploy on Mondays")
    latest = first = memories.delete(1).operation
    for status in ("live", "deleted", "live", "deleted", "live"):
        latest = memories.undo(latest)[0].id
        [entry] = [each for each in memories.log() if each.id == first]
        assert memories.get(1).status == status
        assert entry.undone_by == (latest if status == "live" else None)


def test_a_merge_takes_nothing_out_of_the_profile(memories):
    fact = memories.save("memory_items", "I drink tea", attachments={"extra": "Green"}).memory
    note = memories.save("memoria_vectorial", "I drink tea", memory_type="profile").memory
    with pytest.raises(InvalidInput, match="fact of the profile"):
        memories.call("hipocampo_dedup", {"merge": True, "ids": [note.id, fact.id]})
    memories.call("hipocampo_dedup", {"merge": True, "ids": [fact.id, note.id]})
    assert memories.get(fact.id).attachments == {"extra": "Green"}


@pytest.mark.parametrize(
    ("query", "text", "marked"),
    [
        ("PAY-9999", "Fixed PAY-481 today", ["PAY"]),
        ("pay-481", "Fixed PAY-481 today", ["PAY-481"]),
        ("kubernets upgrade", "The Kubernetes upgrades failed", ["Kubernetes", "upgrades"]),
        ("webhoko", "The webhook failed", ["webhook"]),
        ("form", "The form came from them", ["form"]),
    ],
)
def test_only_the_words_that_match_are_marked(query, text, marked):
    assert words_to_mark(query, text) == marked
