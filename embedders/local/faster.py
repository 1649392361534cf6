"""Makes the faster graph of a prepared embedder, and keeps it only if its vectors stay the same.

It starts from the prepared graph, so a model that is already in the cache needs no download.
"""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import onnx

from hipocampo.embedders.local.encoder import Encoder, open_session
from hipocampo.embedders.local.integers import linear_inputs, with_integers
from hipocampo.embedders.local.recipe import GRAPH
from hipocampo.embedders.local.tokens import Tokens

_SAMPLE_LENGTHS = (4, 8, 16, 32, 64) * 6
# The vectors may move by this share of how far unlike texts are from their mean.
_LARGEST_DRIFT = 0.05
_TRIAL = (
    "port",
    "Which database does the invoice service use?",
    "The nightly export stopped because the disk was full. We moved the archive to a larger "
    "volume, and the job now checks for free space before it starts. Tell support if it recurs.",
    "Mi hermana se mudó a Valparaíso en marzo y trabaja en un hospital.",
    "Die Besprechung wurde auf Donnerstag um halb zehn verschoben.",
    "Я не ем орехи, у меня на них аллергия.",
    "来週の火曜日に歯医者の予約があります。",
    "def retry(call, times=3):\n    for n in range(times):\n        return call(timeout=2**n)",
    "ERROR 2024-05-17T08:12:44Z connection refused (10.0.3.7:5432), attempt 4/5",
)


def write_faster_graph(folder: Path, target: Path) -> None:
    """Write a graph into `target`, or nothing if this model does not bear the rounding."""
    precise, model = Encoder(folder, threads=1), onnx.load(folder / GRAPH)
    names, probe = linear_inputs(model), onnx.load(folder / GRAPH)
    probe.graph.output.extend(onnx.ValueInfoProto(name=name) for name in names)
    session = open_session(probe.SerializeToString())
    runs = [session.run(names, precise.feed([text])) for text in _random_texts(precise)]
    samples = {name: np.concatenate([run[at][0] for run in runs]) for at, name in enumerate(names)}
    onnx.save(with_integers(model, samples), target / GRAPH)

    trial = [precise.tokenizer.single(text) for text in _TRIAL]
    wanted, found = (
        (rows := encoder.run(trial)) / np.linalg.norm(rows, axis=1, keepdims=True)
        for encoder in (precise, Encoder(folder, threads=1, graph=target / GRAPH))
    )
    drift = np.linalg.norm(found - wanted) / np.linalg.norm(wanted - wanted.mean(axis=0))
    if not drift <= _LARGEST_DRIFT:  # It may be NaN.
        (target / GRAPH).unlink()


def _random_texts(encoder: Encoder) -> Iterator[Tokens]:
    """Random words show a model's large channels in any language. Common words have low ids."""
    random, marks = np.random.RandomState(0), encoder.tokenizer.single("").ids
    for length in _SAMPLE_LENGTHS:
        words = np.exp(random.uniform(np.log(4), np.log(encoder.vocabulary), length)).astype(int)
        ids = [*marks[:1], *words.tolist(), *marks[1:]][: encoder.recipe.max_tokens]
        yield Tokens(ids, [0] * len(ids))
