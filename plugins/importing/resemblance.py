"""Pairs texts with their earlier versions, by the words that they share."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from hipocampo.plugins.text.terms import fold

# Chinese and Japanese have no spaces, so each of their characters counts as a word.
_WORD = re.compile(r"[\u3040-\u9fff]|\d+|[^\W\d\u3040-\u9fff]{2,}")


def words(text: str) -> set[str]:
    return set(_WORD.findall(fold(text)))


def pairs(
    new: Sequence[str],
    old: Sequence[Iterable[str]],
    common: Counter[str],
    least: float,
    lead: float,
) -> list[tuple[int, int]]:
    """The positions of new and old texts that share at least `least` of their words.

    Each old text comes in one or more forms. A word weighs less the higher its count in `common`.
    A pair must be ahead, by `lead`, of every other pair that either of its texts could form.
    """

    def weight(found: set[str]) -> float:
        return sum(1 / (1 + common[word]) for word in found)

    earlier = [(j, f, weight(f)) for j, forms in enumerate(old) for f in map(words, forms)]
    scores = defaultdict[tuple[int, int], float](float)
    for i, ours in enumerate(map(words, new)):
        own = weight(ours)
        for j, theirs, other in earlier:
            score = 2 * weight(ours & theirs) / (own + other or 1)
            if score >= least - lead:
                scores[i, j] = max(scores[i, j], score)
    rivals_of_new, rivals_of_old = (
        defaultdict[int, list[float]](list),
        defaultdict[int, list[float]](list),
    )
    for (i, j), score in scores.items():
        rivals_of_new[i].append(score)
        rivals_of_old[j].append(score)
    found: list[tuple[int, int]] = []
    for (i, j), score in sorted(scores.items(), key=lambda each: -each[1]):
        if score < least or i not in rivals_of_new or j not in rivals_of_old:
            continue
        rivals = sorted(rivals_of_new.pop(i) + rivals_of_old.pop(j), reverse=True)
        # The pair's own score is in both lists, so the third is the best of its rivals.
        if not lead or len(rivals) == 2 or score - rivals[2] >= lead:
            found.append((i, j))
    return found
