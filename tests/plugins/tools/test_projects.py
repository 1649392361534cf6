import os
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
from click.testing import CliRunner

from hipocampo import InvalidInput, NotFound, kinds
from hipocampo.plugins.tools.projects.remotes import normalise
from hipocampo.services.projects import HOME_PROJECT, PROJECTS

SHOP = "git@github.com:acme/Shop.git"


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    return tmp_path


@pytest.fixture
def name(memories):
    namer = memories.kernel.registry.service(PROJECTS)
    return lambda folder, *rest, **more: namer.of_folder(memories, str(folder), *rest, **more)


def git(folder, *arguments):
    who = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
    subprocess.run(["git", "-C", folder, *who, *arguments], check=True, capture_output=True)


def made(folder):
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def repository(folder, remote=None):
    git(made(folder), "init")
    if remote:
        git(folder, "remote", "add", "origin", remote)
    return folder


def note(memories, text, project, **fields):
    return memories.save("memoria_vectorial", text, project=project, **fields).memory.id


def everything_stored(memories):
    tables = ("project_places", "project_moves", "plugin_changes", "operations")
    query = "SELECT t::text FROM hipocampo.{} t WHERE namespace = %(namespace)s"
    return " ".join(row for table in tables for row in memories.sql.column(query.format(table)))


@pytest.mark.parametrize(
    "address",
    [
        SHOP,
        "github.com:acme/shop",
        "https://github.com/acme/shop/",
        "https://www.github.com/acme/shop.git?access_token=a/b@c",
        "https://me:s3c/r#t@x@github.com:443/acme/shop.git",
        "ssh://git@ssh.github.com:443/acme/shop.git",
        "git+ssh://git@github.com/acme/shop",
        "git@github-work:acme/shop.git",
    ],
)
def test_the_addresses_of_one_remote_have_one_form(address):
    assert normalise(address) == "github.com/acme/shop"


def test_hosts_whose_ssh_and_https_paths_differ():
    azure = normalise("https://acme@dev.azure.com/acme/web/_git/shop")
    assert azure == normalise("git@ssh.dev.azure.com:v3/acme/web/shop")
    bitbucket = normalise("https://git.acme.example/scm/web/shop.git")
    assert bitbucket == normalise("ssh://git@git.acme.example:7999/web/shop.git")
    assert normalise("ext::sh -c touch% x") == normalise("https://token@") == ""


def test_clones_worktrees_and_subfolders_join_the_name_in_use(memories, name, home):
    note(memories, "Prices are stored in cents", "shop")
    first = repository(home / "one" / "checkout", SHOP)
    second = repository(home / "two", "https://me:hunter2@github.com/acme/shop")
    git(first, "commit", "--allow-empty", "-m", "Start")
    git(first, "worktree", "add", home / "feature")
    git(home, "clone", first, "copy")
    (home / "link").symlink_to(second)
    folders = [made(first / "src/api"), first, second, home / "feature", home / "copy"]
    assert {name(each) for each in (*folders, home / "link", "~/two")} == {"shop"}
    assert "hunter2" not in everything_stored(memories)


def test_a_repository_without_a_remote_is_one_project_wherever_it_moves(name, home):
    diary = repository(home / "diary")
    git(diary, "commit", "--allow-empty", "-m", "Start")
    git(diary, "worktree", "add", home / "draft")
    assert name(home / "draft") == name(diary) == "diary"
    assert name(diary.rename(home / "journal")) == "diary"


def test_places_that_share_a_last_name_are_kept_apart(name, home):
    folders = [
        repository(home / "a/api", "git@github.com:acme/api.git"),
        repository(home / "b/api", "git@github.com:zeta/api.git"),
        repository(home / "c/api"),
        made(home / "d/api"),
        home / "gone/api",
    ]
    expected = ["api", "zeta/api", "c/api", "d/api", "gone/api"]
    assert [name(each) for each in folders] == expected
    assert [name(each) for each in reversed(folders)] == expected[::-1]


def test_places_first_seen_at_one_moment_get_different_names(name, home):
    with ThreadPoolExecutor(4) as pool:
        names = list(pool.map(name, [home / str(number) / "api" for number in range(8)]))
    assert len(set(names)) == 8


@pytest.mark.parametrize("clone_first", [False, True])
def test_a_repository_that_gains_a_remote_keeps_its_project(name, home, clone_first):
    idea = made(home / "idea")
    assert name(idea) == name(repository(idea)) == "idea"
    git(idea, "remote", "add", "origin", SHOP)
    folders = [idea, repository(home / "shop", SHOP)]
    assert [name(each) for each in folders[:: -1 if clone_first else 1]] == ["idea", "idea"]
    git(idea, "remote", "set-url", "origin", "git@github.com:bigcorp/store.git")
    assert name(idea) == "idea"


def test_another_repository_at_the_same_path_is_another_project(name, home):
    assert name(repository(home / "try", SHOP)) == "shop"
    shutil.rmtree(home / "try")
    assert name(repository(home / "try", "git@github.com:acme/blog.git")) == "blog"
    assert name(home / "try", SHOP) == "shop"


def test_a_folder_that_is_gone_keeps_its_project(name, home):
    shop = repository(home / "checkout", SHOP)
    nested = repository(shop / "vendor/lib", "git@github.com:other/lib.git")
    assert (name(shop / "deleted/folder"), name(nested)) == ("shop", "lib")
    shutil.rmtree(nested)
    assert name(nested / "src") == "lib"
    shutil.rmtree(shop)
    assert name(shop / "src") == "shop"
    assert name(r"C:\old\copy", "https://github.com/acme/shop") == name("C:/old/copy/x") == "shop"


def test_the_home_folder_and_shelves_do_not_swallow_what_is_in_them(name, home):
    repository(home, "git@github.com:me/dotfiles.git")
    assert {name(each) for each in (home, "/", "/Users/ana", r"C:\Users\ana")} == {HOME_PROJECT}
    assert name(made(home / "code")) == "code"
    assert name(made(home / "code/thesis")) == name(made(home / "code/thesis/ch1")) == "thesis"
    assert name("") == name(".") == ""


def test_a_broken_repository_still_gets_a_name(name, home):
    piped = made(home / "piped/.git")
    (piped / "HEAD").touch()
    os.mkfifo(piped / "config")
    (made(home / "odd") / ".git").write_bytes(b"gitdir: \x00\xff")
    looped = repository(home / "looped", ".")
    assert [name(each) for each in (piped.parent, home / "odd", looped)] == [
        "piped",
        "odd",
        "looped",
    ]
    assert name(home / "two\nlines\x00") == "two lines\ufffd"
    assert len(name("/" + "x" * 5000)) == 100


def test_a_secret_in_a_path_is_not_stored_and_the_folder_is_still_known(memories, name, home):
    secret = "ghp_" + "a1B2c3D4e5F6" * 3
    first = name(home / secret)
    assert first == name(home / secret / "src") != name(home / secret.replace("a1", "b7"))
    assert secret[4:] not in first + everything_stored(memories)


def test_nothing_is_written_unasked_and_a_token_never_reads_the_disk(memories, name, home):
    shop = repository(home / "checkout", SHOP)
    assert name(shop, remember=False) == "shop"
    guest = memories.kernel.memories(memories.namespace, operator=False)
    assert memories.kernel.registry.service(PROJECTS).of_folder(guest, str(shop)) == "checkout"
    assert everything_stored(memories) == ""
    name(shop)
    assert "checkout" not in guest.call("list_projects").render(as_json=True)


def test_a_rename_takes_memories_and_folders_along_and_can_be_undone(memories, name, home):
    shop = repository(home / "shop", SHOP)
    old = note(memories, "The port is 80", name(shop))
    new = note(memories, "The port is 81", "shop", supersedes=[old])
    reply = memories.call("rename_project", {"project": "SHOP", "to": "tienda"})
    assert reply.data["moved"] == 2
    later = note(memories, "Saved after the rename", name(shop))

    def projects():
        return {name(shop), *(memories.get(each).project for each in (old, new, later))}

    assert projects() == {"tienda"}
    assert name(made(home / "other/shop")) == "other/shop"
    undo, _ = memories.undo(reply.data["operation"])
    assert projects() == {"shop"}
    memories.undo(undo.id)
    assert projects() == {"tienda"}


def test_a_merge_also_leads_a_folder_that_is_first_seen_later(memories, name, home):
    shop = repository(home / "shop", SHOP)
    kept, moved = note(memories, "One", name(shop)), note(memories, "Two", "web")
    operation = memories.call("merge_projects", {"project": "web", "into": "Shop"}).data[
        "operation"
    ]
    assert name(home / "web") == memories.get(moved).project == "shop"
    assert name(home / "unrelated/web") == "unrelated/web"
    memories.undo(operation)
    assert name(home / "web") == memories.get(moved).project == "web"
    assert name(shop) == memories.get(kept).project == "shop"


def test_moves_that_make_no_sense_are_refused(memories, name, home):
    note(memories, "One", "shop")
    name(home / "blog")
    for tool, arguments, error, message in [
        ("rename_project", {"project": "shop", "to": "BLOG"}, InvalidInput, "Merge"),
        ("rename_project", {"project": "shop", "to": " # "}, InvalidInput, "empty"),
        ("rename_project", {"project": "shop", "to": "shop"}, InvalidInput, "already"),
        ("rename_project", {"project": "shpo", "to": "x"}, NotFound, "shpo"),
        ("merge_projects", {"project": "shop", "into": "blgo"}, NotFound, "blgo"),
        ("merge_projects", {"project": "shop", "into": "Shop"}, InvalidInput, "itself"),
    ]:
        with pytest.raises(error, match=message):
            memories.call(tool, arguments)
    first = memories.call("rename_project", {"project": "blog", "to": "Blog"}).data["operation"]
    memories.call("rename_project", {"project": "blog", "to": "diary"})
    with pytest.raises(InvalidInput, match=f"Undo operation {first + 1} first"):
        memories.undo(first)


def test_erasing_the_last_memory_leaves_no_name_or_folder(memories, name, home):
    ids = [note(memories, text, name(home / "lawsuit")) for text in ("One", "Two")]
    memories.call("rename_project", {"project": "lawsuit", "to": "divorce"})
    memories.erase(ids[0])
    assert name(home / "lawsuit") == "divorce"
    memories.erase(ids[1])
    assert not {"lawsuit", "divorce"} & set(everything_stored(memories).replace(",", " ").split())
    assert memories.call("list_projects").data["total"] == 0


def test_the_command_and_a_restore_keep_the_mapping(make_kernel, new_database, home):
    kernel = make_kernel(database_url=new_database(), plugins={"local": False})
    memories, namer = kernel.memories(), kernel.registry.service(PROJECTS)
    shop = str(repository(home / "shop", SHOP))
    note(memories, "One", namer.of_folder(memories, shop), happened_at="2020-01-02")

    def run(command, *arguments):
        done = CliRunner().invoke(kernel.registry.get(kinds.COMMANDS, command), arguments)
        assert done.exit_code == 0, (done.output, done.exception)
        return done.output

    run("projects", "rename", "shop", "tienda")
    listed = f"tienda: 1 memory, last on 2020-01-02\n  github.com/acme/shop\n  {shop}\n"
    assert run("projects") == listed
    run("backup", str(home / "saved.zip"))
    run("projects", "rename", "tienda", "other")
    run("restore", str(home / "saved.zip"), "--yes")
    assert namer.of_folder(memories, shop) == "tienda"
