import pytest


def save(memories, content, **arguments):
    return memories.call("save_hipocampo", {"content": content, **arguments})


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("Staging Postgres runs on port 5433", "Staging Postgres runs on port 6543"),
        ("Always use sudo", "Never use sudo"),
        ("Vive en Valencia", "Se ha mudado a Bilbao"),
        ("The nursery opens at 8", "La guardería ahora abre a las 7:30"),
    ],
)
def test_the_reply_quotes_what_may_be_outdated_and_its_advice_works(memories, old, new):
    save(memories, old)
    save(memories, "Invoices are numbered by year")
    reply = save(memories, new)
    assert reply.render().startswith("id=3 saved")
    assert "update_hipocampo with id=3 and supersedes=[id]" in reply.render()
    assert reply.render().endswith(f"[id]:\n- id=1: {old}")
    assert memories.get(1).status == "live"
    memories.call("update_hipocampo", {"id": 3, "supersedes": [1]})
    assert memories.get(1).replaced_by == "3"


def test_the_same_save_can_be_sent_again_to_supersede(memories):
    save(memories, "The proxy has 2 replicas")
    save(memories, "The proxy has 5 replicas")
    assert save(memories, "The proxy has 5 replicas", supersedes=[1]).notices == [
        "Retired memory 1."
    ]
    assert memories.get(1).replaced_by == "2"


def test_another_projects_facts_are_no_conflict(memories):
    save(memories, "The API runs on port 8000", project="shop")
    assert save(memories, "The API runs on port 9000", project="blog").notices == []


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("Mateo is allergic to peanuts", "Lucía es alérgica a la penicilina"),
        ("Mateo is allergic to peanuts", "Lucía is no longer allergic to peanuts"),
        ("My son is allergic to eggs", "I am not allergic to eggs any more"),
        ("Is allergic to pollen", "Is no longer allergic to cats"),
        ("My sister lives in Turin", "My cousin moved to Turin"),
        ("The staging queue holds 100 jobs", "The production queue now holds 900 jobs"),
        ("Fixed OPS-210 by restarting the agent", "Fixed OPS-388 by restarting the agent twice"),
        ("The site is built with Hugo", "Should we move the site from Hugo to Astro?"),
        ("The site is built with Hugo", "the site is built with hugo."),
    ],
)
def test_a_neighbouring_fact_is_not_offered_for_retiring(memories, old, new):
    save(memories, old)
    assert save(memories, new).notices == []


def test_a_life_that_does_not_change_gets_few_hints(memories):
    facts = """My wife Lucía is a nurse|My son Mateo is seven|Mateo is allergic to peanuts
    |Lucía es alérgica a la penicilina|My father has type 2 diabetes|I was born in Quito
    |Vivo en Zaragoza|I work at Cabify|I drive a grey Golf|Odio el cilantro|I like ramen
    |I play padel on Thursdays|Estoy aprendiendo japonés|I have a cat called Miso
    |My mother's birthday is on 2 June|My wife's birthday is on 9 May|I use Firefox
    |My sister Eva is married to Joan|I speak Portuguese|My shoe size is 42"""
    replies = [memories.call("profile_hipocampo", {"summary": each}) for each in facts.split("|")]
    assert [reply.notices for reply in replies if "may replace" in reply.render()] == []
