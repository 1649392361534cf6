"""Compares the wording of two statements. `weights.toml` says what each feature means."""

from __future__ import annotations

from collections.abc import Sequence, Set
from difflib import SequenceMatcher
from typing import NamedTuple

from hipocampo.plugins.search.later import cues
from hipocampo.plugins.search.later.statements import Statement, terms_of
from hipocampo.plugins.text.people import USER, Subject

_LONGEST_VALUE = 4  # words
_SAME_FRAME = 0.4
_MAY_BE_REPLACED = ("boss", "colleague", "neighbour")  # "My boss is X" is a fact about the user.


class _Alignment(NamedTuple):
    """Two statements laid side by side, word for word."""

    frame: float
    """The share of their words that line up."""
    first: int | None
    """Where the earlier one first differs in a word that matters."""
    replaced: list[int]
    """Where each stretch begins for which the later one has other words."""
    short: bool
    """Whether the first difference is no longer than a value."""


def both_hold(old: Statement, new: Statement) -> bool:
    """Whether a rule says that the later statement replaces nothing, however alike they are."""
    lines = [{line for line, _ in a.alternatives - b.alternatives} for a, b in _both(old, new)]
    return (
        new.asks
        or _repeats(old, new)
        or old.of_origin != new.of_origin
        or _disjoint(old.tickets, new.tickets)
        or bool(lines[0] & lines[1] - _values(old, new))
        or (old.allergy and not new.allergy and not old.terms & new.terms - old.subject)
        or _one_more(old, new)
    )


def wording(old: Statement, new: Statement, asked: Set[str]) -> dict[str, float]:
    """`asked` holds the terms of the query, if there is one."""
    shared, aligned = old.terms & new.terms, _align(old.words, new.words)
    negated = old.negated != new.negated
    event = old.event and not old.changes
    many = old.one_of_many and not (negated or new.ended)
    says_changed = new.changes or new.present or (negated and not new.terms - old.terms)
    new_value = bool(old.values and new.values - old.values)
    first, verb = aligned.first or 0, len(old.words) - 3 if old.verb is None else old.verb
    one_value = first > max(verb, 0) and len(aligned.replaced) == 1 and aligned.short
    differs = negated or new_value or one_value
    a_case = many or event or not cues.PURPOSE.isdisjoint(old.words[:first])
    in_subject = old.verb is not None and min(aligned.replaced, default=verb) < verb
    lost, gained = old.subject - new.terms, new.subject - old.terms
    clashes = {
        old.qualifiers[noun]
        for noun in old.qualifiers.keys() & new.qualifiers.keys()
        if old.qualifiers[noun] not in new.terms and new.qualifiers[noun] not in old.terms
    }
    old_kinds, new_kinds = old.kinds - {"number"}, new.kinds - {"number"}
    features = {
        "shared_name": bool(shared & (old.names | new.names)),
        "name_and_change": bool(shared & (old.names | new.names)) and (says_changed or new_value),
        "no_sign": not (says_changed or new.begun or new.news or new.finished or differs),
        "says_changed": says_changed,
        "says_news": new.news,
        "says_finished": new.finished and not old.event,
        "says_added": new.added and not new.changes,
        "leaves_it": bool(new.left_behind & old.terms),
        "leaves_another": _disjoint(new.left_behind, old.terms),
        "temporary": old.temporary,
        "one_of_many": many,
        "event": event,
        "earlier_asks": old.asks,
        "unrelated_changes": old.changes and new.changes and not shared,
        "new_value": new_value,
        "same_kind": new_value and bool(old_kinds & new_kinds),
        "one_has_values": bool(old.values) != bool(new.values),
        "all_kept": bool(old.terms) and old.terms <= new.terms and not in_subject,
        "one_value": one_value and not a_case,
        "one_case": one_value and a_case,
        "same_frame": aligned.frame * (not one_value and not negated),
        "subject_differs": in_subject and aligned.frame >= _SAME_FRAME and not negated,
        "only_value_shared": bool(lost and gained and shared) and not shared & old.subject,
        "other_verb": bool(old.subject)
        and not lost
        and 0 < first <= verb
        and not (says_changed or new.finished or new.begun),
        "qualifier_differs": bool(clashes) and not one_value,
        "asked": bool(asked),
        "asked_in_both": len(asked & shared) / max(len(asked), 1),
        "asked_and_lost": bool(asked & old.terms - new.terms) * aligned.frame,
        "asked_qualifier": bool(asked & clashes),
    }
    return {name: float(value) for name, value in features.items()}


def _align(old: Sequence[str], new: Sequence[str]) -> _Alignment:
    matcher = SequenceMatcher(None, old, new, autojunk=False)
    differences = [
        (start, max(end - start, new_end - new_start), bool(before and after))
        for kind, start, end, new_start, new_end in matcher.get_opcodes()
        if kind != "equal"
        and (before := _terms(old[start:end])) != (after := _terms(new[new_start:new_end]))
    ]
    first, length, _ = differences[0] if differences else (None, 0, False)
    replaced = [start for start, _, on_both_sides in differences if on_both_sides]
    return _Alignment(matcher.ratio(), first, replaced, length <= _LONGEST_VALUE)


def _terms(words: Sequence[str]) -> set[str]:
    return {term for word in words for term in terms_of(word)}


def _both(old: Statement, new: Statement) -> tuple[tuple[Statement, Statement], ...]:
    return (old, new), (new, old)


def _disjoint(one: Set[str], other: Set[str]) -> bool:
    return bool(one and other) and one.isdisjoint(other)


def _values(old: Statement, new: Statement) -> set[int]:
    """The lines of alternatives that say what holds, as "at night" does, and not of what."""
    said = old.words if new.changes else old.words[-2:]
    return {
        line
        for word in said
        if not _terms([word]) & old.subject
        for line, _ in [cues.ALTERNATIVES.get(word, (-1, ""))]
        if line in cues.MAY_BE_VALUES
    }


def _repeats(old: Statement, new: Statement) -> bool:
    """Whether the later one says nothing that the earlier did not."""
    if new.terms - old.terms or new.values - old.values or old.negated != new.negated:
        return False
    # "From pnpm to npm" has the words of "from npm to pnpm", and "on" differs from "off".
    in_order = iter(old.words)
    return (old.changes or not new.changes) and all(word in in_order for word in new.words)


def may_be_one_person(old: Statement, new: Statement) -> bool:
    """Whether one has no subject, and neither speaks of a relative."""
    return Subject() in (old.person, new.person) and not (old.roles or new.roles)


def about_two_people(old: Statement, new: Statement) -> bool:
    if _disjoint(old.roles, new.roles) and not old.names & new.names & old.subject:
        return True
    for one, other in _both(old, new):
        name = terms_of(one.person.name)
        if not name and one.person.role in ("", USER, *_MAY_BE_REPLACED):
            continue
        if (name | one.names & one.subject) & other.terms or one.roles & other.roles:
            continue
        # The other does not mention that person, though it may go on about the same thing.
        if other.person != Subject() or not old.terms & new.terms:
            return True
    return False


def _one_more(old: Statement, new: Statement) -> bool:
    """Whether they name different values of what has many, as two allergies do."""
    if not (old.one_of_many and new.one_of_many):
        return False
    attribute = _terms(cues.ONE_OF_MANY.findall(" ".join((*old.words, *new.words))))
    reverses = new.ended or old.negated != new.negated
    same_value = bool(old.terms & new.terms - attribute - old.subject)
    # Across languages the same value has another word, so only the fitted model can judge.
    return not same_value and (not reverses or bool(old.terms & new.terms & attribute))
