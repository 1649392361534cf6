"""A search that uses what its process has cached must answer as one that has cached nothing.

Writes never touch the cache, so to it they are all those of another process.
"""

import gc
import random
import threading
from contextlib import suppress

import pytest
from lexical import NO_MODEL
from searching import NOTES, TECHNICAL, filler, found, store

from hipocampo import InvalidInput, Operation, Search, Sql, Unavailable, no_progress
from hipocampo.core.jobs import Jobs
from hipocampo.core.search import cache, filters, lookups
from hipocampo.plugins.database.backup.dump import back_up_kernel
from hipocampo.plugins.database.backup.restore import restore
from hipocampo.plugins.search.vector import finding
from hipocampo.plugins.search.vector.backfill import Backfill
from hipocampo.plugins.search.vector.resident import Resident
from hipocampo.plugins.search.vector.store import Vectors

PROJECTS = [None, "shop", "blog"]


@pytest.fixture(autouse=True)
def own_cache(kernel, monkeypatch):
    monkeypatch.setattr(kernel, "caches", cache.Caches())


def answer(memories, query, **options):
    result = memories.search(query, k=20, **options)
    assert not result.notices
    return [
        (hit.id, hit.version, hit.content, hit.attachment, hit.project, round(hit.score), later)
        for hit in result.hits
        for later in [[each.id for each in hit.related.get("later", ())]]
    ]


def assert_as_if_uncached(memories, query, **options):
    kernel, warm = memories.kernel, answer(memories, query, **options)
    kept, kernel.caches = kernel.caches, cache.Caches()
    try:
        assert warm == answer(memories, query, **options)
    finally:
        kernel.caches = kept


def warm_up(memories, query="deploy", **options):
    for _ in range(3):
        memories.search(query, **options)


def change_something(memories, chance):
    live = memories.catalogue.where("status = 'live' ORDER BY key")
    one, other = chance.sample(live, 2)
    text, project = chance.choice(NOTES), chance.choice(PROJECTS)
    changes = [
        lambda: memories.save(TECHNICAL, text, project=project),
        lambda: memories.save(TECHNICAL, text, supersedes=[one.id]),
        lambda: memories.update(one.id, content=text),
        lambda: memories.update(one.id, project=project),
        lambda: memories.update(one.id, attachments={"code_snippet": text}),
        lambda: memories.delete(one.id),
        lambda: memories.write(lambda writer: writer.merge(one, [other]), Operation("merge")),
        lambda: memories.undo(memories.log(1)[0].id),
    ]
    with suppress(InvalidInput):
        chance.choice(changes)()
    return chance.choice([one.content, text])


@pytest.mark.parametrize("narrow", [5000, 3])
def test_a_cached_search_follows_every_kind_of_change(memories, monkeypatch, narrow):
    monkeypatch.setattr(filters, "NARROW", narrow)
    monkeypatch.setattr(finding, "PORTION", 8)
    chance = random.Random(narrow)
    for number, project in enumerate(PROJECTS):
        store(memories, *NOTES[number:24:3], project=project)
    for _ in range(14):
        query = change_something(memories, chance)
        for project in (None, "shop"):
            assert_as_if_uncached(memories, query, project=project)


def test_searches_that_repeat_a_scope_stop_reading_vectors_and_texts(memories, monkeypatch):
    monkeypatch.setattr(memories.kernel, "serving", True)
    monkeypatch.setattr(lookups, "_AHEAD_FROM", 1)
    store(memories, *NOTES[:20], project="shop")
    store(memories, *NOTES[20:], project="blog")
    warm_up(memories, project="shop")
    memories.kernel.caches.do_chores(Jobs())
    sent, run = [], Sql.all
    monkeypatch.setattr(Sql, "all", lambda s, text, /, **p: sent.append(text) or run(s, text, **p))
    monkeypatch.setattr(Vectors, "read", None)
    assert found(memories, NOTES[3], project="shop")[0] == NOTES[3]
    assert sent and not [each for each in sent if "AS opening" in each or "int8send" in each]


def test_what_is_erased_leaves_a_cached_search(memories):
    [secret] = store(memories, "The safe opens with the word walrus", project="shop")
    store(memories, *NOTES[:5], project="shop")
    warm_up(memories, "what opens the safe", project="shop")
    memories.erase(secret)
    assert "walrus" not in str(memories.search("what opens the safe", project="shop").hits)
    assert_as_if_uncached(memories, "what opens the safe", project="shop")


def test_a_namespace_that_is_erased_and_filled_again_is_read_anew(memories):
    store(memories, "Deploys run on Fridays", "The cat is black")
    warm_up(memories)
    memories.erase_namespace()
    store(memories, "I grow tomatoes", "Releases go out on Mondays")
    assert found(memories, "when do we deploy")[0] == "Releases go out on Mondays"


def test_a_restored_namespace_is_read_anew(make_kernel, new_database, tmp_path):
    memories = make_kernel(database_url=new_database(), plugins=NO_MODEL).memories()
    store(memories, "The cat is black")
    back_up_kernel(memories.kernel, tmp_path / "backup.zip", no_progress)
    store(memories, "We deploy on Fridays")
    warm_up(memories)
    restore(memories.kernel, tmp_path / "backup.zip", lambda manifest: None, safety_backup=False)
    store(memories, "We deploy on Mondays")
    assert found(memories, "deploy") == ["We deploy on Mondays"]


def test_a_vector_that_is_stored_late_is_found(memories):
    store(memories, "Deploys run on Fridays", "The cat is black")
    warm_up(memories)
    memories.save("conversations", "My wife is a nurse", session_id="one")
    memories.search("spouse", hurried=True)  # This one does not embed it.
    assert_as_if_uncached(memories, "what does my spouse do for a living")
    assert found(memories, "what does my spouse do for a living")[0] == "My wife is a nurse"


def test_the_cache_stays_within_its_bounds_and_searches_stay_right(memories, monkeypatch):
    monkeypatch.setattr(cache, "BUDGET", 150_000)
    monkeypatch.setattr(lookups, "LARGEST", 20_000)
    monkeypatch.setattr(finding, "LARGEST_COPY", 12 * 384 * 4)
    monkeypatch.setattr(finding, "PORTION", 2)
    store(memories, *NOTES[:7], filler(30), project="shop")
    store(memories, *NOTES[7:16], project="blog")
    for project in ["shop"] * 6 + ["blog"] * 6 + ["shop", None, *"abcdef"]:
        assert_as_if_uncached(memories, "who reviewed the budget", project=project)
        assert 0 < memories.kernel.caches.size <= 150_000


def test_a_full_copy_of_vectors_is_never_held_twice(memories, monkeypatch):
    monkeypatch.setattr(finding, "LARGEST_COPY", 12 * 384 * 4)
    store(memories, *NOTES[:8], project="shop")
    store(memories, *NOTES[8:16], project="blog")
    rooms, scan = [], Resident.nearest
    monkeypatch.setattr(Resident, "nearest", lambda r, *a: rooms.append(r.room) or scan(r, *a))
    warm_up(memories, project="shop")
    in_use = rooms.pop()  # A slow search would hold it like this.
    rooms.clear()
    warm_up(memories, project="blog")
    assert not rooms
    assert_as_if_uncached(memories, "who reviewed the budget", project="blog")
    del in_use
    warm_up(memories, project="blog")
    assert rooms
    assert_as_if_uncached(memories, "who reviewed the budget", project="blog")


def test_a_large_copy_of_vectors_grows_without_moving(memories, monkeypatch):
    monkeypatch.setattr(finding, "_LARGEST_MOVED", 0)
    rooms, scan = [], Resident.nearest
    monkeypatch.setattr(Resident, "nearest", lambda r, *a: rooms.append(r.room) or scan(r, *a))
    for notes in (NOTES[:2], NOTES[2:24]):
        store(memories, *notes)
        warm_up(memories)
    assert len({id(each) for each in rooms}) == 1
    assert memories.kernel.caches.size < 1_000_000
    assert_as_if_uncached(memories, NOTES[20])


def test_work_alongside_never_waits_for_a_helper_and_keeps_its_failure():
    jobs, release = Jobs(), threading.Event()
    stuck = [jobs.alongside(release.wait) for _ in range(5)]
    assert jobs.alongside(threading.current_thread)() is threading.current_thread()
    assert all(each.daemon for each in threading.enumerate() if each.name == "helper")
    release.set()
    assert [finish() for finish in stuck] == [True] * 5
    with pytest.raises(ZeroDivisionError):
        jobs.alongside(lambda: 1 / 0)()
    jobs.stop()
    assert jobs.alongside(lambda: "done")() == "done"


def test_a_save_returns_with_its_vector_stored_or_says_why_not(memories, monkeypatch):
    for text in NOTES[:2]:  # The second finds the model loaded, and overlaps its steps.
        assert memories.save(TECHNICAL, text).notices == []
        assert not Backfill(memories).unchecked()

    def refuse(*arguments, **options):
        raise Unavailable("The disk is away.")

    monkeypatch.setattr(Vectors, "store", refuse)
    notices = memories.save(TECHNICAL, "The cat is black").notices
    assert notices == ["It is stored, and gets its vector later. The disk is away."]


@pytest.mark.parametrize("query", ["deploy", "Where did we deploy last month?"])
def test_a_search_frees_its_vectors_without_the_garbage_collector(memories, query):
    """In a busy server, searches that wait for the collector add up to some 70 MB."""
    old = memories.save(TECHNICAL, "We deploy to Lyon", happened_at="2020-01-01").memory
    memories.save(TECHNICAL, "We deploy to Oslo", supersedes=[old.id])
    warm_up(memories, query)
    gc.collect()
    gc.disable()
    try:
        assert memories.search(query).hits
        assert not any(type(each) is Search for each in gc.get_objects())
    finally:
        gc.enable()
