"""Files of rules for agents, such as `CLAUDE.md` and `AGENTS.md`: each rule is one memory."""

from __future__ import annotations

import os
import re
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

from hipocampo.plugins.importing.api import Item, Parts, Record, Skipped
from hipocampo.plugins.importing.formats import columns
from hipocampo.plugins.text.terms import is_phrase
from hipocampo.services.synced import PERSONAL

_NAMES = ("CLAUDE.md", "CLAUDE.local.md", "AGENTS.md", "AGENTS.override.md", "GEMINI.md")
_KEPT_OUT_OF_GIT = {"claude.local.md", "agents.override.md"}
_INCLUDER_LENGTH = 2**16
_CLIENT_FOLDERS = (".claude", ".codex", ".gemini", ".config/opencode")
_COMMENT = re.compile(r"<!--.*-->", re.DOTALL)
_INCLUDES = re.compile(r"(@\S+\s*)+")
_BOLD_LINE = re.compile(r"(\*\*|__)[^*_.!\n]{1,80}\1:?")
_NO_BREAK = re.compile(r"^( *(?:[-*+]|#+))\xa0", re.MULTILINE)  # as in text copied from a web page
_EMPHASISED = re.compile(r"([*_]{1,3})((?:(?!\1).)+)\1:?")
_LEAD_IN = re.compile(r"[^\n]{1,300}:[*_]*")


@dataclass
class _Rule:
    context: list[str]
    """The headings above it, and the sentence that introduces its list."""
    text: str
    is_heading: bool = False


def holds_rules(path: Path) -> bool:
    return path.name.casefold() in map(str.casefold, _NAMES)


def parts(path: Path, whole: Record, body: str, is_personal: bool = False) -> Iterator[Item]:
    """Yield the rules in `body`. `whole` is the file as one note."""
    given, path = path, path.resolve()
    is_local = _is_local(given) or _is_local(path)
    is_personal |= is_local
    # The rules in a client's own folder hold in every project.
    folders = [(Path.home() / each).resolve() for each in _CLIENT_FOLDERS]
    named = {given.parent.resolve() / given.name, *(f / name for f in folders for name in _NAMES)}
    links = sorted(each for each in named if each != path and Path(os.path.realpath(each)) == path)
    is_global = any(each.parent in folders for each in (path, *links))
    repository = next((each for each in path.parents if (each / ".git").exists()), None)
    home = path.parent.parent if path.parent.name in _CLIENT_FOLDERS else path.parent
    home = path.parent if is_global else repository or home
    shared = columns.with_bare_labels({"memory_type": "decision", **whole.draft, "pinned": False})
    file = path.relative_to(home).as_posix()
    shared["metadata"] = {"file": file, "part": "rule"}
    shared["metadata"] |= {PERSONAL: True} if is_personal else {}
    records, rules = [], _rules(body)
    if body and not rules:
        yield Skipped(whole.place, "It has no rules.")
    for number, rule in enumerate(rules, 1):
        place = f"{whole.place}, rule {number}"
        if _INCLUDES.fullmatch(rule.text):
            yield Skipped(place, "It only includes another file. Import that one by name.")
            continue
        content = f"{' > '.join(rule.context)}\n\n{rule.text}".strip()
        records.append(
            Record(
                place,
                shared | {"content": content},
                origin=content,
                folder="" if is_global else str(home),
                body=rule.text,
                saved_at=whole.saved_at,
                heading=" > ".join([*rule.context, rule.text]) if rule.is_heading else "",
            )
        )
    siblings = [path.with_name(name) for name in _NAMES]
    # A personal file and a shared one are never taken for each other, renamed.
    alike = [each for each in siblings if _is_local(each) == is_local == is_personal]
    former = [*links, *(each for each in alike if each.is_symlink() or not each.exists())]
    yield Parts(
        whole.place,
        str(path),
        records,
        former_origins=[str(each) for each in dict.fromkeys(former)],
        former=whole,
        # Each clone has a personal file of its own, so those are no versions of one another.
        repository="" if is_global or is_personal else str(repository or ""),
        path=file,
        includers=[str(each) for each in siblings if each != path and _includes(each, path.name)],
    )


def _is_local(path: Path) -> bool:
    return path.name.casefold() in _KEPT_OUT_OF_GIT


def _includes(path: Path, name: str) -> bool:
    if path.is_symlink() or not path.is_file() or not os.access(path, os.R_OK):
        return False
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        return not {f"@{name}", f"@./{name}"}.isdisjoint(file.read(_INCLUDER_LENGTH).split())


def _rules(body: str) -> list[_Rule]:
    """A rule is a paragraph or an item of a list, with the code and the tables that follow it."""
    body = _NO_BREAK.sub(r"\1 ", body)
    lines = body.split("\n")

    def source(node: SyntaxTreeNode) -> str:
        start, end = node.map or (0, 0)
        return textwrap.dedent("\n".join(lines[start:end])).strip()

    rules: list[_Rule] = []
    headings: dict[int, str] = {}
    paragraph: _Rule | None = None  # the rule that a block of code or a list would continue
    parser = MarkdownIt().enable("table").disable("reference")  # It would drop links' addresses.
    blocks = SyntaxTreeNode(parser.parse(body)).children
    telling = [each for each in blocks if not _says_nothing(each)]
    after = dict(pairwise(telling))
    for block in blocks:
        text, following = source(block), after.get(block)
        level = _heading_level(block, following, text)
        if not level and block.type == "paragraph" and paragraph is None and 7 in headings:
            del headings[7]  # A bold line covers only the list or the code right under it.
        if level:
            headings = {each: name for each, name in headings.items() if each < level}
            name = " ".join(block.children[0].content.split())
            name = (found[2] if (found := _EMPHASISED.fullmatch(name)) else name).rstrip(":")
            # A heading with nothing under it is a rule itself, unless it is a single word.
            if is_phrase(name) and (
                following is None
                or (following.type == "heading" and int(following.tag[1]) <= level)
            ):
                rules.append(_Rule(list(filter(None, headings.values())), name, is_heading=True))
            headings[level], paragraph = name, None
        elif _says_nothing(block):
            paragraph = None
        elif block.type == "bullet_list":
            context = list(filter(None, headings.values()))
            if paragraph and _LEAD_IN.fullmatch(paragraph.text):
                context.append(" ".join(rules.pop().text.split()).removesuffix(":"))
            items = (_without_bullet(source(item)) for item in block.children)
            rules += [_Rule(context, item) for item in items if item]
            paragraph = None
        elif paragraph and block.type != "paragraph":  # Numbered steps stay together, too.
            paragraph.text += f"\n\n{text}"
        else:
            paragraph = _Rule(list(filter(None, headings.values())), text)
            rules.append(paragraph)
    return rules


def _says_nothing(block: SyntaxTreeNode) -> bool:
    is_comment = block.type == "html_block" and _COMMENT.fullmatch(block.content.strip())
    return block.type == "hr" or bool(is_comment)


def _heading_level(block: SyntaxTreeNode, following: SyntaxTreeNode | None, text: str) -> int:
    """From 1 to 6 for a heading, 7 for a bold line that serves as one, and else 0."""
    if block.type == "heading":
        return int(block.tag[1])
    has_content = following is not None and following.type in ("bullet_list", "fence", "table")
    return 7 if has_content and block.type == "paragraph" and _BOLD_LINE.fullmatch(text) else 0


def _without_bullet(item: str) -> str:
    first, _, rest = item[1:].lstrip().partition("\n")
    return f"{first}\n{textwrap.dedent(rest)}".strip()
