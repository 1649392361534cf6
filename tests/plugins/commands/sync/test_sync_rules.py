"""Clones of one repository import its rules at different commits, and sync in between."""

import os
import random

import pytest
from sync_support import settle

from hipocampo.plugins.importing.run import import_source

ORIGIN = '[remote "origin"]\nurl = git@example.com:acme/shop.git\n'
RULES = [
    ("Deploy the shop only on {} after lunch.", ["Tuesdays", "Thursdays", "Fridays"]),
    ("Keep the line length of all Python files at {} columns.", ["80", "100"]),
    ("Never mock the {}.", ["database"]),
]


def some_rules(chance):
    rules = [text.format(chance.choice(values)) for text, values in RULES]
    return [each for each in rules if chance.random() < 0.8] or rules


@pytest.mark.parametrize("scope", [{}, {"project": "shop"}], ids=["personal", "team"])
@pytest.mark.parametrize("seed", [0, 1, 2, 3, 4, 38])
def test_all_end_with_the_rules_of_the_commit_that_all_have(machines, tmp_path, scope, seed):
    chance, clock = random.Random(seed), iter(range(1_700_000_001, 1_700_001_000))

    def load(machine, rules):
        path = tmp_path / machine.namespace / "CLAUDE.md"
        (path.parent / ".git").mkdir(parents=True, exist_ok=True)
        (path.parent / ".git/config").write_text(ORIGIN)
        path.write_text("# Rules\n\n" + "".join(f"- {each}\n" for each in rules))
        os.utime(path, (next(clock),) * 2)
        return import_source(machine.memories, path, project="shop").data

    for _ in range(10):
        machine = chance.choice(machines)
        load(machine, some_rules(chance)) if chance.random() < 0.55 else machine.sync(**scope)
    rules = some_rules(chance)
    for _ in range(2):  # Rules that were still on their way are retired in the second round.
        for machine in machines:
            load(machine, rules)
        settle(machines, **scope)
    for machine in machines:
        assert sorted(text.rpartition("\n")[2] for text in machine.texts()) == sorted(rules)
        assert load(machine, rules)["present"] == len(rules)
        assert len(machine.texts()) == len(rules)
