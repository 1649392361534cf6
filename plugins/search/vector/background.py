"""Removes from a vector what all texts of its length have in common.

Embedding models put short texts close together, whatever they say. So each vector is centred:
the mean vector of unrelated texts of the same length is subtracted before cosines are taken.
"""

from __future__ import annotations

import hashlib
import tomllib
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import ArrayLike

from hipocampo import Kernel, Purpose, replacing
from hipocampo.plugins.search.vector.calibration import PROBES
from hipocampo.plugins.search.vector.rows import Vector

_SOURCE = Path(__file__).with_name("background.toml").read_text("utf-8")
_TEXTS = tomllib.loads(_SOURCE)
_PARAGRAPHS = [" ".join(_TEXTS["sentences"][start::6]) for start in range(6)]
_GROUPS = [_TEXTS["words"], _TEXTS["notes"], _TEXTS["sentences"], _PARAGRAPHS]
_LOG_LENGTHS = [np.log([len(text.encode()) for text in group]).mean() for group in _GROUPS]
_LEAST_PARAPHRASE = 0.25  # The noise of a model that fails the probes must not be magnified.


class Background(NamedTuple):
    """What one model makes of unrelated texts."""

    queries: Vector
    """The mean vector of each group of texts, embedded as queries."""
    passages: Vector
    paraphrase: float
    """The usual centred cosine between a question and a note that answers it."""

    def centre(self, vectors: Vector, lengths: ArrayLike, purpose: Purpose) -> Vector:
        """The centred vectors, at unit length. `lengths` are those of their texts, in bytes."""
        place = np.interp(np.log(np.maximum(lengths, 1)), _LOG_LENGTHS, range(len(_GROUPS)))
        mix = np.maximum(1 - abs(place[:, None] - np.arange(len(_GROUPS))), 0).astype(np.float32)
        # The @ operator would start BLAS threads that busy-wait, and einsum does not.
        means = np.einsum("ng,gd->nd", mix, self.queries if purpose == "query" else self.passages)
        centred = vectors - means
        norms = np.sqrt(np.einsum("nd,nd->n", centred, centred))
        unit: Vector = centred / np.maximum(norms, 1e-6)[:, None]
        return unit


_loaded: WeakKeyDictionary[Kernel, dict[tuple[str, int], Background]] = WeakKeyDictionary()


def background_of(kernel: Kernel, width: int) -> Background:
    """The configured model's background, which is loaded once for each kernel."""
    known, model = _loaded.setdefault(kernel, {}), (kernel.embeddings.model, width)
    if model not in known:
        background = load_background(kernel, width)
        if background.queries.shape[1] != width:
            return background
        known[model] = background
    return known[model]


def load_background(kernel: Kernel, width: int) -> Background:
    """The configured model's background. It is measured once, and then read from the cache."""
    name = hashlib.sha256(repr((kernel.embeddings.model, width, _SOURCE, PROBES)).encode())
    path = kernel.settings.cache / "backgrounds" / f"{name.hexdigest()[:24]}.npz"
    if path.exists():
        with np.load(path) as kept:
            return Background(kept["queries"], kept["passages"], float(kept["paraphrase"]))
    background = _measure(kernel)
    if background.queries.shape[1] != width:  # The search reports this; it must not be cached.
        return background
    with suppress(OSError):  # With a read-only cache, each process measures it for itself.
        path.parent.mkdir(parents=True, exist_ok=True)
        with replacing(path) as file:
            np.savez(file, **background._asdict())
        path.chmod(0o644)
    return background


def _measure(kernel: Kernel) -> Background:
    embed = kernel.embeddings.embed

    def means(purpose: Purpose) -> Vector:
        return np.array([embed(group, purpose).mean(axis=0) for group in _GROUPS])

    def centred(texts: list[str], purpose: Purpose) -> Vector:
        return background.centre(embed(texts, purpose), [len(each) for each in texts], purpose)

    background = Background(means("query"), means("passage"), 1.0)
    questions, notes = centred(list(PROBES), "query"), centred(list(PROBES.values()), "passage")
    paraphrase = float((questions * notes).sum(axis=1).mean())
    return background._replace(paraphrase=max(paraphrase, _LEAST_PARAPHRASE))
