"""What the first release imported is updated and not doubled, and what it erased stays out."""

import pytest
from moving_support import counts, imported, stored, texts

from hipocampo.plugins.importing.api import Parts, Record
from hipocampo.plugins.importing.run import IMPORTERS

FILES = {
    "v/2025-03-14.md": "Went well.\n",
    "v/CLAUDE.md": "# Rules\n\n- Run the tests\n- Use tabs\n",
    "v/Film.md": '---\ndirector: "[[Marta Quiroga]]"\ntags: ["#ops", "[[Movies]]"]\n---\n'
    "A slow film.",
    "v/Note.md": "Plain.\n",
    "v/Plumber.md": "---\nphone: 600123456\n---\nCall him.\n",
    f"v/Team {'2b' * 16}.md": "# Team\n\nAna.\n",
    "a.json": '{"memories": [{"text": "Moved", "metadata": {"created_at": "2025-03-01T10:00:00Z"}},'
    '{"text": "Tagged", "tags": ["#ops"]}]}',
    "a.csv": 'content,tags\nOne,#db #web\nTwo,"[[A]], [[B]]"\n',
}
# The starts of the digests that release fa6f562 stored for these files.
DIGESTS = (
    "89066258723d 44be4f29363f a29f5dc7d28a 2d699708b3de c3df612f3863 "
    "121658d29346 7b6ead552c87 44d03950144e 1289001c710e 9e1bf05b673d"
)


@pytest.fixture
def sources(memories, write, tmp_path):
    """The sources, after an import that stored what the first release did."""
    for name, content in FILES.items():
        write(name, content)
    paths = {"markdown": tmp_path / "v", "json": tmp_path / "a.json", "csv": tmp_path / "a.csv"}
    for form, path in paths.items():
        importer = memories.kernel.registry.get(IMPORTERS, form)

        def read_as_then(source, read=importer.read):
            return [e.former or e for e in read(source) if isinstance(e, Record | Parts)]

        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(importer, "read", read_as_then)
            imported(memories, path)
    digests = memories.sql.column(
        "SELECT digest FROM hipocampo.imported WHERE namespace = %(namespace)s ORDER BY id::int"
    )
    assert " ".join(each.hex()[:12] for each in digests) == DIGESTS
    return list(paths.values())


def test_each_memory_gets_the_new_reading_unless_it_was_edited(memories, sources):
    memories.update(8, content="Mine")
    assert [counts(imported(memories, each)) for each in sources] == [
        {"added": 2, "updated": 4, "present": 1},
        {"updated": 1, "present": 1},
        {"updated": 2},
    ]
    assert texts(memories, "retired") == [FILES["v/CLAUDE.md"].strip()]
    assert [memories.get(each).categories for each in (3, 10)] == [["ops", "Movies"], ["A", "B"]]
    assert [counts(imported(memories, each)) for each in sources] == [
        {"present": count} for count in (7, 2, 2)
    ]


@pytest.mark.parametrize("release", ["first", "this"])
def test_what_was_erased_under_the_old_reading_stays_out(memories, sources, release):
    if release == "this":
        for each in stored(memories):
            memories.erase(each.id)
        (sources[0] / "Plumber.md").rename(sources[0] / "Luis.md")
    else:
        for each in stored(memories):
            memories.delete(each.id)
        here = "WHERE namespace = %(namespace)s"
        memories.sql.run(f"UPDATE hipocampo.imported SET origin = NULL, version = -1 {here}")
        memories.sql.run(f"DELETE FROM hipocampo.memories {here}")
    assert [counts(imported(memories, each)) for each in sources] == [
        {"skipped": count} for count in (7, 2, 2)
    ]
