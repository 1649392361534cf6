"""The layout of a prepared model: what the build writes and the encoder reads."""

from __future__ import annotations

from dataclasses import dataclass

from hipocampo.embedders.local.options import Pooling

# Increase this when the layout or the graph changes, so that older builds are not used.
FORMAT = 3

RECIPE = "recipe.json"
GRAPH = "model.onnx"
WORDS = "words.f16"
ARRAYS = "arrays.npz"
SENTENCEPIECE = "sentencepiece.bpe.model"
TOKENIZER = "tokenizer.json"
COMMIT = "commit.txt"
"""The hub's commit that was built. Builds of release 0.1.0 do not have this file."""
FASTER = "faster-1"
"""The subfolder for a faster graph, if there is one. Increase the number when that changes."""


@dataclass(frozen=True)
class Recipe:
    max_tokens: int
    lower_case: bool
    pooling: Pooling
    prefixes: dict[str, str]
    heads: list[str]
    """The activation of each dense layer that follows the pooling: "Tanh" or "Identity"."""
