"""Tells whom a question asks about and whom a memory speaks of, in Spanish and English."""

from __future__ import annotations

import re
from typing import NamedTuple

from hipocampo.plugins.text.terms import fold, fold_for_patterns

USER = "user"
INDIRECT = {"in-law", "grandmother", "grandfather", "uncle", "aunt", "cousin", "nephew", "niece"}

# Each line gives the words for one person. The first word names that person.
_PEOPLE = """
in-law (?:\\w+-)?in-laws? \\w+\\ in\\ law cunad[oa] suegr[oa] yerno nuera
partner wife husband spouse girlfriend boyfriend fiancee? espos[oa] marido mujer novi[oa] pareja
mother mom mum madre mama
father dad padre papa
son hijo
daughter hija
brother hermano
sister hermana
grandmother grandma abuela
grandfather grandpa abuelo
uncle tio
aunt tia
cousin prim[oa]
nephew sobrino
niece sobrina
friend amig[oa]
boss manager jef[ea]
colleague coworker companer[oa]
neighbour neighbor vecin[oa]
dog puppy perr[oa]
cat kitten gat[oa]
"""
# A question with one of these may be about any of several people.
_ANYONE = re.compile(
    r"\b(?:family|relatives?|parents?|child|children|kids?|siblings?|pets?|married|anyone|who|whom"
    r"|familia|padres|hijos|hermanos|nin[oa]s?|mascotas?|casad[oa]|alguien|quien(?:es)?)\b"
)
_ROLES = {
    words[0]: re.compile(rf"\b(?:{'|'.join(words)})\b")
    for words in (re.split(r"(?<!\\) ", line) for line in _PEOPLE.strip().splitlines())
}
_ANY_ROLE = re.compile(rf"\b(?:{'|'.join(each.pattern[2:] for each in _ROLES.values())})")
_OWNER = r"(?:my|our|his|her|(?:the )?user's|mi|su|nuestr[oa]|el|la)"
_DESCRIBED = r"(?:(?:best|older|younger|little|big|eldest|youngest|mejor) )?"
_OPENS_WITH_ROLE = re.compile(rf"(?:{_OWNER} )?{_DESCRIBED}(\w+(?:[- ]in[- ]law)?)")
# Only what people are or do, so that "Redis has a limit" speaks of nobody.
_OPENS_WITH_NAME = re.compile(
    r"([A-ZÁÉÍÓÚÑ][a-záéíóúñ]+)(?: [A-ZÁÉÍÓÚÑ]\w+)?(?:'s (?:birthday|favou?rite|blood|phone)\b|"
    r" (?:is (?:allergic|married|vegan|vegetarian|\d+ years)|was born|likes|loves|hates|prefers"
    r"|works (?:at|as|for)|studies|plays|drives|speaks|lives in [A-Z]|has (?:type \d|asthma|diab)"
    r"|es (?:alérgic|vegan|vegetarian|celíac|diabétic)|nació|vive en [A-Z]|trabaja|estudia|odia"
    r"|prefiere|juega|cumple|tiene (?:\d+ años|alergia|asma|diabetes)))"
)
# Agents often leave the subject out of a fact about the user.
_OPENS_WITH_USER = re.compile(
    r"(?:i|my|yo|mi|soy|estoy|tengo|me|(?:the |el |la )?(?:user|usuari[oa])"
    r"|(?:is |es )?all?ergic[oa]?|prefers|likes|lives|works|prefiere|le gustan?|vive|trabaja)\b"
)
_PRONOUNS = {"she", "he", "user", "ella", "el", "usuario", "usuaria"}
_FIRST_PERSON = re.compile(
    r"\b(?:i|me|we|us|both|yo|soy|estoy|tengo|nos|conmigo|\w+amos|\w+emos)\b"
)
_ASKS_OF_USER = re.compile(
    r"\b(?:my|mine|(?:am|was|do|did|have|can't) i|i'm|i am|the user|user's"
    r"|mis?|soy|estoy|tengo|naci|vivo|mido|me (?:gustan?|llamo)|usuario)\b"
)
_ASKS_HOW = re.compile(r"\b(?:how (?:do|can|should|did) i|should i|como (?:puedo|hago))\b")
_LATER_NAME = re.compile(r"(?<=\w )[A-ZÁÉÍÓÚÑ][a-záéíóúñ]+")


class Subject(NamedTuple):
    """A memory's subject: a relative's role or `USER`, or else a bare name."""

    role: str = ""
    name: str = ""


def asked_about(query: str) -> set[str]:
    """The roles that a question names, or `USER`. It is empty if that cannot be told."""
    text = fold_for_patterns(query)
    if not _ASKS_OF_USER.search(text) or _ANYONE.search(text) or _LATER_NAME.search(query):
        return set()
    return _roles(text) or (set() if _ASKS_HOW.search(text) else {USER})


def roles_in(text: str) -> set[str]:
    """Everyone whom a memory mentions. "My" alone does not make it about the user."""
    folded = fold(text)
    return _roles(folded) | ({USER} if _FIRST_PERSON.search(folded) else set())


def subject_of(text: str) -> Subject:
    """Whom a memory's first words are about."""
    folded = fold_for_patterns(text[:80])
    if (opening := _OPENS_WITH_ROLE.match(folded)) and (roles := _roles(opening[1])):
        return Subject(min(roles))
    if (named := _OPENS_WITH_NAME.match(text)) and fold(named[1]) not in _PRONOUNS:
        return Subject(name=named[1])
    if _OPENS_WITH_USER.match(folded):
        return Subject(USER)
    return Subject()


def introduces_user(text: str, name: str) -> bool:
    """Whether a text says that the user has this name."""
    openings = (
        r"(?:my|user'?s?) (?:full )?name(?: is|:)|i am|i'm|user(?: is(?: called| named)?|:)?"
        r"|call me|me llamo|soy|mi nombre es|usuari[oa](?: se llama| es|:)?|^se llama|^name:"
    )
    return bool(re.search(rf"\b(?:{openings}) {fold(name)}\b", fold_for_patterns(text)))


def _roles(folded: str) -> set[str]:
    found: set[str] = set()
    for role, pattern in _ROLES.items() if _ANY_ROLE.search(folded) else ():
        # A match is removed, so that a brother-in-law is not also a brother.
        folded, count = pattern.subn(" ", folded)
        if count:
            found.add(role)
    return found


def without_roles(folded: str) -> str:
    for pattern in _ROLES.values():
        folded = pattern.sub(" ", folded)
    return folded
