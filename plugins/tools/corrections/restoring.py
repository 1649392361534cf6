"""The tool that brings back a deleted memory, whichever operation deleted it."""

from __future__ import annotations

from hipocampo import (
    InvalidInput,
    Memories,
    Memory,
    Operation,
    Receipt,
    Reply,
    Writer,
    fields,
    tool,
)


@tool(for_agents=False, idempotent=True)
def restore_memory(memories: Memories, id: fields.MemoryId) -> Reply:
    """Bring back a deleted memory. One that had been superseded comes back as superseded."""

    def restore(writer: Writer) -> Memory:
        memory = writer.catalogue.get(id)
        if memory.status not in ("deleted", "live"):
            raise InvalidInput(f"Memory {memory.id} is {memory.status}, not deleted.")
        superseded = memory.replaced_by or memory.ended_at
        return writer.revise(memory, status="retired" if superseded else "live")

    operation = Operation("restore")
    memory = memories.write(restore, operation)
    outcome = "restored" if operation.id else "was not deleted"
    return Reply.of_write(Receipt(memory, operation.id), outcome)
