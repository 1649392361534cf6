"""Recognises the question "where did we leave off", which asks for the latest work."""

from __future__ import annotations

import re
from datetime import datetime

from hipocampo import Search, times
from hipocampo.plugins.text.terms import fold_for_patterns

_OPENING = r"""(?:(?:ok|okay|so|hi|hey|hello|please|remind\sme|tell\sme|let's|lets|can\s(?:we|you)
    |do\syou\sremember|continue|resume|carry\son|pick\sup|from|hola|bueno|vale|y|a\sver|recuerdame|dime
    |por\sfavor|sig(?:ue|amos)|seguimos|continu(?:a|emos|amos)|retom(?:a|emos|amos))\s)*"""
_ASKING = r"""(?:
     where\s(?:(?:did|had|have)\s)?(?:we|i|you)\s(?:last\s)?
        (?:(?:leave|left)(?:\s(?:off|it|things))+|stop(?:ped)?|(?:get|got)\s(?:up\s)?to)
    |where\s(?:were\swe|was\si|we\swere|are\swe(?:\sat)?|do\s(?:we|things)\sstand)
    |what\s(?:were\swe|was\si|we\swere|i\swas|have\s(?:we|i)\sbeen|are\swe)\s(?:last\s)?
        (?:doing|working\son|up\sto|in\sthe\smiddle\sof)
    |what\sdid\s(?:we|i)\s(?:do|work\son)(?=\s(?:in\s\w+\s)?(?:last|previous))
    |where\s(?:was|is)\s(?:the\s)?work\sleft(?:\soff)?
    |catch\sme\sup|bring\sme\sup\sto\s(?:speed|date)|left\soff|(?:last|previous)\ssession
    |(?:(?:por|en|desde)\s)?(?:donde|que|como)\s
        (?:(?:lo|la)\s(?:deje|dejamos|habiamos\sdejado)|(?:nos|me)\s(?:quede|quedamos|habiamos\squedado)
        |dejamos\s(?:el\strabajo|las\scosas|esto))
    |(?:por\sdonde|donde|en\sque)\s(?:iba|ibamos|estabamos|andabamos)|por\sdonde\s(?:voy|vamos)
    |(?:en\s)?que\s(?:estaba|estabamos)\s(?:haciendo|trabajando)
    |que\s(?:hice|hicimos)(?=\s(?:en\s)?la\s(?:ultima|sesion))|ponme\sal\s(?:dia|corriente))"""
_CLOSING = r"""(?:\s(?:again|please|here|(?:and\s)?what(?:'s|\sis|\scomes)\snext|y\sque\ssigue
    |before(?:\sthe\sbreak)?|last(?:\stime)?
    |(?:in\s(?:the|our)\s)?(?:last|previous)\ssession|(?:in|on|with)\s(?:this|the)\s(?:project|repo|work)
    |(?:en\s)?la\s(?:ultima\s(?:vez|sesion)|sesion\s(?:anterior|pasada))|el\sotro\sdia|antes|por\sfavor
    |(?:en|con)\s(?:este|el)\sproyecto))*"""
_QUESTION = re.compile(_OPENING + _ASKING + _CLOSING, re.VERBOSE)


def asks_where_work_was_left(query: str) -> bool:
    """Whether that is the whole question. One that also names a subject is searched as usual."""
    return bool(_QUESTION.fullmatch(" ".join(re.findall(r"[\w']+", fold_for_patterns(query)))))


def list_latest_work(search: Search, now: datetime) -> None:
    """Finish the search with the last notes and exchanges: no rules, profile facts or plans."""
    past, bounds = times.sql_bound("m.time", "<=", "now", now)
    wanted = search.request.offset + search.request.k
    # In a project, the memories that have none are not its work, and only fill what is left.
    groups = ("m.project IS NOT NULL", "m.project IS NULL") if search.request.project else ("true",)
    keys: list[int] = []
    for group in groups:
        rows = search.sql.all(
            f"""SELECT m.key, m.time FROM hipocampo.memories m
                WHERE m.namespace = %(namespace)s AND m.status = 'live' AND {group} AND {past}
                  AND NOT m.pinned AND m.memory_type <> 'profile'
                  AND {search.scope.condition("m.key")}
                ORDER BY m.time DESC, m.key DESC LIMIT {wanted - len(keys):d}""",
            **bounds,
            **search.scope.params,
        )
        rows.sort(key=lambda row: times.order(row.time, search.memories.zone), reverse=True)
        keys += [row.key for row in rows]
    for place, key in enumerate(keys):
        search.add(key, 1 / (place + 1))
    search.confidence = 100.0 if keys else 0.0
    search.listing, search.finished = "of past work", True
    search.remark = "a list of the latest work"
