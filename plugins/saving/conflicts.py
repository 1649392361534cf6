"""After a save, quotes the stored memories that it may replace. The caller decides."""

from __future__ import annotations

from hipocampo import Memories, Receipt, hookimpl
from hipocampo.plugins.text.shortening import shorten
from hipocampo.services.later import CHANGES

_SHOWN = 3
_QUOTED = 120


@hookimpl
def hipocampo_after_save(memories: Memories, receipt: Receipt) -> None:
    changes, memory = memories.kernel.registry.service(CHANGES), receipt.memory
    if not (contests := changes.earlier_than(memories, [memory]) if changes else []):
        return
    quoted = [each.earlier for each in contests[:_SHOWN]]
    advice = (
        f"This may replace what follows. If so, call update_hipocampo with id={memory.id} and "
        "supersedes=[id]; if both hold, with distinct_from=[id]:"
    )
    lines = [f"- id={each.id}: {shorten(each.content, _QUOTED)}" for each in quoted]
    receipt.notices.append("\n".join([advice, *lines]))
