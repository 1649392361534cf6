"""Fits lines into sections, and sections into a budget that is never exceeded."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from hipocampo import Memory


@dataclass(frozen=True)
class Line:
    id: str
    text: str
    memory: Memory | None = None
    """None for a summary's quotation whose id names no stored memory."""
    place: float = 0
    """Lines are chosen by worth, but printed in the order of their places."""


@dataclass(frozen=True)
class Later:
    """A statement that may replace a line. It stands under that line, or neither is shown."""

    id: str
    quoted: str | None
    """The text that quotes it, or None if it is only named."""
    named: str


@dataclass(frozen=True)
class Section:
    name: str
    """Its key in the JSON reply."""
    title: str
    lines: list[Line]
    """The candidates, the worthiest first."""
    total: int = 0
    """How many there are in the store, if the heading should say when some are left out."""

    def without(self, *others: Section) -> Section:
        """The same, less the lines that belong in other sections."""
        taken = {line.id for other in others for line in other.lines}
        return replace(self, lines=[line for line in self.lines if line.id not in taken])

    def heading(self, shown: int) -> str:
        return self.title + (f" ({shown:,} of {self.total:,}):" if shown < self.total else ":")


@dataclass
class Layout:
    left: int
    later: Mapping[str, Sequence[Later]]
    quoted: set[str] = field(default_factory=set)
    _placed: dict[str, list[tuple[Line, str]]] = field(default_factory=dict)
    _used: dict[str, int] = field(default_factory=dict)

    def fill(
        self,
        section: Section,
        lines: Iterable[Line] | None = None,
        *,
        up_to: float = float("inf"),
        skipping: bool = False,
    ) -> None:
        """Add lines until the section has `up_to` characters.

        A line that does not fit ends the filling, so that no lesser one takes its place, unless
        `skipping` is set.
        """
        for line in section.lines if lines is None else lines:
            if line.id not in self.quoted and not self._add(section, line, up_to) and not skipping:
                break

    def add_next(self, section: Section) -> bool:
        """Add the section's next line, and return whether there was one that fitted."""
        line = next((line for line in section.lines if line.id not in self.quoted), None)
        return line is not None and self._add(section, line)

    def _add(self, section: Section, line: Line, up_to: float = float("inf")) -> bool:
        later = self.later.get(line.id, ())
        fresh = {each.id: each.quoted for each in later if each.id not in self.quoted}
        text = "\n".join([line.text, *(fresh.get(each.id) or each.named for each in later)])
        cost, used = len(text) + 1, self._used.get(section.name, 0)
        if not used:
            cost += len(f"\n\n{section.heading(max(section.total - 1, 0))}")
        if cost > min(self.left, up_to - used):
            return False
        self._placed.setdefault(section.name, []).append((line, text))
        self.quoted.update([line.id, *(id for id, quoted in fresh.items() if quoted)])
        self._used[section.name], self.left = used + cost, self.left - cost
        return True

    def lines(self, section: Section) -> list[Line]:
        return [line for line, _ in self._in_order(section)]

    def shown(self, section: Section) -> int:
        """How many of a section's candidates are quoted, there or elsewhere."""
        return sum(line.id in self.quoted for line in section.lines)

    def render(self, section: Section) -> str:
        texts = [text for _, text in self._in_order(section)]
        return "\n".join([section.heading(self.shown(section)), *texts]) if texts else ""

    def _in_order(self, section: Section) -> list[tuple[Line, str]]:
        return sorted(self._placed.get(section.name, []), key=lambda pair: pair[0].place)
