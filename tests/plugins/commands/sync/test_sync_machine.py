"""Random changes on three machines, whose files a careless drive carries between them."""

import itertools
import os
import random
from collections import Counter
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace
from uuid import UUID

import pytest
from inspection import tables_holding
from sync_support import Machine, contents, files

from hipocampo import InvalidInput, NotFound, Operation
from hipocampo.core.memory import writer
from hipocampo.plugins.commands.sync import folder, links

SEEDS = int(os.environ.get("HIPOCAMPO_TEST_SEEDS", 4))
CHANGES = ["edit", "edit", "edit", "supersede", "delete", "pin", "move", "apart", "merge", "undo"]
STEPS = [*CHANGES * 3, *["save"] * 4, "save twice", "save twice", "erase", "erase", *["carry"] * 14]


class Three:
    """The machines, and a model of what must have become of each text."""

    def __init__(self, kernel, root, seed):
        self.random = random.Random(seed)
        self.machines = [Machine(kernel, root / name) for name in "abc"]
        self.numbers = itertools.count()
        self.written = set()
        self.ended = set()
        """The texts that somebody has edited away, or taken out of search."""
        self.erased = set()
        self.repeated = set()
        self.origins = {}
        """For each text, the text with which its memory began."""

    def fresh(self, origin=None):
        text = f"<fact {next(self.numbers)}>"
        self.written.add(text)
        self.origins[text] = origin or text
        return text

    def run(self):
        for _ in range(4):
            self.machines[0].note(self.fresh())
        self.carry_all()
        for step in self.random.sample(STEPS, len(STEPS)):
            machine, other = self.random.sample(self.machines, 2)
            if step == "carry":
                self.carry_some(other, machine)
            elif step == "erase":
                self.erase(machine)
            elif step.startswith("save"):
                text = self.fresh()
                self.repeated |= {text} if step == "save twice" else set()
                for each in (machine, other)[: len(step.split())]:
                    each.note(text)
            elif live := machine.stored("live"):
                with suppress(InvalidInput, NotFound):
                    self.apply(machine, step, *self.random.choices(live, k=2))
                self.ended |= {each.content for each in live} - set(machine.texts())
        self.carry_all()

    def apply(self, machine, kind, one, other):
        if kind == "edit":
            machine.update(one.id, content=self.fresh(self.origins[one.content]))
        elif kind == "supersede":
            machine.supersede(one.id, other.id)
        elif kind == "delete":
            machine.delete(one.id)
        elif kind == "pin":
            machine.update(one.id, pinned=not one.pinned)
        elif kind == "move":
            machine.update(one.id, project=f"project {other.key % 2}")
        elif kind == "apart":
            machine.update(one.id, distinct_from=[other.id])
        elif kind == "merge" and one != other:
            machine.write(lambda each: each.merge(one, [other]), Operation("merge"))
        elif kind == "undo":
            for entry in machine.log():  # If one is refused, the one before it is tried.
                with suppress(InvalidInput):
                    machine.undo(entry.id)
                    break

    def erase(self, machine):
        memory = self.random.choice(machine.stored())
        self.erased |= {each.content for each in machine.plan_erasure(memory.id).going(False)}
        machine.erase(memory.id)

    def carry_some(self, source, machine):
        """Files come late, half-copied or with other line ends, and replace scrubbed ones."""
        source.sync()
        origin, destination = source.folder, machine.folder
        for path, fault in zip(files(origin), itertools.cycle(self.random.choices("....lhc", k=5))):
            data, copy = path.read_bytes(), destination / path.relative_to(origin)
            if fault == "l" or (copy.exists() and (fault != "." or copy.read_bytes() == data)):
                continue
            copy.parent.mkdir(exist_ok=True)
            spoilt = {"h": data[: len(data) // 2], "c": data.replace(b"\n", b"\r\n")}
            copy.write_bytes(spoilt.get(fault, data))
        machine.sync()

    def carry_all(self):
        for _ in range(8):
            busy = False
            for machine in self.machines:
                for other in self.machines:
                    for path in files(other.folder):
                        copy = machine.folder / path.relative_to(other.folder)
                        if is_whole(path) and not is_whole(copy):
                            copy.parent.mkdir(parents=True, exist_ok=True)
                            copy.write_bytes(path.read_bytes())
                before = files(machine.folder)
                report = machine.sync()
                assert not report["refused"], report
                busy |= files(machine.folder) != before
            if not busy:
                return
        raise AssertionError("The machines never fall silent.")

    def check(self):
        first, *others = map(state, self.machines)
        assert others == [first, first]
        # An erase takes every version of a memory, even one that was written concurrently.
        doomed = {self.origins[text] for text in self.erased}
        safe = {text for text in self.written if self.origins[text] not in doomed}
        for machine in self.machines:
            versions = {v.content for e in machine.stored() for v in machine.history(e.id)}
            assert safe <= versions, "a text was lost"
            assert safe - self.ended <= set(machine.texts()), "a text left search by itself"
            live = Counter((e.content, e.project, e.pinned) for e in machine.stored("live"))
            assert not [e for e in live if live[e] > 1 and e[0] not in self.ended], "doubled"
            for text in self.erased - versions:
                assert text not in contents(machine.folder)
                assert not tables_holding(machine.memories, text)
            assert not (self.erased - self.repeated) & set(machine.texts()), "an erase was undone"


def is_whole(path):
    return path.exists() and path.read_bytes().rstrip().endswith(b'{"end": true}')


def state(machine):
    """Every memory and every question, with texts in place of this store's ids."""
    stored = machine.stored()
    texts = {each.id: each.content for each in stored}

    def named(ids):
        return sorted(texts[id] for id in ids if id in texts)

    described = [
        (
            e.content,
            e.status,
            e.project or "",
            e.pinned,
            e.saved_at,
            e.mentioned_at,
            *map(named, ([e.replaced_by], e.merged, e.distinct_from)),
        )
        for e in stored
    ]
    return sorted(described), sorted(machine.questions())


@pytest.mark.parametrize("seed", range(SEEDS))
def test_three_machines_converge_with_nothing_lost_or_doubled(kernel, tmp_path, monkeypatch, seed):
    three = Three(kernel, tmp_path, seed)
    # Names, and so the winner of each tie, come from the clock. This one also jumps about.
    start, chance = datetime(2026, 3, 14, tzinfo=UTC), random.Random(seed)
    clock = SimpleNamespace(now=lambda zone: start + timedelta(days=chance.random()))
    names = SimpleNamespace(uuid4=lambda: UUID(int=chance.getrandbits(128)))
    for module, name, value in [
        (writer, "datetime", clock),
        (folder, "datetime", clock),
        (folder, "uuid", names),
        (links, "uuid", names),
    ]:
        monkeypatch.setattr(module, name, value)
    three.run()
    three.check()
