"""Turns an exchange into a draft that is fit to store: cleaned, masked and capped."""

from __future__ import annotations

from datetime import UTC, datetime

from hipocampo import Draft, Memories, fields, kinds
from hipocampo.plugins.targets.conversations.speech import answered, spoken
from hipocampo.services.conversations import ANSWER, LONGEST, TARGET, Exchange

_GAP = "\n[…]\n"
_END_SHARE = 0.4  # The end of a long paste holds the error, or the question about it.
_WORD = 40  # A cut moves by up to this many characters to fall between words.


def draft_of(memories: Memories, exchange: Exchange, project: str) -> Draft | None:
    """The draft, or None if the user said nothing that may be kept."""
    if not (prompt := spoken(exchange.prompt)):
        return None
    details = {
        "message": label(memories, exchange.message),
        "folder": _fitted(memories, exchange.folder, LONGEST),
        "title": label(memories, answered(exchange.title)),
        "live": exchange.live,
    }
    values = {
        "target": TARGET,
        "content": _fitted(memories, prompt, LONGEST),
        "attachments": {ANSWER: _fitted(memories, answered(exchange.answer), LONGEST)},
        "source": label(memories, exchange.client),
        "session_id": label(memories, exchange.session),
        "project": label(memories, project),
        "metadata": {name: value for name, value in details.items() if value},
    }
    draft = memories.prepare(values, [])
    # A secret's label can be longer than the secret.
    return draft.replace(
        content=capped(draft.content, LONGEST),
        attachments={name: capped(text, LONGEST) for name, text in draft.attachments.items()},
        happened_at=in_utc(exchange.at or exchange.before),
    )


def in_utc(moment: datetime | None) -> datetime | None:
    """A time that names no zone is taken as UTC, in which clients write theirs."""
    if moment is None:
        return None
    return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)


def label(memories: Memories, text: str) -> str:
    """A name that is short enough to store, even once masking has made it longer."""
    return _fitted(memories, text.strip(), fields.MAX_LABEL // 2)


def masked(memories: Memories, text: str) -> str:
    """Pass a text of any length through the enrichers, which mask its secrets."""
    draft = Draft(target=TARGET, content="-").replace(content=fields.storable(text))
    for enricher in memories.kernel.registry.all(kinds.ENRICHERS).values():
        draft = enricher.enrich(draft, [])
    return draft.content


def capped(text: str, limit: int) -> str:
    """The start and the end of a text, in at most `limit` characters."""
    if len(text) <= limit:
        return text
    end_length = int(limit * _END_SHARE)
    start, end = text[: limit - end_length - len(_GAP)], text[-end_length:]
    last_space = start.rfind(" ", -_WORD)
    return (
        start[: last_space if last_space > 0 else None] + _GAP + end[end.find(" ", 0, _WORD) + 1 :]
    )


def _fitted(memories: Memories, text: str, limit: int) -> str:
    """Mask before cutting, since the part of a secret that a cut leaves is not recognised."""
    return capped(masked(memories, text), limit) if len(text) > limit else fields.storable(text)
