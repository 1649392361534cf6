"""Reduces a prompt or a command's output, of any length, to a short query."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import NamedTuple

from hipocampo.plugins.automatic.recall.errors import Error
from hipocampo.plugins.text.fillers import is_filler
from hipocampo.plugins.text.shortening import one_line, shorten
from hipocampo.plugins.text.terms import fold_for_patterns, terms
from hipocampo.plugins.text.traces import closing_lines, error_lines, pasted_errors

LONGEST_QUERY = 320  # characters; the time to embed a query grows with its length

_EDGE = 2000  # So many characters at each end of a long text are masked and read as prose.
_SCANNED_START, _SCANNED_END = 5_000, 20_000  # These characters are searched for errors.
_CLOSING_LINES = 2
_LONGEST_QUESTION = 120  # characters
_FEWEST_TERMS = 3
_MOSTLY = 2 / 3
_CODE_BLOCK = re.compile(r"```.*?(?:```|\Z)", re.DOTALL)
# A user adds such a clause after an error on the same line. A program says "error al leer".
_REMARK = re.compile(
    r" (?:(?:when(?:ever)?|after|every time) (?:I|i|we)|(?<!rror )(?<!all[oó] )al \w+[aei]r) .*"
)
_QUESTION = re.compile(r"\?|^\W*(?:what|which|when|where|who|why|how|que|cual|cuando|donde)\b")
_SEEKS_WORK = re.compile(r"\b(?:(?:can|could|would|will) you|puedes|podrias|podes|ayudame)\b")
_LOOKS_BACK = re.compile(
    r"""\b(?:did(?:n't)?\s(?:i|we|you)|again|is\sback|last\s(?:time|week|month)|remember|remind
      |as\s(?:before|usual)|(?:i|we|you)\s(?:said|told|mentioned|decided|agreed|discussed)
      |otra\svez|de\snuevo|vuelven?\sa|ultima\svez|recuerda\w*|acuerdas|como\s(?:antes|siempre)
      |hicimos|dije|dijiste|decidimos|acordamos|hablamos)\b""",
    re.VERBOSE,
)
_ABOUT_ANSWER = re.compile(
    r"""\b(?:(?:did|have|had)\syou|you\s(?:said|told|recommended|suggested|proposed|gave)
      |dijiste|recomendaste|sugeriste|propusiste|hiciste)\b""",
    re.VERBOSE,
)


class Ask(NamedTuple):
    query: str
    """It is masked, and has at most `LONGEST_QUERY` characters."""
    is_empty: bool = False
    """True if it names nothing that could be looked for."""
    error: Error | None = None
    only_error: bool = False
    """True if the query is little but its error."""
    seeks_facts: bool = False
    """True for a question or a reference to the past, and False for a new piece of work."""
    about_answer: bool = False
    """True if it asks what the agent said, rather than what the user did."""


def read_prompt(prompt: str, mask: Callable[[str], str]) -> Ask:
    """`prompt` holds only what the user said."""
    is_long = len(prompt) > 2 * _EDGE
    edges = f"{mask(prompt[:_EDGE])}\n{mask(prompt[-_EDGE:])}" if is_long else mask(prompt)
    said = one_line(edges)
    if len(said) <= LONGEST_QUERY and is_filler(said):
        return Ask(said, is_empty=True)
    reported = pasted_errors(pasted := _scanned(prompt) if is_long else edges)
    if is_long and reported:
        reported = mask("\n".join(reported)).splitlines()
    if len(said) <= LONGEST_QUERY and "\n" not in prompt:
        reported = pasted_errors(_REMARK.sub("", edges)) or reported
    error = Error(reported, pasted if reported else "", is_prompt=True)
    if error.lines:
        return _about_error(edges.strip(), error)
    if len(said) <= LONGEST_QUERY:
        return _about(said, is_whole=True)
    if question := _question_beside_paste(edges):
        return _about(question, is_whole=True)
    return _about(_both_ends(one_line(_CODE_BLOCK.sub(" ", edges)) or said), is_whole=False)


def read_failure(output: str, mask: Callable[[str], str]) -> Ask:
    """Many programs fail without the word "error", and their last lines then say why."""
    lines = mask("\n".join(error_lines(scanned := _scanned(output)))).splitlines()
    if not (error := Error(lines, scanned)).lines:
        lines = closing_lines(mask(output[-2 * _EDGE :]), _CLOSING_LINES + len(lines))
        error = Error(lines, scanned)
    query = shorten(" ".join(error.lines or lines), LONGEST_QUERY)
    return Ask(query, is_empty=not error.lines, error=error, only_error=True)


def _about(query: str, is_whole: bool) -> Ask:
    """A question mark in a piece of a long prompt does not make that prompt a question."""
    folded = fold_for_patterns(query)
    return Ask(
        query,
        seeks_facts=bool(_LOOKS_BACK.search(folded)) or (is_whole and _asks(folded)),
        about_answer=bool(_ABOUT_ANSWER.search(folded)),
    )


def _about_error(prompt: str, error: Error) -> Ask:
    """The query is the error, after the line with which the user introduces it."""
    message, said = shorten(" ".join(error.lines), LONGEST_QUERY * 2 // 3), one_line(prompt)
    opening, _, pasted = prompt.partition("\n")
    if not pasted:
        query = _both_ends(said)
    elif error_lines(opening):
        query = message
    else:
        query = f"{shorten(opening, LONGEST_QUERY // 3 - 1)} {message}"
    ask = _about(query, is_whole=len(said) <= LONGEST_QUERY)
    is_question = not pasted and _asks(fold_for_patterns(query))
    is_bare = bool(pasted) and len(terms(opening)) <= _FEWEST_TERMS  # as after "any idea?"
    is_mostly = len(message) > _MOSTLY * len(query) and not is_question
    return ask._replace(error=error, only_error=is_bare or is_mostly)


def _question_beside_paste(prompt: str) -> str:
    """The last or the first line, if it is a question that names its own subject."""
    lines = prompt.strip().splitlines()
    for line in map(one_line, (lines[-1], lines[0])):
        is_question = len(line) <= _LONGEST_QUESTION and _asks(fold_for_patterns(line))
        if is_question and line.endswith("?") and len(terms(line)) >= _FEWEST_TERMS:
            return line
    return ""


def _asks(folded: str) -> bool:
    return bool(_QUESTION.search(folded)) and not _SEEKS_WORK.search(folded)


def _scanned(text: str) -> str:
    if len(text) <= _SCANNED_START + _SCANNED_END:
        return text
    # Only whole lines are kept, because the part of a secret that a cut leaves is not recognised.
    start, end = text[:_SCANNED_START].rpartition("\n")[0], text[-_SCANNED_END:].partition("\n")[2]
    return f"{start}\n{end}"


def _both_ends(text: str) -> str:
    """A long prompt states its subject at the start, or asks about a pasted text at the end."""
    if len(text) <= LONGEST_QUERY:
        return text
    end = text[-LONGEST_QUERY // 3 :].partition(" ")[2]
    return f"{shorten(text, LONGEST_QUERY - len(end) - 1)} {end}".strip()
