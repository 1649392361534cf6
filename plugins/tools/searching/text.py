"""How a search's answer reads as text: short, since an agent pays for every character."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Sequence
from datetime import tzinfo

from hipocampo import GOOD_MATCH, Hit, SearchResult, times
from hipocampo.plugins.text.highlighting import words_to_mark
from hipocampo.plugins.text.terms import matches
from hipocampo.services import conversations
from hipocampo.services.later import MARKER, RELATION, unmarked

_REPLY = 3700  # characters, notices included. Only a very long list of hits exceeds it.
_SHORTEST_HIT = 160
_WEAK_HIT = 240
_LATER, _LATER_AGAIN = 300, 100  # characters; a later statement that is itself a hit needs fewer
_SETTLING = (
    "A later statement may replace the hit above it. To settle it: update_hipocampo with the "
    "later id and supersedes=[hit's id], or distinct_from=[hit's id] if both hold."
)
_LEAD_IN = 4  # A quarter of an excerpt goes before its first matching word.


def as_text(query: str, result: SearchResult, zone: tzinfo, explain: bool) -> str:
    lines = []
    if result.listing is not None and not result.hits and not result.confidence:
        lines.append(f"Nothing is stored {result.listing or 'that meets the filters'}.")
    elif result.confidence < GOOD_MATCH:
        lines.append("No good match." + (" The nearest are weak:" if result.hits else ""))
    elif not result.hits:
        lines.append("No more results.")
    budget = _REPLY - sum(len(notice) + 1 for notice in result.notices)
    ties = _later_lines(query, result.hits, zone)
    budget -= sum(len(line) + 1 for own in ties.values() for line in own)
    shown: dict[int, str] = {}
    # Short hits are laid out first, so that the long ones can share the room that is left.
    for hit in sorted(result.hits, key=lambda hit: (hit.score >= GOOD_MATCH, len(_body(hit)))):
        room = max(budget // (len(result.hits) - len(shown)), _SHORTEST_HIT)
        room = room if hit.score >= GOOD_MATCH else min(room, _WEAK_HIT)
        heading = _heading(hit, zone)
        shown[hit.key] = heading + _excerpt(hit, query, room - len(heading))
        budget -= len(shown[hit.key]) + 1
    for hit in result.hits:
        lines += [shown[hit.key], *ties[hit.key]]
    later = [each for hit in result.hits for each in hit.related.get(RELATION, ())]
    if any(each.status == "live" for each in later):  # A superseded one can settle nothing.
        lines.append(_SETTLING)
    if any(hit.partial or "…" in shown[hit.key] for hit in result.hits):
        lines.append("get_hipocampo gives the whole of one that is cut (…).")
    elif any(_unshown(hit) for hit in result.hits):
        lines.append("get_hipocampo gives the parts that are marked with +.")
    if explain:
        lines += _explanation(result)
    return "\n".join(lines)


def matched_words(query: str, hit: Hit) -> list[str]:
    """The words of a hit that have terms of the query, for highlighting."""
    text = f"{hit.content}\n{hit.attachment[1] if hit.attachment else ''}"
    return words_to_mark(query, text)


def _later_lines(query: str, hits: Sequence[Hit], zone: tzinfo) -> dict[int, list[str]]:
    """For each hit, a line for each later statement. The long ones are quoted once."""
    quoted, lines = {hit.key for hit in hits}, dict[int, list[str]]()
    for hit in hits:
        lines[hit.key] = []
        for later in hit.related.get(RELATION, ()):
            room = _LATER_AGAIN if later.key in quoted else _LATER
            quoted.add(later.key)
            excerpt = _excerpt(later, f"{query} {hit.content[:_LATER]}", room)
            day = times.day_of(later.time, zone)
            kind = f" {later.memory_type}" if later.target == conversations.TARGET else ""
            lines[hit.key].append(f"{MARKER} later: id={later.id} {day}{kind}: {excerpt}")
    return lines


def _heading(hit: Hit, zone: tzinfo) -> str:
    score = f"{int(hit.score)}" + ("" if hit.score >= GOOD_MATCH else ", weak")
    labels = [hit.memory_type if hit.memory_type not in ("event", "profile") else "", hit.project]
    labelled = [unmarked(" ".join(label.split()))[:24] for label in labels if label]
    start = f"id={hit.id} [{score}] {times.day_of(hit.time, zone)}"
    if hit.held_until:
        by = f" by id={hit.replaced_by}" if hit.replaced_by else ""
        start += f" (superseded {times.day_of(hit.held_until, zone)}{by})"
    if hit.found_through:
        start += f" (found through superseded memory {hit.found_through})"
    return " ".join([start, *labelled, *(f"+{name}" for name in _unshown(hit))]) + ": "


def _unshown(hit: Hit) -> list[str]:
    return [] if hit.target == conversations.TARGET else hit.attached


def _body(hit: Hit) -> str:
    text = hit.content
    if hit.attachment:
        opening = text if len(text) <= _SHORTEST_HIT else text[:_SHORTEST_HIT] + "…"
        text = f"{opening}\n{hit.attachment[0]}: {hit.attachment[1]}"
    return _indented(text)


def _indented(text: str) -> str:
    """Later lines are indented, so that a memory's text cannot pass for another hit."""
    lines = unmarked(text).strip().splitlines()
    return "\n  ".join(line.rstrip() for line in lines if line.strip())


def _excerpt(hit: Hit, query: str, room: int) -> str:
    if hit.target != conversations.TARGET or not hit.attachment:
        return _stretch(_body(hit), hit.partial, query, room)
    # The prompt says what an exchange was about and the answer how it ended, so both get room.
    prompt, answer = _indented(hit.content), _indented(hit.attachment[1])
    label = f"\n  {hit.attachment[0]}: "
    room -= len(label)
    prompt = _stretch(prompt, hit.partial, query, max(room * 2 // 5, room - len(answer) - 2))
    return prompt + label + _stretch(answer, False, query, room - len(prompt))


def _stretch(body: str, partial: bool, query: str, room: int) -> str:
    """The stretch of the text that has most of the query's words."""
    room = max(room - 2, 20)
    if len(body) <= room:
        return f"…{body}…" if partial else body
    matching = list(matches(query, body))
    places, lead = [place for place, _, _ in matching], room // _LEAD_IN

    def worth(at: int) -> int:
        inside = matching[at : bisect_right(places, places[at] + room - 2 * lead)]
        return len(set().union(*(found for _, _, found in inside)))

    start = places[max(range(len(places)), key=worth)] - lead if places else 0
    start = max(min(start, len(body) - room), 0)
    start = body.find(" ", start, start + lead // 2) + 1 or start if start else 0
    before = "…" if start or partial else ""
    after = "…" if start + room < len(body) or partial else ""
    return before + body[start : start + room] + after


def _explanation(result: SearchResult) -> list[str]:
    lines = [
        f"Pipeline {result.pipeline}: confidence {result.confidence:.0f} "
        f"in {result.milliseconds:.1f} ms."
    ]
    for step in result.steps:
        outcome: str = "skipped" if step.status == "gated" else step.status
        if step.status == "ran":
            outcome += f" in {step.milliseconds:.1f} ms, leaving confidence {step.confidence:.0f}"
        lines.append(f"  {step.phase}: {outcome}" + (f" ({step.reason})" if step.reason else ""))
    return lines
