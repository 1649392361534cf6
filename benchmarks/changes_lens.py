"""Learns the lens through which the plugin `later` compares vectors. `changes_fit.py` runs it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hipocampo.plugins.search.later.lens import Lens

_DIRECTIONS = 32  # More of them were no better on files that the fit had not seen.
_STEPS, _RATE, _MOMENTUM = 30, 0.5, 0.8
_TEMPERATURE = 0.1
_PULL = 0.08  # towards leaving the vectors as they are
_NEWS_PULL = 8.0


class Lesson(NamedTuple):
    """Centred vectors of questions and notes that are told apart from each other."""

    vectors: np.ndarray
    subjects: np.ndarray
    """Those with the same number are about the same attribute of the same thing."""
    questions: np.ndarray
    """Which of them are questions. These seek notes, and are not sought."""


def learn(lessons: Sequence[Lesson], updates: np.ndarray, others: np.ndarray) -> Lens:
    """`updates` are the vectors of notes that change a fact, and `others` those of the rest."""
    identity = np.eye(updates.shape[1], dtype=np.float32)
    matrix, speed = identity, 0 * identity
    for _ in range(_STEPS):
        slopes, counts = zip(*(_slope(matrix, lesson) for lesson in lessons), strict=True)
        speed = _MOMENTUM * speed + sum(slopes) / sum(counts) + _PULL * (matrix - identity)
        matrix = matrix - _RATE * speed
    weights, directions = np.linalg.eigh(matrix @ matrix.T)
    weights /= np.median(weights)
    effect = abs(weights**0.5 - 1) * np.linalg.norm(others @ directions, axis=0)
    kept = np.argsort(-effect)[:_DIRECTIONS]
    return Lens(directions.T[kept], weights[kept] - 1, _news(updates, others))


def _slope(matrix: np.ndarray, lesson: Lesson) -> tuple[np.ndarray, int]:
    """Each text should pick the notes on its subject from among all the notes."""
    seen = lesson.vectors @ matrix
    lengths = np.linalg.norm(seen, axis=1, keepdims=True)
    seen /= lengths
    allowed = ~lesson.questions & ~np.eye(len(seen), dtype=bool)
    right = (lesson.subjects[:, None] == lesson.subjects) & allowed
    chance = np.exp(seen @ seen.T / _TEMPERATURE) * allowed
    chance /= chance.sum(axis=1, keepdims=True)
    seeking = right.any(axis=1, keepdims=True)
    error = (chance - right / np.maximum(right.sum(axis=1, keepdims=True), 1)) * seeking
    slope = (error + error.T).astype(np.float32) @ seen / _TEMPERATURE
    slope -= seen * (slope * seen).sum(axis=1, keepdims=True)
    return lesson.vectors.T @ (slope / lengths), int(seeking.sum())


def _news(updates: np.ndarray, others: np.ndarray) -> np.ndarray:
    """A ridge fit to +1 and -1, in which the two kinds weigh the same."""
    share = len(updates) / len(others)
    curve = updates.T @ updates + share * others.T @ others + _NEWS_PULL * np.eye(others.shape[1])
    return np.linalg.solve(curve, updates.sum(axis=0) - share * others.sum(axis=0))
