"""The report of an import, which accounts for every record of the source."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from hipocampo import Reply
from hipocampo.plugins.text.shortening import counted

if TYPE_CHECKING:
    from hipocampo.plugins.importing.matching import Plan

ERASED = "Its memory was erased here. Save it anew to have it back."
_PARTED = (
    "Both stores changed the same memory, so the other version now stands beside yours. "
    "Delete the one that no longer holds."
)
_PLACES = 20
_REASONS = 100


class Tally:
    """Counts records by reason and keeps the first few places. Its size is bounded."""

    def __init__(self, screen: Callable[[str], str]) -> None:
        self._screen = screen  # Reasons and places may quote a secret in the source.
        self.counts = Counter[str]()
        self.places: dict[str, list[str]] = {}

    def add(self, reason: str, place: str = "", count: int = 1) -> None:
        reason = self._screen(reason[:500])
        if reason not in self.counts and len(self.counts) >= _REASONS:
            reason = "Further reasons."
        self.counts[reason] += count
        places = self.places.setdefault(reason, [])
        if place and len(places) < _PLACES:
            places.append(self._screen(place))

    def where(self, reason: str) -> str:
        places = self.places[reason]
        return f" ({', '.join(places)}{', ...' * (len(places) == _PLACES)})" if places else ""


@dataclass
class Report:
    source: str
    form: str
    dry_run: bool
    skipped: Tally
    notices: Tally
    outcomes: Counter[str] = field(default_factory=Counter)
    """Counts memories as `added`, `updated`, `present` and `renumbered`, and new rows by kind."""
    operation: int | None = None
    conversations: Counter[str] = field(default_factory=Counter)
    """The outcomes of exchanges. The other counts include them."""
    files: int = 0
    """The number of transcripts that were read."""
    damaged: int = 0
    """How many of the skipped records, or files, could not be read."""
    advice: list[str] = field(default_factory=list)

    def count(self, plans: Iterable[Plan]) -> None:
        for plan in plans:
            if plan.outcome == "erased":
                self.skipped.add(ERASED, plan.entry.place)
            else:
                self.outcomes[plan.outcome] += 1
            if plan.outcome == "added" and plan.entry.wants_id and plan.id != plan.entry.id:
                self.outcomes["renumbered"] += 1
            if plan.rival:
                self.notices.add(_PARTED, f"memory {plan.rival.id}")

    @property
    def data(self) -> dict[str, Any]:
        counts = {name: self.outcomes[name] for name in ("added", "updated", "present")}
        counts["skipped"] = self.skipped.counts.total()
        return {
            "source": self.source,
            "format": self.form,
            "dry_run": self.dry_run,
            "operation": self.operation,
            "records": sum(counts.values()),
            **counts,
            "renumbered": self.outcomes["renumbered"],
            "retired": self.outcomes["retired"],
            "conversations": dict(self.conversations),
            "transcripts": self.files,
            "damaged": self.damaged,
            "categories": self.outcomes["category"],
            "resources": self.outcomes["resource"],
            "reasons": [
                {"reason": reason, "count": count, "places": self.skipped.places[reason]}
                for reason, count in self.skipped.counts.items()
            ],
        }

    def reply(self) -> Reply:
        data = self.data
        labels = {"updated": "updated", "present": "already here", "skipped": "skipped"}
        labels["retired"] = "retired"
        counts = [f"{data['added']:,} {'to add' if self.dry_run else 'added'}"]
        counts += [f"{data[name]:,} {label}" for name, label in labels.items() if data[name]]
        operation = f" (operation={self.operation})" if self.operation else ""
        lines = [
            f"{self.source} ({self.form}): {data['records']:,} read, {', '.join(counts)}{operation}"
        ]
        lines += [
            f"Skipped {count:,}{self.skipped.where(reason)}: {reason}"
            for reason, count in self.skipped.counts.items()
        ]
        if data["categories"] or data["resources"]:
            lines.append(f"New categories: {data['categories']}; resources: {data['resources']}.")
        if data["renumbered"]:
            lines.append(f"New ids for {data['renumbered']:,}, whose own are not free here.")
        if self.conversations:
            exchanges = counted(self.conversations.total(), "exchange")
            lines.append(f"That includes {exchanges} from {counted(self.files, 'file')}.")
        lines += self.advice
        if self.dry_run:
            lines.append("This was a dry run: nothing was written.")
        notices = [f"{text}{self.notices.where(text)}" for text in self.notices.counts]
        return Reply("\n".join(lines), data, notices)
