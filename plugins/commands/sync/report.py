"""What one sync did."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from hipocampo import Reply
from hipocampo.plugins.commands.sync.scope import CONVERSATIONS, PROFILE
from hipocampo.plugins.text.shortening import counted

_MOST_NOTICES = 10
_OUTCOMES = ("sent", "added", "updated", "deleted", "erased")
_LEFT_OUT = {
    PROFILE: "The folder has profile facts. Pass --profile to take them in.",
    CONVERSATIONS: "The folder has conversations. Pass --conversations to take them in.",
}


@dataclass
class Report:
    folder: Path
    counts: Counter[str] = field(default_factory=Counter)
    waiting: list[str] = field(default_factory=list)
    """The files that are not whole yet."""
    operation: int | None = None
    notices: list[str] = field(default_factory=list)

    def say(self, *notices: str) -> None:
        self.notices += [each for each in dict.fromkeys(notices) if each not in self.notices]

    def refuse(self, place: str, cause: object) -> None:
        self.counts["refused"] += 1
        if self.counts["refused"] <= _MOST_NOTICES:
            self.say(f"Passed over {place}: {str(cause)[:300]}")

    def leave_out(self, kind: str) -> None:
        self.say(_LEFT_OUT[kind])

    def reply(self) -> Reply:
        counts, notices = self.counts, list(self.notices)
        done = ", ".join(f"{counts[name]:,} {name}" for name in _OUTCOMES if counts[name])
        operation = f" (operation={self.operation})" if self.operation else ""
        if (more := counts["refused"] - _MOST_NOTICES) > 0:
            notices.append(f"Passed over {more:,} more.")
        if self.waiting:
            files = counted(len(self.waiting), "file")
            notices.append(f"Waiting for {files} to be copied in full, such as {self.waiting[0]}.")
        if counts["review"]:
            questions = counted(counts["review"], "question")
            notices.append(f"Review has {questions} for you. `hipocampo review` lists them.")
        data = {name: counts[name] for name in (*_OUTCOMES, "refused", "review")}
        return Reply(
            f"{self.folder}: {done or 'up to date'}{operation}",
            {"folder": str(self.folder), **data, "waiting": self.waiting}
            | {"operation": self.operation},
            notices,
        )
