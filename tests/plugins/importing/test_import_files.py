import json
from datetime import UTC, datetime
from pathlib import Path

import pytest
from moving_support import counts, imported, stored, texts

from hipocampo import InvalidInput

PEERS = Path(__file__).parent / "peers"
CLEAN = (
    "content,memory_type,categories,happened_at,pinned\n"
    '"Año nuevo, two\nlines",decision,"db,ops",2025-03-04,true\n'
    "Second,event,,2025-11-24,false\n"
)
OBJECTS = [
    {
        "content": "Año nuevo, two\nlines",
        "memory_type": "decision",
        "categories": ["db", "ops"],
        "happened_at": "2025-03-04",
        "pinned": True,
    },
    {"content": "Second", "happened_at": "2025-11-24", "project": None},
]
LINES = "\n".join(map(json.dumps, OBJECTS))


def dated(first, second):
    return CLEAN.replace("2025-03-04", first).replace("2025-11-24", second)


def day(*parts):
    return datetime(*parts, tzinfo=UTC)


SAME = {
    "clean.csv": CLEAN,
    "bom-crlf.CSV": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "decomposed.csv": CLEAN.replace("ñ", "n\u0303"),
    "titled.csv": "Notes\nExported,today\n\n" + CLEAN + ",,,,\n  \n",
    "semicolons.csv": "sep=;\n Content ;Memory Type;TAGS;Date;Pinned;\n"
    '"Año nuevo, two\nlines"; Decision;db,ops;04.03.2025;YES;\n\nSecond;;;24.11.2025;;\n',
    "no-suffix": CLEAN,
    "month-first.csv": dated("3/4/2025", "11/24/2025"),
    "year-first.csv": dated("2025/03/04", "2025/11/24 12:00 AM"),
    "words.csv": dated("4 de marzo de 2025", '"Nov 24, 2025"'),
    "epoch.csv": dated("1741046400", "1763942400000"),
    "list.json": json.dumps(OBJECTS, indent=2),
    "wrapped.json": json.dumps({"app": {"name": "x"}, "memories": OBJECTS}),
    "lines.jsonl": "\ufeff" + LINES.replace("}\n", "}\r\n\r\n"),
    "lines.json": LINES,
    "list.jsonl": json.dumps(OBJECTS),
    "results.json": json.dumps({"count": 2, "next": None, "results": OBJECTS}),
    "records.json": json.dumps({"source": {"sdk": "python"}, "records": OBJECTS}, indent=2),
    "fenced.json": f"```json\n{json.dumps(OBJECTS, indent=2)}\n```",
    "fenced.jsonl": f"```\n{LINES}\n```\n",
    "fenced.csv": f"```csv\n{CLEAN}```\n",
    "gaps.jsonl": LINES.replace('"project": null', '"tags": NaN, "memory_type": NaN'),
    "gaps.json": json.dumps(OBJECTS).replace('"project": null', '"tags": NaN, "n": -Infinity'),
    "total.csv": CLEAN + "Total,,2,,\n",
    "short-total.csv": CLEAN + "Total: 2 notes\n",
    "total-aside.csv": CLEAN + "2,Grand total,,,\n",
    "links.csv": CLEAN.replace("db,ops", "[[db]], [[ops|Operations]]"),
    "hashtags.csv": CLEAN.replace("db,ops", "#db #ops"),
}


@pytest.mark.parametrize("name", SAME)
def test_files_as_people_save_them_give_one_result(memories, write, name):
    imported(memories, write(name, SAME[name]))
    assert [
        (m.content, m.memory_type, m.categories, m.happened_at, m.pinned) for m in stored(memories)
    ] == [
        ("Año nuevo, two\nlines", "decision", ["db", "ops"], day(2025, 3, 4), True),
        ("Second", "event", [], day(2025, 11, 24), False),
    ]


REFUSED = {
    "ambiguous.csv": (dated("03/04/2025", "05/06/2025"), "line 2.*03/04/2025.*--date-order dmy"),
    "mixed.csv": (dated("3/4/2025", "13/1/2025") + "C,,,1/13/2025,\n", "line 2.*ambiguous"),
    "short-year.csv": (dated("2025-03-04", "24/11/25"), "line 4.*--date-order ymd"),
    "spaced.csv": (dated("03 04 2025", ""), "line 2.*not a whole date"),
    "no-year.csv": (dated("4 March", ""), "line 2.*not a whole date"),
    "no-such-day.csv": (dated("2025-02-30", ""), "line 2.*not in the calendar"),
    "serial.csv": (dated("45720", ""), "line 2.*serial number"),
    "windows.csv": (CLEAN.encode("cp1252"), "line 2.*not UTF-8.*--encoding"),
    "wide.csv": (CLEAN.encode("utf-16"), "line 1.*not UTF-8.*--encoding"),
    "wide": (LINES.encode("utf-16"), "line 1.*not UTF-8.*--encoding"),
    "comma.csv": ("content,code\nOne, two,x\n", "line 2.*more cells"),
    "break.csv": ("content,code\nOne\ntwo,x\n", "line 2.*1 of the header's 2"),
    "quote.csv": ('content,code\nA,x\n"Open,x\nB,y\n', "line 3.*quote is not closed"),
    "twice.csv": ("content,Content\nA,B\n", "two columns"),
    "headless.csv": ("A note,event\n", "column named content"),
    "unnamed.csv": ("body,kind\nOne,text\nTwo,image\n", "column named content"),
    "empty.csv": ("\n", "empty"),
    "cut.json": (json.dumps(OBJECTS, indent=1)[:-20], "line 15.*not JSON"),
    "cut.jsonl": (LINES[:-5], "line 2.*not JSON"),
    "twice.json": ('[{"content": "A", "content": "B"}]', "stands twice"),
    "other.json": ('[{"body": "A"}]', "no field named content. It has: body"),
    "deep.json": ("[" * 100_000, "nested more than"),
    "deep.jsonl": ('{"content":' + "[" * 100_000, "nested more than"),
    "long.json": (json.dumps(["x" * (2**24 + 1)]), "the limit"),
    "long.md": ("x" * (2**20 + 1), "the limit"),
    "nul.csv": ("content\nA\nB\0C\n", "line 3: has a NUL character"),
    "digits.json": (f'[{{"content": "A", "n": {"7" * 5000}}}]', "line 1.*too many digits"),
    "digits.jsonl": (f'{{"content": "A", "n": {"7" * 5000}}}', "line 1.*too many digits"),
    "exponent.json": (f'[{{"content": "A", "n": 1e{"7" * 50}}}]', "line 1.*too many digits"),
    "what.bin": ("Something", "--format"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_what_cannot_be_read_for_certain_is_refused_with_its_cause(memories, write, name):
    content, complaint = REFUSED[name]
    with pytest.raises(InvalidInput, match=complaint):
        imported(memories, write(name, content))
    assert memories.log() == []


def test_digits_and_nan_inside_a_long_text_stay_text(memories, write):
    text = 'NaN \\" ' * 9 + "7" * 5000
    rows = [{"content": "B", "a": text, "b": float("nan")}]
    imported(memories, write("a.json", json.dumps({"log": text * 120, "memories": rows})))
    assert stored(memories)[0].metadata["a"] == text


def test_options_settle_the_encoding_and_the_order_of_dates(memories, write):
    file = write("a.csv", dated("03/04/2025", "05/06/25 14:30").encode("cp1252"))
    imported(memories, file, encoding="cp1252", date_order="dmy")
    assert [(m.content[:3], m.time) for m in stored(memories)] == [
        ("Año", day(2025, 4, 3)),
        ("Sec", day(2025, 6, 5, 14, 30)),
    ]


def test_unknown_fields_and_lines_above_the_header_are_reported(memories, write):
    report = imported(memories, write("a.csv", "My notes\ncontent,type,Owner\nA,idea,me\n"))
    assert stored(memories)[0].metadata.items() >= {"Owner": "me", "type": "idea"}.items()
    assert "line 1" in report["notices"][0] and "'Owner'" in report["notices"][2]


def test_the_fields_of_a_profile_fact_make_one(memories, write):
    imported(memories, write("a.json", '{"summary": "My wife is a nurse", "extra": "At night"}'))
    [fact] = stored(memories)
    assert (fact.target, fact.attachments) == ("memory_items", {"extra": "At night"})
    assert "relationships" in fact.categories


def test_a_vault_gives_a_memory_for_each_note_and_accounts_for_the_rest(memories, write, tmp_path):
    front = "---\r\ntags:\r\n  - db\r\n  - no\r\ncreated: 04/03/2025\r\nversion: 1.10\r\n---\r\n"
    write("vault/Pool size.md", f"\ufeff{front}Keep it at ten. See [[Limits]].\r\n")
    write(
        "vault/a/b.MD", "---\ntitle: Limits\ntype: decision\ndate: 24/11/2025\n---\n# Limits\nTen."
    )
    write("vault/CLAUDE.md", "# Rules\n\n- Run the tests\n\n---\n\nMore")
    write("vault/template.md", "---\ndate: <% today %>\n---\nFill me in")
    write("vault/bomb.md", "---\na: &a [x, x]\nb: [*a, *a]\n---\nText")
    write("vault/broken.md", "---\na: b: c\n---\nText")
    for other in ("empty.md", "photo.png", ".obsidian/app.md"):
        write(f"vault/{other}", "")
    (tmp_path / "vault" / "link.md").symlink_to(write("outside.md", "Private"))
    report = imported(memories, tmp_path / "vault")
    assert counts(report) == {"added": 7, "skipped": 4}
    assert len(report["notices"]) == 3
    notes = {memory.metadata["file"]: memory for memory in stored(memories)}
    pool, limits = notes["Pool size.md"], notes["a/b.MD"]
    assert pool.content == "Pool size\n\nKeep it at ten. See [[Limits]].\n\nversion: 1.10"
    assert (pool.categories, pool.time) == (["db", "no"], day(2025, 3, 4))
    assert pool.metadata["version"] == "1.10"
    assert (limits.content, limits.memory_type) == ("# Limits\nTen.", "decision")
    assert texts(memories)[:2] == ["Rules\n\nRun the tests", "Rules\n\nMore"]
    assert "b: [*a, *a]" in notes["bomb.md"].content and "a: b: c" in notes["broken.md"].content


def test_front_matter_that_is_not_ours_loses_nothing_and_refuses_nothing(memories, write):
    write("vault/a.md", "---\nproject: [[Shop]]\ncategory: ops\ntags: [db, x]\n---\na")
    file = write("vault/b.md", "---\n# b: never on Friday\n---\nBody")
    assert "'project'" in imported(memories, file.parent)["notices"][0]
    first, second = stored(memories)
    assert (first.categories, first.metadata["project"]) == (["ops", "db", "x"], [["Shop"]])
    assert "never on Friday" in second.content


def test_text_in_another_encoding_is_refused_rather_than_garbled(memories, write):
    file = write("a.csv", "content\r\nHello".encode("utf-16-le"))
    with pytest.raises(InvalidInput, match=r"line 1.*--encoding utf-16"):
        imported(memories, file)
    with pytest.raises(InvalidInput, match=r"a\.md: line 1.*import this one alone"):
        imported(memories, write("vault/a.md", "Año".encode("cp1252")).parent)
    imported(memories, file, encoding="utf-16-le")
    assert texts(memories) == ["Hello"]


def test_dates_as_note_takers_and_spreadsheets_write_them(memories, write):
    spellings = ["202503141430", "2025-03-14 14.30", "14/03/2025 2:30 p. m.", "14-Mar-25"]
    rows = "".join(f"Note {each},{each}\n" for each in spellings)
    imported(memories, write("a.csv", f"content,date\n{rows}"))
    assert [m.time for m in stored(memories)] == [day(2025, 3, 14, 14, 30)] * 3 + [day(2025, 3, 14)]


def test_one_column_keeps_its_commas_and_a_value_is_no_header(memories, write):
    imported(memories, write("a.csv", 'Content\r\nHola, mundo\r\n"Uno; dos"\r\n'))
    imported(memories, write("b.csv", "text,tags\nFirst,a\ncontent,b\n"))
    assert texts(memories) == ["Hola, mundo", "Uno; dos", "First", "content"]


def test_the_originals_words_for_pinned_are_read(memories, write):
    rows = "content,critico,nivel\nA,TRUE,\nB,,automatica\nC,false,episodica\n"
    imported(memories, write("a.csv", rows))
    assert [each.pinned for each in stored(memories)] == [True, True, False]


def test_an_edited_note_updates_its_memory_unless_that_was_edited_too(memories, write):
    folder = write("vault/a.md", "a one").parent
    write("vault/b.md", "b one")
    imported(memories, folder)
    memories.update(2, content="b mine")
    write("vault/a.md", "a two")
    write("vault/b.md", "b two")
    report = imported(memories, folder)
    assert counts(report) == {"added": 1, "updated": 1}
    assert texts(memories) == ["a two", "b mine", "b two"]
    memories.undo(report["operation"])
    assert texts(memories) == ["a one", "b mine"]
    imported(memories, folder)
    assert texts(memories) == ["a two", "b mine", "b two"]


def test_the_reference_servers_graph_becomes_facts_that_stand_alone(memories):
    assert imported(memories, PEERS / "memory.jsonl")["format"] == "mcp-memory"
    assert texts(memories) == [
        "default_user (person): Drinks green tea in the morning",
        "default_user (person): Su hermana vive en Cádiz",
        "billing-api (service): Listens on port 8443",
        'billing-api (service): Restart with "make up",\nnever with kill',
        "billing-api (service): Retries webhooks three times",
        "staging (environment)",
        "billing-api is deployed to staging",
    ]
    assert "relationships" in stored(memories)[1].categories


def test_mcp_memory_services_export_keeps_tags_times_and_what_is_superseded(memories, write):
    file = PEERS / "mcp-memory-service.json"
    assert imported(memories, file)["format"] == "mcp-memory-service"
    port, backup, choice = stored(memories)
    [old] = stored(memories, "retired")
    assert (old.content[-4:], old.replaced_by, port.content[-4:]) == ("6379", port.id, "6380")
    assert (backup.categories, backup.metadata["ticket"]) == (["operación"], "OPS-12")
    records = json.loads(file.read_text())["memories"]
    assert choice.memory_type == "decision"
    assert choice.time.timestamp() == pytest.approx(records[3]["created_at"], abs=1e-5)
    records[2]["metadata"]["access_count"] = 3
    later = write("dashboard.json", json.dumps({"exported_memories": 4, "memories": records}))
    assert counts(imported(memories, later)) == {"updated": 1, "present": 3}
