"""Conversations get their vectors in the background, and are found meanwhile."""

import pytest
from talking import keep, said

from hipocampo.plugins.search.vector import backlog
from hipocampo.plugins.search.vector.backfill import Backfill
from hipocampo.plugins.search.vector.backlog import BackfillJob
from hipocampo.plugins.search.vector.check import VectorCheck

ERROR = "ECONNREFUSED from the payment gateway in staging"


@pytest.fixture
def embedded(kernel, memories, monkeypatch):
    """A backlog of 82 passages, and the list of the passages that are embedded from now on."""
    embed, texts = kernel.embeddings.embed, []

    def recording(given, purpose):
        texts.extend(text for text in given if purpose == "passage" and text != "width")
        return embed(given, purpose)

    memories.save("memoria_vectorial", "The payment page is slow in production.")
    memories.search("payment")  # The first search measures the model.
    monkeypatch.setattr(kernel.embeddings, "embed", recording)
    history = [said(f"prompt {n}", f"answer {n}", minute=n * 7 % 40) for n in range(40)]
    keep(memories, said(ERROR, "Open port 8443.", minute=-1), *history)
    assert texts == []
    return texts


def test_the_job_takes_the_newest_prompts_first_and_repeats_no_other_server(
    kernel, memories, embedded, monkeypatch
):
    monkeypatch.setattr(backlog, "_ROUND_SECONDS", 0)
    jobs, other = [BackfillJob(kernel, None) for _ in range(2)], Backfill(memories)
    assert other.take_lease()
    assert jobs[0].round(memories) > 0 and embedded == []
    other.drop_lease()
    kernel.jobs.make_way()
    assert jobs[0].round(memories) == 0
    assert set(embedded) == {f"prompt {n}" for n in range(40) if n * 7 % 40 >= 32}
    while jobs[1].round(memories) == 0:
        pass
    assert len(embedded) == len(set(embedded)) == 82
    assert not any(text.startswith("answer") for text in embedded[:40])
    assert not other.unchecked()


def test_nothing_but_a_reindex_waits_for_the_backlog(memories, embedded):
    assert memories.save("memoria_vectorial", "Lucía es enfermera.").notices == []
    assert memories.search("nurse").hits[0].content == "Lucía es enfermera."
    memories.reindex(everything=False)
    assert [each.status for each in VectorCheck().run(memories) if each.name == "vectors"] == ["ok"]
    assert embedded == ["Lucía es enfermera."]
    memories.reindex()
    assert len(embedded) == 83


def test_a_passage_without_a_vector_is_found_with_confidence_and_no_nagging(memories, embedded):
    result = memories.search(ERROR)
    assert (result.hits[0].content, result.notices) == (ERROR, [])
    assert result.confidence >= 70
    [reminder] = [each for each in memories.search("zebra stripes").notices if "vectors" in each]
    assert reminder.startswith("82 passages of conversations")
    assert not any("vectors" in each for each in memories.search("zebra stripes").notices)
