"""Runs a prepared model."""

from __future__ import annotations

import json
import mmap
import os
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cached_property
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hipocampo.embedders.local.recipe import ARRAYS, GRAPH, RECIPE, WORDS, Recipe
from hipocampo.embedders.local.tokens import Tokenizer, Tokens

Rows = NDArray[np.float32]
Ids = NDArray[np.int64]

# The runtime keeps the memory of its largest runs, and larger batches are no faster.
_BATCH_TOKENS = 256
# A query this short takes little memory, so it runs at once on its caller's thread.
_QUERY_TOKENS = 64
_QUERY_THREADS = 2
_ROWS_MAPPED = 16

_POOLINGS: dict[str, Callable[[Rows], Rows]] = {
    "cls": lambda states: states[:, 0],
    "lasttoken": lambda states: states[:, -1],
    "max": lambda states: states.max(axis=1),
    "mean": lambda states: states.mean(axis=1),
}


class Encoder:
    """Each batch runs on one thread, and several batches run side by side."""

    def __init__(
        self, folder: Path, threads: int | None, graph: Path | None = None, from_tokens: int = 0
    ) -> None:
        """Texts that have at least `from_tokens` run through `graph`, if one is given."""
        self.recipe = Recipe(**json.loads((folder / RECIPE).read_bytes()))
        self.tokenizer = Tokenizer(folder, self.recipe)
        with np.load(folder / ARRAYS) as arrays:
            self._arrays: dict[str, Rows] = dict(arrays)
        self._words = _WordTable(folder / WORDS) if (folder / WORDS).exists() else None
        self._session = open_session(folder / GRAPH)
        self._other_graph = None if graph == folder / GRAPH else graph
        self._from_tokens = from_tokens
        self._inputs = [given.name for given in self._session.get_inputs()]
        outputs = [output.name for output in self._session.get_outputs()]
        self._output = "sentence_embedding" if "sentence_embedding" in outputs else outputs[0]
        self._threads = threads or min(4, os.cpu_count() or 1)
        self._make_pools()
        self._width = self._forward([self.tokenizer.single("warm")]).shape[1]

    @property
    def vocabulary(self) -> int:
        """How many words the table has. An exported model has no table of ours."""
        return self._words.numbers // self._arrays["positions"].shape[1] if self._words else 0

    @cached_property
    def _other_session(self) -> Any:
        return open_session(self._other_graph) if self._other_graph else self._session

    def run(self, texts: Sequence[Tokens], urgent: bool = False) -> Rows:
        """One row for each text, in order. Urgent texts have threads of their own."""
        if urgent and len(texts) == 1 and len(texts[0].ids) <= _QUERY_TOKENS:
            return self._forward(texts)
        if self._process != os.getpid():  # A fork has none of its parent's threads.
            self._make_pools()
        rows = np.empty((len(texts), self._width), np.float32)

        def fill(batch: list[int]) -> None:
            rows[batch] = self._forward([texts[index] for index in batch])

        # Each call queues only as many batches as there are threads, so calls take turns.
        threads, queued = self._urgent if urgent else self._usual, deque[Future[None]]()
        for batch in _batches([len(text.ids) for text in texts]):
            if len(queued) == self._threads:
                queued.popleft().result()
            queued.append(threads.submit(fill, batch))
        for each in queued:
            each.result()
        return rows

    def _make_pools(self) -> None:
        self._usual = ThreadPoolExecutor(self._threads, "hipocampo-model")
        self._urgent = ThreadPoolExecutor(min(self._threads, _QUERY_THREADS), "hipocampo-query")
        self._process = os.getpid()

    def _forward(self, batch: Sequence[Tokens]) -> Rows:
        feed = self.feed(batch)
        session = self._other_session if len(batch[0].ids) >= self._from_tokens else self._session
        rows: Rows = session.run([self._output], {n: feed[n] for n in self._inputs})[0]
        if rows.ndim == 2:  # This export does its own pooling.
            return rows
        rows = _POOLINGS[self.recipe.pooling](rows)
        for number, activation in enumerate(self.recipe.heads):
            # The @ operator would start BLAS threads that busy-wait, and einsum does not.
            rows = np.einsum("bi,oi->bo", rows, self._arrays[f"weight{number}"])
            rows += self._arrays[f"bias{number}"]
            if activation == "Tanh":
                rows = np.tanh(rows)
        return rows

    def feed(self, batch: Sequence[Tokens]) -> dict[str, NDArray[Any]]:
        """The graph's inputs for texts of equal length."""
        ids = np.array([text.ids for text in batch], np.int64)
        segments = np.array([text.segments for text in batch], np.int64)
        places = np.arange(ids.shape[1])
        if self._words is None:
            return {
                "input_ids": ids,
                "token_type_ids": segments,
                "attention_mask": np.ones_like(ids),
                "position_ids": np.tile(places, (len(ids), 1)),
            }
        embedded = self._arrays["segments"].take(segments, axis=0, mode="clip")
        embedded += self._arrays["positions"][: len(places)]
        embedded += self._words.rows(ids, embedded.shape[2])
        feed = {"embedded": embedded}
        if (distances := self._arrays.get("distances")) is not None:
            offsets = places - places[:, None] + distances.shape[1] // 2
            feed["attention_bias"] = distances.take(offsets, axis=1)[None]
        return feed


class _WordTable:
    """The word embeddings. They are most of a model, so processes share them through mmap."""

    def __init__(self, path: Path) -> None:
        with path.open("rb") as file:
            self._map = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        self.numbers = len(self._map) // 2

    def rows(self, ids: Ids, width: int) -> NDArray[np.float16]:
        table = np.frombuffer(self._map, np.float16).reshape(-1, width)
        wanted, places = np.unique(ids, return_inverse=True)
        found = []
        # Reading a row can map 2 MB around it, and soon the whole table would count as resident.
        for start in range(0, len(wanted), _ROWS_MAPPED):
            found.append(table[wanted[start : start + _ROWS_MAPPED]])
            if hasattr(mmap, "MADV_DONTNEED"):
                self._map.madvise(mmap.MADV_DONTNEED)
        return np.concatenate(found)[places]


def _batches(lengths: list[int]) -> Iterator[list[int]]:
    """Indexes of texts of equal length, longest first, so that the threads finish together."""
    ordered = sorted(range(len(lengths)), key=lengths.__getitem__, reverse=True)
    for length, group in groupby(ordered, lengths.__getitem__):
        indexes, size = list(group), max(1, _BATCH_TOKENS // length)
        for start in range(0, len(indexes), size):
            yield indexes[start : start + size]


def open_session(graph: Path | bytes) -> Any:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # onnxruntime reads this on import.
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # The runtime then starts no threads that busy-wait.
    options.enable_mem_pattern = False  # It would keep a memory plan for every input length.
    options.log_severity_level = 4
    return onnxruntime.InferenceSession(
        graph,
        options,
        providers=["CPUExecutionProvider"],
        disabled_optimizers=["SkipLayerNormFusion"],  # The fused operator is slower here.
    )
