"""The files of other memory servers, in the shapes that they and their forks write."""

import json
import sqlite3
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

import pytest
from moving_support import counts, imported, stored, texts

ENTITY = {"name": "billing", "entityType": "service", "observations": ["Listens on 8443"]}
EDGE = {"from": "billing", "to": "staging", "relationType": "runs_on"}
TYPED = [{"type": "entity", **ENTITY}, {"type": "relation", **EDGE}]
MARCH = datetime(2025, 3, 1, 10, tzinfo=UTC)


def lines(*values):
    return "\n".join(map(json.dumps, values))


GRAPHS = {
    "object.json": json.dumps({"entities": [ENTITY], "relations": [EDGE]}),
    "indented.json": json.dumps({"entities": TYPED[:1], "relations": TYPED[1:]}, indent=2),
    "object.jsonl": json.dumps({"entities": [ENTITY], "relations": [EDGE]}),
    "untyped.jsonl": lines(ENTITY, EDGE),
    "underscore.jsonl": lines({"_type": "entity", **ENTITY}, {"_type": "relation", **EDGE}),
    "list.json": "[" + lines(*TYPED).replace("\n", ",\n") + "]",
    "fenced.json": f"```json\n{json.dumps(TYPED, indent=1)}\n```",
    "marked.jsonl": lines({"type": "_aim", "source": "mcp-knowledge-graph"}, *TYPED),
}


@pytest.mark.parametrize("name", GRAPHS)
def test_a_graph_in_any_shape_is_the_reference_servers_file(memories, write, name):
    assert imported(memories, write(name, GRAPHS[name]))["format"] == "mcp-memory"
    assert texts(memories) == ["billing (service): Listens on 8443", "billing runs on staging"]
    assert counts(imported(memories, write("memory.jsonl", lines(*TYPED)))) == {"present": 2}


def test_a_graph_with_a_damaged_first_line_is_still_a_graph(memories, write):
    file = write("memory.json", f"// mine\n{lines(*TYPED)}")
    assert counts(imported(memories, file, skip_invalid=True)) == {"added": 2, "skipped": 1}


def test_a_record_is_not_mistaken_for_a_graph_or_for_a_list_of_records(memories, write):
    imported(memories, write("a.jsonl", lines({"content": "Audit", **ENTITY})))
    imported(memories, write("b.jsonl", lines({"content": "Call", "input": TYPED})))
    imported(memories, write("c.json", lines({"content": "Poll", "results": [{"text": "Yes"}]})))
    imported(memories, write("d.json", lines({"results": [], "text": "Vote"})))
    imported(memories, write("e.jsonl", lines(TYPED[0] | {"relations": []})))
    assert texts(memories) == [
        "Audit",
        "Call",
        "Poll",
        "Vote",
        "billing (service): Listens on 8443",
    ]


def mem0(number, text, **fields):
    name = f"{number:08}-1111-4222-8333-444444444444"
    return {"id": name, "memory": text, "created_at": "2025-03-01T02:00:00-08:00", **fields}


def test_mem0s_memories_keep_their_time_and_follow_its_changes(memories, write):
    paris, tea = mem0(1, "Lives in Paris", categories=["location"]), mem0(2, "Likes tea")
    imported(memories, write("a.json", json.dumps({"results": [paris, tea], "relations": []})))
    assert (stored(memories)[0].time, stored(memories)[0].categories[0]) == (MARCH, "location")
    rome = mem0(3, "Lives in Rome")
    later = [paris | {"replaced_by": rome["id"]}, tea | {"memory": "Likes green tea"}, rome]
    report = imported(memories, write("b.json", json.dumps({"records": later})))
    assert counts(report) == {"added": 1, "updated": 2}
    assert texts(memories) == ["Likes green tea", "Lives in Rome"]
    assert memories.get(1).replaced_by == "3"
    assert imported(memories, write("c.json", '{"results": []}'))["records"] == 0


def test_a_date_tags_and_a_project_are_read_from_nested_metadata(memories, write):
    details = {"created_at": "2025-03-01T10:00:00Z", "tags": ["db"], "project": "shop"}
    rows = [
        {"text": "A", "metadata": details},
        {"text": "B", "date": "2024-01-05", "metadata": details},
        {"text": "C", "metadata": {"created_at": "soon", "project": ["a", "b"]}},
    ]
    report = imported(memories, write("a.json", json.dumps({"memories": rows})))
    first, second, third = stored(memories)
    assert (first.time, first.categories, first.project) == (MARCH, ["db"], "shop")
    assert (second.time.year, third.happened_at, third.project) == (2024, None, None)
    assert "item 3" in report["notices"][0]


def test_mcp_memory_services_database_retires_what_lost_a_conflict(memories, tmp_path):
    export = Path(__file__).parent / "peers" / "mcp-memory-service.json"
    assert "sqlite_vec.db" in imported(memories, export)["notices"][-1]
    port, _, backup, choice = json.loads(export.read_text())["memories"]
    with closing(sqlite3.connect(tmp_path / "sqlite_vec.db")) as database, database:
        database.execute(
            """CREATE TABLE memories (id INTEGER PRIMARY KEY, content_hash, content, tags,
               memory_type, metadata, created_at REAL, deleted_at, superseded_by)"""
        )
        gone = port | {"content": "Deleted", "content_hash": "0"}
        for row, deleted, winner in [
            (port, None, None),
            (backup, None, choice["content_hash"]),
            (choice, None, None),
            (gone, 1798700999.0, None),
        ]:
            values = [row["content_hash"], row["content"], ",".join(row["tags"])]
            values += [row["memory_type"], json.dumps(row["metadata"]), row["created_at"]]
            database.execute(
                "INSERT INTO memories VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?)",
                [*values, deleted, winner],
            )
    report = imported(memories, tmp_path / "sqlite_vec.db")
    assert (report["format"], report["added"], report["skipped"]) == ("mcp-memory-service", 0, 1)
    assert texts(memories) == [port["content"], choice["content"]]
    assert backup["content"] in texts(memories, "retired")


def test_a_note_that_starts_with_total_is_no_row_of_totals(memories, write):
    rows = ["First,,1", "Total outage on Friday,,2", "Total,04.03.2025,3", "Total 40 EUR,,"]
    file = write("a.csv", "\n".join(["content,date,hours", *rows, 'TOTAL:,,"1,206.50"']))
    report = imported(memories, file, date_order="dmy")
    assert texts(memories) == ["First", "Total outage on Friday", "Total", "Total 40 EUR"]
    assert report["reasons"][0]["places"] == ["line 6"]
