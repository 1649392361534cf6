import json

import pytest
from inspection import tables_holding

from hipocampo import Draft, Operation, hookimpl, kinds
from hipocampo.plugins.saving.credentials import check, scan
from hipocampo.plugins.saving.credentials.places import Masker

SECRET = "q7Zx9Kp2Lm4Vb8Nc"
TOKEN = "ghp_" + "q7Zx" * 9
TECHNICAL = "memoria_vectorial"


def store_in_clear(memories, content, target=TECHNICAL, **fields):
    """As a release with other rules would have."""
    draft = Draft(target=target, content=content, memory_type="event", **fields)

    def work(writer):
        writer.add([memory := writer.new(draft)])
        return memory

    return memories.write(work, Operation("save"))


def findings(memories):
    return {each.name: each for each in check.SecretsCheck().run(memories)}


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ({"aws_secret_access_key": SECRET}, {"aws_secret_access_key": "[masked-API-key]"}),
        ({"Contraseña": "swordfish"}, {"Contraseña": "[masked-password]"}),
        ({"db": [{"password": 123456}]}, {"db": [{"password": "[masked-password]"}]}),
        ({"Authorization": f"Bearer {SECRET}"}, {"Authorization": "Bearer [masked-access-token]"}),
        ({"Cookie": f"a=b; sid={SECRET}"}, {"Cookie": "a=b; sid=[masked-cookie]"}),
        ({"args": ["--token", SECRET]}, {"args": ["--token", "[masked-access-token]"]}),
        ({"name": "DB_PASS", "value": SECRET}, {"name": "DB_PASS", "value": "[masked-password]"}),
        (
            {"secrets": {"db": SECRET, "user": "app2024"}},
            {"secrets": {"db": "[masked-secret]", "user": "app2024"}},
        ),
        ({TOKEN: 1, f"{TOKEN}a": 2}, {"[masked-GitHub-token]": 1, "[masked-GitHub-token] 2": 2}),
        ({"max_tokens": 100000, "password": "${PASSWORD}", "token": True, "key": "SHOP-12"}, None),
    ],
)
def test_metadata_is_judged_with_its_keys(given, expected):
    masked, again = Masker().masked(given), Masker()
    assert masked == (expected or given)
    assert (again.masked(masked), again.secrets) == (masked, [])


def test_labels_and_filters_are_masked(memories):
    labels = {"code": TOKEN, "project": TOKEN, "session_id": TOKEN}
    labels["categories"] = [TOKEN, f"{TOKEN}a"]
    saved = memories.save(TECHNICAL, "The deploy failed", **labels).memory
    assert saved.categories == ["[masked-GitHub-token]"]
    assert [hit.id for hit in memories.search("deploy", **labels).hits] == [saved.id]
    assert "masked" in memories.search("deploy", memory_type=TOKEN).notices[0]
    assert "query_log" in tables_holding(memories, "masked-github")
    assert not tables_holding(memories, "q7zx")


def test_the_source_is_masked_when_saved_and_when_already_stored(cli, memories):
    saved = memories.save(TECHNICAL, "A note", source=f"ci {TOKEN}").memory
    assert saved.source == "ci [masked-GitHub-token]"
    store_in_clear(memories, "An old note", source=TOKEN)
    assert "GitHub token in the source" in cli("secrets", "--mask", "--yes").stdout
    assert not tables_holding(memories, "q7zx")


def test_no_later_plugin_sees_the_secret_of_a_search(make_kernel):
    seen = []

    class Watcher:
        @hookimpl
        def hipocampo_after_search(self, search):
            seen.extend([search.query, search.request.query])

    kernel = make_kernel(extra_plugins={"watcher": Watcher()}, plugins={"local": False})
    kernel.memories().search(f"why is password={SECRET} refused")
    assert seen == ["why is password=[masked-password] refused"] * 2


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.csv", f"content,Secret access key\nThe deploy user,{SECRET}\n"),
        ("a.json", json.dumps([{"content": "The deploy user", "aws_secret_access_key": SECRET}])),
        ("a.md", f"---\napi_key: {SECRET}\n---\nThe deploy user has\n\n    DB_PASSWORD={SECRET}\n"),
    ],
)
def test_an_imported_field_with_a_secrets_name(cli, memories, tmp_path, name, text):
    (tmp_path / name).write_text(text)
    done = cli("import", tmp_path / name)
    assert SECRET not in done.stdout + done.stderr
    assert tables_holding(memories, "deploy user")
    assert not tables_holding(memories, SECRET)


def test_health_names_them_and_the_command_masks_every_version(cli, memories):
    live = store_in_clear(memories, f"Deploy with DB_PASSWORD={SECRET}")
    edited = store_in_clear(memories, f"CI uses {TOKEN}")
    memories.update(edited.id, content="CI uses a token")
    memories.update(edited.id, content="CI uses a new token")
    deleted = store_in_clear(memories, "An old note", metadata={"api_key": SECRET})
    memories.delete(deleted.id)
    retired = store_in_clear(memories, "A fact", "memory_items", attachments={"extra": TOKEN})
    clean = memories.save(TECHNICAL, "Nothing to hide", supersedes=retired.id).memory
    ids = [live.id, edited.id, deleted.id, retired.id]

    health = memories.call("hipocampo_health").text
    assert f"4 memories hold a secret in clear: {', '.join(f'id={id}' for id in ids)}." in health
    memories.call("hipocampo_auto_repair")
    listed, declined = cli("secrets"), cli("secrets", "--mask", input="n\n", check=False)
    assert "GitHub token in the content of an earlier version" in listed.stdout
    assert SECRET in memories.get(live.id).content
    assert SECRET in cli("secrets", live.id, "--reveal").stdout

    done = cli("secrets", "--mask", input="y\n")
    assert "Change every secret" in done.stdout
    assert "backups and exports" in done.stdout
    assert "q7Zx" not in health + listed.stdout + declined.stderr + done.stdout + done.stderr
    assert not tables_holding(memories, "q7zx")
    assert [each.content for each in memories.history(edited.id)] == [
        "CI uses [masked-GitHub-token]",
        "CI uses a token",
        "CI uses a new token",
    ]
    assert [memories.get(id).status for id in ids] == ["live", "live", "deleted", "retired"]
    assert memories.get(clean.id) == clean
    assert memories.search("Deploy with DB_PASSWORD").hits[0].id == live.id
    assert findings(memories)["secrets"].status == "ok"


def test_only_the_named_memories_are_masked_and_a_full_label_stays_readable(cli, memories):
    full = store_in_clear(memories, "A note", code="redis://:x@db".rjust(500, "-"))
    memories.delete(full.id)
    other = store_in_clear(memories, TOKEN)
    assert json.loads(cli("secrets", full.id, "--mask", "--yes", "--json").stdout)["masked"] == 1
    assert [each.code[-13:] for each in memories.history(full.id)] == ["redis://:*@db"] * 2
    assert findings(memories)["secrets"].detail.endswith(f": id={other.id}")


def test_a_store_that_was_never_scanned(memories, monkeypatch):
    for content in (TOKEN, "A note", f"Again {TOKEN}"):
        store_in_clear(memories, content)
    assert findings(memories)["secrets"].detail.endswith(": id=1, id=3")
    monkeypatch.setattr(check, "READ_AT_MOST", 2)
    partly = findings(memories)
    assert partly["secrets"].detail.endswith(": id=1")
    partly["secret scan"].repair()
    assert [each.detail[-10:] for each in findings(memories).values()] == ["id=1, id=3"]


def test_a_history_that_arrives_with_its_memory_is_scanned(memories):
    def work(writer):
        first = writer.new(Draft(target=TECHNICAL, content=TOKEN, memory_type="event"))
        writer.add([first.replace(content="A note", version=2)], [first])

    memories.write(work, Operation("import"))
    memories.reindex()
    assert scan.recorded(memories.sql).found == {1}
    assert findings(memories)["secrets"].status == "warning"
    memories.erase(1)
    assert findings(memories)["secrets"].status == "ok"


def test_health_reads_only_what_changed_since_the_scan_or_its_rules(
    make_kernel, new_database, monkeypatch
):
    kernel = make_kernel(database_url=new_database(), plugins={"local": False})
    memories = kernel.memories()
    memories.save(TECHNICAL, "Early")
    kernel.registry.get(kinds.JOBS, "secrets").run()
    memories.save(TECHNICAL, "Late")
    read = []
    monkeypatch.setattr(scan, "secrets_in", lambda memory: read.append(memory.content))
    findings(memories)
    assert read == ["Late"]
    monkeypatch.setattr(scan, "RULES_EDITION", scan.RULES_EDITION + 1)
    findings(memories)
    assert read == ["Late", "Early", "Late"]


def test_a_checkpoint_keeps_no_secret_and_still_opens(cli, memories):
    for number in range(3):
        store_in_clear(
            memories, f"Deploy {number} used password={SECRET}", happened_at="2020-03-04T10:00Z"
        )
    memories.call("hipocampo_checkpoint", {"dry_run": False})
    assert SECRET in memories.call("list_checkpoints").render(as_json=True)
    cli("secrets", "--mask", "--yes")
    memories.call("hipocampo_checkpoint", {"dry_run": False})
    assert "password=[masked-password]" in memories.call("list_checkpoints").render(as_json=True)


def test_a_server_goes_on_from_where_another_has_scanned_meanwhile(
    make_kernel, new_database, monkeypatch
):
    kernel = make_kernel(database_url=new_database(), plugins={"local": False})
    memories = kernel.memories()
    for content in ("A note", TOKEN, "Another note", f"Again {TOKEN}"):
        store_in_clear(memories, content)
    read, secrets_in = [], scan.secrets_in
    monkeypatch.setattr(scan, "BATCH", 1)
    monkeypatch.setattr(scan, "secrets_in", lambda each: read.append(each.id) or secrets_in(each))
    turns = []
    monkeypatch.setattr(kernel.jobs, "wait_for_a_turn", lambda: turns.append(scan.finish(memories)))
    scan.ScanJob(kernel).run()
    assert len(turns) == 1
    assert read == ["1", "2", "3", "4"]
    assert scan.recorded(memories.sql).found == {2, 4}
