"""A memory holds from its time until its successor's, and a search can ask about that time."""

from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest

from hipocampo import GOOD_MATCH, InvalidInput, Operation
from hipocampo.plugins.search.past.index import namespaces_behind

NOTES, PROFILE = "memoria_vectorial", "memory_items"
JOBS = {"Glovo": "2024-01-10", "Cabify": "2024-10-01", "Idealista": "2025-05-01"}
OTHERS = [
    "Pull requests are merged with squash once two reviewers have approved",
    "The boiler was serviced and its valve replaced",
    "My sister Eva is married to Joan",
    "Prefers green tea to coffee",
]


def note(memories, content, when, target=NOTES, **fields):
    return memories.save(target, content, happened_at=when, **fields).memory.id


def found(memories, query="", **options):
    return [hit.id for hit in memories.search(query, k=20, **options).hits]


def jobs_at(memories, jobs, as_of):
    by_meaning, listed = (
        [name for name in jobs if jobs[name] in found(memories, query, as_of=as_of)]
        for query in ("who is my employer", "")
    )
    assert by_meaning == listed
    return listed


@pytest.fixture
def jobs(memories):
    memories.save_all(
        [{"target": NOTES, "content": c, "happened_at": "2023-06-01"} for c in OTHERS]
    )
    ids = {}
    for name, when in JOBS.items():
        ids[name] = note(memories, f"I work at {name}", when, supersedes=list(ids.values())[-1:])
    return ids


def test_as_of_finds_the_one_that_held_and_an_ordinary_search_only_the_last(memories, jobs):
    for as_of, held in [
        ("2024-01-09", []),
        ("2024-01-10", ["Glovo"]),
        ("March 2024", ["Glovo"]),
        ("2024-09-30", ["Glovo"]),
        ("2024-10-01", ["Cabify"]),
        ("2025-05-01", ["Idealista"]),
        (None, ["Idealista"]),
    ]:
        assert jobs_at(memories, jobs, as_of) == held, as_of
    assert jobs["Glovo"] not in found(memories, "Glovo") + found(memories, "Glovo this year")
    hit = memories.search("where do I work", as_of="2024-03-01").hits[0]
    assert (hit.status, hit.replaced_by, hit.version) == ("retired", jobs["Cabify"], 2)
    assert (hit.content, hit.held_until) == ("I work at Glovo", datetime(2024, 10, 1, tzinfo=UTC))


@pytest.mark.parametrize("query", ["who is my employer", "glovo", "Golvo", '"at Glovo"', "heron"])
def test_a_superseded_memory_scores_as_it_did_while_it_was_live(memories, query):
    memories.save_all(
        [{"target": NOTES, "content": c, "happened_at": "2023-06-01"} for c in OTHERS]
    )
    old = note(memories, "I work at Glovo", "2024-01-10")
    live = memories.search(query).hits
    note(memories, "Joined Cabify", "2024-10-01", supersedes=old)
    then = memories.search(query, as_of="2024-03-01").hits
    assert then[0].id == live[0].id
    assert then[0].score == pytest.approx(live[0].score, abs=2)


def test_a_superseded_memory_leads_to_the_one_that_holds(memories, jobs):
    question = "where is ferrolibro hosted?"
    heroku = note(memories, "Ferrolibro is hosted on Heroku, two standard dynos.", "2025-01-08")
    own = memories.search(question).hits[0].score
    fly = note(memories, "Migrated everything to Fly.io", "2025-05-11", supersedes=heroku)
    hit = memories.search(question).hits[0]
    assert (hit.id, hit.found_through) == (fly, heroku)
    assert hit.score == pytest.approx(own, abs=3)

    last = note(memories, "Desde hoy, todo en Hetzner", "2025-10-05", supersedes=fly, code="OPS")
    for query in (question, "Heroku"):
        for as_of, holder in [(None, last), ("2025-07-01", fly), ("2025-03-01", heroku)]:
            assert found(memories, query, as_of=as_of, min_score=GOOD_MATCH) == [holder]
    assert found(memories, "where was ferrolibro hosted in July 2025")[0] == fly
    text = memories.call("search_hipocampo", {"query": question}).text
    assert f"(found through superseded memory {heroku})" in text and "Heroku" not in text

    assert found(memories, question, code="OPS", min_score=GOOD_MATCH) == [last]
    assert last not in found(memories, question, created_before="2025-09-01")
    assert found(memories, "rules of cricket", min_score=GOOD_MATCH) == []
    memories.delete(last)
    assert found(memories, question, min_score=GOOD_MATCH) == []


def test_a_named_period_puts_what_held_first_and_hides_no_later_note(memories, jobs):
    told_later = note(
        memories, "Back in March 2024 I worked from the Valencia office", "2025-08-01"
    )
    hits = {hit.id: hit for hit in memories.search("where did I work in March 2024", k=20).hits}
    assert set(list(hits)[:2]) == {jobs["Glovo"], told_later}
    assert min(hits[jobs["Glovo"]].score, hits[told_later].score) >= GOOD_MATCH
    assert hits[jobs["Idealista"]].score < GOOD_MATCH
    assert jobs["Cabify"] not in hits

    ranged = found(memories, "where did I work from March to November 2024", min_score=GOOD_MATCH)
    assert set(ranged) & set(jobs.values()) == {jobs["Glovo"], jobs["Cabify"]}
    assert found(memories, "what happened in January 2024") == [jobs["Glovo"]]
    assert memories.search('"Idealista" in March 2024').confidence < 70


def test_what_held_in_a_period_competes_with_the_notes_dated_in_it(memories):
    for text in ("Had lunch with Joan near the office", "The work laptop got a new battery"):
        note(memories, text, "2024-03-05")
    phone = note(memories, "My phone is a Pixel 7", "2023-01-01", PROFILE)
    old = {}
    for name, before, after in [
        ("home", "Vivo en Madrid", "Me he mudado a Valencia"),
        ("port", "Staging listens on 5433", "Staging listens on 5434"),
    ]:
        old[name] = note(memories, before, "2024-01-10")
        note(memories, after, "2024-10-01", supersedes=old[name])
    assert found(memories, "¿dónde vivía en marzo de 2024?")[0] == old["home"]
    ranked = found(memories, "what phone did I have in March 2024")
    assert ranked.index(phone) < min(map(ranked.index, old.values()))


def test_a_question_about_a_state_finds_what_held_and_one_about_an_event_its_month(memories):
    standup = note(memories, "Standup is at 10:15 from now on", "2025-01-13")
    note(memories, "Adelantamos la daily a las 9:00", "2025-11-09", supersedes=standup)
    job = note(memories, "I work at Nubetel as a backend engineer", "2025-01-11", PROFILE)
    car = note(memories, "I drive a 2014 Seat Ibiza", "2025-01-12", PROFILE)
    note(memories, "Sold the Ibiza and picked up a Kia Niro", "2025-05-18", supersedes=car)
    note(memories, "We travelled to Rome for a week", "2025-01-20")
    trip = note(memories, "Fuimos de viaje a Lisboa con Lucía y Dani", "2025-03-30")
    note(memories, "My partner Dani is a nurse and works night shifts", "2025-03-02", PROFILE)
    note(memories, "Sprint 5 planning, nothing unusual", "2025-03-11")
    for query, first in [
        ("¿a qué hora era la daily en marzo de 2025?", standup),
        ("¿qué coche tenía en marzo de 2025?", car),
        ("who was my employer in March 2025", job),
        ("where did we travel in March 2025", trip),
    ]:
        assert found(memories, query)[0] == first, query
    assert memories.search("¿a qué hora era la daily en marzo de 2025?").confidence >= GOOD_MATCH


@pytest.mark.parametrize("as_of", ["2025-06-30", None])
def test_of_two_that_one_successor_retired_the_later_leads_while_both_held(memories, as_of):
    first = note(memories, "My levothyroxine dose is 50 mcg", "2025-01-13")
    second = note(memories, "La endocrina me ha subido la pastilla a 75 mcg", "2025-04-20")
    note(memories, "New blood results: up to 88 mcg", "2025-10-19", supersedes=[first, second])
    query = "levothyroxine dose" + ("" if as_of else " in June 2025")
    later, earlier = memories.search(query, as_of=as_of).hits[:2]
    assert (later.id, earlier.id) == (second, first) and earlier.score >= GOOD_MATCH
    assert [each.id for each in earlier.related["later"]] == [second] and not later.related
    text = memories.call("search_hipocampo", {"query": query, "as_of": as_of}).text
    assert f"later: id={second} " in text and "To settle it" not in text
    [alone] = memories.search(query, as_of="2025-03-01").hits
    assert alone.id == first and not alone.related


def test_a_successor_with_an_earlier_date_ends_all_that_came_before(memories):
    madrid = note(memories, "Vivo en Madrid", None, PROFILE)
    lisbon = note(memories, "Vivo en Lisboa", "2025-02-01", PROFILE, supersedes=madrid)
    first, second = memories.search("¿dónde vivía en 2024?").hits
    assert (first.id, second.id) == (madrid, lisbon)
    assert first.score >= GOOD_MATCH > second.score
    assert found(memories, as_of="2024-12-31") == []

    a = note(memories, "The port is 5433", "2020-01-01")
    b = note(memories, "The port is 5434", "2020-06-01", supersedes=a)
    c = note(memories, "The port is 5435", "2020-04-01", supersedes=b)
    held = [found(memories, as_of=f"2020-{month}-15") for month in ("03", "05", "07")]
    assert held == [[a], [c], [c]]


def test_retiring_the_later_of_two_is_pointed_out_and_is_a_return_from_now(memories):
    ibiza = note(memories, "I drive a Seat Ibiza", "2025-01-12")
    niro = note(memories, "I drive a Kia Niro", "2025-05-18")
    reply = memories.call("update_hipocampo", {"id": ibiza, "supersedes": [niro]})
    [notice] = [each for each in reply.notices if "the later of" in each]
    assert f"memory {niro} (2025-05-18) is the later of the two" in notice
    assert f"hipocampo_undo with operation={reply.data['operation']}" in notice
    today = datetime.now(memories.zone).date()
    assert (
        f"(2025-05-18 to {today}, superseded)" in memories.call("get_hipocampo", {"id": niro}).text
    )
    assert found(memories, "what do I drive", as_of="2025-07-01") == [niro, ibiza]
    assert found(memories, "what do I drive") == [ibiza]

    memories.undo(reply.data["operation"])
    assert "the later of" not in " ".join(memories.supersede(ibiza, niro).notices)
    backdated = memories.save(NOTES, "I cycle", happened_at="2025-03-01", supersedes=niro)
    assert any("the later of the two" in each for each in backdated.notices)
    text = memories.call("get_hipocampo", {"id": niro}).text
    assert "dated 2025-05-18, but replaced by one from 2025-03-01" in text


@pytest.mark.parametrize("fate", ["delete", "erase"])
def test_losing_the_successor_leaves_the_dates_as_they_were(memories, jobs, fate):
    getattr(memories, fate)(jobs["Cabify"])
    held = [jobs_at(memories, jobs, day) for day in ("2024-03-01", "2024-11-01", "2025-06-01")]
    assert held == [["Glovo"], [], ["Idealista"]]
    assert memories.call("get_hipocampo", {"id": jobs["Glovo"]}).data["chain"][-1]["until"] is None


def test_a_merged_successor_holds_from_its_own_date(memories, jobs):
    copy = note(memories, "I work at Idealista", "2025-09-01")
    memories.call("hipocampo_dedup", {"merge": True, "ids": [copy, jobs["Idealista"]]})
    assert memories.search("my job", as_of="2025-01-01").hits[0].replaced_by == copy
    hit = memories.search("where do I work", as_of="2025-06-01").hits[0]
    assert (hit.id, hit.time) == (copy, datetime(2025, 5, 1, tzinfo=UTC))
    chain = memories.call("get_hipocampo", {"id": copy}).data["chain"]
    assert [str(each["id"]) for each in chain] == [jobs["Glovo"], jobs["Cabify"], copy]


def test_undo_restores_the_past_and_never_closes_a_circle(memories):
    a, b = (note(memories, f"The port is {n}", f"{n}-01-01") for n in (2020, 2021))
    memories.undo(memories.supersede(a, b).operation)
    assert {(h.id, h.status) for h in memories.search("port", as_of="2022-01-01").hits} == {
        (a, "live"),
        (b, "live"),
    }
    memories.update(a, content="The socket is closed")
    memories.supersede(a, b)
    assert memories.search("socket", as_of="2020-06-01").hits[0].content == "The socket is closed"

    c, d = (note(memories, f"The key is {n}", f"{n}-01-01") for n in (2020, 2021))
    redo, _ = memories.undo(memories.supersede(c, d).operation)
    memories.supersede(d, c)
    with pytest.raises(InvalidInput, match="each be superseded by the other"):
        memories.undo(redo.id)


def test_filters_tags_and_long_texts_work_in_the_past(memories):
    long = "The runbook goes on about nothing much. " * 60 + "Failover needs the zebra flag."
    scope = {"project": "shop", "categories": ["trigger:deploy"], "code": "OPS", "session_id": "s"}
    old = note(memories, long, "2020-01-01", attachments={"code_snippet": "kubectl drain"}, **scope)
    note(memories, "There is no runbook", "2021-01-01", supersedes=old)
    then = {"as_of": "2020-06-01"}
    [hit] = memories.search("zebra flag", **then, **scope).hits
    assert hit.partial and hit.content.endswith("zebra flag.")
    assert memories.search("kubectl", **then).hits[0].attachment == (
        "code_snippet",
        "kubectl drain",
    )
    assert found(memories, "trigger:deploy", **then) == [old]
    for other in ({"project": "blog"}, {"code": "x"}, {"created_after": "2020-02-01"}):
        assert found(memories, "zebra", **then, **other) == found(memories, **then, **other) == []


def test_a_date_means_the_end_of_that_day_in_the_zone(memories, monkeypatch):
    monkeypatch.setattr(type(memories), "zone", ZoneInfo("America/Mexico_City"))
    old = note(memories, "The port is 5433", "2020-01-01")
    new = note(memories, "The port is 5434", "2020-03-01T21:00", supersedes=old)
    days = ("2020-02-29", "2020-03-01T20:59", "2020-03-01")
    assert [found(memories, "port", as_of=day) for day in days] == [[old], [old], [new]]


def test_the_index_is_made_when_needed_and_keeps_no_removed_text(memories, jobs):
    def indexed():
        return memories.sql.column(
            "SELECT text FROM hipocampo.past_passages WHERE namespace = %(namespace)s"
        )

    memories.sql.run("DELETE FROM hipocampo.past_passages WHERE namespace = %(namespace)s")
    reader = memories.kernel.memories(memories.namespace, read_only=True)
    assert jobs_at(reader, jobs, "2024-03-01") == ["Glovo"]
    memories.sql.run("DELETE FROM hipocampo.past_passages WHERE namespace = %(namespace)s")
    assert memories.namespace in namespaces_behind(memories.kernel)
    memories.reindex()
    assert memories.namespace not in namespaces_behind(memories.kernel)
    assert sorted(indexed()) == ["I work at Cabify", "I work at Glovo"]
    memories.erase(jobs["Glovo"])
    old = memories.get(jobs["Cabify"])
    memories.write(lambda w: w.redact(old, lambda v: v.replace(content="x")), Operation("mask"))
    assert indexed() == []


def test_get_shows_the_chain_in_both_directions(memories, jobs):
    reply = memories.call("get_hipocampo", {"id": jobs["Cabify"]})
    assert reply.text.partition("Over time:\n")[2].splitlines()[:3] == [
        f"- id={jobs['Glovo']} (2024-01-10 to 2024-10-01, superseded): I work at Glovo",
        f"- id={jobs['Cabify']} (2024-10-01 to 2025-05-01, superseded): this memory",
        f"- id={jobs['Idealista']} (since 2025-05-01, current): I work at Idealista",
    ]
    for id in jobs.values():
        assert memories.call("get_hipocampo", {"id": id}).data["chain"] == reply.data["chain"]
    assert memories.call("get_hipocampo", {"id": 1}).data["chain"] == []
