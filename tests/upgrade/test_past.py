"""The release kept no passages or vectors of superseded memories, and no `distinct_from`."""

import store_report as report

from hipocampo import times


def test_what_it_superseded_is_found_and_its_dismissals_can_be_undone(store, record):
    memories, ids = store.memories(), record["ids"]
    then = times.just_before(memories.get(ids["successor"]).time)
    for pipeline, query in (("words", "Madrid"), ("meaning", "in which city is my home")):
        search = {"query": query, "pipeline": pipeline}
        assert report.best_hit(memories, search | {"as_of": then}) == ids["retired"]
        assert report.best_hit(memories, search) != ids["retired"]

    def dismissed():
        return memories.get(ids["dismissed a"]).is_distinct_from(memories.get(ids["dismissed b"]))

    assert dismissed()
    [entry] = [each for each in memories.log(1000) if each.kind == "dismiss"]
    undo, _ = memories.undo(entry.id)
    assert not dismissed()
    memories.undo(undo.id)
    assert dismissed()
