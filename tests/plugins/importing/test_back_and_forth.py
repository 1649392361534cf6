"""Two stores that keep importing each other's exports."""

import uuid

import pytest
from moving_support import counts, exported, imported, stored, texts

from hipocampo import Operation
from hipocampo.plugins.importing import staging


@pytest.fixture
def stores(kernel):
    return [kernel.memories(f"test-{uuid.uuid4().hex}") for _ in range(2)]


@pytest.fixture
def bring(tmp_path):
    def run(source, destination):
        path = tmp_path / f"{uuid.uuid4().hex}.jsonl"
        path.write_bytes(exported(source))
        return counts(imported(destination, str(path)))

    return run


@pytest.fixture
def swap(stores, bring):
    def run():
        for _ in range(2):
            bring(*stores)
            bring(*reversed(stores))
        one, other = (sorted(everything(each)) for each in stores)
        assert one == other
        return one

    return run


def everything(memories):
    return [(each.content, each.status) for each in memories.catalogue.where("true")]


def save(memories, content, **fields):
    return memories.save("memoria_vectorial", content, **fields).memory.id


def id_of(memories, content):
    return next(each.id for each in stored(memories) if each.content == content)


def test_changes_on_either_side_arrive_once_under_clashing_ids(stores, swap):
    a, b = stores
    save(a, "New", supersedes=[save(a, "Old")])
    a.delete(save(a, "Deleted"))
    for text in ("One", "Two", "Three"):
        save(b, text)
    assert len(swap()) == 6

    a.update(id_of(a, "One"), content="One, edited")
    a.delete(id_of(a, "Two"))
    save(b, "Newest", supersedes=[id_of(b, "New")])
    assert len(swap()) == 7
    assert sorted(texts(b)) == ["Newest", "One, edited", "Three"]
    assert a.get(2).replaced_by == id_of(a, "Newest")


def test_marking_a_pair_on_one_side_does_not_part_it_from_an_edit_on_the_other(stores, swap):
    a, b = stores
    save(a, "One")
    save(b, "Two")
    swap()
    a.update(1, distinct_from=[id_of(a, "Two")])
    b.update(id_of(b, "One"), content="Edited")
    assert swap() == [("Edited", "live"), ("Two", "live")]
    assert a.get(1).distinct_from == [id_of(a, "Two")]


def test_edits_on_both_sides_are_both_kept_once(stores, swap):
    a, b = stores
    save(a, "One")
    save(b, "Two")
    swap()
    for memories, text in ((a, "A"), (b, "B")):
        memories.update(id_of(memories, "One"), content=text)
    swap()
    a.update(id_of(a, "B"), content="B again")
    assert [text for text, _ in swap()] == ["A", "B again", "Two"]


def test_copies_that_a_store_already_has_are_restored_exactly(stores, bring, monkeypatch):
    a, b = stores
    first = a.delete(save(a, "Twice")).memory
    stamps = {"saved_at": first.saved_at}
    a.write(lambda writer: writer.add([writer.new(first, **stamps)]), Operation("import"))
    monkeypatch.setattr(staging, "BATCH", 1)
    assert bring(a, b) == {"added": 2}
    assert exported(b) == exported(a)
