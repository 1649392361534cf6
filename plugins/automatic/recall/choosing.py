"""Decides what one prompt recalls, and ties each quotation to the statements that followed it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from datetime import timedelta, tzinfo

from hipocampo import Memories, Memory, labels, times
from hipocampo.plugins.automatic.recall import marks
from hipocampo.plugins.automatic.recall.corrections import corrections
from hipocampo.plugins.automatic.recall.echoes import overtaking, statements_behind
from hipocampo.plugins.automatic.recall.errors import Error
from hipocampo.plugins.automatic.recall.excerpts import only_permits, tells_remedy
from hipocampo.plugins.automatic.recall.finding import Finding
from hipocampo.plugins.automatic.recall.framing import Quotation
from hipocampo.plugins.automatic.recall.guesses import worth_a_place
from hipocampo.plugins.automatic.recall.judging import (
    MOST_QUOTATIONS,
    Match,
    leaders,
    worth_quoting,
)
from hipocampo.plugins.automatic.recall.log import Outcome, Silence
from hipocampo.plugins.automatic.recall.sequels import sequels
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
    statements = statements_behind(finding.matches, worth_quoting(best))
    refused = marks.not_useful(memories.sql, [each.key for each in (*best, *statements)], query)
    left_out = context.shown | finding.pinned | refused
    chosen = worth_quoting([each for each in worth_quoting(best) if each.key not in left_out])
    # The latest statement comes right after the best match, so that questions cannot crowd it out.
    latest = [each for each in statements[:1] if each.key not in left_out]
    matches = {each.key: each for each in (*chosen[:1], *latest, *chosen)}
    if not (chosen := list(matches.values())):
        return Outcome(Silence.NOT_USEFUL if refused else Silence.KNOWN, nearest)
    found, later = _without_stale_echoes(memories, finding, matches, statements)
    if others := {each.key for following in later.values() for each in following}:
        left_out |= marks.not_useful(memories.sql, others, query)

    def can_show(memory: Memory) -> bool:
        is_private = memory.target == TARGET and not memory.project
        return not (is_private or memory.key in left_out or memory.pinned or context.has(memory))

    chains = []
    if error := finding.ask.error:
        found = [each for each in found if not _has_another_cause(each, matches[each.key], error)]
    if chosen[0].same_error:  # The same error is often pasted again, and only one answer fixes it.
        found.sort(key=lambda each: not tells_remedy(each.attachments.get(ANSWER, each.content)))
    for memory in found:
        match = matches[memory.key]
        following = [e for e in later[memory.key] if _applies(e, project, memory, match)]
        is_permission = not match.passage.is_answer and only_permits(memory)
        if not is_permission and all(map(can_show, following)):
            chains.append((memory, following))
    quotations = _fitted(chains, matches)
    if not quotations:
        return Outcome(Silence.OUTDATED if any(later.values()) else Silence.NO_MATCH, nearest)
    # For an error, the fixes keep their order, and each is followed by what came after it.
    places = {each.key: place * chosen[0].same_error for place, each in enumerate(found)}
    quotations.sort(
        key=lambda e: (places[(e.replaces or e.memory).key], _place_in_time(e, memories.zone))
    )
    return Outcome(quotations=quotations)


def _has_another_cause(memory: Memory, match: Match, error: Error) -> bool:
    """The passage that matched may hold only the closing lines of a long output."""
    return error.differs_from(memory.texts.get(match.passage.field, ""), match.passage.is_prompt)


def _place_in_time(quotation: Quotation, zone: tzinfo) -> list[tuple[timedelta, bool, int]]:
    """A later statement follows what it may replace, even if it bears an earlier date."""
    own, replaced = (
        (*times.order(each.time, zone), each.key)
        for each in (quotation.memory, quotation.replaces or quotation.memory)
    )
    return [own] if own >= replaced else [replaced, own]


def _without_stale_echoes(
    memories: Memories, finding: Finding, chosen: Mapping[int, Match], statements: Sequence[Match]
) -> tuple[list[Memory], dict[int, list[Memory]]]:
    """The chosen memories with their later statements, which an echo shares with its source.

    Such an echo goes last. One that was said after the change would look current, and is dropped.
    """
    # Later statements are sought hardest for the first matches, and a question has none.
    matches = {each.key: each for each in (*statements[1:], *statements[:1])} | dict(chosen)
    found, later = _with_later_statements(memories, finding, list(matches.values()))
    stated = [each for each in found if not matches[each.key].passage.only_asks]
    stored, current, echoes = {each.key: each for each in found}, [], []
    for memory in (stored[key] for key in chosen if key in stored):
        newer = overtaking(memory, stated, later) if chosen[memory.key].passage.only_asks else []
        if not newer:
            current.append(memory)
        elif newer[0].time >= memory.time:
            later[memory.key] = list({e.key: e for e in (*newer, *later[memory.key])}.values())
            echoes.append(memory)
    return current + echoes, {key: later[key] for key in chosen if key in later}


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
    guessed = {key: [stored[each] for each in related[key] if each in stored] for key in related}
    guessed |= worth_a_place(memories, finding.matches, found, guessed)
    later = {}
    for memory in found:
        key, is_a_fix = memory.key, finding.ask.error is not None
        attempts = sequels(memories.catalogue, memory, is_a_fix) if memory.target == TARGET else []
        statements = [*corrected[key], *attempts, *guessed[key]]
        later[key] = list({each.key: each for each in statements}.values())
    return found, later


def _applies(later: Memory, project: str, earlier: Memory, match: Match) -> bool:
    """Another project's statement replaces nothing here, and an error left unanswered no fix.

    In the fix's own session, though, such a prompt says that the fix did not work.
    """
    is_unanswered = later.target == TARGET and not later.attachments
    if match.same_error and is_unanswered and later.session_id != earlier.session_id:
        return False
    return not later.project or labels.key(later.project) == labels.key(project)


def _fitted(
    chains: Sequence[tuple[Memory, list[Memory]]],
    matches: Mapping[int, Match],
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
            quotations[memory.key] = Quotation(
                memory, matches.get(memory.key), earlier, matches[earlier.key].seeks_fix
            )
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
