"""Search for text exactly as it was typed: identifiers, quotations and parts of words."""

from __future__ import annotations

import re
from typing import Any

from hipocampo import GOOD_MATCH, Migrations, Offer, Phase, Search, Verbatim, hookimpl
from hipocampo.services.past import past_passages
from hipocampo.services.vocabulary import VOCABULARY

_LONGEST = 200  # characters
_MOST_MATCHES = 100
_MOSTLY = 0.5  # A text that makes up this share of the query is what the query asks for.
_ESSENTIAL = 1 / 3  # If no memory has a text with this share, nothing answers the query.
_DECISIVE = 3.0  # This is more evidence than all the other phases can give.
_MOST_OF_IT = 0.95  # A memory that contains what the query asks for gets this coverage.
_ALL_WORDS = 0.99
_UNSURE = 65.0  # A memory that lacks one of the query's identifiers scores no more.
_PASSING = 0.4  # This is the evidence for a text that the query only mentions.
_SENTENCE = 4  # terms
_TELLING = 5  # A text with fewer characters turns up inside other words by chance.


class IlikePhase:
    def run(self, search: Search) -> None:
        query = search.query.strip()
        wanted = search.verbatim or ([Verbatim(query, 1.0)] if len(query) <= _LONGEST else [])
        missing, floor = 0.0, 0.0
        for text, share, required in wanted:
            alone = rf"(?i)(?<![^\W_]){re.escape(text)}(?![^\W_])"
            weight = _DECISIVE * share if share >= _MOSTLY else _PASSING * share
            scored, shown = [], set()
            for key, passage, body in _containing(search, text, share):
                if re.search(alone, body):
                    grade, confidence = 1.0 if text in body else 0.9, 90.0
                elif len(text) >= _TELLING or not text.isascii():
                    grade, confidence = 0.4, 55.0
                else:
                    grade, confidence = 0.05, 0.0
                scored.append((key, passage, weight * grade))
                if confidence and share >= _MOSTLY:
                    floor = max(floor, confidence)
                    shown.add(key)
            search.add_passages(scored)
            for key in shown:
                found = search.candidates[key]
                found.coverage, found.as_typed = max(found.coverage, _MOST_OF_IT), 1.0
            missing += share * (required and not scored)
            if required:
                holders = {key for key, _, _ in scored}
                for key in search.candidates.keys() - holders:
                    search.candidates[key].ceiling = min(search.candidates[key].ceiling, _UNSURE)
        ceilings = [each.ceiling for each in search.best(1) if each.coverage <= _ALL_WORDS]
        search.confidence = max(min([search.confidence, *ceilings]), floor)
        # If the best hit has every word, it lacks the text only because accents or spacing differ.
        if missing >= _ESSENTIAL and not any(each.coverage > _ALL_WORDS for each in search.best(1)):
            search.confidence = min(search.confidence, GOOD_MATCH * 0.75)


def _containing(search: Search, text: str, share: float) -> list[Any]:
    """The passages that contain the text among the memories already found, and some others."""
    select = "SELECT key, id, text FROM hipocampo.passages p WHERE namespace = %(namespace)s"
    pattern = "%" + re.sub(r"[\\%_]", r"\\\g<0>", text) + "%"
    rows = search.sql.prepared.all(
        f"{select} AND key = ANY(%(keys)s::bigint[]) AND (text ILIKE %(pattern)s) IS TRUE",
        keys=f"{{{','.join(map(str, search.candidates))}}}",
        pattern=pattern,
    )
    limit = max(_MOST_MATCHES, search.depth)
    if past := past_passages(search):
        rows += [(each.key, each.id, each.text) for each in past.like(pattern, limit)]
    # The index is slow in a large store. It adds nothing for a whole sentence, whose passage
    # leads by keywords, nor for a passing mention, which cannot lift a memory on its own.
    vocabulary = search.memories.kernel.registry.service(VOCABULARY)
    terms = vocabulary.terms_of(search) if vocabulary and not search.verbatim else None
    sentence = terms and terms.matched and len(terms.known) >= _SENTENCE
    if sentence or (rows and share < _MOSTLY):
        return rows
    others = search.sql.all(
        f"""{select} AND text ILIKE %(pattern)s AND {search.scope.condition("p.key")}
            LIMIT {limit:d}""",
        pattern=pattern,
        **search.scope.params,
    )
    search.has_more |= len(others) == limit
    return list({*rows, *others})


@hookimpl
def hipocampo_phases() -> list[Offer[Phase]]:
    return [Offer("ilike", lambda kernel, options: IlikePhase())]


@hookimpl
def hipocampo_migrations() -> Migrations:
    return Migrations(__name__, extensions=["pg_trgm"])
