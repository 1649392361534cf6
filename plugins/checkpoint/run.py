"""Brings the stored checkpoints in line with what the policy makes today."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass, field, replace
from functools import partial

from hipocampo import Memories, Operation, Reply
from hipocampo.plugins.checkpoint import store
from hipocampo.plugins.checkpoint.groups import Group, plan, project_hash
from hipocampo.plugins.checkpoint.later import with_later
from hipocampo.plugins.checkpoint.policies import Policy
from hipocampo.plugins.checkpoint.summaries import Summaries
from hipocampo.plugins.text.shortening import counted

_BATCH = 50
_SHOWN = 20
_REPLY_CHARACTERS = 3400


@dataclass
class Run:
    memories: Memories
    operation: Operation | None
    """None for a dry run."""
    made: int = 0
    dropped: int = 0
    _drop: list[str] = field(default_factory=list)
    _make: list[store.Checkpoint] = field(default_factory=list)
    _shown: list[tuple[Group, store.Checkpoint]] = field(default_factory=list)

    def __call__(self, policy: Policy) -> Reply:
        memories, summaries = self.memories, Summaries(self.memories)
        groups = plan(memories, policy)
        projects: dict[str, list[Group]] = defaultdict(list)
        for group in groups:
            projects[project_hash(group.project)].append(group)
        stored: dict[str, list[store.Checkpoint]] = defaultdict(list)
        for checkpoint in store.select(memories.sql):
            stored[checkpoint.project_hash].append(checkpoint)
        # Those of a name that is gone go first, since the project's new name may reuse their ids.
        names = [*(name for name in stored if name not in projects), *projects]
        for done, project in enumerate(names, 1):
            if memories.kernel.jobs.stopping.is_set():
                break
            self._renew(summaries, projects[project], stored[project])
            # Commits fall between projects, so that a reader never sees one half updated.
            if len(self._drop) + len(self._make) >= _BATCH:
                self._commit()
            memories.progress("Checkpoints", done, len(names))
        self._commit()
        return self._reply(summaries, groups)

    def _renew(
        self, summaries: Summaries, groups: list[Group], stored: list[store.Checkpoint]
    ) -> None:
        by_id, wanted = {each.id: each for each in stored}, set()
        for group in groups:
            checkpoint = summaries.up_to_date(group, by_id) or summaries.make(group)
            # In another time zone, the same memories can have another first or last.
            if (checkpoint.first, checkpoint.last) != (group.first, group.last):
                self._drop.append(by_id.pop(checkpoint.id).id)
                checkpoint = replace(checkpoint, first=group.first, last=group.last)
            wanted.add(checkpoint.id)
            if checkpoint.id not in by_id:
                self._make.append(checkpoint)
                if len(self._shown) < _SHOWN:
                    self._shown.append((group, checkpoint))
        self._drop += by_id.keys() - wanted

    def _commit(self) -> None:
        dropped, made = len(self._drop), len(self._make)
        if self.operation and (dropped or made):
            work = partial(store.exchange, drop=self._drop, make=self._make)
            dropped, made = self.memories.write(work, self.operation)
        self.dropped, self.made = self.dropped + dropped, self.made + made
        self._drop, self._make = [], []

    def _reply(self, summaries: Summaries, groups: list[Group]) -> Reply:
        changed = bool(self.made or self.dropped)
        operation = self.operation.id if self.operation and changed else None
        sources = sum(group.size for group in groups)
        total = f"{counted(len(groups), 'checkpoint')} for {counted(sources, 'memory', 'memories')}"
        read = {
            checkpoint.id: summaries.read(group, checkpoint.highlights)
            for group, checkpoint in self._shown[: self.made]
        }
        shown = list(zip(read, with_later(self.memories, list(read.values())), strict=True))
        if not changed:
            text = f"Nothing changed: {total}, up to date."
            if not groups:
                text = "Nothing to checkpoint yet: no memory is old enough."
        elif operation:
            text = (
                f"Made {counted(self.made, 'checkpoint')} and dropped {self.dropped:,} outdated "
                f"(operation={operation}). In all, {total}, which stay in search."
            )
        else:
            text = (
                f"Dry run: would make {counted(self.made, 'checkpoint')} and drop "
                f"{self.dropped:,} outdated, giving {total}, which stay in search. "
                "Apply it with dry_run=false (--force)."
            )
        listed = 0
        for _, summary in shown:
            line = f"\n{summary.line}"
            if len(text) + len(line) > _REPLY_CHARACTERS:
                break
            text, listed = text + line, listed + 1
        if listed < self.made:
            text += f"\n…and {self.made - listed:,} more."
        data = {
            "dry_run": self.operation is None,
            "operation": operation,
            "made": self.made,
            "dropped": self.dropped,
            "total": len(groups),
            "sources": sources,
            "checkpoints": [summary.data(checkpoint) for checkpoint, summary in shown],
        }
        return Reply(text, data)
