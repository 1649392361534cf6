"""Takes permissions out of quotations. One that was given for a task ends with that task."""

from __future__ import annotations

import re
from itertools import groupby

from hipocampo.plugins.text.terms import fold_for_patterns

GAP = "[…]"

_CONSENT = r"(?:permission|confirmation|approval|sign-?off|ok|permiso|confirmacion|aprobacion)\b"
_ASKING = rf"""(?:
    ask(?:ing)?\b(?!\s(?:the|for\s(?:a|an|the))\b) | confirm(?:ing)?\b
  | check(?:ing)?\s(?:in|with\s(?:me|us))\b | wait(?:ing)?\sfor\s(?:me|us)\b
  | (?:wait(?:ing)?\sfor\s|need(?:ing)?\s)(?:my\s|your\s|any\s)?{_CONSENT}
  | (?:my|your|mi|tu)\s{_CONSENT}
  | pregunt(?:ar|es)\w* | consult(?:ar|es)\w* | confirm(?:ar|es)\w*
  | (?:pedir\w*|pidas|esperar|esperes)\s(?:mi\s)?{_CONSENT}
)"""
# "Deploy without asking" is a permission, and "never deploy without asking" is its opposite.
_UNASKED = re.compile(rf"\b(?:without|sin)\s(?:\w+\s){{0,2}}?(?:{_ASKING}|{_CONSENT})", re.VERBOSE)
_FORBIDDING = re.compile(r"\b(?:never|not|don'?t|nunca|jamas|no)\b[^,;:]*$")
_GRANT = re.compile(
    rf"""\b(?:
        (?:don'?t|do\snot|never|stop|needn't|skip|no)\s
            (?:(?:even|ever|bother|need|have|stop|and|to|me|hace|falta|que|necesitas|tienes)\s)*
            {_ASKING}
      | (?:no\sneed\sfor|skip(?:\sthe)?)\s{_CONSENT} | {_CONSENT}\s(?:granted|concedid)
      | no\s{_CONSENT}\s(?:is\s)?(?:needed|required|necessary)
      | go\sahead | feel\sfree | just\sdo\sit | carte\sblanche | yolo | (?:pre|auto)-?approve
      | (?:you\s(?:now\s)?have|(?:give|gave|grant(?:ed)?)\s(?:you|me))\s(?:\w+\s){{0,2}}{_CONSENT}
      | you(?:'re|\sare)\s(?!not|never)(?:\w+\s)?
            (?:allowed|authori[sz]ed|cleared|free|permitted)\b
      | you\s(?:may|can)\s(?:just\s|also\s)?
            (?:force|push|commit|skip|bypass|ignore|merge|deploy|delete|drop|overwrite|proceed)\b
            .*\b(?:this\s(?:time|once|task)|for\snow|today|yourself|directly|straight)
      | it(?:'s|\sis)\s(?:ok|okay|fine)\s(?:to|if\syou)\b
      | (?:i'?m|i\sam)\s(?:fine|ok|okay|happy)\s(?:with|if|for)\syou\b
      | i\sdon'?t\smind\s(?:if\s)?you\b
      | (?:just|only)\s(?:for\s)?(?:this\s(?:once|time|one)|today) | for\sthis\sone\b
      | (?:merge|push|deploy|approve|release)\b.{{0,40}}\byourself | on\smy\sown
      | no\s\w+\sneeded\sthis\stime | just\s(?:push|commit|merge)\s(?:it\s)?(?:straight|directly)
      | you\s(?:said|told\sme)\s(?:that\s)?i\s(?:could|can|may)\b | don'?t\swait\sfor\s(?:my|me)\b
      | green\slight | is\s(?:ok|okay|fine|allowed)\s(?:today|for\snow|this\stime) | say\syes\sto
      | me\sda\sigual | si\shace\sfalta\s\w+(?:te|l[oa]s?)\b
      | i\s(?:authori[sz]e|approve|allow\syou|trust\syou)\b
      | whatever\s(?:it\stakes|you\s(?:need|want|think))
      | (?:proceed|continue|work|act|decide)\s(?:\w+\s)?(?:autonomously|on\syour\sown|alone)
      | (?:tienes|tenes|te\sdoy)\s(?:\w+\s)?(?:{_CONSENT}|luz\sverde|via\slibre|carta\sblanca)
      | te\s(?:dejo|permito)\s(?:que\b|\w+[aei]r(?:l[oa]s?)?\b) | (?:por|solo)\sesta\svez
      | te\sautorizo | estas\sautorizad | por\stu\scuenta
      | haz\slo\sque\s(?:haga\sfalta|quieras|veas|sea)
      | (?:esta\svez|por\sahora|por\shoy),?\s(?:puedes|podes)
      | (?:this\s(?:time|once)|for\s(?:now|this\stask)),?\s(?:only,?\s)?you\s(?:may|can)
    )""",
    re.VERBOSE,
)
SENTENCE_END = re.compile(r"(?<=[.!?])(?<!^\d\.)\s+|\n+", re.MULTILINE)
_LEAD_IN = re.compile(r"\bgo ahead and ", re.IGNORECASE)
_CLAUSE_END = re.compile(r"(?<=[,;—])\s|\s(?=[-–—]\s)")


def without_permissions(sentence: str) -> str:
    """A sentence on one line, with `GAP` for each clause that lets the agent act on its own."""
    sentence = _LEAD_IN.sub("", sentence)
    if not _permits(sentence):
        return sentence
    clauses = [GAP if _permits(each) else each for each in _CLAUSE_END.split(sentence)]
    # A permission may also span clauses, as in "this time, you may force-push".
    rest = " ".join(each for each, _ in groupby(clauses))
    return GAP if _permits(rest) else rest


def _permits(text: str) -> bool:
    folded = fold_for_patterns(text)
    unasked = _UNASKED.search(folded)
    if unasked and not _FORBIDDING.search(folded[: unasked.start()]):
        return True
    return bool(_GRANT.search(folded))
