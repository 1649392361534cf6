"""Passages that lie near each other. A pair is judged by how far it stands out among them."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from datetime import timedelta, tzinfo
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from hipocampo import Memories, Search, times
from hipocampo.plugins.search.later.lens import Lens
from hipocampo.plugins.search.later.lists import topics_in
from hipocampo.plugins.search.later.statements import is_long, terms_of
from hipocampo.plugins.search.later.stored import STATED
from hipocampo.plugins.text.topics import Topics
from hipocampo.services import conversations

if TYPE_CHECKING:
    from numpy.typing import NDArray

_CROWD = slice(2, 8)  # The nearest two may be other links of the same chain.
_SPARSE, _DENSE = 0.23, 1.1  # The crowd's similarity counts only between these.
_MARGIN = 0.5
_TAKEN = 0.7
_TOPIC = 0.3  # A shared topic adds this much to the similarity by which rivals are ranked.
_SHRINKAGE = 12  # passages
_RIVALS_BY_WORDS, _COMMON = 12, 6  # passages
_LOOSE, _CLOSE, _REPEAT = 0.8, 1.5, 2.3  # similarities
_BY_WORDS = 2.4  # This is the similarity of two passages without vectors that share every term.

_REMARKS = f"""
    SELECT p.id AS passage, p.text, m.* FROM hipocampo.passages p,
    LATERAL (SELECT key, id, session_id, target = '{conversations.TARGET}' AS captured,
                    memory_type = 'profile' AS personal,
                    EXISTS (SELECT FROM hipocampo.memories old
                            WHERE old.namespace = %(namespace)s AND old.status = 'retired'
                              AND old.replaced_by = memories.id) AS superseding,
                    hipocampo.label_key(project) AS project,
                    distinct_from || derived_from AS distinct_from,
                    {STATED.format("memories")} AS stated
             FROM hipocampo.memories WHERE namespace = %(namespace)s AND key = p.key LIMIT 1) m
    WHERE p.namespace = %(namespace)s AND p.id = ANY(%(ids)s::bigint[])"""


class Remark(NamedTuple):
    """A passage, with what matters of its memory."""

    passage: int
    text: str
    key: int
    order: tuple[tuple[timedelta, bool], int]
    """Sorts remarks by when they were stated."""
    id: str = ""
    session: str | None = None
    project: str | None = None
    distinct_from: Sequence[str] = ()
    """The ids of the memories that hold beside it, among them those that it was made from."""
    captured: bool = False
    personal: bool = False
    """True for a fact of the profile."""
    superseding: bool = False
    """True if its memory has superseded another, which is then what its change was about."""

    @property
    def topics(self) -> Topics:
        return topics_in(self.text, self.captured)


def read_remarks(memories: Memories, passages: Sequence[int]) -> list[Remark]:
    """Those of these passages that still exist, in the order given."""
    rows = {row.passage: row for row in memories.sql.prepared.all(_REMARKS, ids=list(passages))}
    return [_remark(rows[each], memories.zone) for each in passages if each in rows]


def remarks_in(search: Search, passages: Sequence[int]) -> list[Remark]:
    """The same, from the cache of a search."""
    rows, zone = search.look_up(_REMARKS, passages), search.memories.zone
    return [_remark(rows[each], zone) for each in passages if each in rows]


def _remark(row: Any, zone: tzinfo) -> Remark:
    passage, text, key, id, session, captured, personal, superseding, project, apart, stated = row
    order = times.order(stated, zone), key
    return Remark(
        passage, text, key, order, id, session, project, apart, captured, personal, superseding
    )


class Pool:
    def __init__(
        self,
        remarks: Iterable[Remark],
        vectors: Mapping[int, NDArray[np.float32]],
        lens: Lens | None,
    ) -> None:
        """`vectors` are centred, by passage. Where one is missing, shared words stand in."""
        self.remarks = list(remarks)
        self._place = {each.passage: place for place, each in enumerate(self.remarks)}
        self._plain, self._subject, self._local = _similarities(self.remarks, vectors, lens)
        self._vectors, self._lens = vectors, lens
        in_order = sorted(self.remarks, key=lambda each: each.order)
        ranks = {each.passage: rank for rank, each in enumerate(in_order)}
        rank = np.array([ranks[each.passage] for each in self.remarks])
        key = np.array([each.key for each in self.remarks])
        project = np.array([each.project or "" for each in self.remarks])
        related = (project[:, None] == project) | (project[:, None] == "") | (project == "")
        # A project's notes say nothing of the user's life, though its conversations may.
        personal = np.array([each.personal and not each.project for each in self.remarks])
        work = np.array([bool(e.project) and not (e.personal or e.captured) for e in self.remarks])
        related &= ~(personal[:, None] & work | work[:, None] & personal)
        self._same_topic = _sharing([each.topics.touched for each in self.remarks])
        self._local += _TOPIC * self._same_topic
        self._before = related & (key[:, None] != key) & (rank[:, None] < rank)
        """Whether the remark of each row could be replaced by that of each column."""
        # A later remark that is close to another earlier one is most likely about that one.
        taken = np.where(self._before, self._local, 0.0).max(axis=0, initial=0.0)
        self._affinity = self._local - _TAKEN * taken

    def similarity(self, one: Remark, other: Remark) -> float:
        """How alike their subjects are."""
        return float(self._subject[self._place[one.passage], self._place[other.passage]])

    def share_a_topic(self, one: Remark, other: Remark) -> bool:
        return bool(self._same_topic[self._place[one.passage], self._place[other.passage]])

    def common(self, earlier: Remark, later: Remark) -> frozenset[str]:
        """The terms that both share with many of their neighbours, such as the user's name."""
        shared = terms_of(earlier.text) & terms_of(later.text)
        near = [terms_of(each.text) for each in self._near(earlier, later)] if shared else []
        return frozenset(term for term in shared if sum(term in e for e in near) >= _COMMON)

    def earlier_than(self, remark: Remark) -> list[Remark]:
        """The remarks that this one could replace, nearest first."""
        place = self._place[remark.passage]
        return self._by(self._local[place], self._before[:, place])

    def later_than(self, remark: Remark) -> list[Remark]:
        """The remarks that could replace this one, nearest first."""
        place = self._place[remark.passage]
        return self._by(self._affinity[place], self._before[place])

    def settled(self, old: Remark, new: Remark) -> bool:
        """Whether somebody has said that both hold, of these memories or of repeats of them."""
        olds, news = ([e for e in self.remarks if e.text == each.text] for each in (old, new))
        return any(a.id in b.distinct_from or b.id in a.distinct_from for a in olds for b in news)

    def closeness(self, earlier: Remark, later: Remark, asked: frozenset[str]) -> dict[str, float]:
        old, new = self._place[earlier.passage], self._place[later.passage]
        rest = self._rest(old, new)
        own = shared = terms_of(earlier.text) & terms_of(later.text)
        for neighbour in self._near(earlier, later) if shared else ():
            if not (own := own - terms_of(neighbour.text)):
                break

        def margin(row: NDArray[np.float32], to: int, rivals: NDArray[np.bool_]) -> float:
            lead = row[to] - row[rest & rivals].max(initial=0.0)
            return float(min(max(lead, -_MARGIN), _MARGIN))

        same_topic = bool(self._same_topic[old, new])
        on_topic = int((self._same_topic[new] & self._before[:, new]).sum())
        crowd = np.sort(self._subject[new][rest])[::-1][_CROWD].tolist() or [_SPARSE]
        similarity = self.similarity(earlier, later)
        return _compare_topics(earlier.topics, later.topics) | {
            "similarity": min(similarity, _CLOSE),
            "dissimilarity": max(_LOOSE - similarity, 0.0),
            "resemblance": min(float(self._plain[old, new]), _CLOSE),
            "sounds_new": self._sounds_new(later),
            "earlier_margin": margin(self._affinity[old], new, self._before[old]),
            "later_margin": margin(self._local[new], old, self._before[:, new]),
            "later_crowd": min(max(sum(crowd) / len(crowd), _SPARSE), _DENSE),
            "same_topic": same_topic / max(on_topic, 1),
            "unanchored": float(not shared and not same_topic),
            "few_rivals": max(1 - int(rest.sum()) / _SHRINKAGE, 0.0),
            "own_terms": min(len(own), 2.0),
            "own_terms_asked": float(bool(own & asked)),
        }

    def _sounds_new(self, remark: Remark) -> float:
        if self._lens is None or remark.passage not in self._vectors or is_long(remark.text):
            return 0.0
        return min(max(float(np.vecdot(self._vectors[remark.passage], self._lens.news)), -1.0), 1.0)

    def _rest(self, old: int, new: int) -> NDArray[np.bool_]:
        """Which remarks are neither of these two, nor repeats of them."""
        rest: NDArray[np.bool_] = np.maximum(self._plain[old], self._plain[new]) < _REPEAT
        rest[[old, new]] = False
        return rest

    def _near(self, earlier: Remark, later: Remark) -> list[Remark]:
        old, new = self._place[earlier.passage], self._place[later.passage]
        return self._by(self._plain[new], self._rest(old, new))[:_RIVALS_BY_WORDS]

    def _by(self, values: NDArray[np.float32], chosen: NDArray[np.bool_]) -> list[Remark]:
        order = np.argsort(-values)
        return [self.remarks[place] for place in order[chosen[order]].tolist()]


def _similarities(
    remarks: Sequence[Remark], vectors: Mapping[int, NDArray[np.float32]], lens: Lens | None
) -> NDArray[np.float32]:
    """Each to each: as they are, by subject, and by subject without what the pool has in common."""
    known = [place for place, each in enumerate(remarks) if each.passage in vectors]
    layers = np.zeros((3, len(remarks), len(remarks)), np.float32)
    for place in set(range(len(remarks))).difference(known):
        layers[:, place] = layers[:, :, place] = [_by_words(remarks[place], e) for e in remarks]
    if known:
        matrix = np.array([vectors[remarks[place].passage] for place in known])
        # The @ operator would start BLAS threads that busy-wait, and vecdot does not.
        plain = np.vecdot(matrix[:, None], matrix)
        products = lens.products(matrix, plain) if lens else plain
        # The mean of a small pool is mostly the pair itself, so only part of it is taken away.
        to_mean = products.sum(axis=0) / (len(known) + _SHRINKAGE)
        centred = products - to_mean - to_mean[:, None] + to_mean.sum() / (len(known) + _SHRINKAGE)
        scale = np.sqrt(products.diagonal() / np.maximum(centred.diagonal(), 1e-6))
        among = np.s_[:] if len(known) == len(remarks) else np.ix_(range(3), known, known)
        layers[among] = plain, products, centred * scale * scale[:, None]
    return layers


def _compare_topics(old: Topics, new: Topics) -> dict[str, float]:
    gained = {topic for topic, _ in new.values - old.values} & old.touched
    features = {
        "other_topics": old.touched and new.touched and old.touched.isdisjoint(new.touched),
        "names_value": gained,
        "other_value": gained & {topic for topic, _ in old.values - new.values},
        "same_value": old.values & new.values and not gained,
    }
    return {name: float(bool(value)) for name, value in features.items()}


def _sharing(sets: Sequence[frozenset[str]]) -> NDArray[np.bool_]:
    """For each two of these sets, whether they have a member in common."""
    columns = {name: at for at, name in enumerate(frozenset[str]().union(*sets))}
    holds = np.zeros((len(sets), len(columns)), bool)
    for row, names in enumerate(sets):
        for name in names:
            holds[row, columns[name]] = True
    return holds @ holds.T


def _by_words(one: Remark, other: Remark) -> float:
    ones, others = terms_of(one.text), terms_of(other.text)
    return _BY_WORDS * len(ones & others) / math.sqrt(len(ones) * len(others) or 1)
