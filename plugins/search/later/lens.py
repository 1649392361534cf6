"""Looks at vectors for what their texts are about, rather than for what they say of it.

To an embedding model, "I live in Lugo" is closer to "I like Lugo" than to "Unpacked the last box
in the new flat". A few learnt directions correct some of that. They belong to one model, and
`benchmarks/changes_lens.py` learns them.
"""

from __future__ import annotations

from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from hipocampo import Memories

if TYPE_CHECKING:
    from numpy.typing import NDArray

FILE = Path(__file__).with_name("lens.npz")


class Lens(NamedTuple):
    directions: NDArray[np.float32]
    """They are of unit length, and at right angles to each other."""
    gains: NDArray[np.float32]
    """How much more each direction counts. At -1 it counts for nothing."""
    news: NDArray[np.float32]
    """Its product with a vector is positive for an update, and negative for a standing fact."""

    def products(
        self, vectors: NDArray[np.float32], plain: NDArray[np.float32]
    ) -> NDArray[np.float32]:
        """Correct the `plain` products of each vector with each, and keep their scale."""
        along = np.vecdot(vectors[:, None], self.directions)
        seen = plain + np.vecdot((along * self.gains)[:, None], along)
        scale = np.sqrt(plain.diagonal() / np.maximum(seen.diagonal(), 1e-6))
        corrected: NDArray[np.float32] = seen * scale * scale[:, None]
        return corrected


def lens_of(memories: Memories) -> Lens | None:
    """None for any model but the one that it was learnt for."""
    return _load(memories.kernel.embeddings.model)


@cache
def _load(model: str) -> Lens | None:
    with np.load(FILE) as kept:
        if kept["model"] != model:
            return None
        return Lens(*(kept[name].astype(np.float32) for name in Lens._fields))
