"""What a briefing spends its room on: plans, who the user is, and later statements."""

import re
from datetime import UTC, date, datetime, timedelta

import pytest
from aging_support import PROFILE, ago, remember

from hipocampo import Memory, hookimpl
from hipocampo.plugins.tools.preload.plans import days_ahead
from hipocampo.services.later import CHANGES, Contest


class Pairs:
    """Stands in for the finder of changes, with the likelihoods that a test gives it."""

    def __init__(self):
        self.pairs, self.calls = [], 0

    @hookimpl
    def hipocampo_services(self):
        return [CHANGES.offer(lambda kernel, options: self)]

    def earlier_than(self, memories, later):
        return []

    def later_than(self, memories, earlier):
        self.calls += 1
        asked = {each.id: each for each in earlier}
        return [
            Contest(asked[old], memories.get(new), likelihood)
            for old, new, likelihood in sorted(self.pairs, key=lambda pair: -pair[2])
            if old in asked
        ]


@pytest.fixture
def finder():
    return Pairs()


@pytest.fixture
def store(make_kernel, finder):
    plugins = {"local": False, "later": False}
    return make_kernel(plugins=plugins, extra_plugins={"own": finder}).memories()


def brief(memories, budget=3800):
    text = memories.call("preload_context", {"project": "shop", "budget": budget}).text
    assert len(text) <= budget
    return text


def section(text, title):
    return next(part for part in text.split("\n\n") if part.startswith(title)).splitlines()


def fact(memories, text, days, **fields):
    return memories.save(PROFILE, text, happened_at=ago(days), **fields).memory.id


def decide(memories, count):
    subjects = [f"Part{chr(97 + number)} is built by team {number}" for number in range(count)]
    return [remember(memories, each, 100, memory_type="decision") for each in subjects]


@pytest.mark.parametrize(
    ("text", "days"),
    [
        ("Dentist appointment on 12 January 2027 at 16:00.", ["2027-01-12"]),
        ("The store rejected us; the launch is now 18 January 2027.", ["2027-01-18"]),
        ("Vamos a viajar a Japón del 3 al 17 de abril de 2027.", ["2027-04-03"]),
        ("Moved the launch from 15 September 2026 to 9 February 2027", ["2027-02-09"]),
        ("Signed on 2026-11-03. It ends on 2027-11-03", ["2027-11-03"]),
        ("Call the bank tomorrow", ["2026-12-02"]),
        ("Dentista el 12 de enero", ["2027-01-12"]),
        ("The report is due on Friday", ["2026-12-04"]),
        ("Outage on Friday: the disk filled up", []),
        ("We signed the lease on 12 January", []),
        ("Release notes of 20 November", []),
        ("Her birthday is 3 March 1990", []),
        ("No deploys on Fridays", []),
        ("Rewrite the importer next year", []),
        ("Built the importer in three days", []),
        ("Deployed the cart today", []),
    ],
)
def test_the_days_ahead_are_read_as_of_the_day_of_the_note(text, days):
    note = Memory.model_construct(content=text, happened_at=datetime(2026, 12, 1, tzinfo=UTC))
    assert [first for first, _ in days_ahead(note, UTC)] == list(map(date.fromisoformat, days))


def test_upcoming_holds_the_dates_in_the_text_soonest_first(store):
    def on(days):
        return f"{datetime.now(store.zone) + timedelta(days=days):%d %B %Y}"

    audit = remember(store, f"The audit is on {on(40)}", 24)
    remember(store, f"The launch is now {on(18)}", 60, memory_type="decision")
    fact(store, f"Dentist on {on(12)}", 30)
    remember(store, "Renew the domain", -25)
    remember(store, f"The demo is on {on(-5)}", 30)
    remember(store, f"The blog opens on {on(3)}", 30, "blog")
    lines = section(brief(store), "Upcoming")[1:]
    found = [re.search("Dentist|launch|domain|audit|$", line)[0] for line in lines]
    assert found == ["Dentist", "launch", "domain", "audit"]
    store.call("update_hipocampo", {"id": audit, "content": "The audit is off"})
    assert section(brief(store), "Upcoming")[1:] == lines[:3]


def test_the_users_job_and_city_come_before_old_notes_and_other_facts(store):
    decide(store, 20)
    job = fact(store, "I work at Nubetel", 300)
    job = fact(store, "Started at Cartograf today", 200, supersedes=[job])
    fact(store, "Head of engineering since this week", 40, supersedes=[job])
    fact(store, "Ya estamos en Zaragoza, la mudanza fue agotadora", 100)
    for number, food in enumerate(("kiwi", "nuts", "fish", "eggs", "soy", "milk", "wheat")):
        fact(store, f"I am allergic to {food}", number)
        fact(store, f"My cousin who grows {food} lives in Berlin", number)
    remember(store, "The demo went fine", 14)
    remember(store, "Next: the refund retry", 9, code="handover")
    text = brief(store, 1400)
    assert "Head of engineering" in text and "Zaragoza" in text
    assert len(section(text, "Latest")) == 2


def test_a_heading_counts_the_lines_under_it(store):
    decide(store, 20)
    remember(store, "We ship on Tuesdays", 1, memory_type="decision")
    text = brief(store, 900)
    heading, *lines = section(text, "Decisions")
    missing = 20 - text.count("is built by")
    assert missing and heading == f"Decisions ({len(lines)} of {len(lines) + missing}):"


def test_a_line_has_at_most_two_later_statements_with_their_words(store, finder):
    dose = fact(store, "I take 50 mcg", 300)
    texts = ("Coffee is off", "Up to 75 mcg", "Up to 80 mcg", "Up to 88 mcg", "New phone")
    later = [fact(store, text, 200 - number) for number, text in enumerate(texts)]
    finder.pairs = [(dose, *pair) for pair in zip(later, (0.6, 0.8, 0.7, 0.4, 0.3), strict=True)]
    finder.pairs.append((later[1], later[3], 0.7))
    lines = section(brief(store), "Profile")
    [at] = [number for number, line in enumerate(lines) if line.endswith("50 mcg")]
    assert re.fullmatch(r"  ↳ .*75 mcg\n  ↳ .*88 mcg\nid=.*", "\n".join(lines[at + 1 : at + 4]))
    assert finder.calls == 1


def test_a_very_likely_statement_takes_the_place_of_a_decision_but_not_of_a_vital_fact(
    store, finder
):
    decide(store, 20)
    old = remember(store, "We always use Celery for jobs", 90, memory_type="decision")
    allergy = fact(store, "I am allergic to penicillin", 90)
    finder.pairs = [
        (old, remember(store, "Jobs run on Procrastinate", 50), 0.9),
        (allergy, fact(store, "The test came back clear", 50), 0.9),
    ]
    remember(store, "Next: the refund retry", 9, code="handover")
    text = brief(store, 900)
    assert "Procrastinate" in "".join(section(text, "Decisions"))
    assert "Celery" not in text and "penicillin\n  ↳ later" in text
    text = brief(store)
    assert "for jobs\n  ↳ later" in text and text.count("Procrastinate") == 1


def test_doubtful_statements_take_little_room_and_no_line_is_shown_without_one(store, finder):
    decisions = decide(store, 26)
    remember(store, "Next: the refund retry", 9, code="handover")
    for number, decision in enumerate(decisions[::2]):
        finder.pairs.append((decision, remember(store, f"Tidied {number} {'up ' * 60}", 50), 0.3))
    text = brief(store, 1900)
    doubts = [line for line in text.splitlines() if "↳" in line]
    assert all(f"team {number}\n" in text for number in range(1, 26, 2))
    assert len(doubts) == sum(f"team {number}\n" in text for number in range(0, 26, 2))
    assert doubts and all(len(line) < 140 for line in doubts)
    tight = brief(store, 1100)
    assert all(f"team {number}\n" in tight for number in range(1, 26, 2))
