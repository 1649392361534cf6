"""The configured embedder, which all plugins share. It is loaded once, and has a cache."""

from __future__ import annotations

import threading
import time
from collections import OrderedDict
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from hipocampo.core.assembly import kinds
from hipocampo.core.errors import HipocampoError, TextRejected, Unavailable
from hipocampo.core.loading import Loading
from hipocampo.core.parts import Embedder, Purpose
from hipocampo.core.progress import Progress

if TYPE_CHECKING:
    from hipocampo.core.kernel import Kernel

REST_AFTER_FAILURE = 5.0
_CACHE_SIZE = 256
_LONGEST_CACHED = 4000
_FEW_TEXTS = 32
_SMALL_CALLS_AT_ONCE = 4


class Embeddings:
    """Turns text into vectors. If the embedder cannot be used, it raises `Unavailable`."""

    def __init__(self, kernel: Kernel) -> None:
        self._kernel = kernel
        self._lock = threading.Lock()
        self._loading = Loading(kernel, self._load, "embedding model")
        self._small_calls = threading.Semaphore(_SMALL_CALLS_AT_ONCE)
        self._bulk_call = threading.Lock()
        self._failure = ""
        self._resting_until = 0.0
        self._clearings = 0
        self._cache: OrderedDict[tuple[Purpose, str], NDArray[np.float32]] = OrderedDict()

    @property
    def enabled(self) -> bool:
        """False if the plugin of the configured embedder is disabled."""
        return self._kernel.settings.embedder in self._kernel.registry.offers("embedders")

    @property
    def ready(self) -> bool:
        """Whether the model is loaded, so that a caller who cannot wait may skip embedding."""
        return self._loading.done

    @property
    def failing(self) -> bool:
        """Whether the last attempt failed, so that a caller may skip optional embedding."""
        return bool(self._failure)

    @property
    def crowded(self) -> bool:
        """Whether the embedder is so busy that more passages would be slow to embed."""
        if free := self._small_calls.acquire(blocking=False):
            self._small_calls.release()
        return not free or self._bulk_call.locked()

    @property
    def embedder(self) -> Embedder:
        if not self.enabled:
            raise Unavailable(f"The embedder {self._kernel.settings.embedder!r} is switched off.")
        return self._kernel.registry.get(kinds.EMBEDDERS, self._kernel.settings.embedder)

    @property
    def model(self) -> str:
        return self.embedder.model

    def load(self, patient: bool = False) -> None:
        """Load the model. Unless `patient`, raise `Unavailable` if its download stalls."""
        self.embedder  # noqa: B018 - A wrong option is reported as such, and is no outage.
        self._check_rested()
        self._loading.wait(patient)

    def loader(self, load: Callable[[Progress], None], name: str) -> Callable[[], None]:
        """Wrap the loading of another model, so that callers wait for it as for `load`."""
        return Loading(self._kernel, load, name).wait

    def embed(self, texts: Sequence[str], purpose: Purpose) -> NDArray[np.float32]:
        """One unit-length row for each text. Raises `TextRejected` if any is refused."""
        known, clearings = self._cached(texts, purpose), self._clearings
        if missing := [text for text in dict.fromkeys(texts) if text not in known]:
            self.load()
            with self._turn(len(missing), purpose):
                known |= self._cached(missing, purpose)  # The call before may have had the same.
                if missing := [text for text in missing if text not in known]:
                    computed = dict(zip(missing, self._compute(missing, purpose), strict=True))
                    self._remember(computed, purpose, clearings)
                    known |= computed
        return np.array([known[text] for text in texts], dtype=np.float32)

    def retry_now(self) -> None:
        """Forget a recent failure, and what was cached before it."""
        with self._lock:
            self._resting_until = 0.0
            self._cache.clear()
            self._clearings += 1
        self._loading.forget_failure()

    def _turn(self, texts: int, purpose: Purpose) -> AbstractContextManager[object]:
        """A query never queues, and a save of few passages never queues behind one of many."""
        if purpose == "query":
            return nullcontext()
        return self._small_calls if texts <= _FEW_TEXTS else self._bulk_call

    def _cached(self, texts: Sequence[str], purpose: Purpose) -> dict[str, NDArray[np.float32]]:
        with self._lock:
            return {
                text: row for text in texts if (row := self._cache.get((purpose, text))) is not None
            }

    def _remember(
        self, rows: dict[str, NDArray[np.float32]], purpose: Purpose, clearings: int
    ) -> None:
        with self._lock:
            if clearings != self._clearings:  # These may be as faulty as what was just cleared.
                return
            for text, row in rows.items():
                if len(text) <= _LONGEST_CACHED:
                    self._cache[purpose, text] = row.copy()
            while len(self._cache) > _CACHE_SIZE:
                self._cache.popitem(last=False)

    def _check_rested(self) -> None:
        if time.monotonic() < self._resting_until:
            raise Unavailable(self._failure)

    def _load(self, progress: Progress) -> None:
        try:
            self.embedder.load(progress)
        except Exception as error:
            raise self._failed(error) from error

    def _compute(self, texts: list[str], purpose: Purpose) -> NDArray[np.float32]:
        self._check_rested()  # The embedder may have failed while this call waited for its turn.
        try:
            rows = np.asarray(self.embedder.embed(texts, purpose), dtype=np.float32)
            if rows.ndim != 2 or len(rows) != len(texts):
                raise ValueError(f"{len(texts)} texts gave an array of shape {rows.shape}")
            if not np.allclose(np.linalg.norm(rows, axis=1), 1, atol=0.01):
                raise ValueError("its vectors are not of unit length")
        except TextRejected:
            raise
        except Exception as error:
            raise self._failed(error) from error
        self._failure = ""
        return rows

    def _failed(self, error: Exception) -> Unavailable:
        """Pause after a failure, so that calls do not each wait for a service that is down."""
        self._failure = str(error)
        if not isinstance(error, HipocampoError):
            self._failure = f"The embedder failed: {type(error).__name__}: {error}"
        self._resting_until = time.monotonic() + REST_AFTER_FAILURE
        return Unavailable(self._failure)
