"""Takes values out of records whose shape changes with each release of a client."""

from __future__ import annotations

from datetime import UTC, datetime
from typing import Any

from hipocampo.plugins.transcripts.streaming import Object

_LATEST_IN_SECONDS = 10**11  # A larger number counts milliseconds.


def text(value: Any) -> str:
    return value if isinstance(value, str) else ""


def mapping(value: Any) -> Object:
    return value if isinstance(value, dict) else {}


def blocks(content: Any) -> list[Object]:
    """A message's content as a list of objects. A plain string becomes a block of text."""
    parts = content if isinstance(content, list) else [content]
    return [
        {"type": "text", "text": part} if isinstance(part, str) else part
        for part in parts
        if isinstance(part, str | dict)
    ]


def texts(content: Any) -> list[str]:
    """The texts of a message's content, without its thinking, images and tool calls."""
    return [
        block["text"]
        for block in blocks(content)
        if text(block.get("type", "text")).lower() in ("text", "input_text", "output_text")
        and text(block.get("text")).strip()
    ]


def joined(content: Any) -> str:
    return "\n\n".join(texts(content))


def moment(value: Any) -> datetime | None:
    """Read a time in ISO 8601, or in seconds or milliseconds since 1970."""
    try:
        if isinstance(value, str):
            time = datetime.fromisoformat(value)
            return time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)
        if isinstance(value, int | float) and value > 1:
            return datetime.fromtimestamp(
                value / 1000 if value > _LATEST_IN_SECONDS else value, UTC
            )
    except (ValueError, OverflowError, OSError):
        pass
    return None
