"""The references are complete, and the examples in the docs work."""

import ast
import os
import re
import shlex
import subprocess
import sys
import tomllib
from types import ModuleType
from urllib.parse import unquote, urlsplit

import click
import pytest
from authoring_support import NO_MODEL, ROOT, hook_names

import hipocampo
from hipocampo import Kernel, Search, SearchRequest, Settings, fields
from hipocampo.core.cli import assembly
from hipocampo.core.cli.main import Shell
from hipocampo.core.search.request import MAX_QUERY
from hipocampo.plugins.commands.evaluation.labelled import MAX_LINE

DOCS = ROOT / "docs"
PAGES = [ROOT / "README.md", *sorted(DOCS.rglob("*.md"))]
TUTORIAL = "how-to/write-a-plugin.md"


def text_of(page):
    return (DOCS / page).read_text("utf-8")


def row_of(page, name):
    """The first row of a table whose first cell names this, or an empty string."""
    found = re.search(rf"^\|[^|\n]*`{re.escape(name)}`.*", text_of(page), re.MULTILINE)
    return found[0] if found else ""


def blocks(page, language=r"\w+"):
    """Each fenced block's language, its title if any, and its text."""
    pattern = rf'^```({language})(?: title="(.*?)")?\n(.*?)^```'
    return re.findall(pattern, text_of(page), re.MULTILINE | re.DOTALL)


def prose_of(page):
    return re.sub(r"(?ms)^ *```.*?^ *```", "", text_of(page))


def links_of(page):
    """The file and the anchor of each relative link."""
    targets = re.findall(r"\]\(([^)\s]+)\)", re.sub(r"`[^`\n]*`", "", prose_of(page)))
    return [
        ((page.parent / unquote(link.path)).resolve() if link.path else page, link.fragment)
        for link in map(urlsplit, targets)
        if not link.scheme
    ]


def anchors_of(page):
    """The anchors that GitHub gives to the headings."""
    headings = re.findall(r"(?m)^#+ (.*)", prose_of(page))
    return {re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings}


def described_in(text):
    """The names in headings and in the first cells of tables."""
    places = re.findall(r"(?m)^#+ .*|^\|[^|\n]*", text)
    return set(re.findall(r"`(\w+)[`(]", "\n".join(places)))


def section_of(name):
    """The text under this name's heading in the Python reference, or an empty string."""
    found = re.search(rf"(?ms)^### `{re.escape(name)}`$(.*?)(?=^#|\Z)", text_of("python.md"))
    return found[1] if found else ""


@pytest.fixture(scope="module")
def commands(database_url):
    offered = {name: make() for name, make in Shell({}).commands.items()}
    return assembly.COMMANDS | offered


def test_every_hook_is_documented_with_its_parameters(kernel):
    documented = set(re.findall(r"^\| `hipocampo_(\w+\(.*?\))`", text_of("hooks.md"), re.MULTILINE))
    specs = {
        name: getattr(kernel.registry.hook, f"hipocampo_{name}") for name in hook_names(kernel)
    }
    assert documented == {
        f"{name}({', '.join(hook.spec.argnames)})" for name, hook in specs.items()
    }


def test_every_export_is_documented():
    described = described_in(text_of("python.md"))
    assert [name for name in hipocampo.__all__ if name not in described] == []


@pytest.mark.parametrize(
    "path", sorted((ROOT / "src/hipocampo/services").glob("[a-z]*.py")), ids=lambda path: path.stem
)
def test_every_name_of_a_service_is_documented(path):
    names = []
    for node in ast.parse(path.read_text("utf-8")).body:
        if isinstance(node, ast.ClassDef | ast.FunctionDef):
            names.append(node.name)
        elif isinstance(node, ast.Assign) and "getLogger" not in ast.unparse(node.value):
            names.append(node.targets[0].id)
    described = described_in(section_of(f"hipocampo.services.{path.stem}"))
    assert names and [name for name in names if name[0] != "_" and name not in described] == []


def test_the_documented_members_exist_and_cover_the_writer(kernel, memories):
    memory = memories.save("memoria_vectorial", "A note.").memory
    objects = [kernel, kernel.registry, kernel.database, kernel.embeddings, kernel.jobs, memories]
    objects += [memories.sql, memories.catalogue, memory, memories.search("note").hits[0]]
    objects += [memories.write(lambda writer: writer, hipocampo.Operation("test"))]
    objects += [hipocampo.Draft(target="any", content="A note.")]
    for each in objects:
        kind = type(each).__name__
        assert getattr(hipocampo, kind) is type(each)
        assert set() < described_in(section_of(kind)) <= set(dir(each)), kind
    methods = {name for name, each in vars(hipocampo.Writer).items() if callable(each)}
    assert {name for name in methods if name[0] != "_"} <= described_in(section_of("Writer"))


def test_importing_the_api_loads_neither_the_driver_nor_numpy():
    code = "import sys, hipocampo; print({'psycopg', 'numpy'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


@pytest.mark.parametrize(
    "page",
    [*sorted(ROOT.glob("*.md")), ROOT / "examples/README.md", *sorted(DOCS.rglob("*.md"))],
    ids=lambda page: str(page.relative_to(ROOT)),
)
def test_a_pages_links_resolve(page):
    broken = [
        f"{path}#{anchor}"
        for path, anchor in links_of(page)
        if not path.exists() or (anchor and anchor not in anchors_of(path))
    ]
    assert broken == []


def test_the_index_lists_every_page():
    index = DOCS / "README.md"
    assert set(DOCS.rglob("*.md")) - {path for path, _ in links_of(index)} == {index}


def test_the_paths_in_the_architecture_exist():
    pattern = r"`((?:core|plugins|embedders|transports)/[\w/.]*)`"
    paths = re.findall(pattern, text_of("architecture.md"))
    assert paths and [path for path in paths if not (ROOT / path).exists()] == []


def test_the_worked_example_of_confidence_is_what_the_scorer_computes(memories):
    example = r"`s = (\S+)`, `c = (\S+)`, `w = (\d+)`, `N = (\d+)` and `d = (\S+)`.*?score of (\d+)"
    s, c, w, n, d, stated = map(
        float, re.search(example, text_of("architecture.md"), re.S).groups()
    )
    search = Search(memories, SearchRequest(query="word " * int(w)))
    search.least_similarity, search.counters.live_passages = 0.0, int(n)
    search.add(1, d)
    search.candidates[1].similarity, search.candidates[1].coverage = s, c
    search.assess()
    assert round(search.confidence) == stated


def test_every_tool_is_documented_with_its_arguments(kernel):
    missing = [
        f"{tool.name}: {name}"
        for tool in kernel.registry.all("tools").values()
        for name in [tool.name, *tool.schema["properties"], *filter(None, [tool.command])]
        if f"`{name}`" not in row_of("tools.md", tool.name)
    ]
    assert missing == []


def test_every_command_is_documented(commands):
    assert [name for name in commands if f"`{name}`" not in text_of("tools.md")] == []


def test_every_setting_is_documented():
    assert [name for name in Settings.model_fields if not row_of("configuration.md", name)] == []


def test_every_option_is_documented_in_its_row_or_on_the_page_that_the_row_links(kernel):
    missing = []
    for kind, name in kernel.registry.offered_by:
        row = row_of("configuration.md", f"[{kind}.{name}]")
        text = row + "".join(map(text_of, re.findall(r"\]\(([\w/-]+\.md)", row)))
        options = kernel.registry.offers(kind)[name].options.model_fields
        missing += [
            f"[{kind}.{name}] {option}"
            for option in options
            if not re.search(rf"`{option}`|[`\n]{option} = ", text)
        ]
    assert missing == []


@pytest.mark.parametrize(
    "limit",
    [
        fields.MAX_TEXT,
        fields.MAX_LABEL,
        fields.MAX_LIST,
        fields.MAX_METADATA_DEPTH,
        MAX_QUERY,
        MAX_LINE,
    ],
)
def test_the_limits_are_those_in_force(limit):
    assert f"| {limit:,} " in text_of("tools.md")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_pages_commands_and_flags_exist(page, commands):
    shared = {"--home", "--config", "--namespace", "--embedder", "--database-url", "--help"}
    for _, _, script in blocks(page, "sh|bash|console"):
        for line in re.findall(r"^(?:\$ )?hipocampo ([a-z][^|>#\\\n]*)", script, re.MULTILINE):
            words = shlex.split(line)
            command = commands.get(" ".join(words[:2])) or commands[words[0]]
            options = [each for each in command.params if isinstance(each, click.Option)]
            known = shared.union(*(each.opts + each.secondary_opts for each in options))
            assert {word.partition("=")[0] for word in words if word[:2] == "--"} <= known, line


def test_the_tutorial_ends_in_a_measured_gain(
    run, install, home, tmp_path, monkeypatch, new_database
):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HIPOCAMPO_DATABASE_URL", new_database())
    replies = {}
    for language, title, text in blocks(TUTORIAL):
        if title == "plugins.toml":
            (home / title).write_text(f"{(home / title).read_text()}\n{text}")
        elif title:
            (tmp_path / title).write_text(text)
            sys.modules.pop("nicknames", None)
        else:
            assert language == "sh"
            for program, *words in map(shlex.split, text.splitlines()):
                if program == "hipocampo":
                    kept = ["--store", "kept"] if words[0] == "eval" else []  # loads the set once
                    replies[words[0]] = run(*words, *kept, "--json").json
                elif words[1] == "pip":
                    install(tmp_path / "nicknames")
                else:
                    environment = os.environ | {"HIPOCAMPO_TEST_DATABASE_URL": new_database()}
                    subprocess.run([sys.executable, *words], env=environment, check=True)
    assert "nicknames" in replies["search"]["phases"]
    before, after = replies["eval"]["pipelines"].values()
    assert after["ndcg_change"]["mean"] > after["ndcg_change"]["margin"]
    measured = [[each["ndcg"], each["kinds"]["nickname"]["ndcg"]] for each in (before, after)]
    stated = re.findall(r"^\| nDCG@10, .* \| ([\d.]+) \| ([\d.]+) \|", text_of(TUTORIAL), re.M)
    for pipeline, figures in zip(measured, zip(*stated, strict=True), strict=True):
        # Other processors round the model differently, which can swap two close hits.
        assert pipeline == pytest.approx(list(map(float, figures)), abs=0.1)


def test_the_hooks_example_works(make_kernel):
    plugin = ModuleType("team")
    [(_, _, code)] = blocks("hooks.md", "python")
    exec(code, vars(plugin))
    memories = make_kernel(extra_plugins={"team": plugin}, plugins=NO_MODEL).memories()
    assert memories.save("memoria_vectorial", "A note.").memory.project == "shop"


def test_the_replacement_example_works(make_kernel):
    plugin = ModuleType("prefixes")
    [(_, _, code)] = blocks("how-to/replace-a-built-in.md", "python")
    exec(code, vars(plugin))
    kernel = make_kernel(extra_plugins={"prefixes": plugin}, plugins=NO_MODEL | {"ilike": False})
    memories = kernel.memories()
    for text in ("Ferries leave at nine.", "No Ferries on Sundays."):
        memories.save("memoria_vectorial", text, project="trip")
    hits = memories.search("Ferr", project="trip", gates={"ilike": 101}).hits
    assert [hit.content for hit in hits if "ilike" in hit.evidence] == ["Ferries leave at nine."]


def test_the_python_example_works(home, new_database, monkeypatch, capsys):
    monkeypatch.setenv("HIPOCAMPO_DATABASE_URL", new_database())
    [(_, _, code)] = blocks("python.md", "python")
    exec(code, {})
    assert "port 5433" in capsys.readouterr().out


def test_the_configuration_examples_work(run, home):
    for language, _, text in blocks("configuration.md"):
        if language == "toml":
            (home / "plugins.toml").write_text(text)
            assert Kernel().settings.pipeline == tomllib.loads(text)["pipeline"]
        else:
            for line in text.splitlines():
                run(*shlex.split(line)[1:])
