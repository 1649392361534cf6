"""Changes JSON that may have comments, for the clients that allow them."""

from __future__ import annotations

from typing import Any

from hipocampo.plugins.commands.connect import json_edits

dump, edit = json_edits.dump, json_edits.edit


def parse(text: str) -> Any:
    return json_edits.parse(json_edits.without_comments(text))
