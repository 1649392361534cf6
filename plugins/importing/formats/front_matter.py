"""The YAML between two rules at the top of a Markdown file."""

from __future__ import annotations

import re
from typing import Any

import yaml

from hipocampo import InvalidInput
from hipocampo.services.synced import is_personal

_FRONT_MATTER = re.compile(r"\s*---[ \t]*\n(.*?)^(?:---|\.\.\.)[ \t]*$", re.DOTALL | re.MULTILINE)
_LONGEST_FRONT_MATTER = 2**16
_DEEPEST = 16
_AS_TEXT = getattr(yaml, "CBaseLoader", yaml.BaseLoader)  # `no` and `1.10` stay as written
_TAG_LINES = re.compile(r"^tags?:.*(?:\n[ \t]*-.*)*", re.IGNORECASE | re.MULTILINE)
_HASHTAGS = re.compile(r"^(?:tags?:|[ \t]*-)[ \t]+(#[^\s#].*)", re.IGNORECASE | re.MULTILINE)
_WHOSE = re.compile(
    r"""(?: ^ | \{ (?:[^{}\n]{0,500}?,)?? )  # It opens a line, or stands between braces.
        [ \t]*+ ["']? (type|personal) ["']? [ \t]*: [ \t]* ["']? (\w+) ["']? [ \t]* (?=$|[,}\#])""",
    re.MULTILINE | re.VERBOSE,
)


def is_one_persons(text: str) -> bool:
    """Whether it has `type: user` or `personal: true`. An agent's front matter may not be YAML."""
    found = _FRONT_MATTER.match(text)
    return any(
        (key, value) == ("type", "user") or is_personal({key: value})
        for key, value in (_WHOSE.findall(found[1].lower()) if found else ())
    )


def unquoted_hashtags(text: str) -> list[str]:
    """The values of lines such as `tags: #ops #db`, which YAML takes for comments."""
    found = _FRONT_MATTER.match(text)
    lines = found and _TAG_LINES.search(found[1])
    return _HASHTAGS.findall(lines[0]) if lines else []


def split(text: str) -> tuple[dict[str, Any], str]:
    """The front matter and the rest."""
    found = _FRONT_MATTER.match(text)
    if not found:
        return {}, text.strip()
    if len(found[1]) > _LONGEST_FRONT_MATTER:
        raise InvalidInput(f"has over {_LONGEST_FRONT_MATTER:,} characters")
    try:
        _check_shape(found[1])
        header = yaml.load(found[1], _AS_TEXT) if found[1].strip() else {}
    except yaml.YAMLError:
        raise InvalidInput("is not YAML") from None
    if not isinstance(header, dict):  # text, or a heading, between two rules
        return {}, text.strip()
    if len(header) != len(getattr(yaml.compose(found[1], _AS_TEXT), "value", None) or ()):
        raise InvalidInput("repeats a key")
    filled = {name: value for name, value in header.items() if value not in ("", "null", "~")}
    return filled, text[found.end() :].strip()


def _check_shape(front_matter: str) -> None:
    """A few aliases can stand for gigabytes, and deep nesting overflows the parser's stack."""
    depth = 0
    for event in yaml.parse(front_matter, _AS_TEXT):
        depth += isinstance(event, yaml.CollectionStartEvent)
        depth -= isinstance(event, yaml.CollectionEndEvent)
        if depth > _DEEPEST or isinstance(event, yaml.AliasEvent):
            raise InvalidInput(f"has YAML aliases or over {_DEEPEST} levels")
