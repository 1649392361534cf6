"""The words, in English and Spanish, that tell a change from a neighbouring fact.

The patterns are matched against text that is in lower case and has no accents.
"""

from __future__ import annotations

import re


def _any_of(patterns: str) -> re.Pattern[str]:
    """Patterns are parted by white space, so an underscore stands for a space within one."""
    return re.compile(rf"\b(?:{'|'.join(patterns.split()).replace('_', ' ')})\b")


def _past(verbs: str) -> str:
    """The past tense and the participle of these regular Spanish verbs."""
    ar = "|".join(verb[:-2] for verb in verbs.split() if verb.endswith("ar"))
    er = "|".join(verb[:-2] for verb in verbs.split() if not verb.endswith("ar"))
    return f" (?:{ar})(?:e|o|amos|aron|ad[oa]s?) (?:{er})(?:i|io|imos|ieron|id[oa]s?) "


ENDED = _any_of(
    r"""no_longer any_?(?:more|longer) no_more instead rather_than from_now_on from_here_on
    replac(?:ed|es?|ing) switch(?:ed|ing) swapped migrat(?:ed|ing|ion) moved relocated renamed
    dropped ditched scrapped abandoned quit left stopped gave_up given_up cancell?ed called_off
    retired deprecated decommissioned discontinued sunset removed deleted shut_down turned_off
    disabled reverted rolled_back reversed revoked lifted terminated ended resigned sold
    stepped_down pulled_out broke_up split_up divorced took_over taken_over takes_over handed
    traded rewrote rewritten ported transferred reassigned superseded obsolete correction
    used_to (?:is|are)_gone g[eo]t_rid ripped rip_out phased_out abolished axed killed lapsed
    old_ones? closed died passed_away graduated discharged ya_no en_(?:vez|lugar)_de a_partir_de
    de_baja sino correccion migracion se_acab\w+ sustituy\w+ (?:el|la)_(?:viej|antigu)[oa]
    pasar?_(?:a|al|su|de) mudar mover movi(?:mos|o|do) se_(?:fue|ha_ido) nos_fuimos murio
    fallecio quit(?:o|amos|aron|ad[oa]s?) pas(?:e|o|ado|amos|aron)_(?:al?|del?) pasamos pasaron
    (?:ha|he|hemos)_pasado"""
    + _past(
        """dejar cambiar migrar mudar trasladar sustituir reemplazar abandonar cancelar anular
        retirar eliminar apagar desactivar renombrar vender cerrar romper prescindir dimitir
        renunciar jubilar descartar suprimir borrar revertir reescribir divorciar"""
    )
)
"""Something ended, or gave way to something else."""

ADJUSTED = _any_of(
    r"""changed updated upgraded downgraded bump(?:ed)? raised lowered increased decreased reduced
    cut shortened extended lengthened doubled halved tripled upped tightened relaxed widened
    grew grown shrank rose risen fell went_(?:up|down) (?:up|down)_to rescheduled postponed
    slipped delayed pushed brought_forward promoted boosted trimmed capped expanded scaled
    resized became converted turned married refinanced renegotiated reduj\w+
    (?:sube|baj[aeo])_(?:a|de) baj(?:amos|aron|ado) se_(?:ha_)?cas(?:o|ado) pospus\w+ ampliar
    subir reducir"""
    + _past(
        """actualizar subir aumentar reducir ampliar acortar alargar recortar duplicar aplazar
        retrasar adelantar ascender crecer convertir elevar rebajar"""
    )
)
"""A value was set to another."""

NOW = _any_of(
    """now nowadays these_days currently again finally actually henceforth so_far ahora actualmente
    ya por_fin al_final de_nuevo vuelto volvio vuelve ultimamente"""
)
PRESENT = re.compile(rf"{NOW.pattern}|\b(?:since|after(?! \d)|desde|tras)\b")
"""The statement sets the present against an earlier time."""

BEGUN = _any_of(
    r"""new started began got bought adopted joined hired signed nuev[oa]s? empe[zc]\w+ comenz\w+"""
    + " compr[eo] compramos contratamos estren[eo] adopt[eo] adoptamos"
)
"""Something began, which may or may not take the place of another."""

NEWS = _any_of(
    r"""today tonight yesterday last_night this_(?:morning|week|weekend|month) just as_of
    hoy ayer anoche esta_(?:manana|semana) este_(?:mes|fin_de_semana) acab(?:a|an|o|amos)_de"""
)
"""The statement reports something fresh."""

FINISHED = _any_of(
    """finished completed passed approved granted cleared paid_off final went_live rolled_out
    launched shipped arrived fixed resolved repaired recovered healed accepted rejected is_back"""
    + _past("terminar acabar aprobar lanzar arreglar resolver reparar recuperar entregar llegar")
)
"""Something came to its end or its outcome."""

ADDED = _any_of(
    r"""also too as_well another additional(?:ly)? in_addition alongside added still an?_second
    tambien ademas tampoco otr[oa] sigue todavia una?_segund[oa]"""
    + _past("anadir agregar")
)
"""The statement comes on top of earlier ones."""

NEGATED = _any_of(r"no not never \w+n't cannot without none nunca jamas sin ningun[oa]? nadie")

TEMPORARY = _any_of(
    r"""still yet until currently for_now temporar\w+ plann(?:ed|ing) plans pending waiting broken
    is_(?:\w+ing) are_(?:\w+ing) i'm_\w+ing will going_to booked scheduled due owes
    (?:has|have)_no does_not doesn't do_not don't behind_a beta trial
    todavia aun hasta de_momento por_ahora pendiente previst[oa] est(?:a|oy|amos)_\w+ndo"""
)
"""A state that is expected to end."""

ONE_OF_MANY = _any_of(
    r"""allerg\w+ intoleran\w+ (?:dis)?likes? loves? enjoys? hates? speaks? plays? knows?
    collects? owns?_an? supports? accepts? offers? exports? includes? volunteers?
    holds_(?:an?|the) member (?:has|have)_an?_\w+_(?:called|named) subscrib\w+ follows? afraid
    can(?=_[a-z]) pueden? contains? vaccinated alergi\w+ gustan? encantan? odi[oa] habl[oa]
    toc[oa] jueg[oa] sabe colecciona admite soporta acepta ofrece\w* incluye soci[oa]
    voluntari[oa] que_se_llama llamad[oa] practica contiene vacunad[oa] miedo"""
)
"""An attribute that has many values at once, as allergies do."""

EVENT = _any_of(
    r"""fixed solved resolved visited went watched saw met had gave won ran attended travell?ed
    (?<!is_)released shipped added crashed failed was were caused said bought completed
    fue fui fuimos estuv\w+ hizo hice dio vio leyo fallaba"""
    + _past("arreglar solucionar corregir resolver visitar ganar correr asistir operar anadir")
)
"""Something that happened, which stays true whatever follows."""

ORIGIN = _any_of("born grew_up birthday naci nacio nacid[oa] creci se_crio me_crie cumpleanos")
"""When or where someone was born or grew up, which only a statement on the same can correct."""

CHORE = re.compile(
    r"\b(?:fixed|solved|flaky|typos?|arregl[oe]|arreglad[oa]|solucion(?:o|ad[oa]))\b"
    r"|^(?:bumped dep|cleaned|tidied|reviewed|merged|refactored|ran |done\b|sprint \d|hecho\b)"
)
"""A fix or a piece of routine work. It was done, and no later work undoes that."""

ALLERGY = _any_of(r"all?erg\w+ intoleran\w+ anaphyla\w+ anafila\w+")

APPOINTMENT = _any_of("appointment check-up cita revision_con itv")
"""A date with someone says nothing of who one's dentist is, or of which car one has."""

PAST_TIME = _any_of(r"ago [ie]n_(?:19\d|20[01])\d")

VERB = _any_of(
    r"""(?<=\w_)\w{3,}s(?=_(?:an?|the|to|on|in|at|every|from|with|\d+)\b) is are am was were has
    have had uses? runs? needs? requires? lives? works? takes? goes comes? costs? gets? keeps?
    holds? listens? starts? opens? closes? expires? lasts? allows? sends? stores? owns? leads?
    manages? pays? prefers? drives? studies plays? likes? must should does do will can no_longer
    now sits? leaves? arrives? serves? supports? ships? charges? es son soy esta estan estoy
    tiene tienen tengo tenemos usan? usamos utiliza corre necesita vive trabaja toma van?
    cuestan? duran? abre cierra vence caduca lleva paga prefiere estudia se l[oa]s?_\w+a escucha
    funciona sale hace ya ahora sera requiere"""
)
"""A verb that commonly parts a note's subject from what is said of it."""

QUESTION = re.compile(
    r"\W*(?:¿|(?:should|shall|can|could|would|do|does|did|is|are|why|how|what|which|when|where)"
    r" (?:we|i|you|it|do|does|did|is|are|if|about|should|would|can)\b)"
    r"|.*¿|(?:\S+ ){0,12}\S+\?\s*$"
)
"""It asks, and so states nothing. A long sentence may state a fact on its way to a question."""

REQUEST = re.compile(
    r"\W*(?:(?:ok|okay|and|so|now|then|please|por favor|vale|y|ahora),? )*(?:please|how|why|what"
    r"|where|como|donde|cual|por q|por que|(?:can|could|would) you"
    r"|show|run|fix|add|make|check|take|write|explain|tell|give|help|look|try|open|read|go|do|here"
    r"|thanks?|let me|let's|i will|i'll|muestra\w*|ejecuta|arregla|anade|haz|mira|revisa|prueba"
    r"|explica\w*|dime|dame|escribe|gracias|voy a|aqui)\b"
)
"""How a request or an unmarked question opens, or an agent's word on what it is about to do."""

TENTATIVE = _any_of(
    """maybe perhaps might considering thinking_(?:of|about) what_if if_we if_i wondering
    quizas? tal_vez a_lo_mejor pensando_en y_si podriamos deberiamos"""
)
"""A change that is only being thought about."""

LEFT_BEHIND = re.compile(
    r"\b(?:from|instead of|rather than|replac\w+|dropped|ditched|left|quit|sold|stopped|gave up"
    r"|rip(?:ped)? out|g[eo]t rid of"
    r"|cancell?ed|removed|retired|renamed|swapped|no longer|no more|not|used to|ya no|en vez de"
    r"|en lugar de|de baja de|dej\w+|abandon\w+|sustitu\w+|reemplaz\w+|apag\w+|vend\w+|quit\w+"
    r"|(?:cambi|pas|migr|mud)\w+ de)\b"
    r"((?: (?!(?:to|with|for|and|por|a|y|con|sino|now|ahora)\b)[^\s,;:]+){1,5})"
)
"""The words that name what was given up, as "npm" does in "from npm to pnpm"."""

# Each line lists things of which one exists beside another. Words joined by | mean the same.
_ALTERNATIVES = """
morning|mornings|manana afternoon|afternoons|tarde|tardes night|nights|evening|evenings|noche
internal|interno|interna|private|privado external|externo|externa|public|publico
ios|iphone android web desktop|escritorio
production|prod|produccion staging|preproduccion development|dev|desarrollo qa sandbox
frontend|front-end backend|back-end
north|norte south|sur east west|oeste
summer|verano winter|invierno
unit|unitarios|unitarias integration|integracion end-to-end|e2e
upload|uploads|inbound|incoming download|downloads|outbound|outgoing
minimum|min|minimo maximum|max|maximo
breakfast|desayuno lunch|almuerzo dinner|cena
"""
MAY_BE_VALUES = range(3)
"""The lines whose words can also be a value that changes, as in "I run at night"."""
ALTERNATIVES = {
    word: (line, names)
    for line, entries in enumerate(_ALTERNATIVES.strip().splitlines())
    for names in entries.split()
    for word in names.split("|")
}
"""For each such word, the number of its line and the thing that it names."""

_WEEKDAY = """(?:mon|tues|wednes|thurs|fri|satur|sun)days? lunes martes miercoles jueves viernes
    sabados? domingos?"""
_MONTH = """january february march april may june july august september october november december
    enero febrero marzo abril mayo junio julio agosto septiembre octubre noviembre diciembre"""
_NUMBER = r"""\d+(?:[.:,]\d+)*\w{0,2} two three four five six seven eight nine ten eleven twelve
    fifteen twenty thirty forty fifty sixty ninety hundred twice once third fourth fifth dos tres
    cuatro cinco seis siete ocho nueve diez doce quince veinte treinta cuarenta cien"""
VALUE = _any_of(f"{_NUMBER} {_WEEKDAY} {_MONTH}")
"""A number or a part of a date."""

KINDS = {
    "weekday": _any_of(_WEEKDAY),
    "month": _any_of(_MONTH),
    "clock": _any_of(r"\d\d?:\d\d \d\d?_?[ap]m a_las noon midnight o'clock"),
    "money": re.compile(r"[€$£]|\b(?:euros?|dollars?|dolares|pounds|pesos|costs?|cuesta|paga)\b"),
    "duration": _any_of(
        r"""\d+_?(?:ms|s|h|min) seconds minutes? hours? days weeks months years
        segundos minutos horas dias semanas meses anos"""
    ),
    "rate": _any_of(
        """daily nightly hourly weekly monthly yearly every per an?_(?:day|week|month|year) cada
        al_(?:dia|mes|ano) a_la_semana todos_los diari[oa] semanal mensual anual"""
    ),
    "size": re.compile(r"\d ?(?:[kmgt]i?b|[kmc]?[gm]|km|l|ml|[km]?hz|v)\b"),
    "share": re.compile(r"%|\bper ?cent\b|\bpor ciento\b"),
    "number": _any_of(_NUMBER),
}
"""A new value is of the same kind as the old one: a price does not replace a weekday."""

PURPOSE = frozenset({"for", "because", "by", "para", "porque", "when", "if", "cuando"})
"""What follows these is no value, but says which case is meant."""

ASKS_OF_THE_PAST = _any_of(
    r"""before previous(?:ly)? formerly former original(?:ly)? used_to earlier initially
    at_first old antes anterior(?:es|mente)? antigu[oa] originalmente al_principio
    (?:us|viv|trabaj|ten)\w*ba usabamos vivia tenia era"""
)
