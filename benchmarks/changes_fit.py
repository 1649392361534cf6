"""Fits the lens and the weights with which the plugin `later` recognises a change.

It uses the pairs in changes/fit, and from DATA the two sets of changes and three sets that have
none, whose near pairs serve as counter-examples. It never reads changes/held-out.
"""

from __future__ import annotations

import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

import click
import numpy as np
import tomlkit
from change_sets import FOLDER, labelled_pairs, read_pairs
from changes_lens import Lesson, learn

from hipocampo import Kernel, times
from hipocampo.plugins.commands.evaluation.labelled import Entry, LabelledSet, read_set
from hipocampo.plugins.search.later import judging, lens
from hipocampo.plugins.search.later.pool import Pool, Remark
from hipocampo.plugins.search.later.statements import is_long
from hipocampo.plugins.search.vector.background import load_background
from hipocampo.plugins.text.terms import query_terms, terms

_SETS = ("changed-notes", "changed-in-chat", "locomo-facts", "locomo-turns", "xquad-es")
_LARGEST_STORE, _MOST_QUESTIONS = 400, 150
_FOLDS = 4
_LARGEST_SMALL_STORE = 6  # pairs
_SMALL_STORE = _UNPAIRED = 0.5  # the weight of an example from such a store
_WITHOUT_CHANGES = 4.0  # The sets in which nothing changes are few, so each example counts more.
_STRANGER, _NEAR_STRANGER = 0.25, 0.15  # the weight of an unlabelled pair, in each of the models
# A clear neighbouring fact must stay under every threshold, however surely it is on the subject.
_SHARPER, _BOLDER = 2.0, 0.5
_PULL = {"same_subject": 2.0, "a_change": 6.0}  # towards zero


@dataclass
class Example:
    features: dict[str, float]
    changed: bool | None
    """None if the two are no labelled pair."""
    weight: float
    on_one_subject: bool
    """True in a set whose neighbouring texts share a subject without being labelled."""


class Store:
    """The first space of a set, compared in memory as the plugin compares stored passages."""

    def __init__(self, kernel: Kernel, labelled: LabelledSet) -> None:
        space, entries = next(iter(labelled.spaces.items()))
        chosen = sorted(entries.values(), key=lambda e: str(e.happened_at))[:_LARGEST_STORE]
        self.name, self.pairs = labelled.name, labelled_pairs(labelled)
        self.remarks = {
            each.id: Remark(
                at, each.content[:1500], at, (_stated(each), at), each.id, each.session_id
            )
            for at, each in enumerate(chosen)
        }
        asked = [
            (q.query, [*q.outdated, *q.relevant]) for q in labelled.questions if q.space == space
        ]
        self.questions = [(query, ids[0]) for query, ids in asked if ids and ids[0] in self.remarks]
        del self.questions[_MOST_QUESTIONS:]
        texts, queries = [e.text for e in self.remarks.values()], [q for q, _ in self.questions]
        self.raw = kernel.embeddings.embed(texts, "passage")
        background = load_background(kernel, self.raw.shape[1])
        scale = background.paraphrase**0.5
        self.centred = (
            background.centre(self.raw, [len(t.encode()) for t in texts], "passage") / scale
        )
        raw_queries, lengths = kernel.embeddings.embed(queries, "query"), [*map(len, queries)]
        self.asked = background.centre(raw_queries, lengths, "query") / scale
        self.similarity = self.asked @ self.centred.T
        self.lens: lens.Lens | None = None
        self.changes = {old: new for (old, new), changed in self.pairs.items() if changed}

    def lesson(self) -> Lesson:
        """A change is on the subject of the note that it replaces, and so is the question."""
        subjects = {name: each.key for name, each in self.remarks.items()}
        subjects |= {new: subjects[old] for old, new in self.changes.items()}
        chosen = [at for at, (_, hit) in enumerate(self.questions) if hit in self.changes]
        return Lesson(
            np.concatenate([self.centred, self.asked[chosen]]),
            np.array([*subjects.values(), *(subjects[self.questions[at][1]] for at in chosen)]),
            np.arange(len(subjects) + len(chosen)) >= len(subjects),
        )

    def examples(self) -> Iterator[Example]:
        everything = list(self.remarks.values())
        yield from self._examples(everything, 1.0)
        # Most memories have no successor, and most saves no predecessor.
        for side in (0, 1) if self.pairs else ():
            left_out = {pair[side] for pair in self.pairs}
            yield from self._examples([e for e in everything if e.id not in left_out], _UNPAIRED)
        # A new user's store has a handful of notes, and nothing for a pair to stand out from.
        chance, size = random.Random(0), 1
        pairs = chance.sample(list(self.pairs), len(self.pairs))
        while pairs:
            few, pairs, size = pairs[:size], pairs[size:], size % _LARGEST_SMALL_STORE + 1
            others = chance.sample(everything, size * 2)
            for ids in ([each for pair in few for each in pair], [pair[0] for pair in few]):
                chosen = [e for e in everything if e.id in ids or e in others]
                yield from self._examples(chosen, _SMALL_STORE)

    def _examples(self, remarks: Sequence[Remark], weight: float) -> Iterator[Example]:
        for pair in (*self._on_saving(remarks), *self._on_searching(remarks)):
            changed = self.pairs.get((pair.earlier.id, pair.later.id))
            share = weight if self.pairs else _WITHOUT_CHANGES
            yield Example(pair.features, changed, share, self.name.startswith("xquad"))

    def _pool(self, remarks: Sequence[Remark]) -> Pool:
        return Pool(remarks, {each.passage: self.centred[each.key] for each in remarks}, self.lens)

    def _on_saving(self, remarks: Sequence[Remark], narrow: bool = False) -> Iterator[judging.Pair]:
        for remark in remarks:
            cosines = self.raw @ self.raw[remark.key]
            stored = [each for each in remarks if each.order <= remark.order]
            near = sorted(stored, key=lambda each: -cosines[each.key])[: judging.NEIGHBOURS + 1]
            yield from judging.pairs_with(self._pool(near), remark, narrow)

    def _on_searching(self, remarks: Sequence[Remark]) -> Iterator[judging.Pair]:
        words = {each.key: set(terms(each.text)) for each in remarks}
        for (query, hit), similarity in zip(self.questions, self.similarity, strict=True):
            if self.remarks[hit].key in words:
                asked = frozenset(query_terms(query))
                # Similarity plus the share of the query's words stands in for a whole search.
                score = {
                    k: similarity[k] + len(asked & words[k]) / (len(asked) or 1) for k in words
                }
                leaders = sorted(remarks, key=lambda e: -score[e.key])[: judging.LEADERS]
                if self.remarks[hit] in leaders:
                    by_key = dict(enumerate(similarity.tolist()))
                    pool = self._pool(leaders)
                    yield from judging.pairs_in_search(pool, self.remarks[hit], asked, by_key)


def lens_from(stores: Sequence[Store]) -> lens.Lens:
    """Only the stores of short notes teach it."""
    stores = [s for s in stores if not any(is_long(e.text) for e in s.remarks.values())]
    vectors = np.concatenate([each.centred for each in stores])
    changed = np.array([name in s.changes.values() for s in stores for name in s.remarks])
    return learn([s.lesson() for s in stores if s.changes], vectors[changed], vectors[~changed])


def _stated(entry: Entry) -> tuple[timedelta, bool]:
    return times.order(entry.happened_at or datetime.fromtimestamp(0, UTC), UTC)


def logistic(
    examples: Sequence[Example], weights: np.ndarray, signs: dict[str, int], pull: float
) -> tuple[dict[str, float], np.ndarray]:
    """A ridge fit, and its probability for each example.

    A feature whose weight comes out against its sign has caught a quirk, and is dropped.
    """
    inputs = np.array([[e.features.get(name, 0.0) for name in signs] + [1.0] for e in examples])
    labels, sign = np.array([bool(e.changed) for e in examples]), np.array([*signs.values(), 0])
    spread = np.maximum(inputs.std(axis=0), 0.3)
    penalty = np.append(pull * spread[:-1] ** 2, 1e-6)
    while True:
        fitted = np.zeros(len(sign))
        for _ in range(15):
            chance = 1 / (1 + np.exp(-inputs @ fitted))
            slope = inputs.T @ (weights * (chance - labels)) + penalty * fitted
            curve = (inputs.T * weights * chance * (1 - chance)) @ inputs + np.diag(penalty)
            fitted -= np.linalg.solve(curve, slope)
        if (against := fitted * sign * spread).min() > -1e-3:
            return dict(zip([*signs, "bias"], fitted.tolist(), strict=True)), chance
        penalty[against.argmin()] = 1e9


def fit(
    examples: Sequence[Example], signs: dict[str, dict[str, int]]
) -> dict[str, dict[str, float]]:
    own = np.array([each.weight for each in examples])
    unlabelled = np.array([each.changed is None for each in examples])
    strangers = unlabelled & ~np.array([each.on_one_subject for each in examples])
    changed = np.array([bool(each.changed) for each in examples])
    weights = own * (changed + _STRANGER * strangers)
    subject, chance = logistic(examples, weights, signs["same_subject"], _PULL["same_subject"])
    # An unlabelled pair that seems to be on one subject is a neighbouring fact too.
    weights = own * np.where(unlabelled, _NEAR_STRANGER * chance, 1.0)
    change, _ = logistic(examples, weights, signs["a_change"], _PULL["a_change"])
    change = {name: _SHARPER * weight for name, weight in change.items()}
    change["bias"] += _BOLDER
    return {"same_subject": subject, "a_change": change}


@click.command(help=__doc__)
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--without", multiple=True, help="Leave this set of DATA out of the fit.")
def main(data: Path, without: Sequence[str]) -> None:
    with Kernel() as kernel:
        kernel.embeddings.load()
        own = [Store(kernel, read_pairs(path)) for path in sorted((FOLDER / "fit").glob("*.tsv"))]
        others = [Store(kernel, read_set(str(data / e))) for e in _SETS if e not in without]
        whole = lens_from(own)
        halves = {name: each.astype(np.float16) for name, each in whole._asdict().items()}
        np.savez(lens.FILE, model=kernel.embeddings.model, **halves)
    # The weights must not trust the lens more than it deserves on notes that it has not seen.
    for fold in range(_FOLDS):
        unseen = lens_from([each for at, each in enumerate(own) if at % _FOLDS != fold])
        for store in own[fold::_FOLDS]:
            store.lens = unseen
    for store in others:
        store.lens = whole
    examples = [each for store in (*own, *others) for each in store.examples()]
    path = Path(judging.__file__).with_name("weights.toml")
    document = tomlkit.parse(path.read_text("utf-8"))
    # The file lists the features of each model, and the fit keeps the sign that each has there.
    signs = {
        model: {name: int(np.sign(weight)) for name, weight in table.items() if name != "bias"}
        for model, table in judging.WEIGHTS.items()
    }
    for model, weights in fit(examples, signs).items():
        for name, weight in weights.items():
            document[model][name] = round(weight, 2) or 0.001 * signs[model].get(name, 0)  # type: ignore[index]
    path.write_text(tomlkit.dumps(document), "utf-8")
    click.echo(f"Fitted on {len(examples):,} pairs, and wrote {path.name} and {lens.FILE.name}.")


if __name__ == "__main__":
    main()
