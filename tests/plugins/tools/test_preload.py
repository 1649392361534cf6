import re
import uuid

import pytest
from aging_support import PROFILE, checkpoint, remember, remember_all
from hypothesis import given
from hypothesis import strategies as st

from hipocampo import InvalidInput, Offer, hookimpl
from hipocampo.plugins.tools.preload.projects import by_path
from hipocampo.services.summaries import SUMMARIES, PastPeriod

RULE = "Never deploy on a Friday"


def preload(memories, **arguments):
    return memories.call("preload_context", arguments).render()


@pytest.fixture
def wordy(make_kernel):
    return make_kernel(plugins={"local": False}).memories()


@pytest.fixture(scope="module")
def busy(kernel):
    """Two projects with a year's past each, rules and a profile."""
    memories = kernel.memories(f"test-{uuid.uuid4().hex}")
    text = "In the {0} we finished task {1}, which took longer than planned because of the tests"
    remember_all(
        memories,
        [
            (text.format(project, n), n * n / 4, project)
            for project in ("shop", "blog")
            for n in range(40)
        ],
    )
    remember(memories, RULE, 300, None, pinned=True)
    remember(memories, "Prices are kept in cents", 300, "shop", pinned=True)
    remember(memories, "Drafts are never indexed", 300, "blog", pinned=True)
    memories.save(PROFILE, "Prefers short answers")
    return memories


def test_a_project_gets_rules_profile_latest_days_and_a_coarser_past(busy):
    reply = busy.call("preload_context", {"project": "shop"})
    assert re.findall(r"^(\w+)(?: \(.*\))?:$", reply.text, re.M) == [
        "Rules",
        "Profile",
        "Latest",
        "Earlier",
    ]
    for expected in (RULE, "kept in cents", "short answers", "task 0,", "task 1,"):
        assert expected in reply.text
    assert "blog" not in reply.text
    assert "Drafts" not in reply.text
    assert re.search(r"task [23]\d,", reply.text.partition("Earlier")[2])
    ids = re.findall(r"id=(\S+)", reply.text)
    assert len(ids) == len(set(ids))
    assert reply.data["ids"]["profile"][0].startswith(tuple(each for each in ids if len(each) >= 8))
    assert {busy.get(each).project for each in ids} == {"shop", None}


def test_without_a_project_all_are_covered_whatever_the_working_directory(
    busy, tmp_path, monkeypatch
):
    (tmp_path / "shop").mkdir()
    monkeypatch.chdir(tmp_path / "shop")
    text = preload(busy)
    assert len(text) < 4000
    assert "Drafts" in text
    assert set(re.findall(r"\[(\w+)\]", text.partition("Earlier")[2])) == {"shop", "blog"}


def test_it_says_the_same_before_and_after_checkpoints_are_stored(busy):
    before = preload(busy)
    assert checkpoint(busy).data["made"]
    assert preload(busy) == before


@given(budget=st.integers(1, 700) | st.integers(1, 6000), project=st.sampled_from(["", "shop"]))
def test_the_budget_is_never_exceeded_and_rules_come_first(busy, budget, project):
    text = preload(busy, budget=budget, project=project)
    assert 0 < len(text) <= budget
    assert budget < 300 or RULE in text


def test_a_budget_must_be_positive(busy):
    with pytest.raises(InvalidInput, match="budget"):
        preload(busy, budget=0)


def test_names_and_paths_that_match_or_do_not(busy):
    assert preload(busy, project_path="/srv/Shop/src") == preload(busy, project="SHOP")
    assert preload(busy, project_path="/srv/blog", project="shop").startswith("Project shop.")
    assert preload(busy, project_path="/srv/other").startswith("Project other has no memories")
    assert preload(busy, project_path=".").startswith("No project matches that path.")
    unknown = preload(busy, project="shpo")
    assert "Similar projects: shop." in unknown
    assert RULE in unknown
    assert "task" not in unknown


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("/home/me/shop", "shop"),
        ("/home/me/shop/", "shop"),
        ("/home/me/shop/api/tests", "shop/api"),
        ("/home/me/shop/vendor/blog", "blog"),
        (r"C:\code\Blog", "blog"),
        ("/srv/wiki/docs", "/srv/wiki"),
        ("wiki", "/srv/wiki"),
        ("/home/me/workshop", None),
        ("/", None),
        ("", None),
    ],
)
def test_a_path_names_the_deepest_stored_project(path, expected):
    assert by_path(path, ["shop", "blog", "shop/api", "/srv/wiki"]) == expected


def test_an_empty_store_says_so(wordy):
    assert preload(wordy) == "Nothing is stored yet."


def test_what_left_search_is_not_preloaded(wordy):
    deleted, retired, edited = (remember(wordy, f"The {n} is stale", 20) for n in "abc")
    rule = remember(wordy, "A stale rule", pinned=True)
    checkpoint(wordy)
    assert preload(wordy).count("stale") == 4
    wordy.delete(deleted)
    wordy.delete(rule)
    remember(wordy, "The b is new", supersedes=[retired])
    wordy.update(edited, content="The c is mended")
    text = preload(wordy)
    assert "stale" not in text
    assert "is new" in text
    assert "is mended" in text


def test_a_long_rule_is_whole_or_is_counted(wordy):
    long_rule = "Before a release, " + "check one more thing and " * 60 + "then tag it"
    remember(wordy, RULE, pinned=True)
    remember(wordy, long_rule, pinned=True)
    assert long_rule in preload(wordy)
    tight = preload(wordy, budget=600)
    assert RULE in tight
    assert "Before a release" not in tight
    assert "1 more rule did not fit" in tight


def test_a_project_left_long_ago_shows_where_work_stopped_and_what_is_planned(wordy):
    remember_all(wordy, [(f"Wrote chapter {n}", 300 - n, "book") for n in range(10)])
    remember(wordy, "The launch party", -30, "book")
    reply = wordy.call("preload_context", {"project": "book"})
    assert reply.data["ids"]["latest"] == [10, 9, 8]
    assert reply.data["ids"]["upcoming"] == [11]


def test_it_works_with_checkpoints_switched_off(make_kernel):
    memories = make_kernel(plugins={"local": False, "checkpoint": False}).memories()
    remember(memories, "Moved to the new server", 20)
    assert "new server" in preload(memories)


class OneLineSummaries:
    """Replaces the checkpoint plugin: a task of the same name, and summaries of its own."""

    @hookimpl
    def hipocampo_tasks(self):
        return [Offer("checkpoint", lambda kernel, options: object())]

    @hookimpl
    def hipocampo_services(self):
        return [SUMMARIES.offer(lambda kernel, options: self)]

    def past(self, memories, project):
        return [PastPeriod(project, "all", "long ago", 2, 100, lambda: [("9", "Much was done")])]


def test_another_plugin_can_supply_the_summaries(make_kernel):
    kernel = make_kernel(
        plugins={"local": False, "checkpoint": False}, extra_plugins={"own": OneLineSummaries()}
    )
    assert "Earlier:\nlong ago (2 memories): id=9 Much was done" in preload(kernel.memories())
