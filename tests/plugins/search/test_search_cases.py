"""Questions as people type them: single words, traces, near misses and questions of two steps."""

import uuid

import pytest
from searching import NOTES, filler, found, ids, store

from hipocampo import GOOD_MATCH

CONFIDENT = 70
SHORT = [
    "Prefers tea",
    "Odio el cilantro",
    "Pull requests are merged with squash once two reviewers have approved",
    "We spent a week in İzmir in spring, mostly eating and walking along the bay",
    "子供たちとしりとりをして遊んだ",
    "The Kubernetes pod was killed for lack of memory; raising its limit to 1Gi fixed that",
    "The university library lends out projectors for a weekend",
    "The universe of supported locales is listed in the release checklist",
]
FIXES = {
    "js": "\"TypeError: Cannot read properties of undefined (reading 'map')\" in ProductList: "
    "the API returned null; default to [].",
    "js elsewhere": "\"TypeError: Cannot read properties of undefined (reading 'map')\" in "
    "OrderTable: the rows were not loaded yet; render a spinner first.",
    "python": "sqlalchemy.exc.TimeoutError: QueuePool limit of size 5 overflow 10 reached. "
    "Sessions were never closed in /srv/old/app/jobs.py line 12; use a context manager.",
    "java": "java.lang.IllegalStateException: Connection pool shut down. The HttpClient was "
    "closed by a try-with-resources block; share one instance.",
    "go": "panic: assignment to entry in nil map. The cache needs make() in its constructor.",
    "shell": "envsubst: command not found when deploying. Install gettext on the runner.",
    "path": "ENOENT: no such file or directory, open '/home/ana/shop/.env.local'. Copy one in.",
}
TRACES = {
    "js": """TypeError: Cannot read properties of undefined (reading 'map')
    at ProductList (/Users/bo/web/src/components/ProductList.tsx:41:23)
    at renderWithHooks (/Users/bo/web/node_modules/react-dom/cjs/react-dom.js:14985:18)""",
    "js elsewhere": """Uncaught TypeError: Cannot read properties of undefined (reading 'map')
    at OrderTable (http://localhost:5173/src/OrderTable.jsx?t=17:9:12)
    at async Promise.all (index 0)""",
    "python": """Traceback (most recent call last):
  File "/home/bo/api/worker.py", line 88, in run_batch
    session = Session()
              ^^^^^^^^^
  File "/usr/lib/python3.12/site-packages/sqlalchemy/pool/impl.py", line 168, in _do_get
    raise exc.TimeoutError(
sqlalchemy.exc.TimeoutError: QueuePool limit of size 5 overflow 10 reached""",
    "java": """Exception in thread "main" java.lang.IllegalStateException: Connection pool shut down
\tat org.apache.http.util.Asserts.check(Asserts.java:34)
\tat com.acme.billing.Client.send(Client.java:120) ~[billing.jar:1.2]
\t... 14 more""",
    "go": """panic: assignment to entry in nil map

goroutine 1 [running]:
main.(*Cache).Set(0xc000012345, {0x4b1f2a, 0x3})
\t/home/bo/svc/cache.go:27 +0x2e
main.main()
\t/home/bo/svc/main.go:9 +0x1d
exit status 2""",
    "shell": "bo@ci:~/app$ ./deploy.sh --env prod\n./scripts/deploy.sh: line 14: envsubst: "
    "command not found",
    "path": r"Error: ENOENT: no such file or directory, open 'C:\Users\bo\store\.env.local'",
}
FAMILY = [
    "My father Andrés has type 2 diabetes",
    "My sister Eva is married to Joan",
    "Joan is allergic to shellfish",
    "Mi hijo Mateo es alérgico al polen",
    "My mother's birthday is on 2 June",
    "My wife Lucía is a nurse",
    "My favourite food is ramen",
    "My shoe size is 42",
    "I work at a bakery",
    "The office is closed in August",
    "Unit tests run with pytest",
]


def filled(kernel, *texts):
    memories = kernel.memories(f"test-{uuid.uuid4().hex}")
    store(memories, *texts)
    return memories


@pytest.fixture(scope="module")
def short(kernel):
    return filled(kernel, *SHORT)


@pytest.fixture(scope="module")
def fixes(kernel):
    return filled(kernel, *FIXES.values(), *NOTES)


@pytest.fixture(scope="module")
def family(kernel):
    return filled(kernel, *FAMILY)


@pytest.mark.parametrize(
    ("query", "place"),
    [
        *[("squash", 2), ("izmir", 3), ("しりとり", 4), ("university", 6), ("universe", 7)],
        *[("kuberentes", 5), ("revewers", 2), ("projectrs", 6), ("SQUASH?", 2)],
    ],
)
def test_one_word_finds_the_memory_that_has_it_and_no_tiny_note(short, query, place):
    best, *rest = short.search(query).hits
    assert (best.content, best.score >= GOOD_MATCH) == (SHORT[place], True)
    assert [hit.content for hit in rest if hit.score >= GOOD_MATCH and len(hit.content) < 20] == []


@pytest.mark.parametrize("query", ["heron", "trombone", "ferrocarril", "zxqv"])
def test_a_word_that_nothing_has_is_no_good_match(short, query):
    assert short.search(query).confidence < GOOD_MATCH


@pytest.mark.parametrize("name", TRACES)
def test_a_pasted_trace_finds_its_fix(fixes, name):
    for query in (TRACES[name], f"I get this:\r\n\x1b[31m{TRACES[name]}\x1b[0m"):
        best = fixes.search(query).hits[0]
        assert (best.content, best.score >= GOOD_MATCH) == (FIXES[name], True)


@pytest.mark.parametrize("line", ["2026-03-01 10:00:{:02} INFO request served", "compiled unit {}"])
def test_the_error_at_the_end_of_a_long_log_is_found(fixes, line):
    log = "\n".join(f"{line.format(n % 60)} for item{n}" for n in range(400))
    best = fixes.search(f"{log}\n{TRACES['python']}").hits[0]
    assert (best.content, best.score >= GOOD_MATCH) == (FIXES["python"], True)


@pytest.mark.parametrize(
    "query",
    [
        "production database port",
        "TypeError: Cannot read properties of null (reading 'focus')",
    ],
)
def test_a_near_miss_is_not_confident(fixes, query):
    assert fixes.search(query).confidence < CONFIDENT


def test_a_question_about_a_path_keeps_the_path(memories):
    store(memories, "A syntax error in /etc/hosts broke name lookups", *NOTES[:10])
    [wanted] = store(memories, "/etc/nginx/nginx.conf needs a semicolon after each directive")
    assert ids(memories, "error in /etc/nginx/nginx.conf")[0] == wanted


def test_a_trace_of_an_unknown_error_is_not_answered_confidently(fixes):
    trace = TRACES["python"].rpartition("\n")[0] + "\nZeroDivisionError: division by zero"
    assert fixes.search(trace).confidence < CONFIDENT


@pytest.mark.parametrize(
    "query",
    [
        "what is my blood type",
        "what am I allergic to?",
        "¿a qué soy alérgico?",
        "when is my birthday",
        "when is my wife's birthday",
        "what is my favourite colour",
        "what is my shirt size",
        "what is my daughter allergic to",
    ],
)
def test_another_persons_fact_or_another_attribute_is_not_the_answer(family, query):
    unsure_at_most = GOOD_MATCH if "wife" not in query else 60
    assert family.search(query).confidence < unsure_at_most


@pytest.mark.parametrize(
    ("query", "place"),
    [
        ("what illness does my dad have", 0),
        ("what is Joan allergic to", 2),
        ("¿a qué es alérgico mi hijo?", 3),
        ("when is my mum's birthday", 4),
        ("what is my favourite food", 6),
        ("¿cuál es mi comida favorita?", 6),
        ("where do I work", 8),
    ],
)
def test_the_right_persons_fact_still_answers(family, query, place):
    best = family.search(query).hits[0]
    assert (best.content, best.score >= GOOD_MATCH) == (FAMILY[place], True)


def test_a_fact_under_the_users_own_name_is_the_users(memories):
    store(memories, *FAMILY, "My name is Irene", "Irene is allergic to penicillin")
    best = memories.search("what am I allergic to?").hits[0]
    assert ("penicillin" in best.content, best.score >= GOOD_MATCH) == (True, True)


@pytest.mark.parametrize("whose", ["my brother-in-law", "Eva's husband", "my sister's husband"])
def test_a_question_of_two_steps_finds_both(family, whose):
    assert set(FAMILY[1:3]) <= set(found(family, f"what is {whose} allergic to", k=3))


def test_links_are_followed_in_scope_and_listed(memories):
    store(memories, *NOTES)
    [runbook] = store(memories, "Night owl\n\nPage the duty engineer, then drain the queue.")
    [ticket] = store(memories, "OPS-77 was closed by adding an index", project="other")
    [alarm] = store(memories, "When the siren rings follow [[night owl]]; see OPS-77", project="a")
    assert set(ids(memories, "the siren rings", k=3)) == {alarm, runbook, ticket}
    assert ticket not in ids(memories, "the siren rings", project="a", k=50)
    [by_id] = store(memories, f"Also see [[{runbook}]]")
    opened = memories.call("get_hipocampo", {"id": alarm})
    assert {str(each["id"]) for each in opened.data["related"]} == {runbook, ticket}
    assert f"id={ticket} (OPS-77)" in opened.text
    assert f"id={runbook} " in memories.call("get_hipocampo", {"id": by_id}).text
    memories.delete(ticket)
    assert "OPS-77)" not in memories.call("get_hipocampo", {"id": alarm}).text


def test_a_long_text_does_not_win_by_having_more_passages(memories):
    [brief] = store(memories, "The board postponed the budget meeting")
    store(memories, filler(200), *NOTES[:10])
    assert ids(memories, "was the budget meeting postponed")[0] == brief


@pytest.mark.parametrize("query", ["latest release", "the most recent release", "última release"])
def test_the_latest_of_something_is_the_newest(memories, query):
    store(memories, *NOTES[:10])
    store(memories, "The latest release is 1.0", happened_at="2018-05-01")
    [newest] = store(memories, "Cut release 4.2 with the new invoices", happened_at="2024-02-01")
    store(memories, "Release 3.0 is out", happened_at="2022-09-01")
    best = memories.search(query).hits[0]
    assert (best.id, best.score >= GOOD_MATCH) == (newest, True)


def test_a_list_of_likes_has_the_liked_and_not_the_disliked(memories):
    liked = store(
        memories,
        "Loved the ramen at Kibo",
        "Dinner at La Tasca was excellent",
        "Great curry at the Bombay House restaurant",
        "Me encantó el restaurante Casa Pepe",
    )
    [disliked] = store(memories, "I did not like the restaurant by the station")
    store(memories, *NOTES[6:20])
    hits = memories.search("all the restaurants I liked", k=10).hits
    assert {hit.id for hit in hits[:4]} == set(liked)
    assert all(hit.score >= GOOD_MATCH for hit in hits[:4])
    assert all(hit.score < GOOD_MATCH for hit in hits if hit.id == disliked)


@pytest.mark.parametrize("pipeline", ["ssc", "classic"])
def test_pages_never_repeat_or_skip(memories, pipeline):
    saved = store(memories, *(f"Crate {n} of {['apples', 'pears'][n % 2]}" for n in range(260)))
    pages = [
        memories.search("crate of apples", k=k, offset=offset, pipeline=pipeline).hits
        for offset, k in [(0, 5), (5, 45), *((start, 50) for start in range(50, 300, 50))]
    ]
    hits = [hit for page in pages for hit in page]
    assert sorted(hit.id for hit in hits) == sorted(saved)
    assert [hit.score for hit in hits] == sorted((hit.score for hit in hits), reverse=True)


@pytest.mark.parametrize(
    ("note", "query"),
    [
        ("Has been on Zed for a month", "which editor"),
        ("Everything is in Bitwarden", "password manager"),
        ("Hizo la portabilidad a Digi", "qué operador tengo"),
    ],
)
def test_a_value_answers_for_its_topic_but_not_confidently(memories, note, query):
    store(memories, note, *SHORT)
    best = memories.search(query).hits[0]
    assert best.content == note and GOOD_MATCH <= best.score < CONFIDENT
