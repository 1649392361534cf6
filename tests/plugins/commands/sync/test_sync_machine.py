"""Random changes on three machines, whose files a careless drive carries between them."""

import itertools
import os
from collections import Counter
from contextlib import suppress

from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, rule, run_state_machine_as_test
from inspection import tables_holding
from sync_support import Machine, contents, files

from hipocampo import InvalidInput, NotFound, Operation

who, picks = st.integers(0, 2), st.integers(0, 20)
CHANGES = ["edit", "edit", "edit", "supersede", "delete", "pin", "move", "apart", "merge", "undo"]


class Three(RuleBasedStateMachine):
    def __init__(self, kernel, root):
        super().__init__()
        self.machines = [Machine(kernel, root / name) for name in "abc"]
        self.numbers = itertools.count()
        self.written = set()
        self.ended = set()
        """The texts that somebody has edited away, or taken out of search."""
        self.erased = set()
        self.origins = {}
        """For each text, the text with which its memory began."""

    def fresh(self, origin=None):
        text = f"<fact {next(self.numbers)}>"
        self.written.add(text)
        self.origins[text] = origin or text
        return text

    @initialize()
    def begin(self):
        for _ in range(3):
            self.machines[0].note(self.fresh())
        self.carry_all()

    @rule(at=who, twice=st.booleans())
    def save(self, at, twice):
        text = self.fresh()
        for machine in (self.machines[at], self.machines[at - 1])[: 1 + twice]:
            machine.note(text)

    @rule(changes=st.lists(st.tuples(who, st.sampled_from(CHANGES), picks, picks), max_size=5))
    def change(self, changes):
        for at, kind, first, second in changes:
            machine = self.machines[at]
            if live := machine.stored("live"):
                with suppress(InvalidInput, NotFound):
                    self.apply(machine, kind, live[first % len(live)], live[second % len(live)])
                self.ended |= {each.content for each in live} - set(machine.texts())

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
            machine.write(lambda writer: writer.merge(one, [other]), Operation("merge"))
        elif kind == "undo":
            machine.undo(machine.log(1)[0].id)

    @rule(at=who, pick=picks)
    def erase(self, at, pick):
        machine = self.machines[at]
        if (stored := machine.stored()) and pick < 10:
            memory = stored[pick % len(stored)]
            self.erased |= {each.content for each in machine.plan_erasure(memory.id).going(False)}
            machine.erase(memory.id)

    @rule(at=who, source=who, faults=st.lists(st.sampled_from("....lhc"), min_size=3, max_size=3))
    def carry_some(self, at, source, faults):
        """Files come late, half-copied or with other line ends, and replace scrubbed ones."""
        self.machines[source].sync()
        origin, destination = self.machines[source].folder, self.machines[at].folder
        for path, fault in zip(files(origin) if at != source else (), itertools.cycle(faults)):
            data, copy = path.read_bytes(), destination / path.relative_to(origin)
            if fault == "l" or (copy.exists() and (fault != "." or copy.read_bytes() == data)):
                continue
            copy.parent.mkdir(exist_ok=True)
            spoilt = {"h": data[: len(data) // 2], "c": data.replace(b"\n", b"\r\n")}
            copy.write_bytes(spoilt.get(fault, data))
        self.machines[at].sync()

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

    def teardown(self):
        self.carry_all()
        first, *others = map(state, self.machines)
        assert all(each == first for each in others)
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
            named = {row.name for row in rows(machine)}
            assert not named & set.union(*map(tombstones, self.machines)), "an erase was undone"


def is_whole(path):
    return path.exists() and path.read_bytes().rstrip().endswith(b'{"end": true}')


def rows(machine):
    return machine.sql.all("SELECT * FROM hipocampo.sync_links WHERE namespace = %(namespace)s")


def tombstones(machine):
    query = (
        "SELECT digest FROM hipocampo.tombstones WHERE namespace = %(namespace)s AND kind = 'sync'"
    )
    return {each.decode() for each in machine.sql.column(query)}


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


def test_three_machines_converge_with_nothing_lost_or_doubled(kernel, tmp_path):
    roots = (tmp_path / str(number) for number in itertools.count())
    examples = int(os.environ.get("HIPOCAMPO_TEST_EXAMPLES", 6))
    # Without shrinking, which takes minutes on a real database.
    run_state_machine_as_test(
        lambda: Three(kernel, next(roots)),
        settings=settings(max_examples=examples, stateful_step_count=20, phases=[Phase.generate]),
    )
