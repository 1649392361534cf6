"""The hook that this plugin adds."""

# mypy: disable-error-code="empty-body"
from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from hipocampo import Offer, hookspec

if TYPE_CHECKING:
    from hipocampo.services.clients import Client


@hookspec
def hipocampo_clients() -> Sequence[Offer[Client]]:
    """Offer clients for `hipocampo connect`, each with its entry, its skills and its hooks."""
