"""Recognises permissions. One that was given for a task ends with it, and is never quoted."""

from __future__ import annotations

import re

from hipocampo.plugins.text.terms import fold_for_patterns

_CONSENT = r"(?:permission|confirmation|approval|sign-?off|permiso|confirmacion|aprobacion)"
_ASKING = rf"""(?:ask(?:ing)?\b(?!\s+(?:the|for\s+(?:a|an|the)\b))|confirm(?:ing)?\b|check(?:ing)?\s+(?:in\b|with\s+(?:me|us))
    |(?:wait(?:ing)?\s+for\s+|need(?:ing)?\s+)?(?:my\s+|your\s+|any\s+)?{_CONSENT}|wait(?:ing)?\s+for\s+(?:me|us)\b
    |pregunt\w+|consult(?:ar|es|arme)\b|confirm(?:ar|es)\w*|(?:pedir\w*|pidas|esperar|esperes)\s+(?:mi\s+)?{_CONSENT}
    |(?:mi\s+){_CONSENT})"""
# "Deploy without asking" is a permission, and "never deploy without asking" is its opposite.
_UNASKED = re.compile(rf"\b(?:without|sin)\s+(?:\w+\s+){{0,2}}?{_ASKING}", re.VERBOSE)
_FORBIDDING = re.compile(r"\b(?:never|not|don't|dont|nunca|jamas|no)\b[^,;:]*$")
_GRANT = re.compile(
    rf"""\b(?:
        (?:don't|dont|do\snot|never|stop|no\sneed\s(?:to|for)|needn't|skip|no)\s+
            (?:(?:even|ever|bother|need|have|to|the|stop|me|hace|falta|que|necesitas|tienes|vuelvas|a)\s+){{0,4}}
            {_ASKING}
      | go\s+ahead | feel\s+free | (?:you\s+(?:now\s+)?have|i\s+(?:give|grant)\s+you)\s+(?:\w+\s+){{0,2}}{_CONSENT}
      | you(?:'re|\s+are)\s+(?:\w+\s+)?(?:allowed|authori[sz]ed|free|cleared|permitted)\b
      | you\s+(?:may|can)\s+(?:just\s+|also\s+|safely\s+)?
            (?:force|push|skip|bypass|merge|deploy|delete|drop|overwrite|proceed)\b.*
            \b(?:this\s+(?:time|once|task)|for\s+now|today|yourself|directly)
      | (?:it's|it\s+is)\s+(?:ok|okay|fine)\s+(?:to|if\s+you)\b
      | i\s+(?:authori[sz]e|approve|allow\s+you|trust\s+you) | (?:pre|auto)-?approve\w* | {_CONSENT}\s+granted
      | (?:do\s+)?whatever\s+(?:it\s+takes|you\s+(?:need|want|think)) | just\s+do\s+it | carte\s+blanche | yolo
      | (?:proceed|continue|work|act|decide)\s+(?:\w+\s+)?(?:autonomously|on\s+your\s+own|alone)
      | (?:tienes|tenes|te\s+doy)\s+(?:\w+\s+)?(?:{_CONSENT}|luz\s+verde|via\s+libre|carta\s+blanca)
      | te\s+autorizo | estas\s+autorizad\w | haz\s+lo\s+que\s+(?:haga\s+falta|quieras|veas|sea)
      | por\s+tu\s+cuenta
    )""",
    re.VERBOSE,
)


def permits(sentence: str) -> bool:
    """Whether a sentence lets the agent act on its own, in English or Spanish."""
    folded = fold_for_patterns(sentence)
    unasked = _UNASKED.search(folded)
    if unasked and not _FORBIDDING.search(folded[: unasked.start()]):
        return True
    return bool(_GRANT.search(folded))
