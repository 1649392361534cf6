"""Notes what later phases should favour. Queries of only tags or a time are answered here."""

from __future__ import annotations

import re
from datetime import datetime

from hipocampo import Search, labels, times
from hipocampo.plugins.search.router.periods import TimeAsked, read_time
from hipocampo.plugins.search.router.resuming import asks_where_work_was_left, list_latest_work
from hipocampo.plugins.search.router.states import state_asked
from hipocampo.plugins.search.router.verbatim import find_verbatim
from hipocampo.plugins.text.terms import terms

_LONGEST = 400  # characters; the dates and identifiers of a pasted text are not what it asks for
_FAVOUR = 0.04  # enough to settle a near tie
_RECENCY = re.compile(
    r"(?i)(?<!\S)(?:latest|newest|(?:most )?recent(?:ly)?"
    r"|[úu]ltim[oa]s?|(?:m[áa]s )?recientes?)\b ?"
)

_PROFILE = """
allergy birthday boyfriend brother child daughter dislike doctor drink eat family father favorite
favourite food friend girlfriend goal habit hobby husband kid live married mother opinion parent
personal pet prefer preference profile sister son wife
afición alergia amigo bebida comida cumpleaños esposa familia favorito gusta hábito hermano hijo
madre marido mascota mujer novio opinión padre pareja perfil preferencia prefiero vivo
"""
_TECHNICAL = """
api branch bug build cache code commit compile config crash database deploy docker endpoint error
exception fix function git install library log migration port project python query script server
sql test version
archivo código compilar configuración desplegar despliegue fallo función instalar librería
migración proyecto prueba puerto rama servidor
"""


class RouterPhase:
    def __init__(self) -> None:
        self._profile, self._technical = set(terms(_PROFILE)), set(terms(_TECHNICAL))

    def run(self, search: Search) -> None:
        query = search.query.strip()
        tokens = query.replace(",", " ").split()
        if tokens and all(labels.key(token).startswith("trigger:") for token in tokens):
            _match_categories(search, tokens)
            return
        if len(query) <= _LONGEST:
            now = datetime.now(search.memories.zone)
            if asks_where_work_was_left(query):
                list_latest_work(search, now)
                return
            asked = read_time(query, now)
            if not asked.has_subject and _list(search, asked, now):
                return
            search.verbatim, search.period = find_verbatim(query), asked.period
            if asked.period and not search.request.as_of and (state := state_asked(query, now)):
                search.query, search.traits["state_in"] = state
                search.period = asked.period._replace(share=0.0)
            if asked.latest:
                search.traits["latest"] = True
                # An old note that calls itself the latest must gain nothing from that word.
                search.query = _RECENCY.sub("", search.query).strip() or search.query
        if search.verbatim:
            search.force("ilike")
        kind = search.traits["kind"] = self._kind(query, search)
        if kind != "mixed":
            search.favoured["memory_items" if kind == "profile" else "memoria_vectorial"] = _FAVOUR
        notes = [f"{kind} query", *(f"exactly {each.text!r}" for each in search.verbatim)]
        if search.period:
            notes.append(f"from {search.period.start:%Y-%m-%d} until {search.period.end:%Y-%m-%d}")
        search.remark = ", ".join(notes)

    def _kind(self, query: str, search: Search) -> str:
        said = set(terms(query[:_LONGEST]))
        profile = bool(said & self._profile)
        technical = bool(said & self._technical) or any(each.required for each in search.verbatim)
        return "mixed" if profile == technical else "profile" if profile else "technical"


def _list(search: Search, asked: TimeAsked, now: datetime) -> bool:
    """Answer a question that is only about time. Returns False if it names no time either."""
    request = search.request
    if period := asked.period:
        until = times.just_before(period.end)
        first, last = period.start.date(), until.date()
        description = f"for {first}" if first == last else f"from {first} to {last}"
        if search.scope.filtered:
            description += " that meets the filters"
        to_come = period.start >= now or (asked.ahead and period.end > now)
        search.list_by_time(description, period.start, until, soonest_first=to_come)
    elif asked.upcoming:
        search.list_by_time("from now on", since=now, soonest_first=True)
    elif request.created_after or request.created_before or request.as_of:
        search.list_by_time(soonest_first=asked.ahead)
    elif asked.latest:
        search.list_by_time("up to now", until=now)
    else:
        return False
    search.remark = f"a list {search.listing}".strip()
    return True


def _match_categories(search: Search, tags: list[str]) -> None:
    """The memories that have most of these categories come first, and then the newest."""
    rows = search.sql.all(
        f"""SELECT s.key, max(cardinality(ARRAY(
                SELECT unnest(hipocampo.label_keys(m.categories))
                INTERSECT SELECT unnest(hipocampo.label_keys(%(tags)s::text[]))))) AS tags
            FROM hipocampo.memories m
            JOIN hipocampo.memories s ON s.namespace = m.namespace
             AND s.id = CASE m.status WHEN 'merged' THEN m.replaced_by ELSE m.id END
            WHERE m.namespace = %(namespace)s AND {labels.any_of("m.categories", "tags")}
              AND (s.status = 'live' AND {search.scope.condition("s.key")}
                   OR s.key = ANY(%(held)s::bigint[]))
            GROUP BY s.key ORDER BY tags DESC, s.key DESC LIMIT %(wanted)s""",
        tags=tags,
        held=list(search.past.held),
        wanted=search.request.offset + search.request.k,
        **search.scope.params,
    )
    for key, count in rows:
        search.add(key, 1 + 0.1 * (count - rows[0].tags))
    search.confidence = 100.0 if rows else 0.0
    search.remark = "an exact category match"
    search.finished = True
