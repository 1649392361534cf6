"""Changes JSON text so that everything around the change keeps its spelling and layout."""

from __future__ import annotations

import json
import re
from collections import Counter
from itertools import accumulate
from typing import Any, NamedTuple

_STRING = r'"(?:[^"\\]++|\\.)*+"'
_COMMENT = r"//[^\n]*+|/\*(?s:.*?)\*/"
# White space and comments, then a string, a punctuation mark or another literal.
_TOKEN = re.compile(rf"((?:\s++|{_COMMENT})*+)({_STRING}|[][{{}}:,]|[^][{{}}:,\s/]++|\Z)")
_STRING_OR_COMMENT = re.compile(f"({_STRING})|{_COMMENT}")


class Token(NamedTuple):
    gap: str
    text: str


def parse(text: str) -> Any:
    try:
        return json.loads(text, object_pairs_hook=_without_repeats) if text.strip() else {}
    except json.JSONDecodeError as error:
        cause = f"it is not valid JSON: {error.msg.removesuffix(' at')}"
        if text.startswith(("//", "/*"), error.pos):
            cause = "it has a comment, which plain JSON cannot keep,"
        elif re.search(r",\s*[]}]$", text[: error.pos + 1]) or "trailing comma" in error.msg:
            cause = "it has a trailing comma, which plain JSON forbids,"
        raise ValueError(f"{cause} at line {error.lineno}, column {error.colno}") from None


def without_comments(text: str) -> str:
    """Put spaces for comments, so that an error still names the right line and column."""
    return _STRING_OR_COMMENT.sub(lambda found: found[1] or re.sub(".", " ", found[0]), text)


def dump(content: Any) -> str:
    return json.dumps(content, indent=2, ensure_ascii=False)


def edit(text: str, old: Any, new: Any) -> str:
    """Let `json` write the old and new content, and splice the part that differs into `text`.

    The text and the dump of the old content have the same tokens, apart from their spelling.
    """
    plain = without_comments(text).strip()
    if not old and plain == text.strip():
        return dump(new) + "\n"
    if not plain:  # It holds only comments.
        return f"{text.rstrip()}\n{dump(new)}\n"
    indented = re.search(r"\n([ \t]*)\S", plain)
    indent = indented and indented[1] if old else "  "
    before, after = (
        _tokens(json.dumps(each, indent=indent, ensure_ascii=False)) for each in (old, new)
    )
    start, end, added = _difference(before, after)
    tokens = _tokens(text)
    # Comments outlive the values around them, and stay beside the value that comes before them.
    comments = "".join(each.gap.rstrip() for each in tokens[start:end])
    rest = tokens[end:]
    if start == end and added and (beside := rest[0].gap.rstrip()) and rest[0].text in ("]", "}"):
        comments, rest[0] = beside, Token(rest[0].gap.removeprefix(beside), rest[0].text)
    commas = int(bool(added) and added[0].text == ",")
    ending = _joined([*added[commas:], *rest])
    if comments and not ending.startswith("\n"):
        comments += "\n"
    return _joined([*tokens[:start], *added[:commas]]) + comments + ending


def _tokens(text: str) -> list[Token]:
    """The last token is empty, and its gap is what follows the content."""
    return [Token(*each) for each in _TOKEN.findall(text)]


def _joined(tokens: list[Token]) -> str:
    return "".join(gap + text for gap, text in tokens)


def _difference(before: list[Token], after: list[Token]) -> tuple[int, int, list[Token]]:
    """Where the tokens that differ start and end in `before`, and what takes their place."""
    head = _common_length(before, after)
    tail = _common_length(before[head:][::-1], after[head:][::-1])
    start, end, added = head, len(before) - tail, after[head : len(after) - tail]
    # If an item goes that begins like the next one, the next must keep its own beginning.
    while not added and 0 < start < end and before[start - 1] == before[end - 1]:
        if before[start].text == "," and _is_whole(before[start:end]):
            break
        start, end = start - 1, end - 1
    return start, end, added


def _is_whole(tokens: list[Token]) -> bool:
    depths = accumulate((text in "[{") - (text in "]}") for _, text in tokens)
    return min(depths) >= 0


def _common_length(first: list[Token], second: list[Token]) -> int:
    differing = (i for i, (a, b) in enumerate(zip(first, second, strict=False)) if a != b)
    return next(differing, min(len(first), len(second)))


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(members := dict(pairs)) < len(pairs):
        key = Counter(key for key, _ in pairs).most_common(1)[0][0]
        raise ValueError(f"it has the key {key[:80]!r} twice in one object")
    return members
