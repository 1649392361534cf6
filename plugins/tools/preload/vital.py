"""Rates facts about the user: health, dependants and hard limits first, and trivia last.

Cue words catch the usual cases. For other wordings, a linear model reads the fact's stored vector,
so no embedding model is loaded. `benchmarks/vital.py` fits that model.
"""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from functools import cache
from importlib.resources import files
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hipocampo import Memories
from hipocampo.plugins.text.terms import fold_for_patterns
from hipocampo.services.vectors import StoredVectors, stored_vectors

VITAL = 0.6
"""The worth, on a scale of about 0 to 1, from which a fact counts as vital."""
CERTAIN = 0.7
"""The worth from which a vital fact goes before the project's decisions."""
WHO = 0.58
"""The worth of the user's name, home and job. They share it, so that the latest comes first."""
CENTRAL = 0.45
"""The worth under which a fact counts as trivia."""
_READ = 400
_NEAREST = 200
_MOST_SUPERSEDED = 100


_HEALTH = r"""
    all?erg\w+|anaphyla\w+|anafila\w+|epi-?pen|adrenalin\w*|epine\w+|intoleran\w+|co?eliac\w*|gluten
    |diabet\w+|insulin\w*|asthma\w*|asma\w*|inhal[ae]\w+|epilep\w+|seizures?|convulsion\w*|pacemaker
    |marcapasos|pregnan\w+|embaraz\w+|breastfeed\w*|lactancia|medica(?:tion|cion|mento)\w*|medicines?
    |pills|pastillas?|prescri\w+|diagnos(?:ed|ticad[oa]|ticaron)|chronic|cronic[oa]|cancer|chemo\w*
    |quimio\w*|dialy?i?sis|transplant\w*|trasplant\w*|blood\s(?:type|pressure|thinners?)|hypertension
    |hipertens\w+|grupo\ssanguineo|disease|illness|enfermedad|syndrome|sindrome|disorder|trastorno
    |disab(?:led|ility)|discapaci\w+|wheelchair|silla\sde\sruedas|blind|cieg[oa]|deaf|sord[oa]
    |screen\sreader|lector\sde\spantalla|hearing\said|audifonos?|colou?r-?blind|daltoni\w+|d[yi]slex\w+
    |autis\w+|adhd|tdah|dementia|demencia|alzheimer\w*|parkinson\w*|depres\w+|bipolar|suicid\w+|sober
    |alcoholic[oa]?|migraines?|migranas?|padece|padezco|suffers?\sfrom|emergenc\w+|\d+\s?(?:mg|mcg)
    |\w{3,}(?:itis|osis|a?emia|pat[h]?(?:y|ia)|phobia|fobia|plegia|plejia|lepsy|lepsia)
    |\w{2,}(?:cill?ina?|m[yi]cina?|pril|olol|sartan|statina?|formina?|azepam|oxetina?e?|farina?|mab)"""
_DEPENDANTS = r"""
    (?:ha(?:s|ve)|tengo|tiene|tenemos)\s(?:\S+\s){1,2}(?:sons?|daughters?|kids?|child(?:ren)?|baby
        |twins|toddler|hij[oa]s?|bebe|gemel[oa]s|melliz[oa]s)
    |(?:son|daughter|hij[oa])\b.{0,30}\b(?:\d+|years?\sold|anos|meses)
    |carer|caregiver|car(?:es?|ing)\sfor\s(?:my|his|her|their)|looks?\safter|custod(?:y|ia)
    |cuid[oa]\s(?:a|de)|cuidador\w*|a\s(?:mi|su)\scargo|dependants?|single\s(?:mother|father|parent)"""
_LIMITS = r"""
    (?:cannot|can't|must\snot|mustn't|unable\sto|not\sallowed\sto)\s(?!stand|wait|resist|decide)\w+
    |must\s(?:never|avoid)|no\s(?:pued[oe]|deb[oe])\s(?!soportar|ver\sni)\w+|prohibid[oa]|forbidden
    |vegan[oa]?|vegetarian[oa]?|halal|kosher|(?:never|not|n't)\s(?:eat|drink)s?|no\s(?:com[oe]|beb[oe])
    |visa|visado|work\spermit"""
_OWN_LIFE = r"""
    (?:^|i\s|we\s|user\s)(?:now\s|have\s)?(?:lives?\sin|works?\s(?:at|as|for)|moved\sto|relocated)
    |(?:^|usuari[oa]\s)(?:vive\sen|trabaja\s(?:en|como|de|para)|se\sllama|name\sis)|my\sname\sis
    |viv(?:o|imos)\sen|trabajo\s(?:en|como|de|para)|me\sllamo|(?:^|i\s\w+\s|i've\sbeen\s)promoted
    |me\shan\sascendido|(?:my|a)\snew\sjob|mi\snuevo\strabajo|la\smudanza|(?:me|nos)\s(?:he\w*\s)?mud\w+"""
_IDENTITY = r"""
    name\sis|called|(?:me|se)\sllam[oa]|pronouns|pronombres|liv(?:e|es)\sin|viv[oe]\sen|time\s?zone
    |zona\shoraria|works?\s(?:at|as|for)|trabaj[oa]\s(?:en|como|de|para)|married|casad[oa]
    |prefers?|prefier[oe]|answers?|repl(?:y|ies)|respuestas?
    |respond\w+|explanations?|explicaciones|speaks?|habl[oa]"""
# For each pattern: the worth that it gives without a vector, what it adds to the model's estimate,
# and the least that this sum may be.
_CUES = [
    (re.compile(rf"\b(?:{pattern})\b", re.VERBOSE | re.ASCII), weights)
    for pattern, *weights in [
        (_HEALTH, 1.0, 0.35, VITAL),
        (_DEPENDANTS, 0.8, 0.25, CENTRAL),
        (_LIMITS, 0.7, 0.2, CENTRAL),
        (_OWN_LIFE, WHO, 0.15, WHO),
        (_IDENTITY, 0.5, 0.15, CENTRAL),
    ]
]


class Model(NamedTuple):
    embedder: str
    slopes: NDArray[np.float32]
    intercept: float


@cache
def model() -> Model:
    fitted = json.loads((files(__package__) / "vital.json").read_text("utf-8"))
    return Model(fitted["embedder"], np.array(fitted["slopes"], np.float32), fitted["intercept"])


def worth(text: str, estimate: float | None) -> float:
    """A fact's worth, from its words and from the model's estimate if there is one."""
    folded = fold_for_patterns(text[:_READ])
    alone, bonus, least = next((each for cue, each in _CUES if cue.search(folded)), (0.1, 0, 0))
    value = alone if estimate is None else max(estimate + bonus, least)
    return WHO if least == WHO and value < CERTAIN else value


def rate(memories: Memories, texts: Mapping[int, str]) -> dict[int, float]:
    """The worth of each fact, by its memory's key."""
    vectors = _vectors(memories)
    known = vectors.of_memories(list(texts)) if vectors else {}
    estimates = {key: float(row @ model().slopes) + model().intercept for key, row in known.items()}
    return {key: worth(text, estimates.get(key)) for key, text in texts.items()}


def superseded(memories: Memories) -> dict[int, float]:
    """The worth that facts take over, by key, from those that they superseded.

    "Started at Acme today" says where the user works only because it replaced "I work at Zeta".
    It is never taken for vital on that ground: "The rash is gone" ends a concern.
    """
    former = memories.catalogue.where(
        f"""status = 'retired' AND memory_type = 'profile' AND replaced_by IS NOT NULL
            ORDER BY key DESC LIMIT {_MOST_SUPERSEDED}"""
    )
    successors, ends = {each.id: each.replaced_by for each in former}, []
    for fact in former:
        if worth(fact.content, None) >= CENTRAL:
            end, onward = fact.replaced_by, dict(successors)
            while end in onward:
                end = onward.pop(end)
            ends.append(end)
    heirs = memories.catalogue.where("id = ANY(%(ids)s)", ids=ends) if ends else []
    return {each.key: WHO for each in heirs}


def likely(memories: Memories) -> list[int]:
    """The keys of the memories that the model rates highest, found without reading them all."""
    if not (vectors := _vectors(memories)):
        return []
    direction = model().slopes / np.linalg.norm(model().slopes)
    passages = memories.catalogue.counters().live_passages
    return [each.key for each in vectors.nearest(direction, _NEAREST, passages)]


def _vectors(memories: Memories) -> StoredVectors | None:
    vectors = stored_vectors(memories)
    return vectors if vectors and vectors.name == model().embedder else None
