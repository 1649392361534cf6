"""The target for captured conversations, and the user's control over capture."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from hipocampo import (
    Kernel,
    Memory,
    Migrations,
    Offer,
    Options,
    Target,
    Task,
    Tool,
    Writer,
    hookimpl,
)
from hipocampo.plugins.targets.conversations import capture_tools, hooks, listing
from hipocampo.plugins.targets.conversations.retention import Retention
from hipocampo.services.conversations import CONVERSATIONS, TARGET, ConversationStore


def _target(kernel: Kernel, options: Options) -> Target:
    from hipocampo.plugins.targets.conversations.target import Conversations

    return Conversations()


def _store(kernel: Kernel, options: Options) -> ConversationStore:
    from hipocampo.plugins.targets.conversations.service import Store

    return Store()


@hookimpl
def hipocampo_targets() -> list[Offer[Target]]:
    return [Offer(TARGET, _target)]


@hookimpl
def hipocampo_services() -> list[Offer[object]]:
    return [CONVERSATIONS.offer(_store)]


@hookimpl
def hipocampo_tools() -> list[Offer[Tool]]:
    return [*capture_tools.TOOLS, listing.list_sessions, listing.list_exchanges]


@hookimpl
def hipocampo_tasks() -> list[Offer[Task]]:
    return [Offer("retention", lambda kernel, options: Retention(), after="repair")]


@hookimpl
def hipocampo_hookspecs() -> object:
    return hooks


@hookimpl
def hipocampo_migrations() -> Migrations:
    return Migrations(__name__)


@hookimpl
def hipocampo_before_erase(writer: Writer, erased: Sequence[Memory]) -> None:
    from hipocampo.plugins.targets.conversations import removals, sightings

    if keys := [each.key for each in erased if each.target == TARGET]:
        removals.note_removed(writer.sql, sightings.of_keys(writer.sql, keys).values(), erased=True)


@hookimpl
def hipocampo_revert(writer: Writer, owner: str, change: Any) -> None:
    from hipocampo.plugins.targets.conversations import reviews

    if owner == TARGET:
        reviews.change(writer, change["keys"], not change["reviewed"])
