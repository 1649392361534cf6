"""Conversations in exports and backups."""

import io
import uuid
from datetime import UTC, datetime

from talking import heard, keep, pairs, said, stored

from hipocampo import no_progress
from hipocampo.plugins.commands.exporting.run import export_stream
from hipocampo.plugins.database.backup.dump import back_up_kernel
from hipocampo.plugins.database.backup.restore import restore
from hipocampo.plugins.importing.run import import_source

SINKING = said("Why does the ferry sink?", "The hull has a hole.", message="u1")
LATE = said("Why is it late?", "Fog.", minute=1, message="u2")
OLD = said("Who built it?", "A shipyard.", at=datetime(2001, 1, 1, 9, tzinfo=UTC), session="s0")


def exported(memories, form="jsonl"):
    export_stream(memories, stream := io.BytesIO(), form)
    return stream.getvalue()


def test_an_export_moves_conversations_and_doubles_none(kernel, memories, tmp_path):
    keep(memories, OLD, SINKING, LATE)
    assert b"The hull has a hole." in exported(memories, "markdown")
    (path := tmp_path / "export.jsonl").write_bytes(exported(memories))
    empty, busy = (kernel.memories(f"test-{uuid.uuid4().hex}") for _ in range(2))
    for store in (memories, empty, empty):
        import_source(store, str(path))
        assert pairs(store) == pairs(memories) and len(pairs(store)) == 3
    assert keep(empty, SINKING, LATE) == {"present": 2}

    # This store has captured two of them by itself, has erased one, and keeps nothing so old.
    keep(busy, heard(SINKING.prompt, SINKING.answer), heard(LATE.prompt, LATE.answer))
    busy.erase(stored(busy)[1].id)
    busy.call("set_retention", {"days": 3650})
    import_source(busy, str(path))
    assert pairs(busy) == [(SINKING.prompt, SINKING.answer)]


def test_a_restore_lets_nothing_removed_or_paused_come_back(make_kernel, new_database, tmp_path):
    kernel = make_kernel(database_url=new_database(), plugins={"local": False})
    memories = kernel.memories()
    keep(memories, OLD, SINKING)
    back_up_kernel(kernel, tmp_path / "backup", no_progress)
    keep(memories, LATE)
    _, sinking, late = stored(memories)
    memories.erase(sinking.id)
    memories.delete(late.id)
    memories.call("pause_capture")
    paused = said("Off the record", at=datetime.now(UTC))
    memories.call("resume_capture")
    memories.call("erase_memories_of", {"project": "blog"})
    restore(kernel, tmp_path / "backup", lambda manifest: None, safety_backup=False)
    assert keep(memories, said("Never imported", folder="/gone/blog")) == {"erased": 1}
    assert keep(memories, OLD, SINKING, LATE, paused) == {"present": 1, "erased": 2, "paused": 1}
    assert pairs(memories) == [(OLD.prompt, OLD.answer)]
