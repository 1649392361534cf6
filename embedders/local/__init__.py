"""Embeds and reranks on this machine, with ONNX Runtime."""

from __future__ import annotations

import threading
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from hipocampo import ConfigError, Embedder, Kernel, Offer, Progress, Purpose, hookimpl, no_progress
from hipocampo.embedders.local.options import CrossEncoderOptions, LocalOptions, ModelOptions
from hipocampo.embedders.local.source import Source, Task
from hipocampo.embedders.spaces import space_name, unit_rows

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    from hipocampo.embedders.local.encoder import Encoder

# The vectors of short texts lie close together, so the faster graph's rounding would move scores.
_FASTER_FROM = 32  # tokens


class _LocalModel:
    def __init__(self, cache: Path, options: ModelOptions, task: Task) -> None:
        self._models = cache / "models"
        self._source = Source.of(options, task)
        self._threads = options.threads
        self._loading = threading.Lock()
        self._encoder: Encoder | None = None
        self._refusal = ""
        self._loaded_name = ""

    def load(self, progress: Progress = no_progress) -> None:
        self._loaded(progress)

    def _loaded(self, progress: Progress = no_progress) -> Encoder:
        with self._loading:
            if self._refusal:  # An unsupported model is not downloaded a second time.
                raise ConfigError(self._refusal)
            if self._encoder is None:
                from hipocampo.embedders.local.cache import fastest_graph, prepared
                from hipocampo.embedders.local.encoder import Encoder

                try:
                    folder = prepared(self._source, self._models, progress)
                except ConfigError as error:
                    self._refusal = str(error)
                    raise
                graph = fastest_graph(self._source, folder, progress)
                self._encoder = Encoder(folder, self._threads, graph, _FASTER_FROM)
                self._loaded_name = self._source.name_as_prepared(self._models)
            return self._encoder


class LocalEmbedder(_LocalModel):
    def __init__(self, cache: Path, options: LocalOptions) -> None:
        super().__init__(cache, options, "embed")
        self._options = options

    @property
    def model(self) -> str:
        return space_name(
            self._loaded_name or self._source.name_as_prepared(self._models),
            pooling=self._options.pooling,
            query_prefix=self._options.query_prefix,
            passage_prefix=self._options.passage_prefix,
        )

    def embed(self, texts: Sequence[str], purpose: Purpose) -> NDArray[np.float32]:
        encoder = self._loaded()
        prefix = self._options.query_prefix if purpose == "query" else self._options.passage_prefix
        if prefix is None:
            prefix = encoder.recipe.prefixes[purpose]

        def vectors(some: Sequence[str]) -> NDArray[np.float32]:
            encoded = [encoder.tokenizer.single(prefix + text) for text in some]
            return encoder.run(encoded, urgent=purpose == "query")

        return unit_rows(vectors, texts, self._source.model)


class CrossEncoder(_LocalModel):
    def __init__(self, cache: Path, options: CrossEncoderOptions) -> None:
        super().__init__(cache, options, "rerank")

    def score(self, query: str, texts: Sequence[str]) -> list[float]:
        """How well each text answers the query, as a logit."""
        encoder = self._loaded()
        logits = encoder.run([encoder.tokenizer.pair(query, text) for text in texts])
        return [float(logit) for logit in logits[:, 0]]


class _SearchReranker(CrossEncoder):
    """Loads in the background, so a search waits for it no longer than for the embedder."""

    def __init__(self, kernel: Kernel, options: CrossEncoderOptions) -> None:
        super().__init__(kernel.settings.cache, options)
        self._wait: Callable[[], None] = kernel.embeddings.loader(super().load, "reranker")

    def load(self, progress: Progress = no_progress) -> None:
        self._wait()


@hookimpl
def hipocampo_embedders() -> list[Offer[Embedder]]:
    def create(kernel: Kernel, options: LocalOptions) -> LocalEmbedder:
        return LocalEmbedder(kernel.settings.cache, options)

    return [Offer("local", create, LocalOptions)]


@hookimpl(optionalhook=True)
def hipocampo_rerankers() -> list[Offer[CrossEncoder]]:
    return [Offer("cross-encoder", _SearchReranker, CrossEncoderOptions)]
