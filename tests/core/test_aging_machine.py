"""Random histories of every kind of change, checked against a model that is a dictionary."""

import uuid
from collections import defaultdict
from dataclasses import dataclass, replace

import numpy as np
import pytest
from aging_support import PROFILE, TECHNICAL, ago, checkpoint, checkpoints, tables
from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from hipocampo import InvalidInput
from hipocampo.plugins.search.vector.store import Vectors

# Each text with the fact that it states. Only texts of one fact and one date may merge unasked.
FACTS = {
    "The cache is warm": "cache",
    " the cache is warm.": "cache",
    "the cache is warm": "cache",
    "Run git branch -d": "-d",
    "Run git branch -D": "-D",
    "El índice tardó más de lo previsto. " * 36: "two passages",
}
DAYS = [0, 3, 20, 200]
INDEXES = ["keyword_passages", "keyword_postings", "keyword_terms", "keyword_totals", "dedup_texts"]

texts = st.sampled_from(list(FACTS))
picks = st.integers(0, 30)
drafts = st.tuples(
    st.sampled_from([TECHNICAL, TECHNICAL, TECHNICAL, PROFILE]),
    texts,
    st.sampled_from([None, None, "shop"]),
    st.sampled_from(DAYS),
)


@dataclass(frozen=True)
class State:
    target: str
    content: str
    project: str | None
    days: int
    status: str = "live"
    replaced_by: str | None = None
    merged: frozenset = frozenset()


@dataclass
class Change:
    before: dict
    after: dict
    reverses: int | None = None
    undone: bool = False


class Aging(RuleBasedStateMachine):
    def __init__(self, kernel):
        super().__init__()
        self.memories = kernel.memories(f"test-{uuid.uuid4().hex}")
        self.times = {days: ago(days) for days in DAYS}
        self.model = {}
        self.ever_said = defaultdict(set)
        self.journal = {}

    def apply(self, operation, states, reverses=None):
        changed = {id: state for id, state in states.items() if self.model.get(id) != state}
        assert operation or not changed
        if operation:
            assert operation not in self.journal
            before = {id: self.model.get(id) for id in changed}
            self.journal[operation] = Change(before, changed, reverses)
        self.model |= changed
        for id, state in changed.items():
            self.ever_said[id].add(state.content)

    def live(self):
        return [id for id, state in self.model.items() if state.status == "live"]

    def folded(self, kept, others):
        ids = {each for other in others for each in (other, *self.model[other].merged)}
        gone = {"status": "merged", "replaced_by": kept, "merged": frozenset()}
        states = {id: replace(self.model[id], **gone) for id in ids}
        return states | {kept: replace(self.model[kept], merged=self.model[kept].merged | ids)}

    def store(self, draft, supersedes=()):
        target, content, project, days = draft
        receipt = self.memories.save(
            target,
            content,
            project=project,
            memory_type="profile" if target == PROFILE else "event",
            happened_at=self.times[days],
            session_id=str(len(self.model)),  # so that no save merely repeats another
            supersedes=supersedes,
        )
        new = receipt.memory.id
        retired = {
            id: replace(self.model[id], status="retired", replaced_by=new) for id in supersedes
        }
        for id in supersedes:
            project = project or self.model[id].project
        self.apply(receipt.operation, {new: State(target, content, project, days), **retired})

    @initialize(first=st.lists(drafts, min_size=2, max_size=4))
    def start(self, first):
        for draft in [*[(TECHNICAL, "The cache is warm", None, 20)] * 2, *first]:
            self.store(draft)

    @rule(draft=drafts)
    def save(self, draft):
        self.store(draft)

    @precondition(live)
    @rule(draft=drafts, pick=picks)
    def supersede(self, draft, pick):
        self.store(draft, [nth(self.live(), pick)])

    @rule(pick=picks, draft=drafts)
    def update(self, pick, draft):
        id, (_, content, project, days) = nth(self.model, pick), draft
        changes = {"content": content, "project": project, "happened_at": self.times[days]}
        if self.model[id].status != "live":
            with pytest.raises(InvalidInput, match="cannot be changed"):
                self.memories.update(id, **changes)
        else:
            state = replace(self.model[id], content=content, project=project, days=days)
            self.apply(self.memories.update(id, **changes).operation, {id: state})

    @rule(pick=picks)
    def delete(self, pick):
        id = nth(self.model, pick)
        if self.model[id].status == "merged":
            with pytest.raises(InvalidInput, match="merged into"):
                self.memories.delete(id)
        else:
            state = replace(self.model[id], status="deleted")
            self.apply(self.memories.delete(id).operation, {id: state})

    @rule()
    def merge_what_is_safe(self):
        groups = defaultdict(list)
        for id in self.live():
            if (state := self.model[id]).target == TECHNICAL:
                groups[state.project, state.days, FACTS[state.content]].append(id)
        states = {}
        for ids in groups.values():
            kept = max(ids, key=int)
            states |= self.folded(kept, set(ids) - {kept})
        self.apply(self.memories.call("hipocampo_dedup", {"merge": True}).data["operation"], states)

    @precondition(lambda self: len(self.live()) > 1)
    @rule(first=picks, second=picks)
    def merge_by_name(self, first, second):
        kept = nth(self.live(), first)
        other = nth([id for id in self.live() if id != kept], second)
        if self.model[other].target == PROFILE:  # A note cannot stand in for a profile fact.
            kept, other = other, kept
        reply = self.memories.call("hipocampo_dedup", {"merge": True, "ids": [kept, other]})
        self.apply(reply.data["operation"], self.folded(kept, [other]))

    @rule()
    def make_checkpoints(self):
        self.apply(checkpoint(self.memories).data["operation"], {})
        aged = [state for state in self.aging() if state.days]
        assert sum(each["sources"] for each in checkpoints(self.memories)) == len(aged)
        assert checkpoint(self.memories).data["operation"] is None

    @rule(pick=st.integers(0, 3) | picks)
    def undo(self, pick):
        operation = nth(reversed(self.journal), pick)
        change = self.journal[operation]
        if change.undone or any(self.model[id] != state for id, state in change.after.items()):
            with pytest.raises(InvalidInput, match=r"already undone|later change"):
                self.memories.undo(operation)
            return
        own, _ = self.memories.undo(operation)
        change.undone = True
        if change.reverses:
            self.journal[change.reverses].undone = False
        states = {
            id: state or replace(self.model[id], status="deleted")
            for id, state in change.before.items()
        }
        self.apply(own.id, states, reverses=operation)

    def aging(self):
        return [self.model[id] for id in self.live() if self.model[id].target == TECHNICAL]

    @invariant()
    def the_store_is_as_the_model_says_and_no_text_is_lost(self):
        stored = self.memories.catalogue.where("true")
        history = self.memories.catalogue.history(each.key for each in stored)
        days = {time: days for days, time in self.times.items()}
        assert self.model == {
            m.id: State(
                m.target,
                m.content,
                m.project,
                days[m.time],
                m.status,
                m.replaced_by,
                frozenset(m.merged),
            )
            for m in stored
        }
        assert self.ever_said == {
            m.id: {version.content for version in [*history.get(m.key, []), m]} for m in stored
        }
        assert self.memories.catalogue.counters().live_memories == len(self.live())

    @invariant()
    def a_merged_memory_is_listed_by_the_one_that_it_points_to(self):
        for id, state in self.model.items():
            assert state.status != "merged" or id in self.model[state.replaced_by].merged

    @invariant()
    def checkpoints_quote_only_what_their_sources_now_say(self):
        for each in checkpoints(self.memories):
            sources = [
                state
                for state in self.aging()
                if state.project == each["project"]
                and each["first"] <= self.times[state.days] <= each["last"]
            ]
            assert each["sources"] == len(sources)
            assert each["quotes"]
            for quote in each["quotes"]:
                state = self.model[str(quote["id"])]
                assert state in sources
                assert quote["text"].strip("…") in state.content

    def derived(self):
        rows = tables(self.memories)
        rows["keyword_totals"] = rows["keyword_totals"] or [f"({self.memories.namespace},0,0)"]
        return {name: rows[name] for name in [*INDEXES, "passages", "checkpoints"]}

    def teardown(self):
        memories = self.memories
        live = {each.key: each for each in memories.catalogue.where("status = 'live'")}
        passages = memories.catalogue.passages(range(len(self.model) + 1))
        assert passages.keys() == live.keys()
        for key, pieces in passages.items():
            rebuilt = ""
            for piece in pieces:
                rebuilt = rebuilt[: piece.start] + piece.text
            assert rebuilt == live[key].content
        found = memories.search("cache branch índice", k=50).hits
        assert {hit.id for hit in found} == {each.id for each in live.values()}

        checkpoint(memories)
        kept, vectors = self.derived(), Vectors(memories).of_memories(list(live))
        memories.sql.run("DELETE FROM hipocampo.checkpoints WHERE namespace = %(namespace)s")
        memories.reindex(rebuild=True)
        checkpoint(memories)
        assert self.derived() == kept
        assert vectors.keys() == live.keys()
        for key, vector in Vectors(memories).of_memories(list(live)).items():
            assert np.allclose(vector, vectors[key], atol=1e-2)


def nth(choices, number):
    choices = list(choices)
    return choices[number % len(choices)]


def test_no_text_is_lost_and_derived_data_equals_a_rebuild(kernel):
    # Without shrinking, which takes minutes on a real database.
    run_state_machine_as_test(
        lambda: Aging(kernel),
        settings=settings(max_examples=10, stateful_step_count=25, phases=[Phase.generate]),
    )
