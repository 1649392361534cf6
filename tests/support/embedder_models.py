"""The real models, loaded once for all tests, and what sentence-transformers made of them."""

import json
import os
from functools import cache
from pathlib import Path

import numpy as np
from platformdirs import user_cache_path

from hipocampo.embedders.local import LocalEmbedder, LocalOptions

CACHE = Path(os.environ.get("HIPOCAMPO_CACHE") or user_cache_path("hipocampo"))
REFERENCE = Path(__file__).parent / "embedder_reference"
_given = json.loads((REFERENCE / "texts.json").read_text("utf-8"))
TEXTS = [*_given["texts"], " ".join(_given["texts"] * 5)]
QUESTION = _given["question"]


def expected(name):
    with np.load(REFERENCE / "vectors.npz") as vectors:
        return vectors[name].astype(np.float32)


def lowest_cosine(found, wanted):
    assert found.shape == wanted.shape
    return (found * wanted).sum(axis=1).min()


@cache
def default_embedder():
    return LocalEmbedder(CACHE, LocalOptions())


def real_vectors(texts):
    return default_embedder().embed(texts, "passage")


@cache
def _vector_of(text):
    return real_vectors([text])[0]


def remembered_vectors(texts):
    """The same vectors. Many tests embed the same texts, and the model reads each only once."""
    return np.stack([_vector_of(text) for text in texts])
