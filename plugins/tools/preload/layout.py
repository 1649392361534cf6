"""Fits lines into sections, and sections into a budget that is never exceeded."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain

from hipocampo import Memory

_DOUBTFUL_SHARE = 0.08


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
    text: str
    doubtful: bool
    pointer: str
    """The text that gives only its id."""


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

    def heading(self, listed: int, left_out: int) -> str:
        return self.title + (f" ({listed:,} of {listed + left_out:,}):" if left_out > 0 else ":")


@dataclass
class _Entry:
    line: Line
    later: list[Later]

    @property
    def text(self) -> str:
        return "\n".join([self.line.text, *(each.text for each in self.later)])


@dataclass
class Layout:
    left: int
    later: Mapping[str, Sequence[Later]] | None = None
    """What stands under each line. If this is given, a memory that it lacks cannot be shown."""
    heirs: Mapping[str, Line] = field(default_factory=dict)
    """The lines that take the places of those which they very likely replace."""
    essential: Collection[str] = ()
    """The ids of the lines that keep their places whatever may replace them."""
    quoted: set[str] = field(default_factory=set)
    _placed: dict[str, dict[str, _Entry]] = field(default_factory=dict)
    _used: dict[str, int] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self._for_doubts = _DOUBTFUL_SHARE * self.left

    def admit_all(self) -> None:
        """From now on, take the lines that were passed over because of their later statements."""
        self.heirs, self._for_doubts = {}, float("inf")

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
        for line in filter(None, map(self._wanted, section.lines if lines is None else lines)):
            if not self._add(section, line, up_to) and not skipping:
                break

    def add_next(self, section: Section, then_waiting: bool = False) -> bool:
        """Add the section's next line, and return whether there was one that fitted.

        With `then_waiting`, the lines that were passed over follow the section's others.
        """
        waiting = (line for line in section.lines if then_waiting and line.id not in self.quoted)
        line = next(chain(filter(None, map(self._wanted, section.lines)), waiting), None)
        return line is not None and self._add(section, line)

    def has_more(self, section: Section) -> bool:
        return any(map(self._wanted, section.lines))

    def used(self, section: Section) -> int:
        return self._used.get(section.name, 0)

    def _wanted(self, line: Line) -> Line | None:
        """The line to add for a candidate, or None if it is shown already or has to wait."""
        if line.id in self.quoted:
            return None
        if line.id in self.essential:
            return line
        if heir := self.heirs.get(line.id):
            return None if heir.id in self.quoted else replace(heir, place=line.place)
        return None if self._doubts(line) > max(self._for_doubts, 0) else line

    def _under(self, line: Line) -> list[Later]:
        """A doubtful statement is only pointed to if the reader sees it anyway."""
        later = self.later.get(line.id, ()) if self.later else ()
        return [
            replace(e, text=e.pointer) if e.doubtful and e.id in self.quoted else e for e in later
        ]

    def _doubts(self, line: Line) -> int:
        return sum(
            len(each.text) + 1
            for each in self._under(line)
            if each.doubtful and each.text != each.pointer
        )

    def _add(self, section: Section, line: Line, up_to: float = float("inf")) -> bool:
        if line.memory and self.later is not None and line.id not in self.later:
            return False
        entry, placed = _Entry(line, self._under(line)), self._placed.setdefault(section.name, {})
        likely = [each for each in entry.later if not each.doubtful]
        # A later statement that is a line of this section moves here, so it is not read twice.
        moved = [
            each.id for each in likely if each.id in placed and placed[each.id].text in each.text
        ]
        cost = len(entry.text) + 1 - sum(len(placed[id].text) + 1 for id in moved)
        if not placed:
            cost += len(f"\n\n{section.heading(section.total, section.total)}")
        if cost > min(self.left, up_to - self.used(section)):
            return False
        for id in moved:
            del placed[id]
        placed[line.id] = entry
        self._spend(section.name, cost)
        self._for_doubts -= self._doubts(line)
        self.quoted.update([line.id, *(each.id for each in likely)])
        if self.later:
            self._drop_repeated_doubts()
        return True

    def _drop_repeated_doubts(self) -> None:
        for name, placed in self._placed.items():
            for entry in (each for each in placed.values() if each.later):
                before, entry.later = len(entry.text), self._under(entry.line)
                self._spend(name, len(entry.text) - before)
                self._for_doubts += before - len(entry.text)

    def _spend(self, name: str, cost: int) -> None:
        self._used[name] = self._used.get(name, 0) + cost
        self.left -= cost

    def lines(self, section: Section) -> list[Line]:
        return [entry.line for entry in self._in_order(section)]

    def left_out(self, section: Section) -> int:
        """How many of a section's total are quoted nowhere."""
        return section.total - sum(line.id in self.quoted for line in section.lines)

    def render(self, section: Section) -> str:
        texts = [entry.text for entry in self._in_order(section)]
        heading = section.heading(len(texts), self.left_out(section))
        return "\n".join([heading, *texts]) if texts else ""

    def _in_order(self, section: Section) -> list[_Entry]:
        return sorted(self._placed.get(section.name, {}).values(), key=lambda each: each.line.place)
