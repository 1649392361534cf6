from concurrent.futures import ThreadPoolExecutor

import pytest
from aging_support import PROFILE, TECHNICAL, ago, remember, remember_all, repeat, tables

from hipocampo import InvalidInput, NotFound, Operation
from hipocampo.plugins.maintenance.dedup import merging, similar
from hipocampo.plugins.maintenance.dedup.sameness import plain

TEXT = "The cache is cleared on every deploy"
LOOK_ALIKES = [
    ("The staging database runs on port 5433", "The staging database runs on port 5434"),
    ("Always use sudo to restart the proxy", "Never use sudo to restart the proxy"),
    ("Clean up with git branch -d", "Clean up with git branch -D"),
]


def dedup(memories, **arguments):
    return memories.call("hipocampo_dedup", arguments)


def listed(reply, kind):
    return [{str(memory["id"]) for memory in each["memories"]} for each in reply.data[kind]]


def found(memories, **filters):
    return [hit.id for hit in memories.search(TEXT, **filters).hits]


@pytest.fixture
def wordy(make_kernel):
    return make_kernel(plugins={"local": False}).memories()


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("The cache is warm", "  the cache is warm.\n"),
        ("Él usa Linux.", "él usa Linux"),
        ("A timeout ends it", "a timeout ends it."),
        ("Don't retry (ever).", "don't retry (ever)"),
        ("Note: port 5433.", "note: port 5433"),
        ("Сервер упал.", "сервер упал"),
        ("缓存已清除。", "缓存已清除"),
    ],
)
def test_differences_that_do_not_count(one, other):
    assert plain(one) == plain(other)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        *LOOK_ALIKES,
        ("Run git add .", "Run git add"),
        ("Run cd ..", "Run cd ."),
        ("Copy build/.", "Copy build/"),
        ("It works?", "It works"),
        ("Indent  twice", "Indent twice"),
        ("getUser is cached", "GetUser is cached"),
        ("mW is the unit", "MW is the unit"),
        ("Path=/bin is set", "path=/bin is set"),
        ("User = None", "user = None"),
        ("Config.load() is slow", "config.load() is slow"),
        ("X is 5", "x is 5"),
        ("A is the matrix", "a is the matrix"),
        ("Max_size was raised", "max_size was raised"),
    ],
)
def test_differences_that_count(one, other):
    assert plain(one) != plain(other)


def test_listing_shows_exact_and_similar_candidates_and_changes_nothing(memories):
    copies = {remember(memories, TEXT), remember(memories, f"{TEXT.lower()}.")}
    pair = {remember(memories, text) for text in LOOK_ALIKES[0]}
    remember(memories, LOOK_ALIKES[0][0], project="blog")
    remember(memories, "Invoices are sent on the first of the month")
    before = tables(memories)
    reply = dedup(memories)
    assert listed(reply, "exact") == [copies]
    assert listed(reply, "similar") == [pair]
    assert all(f"id={each}" in reply.text for each in copies | pair)
    assert tables(memories) == before


def test_look_alikes_are_listed_and_never_merged(memories):
    remember_all(memories, [(text, 0, None) for pair in LOOK_ALIKES for text in pair])
    assert dedup(memories).data["similar_total"] == 3
    reply = dedup(memories, merge=True)
    assert (reply.ok, reply.data["merged"]) == (True, 0)
    assert "operation=" not in reply.text


def test_every_filter_still_finds_a_merged_text_and_search_shows_it_once(memories):
    shared = {"code": "cache", "metadata": {"source": "import"}}
    labels = {"categories": ["ops"], "memory_type": "decision", "pinned": True}
    older = memories.save(TECHNICAL, TEXT, session_id="first", **labels, **shared).memory.id
    between = ago(0)
    newer = memories.save(TECHNICAL, f" {TEXT}.", session_id="second", **shared).memory.id
    filters = [
        {},
        {"session_id": "first"},
        {"session_id": "second"},
        {"code": "cache", "categories": ["ops"], "memory_type": "decision"},
        {"created_before": between},
        {"created_after": between},
    ]
    before = [found(memories, **each) for each in filters]
    reply = dedup(memories, merge=True)
    assert [found(memories, **each) for each in filters] == [[newer]] * len(filters)
    assert memories.get(newer).pinned
    assert (memories.get(older).content, memories.get(older).metadata) == (
        TEXT,
        {"source": "import"},
    )

    assert f"operation={reply.data['operation']}" in reply.text
    memories.undo(reply.data["operation"])
    assert [found(memories, **each) for each in filters] == before
    assert not memories.get(newer).pinned


@pytest.mark.parametrize(
    "difference",
    [
        {"project": "blog"},
        {"attachments": {"code_snippet": "flush()"}},
        {"memory_type": "profile"},
        {"happened_at": "2025-06-15"},
        {"happened_at": "2025-03-02T00:00:01Z"},
        {"happened_at": None},
        {"code": "INC-2"},
        {"code": ""},
        {"metadata": {"paid": 1, "by": "Globex"}},
        {"metadata": {"paid": True, "by": "Acme"}},
        {"metadata": {}},
        {"content": "  cache: warm\n  ttl: 5"},
    ],
)
def test_the_same_text_with_other_details_is_left_alone(wordy, difference):
    fields = {"content": "cache: warm\n  ttl: 5", "happened_at": "2025-03-02", "code": "INC-1"}
    fields["metadata"] = {"paid": 1, "by": "Acme"}
    wordy.save(TECHNICAL, **fields)
    other = wordy.save(TECHNICAL, **fields | difference).memory.id
    assert not any(each["safe"] for each in dedup(wordy).data["exact"])
    assert dedup(wordy, merge=True).data["merged"] == 0

    respelt = {"happened_at": "2025-03-02T00:00Z", "metadata": {"by": "Acme", "paid": 1}}
    wordy.save(TECHNICAL, **fields | respelt, session_id="later")
    assert dedup(wordy, merge=True).data["merged"] == 1
    assert wordy.get(other).status == "live"


def test_the_task_reports_on_the_profile_and_never_rewrites_it(wordy):
    ids = [wordy.save(PROFILE, text).memory.id for text in ("Likes tea", "likes tea.")]
    wordy.save(TECHNICAL, "Likes tea")
    before = tables(wordy)
    reply = wordy.kernel.registry.get("tasks", "dedup").run(wordy, Operation("maintenance"))
    assert "1 repeated text" in reply.text
    assert tables(wordy) == before
    assert [each["safe"] for each in dedup(wordy).data["exact"]] == [False]
    assert dedup(wordy, merge=True, ids=ids).text.startswith(f"id={ids[0]} kept")


def test_named_memories_merge_into_the_first_which_gains_a_missing_snippet(wordy):
    kept = remember(wordy, TEXT)
    other = remember(wordy, "Deploys flush it", 0, "blog", attachments={"code_snippet": "flush()"})
    assert "Nothing was changed" in dedup(wordy, ids=[kept, other]).text
    assert wordy.get(other).status == "live"
    reply = dedup(wordy, merge=True, ids=f"{kept},{other}")
    assert wordy.get(kept).attachments == {"code_snippet": "flush()"}
    assert (wordy.get(other).status, wordy.get(other).content) == ("merged", "Deploys flush it")
    assert "differed" in reply.render()
    wordy.undo(reply.data["operation"])
    assert (wordy.get(kept).attachments, wordy.get(other).status) == ({}, "live")


def test_bad_ids_are_refused_and_nothing_is_merged(wordy):
    first, second, deleted = (remember(wordy, TEXT, session_id=name) for name in "abc")
    wordy.delete(deleted)
    before = tables(wordy)
    for ids, error, words in [
        ([first, first], InvalidInput, "at least two"),
        ([], InvalidInput, "at least two"),
        ([first, second, deleted], InvalidInput, "is deleted"),
        ([first, second, 99], NotFound, "id=99"),
    ]:
        with pytest.raises(error, match=words):
            dedup(wordy, merge=True, ids=ids)
    assert tables(wordy) == before


def test_a_dismissed_pair_is_neither_listed_nor_merged_until_that_is_undone(memories):
    copies = repeat(memories, TEXT)
    pair = [remember(memories, text) for text in LOOK_ALIKES[0]]
    first, second = (memories.call("dismiss_duplicates", {"ids": ids}) for ids in (copies, pair))
    assert "No duplicates found" in dedup(memories).text
    assert memories.call("dismiss_duplicates", {"ids": pair[::-1]}).data["operation"] is None
    repeat(memories, TEXT, 1)
    assert dedup(memories, merge=True).data["merged"] == 0

    memories.undo(first.data["operation"])
    undo, _ = memories.undo(second.data["operation"])
    assert listed(dedup(memories), "similar") == [set(pair)]
    assert dedup(memories, merge=True).data["merged"] == 2
    memories.erase(pair[0])
    memories.undo(undo.id)
    assert "No duplicates found" in dedup(memories).text


def test_maintenance_does_not_repeat_a_merge_that_was_undone(wordy):
    def maintain():
        return wordy.call("hipocampo_maintenance", {"tasks": ["dedup"]}).data["operation"]

    repeat(wordy, TEXT)
    wordy.undo(maintain())
    assert maintain() is None
    repeat(wordy, "Job ran")
    assert maintain()
    assert wordy.catalogue.counters().live_memories == 3
    assert dedup(wordy, merge=True).data["merged"] == 1


def test_erasing_a_duplicate_names_the_memory_that_still_holds_its_text(wordy):
    first, _, kept = repeat(wordy, TEXT, 3)
    dedup(wordy, merge=True)
    assert f"hipocampo erase {kept}" in " ".join(wordy.erase(first))
    assert "hipocampo erase" not in " ".join(wordy.erase(kept))


def test_runs_at_once_merge_each_duplicate_once_in_one_operation_each(wordy, monkeypatch):
    monkeypatch.setattr(merging, "_MEMORIES_AT_ONCE", 4)
    for n in range(12):
        repeat(wordy, f"Job {n} ran")
    repeat(wordy, TEXT, 11)
    with ThreadPoolExecutor(2) as pool:
        replies = list(pool.map(lambda _: dedup(wordy, merge=True), range(2)))
    assert sum(reply.data["merged"] for reply in replies) == 22
    assert wordy.catalogue.counters().live_memories == 13
    assert len(wordy.log()) == 13 + sum(reply.data["merged"] > 0 for reply in replies)


def test_pages_reach_every_candidate_with_bounded_work_and_replies(memories, monkeypatch):
    monkeypatch.setattr(similar, "PROBES", 16)
    filler = "which the release notes describe at great length for every kind of reader, " * 3
    pairs = [
        {
            *remember_all(
                memories, [(f"{filler}and {topic} uses port {port}", 0, topic) for port in (80, 81)]
            )
        }
        for topic in ["mail", "search", "billing", "chat", "video"]
    ]
    rows = [(f"Job {n} ran", days, f"job-{n}") for n in range(7) for days in (1, 2)]
    remember_all(memories, rows)
    exact, close, arguments = [], [], {}
    while arguments is not None:
        reply = dedup(memories, **arguments)
        assert reply.data["compared"] <= 16
        assert len(reply.text) < 4000
        assert reply.text.count("port 81") == len(reply.data["similar"])
        exact, close = exact + listed(reply, "exact"), close + listed(reply, "similar")
        arguments = reply.data["next"]
    assert len(exact) == 7
    assert sorted(map(sorted, close)) == sorted(map(sorted, pairs))


def test_what_was_saved_while_the_plugin_was_off_is_found(make_kernel, wordy):
    edited = remember(wordy, TEXT)
    remember(wordy, TEXT, 1)
    without = make_kernel(plugins={"local": False, "dedup": False}).memories()
    without.update(edited, content="Something else")
    copy = remember(without, "something else.")
    reply = dedup(wordy)
    assert listed(reply, "exact") == [{edited, copy}]
    assert "no vectors" in reply.render()
