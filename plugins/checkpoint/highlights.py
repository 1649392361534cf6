"""Extractive summaries: chooses the sentences that best represent a group of memories."""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hipocampo.plugins.text.salience import Salience
from hipocampo.plugins.text.shortening import shorten

Matrix = NDArray[np.float32]

SEPARATOR = " | "
_CJK = "\u3040-\u30ff\u3400-\u9fff"
# Short words are mostly grammar, and five letters are a stem that suits many languages.
_STEM = re.compile(rf"([{_CJK}]|[^\W{_CJK}]{{4,5}})[^\W{_CJK}]*")
_SENTENCE = re.compile(r"\S.*?(?:[.!?](?= [^a-z])|[。！？]|$)")
_LONGEST_QUOTE = 200
_SHORTEST_CUT = 90
_FINALISTS = 12
_ENOUGH_STEMS = 6
_OWN_VOTE = 0.3  # This is small, so that a memory which resembles no other ranks last.
_HALF_VOTES = 2  # Votes level off, or a hundred alike chores would outweigh any decision.
_WORTH = {
    Salience.DECISION: 8,
    Salience.CONVENTION: 6,
    Salience.FIX: 2.5,
    Salience.PLAIN: 1,
    Salience.ROUTINE: 1,
}
# Weights for a quotation of whole sentences, and for one that is cut in mid-sentence.
_PARTIAL, _CUT = 0.9, 0.75


class Source(NamedTuple):
    passage: int
    text: str
    """The opening of a memory, on one line."""
    salience: Salience


class Highlight(NamedTuple):
    passage: int
    start: int
    end: int


def quote(text: str, start: int, end: int) -> str:
    return f"{'…' * (start > 0)}{text[start:end]}{'…' * (end < len(text))}"


def choose(
    sources: Sequence[Source], vectors: Sequence[Matrix], items: int, characters: int
) -> list[Highlight]:
    """Greedy facility location: each pick is the source most like those not yet covered.

    Decisions and fixes weigh more, and routine is quoted only if there is nothing else.

    `vectors` has one row for each source, or is empty.
    """
    stems = [_stems(source.text) for source in sources]
    frequency = Counter(stem for each in stems for stem in each)
    rarity = {stem: math.log(1 + len(sources) / count) for stem, count in frequency.items()}
    likeness = _spread(_word_likeness(stems, frequency, rarity))
    if len(vectors):
        rows = np.array(vectors)
        likeness = (2 * _spread(rows @ rows.T) + likeness) / 3
    np.fill_diagonal(likeness, 0)
    # Short remarks such as "Done, thanks" resemble everything, so they are weighted down.
    worth = np.array(
        [
            min(1, (len(each) + 1) / _ENOUGH_STEMS) * _WORTH[source.salience]
            for source, each in zip(sources, stems, strict=True)
        ]
    )
    routine = np.array([source.salience == Salience.ROUTINE for source in sources])
    if not routine.all():
        worth[routine] = 0
    covered = np.zeros(len(sources))
    chosen: list[Highlight] = []
    left = characters
    while len(chosen) < items:
        room = min(left, max(characters // items, _LONGEST_QUOTE))
        votes = np.maximum(likeness - covered, 0).sum(axis=1)
        votes = _OWN_VOTE + votes / (votes + _HALF_VOTES)
        gains = (votes * (1 - covered) * worth).round(4)
        best = None
        for index in np.argsort(-gains, kind="stable")[:_FINALISTS]:
            start, end, fit = _excerpt(sources[index].text, room)
            if fit == _CUT and chosen and room < _SHORTEST_CUT:
                continue
            if gains[index] * fit > (best[0] if best else 0):
                best = gains[index] * fit, index, start, end
        if best is None:
            break
        _, index, start, end = best
        chosen.append(Highlight(sources[index].passage, start, end))
        left -= len(quote(sources[index].text, start, end)) + len(SEPARATOR)
        covered = np.maximum(covered, likeness[index])
        covered[[each.text == sources[index].text for each in sources]] = 1
        if left < _SHORTEST_CUT // 3:
            break
    return chosen


def _stems(text: str) -> list[str]:
    return list(dict.fromkeys(_STEM.findall(text.casefold())))


def _word_likeness(
    stems: Sequence[list[str]], frequency: Mapping[str, int], rarity: Mapping[str, float]
) -> Matrix:
    """Pairwise cosines of TF-IDF vectors. A stem that occurs once counts only in the norm."""
    shared = [stem for stem, count in frequency.items() if count > 1]
    columns = {stem: column for column, stem in enumerate(shared)}
    rows = np.zeros((len(stems), len(columns)), dtype=np.float32)
    for row, each in zip(rows, stems, strict=True):
        length = math.hypot(*(rarity[stem] for stem in each))
        known = [stem for stem in each if stem in columns]
        row[[columns[stem] for stem in known]] = [rarity[stem] / length for stem in known]
    return rows @ rows.T


def _spread(cosines: Matrix) -> Matrix:
    """Rescale so that the lower quartile is 0. The cap leaves 1 for identical texts."""
    floor = min(float(np.quantile(cosines, 0.25)), 0.99)
    return np.clip((cosines - floor) / (1 - floor), 0, 0.95)


def _excerpt(text: str, room: int) -> tuple[int, int, float]:
    """The start and end of the part of a text to quote, and a weight for how complete it is.

    The opening usually names the subject, so a later part wins only with twice as many stems.
    A quotation starts where a sentence does, since a sentence's tail can mean the opposite.
    """
    if len(text) <= room:
        return 0, len(text), 1
    sentences = [found.span() for found in _SENTENCE.finditer(text)]
    room -= 2  # This leaves room for an ellipsis at each end.
    options = []
    for start, _ in sentences:
        whole = [end for _, end in sentences if room // 3 <= end - start <= room]
        end = whole[-1] if whole else start + len(shorten(text[start:], room).removesuffix("…"))
        said = len(_stems(text[start:end])) * (2 if start == 0 else 1)
        options.append((said, -start, end, _PARTIAL if whole else _CUT))
    _, start, end, fit = max(options)
    return -start, end, fit
