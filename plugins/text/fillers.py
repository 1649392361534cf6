"""Recognises the prompts that name no subject, in English and Spanish."""

from __future__ import annotations

import re

from hipocampo.plugins.text.terms import fold, terms

_CHATTER = """
ok okay k kk yes yeah yep yup y nope nah sure right alright fine good great nice cool perfect
awesome excellent correct exactly agreed lgtm thanks thank thx ty cheers please pls sorry hi hello
hey bye morning afternoon evening night hmm hm oh ah oops wow well go ahead going proceed continue
carry keep resume next now again try retry redo do done make let lets sounds looks look seems works
work worked job sense see get stop wait hold cancel skip never mind first second third last one
option step same rest everything anything else way still lot really think like want need ready
didnt doesnt
happened happening mean up out over back here away off finish start help explain show tell
si vale dale bueno bien genial perfecto listo claro exacto correcto acuerdo gracias muchas favor
porfa hola buenas buenos dias tardes noches adios chao venga va vamos adelante sigue seguir segui
continua continuemos procede hazlo hacelo haz hace hacer ahora otra vez nuevo intenta intentalo
reintenta espera cancela siguiente primero primera segunda opcion paso todo igual mismo parece
entendido funciona funciono gusta asi aqui ahi pues entonces termina empieza explica explicalo
"""
_COMMANDS = """
commit push pull merge rebase amend squash stash revert undo git pr branch main master change diff
status run rerun test build lint format fix deploy ship install save apply implement check review
open create add update remove delete clean restart error failing code file message
commitea comitea pushea sube subelo subi mergea rama cambio cambios ejecuta ejecutalo corre lanza
prueba pruebas pruebalo compila arregla arreglalo corrige corrigelo despliega instala guarda aplica
aplicalo implementa implementalo revisa revisalo abre crea borra borralo limpia reinicia deshaz
deshazlo revierte errores codigo archivo
"""
_SAYS_NOTHING, _ROUTINE = set(terms(_CHATTER)), set(terms(_COMMANDS))
_ASKS = re.compile(
    r"\W*(?:what|which|when|where|who|why|how)\b|\s*¿|\W*(?:que|cual|cuando|donde|como)\b.*\?"
)
_SLASH_COMMAND = re.compile(r"/[\w:-]+")


def is_filler(prompt: str) -> bool:
    """True for "ok", "dale" and "commit and push", but not for "how do we deploy?"."""
    if _SLASH_COMMAND.fullmatch(prompt):
        return True
    said = {term for term in terms(prompt) if len(term) > 2 or not term.isdigit()} - _SAYS_NOTHING
    if _ASKS.match(fold(prompt)):
        return not said
    # A single word is nearly always the reply to a question of the agent.
    return said <= _ROUTINE or len(set(terms(prompt))) < 2


def says_nothing(text: str) -> bool:
    """True for "OK, thanks" and "ok commit". "We deploy from main" asks nothing, but it states."""
    return _SAYS_NOTHING.issuperset(terms(text)) or (len(text.split()) <= 2 and is_filler(text))
