"""Matches a path with the stored projects' names, for when no plugin names folders' projects."""

from __future__ import annotations

import re

from hipocampo import labels


def by_path(path: str, projects: list[str]) -> str | None:
    """The project that matches deepest in a path. For /srv/shop/api, "shop/api" beats "shop"."""
    folders = _folders(path)
    matches = []
    for project in projects:
        if not (parts := _folders(project)):
            continue
        ends = [
            end
            for end in range(len(parts), len(folders) + 1)
            if folders[end - len(parts) : end] == parts
        ]
        if ends:
            matches.append(((ends[-1], len(parts), project in path), project))
        elif parts[-len(folders) :] == folders:  # The path is the end of the project's name.
            matches.append(((len(folders), 0, False), project))
    return max(matches, key=lambda match: match[0])[1] if matches else None


def _folders(path: str) -> list[str]:
    return [part for part in re.split(r"[/\\]", labels.key(path)) if part not in ("", ".", "~")]
