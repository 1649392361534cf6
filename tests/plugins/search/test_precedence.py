"""Saved notes outrank captured text, and the user's words outrank the agent's."""

import pytest

from hipocampo.services.conversations import CONVERSATIONS, TARGET, Exchange

SERVICES = ("billing", "search", "mailer", "gateway")
NOTES = [f"The {name} service listens on port {8100 + at}." for at, name in enumerate(SERVICES)]
ASKED = [f"which port does the {name} service use?" for name in SERVICES]
VERBS = ("check", "open", "log", "change", "free", "probe", "test", "block", "expose", "print")
ONLY_IN_CHAT = "My dentist is Dr. Ruiz, on Mill Street."


def capture(memories, pairs):
    exchanges = [Exchange("codex", f"s{at}", *pair) for at, pair in enumerate(pairs)]
    memories.kernel.registry.service(CONVERSATIONS).keep(memories, exchanges)
    memories.reindex()


@pytest.fixture(scope="module")
def flooded(kernel):
    memories = kernel.memories("test-flooded")
    memories.save_all([{"target": "memoria_vectorial", "content": each} for each in NOTES])
    chatter = [(f"{verb} the port of the {name} service",) for verb in VERBS for name in SERVICES]
    capture(memories, [*chatter, (ONLY_IN_CHAT,)])
    return memories


def test_a_flood_of_chatter_on_their_subject_does_not_bury_notes(flooded):
    for query, content in zip(ASKED, NOTES, strict=True):
        hits = flooded.search(query, k=10).hits
        assert hits[0].content == content
        assert {hit.content for hit in hits} > set(NOTES)


def test_a_conversation_that_alone_holds_the_answer_is_first_and_confident(flooded):
    result = flooded.search("who is my dentist?")
    assert result.hits[0].content == ONLY_IN_CHAT
    assert result.confidence == result.hits[0].score >= 70


def test_pages_neither_repeat_nor_skip(flooded):
    whole = [hit.id for hit in flooded.search(ASKED[0], k=28).hits]
    pages = [flooded.search(ASKED[0], k=7, offset=at).hits for at in range(0, 28, 7)]
    assert [hit.id for page in pages for hit in page] == whole
    assert len(set(whole)) == 28


def test_filters_and_listings_cover_both(flooded):
    for options in ({"memory_type": "conversation"}, {"targets": [TARGET]}):
        assert {hit.target for hit in flooded.search(ASKED[0], **options).hits} == {TARGET}
    assert flooded.search("today").hits[0].content == ONLY_IN_CHAT


def test_the_users_own_words_go_before_an_answer_that_says_the_same(memories):
    fact = "The first sprint ends on 29 March."
    capture(memories, [(fact, "Understood."), ("Plan my week.", fact)])
    first, second = memories.search("when does the first sprint end?").hits
    assert (first.content, second.attachment) == (fact, ("answer", fact))
