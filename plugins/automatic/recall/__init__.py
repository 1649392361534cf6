"""Adds a few dated quotations to an agent's context when they clearly bear on its prompt."""

from __future__ import annotations

from hipocampo import Kernel, Offer, Options, hookimpl
from hipocampo.services.recall import RECALL, Recaller


def _recaller(kernel: Kernel, options: Options) -> Recaller:
    from hipocampo.plugins.automatic.recall.recaller import QuietRecaller

    return QuietRecaller()


@hookimpl
def hipocampo_services() -> list[Offer[object]]:
    return [RECALL.offer(_recaller)]
