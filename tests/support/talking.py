"""Helpers for the tests of captured conversations."""

from datetime import UTC, datetime, timedelta

from hipocampo.services.conversations import ANSWER, CONVERSATIONS, TARGET, Exchange

MARCH = datetime(2026, 3, 14, 9, 30, tzinfo=UTC)


def store_of(memories):
    return memories.kernel.registry.service(CONVERSATIONS)


def said(prompt, answer="", minute=0, session="s1", client="claude-code", **details):
    """An exchange from a transcript, some minutes into a morning in March."""
    details = {"at": MARCH + timedelta(minutes=minute), "project": "ferry"} | details
    return Exchange(client, session, prompt, answer, **details)


def heard(prompt, answer="", **details):
    """An exchange that a hook reports now."""
    return said(prompt, answer, **{"at": datetime.now(UTC), "live": True} | details)


def keep(memories, *exchanges, operation=None):
    return dict(store_of(memories).keep(memories, exchanges, operation))


def stored(memories):
    return memories.catalogue.where(f"target = '{TARGET}' AND status = 'live' ORDER BY time, key")


def pairs(memories):
    return [(each.content, each.attachments.get(ANSWER, "")) for each in stored(memories)]
