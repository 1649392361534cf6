"""How the preview of an erase shows a memory."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import tzinfo
from typing import Any

from hipocampo import Memories, Memory, public_id, times

DERIVED = "These notes were drawn from what is erased, and will stay:"
_QUOTE = 300


def summary(memory: Memory, zone: tzinfo) -> dict[str, Any]:
    details: Sequence[object] = (
        times.day_of(memory.time, zone),
        memory.code,
        memory.status if memory.status != "live" else "",
        f"{memory.version} versions" if memory.version > 1 else "",
        *(f"with its {name}" for name in memory.attachments),
    )
    text = " ".join(memory.content[:_QUOTE].split()) + "…" * (len(memory.content) > _QUOTE)
    label = f"({', '.join(str(each) for each in details if each)}) {text}"
    return {"id": public_id(memory.id), "status": memory.status, "label": label}


def warnings(memories: Memories, keys: Sequence[int]) -> list[str]:
    """What other plugins want said before these memories are erased."""
    said: list[str] = []
    memories.kernel.registry.announce("preview_erase", memories=memories, keys=keys, notices=said)
    return said
