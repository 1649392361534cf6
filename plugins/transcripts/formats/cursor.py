"""Cursor's agent transcripts: JSON Lines with no ids, and with times only inside the text."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import Path

from hipocampo.plugins.transcripts.base import (
    SUBAGENT,
    Format,
    existing,
    folder_from,
    has_early_line,
)
from hipocampo.plugins.transcripts.streaming import Object, lines
from hipocampo.plugins.transcripts.turns import Turn
from hipocampo.plugins.transcripts.values import blocks, joined, mapping, text
from hipocampo.services.conversations import Exchange
from hipocampo.services.transcripts import Detail

_TRANSCRIPTS = "agent-transcripts"
_MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")
# For example: <timestamp>Friday, Oct 2, 2026, 9:07 PM (UTC+5:30)</timestamp>
_TIME = re.compile(
    r"<timestamp>(?:\w+, )?(\w{3})\w* (\d+), (\d{4}), (\d+):(\d+)\s([AP])M "
    r"\(UTC(?:([+-])(\d+)(?::(\d+))?)?\)</timestamp>"
)
_TIME_TAG = re.compile(r"\s*<timestamp>[^<]*</timestamp>\s*")
_NOT_TYPED = re.compile(r"<[a-z]+_[a-z_]+>|\[Previous conversation summary\]")


class Cursor(Format):
    def history(self) -> list[Path]:
        projects = folder_from("CURSOR_DATA_DIR", ".cursor") / "projects"
        return existing(*sorted(projects.glob(f"*/{_TRANSCRIPTS}")))

    def recognise(self, path: Path) -> bool:
        return has_early_line(path, _is_own)

    def details(self, path: Path, start: int = 0) -> Iterator[Detail]:
        if path.parent.name == "subagents":
            yield SUBAGENT
            return
        modified = datetime.fromtimestamp(path.stat().st_mtime, UTC)
        blank = Exchange("cursor", path.stem, "", folder=_folder(path), before=modified)
        turn = Turn()
        for record in lines(path):
            if not isinstance(record, dict):
                yield from turn.interrupted_by(record)
                continue
            content = mapping(record.get("message")).get("content")
            if record.get("role") == "assistant":
                turn.respond([_unredacted(block) for block in blocks(content)])
            elif record.get("role") == "user" and (said := joined(content)):
                yield from turn.begin(replace(blank, prompt=_typed(said), at=_time(said)))
            elif record.get("type") == "turn_ended":
                yield from turn.end()
        yield from turn.end()


def _is_own(record: Object) -> bool:
    has_message = "content" in mapping(record.get("message")) and "type" not in record
    return has_message and record.get("role") in ("user", "assistant")


def _unredacted(block: Object) -> Object:
    """Cursor leaves this mark in place of the model's thinking."""
    return block | {"text": text(block.get("text")).rstrip().removesuffix("[REDACTED]")}


def _typed(said: str) -> str:
    before, opened, query = said.partition("<user_query>")
    if "<system_notification>" in before:
        return ""
    if opened:
        return query.rsplit("</user_query>", 1)[0].strip()
    said = said[found.end() :] if (found := _TIME_TAG.match(said)) else said.lstrip()
    return "" if _NOT_TYPED.match(said) else said


def _time(said: str) -> datetime | None:
    if found := _TIME.search(said.partition("<user_query>")[0]):
        month, day, year, hour, minute, half, sign, hours, minutes = found.groups("0")
        with suppress(ValueError, OverflowError):
            midnight = datetime(int(year), _MONTHS.index(month) + 1, int(day), tzinfo=UTC)
            clock = timedelta(hours=int(hour) % 12 + 12 * (half == "P"), minutes=int(minute))
            offset = timedelta(hours=int(hours), minutes=int(minutes))
            return midnight + clock + (offset if sign == "-" else -offset)
    return None


def _folder(path: Path) -> str:
    """The workspace, which Cursor records only if it asked whether to trust it."""
    parents = path.resolve().parents
    project = next((each.parent for each in parents if each.name == _TRANSCRIPTS), None)
    if project is None:
        return ""
    with suppress(OSError, ValueError):
        trust = mapping(json.loads((project / ".workspace-trusted").read_bytes()))
        if folder := text(trust.get("workspacePath")):
            return folder
    root, slug = Path(project.anchor), _slug(project.name)
    found = list(_folders_named(root, slug.removeprefix(f"{_slug(root.drive)}-")))
    return str(found[0]) if len(found) == 1 else ""


def _folders_named(parent: Path, slug: str) -> Iterator[Path]:
    """A project is named after its path with dashes for all punctuation, so search for the path."""
    with suppress(OSError):
        for child in parent.iterdir():
            name = _slug(child.name)
            if name == slug and child.is_dir():
                yield child
            elif name and slug.startswith(f"{name}-"):
                yield from _folders_named(child, slug[len(name) + 1 :])


def _slug(name: str) -> str:
    return re.sub("[^a-z0-9]+", "-", name.lower()).strip("-")
