import uuid

import pytest

from hipocampo import InvalidInput

NOTES = {
    "soup": {"topic": "food", "stars": 5, "tags": ["hot", "cheap"], "day": "2026-03-01"},
    "salad": {"topic": "Food", "stars": 2.5, "tags": "hot", "by": {"team": "web", "id": 7}},
    "train": {"topic": "travel", "stars": "5", "day": "2026-04-01", "it's 100%": True},
    "plain": {},
}


@pytest.fixture(scope="module")
def notes(kernel):
    memories = kernel.memories(f"test-{uuid.uuid4().hex}")
    for name, metadata in NOTES.items():
        memories.save("memoria_vectorial", f"A review of the {name}", metadata=metadata)
    return memories


@pytest.mark.parametrize(
    ("wanted", "found"),
    [
        ({"topic": "food"}, "soup"),
        ({"topic": "food", "stars": 4}, ""),
        ({"stars": 5.0}, "soup"),
        ({"topic": None}, "plain"),
        ({"topic": {"$ne": "food"}}, "plain salad train"),
        ({"topic": {"$in": ["food", "travel"]}}, "soup train"),
        ({"topic": {"$in": []}}, ""),
        ({"tags": {"$contains": "hot"}}, "soup"),
        ({"tags": ["hot"]}, ""),
        ({"stars": {"$gt": 2, "$lte": 5}}, "salad soup"),
        ({"day": {"$gte": "2026-03-15"}}, "train"),
        ({"by": {"team": "web"}}, "salad"),
        ({"by": {"$eq": {"team": "web"}}}, ""),
        ({"it's 100%": True}, "train"),
    ],
)
def test_a_filter_narrows_searches_and_lists(notes, wanted, found):
    for query in ("review", ""):
        hits = notes.search(query, metadata=wanted).hits
        assert sorted(hit.content.split()[-1] for hit in hits) == found.split()


@pytest.mark.parametrize(
    ("wanted", "cause"),
    [
        ("food", "dictionary"),
        ({"stars": {"$over": 1}}, "'.over' is not one of"),
        ({"stars": {"$gt": [1]}}, "takes a number or a text"),
        ({"stars": {"$in": 1}}, "takes a list"),
        ({"$or": [{"a": 1}]}, "is not a field"),
        ({str(n): n for n in range(101)}, "more than 100 conditions"),
        ({"password": "Tr0ub4dor&3xyz"}, "holds a secret"),
    ],
)
def test_a_filter_that_cannot_work_is_refused(notes, wanted, cause):
    with pytest.raises(InvalidInput, match=f"metadata: .*{cause}"):
        notes.search("review", metadata=wanted)


def test_a_search_can_be_kept_to_some_keys(notes):
    keys = [hit.key for hit in notes.search("review").hits]
    assert {hit.key for hit in notes.search("review", among=keys[2:]).hits} == set(keys[2:])
