"""The tokeniser and the keyword index."""

import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from searching import found, store

from hipocampo import Sql
from hipocampo.core.memory.passages import WHOLE_BYTES, split
from hipocampo.plugins.search import keyword
from hipocampo.plugins.search.keyword import backlog, index, postings
from hipocampo.plugins.text.terms import LONGEST_QUERY, LONGEST_TERM, query_terms, terms

TEXTS = st.text() | st.text("aB1_-./:+# é猫я\u0301ß")


@pytest.fixture
def lexical(make_kernel):
    return make_kernel(plugins={"local": False}).memories()


def snapshot(memories):
    return [
        sorted(
            memories.sql.all(
                f"SELECT * FROM hipocampo.keyword_{table} WHERE namespace = %(namespace)s {more}"
            )
        )
        for table, more in [
            ("passages", ""),
            ("postings", ""),
            ("terms", ""),
            ("totals", "AND passages > 0"),
        ]
    ]


def finding(memories):
    [only] = memories.kernel.registry.get("checks", "keyword").run(memories)
    return only


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("Running migrations", "ran the migration"),
        ("CONFIGURACIÓN", "configuraciones"),
        ("enfermera", "los enfermeros"),
        ("Врачом", "врач"),
        ("ｆｕｌｌ", "full"),
        ("force-push", "force push"),
    ],
)
def test_forms_of_a_word_share_a_term(one, other):
    assert terms(one) == terms(other) != []


@pytest.mark.parametrize(
    ("identifier", "parts"),
    [
        ("PAY-4812", "pay 4812"),
        ("src/auth/session.py", "src auth session py"),
        ("getUserById", "get user id"),
        ("HTTPServer", "http server"),
        ("max_retry_count", "max retry count"),
        ("C++", "c"),
    ],
)
def test_identifiers_are_kept_whole_and_split(identifier, parts):
    whole, *rest = terms(f"({identifier}).")
    assert whole == terms(identifier.lower())[0]
    assert rest == terms(parts)


def test_spanish_endings_do_not_merge_english_words():
    assert len(set(terms("database data date redis red care car"))) == 7


def test_unspaced_scripts_give_pairs():
    assert set(terms("東京")) <= set(terms("私は東京に住んでいます"))
    assert "東京" not in terms("京東")
    assert terms("Redis")[0] in terms("使用Redis缓存")


@settings(max_examples=300)
@given(TEXTS)
def test_terms_survive_being_joined_and_a_query_finds_its_own_text(text):
    made = terms(text)
    assert " ".join(made).split() == made
    assert all(len(term) <= LONGEST_TERM for term in made)
    assert list(query_terms(text)) == list(dict.fromkeys(made))[:LONGEST_QUERY]


@given(st.lists(st.sampled_from(["word ", "猫" * 70, ". ", "\n\n", "x" * 500]), max_size=60))
def test_passages_fit_the_model_and_cover_the_text(pieces):
    text, covered = "".join(pieces), set()
    for start, passage in split(text):
        assert text.startswith(passage, start)
        assert len(passage.encode()) <= WHOLE_BYTES
        covered.update(range(start, start + len(passage)))
    assert all(sign.isspace() for at, sign in enumerate(text) if at not in covered)


@settings(max_examples=10)
@given(st.lists(st.tuples(st.sampled_from("suuddze"), st.integers(0, 9), TEXTS), max_size=8))
def test_the_index_equals_a_rebuild_after_any_edits(lexical, edits):
    live = store(lexical, "shared words " * 200, "shared start")
    for action, place, text in edits:
        if action == "s" or not live:
            live = list({*live, *store(lexical, f"shared {text}")})
            continue
        chosen = sorted(live)[place % len(live)]
        if action == "u":
            lexical.update(chosen, content=f"shared words {text}")
        elif action == "z":
            lexical.undo(lexical.delete(chosen).operation)
        else:
            (lexical.delete if action == "d" else lexical.erase)(chosen)
            live.remove(chosen)
    kept = snapshot(lexical)
    assert finding(lexical).status == "ok"
    lexical.rebuild_index("keyword")
    assert snapshot(lexical) == kept


def test_erased_words_leave_the_vocabulary(lexical):
    secret, _ = store(lexical, "the zanzibar account", "the other account")
    assert "zanzib" in str(snapshot(lexical))
    lexical.erase(secret)
    assert "zanzib" not in str(snapshot(lexical))


@pytest.mark.parametrize("table", ["passages", "postings", "terms", "totals"])
def test_the_check_sees_damage_and_mends_it(lexical, table):
    store(lexical, "walrus tusks", "narwhal horn")
    whole = snapshot(lexical)
    lexical.sql.run(f"DELETE FROM hipocampo.keyword_{table} WHERE namespace = %(namespace)s")
    assert finding(lexical).status == "error"
    finding(lexical).repair()
    assert snapshot(lexical) == whole


def test_the_index_catches_up_on_what_it_missed(lexical, make_kernel):
    edited, erased = store(lexical, "walrus tusks", "zanzibar account")
    without = make_kernel(plugins={"local": False, "keyword": False}).memories()
    without.update(edited, content="narwhal horn")
    without.erase(erased)
    assert found(lexical, "narwhal") == ["narwhal horn"]
    assert "zanzib" not in str(snapshot(lexical))
    assert finding(lexical).status == "ok"


def test_a_rare_word_is_found_past_the_postings_that_are_read(lexical, monkeypatch):
    monkeypatch.setattr(postings, "_POSTINGS_READ", 0)
    wanted = "The quokka invoice came with a long covering letter about nothing much"
    store(lexical, wanted, "quokka", *(f"invoice {n}" for n in range(150)))
    assert lexical.search("quokka invoice").hits[0].content in (wanted, "quokka")
    assert lexical.search("quokka invoice").confidence > lexical.search("quokka fence").confidence


ALPHABETS = {
    "chinese": [chr(code) for code in range(0x4E00, 0x5A00)],
    "thai": [chr(code) for code in range(0xE01, 0xE2E)],
    "encoded": "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789+/",
    "words": "abcdefghijklmnopqrstuvwxyz    ",
}


def long_text(script="words", ending="zanzibar", length=24_000):
    return "".join(random.Random(ending).choices(ALPHABETS[script], k=length)) + f" {ending}"


@pytest.fixture
def small_writes(monkeypatch):
    """Makes a text of 24,000 characters as much too long for one write as a huge one is."""
    monkeypatch.setattr(index, "_AT_ONCE", 1000)
    monkeypatch.setattr(backlog, "_TURN", 4)


@pytest.mark.parametrize("script", ALPHABETS)
def test_a_long_text_holds_the_lock_for_a_few_passages_at_a_time(
    lexical, small_writes, monkeypatch, script
):
    moved, run = {}, Sql.run

    def counting(sql, query, **params):
        rows = run(sql, query, **params)
        if "keyword_postings" in query:
            transaction = sql.value("SELECT pg_current_xact_id()::text")
            moved[transaction] = moved.get(transaction, 0) + rows
        return rows

    monkeypatch.setattr(Sql, "run", counting)
    [memory] = store(lexical, long_text(script, length=16_000))
    lexical.update(memory, content=long_text(script, "narwhal", 16_000))
    assert max(moved.values()) < sum(moved.values()) / 10
    assert found(lexical, "narwhal") and not found(lexical, "zanzibar")
    in_turns = snapshot(lexical)
    assert finding(lexical).status == "ok"
    monkeypatch.undo()
    monkeypatch.setattr(index, "_AT_ONCE", 10**9)
    lexical.rebuild_index("keyword")
    assert snapshot(lexical) == in_turns


@pytest.fixture
def left_behind(make_kernel, new_database, small_writes, monkeypatch):
    """A server's store after the update of a long text, before its job has run."""
    memories = make_kernel(plugins={"local": False}, database_url=new_database()).memories()
    [memory] = store(memories, long_text())
    memories.kernel.serving = True
    monkeypatch.setattr(keyword, "_SECONDS_PER_WRITE", -1)
    receipt = memories.update(memory, content=long_text(ending="narwhal"))
    assert any("still being indexed" in notice for notice in receipt.notices)
    yield memories, memory
    memories.kernel.close()


@pytest.mark.parametrize("finisher", ["job", "reindex", "repair"])
def test_what_a_write_left_is_reported_and_finished(left_behind, finisher):
    memories, _ = left_behind
    store(memories, "walrus tusks")
    assert found(memories, "walrus") == ["walrus tusks"]
    early = memories.search("zanzibar")
    assert not early.hits and any("words is incomplete" in each for each in early.notices)
    assert finding(memories).status == "warning"
    {
        "job": memories.kernel.registry.get("jobs", "keyword").run,
        "reindex": memories.reindex,
        "repair": finding(memories).repair,
    }[finisher]()
    assert finding(memories).status == "ok"
    assert "zanzib" not in str(snapshot(memories))
    late = memories.search("narwhal")
    assert late.hits and not any("words is incomplete" in each for each in late.notices)


def test_an_erase_leaves_nothing_for_later(left_behind):
    memories, memory = left_behind
    memories.erase(memory)
    assert snapshot(memories) == [[], [], [], []]
