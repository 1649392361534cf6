import pytest
from aging_support import PROFILE, remember

from hipocampo.plugins.search.router.resuming import asks_where_work_was_left

ASKING = [
    "where did we leave off",
    "where was the work left, what is next",
    "Where did I leave off last time?",
    "OK, where were we?",
    "let’s pick up where we left off",
    "what was I working on",
    "What did we do in the last session?",
    "catch me up on this project",
    "¿dónde lo dejamos?",
    "¿Por dónde íbamos?",
    "en qué nos quedamos la última vez",
    "sigamos por donde lo dejamos",
    "¿En qué estábamos trabajando?",
]
NOT_ASKING = [
    "where did we leave the keys",
    "where did we leave off with the payment webhooks",
    "where were we on holiday",
    "what was I working on in March",
    "¿dónde dejamos el coche?",
    "where did I stop for petrol",
]


@pytest.mark.parametrize("query", ASKING + NOT_ASKING)
def test_the_question_is_recognised_only_without_another_subject(query):
    assert asks_where_work_was_left(query) == (query in ASKING)


def test_it_gives_the_latest_work_and_no_rule_fact_or_plan(memories):
    first = remember(memories, "Started the refund endpoint", 9)
    last = remember(memories, "Refunds work, but partial ones still fail", 8)
    loose = remember(memories, "Bought a kettle", 3, None)
    other = remember(memories, "Wrote a post", 2, "blog")
    remember(memories, "Never deploy on a Friday", pinned=True)
    remember(memories, "The launch party", -3)
    memories.save(PROFILE, "Likes green tea")
    result = memories.search("¿dónde lo dejamos?", project="shop")
    assert [hit.id for hit in result.hits] == [last, first, loose]
    assert [hit.id for hit in memories.search("where did we leave off", k=1).hits] == [other]
