"""Clones of one repository import its rules at different commits, and sync in between."""

import itertools
import os
import random

import pytest
from sync_support import settle

from hipocampo.plugins.importing.run import import_source

ORIGIN = '[remote "origin"]\nurl = git@example.com:acme/shop.git\n'
SCOPES = pytest.mark.parametrize("scope", [{}, {"project": "shop"}], ids=["personal", "team"])
DEPLOY = "Deploy the shop only on {} after lunch."
RULES = [
    (DEPLOY, ["Tuesdays", "Thursdays", "Fridays"]),
    ("Keep the line length of all Python files at {} columns.", ["80", "100"]),
    ("Never mock the {}.", ["database"]),
]


@pytest.fixture
def load(tmp_path):
    clock = itertools.count(1_700_000_001)

    def load(machine, rules):
        """Each rule is a heading and a text."""
        path = tmp_path / machine.namespace / "CLAUDE.md"
        (path.parent / ".git").mkdir(parents=True, exist_ok=True)
        (path.parent / ".git/config").write_text(ORIGIN)
        path.write_text("".join(f"# {heading}\n\n- {text}\n\n" for heading, text in rules))
        os.utime(path, (next(clock),) * 2)
        return import_source(machine.memories, path, project="shop").data

    return load


def live(machine):
    return sorted(tuple(text.split("\n\n")) for text in machine.texts())


def subjects(rules):
    return sorted(text.split()[0] for _, text in rules)


def some_rules(chance):
    rules = [
        (chance.choice(["Rules", "Rules", "Habits"]), text.format(chance.choice(values)))
        for text, values in RULES
    ]
    return [each for each in rules if chance.random() < 0.8] or rules


@SCOPES
@pytest.mark.parametrize("seed", [0, 1, 2, 12, 19])
def test_all_end_with_the_rules_of_the_commit_that_all_have(machines, load, scope, seed):
    chance = random.Random(seed)
    checkouts = dict.fromkeys(machines, some_rules(chance))
    for _ in range(14):
        machine, step = chance.choice(machines), chance.random()
        if step < 0.4:
            machine.sync(**scope) if step < 0.2 else settle(machines, **scope)
            continue
        if step < 0.65:
            checkouts[machine] = some_rules(chance)
        elif step < 0.8:
            checkouts[machine] = checkouts[chance.choice(machines)]
        load(machine, checkouts[machine])
        assert subjects(live(machine)) == subjects(checkouts[machine])
    rules = some_rules(chance)
    for _ in range(2):  # Rules that were still on their way are retired in the second round.
        for machine in machines:
            load(machine, rules)
        settle(machines, **scope)
    for machine in machines:
        assert live(machine) == sorted(rules)
        assert load(machine, rules)["present"] == len(rules)
        assert live(machine) == sorted(rules)


@SCOPES
@pytest.mark.parametrize("begins_with", ["Tuesdays", "Thursdays"])
def test_a_clone_that_is_behind_takes_no_rule_away(machines, load, scope, begins_with):
    a, b, _ = machines

    def day(name):
        return [("Rules", DEPLOY.format(name))]

    for name in ("Mondays", "Tuesdays", "Thursdays"):
        load(a, day(name))
        a.sync(**scope)
    load(b, day(begins_with))
    settle([a, b], **scope)
    load(a, day("Fridays"))
    settle([a, b], **scope)
    assert load(b, day(begins_with))["retired"] == 0
    settle([a, b], **scope)
    assert len(live(a)) == 1
    assert live(a) == live(b)


@SCOPES
def test_a_rule_that_another_clone_dropped_comes_back_under_a_new_heading(machines, load, scope):
    a, b, _ = machines
    kept, rule = ("Rules", "Use tabs."), "Never mock the database."
    load(a, [kept, ("Rules", rule)])
    settle([a, b], **scope)
    load(b, [kept])
    settle([a, b], **scope)
    load(a, [kept, ("Testing", rule)])
    settle([a, b], **scope)
    assert live(a) == live(b) == [kept, ("Testing", rule)]


def test_a_superseded_rule_stays_away_when_its_successor_is_erased(machines, load):
    a, rules = machines[0], [("Rules", "Use tabs.")]
    load(a, rules)
    a.erase(a.note("Use spaces.", supersedes=[a.stored()[0].id]))
    load(a, rules)
    assert live(a) == []
