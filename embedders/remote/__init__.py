"""What the embedders that call a `/v1/embeddings` service have in common."""

from __future__ import annotations

import os
import re
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from hipocampo import ConfigError, Progress, Purpose, TextRejected, Unavailable, no_progress
from hipocampo.embedders.remote.options import RemoteOptions
from hipocampo.embedders.spaces import PROBE_TEXT, readable, unit_rows

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    from hipocampo.embedders.remote.service import Reply, Service

__all__ = ["RemoteEmbedder", "RemoteOptions"]


class RemoteEmbedder(ABC):
    def __init__(
        self,
        options: RemoteOptions,
        *,
        name: str,
        model: str,
        key_variable: str | None,
        needs_key: bool,
        successor: str | None,
    ) -> None:
        self.model = model
        self._options = options
        self._table = f"[embedders.{name}]"
        self._label = f"The embedding service at {options.base_url}"
        self._key_variable = options.api_key_env or key_variable
        self.variables = [*filter(None, [self._key_variable]), "*_PROXY", "SSL_CERT_*"]
        self._needs_key = needs_key or options.api_key_env is not None
        self._successor = successor if successor != options.model else None
        self._batch_size = options.batch_size
        self._loading = threading.Lock()
        self._service: Service | None = None

    @abstractmethod
    def fields(self, texts: list[str], purpose: Purpose) -> dict[str, Any]:
        """The part of a request that carries the texts."""

    def load(self, progress: Progress = no_progress) -> None:
        self._loaded()

    def embed(self, texts: Sequence[str], purpose: Purpose) -> NDArray[np.float32]:
        return unit_rows(lambda some: self._vectors(some, purpose), texts, self._label)

    def _vectors(self, texts: Sequence[str], purpose: Purpose) -> NDArray[np.float32]:
        from hipocampo.embedders.remote.service import TooSlow
        from hipocampo.embedders.remote.vectors import read_vectors, stacked

        self.load()
        options = self._options
        seconds = options.query_timeout if purpose == "query" else options.passage_timeout
        texts = [readable(text, options.max_characters) for text in texts]
        rows: list[NDArray[np.float32]] = []
        while batch := texts[len(rows) : len(rows) + self._batch_size]:
            started = time.monotonic()
            try:
                body = self._ask(batch, purpose, started + seconds)
            except TooSlow:
                # Without smaller batches, a slow service would time out on every retry.
                self._batch_size = len(batch) // 2 or self._batch_size
                raise
            if len(batch) == self._batch_size and time.monotonic() - started < seconds / 4:
                self._batch_size = min(2 * len(batch), options.batch_size)
            rows += read_vectors(body, len(batch), self._label)
        return stacked(rows, options.dimensions, self._label)

    def _loaded(self) -> Service:
        with self._loading:
            if self._service is None:
                from hipocampo.embedders.remote.service import Service

                url, key = f"{self._options.address}/embeddings", self._key()
                headers = {"Authorization": f"Bearer {key}"}
                if query := self._options.base_url.partition("?")[2]:  # Only Azure has a query.
                    url, headers = f"{url}?{query}", {"api-key": key}
                self._service = Service(url, headers if key else {}, key, self._label)
            return self._service

    def _key(self) -> str:
        given = self._options.api_key
        key = given.get_secret_value() if given else os.environ.get(self._key_variable or "", "")
        key = key.strip()
        if not key and self._needs_key:
            raise ConfigError(f"{self._label} needs a key. {self._where_the_key_goes()}")
        if not re.fullmatch(r"[!-~]*", key):
            raise ConfigError(f"The key holds a space or accent. {self._where_the_key_goes()}")
        return key

    def _ask(self, texts: list[str], purpose: Purpose, deadline: float) -> bytes:
        from hipocampo.embedders.remote.service import ATTEMPTS, Crashed

        options, service = self._options, self._loaded()
        request: dict[str, Any] = {"model": options.model, "encoding_format": "float"}
        if options.dimensions:
            request["dimensions"] = options.dimensions

        def post(texts: list[str], attempts: int = ATTEMPTS) -> Reply:
            return service.post(request | self.fields(texts, purpose), deadline, attempts)

        try:
            reply = post(texts)
        except Crashed:
            # llama.cpp and Ollama answer 500 to some texts, which is not an outage.
            if post([PROBE_TEXT], attempts=1).status != 200:
                raise
            try:
                reply = post(texts, attempts=1)  # An outage may have just ended.
            except Crashed as error:
                raise TextRejected(f"{self._label} fails on a text ({error.summary}).") from None
        if reply.status == 200:
            return reply.body
        if reply.blames_the_request:
            # A wrong option gets the same status, and must not mark every text as rejected.
            harmless = post([PROBE_TEXT])
            if harmless.status == 200:
                raise TextRejected(f"{self._label} refused a text ({reply.summary}).")
            reply = harmless
        raise Unavailable(f"{self._label} {self._explain(reply)}")

    def _explain(self, reply: Reply) -> str:
        model, table = self._options.model, self._table
        if reply.status in (401, 403):  # The reply is not shown, as it may quote part of the key.
            return f"refused access (HTTP {reply.status}). {self._where_the_key_goes()}"
        if reply.status == 410:
            choice = f'model = "{self._successor}"' if self._successor else "another model"
            return (
                f"has retired {model} ({reply.summary}). Set {choice} in {table}, "
                "or a base_url that still serves it. Memories are embedded again by themselves."
            )
        return f"cannot serve {model} ({reply.summary}). Check base_url and the rest of {table}."

    def _where_the_key_goes(self) -> str:
        variable = f"{self._key_variable}, or " if self._key_variable else ""
        return f"Set {variable}api_key in {self._table}."
