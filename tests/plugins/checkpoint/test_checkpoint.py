import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from itertools import pairwise
from pathlib import Path
from types import SimpleNamespace

import pytest
from aging_support import PROFILE, ago, checkpoint, checkpoints, remember, remember_all, tables
from hypothesis import given
from hypothesis import strategies as st

from hipocampo import ConfigError, NotFound, Offer, Operation, hookimpl
from hipocampo.plugins.checkpoint import Period, summaries
from hipocampo.plugins.checkpoint.highlights import SEPARATOR, Source, choose, quote
from hipocampo.plugins.checkpoint.policies import Calendar, Logarithmic
from hipocampo.plugins.text.salience import Salience

SCRIPTS = Path(__file__).parents[3] / "scripts"
NO_MODEL = {"local": False}
PAYMENTS = [
    "Payment webhooks were retried twice, so customers were charged double",
    "Added an idempotency key to payment webhooks to stop double charges",
    "Refunded the customers who were charged twice by payment retries",
    "Payment webhook retries now back off, and never charge a customer again",
]
ASIDES = ["Lunch was at the new ramen place", "Ok, thanks", "The office plant needs more light"]


@pytest.fixture
def wordy(make_kernel):
    """A namespace without an embedder."""
    return make_kernel(plugins=NO_MODEL).memories()


@pytest.fixture
def read(monkeypatch):
    """How many memories were read for each summary that was chosen."""
    sizes = []

    def counting(sources, *rest):
        sizes.append(len(sources))
        return choose(sources, *rest)

    monkeypatch.setattr(summaries, "choose", counting)
    return sizes


def test_the_default_policy_follows_the_specifications_table(wordy):
    ages = [0.5, *[2] * 5, *[20] * 5, 40, 40, 70, 100, 400, 4000]
    text = "Step {} of moving the warehouse{} stock to the new tables went as planned"
    ids = remember_all(wordy, [(text.format(n, n), days, "shop") for n, days in enumerate(ages)])
    remember(wordy, "Another project's past", 20, "blog")
    remember(wordy, "A standing rule", 20, pinned=True)
    wordy.save(PROFILE, "Likes green tea", happened_at=ago(20))
    checkpoint(wordy)

    found = checkpoints(wordy, project="shop")
    assert [(each["scale"], each["sources"]) for each in found] == [
        ("1-7 days", 5),
        ("7-30 days", 5),
        ("30-90 days", 2),
        ("30-90 days", 1),
        ("over 90 days", 3),
    ]
    assert len(found[0]["quotes"]) == 3
    for each, limit in zip(found[1:], [200, 100, 100, 200], strict=True):
        assert 0 < len(each["summary"]) <= limit
    opened = wordy.call("list_checkpoints", {"id": found[1]["id"], "limit": 3}).data
    rest = wordy.call("list_checkpoints", {"id": found[1]["id"], "offset": opened["next_offset"]})
    assert {str(each["id"]) for each in opened["sources"] + rest.data["sources"]} == set(ids[6:11])
    assert len(checkpoints(wordy)) == 6


@pytest.mark.parametrize("fixture", ["memories", "wordy"])
def test_a_summary_speaks_for_the_group_and_not_for_its_first_or_last_memory(fixture, request):
    memories = request.getfixturevalue(fixture)
    texts = [*ASIDES[:2], *PAYMENTS, ASIDES[2]]
    remember_all(memories, [(text, 20 - n / 10, "shop") for n, text in enumerate(texts)])
    [made] = checkpoint(memories).data["checkpoints"]
    assert made["quotes"][0]["text"] in PAYMENTS


def test_a_second_topic_comes_before_a_repeat_of_the_first(memories):
    logins = [
        "Login sessions expired early because the cookie had the wrong domain",
        "Fixed the login cookie domain, so sessions last the whole day",
        "Users were logged out early: the session cookie was not sent",
    ]
    remember_all(memories, [(text, 3, "shop") for text in PAYMENTS + logins])
    [made] = checkpoint(memories).data["checkpoints"]
    assert {each["text"] in logins for each in made["quotes"][:2]} == {True, False}


def test_the_originals_stay_as_they_were_and_search_shows_no_checkpoint(memories):
    remember_all(memories, [(text, 200, "shop") for text in PAYMENTS + ASIDES])
    before = [hit.id for hit in memories.search("charged twice", k=50).hits]
    rows = tables(memories)["memories"]
    assert checkpoint(memories).data["made"] == 1
    assert [hit.id for hit in memories.search("charged twice", k=50).hits] == before
    assert tables(memories)["memories"] == rows


def test_a_dry_run_and_a_second_run_change_nothing(wordy):
    assert "no memory is old enough" in checkpoint(wordy).text
    remember_all(wordy, [(text, 10 * n + 2, "shop") for n, text in enumerate(PAYMENTS)])
    before = tables(wordy)
    planned = wordy.call("hipocampo_checkpoint")
    assert tables(wordy) == before
    assert "operation=" not in planned.text

    first = checkpoint(wordy)
    assert first.data["checkpoints"] == planned.data["checkpoints"] != []
    assert f"operation={first.data['operation']}" in first.text
    before = tables(wordy)
    assert "operation=" not in checkpoint(wordy).text
    assert tables(wordy) == before


def test_only_changed_groups_are_read_and_a_large_one_only_in_part(wordy, monkeypatch, read):
    monkeypatch.setattr(summaries, "SAMPLE", 8)
    remember_all(wordy, [(f"Order {n} was shipped", 100 + n, "shop") for n in range(30)])
    remember(wordy, "The blog moved", 100, "blog")
    checkpoint(wordy)
    remember(wordy, "Order 30 was lost", 110)
    read.clear()
    reply = checkpoint(wordy)
    assert read == [8]
    assert (reply.data["made"], reply.data["dropped"]) == (1, 1)
    assert reply.data["checkpoints"][0]["sources"] == 31


@pytest.mark.parametrize("plugin_on", [True, False])
@pytest.mark.parametrize("change", ["update", "supersede", "merge", "delete", "erase", "move"])
def test_a_checkpoint_follows_its_sources_at_once(make_kernel, change, plugin_on):
    memories = make_kernel(plugins=NO_MODEL).memories()
    editor = make_kernel(plugins=NO_MODEL | {"checkpoint": plugin_on}).memories()
    quoted, other = remember_all(
        memories, [("The zeppelin key is in the vault", 20, "shop"), (PAYMENTS[0], 21, "shop")]
    )
    checkpoint(memories)
    assert "zeppelin" in checkpoints(memories)[0]["summary"]
    {
        "update": lambda: editor.update(quoted, content="The airship key is in the vault"),
        "supersede": lambda: remember(editor, "There is no key", supersedes=[quoted]),
        "merge": lambda: editor.call("hipocampo_dedup", {"merge": True, "ids": [other, quoted]}),
        "delete": lambda: editor.delete(quoted),
        "erase": lambda: editor.erase(quoted),
        "move": lambda: editor.update(quoted, project="blog"),
    }[change]()
    [followed] = checkpoints(memories)
    assert "zeppelin" not in followed["summary"]
    assert PAYMENTS[0] in followed["summary"]
    assert ("airship" in followed["summary"]) == (change == "update")
    assert followed["sources"] == (2 if change == "update" else 1)


def test_an_erased_memory_is_in_no_table_and_no_undo_brings_it_back(make_kernel):
    memories = make_kernel(plugins=NO_MODEL).memories()
    secret = remember(memories, "The zeppelin key is in the vault", 20, "skunkworks")
    [made] = checkpoint(memories).data["checkpoints"]
    memories.update(secret, content="The zeppelin key is lost")
    second = checkpoint(memories).data["operation"]
    make_kernel(plugins=NO_MODEL | {"checkpoint": False}).memories().erase(secret)
    memories.undo(second)
    everything = json.dumps(tables(memories))
    assert "zeppelin" not in everything
    assert "skunkworks" not in everything
    assert checkpoints(memories) == []
    with pytest.raises(NotFound):
        memories.call("list_checkpoints", {"id": made["id"]})
    assert checkpoint(memories).data["dropped"] == 1


def test_a_run_in_batches_is_one_operation_that_can_be_undone_and_redone(wordy):
    remember_all(wordy, [(f"Released version {n}", 20, f"project-{n}") for n in range(60)])
    first = checkpoint(wordy)
    assert [entry.kind for entry in wordy.log()] == ["checkpoint", "save"]
    assert len(tables(wordy)["plugin_changes"]) == 2
    assert len(first.text) < 4000
    made = tables(wordy)["checkpoints"]
    undo, _ = wordy.undo(first.data["operation"])
    assert checkpoints(wordy) == []
    wordy.undo(undo.id)
    assert tables(wordy)["checkpoints"] == made


def test_undoing_an_earlier_run_leaves_what_a_later_one_made(wordy):
    remember(wordy, PAYMENTS[0], 20)
    checkpoint(wordy)
    remember(wordy, PAYMENTS[1], 21)
    earlier = checkpoint(wordy).data["operation"]
    remember(wordy, PAYMENTS[2], 22)
    checkpoint(wordy)
    wordy.undo(earlier)
    assert [each["sources"] for each in checkpoints(wordy)] == [3]


def test_runs_at_once_make_each_checkpoint_once(wordy):
    remember_all(wordy, [(f"Released version {n}", 20, f"project-{n}") for n in range(12)])
    with ThreadPoolExecutor(3) as pool:
        replies = list(pool.map(checkpoint, [wordy] * 3))
    assert sum(reply.data["made"] for reply in replies) == len(checkpoints(wordy)) == 12


def test_summaries_chosen_without_vectors_are_chosen_again_once_there_are_some(kernel, wordy, read):
    remember_all(wordy, [(text, 20, "shop") for text in PAYMENTS])
    memories = kernel.memories(wordy.namespace)
    assert [checkpoint(memories).data["made"] for _ in range(2)] == [1, 0]
    memories.reindex()
    assert [checkpoint(memories).data["made"] for _ in range(2)] == [1, 0]
    assert read == [4, 4]


def test_the_task_records_under_the_operation_that_it_is_given(wordy):
    remember(wordy, PAYMENTS[0], 20)
    operation = Operation("maintenance")
    reply = wordy.kernel.registry.get("tasks", "checkpoint").run(wordy, operation)
    assert f"operation={operation.id}" in reply.text
    assert wordy.log()[0].kind == "maintenance"


def test_a_summary_survives_the_repair_of_its_passages(wordy):
    source = wordy.get(remember(wordy, PAYMENTS[0], 20))
    checkpoint(wordy)
    wordy.write(lambda writer: writer.recut([source]), Operation("repair"))
    assert checkpoints(wordy)[0]["summary"] == PAYMENTS[0]


def with_policy(make_kernel, periods):
    class Plugin:
        @hookimpl
        def hipocampo_policies(self):
            return [Offer("mine", lambda kernel, options: SimpleNamespace(periods=periods))]

    return make_kernel(
        plugins=NO_MODEL,
        extra_plugins={"mine": Plugin()},
        tasks={"checkpoint": {"policy": "mine"}},
    ).memories()


def test_another_policy_replaces_the_checkpoints_of_the_first(make_kernel, wordy):
    remember_all(wordy, [(PAYMENTS[0], 500, "shop"), (PAYMENTS[1], 900, "shop")])
    remember(wordy, PAYMENTS[2], 20)
    checkpoint(wordy)
    calendar = make_kernel(plugins=NO_MODEL, tasks={"checkpoint": {"policy": "calendar"}})
    checkpoint(calendar.memories())
    assert [each["scale"] for each in checkpoints(wordy)][1:] == ["year", "year"]
    checkpoint(with_policy(make_kernel, lambda now, oldest: [Period("all", oldest, now, 1, 40)]))
    [only] = checkpoints(wordy)
    assert (only["scale"], only["sources"], len(only["quotes"])) == ("all", 3, 1)
    assert len(only["summary"]) <= 40


@pytest.mark.parametrize(
    ("periods", "complaint"),
    [
        (lambda now, oldest: [Period("a", oldest, now)] * 2, "overlap"),
        (lambda now, oldest: [Period("a", oldest, now, characters=3)], "characters"),
        (lambda now, oldest: [Period("a", oldest.replace(tzinfo=None), now)], "time zone"),
        (lambda now, oldest: iter(lambda: Period("a", now, now), None), "more than"),
    ],
)
def test_a_faulty_policy_is_named(make_kernel, periods, complaint):
    memories = with_policy(make_kernel, periods)
    remember(memories, PAYMENTS[0], 20)
    with pytest.raises(ConfigError, match=complaint):
        checkpoint(memories)


@given(
    st.datetimes(datetime(2020, 1, 1), datetime(2040, 1, 1), timezones=st.just(UTC)),  # noqa: DTZ001
    st.sampled_from([Logarithmic(), Calendar()]),
)
def test_the_shipped_policies_leave_no_gap_in_the_past(now, policy):
    oldest = datetime.min.replace(tzinfo=UTC)
    periods = sorted(policy.periods(now, oldest), key=lambda period: period.since)
    assert all(earlier.until == later.since for earlier, later in pairwise(periods))
    assert periods[0].since == oldest
    assert now - timedelta(days=1) <= periods[-1].until <= now


@given(
    st.lists(
        st.text("abcdé 漢。.A", min_size=1, max_size=400).map(str.split).filter(bool), min_size=1
    ),
    st.integers(1, 4),
    st.integers(20, 600),
)
def test_a_summary_is_never_empty_and_never_too_long(texts, items, characters):
    sources = [Source(n, " ".join(words), Salience.PLAIN) for n, words in enumerate(texts)]
    chosen = choose(sources, [], items, characters)
    summary = SEPARATOR.join(quote(sources[n].text, start, end) for n, start, end in chosen)
    assert 1 <= len(chosen) <= items
    assert len(summary) <= characters


def test_the_specifications_command_lines(memories, environment):
    def run(script, *arguments):
        command = [sys.executable, SCRIPTS / f"hipocampo_{script}.py", *arguments, "--json"]
        done = subprocess.run(command, env=environment, capture_output=True, check=True)
        return json.loads(done.stdout)

    remember(memories, PAYMENTS[0], 20)
    remember(memories, ASIDES[0])
    assert run("checkpoint", "--force", "--dry-run")["dry_run"]
    assert checkpoints(memories) == []
    assert run("checkpoint", "--force")["made"] == len(checkpoints(memories)) == 1
    found = run("ssc_search", "--threshold", "40", PAYMENTS[0])["results"]
    assert [each["content"] for each in found] == [PAYMENTS[0]]
