"""Reduces a pasted error or stack trace to what stays the same from one occurrence to the next."""

from __future__ import annotations

import re
from typing import NamedTuple

from hipocampo.plugins.text.terms import terms

_LONGEST_LINE = 500  # Characters. The patterns read no more of a line, which bounds their time.
_LONG_LOG = 60  # lines
_MOST_HINTS = 6
_FEWEST_TERMS = 3  # A single line that would be left with fewer is asking about the path itself.

_COLOUR = re.compile(r"\x1b\[[0-9;]*[A-Za-z]")
# Docker and Compose put a step or a service before each line of the program that they run.
_RELAYED = re.compile(r"^(?:#\d+ \d+\.\d+|[a-z][\w.-]{0,60}-\d+ +\|) ", re.MULTILINE)
# A database or a proxy repeats the statement or the request that met the error.
_OCCASION = re.compile(
    r"""^\s*LINE\ \d+:\s.* | \s[(\[](?:Connection:\s\w+,\s)?SQL:\s.*
      | ,\sclient:\s\S+,\sserver:\s\S*,\srequest:\s"[^"]*"?""",
    re.VERBOSE,
)
# Python prints the failing statement under each frame, indented further.
_PYTHON_FRAME = re.compile(r'\s*File "[^"]*", line \d+(?:, in \S+)?\s*$')
_FRAME = re.compile(
    r"""\s*(?:
        at\s\S.*(?::\d+\)?|\((?:native|<anonymous>|index\s\d+|Native\ Method|Unknown\ Source)\))
            (?:\s~?\[.*\])?(?:\s\{)?                        # JavaScript and Java
      | [\w$.<>/*]*@\S+:\d+:\d+                             # Firefox and Safari
      | \S+\.\w+:\d+(?:\s\+0x[0-9a-f]+)?                    # Go's file line; Node's first line
      | (?:created\ by\s)?[\w./-]+\.(?:\(\*?\w+\)\.)?[\w.\[\]]+
            (?:\((?:[\s{},.?]|0x[0-9a-f]+)*\)|\sin\ goroutine\s\d+)   # Go's function line
    )\s*$""",
    re.VERBOSE,
)
_BOILERPLATE = re.compile(
    r"""\s*(?:
        Traceback\ \(most\ recent | During\ handling\ of\ the\ above | The\ above\ exception\ was
      | \.\.\.\s\d+\s(?:more|common\ frames|lines) | \[Previous\ line\ repeated
      | goroutine\s\d+\s\[ | \[signal\sSIG | exit\ status\s\d+$ | panic\(\{ | Node\.js\sv\d
      | npm\s(?:ERR!|error)\s*(?:$|A\ complete\ log)
      | make(?:\[\d+\])?:\s(?:\*\*\*\s\[|\w+\ directory)
      | [~^\s}]+$
    )""",
    re.VERBOSE,
)
_PROMPT = re.compile(r"\s*(?:\(\S+\)\s)?(?:\S+@\S+(?:\s\S+)?\s?)?[$%❯]\s\S")
_ROUTINE = re.compile(r".{0,60}?\b(?:INFO|DEBUG|TRACE)\b|\W?(?:\d{4}-\d\d-\d\d[T ])?\d\d:\d\d:\d\d")
_ERROR = re.compile(
    r"(?:Error|Exception|Warning)\b|\bE[A-Z]{4,}\b|ERR!|(?i:\b(?:error|fatal|panic|failed|denied"
    r"|refused|cannot|not found|no such|undefined|unbound|line \d+:))"
)
# Git, its hooks, Rust, compilers, browsers and Kubernetes fail without any of those words.
_FAILURE = re.compile(
    r"\[(?:remote )?rejected\]|\bexited(?: with|,)|\bpanicked at\b|^\S+\.\w+:\d+:\d+: "
    r"|\bOOMKilled\b|(?:^\s*|[.:] )(?:Could not|Couldn't|Unable to) |\bblocked by \w+ policy: "
)
# A program writes a label before a colon, in capitals, in brackets or after an indent.
_REPORTED = re.compile(r"[\w\]!)\"']:\s+\S|^[A-Z]{4,}\b|^E\s{2}|^\W{0,3}\[\w+|^npm [eE]|^\s{2}")
_REPORTED_FURTHER_DOWN = re.compile(r"^(?:[A-Z]\w+ )?Error\b|\w : \S")
# These differ between machines and runs.
_INCIDENTAL = re.compile(
    r"""Exception\ in\ thread\ "[^"]*" | Caused\ by: | \bUncaught(?:\ \(in\ promise\))?
      | ^-?(?:ba|z|da|fi)?sh:(?:\s?\d+:)? | ^npm\s(?:ERR!|error) | \bline\s\d+:?
      | \b0x[0-9a-f]{4,}\b
      | \[?\b\d{4}[-/]\d\d[-/]\d\d[T\s]\d\d:\d\d:\d\d[\d.,:+Z]*\]?
      | \b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b""",
    re.VERBOSE,
)
_PATH = re.compile(
    r"""(?<![\w/:.@-])['"`]?(?:
        (?:file://)?(?:[A-Za-z]:|~|\.{1,2})?[/\\][\w.@~-][\w.@~/\\-]*(?::\d+)*   # from a root
      | [\w./\\-]+\.\w+(?:(?::\d+)+|\(\d+,\d+\)|(?=:\sline\s\d))                 # with a line
    )['"`]?:?""",
    re.VERBOSE,
)
# The name of a function or of a file, without its package, folder or extension.
_NAME = re.compile(r"(?:\bin\s|[./\\\s(])([A-Za-z_]\w{3,})(?=\s?\(|\.\w+[:\"'`]|\.\w+$|$)")
_LIBRARY = re.compile(r"site-packages|node_modules|node:|/lib/python|\bat (?:java|jdk|sun)\.|/go/")


class Trace(NamedTuple):
    message: str
    """The error's own lines, and whatever the user wrote around them."""
    hints: list[str]
    """The functions and files that it passed through. A stored fix may name one, or may not."""


def read_trace(query: str) -> Trace | None:
    """None if the query holds no frames and no error with a path or a line number."""
    kept, places, frame_indent = list[str](), list[str](), None
    for line in without_colours(query).splitlines():
        start, indent = line[:_LONGEST_LINE], len(line) - len(line.lstrip())
        statement = frame_indent is not None and indent > frame_indent
        frame_indent = indent if _PYTHON_FRAME.match(start) else frame_indent if statement else None
        if not statement and (frame_indent is not None or _FRAME.match(start)):
            places.append(start)
        elif line.strip() and not statement and not _BOILERPLATE.match(start):
            kept.append(line.strip())
    errors = {line for line in kept if _ERROR.search(line[:_LONGEST_LINE])}
    if not errors and not places:
        return None
    if len(kept) > _LONG_LOG and errors:  # Only its start would be read, and logs end in the error.
        kept = [line for line in reversed(kept) if line in errors][:_LONG_LOG]
    lines = []
    for line in kept:
        if line in errors and len(line) <= _LONGEST_LINE:
            places += _PATH.findall(line)
            line = _INCIDENTAL.sub(" ", _PATH.sub(" ", line))
        elif _PROMPT.match(line[:_LONGEST_LINE]) or (line not in errors and _ROUTINE.match(line)):
            continue
        lines.append(" ".join(line.split()).strip(": "))
    message = "\n".join(dict.fromkeys(filter(None, lines)))
    if len(terms(message[:_LONGEST_LINE])) < (1 if "\n" in query.strip() else _FEWEST_TERMS):
        return None
    if message.split() == query.split():
        return None
    names = (name for each in places if not _LIBRARY.search(each) for name in _NAME.findall(each))
    return Trace(message, list(dict.fromkeys(names))[:_MOST_HINTS])


def without_colours(text: str) -> str:
    return _COLOUR.sub("", text)


def names_an_error(line: str) -> bool:
    return bool(_ERROR.search(line[:_LONGEST_LINE]))


def error_lines(output: str) -> list[str]:
    """The lines that report an error, without what differs between runs, the last one first.

    A line that ends in a colon or a full stop is often explained by the next, which counts too.
    """
    return _steady(_failing(output))


def pasted_errors(text: str) -> list[str]:
    """Those of the `error_lines` that a program wrote, unlike "the build failed again"."""
    return _steady(
        [
            line
            for line in _failing(text)
            if is_from_a_program(line)
            or (_REPORTED_FURTHER_DOWN.search(line) and not text.startswith(line))
        ]
    )


def plain_lines(output: str) -> list[str]:
    """The start of each line, without colours, frames and what else surrounds every error."""
    return [line for line in _starts(output) if not _is_scaffolding(line)]


def reports_a_failure(line: str) -> bool:
    return names_an_error(line) or bool(_FAILURE.search(line))


def is_from_a_program(line: str) -> bool:
    return bool(_REPORTED.search(line))


def _failing(output: str) -> list[str]:
    found, explains = list[str](), False
    for start in _starts(output):
        if (is_error := reports_a_failure(start)) or explains:
            if not _is_scaffolding(start):
                found.append(start)
            explains = is_error and start.rstrip().endswith((":", "."))
    return found


def closing_lines(output: str, count: int) -> list[str]:
    """The last lines that say anything, in the form that `error_lines` gives."""
    lines = _starts(output)[-_LONG_LOG:]
    said = [line for line in lines if not _is_scaffolding(line) and not _ROUTINE.match(line)]
    return _steady(said)[:count]


def _starts(output: str) -> list[str]:
    plain = _RELAYED.sub("", without_colours(output))
    return [_OCCASION.sub("", line[:_LONGEST_LINE]) for line in plain.splitlines()]


def _is_scaffolding(line: str) -> bool:
    return any(each.match(line) for each in (_PYTHON_FRAME, _FRAME, _BOILERPLATE, _PROMPT))


def _steady(lines: list[str]) -> list[str]:
    def file_name(path: re.Match[str]) -> str:
        """A path with a line is where the error arose, and one without is what it is about."""
        name = re.split(r"[/\\]", path[0].strip("'\"`:"))[-1]
        is_address = re.fullmatch(r"[\d.]+:\d+", name)
        return " " if re.search(r"[:(]\d", name) and not is_address else f" {name} "

    latest = list(dict.fromkeys(reversed(lines)))[:_LONG_LOG]
    cleaned = (_INCIDENTAL.sub(" ", _PATH.sub(file_name, line.strip())) for line in latest)
    return list(dict.fromkeys(filter(None, (" ".join(e.split()).strip(": ") for e in cleaned))))
