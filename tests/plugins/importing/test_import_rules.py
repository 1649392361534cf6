"""`CLAUDE.md` and `AGENTS.md` give a memory for each rule, and follow the file's edits."""

import subprocess

import pytest
from moving_support import counts, imported, stored, texts

from hipocampo.services.projects import PROJECTS

RULES = """# Shop

## Testing

- Run the tests with `make check` before every commit.
- Never mock the database.
  - Use the container instead.

## Releases

Deploy only on Tuesdays.
"""
CHECK = "Shop > Testing\n\nRun the tests with `make check` before every commit."
MOCK = "Shop > Testing\n\nNever mock the database.\n- Use the container instead."
DEPLOY = "Shop > Releases\n\nDeploy only on Tuesdays."


@pytest.fixture
def clone(tmp_path):
    def clone(name):
        for arguments in (["init", name], ["-C", name, "remote", "add", "origin", "x:acme/shop"]):
            subprocess.run(["git", *arguments], cwd=tmp_path, check=True, capture_output=True)
        return tmp_path / name

    return clone


def test_each_rule_is_found_alone_in_its_repositorys_project(memories, write, clone):
    project = memories.kernel.registry.service(PROJECTS).of_folder(memories, str(clone("work")))
    imported(memories, write("work/api/AGENTS.md", RULES))
    assert texts(memories) == [CHECK, MOCK, DEPLOY]
    assert {(each.project, each.pinned) for each in stored(memories)} == {(project, False)}
    assert memories.search("which day do we deploy", project=project).hits[0].id == "3"


def test_a_clients_own_rules_have_no_project(memories, write, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    imported(memories, write(".claude/CLAUDE.md", "Answer briefly."))
    assert [(each.content, each.project) for each in stored(memories)] == [
        ("Answer briefly.", None)
    ]


def test_code_steps_and_lead_ins_stay_with_their_rule(memories, write):
    text = (
        "@AGENTS.md\n\n<!-- made -->\n\nBuild it so:\n\n```sh\n# not a heading\n- make\n```\n\n"
        "Never touch:\n- the vendor folder\n- old migrations\n\n"
        "**Style**\n*\xa0Tabs\n\nTo release:\n1. Tag\n2. Push\n\n"
        "[guide]: docs/guide.md\n\n## Emptied\n\n## No force pushes\n"
    )
    imported(memories, write("CLAUDE.md", text))
    assert texts(memories) == [
        "Build it so:\n\n```sh\n# not a heading\n- make\n```",
        "Never touch\n\nthe vendor folder",
        "Never touch\n\nold migrations",
        "Style\n\nTabs",
        "To release:\n\n1. Tag\n2. Push",
        "[guide]: docs/guide.md",
        "No force pushes",
    ]


@pytest.mark.parametrize("mark", ["#", "##"])
def test_a_bare_heading_of_several_words_is_a_rule_in_any_script(memories, write, mark):
    rules = [
        "Never force a push",
        "不要强制推送",
        "タブを使うこと",
        "ห้ามลบสาขาหลัก",
        "Usa tabuladores",
    ]
    text = "".join(f"{mark} {each}\n" for each in ["Style", *rules[:2], "风格", *rules[2:]])
    imported(memories, write("CLAUDE.md", text))
    assert texts(memories) == rules


@pytest.mark.parametrize("second", ["work/CLAUDE.md", "other/CLAUDE.md", "work/AGENTS.md"])
def test_an_edited_file_updates_adds_and_retires_its_rules(memories, write, clone, second):
    clone("work"), clone("other")
    first = write("work/CLAUDE.md", RULES)
    imported(memories, first)
    first.unlink()
    edited = RULES.replace("Tuesdays", "Mondays").replace("Never mock the database.", "Use ruff.")
    file = write(second, edited.replace("  - Use the container instead.\n", ""))
    now = [CHECK, DEPLOY.replace("Tuesdays", "Mondays"), "Shop > Testing\n\nUse ruff."]
    operation = imported(memories, file)["operation"]
    assert (texts(memories), texts(memories, "retired")) == (now, [MOCK])
    assert memories.get(3).version == 2
    assert counts(imported(memories, file)) == {"present": 3}
    memories.undo(operation)
    assert texts(memories) == [CHECK, MOCK, DEPLOY]
    imported(memories, file)
    assert texts(memories) == now
    imported(memories, write(second, RULES))
    assert sorted(texts(memories)) == sorted([CHECK, MOCK, DEPLOY])


def test_what_the_user_did_to_a_rule_holds(memories, write):
    file = write("CLAUDE.md", RULES)
    imported(memories, file)
    memories.update(1, content="Run make check.")
    memories.erase(2)
    memories.delete(3)
    imported(memories, write("CLAUDE.md", RULES.replace("# Shop", "# Store")))
    assert texts(memories) == ["Run make check."]


def test_rules_follow_their_file_after_a_move_to_another_project(memories, write):
    imported(memories, write("CLAUDE.md", RULES))
    for each in stored(memories):
        memories.update(each.id, project="store")
    file = write("CLAUDE.md", RULES.replace("Tuesdays", "Mondays"))
    assert counts(imported(memories, file, project="store")) == {"updated": 1, "present": 2}
    imported(memories, write("CLAUDE.md", "\n").parent, project="store")
    assert texts(memories) == []


@pytest.mark.parametrize("names", [("CLAUDE.md", "AGENTS.md"), ("AGENTS.md", "CLAUDE.md")])
@pytest.mark.parametrize("whole_folder", [False, True])
def test_rules_that_move_to_an_included_file_keep_their_memories(
    memories, write, names, whole_folder
):
    old, new = (f"work/{each}" for each in names)
    imported(memories, write(old, f"{RULES}\nAsk before you push."))
    memories.update(1, content="Run make check.")
    memories.delete(2)
    write(old, f"@{names[1]}\n\n# Shop\n\n## Releases\n\nAsk before you push.")
    file = write(new, RULES)
    for _ in range(2):
        imported(memories, file.parent if whole_folder else file)
        assert texts(memories) == [
            "Run make check.",
            DEPLOY,
            "Shop > Releases\n\nAsk before you push.",
        ]
        assert texts(memories, "retired") == []


@pytest.mark.parametrize("between", ["", "---", "<!-- new -->", "***\n\n<!--\nold\n-->"])
def test_a_heading_that_is_a_rule_keeps_its_text_whatever_divides_it(memories, write, between):
    rules = ["Never commit .env.*", "Put no logic in __init__", "**Never** use **force**"]
    headings = [*rules, "**Ask first:**", "Code style"]
    text = "".join(f"## {each}\n\n{between}\n\n" for each in headings)
    imported(memories, write("CLAUDE.md", f"{text}- Tabs"))
    assert texts(memories) == [*rules, "Ask first", "Code style\n\nTabs"]


def test_an_emptied_section_becomes_no_rule(memories, write):
    text = "# The shop\n\n## Force a push\n\n{}\n\n## Code style\n\n{}\n\n## Build\n\n{}"
    imported(memories, write("CLAUDE.md", text.format("- Never.", "- Use tabs.", "- Use make.")))
    for _ in range(2):
        imported(memories, write("CLAUDE.md", text.format("", "", "- Use make.\n- Use tabs.")))
        assert texts(memories) == [
            "The shop > Build\n\nUse tabs.",
            "The shop > Build\n\nUse make.",
        ]
    imported(memories, write("CLAUDE.md", "# The shop\n"))
    assert texts(memories) == []


@pytest.mark.parametrize("left", ["", "\n", "# Shop\n"])
def test_an_emptied_file_retires_its_rules(memories, write, left):
    imported(memories, write("CLAUDE.md", RULES))
    assert imported(memories, write("CLAUDE.md", left))["retired"] == 3
    assert texts(memories) == []


@pytest.mark.parametrize(
    ("gone", "staying", "header"),
    [
        ("CLAUDE.md", "CLAUDE.local.md", ""),
        ("CLAUDE.local.md", "CLAUDE.md", ""),
        ("AGENTS.md", "CLAUDE.md", "---\npersonal: true\n---\n"),
    ],
)
def test_a_personal_file_is_never_taken_for_a_shared_one_renamed(
    memories, write, gone, staying, header
):
    file = write(gone, "- Deploy on Fridays.\n- Use tabs.")
    imported(memories, file)
    file.unlink()
    imported(memories, write(staying, f"{header}- Deploy on Mondays."))
    assert texts(memories) == ["Deploy on Fridays.", "Use tabs.", "Deploy on Mondays."]


def test_a_clients_own_file_has_no_project_though_it_is_a_link(
    memories, write, clone, tmp_path, monkeypatch
):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    clone("dotfiles")
    link = tmp_path / "home/.claude/CLAUDE.md"
    imported(memories, write("home/.claude/CLAUDE.md", "- Always answer me in English."))
    link.unlink()
    link.symlink_to(write("dotfiles/CLAUDE.md", "- Always answer me in Spanish."))
    for path in (link, link.resolve()):
        imported(memories, path)
        assert [(each.project, each.content) for each in stored(memories)] == [
            (None, "Always answer me in Spanish.")
        ]
