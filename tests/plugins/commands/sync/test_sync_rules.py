"""Clones of one repository import its rules at different commits, and sync in between."""

import itertools
import os
import random

import pytest
from sync_support import ORIGIN, SCOPES, settle

from hipocampo.plugins.importing.run import import_source

DEPLOY = "Deploy the shop only on {} after lunch."
RULES = [
    (DEPLOY, ["Tuesdays", "Thursdays", "Fridays"]),
    ("Keep the line length of all Python files at {} columns.", ["80", "100"]),
    ("Never mock the {}.", ["database"]),
]


@pytest.fixture
def load(tmp_path):
    clock = itertools.count(1_700_000_001)

    def load(machine, rules, name="CLAUDE.md"):
        """Each rule is a heading and a text."""
        path = tmp_path / machine.namespace / name
        (path.parent / ".git").mkdir(parents=True, exist_ok=True)
        (path.parent / ".git/config").write_text(ORIGIN)
        path.write_text("".join(f"# {heading}\n\n- {text}\n\n" for heading, text in rules))
        os.utime(path, (next(clock),) * 2)
        return import_source(machine.memories, path, project="shop").data

    return load


def live(machine):
    return sorted(tuple(text.split("\n\n")) for text in machine.texts())


def some_rules(chance):
    rules = [
        (chance.choice(["Rules", "Rules", "Habits"]), text.format(chance.choice(values)))
        for text, values in RULES
    ]
    return [each for each in rules if chance.random() < 0.8] or rules


@SCOPES
@pytest.mark.parametrize("seed", [0, 1, 12, 19, 26])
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
        assert live(machine) == sorted(checkouts[machine])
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
    assert live(a) == live(b) == day(begins_with)
    load(a, day("Fridays"))
    settle([a, b], **scope)
    assert live(a) == live(b) == day("Fridays")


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


@SCOPES
def test_a_rule_stays_superseded_though_its_successor_never_travelled(machines, load, scope):
    a, b, _ = machines
    rules = [("Rules", "Use pnpm.")]
    load(a, rules)
    load(b, rules)
    settle([a, b], **scope)
    a.note("Use bun 1.2.", supersedes=[a.note("Use bun.", supersedes=[a.stored()[0].id])])
    settle([a, b], **scope)
    load(b, rules)
    settle([a, b], **scope)
    assert a.texts() == b.texts() == ["Use bun 1.2."]


@SCOPES
def test_a_delete_outlasts_a_concurrent_import_that_retires_the_rule(machines, load, scope):
    a, b, _ = machines
    kept, rule = ("Rules", "Use tabs."), ("Rules", "Never mock the database.")
    load(a, [kept, rule])
    settle([a, b], **scope)
    a.delete(a.stored()[1].id)
    load(b, [kept])
    settle([a, b], **scope)
    load(a, [kept, rule])
    settle([a, b], **scope)
    assert live(a) == live(b) == [kept]


def test_each_clone_has_a_personal_file_of_its_own(machines, load, tmp_path):
    a, b, _ = machines
    rules = {a: ("Mine", "The sandbox is on port 4100."), b: ("Mine", "Never use the GPU here.")}
    for machine, rule in rules.items():
        load(machine, [rule], "CLAUDE.local.md")
        settle([a, b])
    assert live(a) == live(b) == sorted(rules.values())


@SCOPES
def test_rules_that_move_to_an_included_file_keep_what_others_did(machines, load, scope, tmp_path):
    a, b, _ = machines
    kept, rule = ("Rules", "Use tabs."), ("Rules", "Never mock the database.")
    load(a, [kept, rule])
    settle([a, b], **scope)
    a.delete(a.stored()[1].id)
    settle([a, b], **scope)
    (tmp_path / b.namespace).mkdir()
    (tmp_path / b.namespace / "CLAUDE.md").write_text("@AGENTS.md")
    load(b, [kept, rule], "AGENTS.md")
    settle([a, b], **scope)
    assert live(a) == live(b) == [kept]


@SCOPES
@pytest.mark.parametrize("travels_first", [False, True])
@pytest.mark.parametrize("undos", [1, 2, 3])
def test_an_undone_import_leaves_the_rules_to_the_next_one(
    machines, load, scope, travels_first, undos
):
    a, b, _ = machines

    def day(name):
        return [("Rules", DEPLOY.format(name)), *[("Rules", "Use tabs.")] * (name != "Mondays")]

    load(a, day("Mondays"))
    settle([a, b], **scope)
    operation = load(a, day("Tuesdays"))["operation"]
    if travels_first:
        settle([a, b], **scope)
    for _ in range(undos):
        a.undo(operation)
        operation = a.log(1)[0].id
    settle([a, b], **scope)
    load(b, day("Fridays"))
    settle([a, b], **scope)
    assert live(a) == live(b) == day("Fridays")


@SCOPES
@pytest.mark.parametrize("is_renamed", [True, False])
def test_another_clone_may_be_the_first_to_import_a_renamed_file(machines, load, scope, is_renamed):
    a, b, _ = machines
    old = [("Rules", DEPLOY.format("Mondays")), ("Rules", "Use tabs.")]
    new = [("Rules", DEPLOY.format("Fridays"))] if is_renamed else [("Mine", "Write in Spanish.")]
    load(a, old)
    settle([a, b], **scope)
    load(b, new, "AGENTS.md")
    settle([a, b], **scope)
    assert live(a) == live(b) == sorted(new if is_renamed else old + new)


@SCOPES
def test_a_clone_that_imports_an_emptied_file_retires_the_rules_it_got(machines, load, scope):
    a, b, _ = machines
    load(a, [("Rules", "Use tabs.")])
    settle([a, b], **scope)
    load(b, [])
    settle([a, b], **scope)
    assert live(a) == live(b) == []
