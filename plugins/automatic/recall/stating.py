"""Tells a prompt that states something from one that only asks or requests."""

from __future__ import annotations

import re
from functools import lru_cache

from hipocampo.plugins.text.fillers import is_filler
from hipocampo.plugins.text.terms import fold_for_patterns

_READ = 1500  # characters
# A reason is read as a sentence of its own, since it states a fact even within a request.
_SENTENCE_END = re.compile(r"(?<=[.!?;:])\s+|\n+|\s(?:because|since|given that|porque|ya que)\s")
_CLAUSE_END = re.compile(r",\s+|\s[-–—]\s|\s(?=¿)")
_LEAD_IN = r"\W*(?:(?:ok|okay|now|then|also|and|so|but|just|please|por favor|vale|ahora|y)\s+)*"
_AUXILIARY = "is|are|was|were|do|does|did|has|have|can|could|should|would|will"
_ASKS = re.compile(
    rf"""\s*¿|{_LEAD_IN}(?:(?:{_AUXILIARY}|how|why|which|who|cual|cuales)\b
      |(?:what|where|when)(?:'s|\s(?:{_AUXILIARY}))\b|what\s\w+\s(?:{_AUXILIARY})\b)""",
    re.VERBOSE,
)
# "Use", "keep", "remember", "always" and "never" are not here, because they lay down a rule.
_REQUESTS = re.compile(
    rf"""{_LEAD_IN}(?:(?:add|analy[sz]e|build|change|check|clean|compare|convert|create|debug|delete
      |deploy|describe|document|draft|explain|find|finish|fix|generate|give|help|implement|improve
      |install|investigate|list|look|make|migrate|move|open|optimi[sz]e|read|refactor|remove|rename
      |replace|review|rewrite|run|search|show|sort|summari[sz]e|tell|test|translate|try|update
      |bump|extract|revert|upgrade|validate|verify|write)
      (?!\s(?:\w+\s)?(?:is|are|was|were|has|have)\b)
      |let's|i\s(?:want|need|would\slike)\syou\sto|i\swonder
      |actualiza|agrega|anade|arregla|ayuda|borra|busca|cambia|comprueba|corrige|crea|da|di|ejecuta
      |elimina|escribe|explica|haz|implementa|instala|mira|muestra|ordena|quita|renombra|resume
      |revisa|traduce|puedes|podrias)(?:me|lo|la)?(?:\s|$)""",
    re.VERBOSE,
)
_SETS_THE_SCENE = re.compile(r"\W*(?:in|on|for|about|regarding|if|when|en|para|sobre|si|cuando)\s")


@lru_cache(maxsize=256)
def states_something(prompt: str) -> bool:
    """True for "Staging is on port 7000, can you check it?", and False for its second half."""
    return any(map(_states, _SENTENCE_END.split(fold_for_patterns(prompt[:_READ]))))


def _states(sentence: str) -> bool:
    """The first clause that says anything decides, since the others go on from it."""
    clauses = _CLAUSE_END.split(sentence.strip())
    for place, clause in enumerate(clauses, 1):
        if clause.endswith("?") or _ASKS.match(clause) or _REQUESTS.match(clause):
            return False
        leads_on = place < len(clauses) and _SETS_THE_SCENE.match(clause)
        if not leads_on and not is_filler(clause):
            return True
    return False
