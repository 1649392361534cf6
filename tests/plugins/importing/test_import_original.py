import json
import shlex
import uuid
from datetime import UTC, datetime

import psycopg
import pytest
from moving_support import counts, exported, imported, stored, tables_with, texts
from psycopg.conninfo import conninfo_to_dict, make_conninfo

from hipocampo import InvalidInput
from hipocampo.plugins.importing.formats.connection import public_url, snapshot

FACT, OTHER_FACT = "0b0e7a52-6f0c-4a57-9d55-0d1c5a1f0001", "0b0e7a52-6f0c-4a57-9d55-0d1c5a1f0002"
PASSWORD = "hunter2 $x'#"
STAMPS = """created_at timestamptz NOT NULL DEFAULT '2025-05-06 07:08+02',
            updated_at timestamptz NOT NULL DEFAULT now(), user_id varchar"""
FIRST = f"""
    CREATE EXTENSION vector;
    CREATE TABLE memoria_vectorial (id bigserial PRIMARY KEY, contenido text, metadatos jsonb,
        embedding vector(768), code_snippet text);
    CREATE TABLE resources (id varchar, name varchar, description text, url text, extra jsonb,
        {STAMPS});
    CREATE TABLE memory_items (id varchar, resource_id varchar, memory_type varchar, summary text,
        happened_at timestamp, extra jsonb, embedding vector(4096), {STAMPS});
    CREATE TABLE memory_categories (id varchar, name varchar, description text, embedding vector,
        summary text, {STAMPS});
    CREATE TABLE category_items (id varchar, item_id varchar, category_id varchar, {STAMPS});
    INSERT INTO memoria_vectorial VALUES
        (2, 'None of the metadata', NULL, array_fill(1, ARRAY[768])::vector, 'ls -la'),
        (3, 'Same words', '{{"type": "decision", "code": "bugfix", "categories": ["trigger:php"],
             "date": "2025-03-04", "source": "mcp", "session_id": "s1"}}', NULL, NULL),
        (4, 'Same words', '{{"type": "decision", "code": "bugfix", "categories": ["trigger:php"],
             "date": "2025-03-04", "source": "mcp", "session_id": "s1"}}', NULL, NULL),
        (7, '[CHECKPOINT 7d] Joined', '{{"tipo": "checkpoint", "fecha": "2025-06-01T10:30:00",
             "proyecto": "shop", "tags": ["linux"]}}', NULL, NULL),
        (9, 'A node', '{{"id": "ID_1750000000000_ab12", "path": "garden > roses",
             "type": "brain_node_v6"}}', NULL, NULL),
        (10, NULL, '[1]', NULL, 'Only a snippet'),
        (11, NULL, 'null', NULL, NULL);
    INSERT INTO resources VALUES ('r1', 'Diary', 'Paper', 'https://me:hunter2@example.org/d', NULL);
    INSERT INTO memory_items VALUES
        ('{FACT}', NULL, 'profile', 'Runs on Sundays', NULL,
         '{{"extra": "Ten km", "categories": ["habits", "sport"], "date": "2025-05-06"}}'),
        ('{OTHER_FACT}', 'r1', 'event', 'Su hermana se mudó', '2024-01-02 03:04', NULL);
    INSERT INTO memory_categories VALUES ('c1', 'habits', 'Hábitos'), ('c2', 'habits', 'Hábitos'),
        ('c3', 'travel', 'Viajes');
    INSERT INTO category_items VALUES ('1', '{FACT}', 'c1'), ('2', '{FACT}', 'c2'),
        ('3', '{OTHER_FACT}', 'c3'), ('4', '{OTHER_FACT}', 'c3');
"""
MIDDLE = """
    UPDATE memoria_vectorial SET embedding = NULL;
    ALTER TABLE memoria_vectorial ALTER embedding TYPE vector(1024);
    ALTER TABLE memory_items ALTER id TYPE uuid USING id::uuid;
    CREATE TABLE query_stats AS SELECT generate_series(1, 3) AS id;
    CREATE TABLE watches (id serial, pattern text, webhook_url text);
"""
LATEST = """
    ALTER TABLE memoria_vectorial ADD summary text, ADD summary_embedding vector(1024),
        ADD contenido_tsv tsvector GENERATED ALWAYS AS (to_tsvector('spanish', contenido)) STORED;
    INSERT INTO memoria_vectorial (id, contenido, metadatos, summary) VALUES
        (12, 'Never force a push', '{"nivel": "automatica", "autor": "usuario"}', 'A rule on git');
    CREATE TABLE memoria_historica (id bigserial, contenido text, tags jsonb, embedding text,
        archived_at timestamptz DEFAULT now());
    INSERT INTO memoria_historica (contenido, tags, embedding) VALUES
        ('Archived', '{"original_id": 5, "date": "2024-02-03", "code": "old"}', ''),
        ('Archived, its id in use', '{"original_id": 3}', '');
    CREATE TABLE memory_links AS SELECT '2' AS source_id, '3' AS target_id;
    CREATE TABLE memoria_vectorial_chunks AS SELECT 2 AS parent_id, 'No meta' AS contenido;
"""
SHAPES = {
    "first": (FIRST, {"added": 8, "skipped": 1}),
    "middle": (FIRST + MIDDLE, {"added": 8, "skipped": 4}),
    "latest": (FIRST + MIDDLE + LATEST, {"added": 11, "skipped": 6}),
    "tags as text": (
        FIRST + MIDDLE + LATEST + "ALTER TABLE memoria_historica ALTER tags TYPE text",
        {"added": 11, "skipped": 6},
    ),
}


@pytest.fixture
def original(new_database):
    def build(statements=FIRST):
        url = new_database()
        run(url, statements)
        return url

    return build


def run(url, statements):
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute(statements)


def dump(url):
    with psycopg.connect(url) as connection:
        tables = connection.execute(
            "SELECT oid::regclass::text, relkind FROM pg_class WHERE oid >= 16384 ORDER BY 1"
        ).fetchall()
        return tables, [
            connection.execute(f"SELECT xmin::text, t::text FROM {name} t").fetchall()
            for name, kind in tables
            if kind == "r"
        ]


def day(*parts):
    return datetime(*parts, tzinfo=UTC)


@pytest.mark.parametrize("shape", SHAPES)
def test_every_shape_is_imported_whole_and_left_unchanged(memories, original, shape):
    statements, expected = SHAPES[shape]
    url = original(statements)
    before = dump(url)
    report = imported(memories, url)
    assert counts(report) == expected
    assert dump(url) == before
    bare, same, again, checkpoint, node, snippet = map(memories.get, (2, 3, 4, 7, 9, 10))
    assert bare.texts == {"content": "None of the metadata", "code_snippet": "ls -la"}
    assert bare.time == same.time == day(2025, 3, 4)
    assert same.content == again.content == "Same words"
    assert (same.memory_type, same.code, same.session_id) == ("decision", "bugfix", "s1")
    assert (same.categories, same.metadata["source"]) == (["trigger:php"], "mcp")
    assert (checkpoint.time, checkpoint.project) == (day(2025, 6, 1, 10, 30), "shop")
    assert (node.project, node.metadata["type"]) == ("garden", "brain_node_v6")
    assert node.time.timestamp() == 1_750_000_000
    assert (snippet.content, snippet.metadata["metadatos"]) == ("Only a snippet", [1])
    fact, family = memories.get(FACT), memories.get(OTHER_FACT)
    assert (fact.categories, fact.attachments) == (["habits", "sport"], {"extra": "Ten km"})
    assert fact.time == day(2025, 5, 6, 5, 8)
    assert (family.memory_type, family.categories) == ("profile", ["travel", "relationships"])
    assert (family.time, family.metadata["resource_id"]) == (day(2024, 1, 2, 3, 4), "r1")
    assert report["reasons"][0]["places"] == ["memoria_vectorial 11"]
    everything = exported(memories).decode()
    assert "Viajes" in everything and "https://me@example.org/d" in everything
    if LATEST in statements:
        assert (memories.get(5).content, memories.get(5).time) == ("Archived", day(2024, 2, 3))
        assert "Archived, its id in use" in texts(memories)
        assert memories.get(12).pinned and memories.get(12).metadata["summary"] == "A rule on git"
        assert any("memory_links" in each["reason"] for each in report["reasons"])
    assert imported(memories, url)["operation"] is None


def test_a_later_import_brings_what_the_original_has_gained(memories, original):
    url = original()
    memories.save("memoria_vectorial", "Ours, one")
    memories.save("memoria_vectorial", "Ours, two")
    assert imported(memories, url)["renumbered"] == 1
    assert memories.get(2).content == "Ours, two"
    run(url, "UPDATE memoria_vectorial SET contenido = 'Corrected' WHERE id IN (9, 11)")
    assert counts(imported(memories, url)) == {"added": 1, "updated": 1, "present": 7}
    assert memories.get(9).content == "Corrected"


ONE_TABLE = """DROP TABLE IF EXISTS memoria_vectorial;
    CREATE TABLE memoria_vectorial (id bigserial PRIMARY KEY, contenido text, metadatos jsonb);
    INSERT INTO memoria_vectorial (contenido) VALUES ('Welcome'), ('{0} one'), ('{0} two');"""
CORRECT = "UPDATE memoria_vectorial SET contenido = contenido || ', corrected' WHERE id = {}"


def test_another_database_at_the_same_url_replaces_nothing(memories, original):
    url = original(ONE_TABLE.format("Laptop"))
    imported(memories, url)
    run(url, ONE_TABLE.format("Desktop"))
    assert counts(imported(memories, url)) == {"added": 2, "present": 1}
    run(url, CORRECT.format(2))
    assert counts(imported(memories, url)) == {"updated": 1, "present": 2}
    assert texts(memories)[1:] == [
        "Laptop one",
        "Laptop two",
        "Desktop one, corrected",
        "Desktop two",
    ]


def name_rows_by_url_alone(memories):
    """Rewrite the ledger as the first release wrote it."""
    url = memories.sql.value("SELECT url FROM hipocampo.resources WHERE namespace = %(namespace)s")
    memories.sql.run(
        """UPDATE hipocampo.imported
           SET origin = sha256(decode(%(url)s || ' memoria_vectorial ' || id, 'escape'))
           WHERE namespace = %(namespace)s""",
        url=url,
    )


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        (CORRECT.format(2), {"updated": 1, "present": 2}),
        (ONE_TABLE.format("Desktop"), {"added": 2, "present": 1}),
    ],
    ids=["edited", "another"],
)
def test_what_the_first_release_imported_is_updated_only_by_its_own_database(
    memories, original, change, expected
):
    url = original(ONE_TABLE.format("Laptop"))
    imported(memories, url)
    name_rows_by_url_alone(memories)
    run(url, change)
    assert counts(imported(memories, url, dry_run=True)) == expected
    assert counts(imported(memories, url)) == expected
    run(url, CORRECT.format(1) + ";" + CORRECT.format(3))
    assert counts(imported(memories, url)) == {"updated": 2, "present": 1}


def test_an_erased_row_takes_its_resource_and_category_and_stays_out(memories, original):
    url = original(FIRST + MIDDLE + LATEST)
    imported(memories, url)
    for memory_id in (OTHER_FACT, FACT, 3, 7):
        memories.erase(memory_id)
    run(
        url,
        """UPDATE memoria_vectorial SET metadatos = metadatos || '{"uses": 3}' WHERE id = 3;
           INSERT INTO memoria_historica (contenido, tags)
               SELECT contenido, metadatos || '{"original_id": 7}' FROM memoria_vectorial
               WHERE id = 7;
           DELETE FROM memoria_vectorial WHERE id = 7""",
    )
    report = imported(memories, url)
    assert (report["added"], report["updated"], report["present"]) == (0, 0, 7)
    assert tables_with(memories, "Diary", "travel", "Viajes", "Hábitos", "Joined") == []
    assert b"Routines" in exported(memories)


def test_secrets_in_the_originals_resources_and_categories_are_masked(memories, original):
    key = "ghp_" + "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7bC0eF3hI6"
    url = original(
        f"""{FIRST}
        INSERT INTO resources VALUES ('r2', '{key}', 'Use {key}', 'https://example.org/a%20{key}',
            '{{"auth": "{key}"}}');
        UPDATE memory_categories SET summary = 'The token is {key}'"""
    )
    report = imported(memories, url)
    assert report["resources"] == 3 and key not in json.dumps(report)
    assert tables_with(memories, key) == []


def test_the_connection_cannot_write(original):
    with (
        pytest.raises(InvalidInput, match="read-only"),
        snapshot(conninfo_to_dict(original())) as connection,
    ):
        connection.execute("DELETE FROM memoria_vectorial")


def test_the_env_file_leads_to_the_database_and_the_hint_goes_once_followed(
    memories, original, write, monkeypatch
):
    settings = {"password": PASSWORD} | conninfo_to_dict(original())
    names = {
        "HOST": "host",
        "PORT": "port",
        "NAME": "dbname",
        "USER": "user",
        "PASSWORD": "password",
    }
    lines = [
        f"DB_{n}={json.dumps(settings[key])}\r\n" for n, key in names.items() if key in settings
    ]
    file = write("old place/.env", "\ufeff" + "".join(lines) + "NVIDIA_API_KEY=dummy\r\n")
    check = memories.kernel.registry.get("checks", "importing")
    assert list(check.run(memories)) == []
    monkeypatch.setenv("ENV_PATH", str(file))
    command = f"hipocampo import '{file}'"
    assert command in next(check.run(memories)).remedy
    assert command in " ".join(memories.search("anything").notices)
    guest = memories.kernel.memories(memories.namespace, operator=False)
    assert list(check.run(guest)) == [] and "import" not in " ".join(guest.search("any").notices)
    report = imported(memories, file)
    assert len(stored(memories)) == 8
    shown = json.dumps(report) + exported(memories).decode() + repr(memories.log())
    assert settings["password"] not in shown
    assert list(check.run(memories)) == [] and not memories.search("zzzz qqqq").notices
    memories.undo(report["operation"])
    assert command in next(check.run(memories)).remedy


def test_the_originals_tables_in_our_own_database_are_noticed(original, make_kernel):
    url = make_conninfo(**{"password": PASSWORD} | conninfo_to_dict(original()))
    memories = make_kernel(database_url=url, plugins={"local": False}).memories()
    check = memories.kernel.registry.get("checks", "importing")
    [finding] = check.run(memories)
    assert conninfo_to_dict(url)["password"] not in finding.remedy
    _, _, source, *_ = shlex.split(finding.remedy.split("`")[1])
    assert imported(memories, source)["added"] == 8
    assert list(check.run(memories)) == []


def test_no_refusal_shows_a_password(memories, database_url, new_database):
    settings = conninfo_to_dict(database_url)
    missing = public_url(settings | {"dbname": f"no_{uuid.uuid4().hex}", "user": "nobody"})
    for password, complaint in [
        ("hunter2", "cannot be read"),
        ("x@hunter2", "not valid"),
        ("hunter2/x", "not valid"),
        ("hunter2%zz", "not valid"),
    ]:
        with pytest.raises(InvalidInput, match=complaint) as refusal:
            imported(memories, missing.replace("nobody@", f"nobody:{password}@"))
        assert "hunter2" not in str(refusal.value)
    with pytest.raises(InvalidInput, match="no importer") as refusal:
        imported(memories, "postgres:/nobody:hunter2@somewhere/db")
    assert "hunter2" not in str(refusal.value)
    with pytest.raises(InvalidInput, match="neither memoria_vectorial nor memory_items"):
        imported(memories, new_database())
