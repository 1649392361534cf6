"""What a memory inherited, and the memories that hold beside it, in an import and an export."""

import json

from moving_support import exported, imported

NOTES = "memoria_vectorial"


def test_an_import_inherits_and_an_export_carries_the_relations(memories, tmp_path):
    def note(where, content, **fields):
        return where.save(NOTES, content, **fields).memory.id

    rule = note(memories, "Deploy only on Mondays", pinned=True, project="shop")
    source, export = tmp_path / "notes.jsonl", tmp_path / "export.jsonl"
    source.write_text(json.dumps({"content": "Deploy only on Tuesdays", "supersedes": [rule]}))
    imported(memories, str(source))
    heir = memories.get(memories.get(rule).replaced_by)
    assert (heir.pinned, heir.project) == (True, "shop")

    other, erased = note(memories, "Deploy the blog on Fridays"), note(memories, "A secret")
    memories.update(heir.id, distinct_from=[other, erased])
    memories.erase(erased)
    export.write_bytes(exported(memories))
    elsewhere = memories.kernel.memories(f"{memories.namespace}-copy")
    for number in range(5):
        note(elsewhere, f"This takes id {number}")
    imported(elsewhere, str(export))
    [copy] = elsewhere.catalogue.where("pinned AND status = 'live'")
    assert copy.own_fingerprint() == heir.own_fingerprint() is not None
    apart = [elsewhere.get(id).content for id in copy.distinct_from]
    assert apart == ["Deploy the blog on Fridays"]
