"""Shares a budget of characters among the sections of a briefing, by worth."""

from __future__ import annotations

import math
from dataclasses import replace

from hipocampo import Memories, Memory, Reply, public_id
from hipocampo.plugins.text.shortening import counted, shorten
from hipocampo.plugins.tools.preload import audience
from hipocampo.plugins.tools.preload.candidates import Candidates
from hipocampo.plugins.tools.preload.layout import Layout, Section
from hipocampo.plugins.tools.preload.successors import Successors
from hipocampo.plugins.tools.preload.wording import Wording

LARGEST_BUDGET = 100_000
_GUIDE = "Open an id with get_hipocampo; search_hipocampo finds the rest."
# Rules get this share of the budget before anything else, and the remainder after the essentials.
_RULES_FIRST = 0.6
_VITAL_FIRST = 0.25


def brief(memories: Memories, path: str, name: str, budget: int) -> Reply:
    budget = min(budget, LARGEST_BUDGET)
    reader = audience.find(memories, path, name)
    wording = Wording(memories, budget, with_projects=reader.everything)
    briefing = Briefing(Candidates(memories, reader, wording, budget), budget)
    opening = [reader.introduction, f"Today is {wording.now.date()}.", _GUIDE]
    introductions = (" ".join(opening[:count]).strip() for count in (3, 2, 1, 0))
    introduction = next(each for each in introductions if len(each) <= budget // 4)

    room = budget - len(introduction)
    successors = Successors(memories, reader, wording, briefing.shortlist(room))
    layout, notice = briefing.arrange(room, successors)

    rules, *others = (layout.render(each) for each in briefing.sections)
    parts = [introduction, "\n".join(filter(None, [rules, notice])), *others]
    text = "\n\n".join(filter(None, parts))
    if not layout.quoted and not notice:
        text = shorten(_nothing_quoted(memories, reader, briefing), budget)
    ids = {
        section.name: [public_id(line.id) for line in layout.lines(section)]
        for section in briefing.sections
    }
    omitted = layout.left_out(briefing.rules)
    data = {"project": reader.project, "context": text, "ids": ids, "rules_left_out": omitted}
    return Reply(text, data)


def _nothing_quoted(memories: Memories, reader: audience.Audience, briefing: Briefing) -> str:
    if any(section.lines for section in briefing.sections):
        return "The budget is too small."
    if not memories.catalogue.counters().live_memories:
        return f"Nothing is stored yet. {reader.introduction if reader.project else ''}"
    return f"{reader.introduction} search_hipocampo finds what is stored."


class Briefing:
    def __init__(self, candidates: Candidates, budget: int) -> None:
        self._budget = budget
        self.rules = candidates.rules()
        self._profile, self._certain, self._vital, self._who, self._central = candidates.profile()
        self._upcoming = candidates.upcoming()
        decisions = candidates.begin_decisions()
        self._latest = candidates.latest().without(self._upcoming)
        self._exchanges = candidates.exchanges()
        earlier, self._routine = candidates.earlier(self._latest)
        self._decisions = decisions()
        self._earlier = earlier.without(self._upcoming, self._decisions)
        self.sections: list[Section] = [
            self.rules,
            self._profile,
            self._upcoming,
            self._decisions,
            self._latest,
            self._exchanges,
            self._earlier,
        ]

    def shortlist(self, room: int) -> list[Memory]:
        """The memories that may be shown, with enough to spare for those that prove outdated."""
        layouts = [self._fill(Layout(scale * room), scale * self._budget) for scale in (1, 2)]
        lines = (line for each in layouts for part in self.sections for line in each.lines(part))
        return list({line.id: line.memory for line in lines if line.memory}.values())

    def arrange(self, room: int, successors: Successors) -> tuple[Layout, str]:
        """Choose the lines. If rules are left out, room is kept for a sentence that says so."""
        kept = [*self.rules.lines, *self._vital, *self._upcoming.lines, *self._latest.lines[:1]]
        essential = {line.id for line in kept + self._exchanges.lines}

        def within(room: int) -> Layout:
            layout = Layout(room, successors.of, successors.heirs, essential)
            return self._fill(layout, self._budget)

        layout = within(room)
        reserved = len(self._notice(self.rules.total)) + len("\n\n")
        if not layout.left_out(self.rules) or reserved > room:
            return layout, ""
        layout = within(room - reserved)
        omitted = layout.left_out(self.rules)
        return layout, self._notice(omitted) if omitted else ""

    def _notice(self, omitted: int) -> str:
        lengths = sum(len(line.text) + 1 for line in self.rules.lines)
        enough = 1000 * math.ceil(max(lengths / _RULES_FIRST, self._budget) / 1000 + 1)
        how = f"preload_context with budget={enough}"
        if enough > LARGEST_BUDGET:
            how = "`hipocampo list --pinned`"
        return f"{counted(omitted, 'more rule')} did not fit; {how} lists all."

    def _fill(self, layout: Layout, budget: int) -> Layout:
        layout.fill(self.rules, up_to=_RULES_FIRST * budget, skipping=True)
        layout.fill(self._profile, self._vital, up_to=_VITAL_FIRST * budget, skipping=True)
        layout.fill(self._upcoming, self._upcoming.lines[:2], up_to=0.15 * budget)
        layout.fill(self.rules, skipping=True)
        layout.fill(self._profile, self._certain, up_to=0.4 * budget, skipping=True)
        layout.fill(self._latest, self._latest.lines[:1])
        for section in (self._upcoming, self._decisions):
            layout.fill(section, section.lines[:1])
        layout.fill(self._exchanges, self._exchanges.lines[:1])
        layout.fill(self._upcoming, up_to=0.15 * budget)
        # Who the user is has its own share, however many vital facts there are.
        layout.fill(self._profile, self._who, up_to=layout.used(self._profile) + 0.1 * budget)
        layout.fill(self._decisions, up_to=0.25 * budget)
        layout.fill(self._profile, self._vital, up_to=0.4 * budget, skipping=True)
        layout.fill(self._latest, self._latest.lines[:3])
        layout.fill(self._profile, self._vital + self._central, up_to=0.3 * budget)
        layout.fill(self._exchanges, self._exchanges.lines[:2])
        if not layout.has_more(self._decisions):
            layout.fill(self._profile, up_to=0.2 * budget)
        # The rest goes round, a line at a time. Decisions get two turns. One that seems outdated
        # may still hold, so it comes back, with its later statement, after the others.
        turns = [self._decisions, self._earlier, self._latest, self._decisions]
        facts = replace(self._profile, lines=self._vital + self._central)
        turns += [self._upcoming, facts, self._exchanges]
        while turns := [each for each in turns if layout.add_next(each, each is self._decisions)]:
            pass
        for section in (self._decisions, self._earlier):
            layout.fill(section, skipping=True)
        if not layout.has_more(self._decisions) and not layout.has_more(self._earlier):
            layout.fill(self._profile)
            layout.admit_all()
            for section in (self._decisions, self._latest, self._profile, self._earlier):
                layout.fill(section, skipping=True)
            layout.fill(self._earlier, self._routine)
        return layout
