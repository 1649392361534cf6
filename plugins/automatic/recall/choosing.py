"""Decides what one prompt recalls, and ties each quotation to the statements that followed it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from hipocampo import Memories, Memory, labels
from hipocampo.plugins.automatic.recall import marks
from hipocampo.plugins.automatic.recall.corrections import corrections
from hipocampo.plugins.automatic.recall.excerpts import only_permits, tells_remedy
from hipocampo.plugins.automatic.recall.finding import Finding
from hipocampo.plugins.automatic.recall.framing import Quotation
from hipocampo.plugins.automatic.recall.judging import (
    MOST_QUOTATIONS,
    Match,
    leaders,
    worth_quoting,
)
from hipocampo.plugins.automatic.recall.log import Outcome, Silence
from hipocampo.plugins.automatic.recall.sessions import Context
from hipocampo.services.conversations import ANSWER, TARGET
from hipocampo.services.later import RELATION


def choose(
    memories: Memories, project: str, query: str, finding: Finding, context: Context
) -> Outcome:
    best = leaders(finding.matches)
    nearest = max(best, key=lambda each: each.odds, default=None)
    if not worth_quoting(best):
        return Outcome(Silence.NO_MATCH, nearest)
    # What is left out here keeps its place, so that asking again brings up nothing weaker.
    refused = marks.not_useful(memories.sql, [each.key for each in best], query)
    left_out = context.shown | finding.pinned | refused
    chosen = worth_quoting([each for each in worth_quoting(best) if each.key not in left_out])
    if not chosen:
        return Outcome(Silence.NOT_USEFUL if refused else Silence.KNOWN, nearest)
    found, later = _with_later_statements(memories, finding, chosen)
    if others := {each.key for statements in later.values() for each in statements}:
        left_out |= marks.not_useful(memories.sql, others, query)

    def can_show(memory: Memory) -> bool:
        is_private = memory.target == TARGET and not memory.project
        return not (is_private or memory.key in left_out or memory.pinned or context.has(memory))

    matches, chains = {each.key: each for each in chosen}, []
    if chosen[0].same_error:  # The same error is often pasted again, and only one answer fixes it.
        found.sort(key=lambda each: not tells_remedy(each.attachments.get(ANSWER, each.content)))
    for memory in found:
        following = [e for e in later[memory.key] if _applies(e, project, matches[memory.key])]
        is_permission = not matches[memory.key].passage.is_answer and only_permits(memory)
        if not is_permission and all(map(can_show, following)):
            chains.append((memory, following))
    quotations = _fitted(chains, matches)
    if not quotations:
        return Outcome(Silence.OUTDATED if any(later.values()) else Silence.NO_MATCH, nearest)
    return Outcome(quotations=quotations)


def _with_later_statements(
    memories: Memories, finding: Finding, chosen: Sequence[Match]
) -> tuple[list[Memory], dict[int, list[Memory]]]:
    """The chosen memories, and for the key of each the live statements that may replace it."""
    hits = finding.hits(chosen)
    related = {hit.key: [each.key for each in hit.related.get(RELATION, [])] for hit in hits}
    stored = memories.catalogue.by_keys({*related, *(k for each in related.values() for k in each)})
    found = [stored[key] for key in related if key in stored]
    notes = {each.key for each in finding.matches if not each.passage.is_exchange}
    corrected = corrections(memories.catalogue, [e for e in found if e.target == TARGET], notes)
    later = {}
    for key in related:
        statements = [*corrected[key], *(stored[each] for each in related[key] if each in stored)]
        later[key] = list({each.key: each for each in statements}.values())
    return found, later


def _applies(later: Memory, project: str, earlier: Match) -> bool:
    """Another project's statement replaces nothing here, and an error left unanswered no fix."""
    if earlier.same_error and later.target == TARGET and not later.attachments:
        return False
    return not later.project or labels.key(later.project) == labels.key(project)


def _fitted(
    chains: Sequence[tuple[Memory, list[Memory]]], matches: Mapping[int, Match]
) -> list[Quotation]:
    """As many of the memories as fit, each with the latest of the statements that follow it.

    The statements in between get a place if they matched too, and otherwise only a spare one.
    """
    quotations: dict[int, Quotation] = {}

    def add(earlier: Memory, following: Sequence[Memory]) -> bool:
        keys = quotations.keys() | {earlier.key, *(each.key for each in following)}
        if len(keys) > MOST_QUOTATIONS:
            return False
        quotations.setdefault(earlier.key, Quotation(earlier, matches[earlier.key]))
        for memory in following:
            quotations.pop(memory.key, None)
            quotations[memory.key] = Quotation(memory, matches.get(memory.key), earlier)
        return True

    spare = []
    for memory, following in chains:
        if add(memory, following[:1]):
            for between in following[1:]:
                if between.key in matches:
                    add(memory, [between])
                else:
                    spare.append((memory, [between]))
    for each in spare:
        add(*each)
    return list(quotations.values())
